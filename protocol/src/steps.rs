//! A session's steps in plain words, such as "Filled Email".

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::clip;

const MAX_NAME_CHARACTERS: usize = 60;

/// How far a step is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// It has not begun: "Fill Email".
    Planned,
    /// "Filling Email".
    Running,
    /// "Filled Email".
    Done,
    /// "Could not fill Email".
    Failed,
    /// Its outcome is unknown. It keeps the words of [`Self::Running`].
    Interrupted,
}

/// A step for the user to see. A later report with the same id replaces it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepReport {
    /// Unique among one host's steps.
    pub id: u64,
    /// What [`in_words`] gave, with secrets masked.
    pub words: String,
    /// How far it is.
    pub stage: Stage,
}

/// A verb: "fill", "filling" and "filled".
struct Verb(&'static str, &'static str, &'static str);

const CHECK: Verb = Verb("Check", "Checking", "Checked");
const CHOOSE: Verb = Verb("Choose", "Choosing", "Chose");
const FILL: Verb = Verb("Fill", "Filling", "Filled");
const GO: Verb = Verb("Go", "Going", "Went");
const LOOK: Verb = Verb("Look", "Looking", "Looked");
const OPEN: Verb = Verb("Open", "Opening", "Opened");
const READ: Verb = Verb("Read", "Reading", "Read");
const RUN: Verb = Verb("Run", "Running", "Ran");
const USE: Verb = Verb("Use", "Using", "Used");

/// Describes a call of a tool. `target` is the name of its element, if that is known.
///
/// The words hold nothing that was typed, and of a URL only its host. They do hold the page's
/// names for the element and for a chosen option, so mask them as you would the page's text.
pub fn in_words(tool: &str, arguments: &Value, target: Option<&str>, stage: Stage) -> String {
    let target = target.map(shorten).filter(|name| !name.is_empty());
    let (Verb(base, running, done), object) =
        phrase(tool, arguments, target.as_deref()).unwrap_or_else(|| (RUN, shorten(tool)));
    match stage {
        Stage::Planned => format!("{base} {object}"),
        Stage::Running | Stage::Interrupted => format!("{running} {object}"),
        Stage::Done => format!("{done} {object}"),
        Stage::Failed => format!("Could not {} {object}", base.to_lowercase()),
    }
}

/// Describes a method that is no tool, or a CDP command. These are shown as they are asked for,
/// so the words claim no outcome.
pub fn method_in_words(method: &str) -> &'static str {
    match method {
        "createTab" => "Asked for a new tab",
        "getTabs" | "listSessions" => "Asked for its tabs",
        "getUserTabs" => "Asked for the list of your tabs",
        "getUserHistory" => "Asked for your history",
        "claimUserTab" => "Asked for one of your tabs",
        "finalizeTabs" | "turnEnded" => "Asked to put its tabs away",
        "nameSession" | "restrictSession" | "attach" | "detach" => "Sent its settings",
        "waitForFileChooser" | "setFileChooserFiles" => "Asked to upload files",
        "waitForDownload" | "downloadPath" => "Asked for a download",
        "Page.navigate" | "Page.reload" => "Asked for a page",
        "Page.captureScreenshot" => "Asked for a screenshot",
        "Runtime.evaluate" | "Runtime.callFunctionOn" => "Sent a script",
        "Input.dispatchKeyEvent" | "Input.insertText" => "Sent keys",
        _ if method == "moveMouse" || method.starts_with("Input.") => "Sent mouse input",
        _ if method.contains("Clipboard") => "Asked for the clipboard",
        _ => "Sent a browser command",
    }
}

