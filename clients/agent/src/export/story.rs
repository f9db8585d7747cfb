//! An action and what came of it, in words for the person who gave the task.

use serde_json::json;
use tabwire_protocol::policy::{Write, WriteVerdict};
use tabwire_protocol::steps::{Stage, in_words};
use tabwire_protocol::text::clip;
use url::Url;

use crate::controller::canonical_name;
use crate::history::details::{effects_in, split_quoted};
use crate::history::{Effects, RecordedElement, RecordedRequest};
use crate::{Action, ActionResult};

const MAX_VALUE_LENGTH: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Mark {
    Ok,
    Skipped,
    /// It happened, and its outcome is bad or unknown.
    Doubtful,
    Failed,
}

pub struct Deed {
    pub mark: Mark,
    /// Such as "Filled Email".
    pub words: String,
    /// What was typed, asked or looked for.
    pub value: Option<String>,
    /// What followed, a sentence each.
    pub sequel: Vec<String>,
    pub sent: Vec<Sent>,
}

/// A request that may have changed something.
pub struct Sent {
    pub mark: Mark,
    /// "Sent", or why not.
    pub fate: &'static str,
    pub request: String,
    pub answer: String,
}

impl Deed {
    pub fn of(action: &Action, element: Option<&RecordedElement>, result: &ActionResult) -> Self {
        let (stage, mark) = match (&result.error, &result.skipped) {
            (Some(_), _) => (Stage::Failed, Mark::Failed),
            (None, Some(_)) => (Stage::Planned, Mark::Skipped),
            (None, None) => (Stage::Done, Mark::Ok),
        };
        let recovered = || effects_in(result.details.as_deref().unwrap_or_default());
        let effects = result.effects.clone().unwrap_or_else(recovered);
        let sent = Sent::all_of(&effects);
        let is_doubtful = sent.iter().any(|sent| sent.mark >= Mark::Doubtful)
            || effects.form_refusal.is_some()
            || effects.status.is_some_and(|status| status >= 400)
            || result.success == Some(false);
        Self {
            mark: if is_doubtful && mark == Mark::Ok { Mark::Doubtful } else { mark },
            words: words(action, element, stage),
            value: value(action).map(|value| clip(value, MAX_VALUE_LENGTH)),
            sequel: sequel(result, &effects),
            sent,
        }
    }

    /// The page that came next tells of a failure.
    pub fn add_complaint(&mut self, text: &str) {
        self.sequel.push(format!("The page then said “{text}”"));
        let marks = self.sent.iter_mut().map(|sent| &mut sent.mark).chain([&mut self.mark]);
        marks.filter(|mark| **mark == Mark::Ok).for_each(|mark| *mark = Mark::Doubtful);
    }
}

impl Sent {
    /// A write that never left is among the requests too, where it looks failed or under way.
    fn all_of(Effects { requests, writes, .. }: &Effects) -> Vec<Self> {
        let is_same =
            |write: &Write, it: &RecordedRequest| write.method == it.method && write.url == it.url;
        let unsent = || writes.iter().filter(|write| write.verdict != WriteVerdict::Sent);
        let has_left = |request: &&RecordedRequest| {
            request.status.is_some() || !unsent().any(|write| is_same(write, request))
        };
        let is_untold = |write: &&Write| {
            write.verdict != WriteVerdict::Sent || !requests.iter().any(|it| is_same(write, it))
        };
        let left = requests.iter().filter(|request| request.is_write()).filter(has_left);
        let left =
            left.map(|it| Self::of_request(&it.method, &it.url, it.status, it.error.as_deref()));
        left.chain(writes.iter().filter(is_untold).map(Self::of_write)).collect()
    }

    fn of_request(method: &str, url: &str, status: Option<u16>, error: Option<&str>) -> Self {
        let (mark, answer) = match (status, error) {
            (Some(status @ 400..), _) => (Mark::Failed, format!("refused with HTTP {status}")),
            (Some(status), _) => (Mark::Ok, format!("answered with HTTP {status}")),
            (None, Some(error)) => (Mark::Failed, format!("failed: {error}")),
            (None, None) => (Mark::Doubtful, "no answer had come".to_owned()),
        };
        Self { mark, fate: "Sent", request: format!("{method} {}", place(url)), answer }
    }

    fn of_write(write: &Write) -> Self {
        let mut sent = Self::of_request(&write.method, &write.url, write.status, None);
        let reason = write.reason.clone().unwrap_or_else(|| "it was not sent".to_owned());
        match write.verdict {
            WriteVerdict::Sent => {}
            WriteVerdict::Held => {
                (sent.mark, sent.fate, sent.answer) = (Mark::Doubtful, "Held", reason)
            }
            WriteVerdict::Stopped => {
                (sent.mark, sent.fate, sent.answer) = (Mark::Failed, "Stopped", reason)
            }
        }
        if write.background.is_some() {
            sent.mark = Mark::Skipped;
            sent.answer += " (the page made it by itself)";
        }
        sent
    }
}

