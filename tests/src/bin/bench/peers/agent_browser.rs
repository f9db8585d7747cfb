//! agent-browser. Its package asks for Node 24, but its native binary needs no Node at all.

use serde_json::json;
use tabwire_tests::Home;
use tokio::process::Command;

use super::tool::{Call, Form, Reading, Tool, installed};

pub enum AgentBrowser {
    /// The way that its guide teaches.
    Cli,
    Mcp,
}

impl AgentBrowser {
    fn batch(&self, commands: Vec<Vec<&str>>) -> Call {
        if let Self::Mcp = self {
            let arguments = json!({ "commands": commands, "bail": true, "omitCommand": true });
            return Call::Mcp("agent_browser_batch", arguments);
        }
        let lines = commands.iter().map(|words| format!("\"{}\"", words.join("\" \"")));
        Call::Words(["batch".to_owned(), "--bail".to_owned()].into_iter().chain(lines).collect())
    }
}

impl Tool for AgentBrowser {
    fn command(&self, home: &Home, port: &str) -> Command {
        let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let mut command =
            installed(home, format!("agent-browser/bin/agent-browser-linux-{processor}"));
        command
            .env("AGENT_BROWSER_CDP", port)
            .env("AGENT_BROWSER_NO_VERSION_CHECK", "1")
            // Its daemon would outlive a run that fails.
            .env("AGENT_BROWSER_IDLE_TIMEOUT_MS", "120000");
        if let Self::Mcp = self {
            command.args(["mcp", "--tools", "all"]);
        }
        command
    }

    fn is_mcp_server(&self) -> bool {
        matches!(self, Self::Mcp)
    }

    fn open(&self, url: &str) -> Call {
        self.batch(vec![vec!["open", url]])
    }

    fn open_form(&self, url: &str) -> Vec<Call> {
        vec![self.batch(vec![vec!["open", url], vec!["snapshot", "-i"]])]
    }

    fn submit(&self, form: &Form) -> Vec<Call> {
        let targets: Vec<_> = form.fields.iter().map(|field| target(field.reference)).collect();
        let fills =
            targets.iter().zip(form.fields).map(|(at, field)| vec!["fill", at, field.value]);
        let button = target(form.button);
        let rest = [vec!["click", &button], vec!["wait", "--text", form.confirmation]];
        vec![self.batch(fills.chain(rest).collect())]
    }

    fn click(&self, reference: &str) -> Call {
        match self {
            Self::Cli => words(&["click", &target(reference)]),
            Self::Mcp => Call::Mcp("agent_browser_click", json!({ "selector": target(reference) })),
        }
    }

    fn read(&self, reading: Reading) -> Option<Call> {
        Some(match (self, reading) {
            (Self::Cli, Reading::Snapshot) => words(&["snapshot", "-i"]),
            (Self::Cli, Reading::Link(name)) => {
                words(&["find", "role", "link", "text", "--name", name, "--exact"])
            }
            (Self::Cli, Reading::Text(text)) => words(&["find", "text", text, "text", "--exact"]),
            (Self::Mcp, Reading::Snapshot) => Call::Mcp("agent_browser_snapshot", json!({})),
            (Self::Mcp, _) => return None,
        })
    }

    fn close(&self) -> Option<Call> {
        Some(match self {
            Self::Cli => words(&["close"]),
            Self::Mcp => Call::Mcp("agent_browser_close", json!({})),
        })
    }
}

fn target(reference: &str) -> String {
    format!("@{reference}")
}

fn words(words: &[&str]) -> Call {
    Call::Words(words.iter().map(ToString::to_string).collect())
}
