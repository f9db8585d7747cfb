//! A tab's console messages and uncaught errors.

use serde_json::Value;
use tabwire_protocol::CdpSessionId;
use tabwire_protocol::page::{ConsoleMessage, ConsoleSlice};

use super::{Ring, text_at};
use crate::line::clip;
use crate::secrets::Secrets;

const MAX_TEXT: usize = 2000;
const MAX_ERRORS: usize = 20;
const DROPPED: &str = "dropped";
const PAGE_ERROR: &str = "pageerror";

#[derive(Debug, Default)]
pub struct Console {
    messages: Ring<ConsoleMessage, 500>,
    /// Chrome repeats its stored messages each time that it is asked for them.
    repeats_until: f64,
    /// How many lines the page did not log, each with the count of messages before it.
    unlogged: Ring<(u64, u32), 100>,
    /// The domains that the extension has switched off in a flood.
    muted: Vec<(Option<CdpSessionId>, String)>,
}

impl Console {
    pub fn note(&mut self, event: &str, params: &Value) {
        let entry = if event == "entryAdded" { &params["entry"] } else { params };
        let (kind, text) = match event {
            "consoleAPICalled" => (text_at(params, "type"), format_arguments(&params["args"])),
            "exceptionThrown" => (PAGE_ERROR, exception_text(&params["exceptionDetails"])),
            // The browser asks for the icon, not the page.
            "entryAdded" if text_at(entry, "url").ends_with("/favicon.ico") => return,
            // Chrome says this of our own script in a sandboxed frame.
            "entryAdded" if !text_at(entry, "text").starts_with("Blocked script execution") => {
                (text_at(entry, "level"), text_at(entry, "text").to_owned())
            }
            _ => return,
        };
        let ts = entry["timestamp"].as_f64().unwrap_or_default();
        if ts > self.repeats_until {
            let kind = if kind == "assert" { "error" } else { kind };
            self.messages.push(ConsoleMessage {
                ts,
                r#type: kind.to_owned(),
                text: clip(&text, MAX_TEXT),
            });
        }
    }

    /// Takes the notice of `hook-console.js`.
    pub fn note_dropped(&mut self, params: &Value) {
        let count = params["args"][2]["value"].as_u64().unwrap_or_default();
        self.unlogged.push((self.count(), u32::try_from(count).unwrap_or(u32::MAX)));
        self.messages.push(ConsoleMessage {
            ts: params["timestamp"].as_f64().unwrap_or_default(),
            r#type: DROPPED.to_owned(),
            text: format!("{count} messages were dropped, as the page logged too many at once"),
        });
    }

    pub fn note_muted(&mut self, child: Option<CdpSessionId>, domain: &str) {
        self.muted.push((child, domain.to_owned()));
    }

    pub fn take_muted(&mut self) -> Vec<(Option<CdpSessionId>, String)> {
        std::mem::take(&mut self.muted)
    }

    pub fn expect_repeats(&mut self) {
        self.repeats_until = self.messages.since(0).map(|message| message.ts).fold(0.0, f64::max);
    }

    pub fn count(&self) -> u64 {
        self.messages.count()
    }

    pub fn latest(&self, limit: u32, secrets: &Secrets) -> Vec<ConsoleMessage> {
        let mark = self.count().saturating_sub(limit.into());
        let masked = |message: &ConsoleMessage| ConsoleMessage {
            text: secrets.mask_log(&message.text),
            ..message.clone()
        };
        let mut messages: Vec<_> = self.messages.since(mark).map(masked).collect();
        let dropped = self.messages.dropped_since(0);
        if let (1.., Some(first)) = (dropped, messages.first()) {
            let text = format!("{dropped} earlier messages were dropped");
            messages.insert(0, ConsoleMessage { ts: first.ts, r#type: DROPPED.to_owned(), text });
        }
        messages
    }

    /// The console's part of an action's result, and the uncaught errors.
    pub fn slice(&self, mark: u64, secrets: &Secrets) -> (ConsoleSlice, Vec<String>) {
        let of_kind = |kind: &'static str| {
            self.messages.since(mark).filter(move |message| message.r#type == kind)
        };
        let first_lines = |kind| {
            let line = |message: &ConsoleMessage| {
                clip(secrets.mask_log(&message.text).lines().next().unwrap_or_default(), 400)
            };
            of_kind(kind).take(MAX_ERRORS).map(line).collect()
        };
        let left_out: usize =
            ["error", PAGE_ERROR].map(|kind| of_kind(kind).skip(MAX_ERRORS).count()).iter().sum();
        let dropped = self.messages.dropped_since(mark).saturating_add(left_out as u32);
        let unlogged = self.unlogged.since(0).filter(|(place, _)| *place >= mark);
        let dropped = unlogged.fold(dropped, |sum, (_, count)| sum.saturating_add(*count));
        let slice = ConsoleSlice {
            errors: first_lines("error"),
            warnings: of_kind("warning").count() as u32,
            dropped: (dropped > 0).then_some(dropped),
        };
        (slice, first_lines(PAGE_ERROR))
    }
}

/// Takes CDP's `Runtime.ExceptionDetails`.
pub fn exception_text(details: &Value) -> String {
    match details.get("exception") {
        Some(exception) => format_object(exception),
        None => text_at(details, "text").to_owned(),
    }
}

fn format_arguments(arguments: &Value) -> String {
    let mut rest = arguments.as_array().into_iter().flatten().map(format_object);
    let first = rest.next().unwrap_or_default();
    let mut pieces = first.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_slot = piece.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']);
        match is_slot.then(|| rest.next()).flatten() {
            Some(_) if piece.starts_with('c') => text.push_str(&piece[1..]),
            Some(argument) => text.extend([&argument, &piece[1..]]),
            None => text.extend(["%", piece]),
        }
    }
    rest.fold(text, |text, argument| text + " " + &argument)
}

/// Takes CDP's `Runtime.RemoteObject`.
fn format_object(object: &Value) -> String {
    let is_plain = matches!(object["subtype"].as_str(), None | Some("array"));
    match (object.get("value"), object["preview"]["properties"].as_array()) {
        (Some(Value::String(text)), _) => text.clone(),
        (Some(value), _) => value.to_string(),
        (None, Some(properties)) if is_plain => {
            let is_array = object["subtype"] == "array";
            let each = properties.iter().map(|property| match is_array {
                true => text_at(property, "value").to_owned(),
                false => format!("{}: {}", text_at(property, "name"), text_at(property, "value")),
            });
            let inner = each.collect::<Vec<_>>().join(", ");
            if is_array { format!("[{inner}]") } else { format!("{{{inner}}}") }
        }
        _ => object["description"].as_str().unwrap_or(text_at(object, "type")).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_read_as_in_the_console() {
        let object = json!({ "type": "object", "preview": { "properties": [{ "name": "a", "value": "1" }] } });
        let arguments = json!([{ "value": "%c%s is 100%" }, { "value": "color:red" }, { "value": 5 }, object, { "type": "undefined" }]);
        assert_eq!(format_arguments(&arguments), "5 is 100% {a: 1} undefined");
    }
}
