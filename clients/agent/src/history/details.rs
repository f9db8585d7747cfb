//! Recovers an action's effects from its `details`, which is all that tabwire 0.1.0 saved of them.

use tabwire_routine::effects::{Effects, RecordedDialog, RecordedRequest};
use tabwire_sdk::DownloadId;
use tabwire_sdk::page::ActionResult;

const NAVIGATIONS: [&str; 5] =
    ["loaded", "loaded again", "navigated", "navigated within the page", "moved to a fragment"];

pub fn effects_in(details: &str) -> Effects {
    let mut effects = Effects::default();
    details.lines().for_each(|line| read_line(&mut effects, line));
    effects
}

/// Only the words before a line's first quote are tabwire's own.
fn read_line(effects: &mut Effects, line: &str) {
    if let Some(warning) = line.strip_prefix("warning: ") {
        let refusal = warning.starts_with(ActionResult::FORM_REFUSAL).then(|| warning.to_owned());
        effects.form_refusal = effects.form_refusal.take().or(refusal);
        return;
    }
    let (head, rest) = line.split_at(line.find('"').unwrap_or(line.len()));
    let (quoted, tail) = split_quoted(rest).unzip();
    let tail = tail.unwrap_or_default().trim();
    let words: Vec<_> = head.split_whitespace().collect();
    match (&words[..], quoted) {
        (["element", ..], quoted) => {
            effects.checked = words.iter().find_map(|it| it.strip_prefix("checked=")?.parse().ok());
            effects.value = quoted.filter(|_| head.ends_with(" value="));
        }
        (["download", id, ..], _) => effects.downloads.push(DownloadId((*id).to_owned())),
        ([kind, "dialog", state, ..], Some(message)) => {
            let (kind, is_open) = ((*kind).to_owned(), *state == "(still");
            effects.dialogs.push(RecordedDialog { kind, message, is_open });
        }
        ([method], Some(url)) if line.starts_with(' ') => effects.requests.push(RecordedRequest {
            method: (*method).to_owned(),
            url,
            status: tail.parse().ok(),
            error: tail.strip_prefix("failed").map(|it| it.trim_matches([':', ' ']).to_owned()),
        }),
        (_, Some(url)) if NAVIGATIONS.contains(&head.trim_end_matches([':', ' '])) => {
            effects.url = Some(url);
            effects.status = tail.trim_matches(|it: char| !it.is_ascii_digit()).parse().ok();
        }
        _ => {}
    }
}

/// The JSON string that a text starts with, and what follows it.
pub fn split_quoted(text: &str) -> Option<(String, &str)> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter();
    let quoted = strings.next()?.ok()?;
    Some((quoted, text.get(strings.byte_offset()..)?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_fact_is_read_and_no_page_text_passes_for_one() {
        let details = r#"warning: the form was not submitted: textbox "Mail" says "Fill it in"
loaded: "https://a.test/paid?n=1" (HTTP 201)
element e4: focused checked=false value="a \"b\" checked=true" row="Ada"
confirm dialog (still open; answer it with handle_dialog): "Sure?\nReally?"
alert dialog (accepted): "Saved"
download 7 (complete): "a.csv" bytes=3
console error: "confirm dialog (accepted): \"x\""
requests: 3 (1 failed)
  POST "https://a.test/pay" 302
  PUT "https://a.test/a/:id" failed: net::ERR_FAILED
  GET "https://a.test/poll" pending
appeared: text "loaded: " [ref=e9]"#;
        let expected = json!({
            "url": "https://a.test/paid?n=1",
            "status": 201,
            "requests": [
                { "method": "POST", "url": "https://a.test/pay", "status": 302 },
                { "method": "PUT", "url": "https://a.test/a/:id", "error": "net::ERR_FAILED" },
                { "method": "GET", "url": "https://a.test/poll" },
            ],
            "dialogs": [
                { "kind": "confirm", "message": "Sure?\nReally?", "is_open": true },
                { "kind": "alert", "message": "Saved", "is_open": false },
            ],
            "downloads": ["7"],
            "checked": false,
            "value": "a \"b\" checked=true",
            "form_refusal": r#"the form was not submitted: textbox "Mail" says "Fill it in""#,
        });
        assert_eq!(json!(effects_in(details)), expected);
    }
}
