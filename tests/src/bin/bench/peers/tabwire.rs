//! `tabwire mcp`, with its defaults. It works through the extension, in a background tab.

use serde_json::{Value, json};
use tabwire_tests::Home;
use tokio::process::Command;

use super::tool::{Call, Field, Form, Reading, Tool};

pub struct Tabwire;

impl Tool for Tabwire {
    fn command(&self, home: &Home, _: &str) -> Command {
        let mut command = home.command(Home::binary());
        command.arg("mcp");
        command
    }

    fn open(&self, url: &str) -> Call {
        Call::Mcp("navigate", json!({ "url": url, "mode": "none" }))
    }

    fn open_form(&self, url: &str) -> Vec<Call> {
        vec![Call::Mcp("navigate", json!({ "url": url }))]
    }

    fn submit(&self, form: &Form) -> Vec<Call> {
        let describe = |field: &Field| json!({ "ref": field.reference, "value": field.value });
        let fields: Value = form.fields.iter().map(describe).collect();
        vec![Call::Mcp("fill_form", json!({ "fields": fields, "submit": { "ref": form.button } }))]
    }

    fn click(&self, reference: &str) -> Call {
        Call::Mcp("click", json!({ "ref": reference }))
    }

    fn read(&self, reading: Reading) -> Option<Call> {
        Some(match reading {
            Reading::Snapshot => Call::Mcp("snapshot", json!({})),
            Reading::Link(name) => Call::Mcp(
                "find",
                json!({ "query": format!("the {name} link"), "maxCandidates": 1 }),
            ),
            Reading::Text(text) => {
                Call::Mcp("text_search", json!({ "text": text, "exact": true, "maxMatches": 1 }))
            }
        })
    }
}
