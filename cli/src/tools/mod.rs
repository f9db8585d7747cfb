//! Calls of the agent loop's tools.

mod verb;

use std::time::Duration;

use serde_json::{Map, Value, json};
use tabwire_report::{self as report, Text};
use tabwire_sdk::page::{
    ActAndSample, AnyTool, Batch, CallOptions, Navigate, PREFIX, Step, TOOLS, Tool, ToolInfo,
};
use tabwire_sdk::{Client, RpcError};

pub use self::verb::Verb;
use crate::outcome::Outcome;
use crate::signature::Signature;
use crate::values::parse_url;

/// The arguments that name a target.
pub const TARGET_FIELDS: [&str; 4] = ["ref", "selector", "named", "coords"];

/// The options that only shape an action's `snapshotDelta`.
pub const DELTA_OPTIONS: [&str; 3] = ["mode", "maxResultTokens", "brief"];

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub tool: String,
    /// The tool's own, and the call's options.
    pub arguments: Map<String, Value>,
}

/// A tool's own arguments, and the options that apply to it.
pub fn signature(tool: &ToolInfo) -> Signature {
    let mut signature = Signature::of(tool.arguments);
    let options = Signature::of(<CallOptions as schemars::JsonSchema>::json_schema);
    for (name, schema) in options.properties {
        if report::has_delta(tool.name) || !DELTA_OPTIONS.contains(&name.as_str()) {
            signature.properties.entry(name).or_insert(schema);
        }
    }
    signature
}

/// The tool of this name, with or without `page.`.
pub fn named(name: &str) -> Option<&'static ToolInfo> {
    TOOLS.iter().find(|tool| tool.name == name.strip_prefix(PREFIX).unwrap_or(name))
}

/// A step may be spelt as loosely as a call of its own. The host refuses an unknown tool.
fn conform_step(step: &mut Map<String, Value>) -> Result<(), String> {
    *step =
        Signature::of(<Step as schemars::JsonSchema>::json_schema).conform(std::mem::take(step))?;
    let tool = step.get("tool").and_then(Value::as_str).and_then(named);
    if let (Some(tool), Some(Value::Object(arguments))) = (tool, step.get_mut("args")) {
        *arguments = ToolCall::checked(tool, std::mem::take(arguments))?.arguments;
    }
    Ok(())
}

impl ToolCall {
    /// The call, if nothing is wrong with it that can be seen from here, with its arguments
    /// spelt as the host wants them.
    pub fn checked(tool: &ToolInfo, arguments: Map<String, Value>) -> Result<Self, String> {
        let mut call =
            Self { tool: tool.name.to_owned(), arguments: signature(tool).conform(arguments)? };
        if let (Navigate::NAME, Some(Value::String(url))) = (tool.name, call.arguments.get("url")) {
            parse_url(url).map_err(|cause| format!("{url:?} is no URL: {cause}"))?;
        }
        for (number, step) in (1..).zip(call.steps()) {
            conform_step(step).map_err(|cause| format!("step {number}: {cause}"))?;
        }
        call.check().map_err(|error| error.to_string())?;
        Ok(call)
    }

    /// The calls inside this one, each with its `tool` and `args`.
    fn steps(&mut self) -> Vec<&mut Map<String, Value>> {
        let steps = match self.tool.as_str() {
            Batch::NAME => {
                self.arguments.get_mut("calls").and_then(Value::as_array_mut).map(Vec::as_mut_slice)
            }
            ActAndSample::NAME => self.arguments.get_mut("action").map(std::slice::from_mut),
            _ => None,
        };
        steps.into_iter().flatten().filter_map(Value::as_object_mut).collect()
    }

    /// Reads the arguments as the host will.
    pub fn check(&self) -> Result<(), RpcError> {
        let arguments = json!(self.arguments);
        AnyTool::decode(&self.tool, &arguments)?;
        CallOptions::decode(&self.tool, &arguments).map(drop)
    }

    /// `timeout` applies unless the arguments have their own.
    pub async fn perform(&self, client: &Client, timeout: Option<Duration>) -> Outcome {
        let page = timeout.map_or_else(|| client.page(), |time| client.page().with_timeout(time));
        Outcome::of_reply(page.request(&self.tool, json!(self.arguments)).await).judged(|result| {
            (result["ok"] == false).then(|| self.text(result).headline().to_owned())
        })
    }

    /// For a result that will be printed as text.
    pub fn ask_for_brief(&mut self) {
        if report::has_delta(&self.tool) {
            self.arguments.entry("brief").or_insert(json!(true));
        }
    }

    pub fn text(&self, result: &Value) -> Text {
        report::describe(&self.tool, &json!(self.arguments), result)
    }
}