fn phrase(tool: &str, arguments: &Value, target: Option<&str>) -> Option<(Verb, String)> {
    let or = |unnamed: &str| target.unwrap_or(unnamed).to_owned();
    let inside = |what: String| target.map_or(what.clone(), |name| format!("{what} in {name}"));
    let option = |value: &Value| value.as_str().map_or("an option".to_owned(), shorten);
    let host = |unknown: &str| {
        let url = arguments["url"].as_str().and_then(|url| url::Url::parse(url).ok());
        url.as_ref().and_then(url::Url::host_str).unwrap_or(unknown).to_owned()
    };
    Some(match tool {
        "navigate" => (OPEN, host("a page")),
        "go_back" => (GO, "back".into()),
        "go_forward" => (GO, "forward".into()),
        "reload" => (Verb("Reload", "Reloading", "Reloaded"), "the page".into()),
        "snapshot" => (LOOK, "at the page".into()),
        "find" | "text_search" => (Verb("Search", "Searching", "Searched"), "the page".into()),
        "inspect" | "sample" | "act_and_sample" => {
            (Verb("Measure", "Measuring", "Measured"), or("the page"))
        }
        "read" if arguments["downloadId"].is_null() => (READ, "the page".into()),
        "read" => (READ, "a download".into()),
        "extract" => (Verb("Collect", "Collecting", "Collected"), "the rows of a list".into()),
        "screenshot" => (Verb("Take", "Taking", "Took"), "a screenshot".into()),
        "pdf" => (Verb("Print", "Printing", "Printed"), "the page as a PDF".into()),
        "evaluate" => (RUN, "a script".into()),
        "click" => (Verb("Click", "Clicking", "Clicked"), or("an element")),
        "double_click" => {
            (Verb("Double-click", "Double-clicking", "Double-clicked"), or("an element"))
        }
        "fill" => (FILL, or("a field")),
        "fill_form" if arguments["submit"].is_null() => (FILL, or("a form")),
        "fill_form" => {
            let form = target.map_or("a form".to_owned(), |names| format!("a form: {names}"));
            (Verb("Submit", "Submitting", "Submitted"), form)
        }
        "type" => (Verb("Type", "Typing", "Typed"), format!("in {}", or("a field"))),
        "select_text" => (Verb("Select", "Selecting", "Selected"), inside("text".into())),
        "press" => (Verb("Press", "Pressing", "Pressed"), inside(key(&arguments["key"]))),
        "select" if arguments["values"][1].is_null() => {
            (CHOOSE, inside(option(&arguments["values"][0])))
        }
        "select" => (CHOOSE, inside("several options".into())),
        "choose_option" => (CHOOSE, inside(option(&arguments["option"]))),
        "hover" => (Verb("Hover", "Hovering", "Hovered"), format!("over {}", or("an element"))),
        "scroll" => (Verb("Scroll", "Scrolling", "Scrolled"), or("the page")),
        "drag" => (Verb("Drag", "Dragging", "Dragged"), or("an element")),
        "upload_file" => (Verb("Attach", "Attaching", "Attached"), inside("a file".into())),
        "handle_dialog" if arguments["accept"] == true => {
            (Verb("Accept", "Accepting", "Accepted"), "a dialog".into())
        }
        "handle_dialog" => (Verb("Dismiss", "Dismissing", "Dismissed"), "a dialog".into()),
        "set_dialog_policy" => (CHOOSE, "how to answer dialogs".into()),
        "wait_for" => (Verb("Wait", "Waiting", "Waited"), format!("for {}", or("the page"))),
        "ask_user" => (Verb("Get", "Asking for", "Got"), "your help".into()),
        "verify_visible" | "verify_text" | "verify_value" | "verify_count" | "verify_attribute" => {
            (Verb("Confirm", "Checking", "Checked"), "what the page shows".into())
        }
        "verify_predicate" => (CHECK, "a result".into()),
        "console_read" => (READ, "the page's console".into()),
        "network_read" | "network_request" => (READ, "the page's requests".into()),
        "fetch" => (Verb("Send", "Sending", "Sent"), format!("a request to {}", host("the site"))),
        "list_page_tools" => (LOOK, "for the page's own tools".into()),
        "call_page_tool" => (USE, "a tool of the page".into()),
        "name_ref" => (Verb("Name", "Naming", "Named"), "an element".into()),
        "list_named_refs" => (LOOK, "up its named elements".into()),
        "batch" => (RUN, "several steps".into()),
        "switch_tab" => (GO, "to another of its tabs".into()),
        "close_tab" => (Verb("Close", "Closing", "Closed"), "a tab".into()),
        _ => return None,
    })
}

/// A key that types a character could be part of a password.
fn key(combination: &Value) -> String {
    const SILENT: [&str; 9] =
        ["Enter", "Tab", "Escape", "Backspace", "Delete", "Arrow", "Page", "Home", "End"];
    let combination = combination.as_str().unwrap_or_default();
    let last = combination.rsplit('+').next().unwrap_or_default();
    let is_shortcut = ["Control", "Meta"].iter().any(|held| combination.starts_with(held));
    match is_shortcut || SILENT.iter().any(|name| last.starts_with(name)) {
        true => shorten(combination),
        false => "a key".to_owned(),
    }
}

fn shorten(name: &str) -> String {
    let words: Vec<_> = name.split_whitespace().take(MAX_NAME_CHARACTERS).collect();
    clip(words.join(" ").trim_end_matches([':', '*', ' ']), MAX_NAME_CHARACTERS)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_words_name_the_target_and_nothing_that_was_typed() {
        let typed = json!({ "value": "hunter2", "text": "hunter2", "key": "Shift+h" });
        for (tool, arguments, stage, words) in [
            ("fill", &typed, Stage::Done, "Filled Email"),
            ("fill", &typed, Stage::Failed, "Could not fill Email"),
            ("type", &typed, Stage::Running, "Typing in Email"),
            ("press", &typed, Stage::Done, "Pressed a key in Email"),
            ("press", &json!({ "key": "Enter" }), Stage::Planned, "Press Enter in Email"),
            ("navigate", &json!({ "url": "https://u:p@a.test/t?k" }), Stage::Done, "Opened a.test"),
        ] {
            assert_eq!(in_words(tool, arguments, Some(" Email:\n"), stage), words);
        }
    }

    #[cfg(feature = "page")]
    #[test]
    fn every_tool_has_words() {
        for tool in crate::page::TOOLS {
            assert!(phrase(tool.name, &Value::Null, None).is_some(), "{}", tool.name);
        }
    }
}
