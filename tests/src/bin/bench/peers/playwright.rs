//! Playwright MCP.

use serde_json::{Value, json};
use tabwire_tests::Home;
use tokio::process::Command;

use super::tool::{Call, Field, Form, Reading, Tool, installed};

pub enum Playwright {
    /// After an action it waits 500 ms, and saves a snapshot to a file.
    Defaults,
    /// With no wait, no snapshot and no generated code.
    Lean,
}

impl Tool for Playwright {
    fn command(&self, home: &Home, port: &str) -> Command {
        let mut command = installed(home, ".bin/playwright-mcp");
        command.arg(format!("--cdp-endpoint=http://127.0.0.1:{port}"));
        if let Self::Lean = self {
            command.args(["--timeout-settle=0", "--snapshot-mode=none", "--codegen=none"]);
        }
        command
    }

    fn open(&self, url: &str) -> Call {
        Call::Mcp("browser_navigate", json!({ "url": url }))
    }

    fn open_form(&self, url: &str) -> Vec<Call> {
        vec![self.open(url), Call::Mcp("browser_find", json!({ "regex": "textbox|button" }))]
    }

    fn submit(&self, form: &Form) -> Vec<Call> {
        let describe = |field: &Field| {
            let Field { reference, label, value } = field;
            json!({ "target": reference, "name": label, "type": "textbox", "value": value })
        };
        let fields: Value = form.fields.iter().map(describe).collect();
        vec![
            Call::Mcp("browser_fill_form", json!({ "fields": fields })),
            self.click(form.button),
            Call::Mcp("browser_wait_for", json!({ "text": form.confirmation })),
        ]
    }

    fn click(&self, reference: &str) -> Call {
        Call::Mcp("browser_click", json!({ "target": reference }))
    }

    fn read(&self, reading: Reading) -> Option<Call> {
        Some(match reading {
            Reading::Snapshot => Call::Mcp("browser_snapshot", json!({})),
            Reading::Link(name) => {
                let target = format!("role=link[name=\"{name}\"] >> nth=0");
                Call::Mcp("browser_snapshot", json!({ "target": target }))
            }
            Reading::Text(text) => {
                let target = format!("text=\"{text}\" >> nth=0");
                Call::Mcp("browser_snapshot", json!({ "target": target }))
            }
        })
    }
}