/// A URL without its scheme.
pub fn place(url: &str) -> String {
    let parsed = Url::parse(url).ok().filter(Url::has_host);
    clip(parsed.as_ref().map_or(url, |url| &url[url::Position::BeforeHost..]), 120)
}

fn words(action: &Action, element: Option<&RecordedElement>, stage: Stage) -> String {
    let params = &action.params;
    let own = |base: &str, done: &str| match stage {
        Stage::Done => done.to_owned(),
        Stage::Failed => format!("Could not {}", base.to_lowercase()),
        _ => base.to_owned(),
    };
    let (tool, arguments) = match canonical_name(&action.name) {
        "done" if params["success"] == false => return own("Give up", "Gave up"),
        "done" => return own("End the task", "Ended the task"),
        "wait" => return own("Wait", "Waited"),
        "recall" => return own("Search its memory", "Searched its memory"),
        "search_google" => return own("Search the web", "Searched the web"),
        "get_dropdown_options" => return own("Read a list's options", "Read a list's options"),
        "run_routine" => {
            let name = clip(params["name"].as_str().unwrap_or_default(), 60);
            let verb = own("Run", "Ran");
            return format!("{verb} the routine {name}");
        }
        "send_keys" => ("press", json!({ "key": params["keys"] })),
        "select_dropdown_option" => ("choose_option", json!({ "option": params["text"] })),
        "read_download" => ("read", json!({ "downloadId": true })),
        "click_element_by_index" if params["click_count"] == 2 => ("double_click", json!({})),
        name => (tool_of(name), params.clone()),
    };
    let name = element.map(|element| &*element.name);
    // A form's lines pass for rows too, and a field's label says enough.
    let row = element
        .filter(|it| it.is_in_list && tool != "fill")
        .and_then(RecordedElement::row_key)
        .map(|key| format!(" in the row of {key}"));
    in_words(tool, &arguments, name, stage) + &row.unwrap_or_default()
}

fn tool_of(action: &str) -> &str {
    match action {
        "go_to_url" | "open_tab" => "navigate",
        "click_element_by_index" => "click",
        "input_text" => "fill",
        "scroll_down" | "scroll_up" | "scroll_to_text" => "scroll",
        "drag_drop" => "drag",
        "extract_content" => "read",
        "extract_table" => "extract",
        "save_pdf" => "pdf",
        "list_requests" | "read_request" => "network_read",
        same => same,
    }
}

fn value(action: &Action) -> Option<&str> {
    let key = match canonical_name(&action.name) {
        "input_text" | "type" | "select_text" | "scroll_to_text" | "wait_for" => "text",
        "search_google" | "recall" => "query",
        "extract_content" => "goal",
        "upload_file" => "path",
        "ask_user" => "message",
        "call_page_tool" => "name",
        "fetch" => "url",
        "run_routine" => "inputs_json",
        _ => return None,
    };
    action.params[key].as_str()
}

fn sequel(result: &ActionResult, effects: &Effects) -> Vec<String> {
    let mut sentences = Vec::new();
    sentences.extend(result.error.as_ref().map(|error| clip(error, 400)));
    sentences.extend(result.skipped.as_ref().map(|reason| format!("Not done, since {reason}.")));
    sentences
        .extend(effects.form_refusal.as_ref().map(|why| format!("The browser says that {why}")));
    for dialog in &effects.dialogs {
        sentences.push(format!("A dialog said “{}”", clip(&dialog.message, MAX_VALUE_LENGTH)));
    }
    let said = result.lasting_details().filter_map(|line| {
        let (role, rest) = line.split_once(' ')?;
        let (text, _) = split_quoted(rest)?;
        ["alert", "status", "text"].contains(&role).then(|| format!("The page said “{text}”"))
    });
    sentences.extend(said);
    if let Some(status @ 400..) = effects.status {
        sentences.push(format!("The page came with the error HTTP {status}."));
    }
    sentences.extend(effects.downloads.iter().map(|_| "A download began.".to_owned()));
    sentences
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[test]
    fn a_write_that_never_left_is_not_told_as_sent() {
        let write = |path: &str, verdict: &str| json!({ "method": "POST", "url": format!("https://a.test/{path}"), "verdict": verdict });
        let request = |path: &str, status: Option<u16>| json!({ "method": "POST", "url": format!("https://a.test/{path}"), "status": status });
        let effects = json!({
            "requests": [request("save", Some(201)), request("pay", None), request("mail", None)],
            "writes": [write("save", "sent"), write("pay", "held"), write("mail", "stopped"), write("ping", "sent")],
        });
        let sent = Sent::all_of(&Effects::deserialize(effects).unwrap());
        let told: Vec<_> = sent.iter().map(|it| format!("{} {}", it.fate, it.request)).collect();
        assert_eq!(
            told,
            [
                "Sent POST a.test/save",
                "Held POST a.test/pay",
                "Stopped POST a.test/mail",
                "Sent POST a.test/ping"
            ]
        );
    }
}
