//! The actions that every controller starts with. Each is a call or two of the agent loop.

mod data;
mod going;
mod input;
mod reading;
mod tools;

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tabwire_sdk::page::AskUser;

pub use self::going::search_url;
use super::{ActionContext, ActionSpec, Controller, Outcome};
use crate::ActionResult;

pub const DONE: &str = "done";
pub const RECALL: &str = "recall";

const TABLE_HELP: &str =
    "Gets the rows of a table or list; with all, from every page. save_as saves them to a file.";

const FETCH_HELP: &str = "Calls the site's own API, signed in. save saves the answer to a file.";

const LONGEST_WAIT: f64 = 60.0;

pub fn register(controller: &mut Controller) {
    let spec = ActionSpec::new;
    controller
        .action(spec(DONE, "Ends the task. The text is your whole answer."), done)
        .action(spec("go_to_url", "Loads a URL in the current tab."), going::go_to_url)
        .action(spec("search_google", "Searches the web in the current tab."), going::search)
        .action(spec("go_back", "Goes one page back."), going::go_back)
        .action(spec("open_tab", "Loads a URL in a new tab."), going::open_tab)
        .action(spec("switch_tab", "Makes a tab the current one."), going::switch_tab)
        .action(spec("close_tab", "Closes a tab."), going::close_tab)
        .action(spec("click_element_by_index", "Clicks an element."), input::click)
        .action(spec("input_text", "Replaces the content of a field."), input::input_text)
        .action(
            spec("send_keys", "Presses a key, such as Enter or ControlOrMeta+A."),
            input::send_keys,
        )
        .action(spec("get_dropdown_options", "Lists the options of a select."), reading::options)
        .action(spec("select_dropdown_option", "Chooses an option by its text."), input::select)
        .action(spec("scroll_down", "Scrolls the page or an element."), input::scroll_down)
        .action(spec("scroll_up", "Scrolls the page or an element."), input::scroll_up)
        .action(spec("scroll_to_text", "Brings a text into view."), input::scroll_to_text)
        .action(spec("drag_drop", "Drags by index, CSS or XPath, or coordinates."), input::drag)
        .action(spec("upload_file", "Gives an available file to a file input."), input::upload)
        .action(spec("handle_dialog", "Answers an open confirm or prompt."), input::handle_dialog)
        .action(spec("extract_content", "Reads the whole page for a goal."), reading::extract)
        .action(spec("extract_table", TABLE_HELP), reading::table)
        .action(spec("save_pdf", "Saves the page as a PDF."), reading::save_pdf)
        .action(spec("read_download", "Reads the latest download."), data::read_download)
        .action(spec("fetch", FETCH_HELP), data::fetch)
        .action(spec("list_requests", "Lists the page's API requests."), data::list_requests)
        .action(spec("read_request", "Reads the latest one with this URL."), data::read_request)
        .action(spec("list_page_tools", "Lists the page's own tools."), data::list_page_tools)
        .action(spec("call_page_tool", "Calls one of them."), data::call_page_tool)
        .action(spec("ask_user", "Has the person do something in the tab, and waits."), ask_user)
        .action(spec(RECALL, "Searches your memory of earlier steps."), recall)
        .action(spec("wait", "Waits, for up to a minute."), wait);
    tools::register(controller);
}

/// Models that have learnt browser-use's later names use those.
pub fn canonical_name(name: &str) -> &str {
    match name {
        "navigate" => "go_to_url",
        "search" => "search_google",
        "click" | "click_element" => "click_element_by_index",
        "input" => "input_text",
        "find_text" => "scroll_to_text",
        "dropdown_options" => "get_dropdown_options",
        "select_dropdown" => "select_dropdown_option",
        "save_as_pdf" => "save_pdf",
        other => other,
    }
}

/// An element's number.
#[derive(Clone, Copy)]
struct Index(u64);

impl<'de> Deserialize<'de> for Index {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let index = crate::output::index_in(&Value::deserialize(json)?);
        index.map(Self).ok_or_else(|| serde::de::Error::custom("an index is a whole number"))
    }
}

impl JsonSchema for Index {
    fn schema_name() -> Cow<'static, str> {
        "Index".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer" })
    }
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
struct Element {
    index: Index,
}

#[derive(Deserialize, JsonSchema)]
struct Done {
    text: String,
    success: bool,
}

async fn done(Done { text, success }: Done, _: ActionContext) -> Outcome {
    Ok(ActionResult::done(text, success))
}

#[derive(Deserialize, JsonSchema)]
struct Ask {
    message: String,
}

async fn ask_user(Ask { message }: Ask, context: ActionContext) -> Outcome {
    context.note(super::Change::OtherPage);
    context.act(AskUser { message }).await
}

#[derive(Deserialize, JsonSchema)]
struct Recall {
    query: String,
}

/// The next step takes the query from the history.
async fn recall(Recall { query }: Recall, context: ActionContext) -> Outcome {
    context.note(super::Change::NothingNew);
    match query.trim() {
        "" => Err("the query is empty".into()),
        _ => Ok(ActionResult::default()),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    seconds: Option<f64>,
}

pub fn seconds_to_wait(asked: Option<f64>) -> f64 {
    asked.unwrap_or(3.0).clamp(0.0, LONGEST_WAIT)
}

async fn wait(Wait { seconds }: Wait, context: ActionContext) -> Outcome {
    let seconds = seconds_to_wait(seconds);
    context.run.caller.control.sleep(Duration::try_from_secs_f64(seconds)?).await?;
    Ok(ActionResult::remembered(format!("ok: waited {seconds} s")))
}
