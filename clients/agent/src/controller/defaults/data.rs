//! A site's data without its pages. No action takes an id, which would differ in a replay.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tabwire_sdk::page::{
    CallPageTool, Fetch, ListPageTools, NetworkRead, NetworkRequest, Read, Tool,
};

use super::Nothing;
use crate::ActionResult;
use crate::controller::{ActionContext, Change, Outcome};

const MAX_PART_TOKENS: usize = 8000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Address {
    url: String,
    part: Option<u32>,
}

pub(super) async fn fetch(Address { url, part }: Address, context: ActionContext) -> Outcome {
    read_part(Fetch { url, ..Fetch::default() }, part, &context).await
}

pub(super) async fn list_requests(_: Nothing, context: ActionContext) -> Outcome {
    context.note(Change::NothingNew);
    let mut log = context.browser().page().network_read(NetworkRead { limit: Some(500) }).await?;
    log.requests.retain(|request| matches!(&*request.r#type, "fetch" | "xhr"));
    log.requests.drain(..log.requests.len().saturating_sub(50));
    Ok(told(NetworkRead::NAME, &json!(log)))
}

pub(super) async fn read_request(
    Address { url, part }: Address,
    context: ActionContext,
) -> Outcome {
    let log = context.browser().page().network_read(NetworkRead { limit: Some(500) }).await?;
    let fitting = || log.requests.iter().rev().filter(|request| request.url.contains(&url));
    let latest = fitting().find(|request| request.url.ends_with(&url)).or(fitting().next());
    let id = latest.ok_or("no request has such a URL; list_requests shows them")?.id;
    read_part(NetworkRequest { id, ..NetworkRequest::default() }, part, &context).await
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Download {
    part: Option<u32>,
}

pub(super) async fn read_download(Download { part }: Download, context: ActionContext) -> Outcome {
    let id = context.browser().latest_download().ok_or("no action has begun a download")?;
    read_part(Read { download_id: Some(id), ..Read::default() }, part, &context).await
}

pub(super) async fn list_page_tools(_: Nothing, context: ActionContext) -> Outcome {
    context.note(Change::NothingNew);
    let tools = context.browser().page().list_page_tools(ListPageTools {}).await?;
    Ok(told(ListPageTools::NAME, &json!(tools)))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Invocation {
    name: String,
    // A provider's strict schemas allow no object with free keys.
    input_json: Option<String>,
}

pub(super) async fn call_page_tool(wanted: Invocation, context: ActionContext) -> Outcome {
    let input = wanted.input_json.as_deref().map(serde_json::from_str::<Map<String, Value>>);
    let input =
        input.transpose().map_err(|cause| format!("input_json is no JSON object: {cause}"))?;
    context.act(CallPageTool { name: wanted.name, input, registration_id: None }).await
}

/// Follows the tool's cursors to a part, which counts from 1.
async fn read_part<T: Tool>(tool: T, part: Option<u32>, context: &ActionContext) -> Outcome {
    context.note(Change::NothingNew);
    let (page, part) = (context.browser().page(), part.unwrap_or(1).max(1));
    let mut arguments = json!(tool);
    let tokens = (context.run.caller.limit.max_input_tokens / 4).clamp(100, MAX_PART_TOKENS);
    arguments["maxTokens"] = tokens.into();
    let mut result = page.request(T::NAME, arguments.clone()).await?;
    for number in 1..part {
        let cursor =
            result["cursor"].as_str().ok_or_else(|| format!("part {number} is the last"))?;
        arguments["cursor"] = cursor.into();
        result = page.request(T::NAME, arguments.clone()).await?;
    }
    let cursor = result.as_object_mut().and_then(|fields| fields.remove("cursor"));
    let told = told(T::NAME, &result);
    let more = cursor.map(|_| format!("more remains, in part {}", part.saturating_add(1)));
    Ok(ActionResult { details: more.or(told.details), ..told })
}

/// The model sees it once, as data would crowd the conversation out.
fn told(tool: &str, result: &Value) -> ActionResult {
    let text = tabwire_report::describe(tool, &json!({}), result);
    let lines: Vec<_> = text.lines().collect();
    if result["ok"] != false {
        return lines.join("\n").into();
    }
    let details = lines.get(1..).map(|rest| rest.join("\n"));
    ActionResult { details, ..ActionResult::failed(text.headline().trim_start_matches("FAILED: ")) }
}
