//! Calls of the agent loop's tools.

mod verb;

use std::time::Duration;

use serde_json::{Map, Value};
use tabwire_protocol::arguments::FileArgument;
use tabwire_report::{self as report, Text};
use tabwire_sdk::page::{AnyTool, CallOptions, Extract, Nesting, Step, Tool, ToolInfo};
use tabwire_sdk::{Client, Notification, Progress};

pub use self::verb::{Verb, tool_of};
use crate::Outcome;
use crate::signature::Signature;
use crate::values::parse_url;

/// The arguments that name a target.
const TARGET_FIELDS: [&str; 4] = ["ref", "selector", "named", "coords"];

/// The options that only shape an action's `snapshotDelta`.
pub const DELTA_OPTIONS: [&str; 3] = ["mode", "maxResultTokens", "brief"];

pub(crate) const WITH_TARGETS: &str = "withTargets";

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub tool: &'static ToolInfo,
    /// The tool's own, and the call's options.
    pub arguments: Map<String, Value>,
}

/// A tool's own arguments, and the options that apply to it.
pub fn signature(tool: &ToolInfo) -> Signature {
    let mut signature = Signature::of(tool.arguments);
    let options = Signature::of(<CallOptions as schemars::JsonSchema>::json_schema);
    // Only a runner that keeps a transcript asks for the targets.
    for (name, schema) in options.properties.into_iter().filter(|(name, _)| name != WITH_TARGETS) {
        if report::has_delta(tool.name) || !DELTA_OPTIONS.contains(&name.as_str()) {
            signature.properties.entry(name).or_insert(schema);
        }
    }
    signature
}

/// The tool of a step, and its arguments.
fn parts_of(step: &mut Map<String, Value>) -> Option<(&'static ToolInfo, &mut Value)> {
    let tool = ToolInfo::named(step.get("tool")?.as_str()?).ok()?;
    Some((tool, step.entry("args").or_insert_with(|| Map::new().into())))
}

/// A step may be spelt as loosely as a call of its own. The host refuses an unknown tool.
fn normalize_step(step: &mut Map<String, Value>) -> Result<(), String> {
    let signature = Signature::of(<Step as schemars::JsonSchema>::json_schema);
    *step = signature.normalize(std::mem::take(step))?;
    if step.contains_key("args")
        && let Some((tool, Value::Object(arguments))) = parts_of(step)
    {
        *arguments = ToolCall::checked(tool, std::mem::take(arguments))?.arguments;
    }
    Ok(())
}

impl ToolCall {
    /// The call with its arguments spelt as the host wants them, if it passes the host's own check.
    pub fn checked(tool: &'static ToolInfo, given: Map<String, Value>) -> Result<Self, String> {
        let mut call = Self { tool, arguments: signature(tool).normalize(given)? };
        for (number, step) in (1..).zip(call.steps()) {
            normalize_step(step).map_err(|cause| format!("step {number}: {cause}"))?;
        }
        let params = call.params();
        for file in tool.files.iter().filter(|file| matches!(file, FileArgument::Url(_))) {
            if let Some(Value::String(url)) = params.pointer(file.pointer()) {
                parse_url(url).map_err(|cause| format!("{url:?} is no URL: {cause}"))?;
            }
        }
        AnyTool::decode(tool.name, &params).map_err(|error| error.to_string())?;
        CallOptions::decode(tool.name, &params).map_err(|error| error.to_string())?;
        Ok(call)
    }

    fn params(&self) -> Value {
        self.arguments.clone().into()
    }

    /// The calls inside this one, each with its `tool` and `args`.
    fn steps(&mut self) -> Vec<&mut Map<String, Value>> {
        let steps = match self.tool.nesting {
            Nesting::RunsCalls => {
                self.arguments.get_mut("calls").and_then(Value::as_array_mut).map(Vec::as_mut_slice)
            }
            Nesting::RunsAction => self.arguments.get_mut("action").map(std::slice::from_mut),
            Nesting::Nests | Nesting::Alone => None,
        };
        steps.into_iter().flatten().filter_map(Value::as_object_mut).collect()
    }

    /// Gives each capture that has no path one that starts with `stem`.
    pub fn name_captures(&mut self, stem: &str) {
        name_capture(self.tool, &mut self.arguments, stem);
        for (number, step) in (1..).zip(self.steps()) {
            if let Some((tool, Value::Object(arguments))) = parts_of(step) {
                name_capture(tool, arguments, &format!("{stem}-{number}"));
            }
        }
    }

    /// Visits this call's tool and arguments, and then those of each call inside it.
    pub fn visit(&mut self, mut visitor: impl FnMut(&ToolInfo, &mut Map<String, Value>)) {
        visitor(self.tool, &mut self.arguments);
        for step in self.steps() {
            if let Some((tool, Value::Object(arguments))) = parts_of(step) {
                visitor(tool, arguments);
            }
        }
    }

    /// `timeout` applies unless the arguments have their own.
    pub async fn perform(&self, client: &Client, timeout: Option<Duration>) -> Outcome {
        let page = timeout.map_or_else(|| client.page(), |time| client.page().with_timeout(time));
        Outcome::of_reply(page.request(self.tool.name, self.params()).await).judged(|result| {
            (result["ok"] == false).then(|| self.text(result).headline().to_owned())
        })
    }

    /// The same, and tells how far an `extract` is.
    pub async fn perform_with_progress(
        &self,
        client: &Client,
        timeout: Option<Duration>,
        on_progress: impl Fn(Progress),
    ) -> Outcome {
        let listening = async {
            let mut notifications = client.notifications();
            while let Some(notification) = notifications.next().await {
                if let Notification::Progress(progress) = notification {
                    on_progress(progress);
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            outcome = listening, if self.tool.name == Extract::NAME => outcome,
            outcome = self.perform(client, timeout) => outcome,
        }
    }

    /// For a result that will be printed as text.
    pub fn ask_for_brief(&mut self) {
        if report::has_delta(self.tool.name) {
            self.arguments.entry("brief").or_insert(true.into());
        }
    }

    pub fn text(&self, result: &Value) -> Text {
        report::describe(self.tool.name, &self.params(), result)
    }
}

fn name_capture(tool: &ToolInfo, arguments: &mut Map<String, Value>, stem: &str) {
    for file in tool.files {
        if let FileArgument::Capture(pointer, usual) = *file {
            let extension = arguments.get("format").and_then(Value::as_str).unwrap_or(usual);
            let path = format!("{stem}.{extension}");
            arguments.entry(pointer.trim_start_matches('/')).or_insert(path.into());
        }
    }
}
