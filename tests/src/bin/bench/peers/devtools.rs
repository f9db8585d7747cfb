//! chrome-devtools-mcp.

use serde_json::{Value, json};
use tabwire_tests::Home;
use tokio::process::Command;

use super::tool::{Call, Field, Form, Reading, Tool, installed};

pub struct DevTools;

impl Tool for DevTools {
    fn command(&self, home: &Home, port: &str) -> Command {
        let mut command = installed(home, ".bin/chrome-devtools-mcp");
        command
            .arg(format!("--browserUrl=http://127.0.0.1:{port}"))
            .args(["--no-usage-statistics", "--no-performance-crux"])
            // Otherwise it takes a call to learn the page's id.
            .arg("--no-page-id-routing")
            .env("CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS", "1")
            .env("CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS", "1");
        command
    }

    fn open(&self, url: &str) -> Call {
        Call::Mcp("navigate_page", json!({ "url": url }))
    }

    fn open_form(&self, url: &str) -> Vec<Call> {
        vec![self.open(url), Call::Mcp("take_snapshot", json!({}))]
    }

    fn submit(&self, form: &Form) -> Vec<Call> {
        let describe = |field: &Field| json!({ "uid": field.reference, "value": field.value });
        let elements: Value = form.fields.iter().map(describe).collect();
        vec![
            Call::Mcp("fill_form", json!({ "elements": elements })),
            Call::Mcp("click", json!({ "uid": form.button, "includeSnapshot": true })),
        ]
    }

    fn click(&self, reference: &str) -> Call {
        Call::Mcp("click", json!({ "uid": reference }))
    }

    fn read(&self, reading: Reading) -> Option<Call> {
        matches!(reading, Reading::Snapshot).then(|| Call::Mcp("take_snapshot", json!({})))
    }
}
