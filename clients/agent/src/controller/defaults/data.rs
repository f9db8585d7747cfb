//! A site's data without its pages. No action takes an id, which would differ in a replay.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tabwire_report::terminal::quote;
use tabwire_sdk::page::{
    CallPageTool, Fetch, ListPageTools, NetworkRead, NetworkRequest, Read, Tool,
};
use url::{Position, Url};

use super::Nothing;
use super::reading::save;
use crate::ActionResult;
use crate::controller::{ActionContext, ActionError, Change, Outcome};
use crate::history::{Effects, RecordedRequest};

const MAX_PART_TOKENS: usize = 8000;

/// A site does not get to name a file as something that runs.
const USUAL_EXTENSIONS: [&str; 12] =
    ["json", "csv", "txt", "xml", "pdf", "xlsx", "docx", "zip", "png", "jpg", "gif", "webp"];

#[derive(Deserialize, JsonSchema)]
pub(super) struct Address {
    url: String,
    part: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ApiCall {
    url: String,
    method: Option<String>,
    /// each as Name: value
    headers: Option<Vec<String>>,
    body: Option<String>,
    save: Option<bool>,
    part: Option<u32>,
}

pub(super) async fn fetch(wanted: ApiCall, context: ActionContext) -> Outcome {
    let ApiCall { url, method, headers, body, save, part } = wanted;
    let header = |line: String| match line.split_once(':') {
        Some((name, value)) => Ok((name.trim().to_owned(), value.trim().to_owned())),
        None => Err(format!("the header {line:?} is not written as Name: value")),
    };
    let headers = headers.map(|lines| lines.into_iter().map(header).collect()).transpose()?;
    let verb = method.as_deref().unwrap_or("GET").to_uppercase();
    let is_write = !["GET", "HEAD"].contains(&&*verb);
    if is_write && part.is_some_and(|part| part > 1) {
        return Err("that would send it again; read the answer with read_request".into());
    }
    context.note(if is_write { Change::Unknown } else { Change::NothingNew });
    let call = Fetch { url: url.clone(), method, headers, body, ..Fetch::default() };
    let (answer, mut result) = match save {
        Some(true) => fetch_to_file(call, &context).await?,
        _ => read_part(call, part, &context).await?,
    };
    if is_write {
        let writes = Effects::recorded(Option::deserialize(&answer["writes"])?);
        let mut effects = Effects { writes, ..Effects::default() };
        // One that was held or stopped has no status.
        if let Ok(status @ 100..) = u16::deserialize(&answer["status"]) {
            let whole = Url::parse(&context.state().url).and_then(|page| page.join(&url));
            let url = whole.map_or(url, |whole| whole[..Position::AfterPath].to_owned());
            let lines = [format!("sent: {verb} {} {status}", quote(&url))];
            result.details =
                Some(lines.into_iter().chain(result.details).collect::<Vec<_>>().join("\n"));
            // The gate's own entry would tell of it a second time, with `:id` in its URL.
            effects.writes.retain(|write| write.method != verb || write.status != Some(status));
            effects.requests.push(RecordedRequest {
                method: verb,
                url,
                status: Some(status),
                error: None,
            });
        }
        result.effects = Some(effects);
    }
    Ok(result)
}

async fn fetch_to_file(
    call: Fetch,
    context: &ActionContext,
) -> Result<(Value, ActionResult), ActionError> {
    let mut answer = context.browser().page().fetch(Fetch { base64: Some(true), ..call }).await?;
    if let Some(data) = answer.data.take().filter(|_| answer.ok) {
        let kind = answer.headers.get("content-type").and_then(|kind| kind.split(';').next());
        let known = mime_guess::get_mime_extensions_str(kind.unwrap_or_default().trim());
        let usual = USUAL_EXTENSIONS.iter().find(|it| known.unwrap_or_default().contains(it));
        let path = save(context, usual.unwrap_or(&"bin"), &BASE64_STANDARD.decode(data)?)?;
        answer.path = Some(path.display().to_string());
        answer.headers.clear();
    }
    let answer = json!(answer);
    let result = ActionResult { include_in_memory: true, ..told(Fetch::NAME, &answer) };
    Ok((answer, result))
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
    context.note(Change::NothingNew);
    Ok(read_part(NetworkRequest { id, ..NetworkRequest::default() }, part, &context).await?.1)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Download {
    part: Option<u32>,
}

pub(super) async fn read_download(Download { part }: Download, context: ActionContext) -> Outcome {
    let id = context.browser().latest_download().ok_or("no action has begun a download")?;
    context.note(Change::NothingNew);
    Ok(read_part(Read { download_id: Some(id), ..Read::default() }, part, &context).await?.1)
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
async fn read_part<T: Tool>(
    tool: T,
    part: Option<u32>,
    context: &ActionContext,
) -> Result<(Value, ActionResult), ActionError> {
    let (page, part) = (context.browser().page(), part.unwrap_or(1).max(1));
    let mut arguments = json!(tool);
    let tokens = (context.max_input_tokens().await? / 4).clamp(100, MAX_PART_TOKENS);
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
    Ok((result, ActionResult { details: more.or(told.details), ..told }))
}

/// The model sees it once, as data would crowd the conversation out.
fn told(tool: &str, result: &Value) -> ActionResult {
    let text = tabwire_report::describe(tool, &json!({}), result);
    let lines: Vec<_> = text.unmarked_lines().collect();
    if result["ok"] != false {
        return lines.join("\n").into();
    }
    let details = lines.get(1..).map(|rest| rest.join("\n"));
    ActionResult { details, ..ActionResult::failed(text.headline().trim_start_matches("FAILED: ")) }
}
