//! Calls of the agent loop's tools.

mod verb;

use std::time::Duration;

use serde_json::{Map, Value, json};
use tabwire_sdk::page::{AnyTool, CallOptions, Navigate, Tool, ToolInfo};
use tabwire_sdk::{Client, RpcError};

pub use self::verb::Verb;
use crate::outcome::Outcome;
use crate::report::{self, Text};
use crate::signature::Signature;
use crate::values::parse_url;

/// The arguments that name a target.
pub const TARGET_FIELDS: [&str; 4] = ["ref", "selector", "named", "coords"];

/// The options that only shape an action's `snapshotDelta`.
pub const DELTA_OPTIONS: [&str; 2] = ["mode", "maxResultTokens"];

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

impl ToolCall {
    /// The call, if nothing is wrong with it that can be seen from here. The host would pass over
    /// an argument whose name is misspelt.
    pub fn checked(tool: &ToolInfo, arguments: Map<String, Value>) -> Result<Self, String> {
        let call =
            Self { tool: tool.name.to_owned(), arguments: signature(tool).conform(arguments)? };
        if let (Navigate::NAME, Some(Value::String(url))) = (tool.name, call.arguments.get("url")) {
            parse_url(url).map_err(|cause| format!("{url:?} is no URL: {cause}"))?;
        }
        call.check().map_err(|error| error.to_string())?;
        Ok(call)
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

    pub fn text(&self, result: &Value) -> Text {
        report::describe(&self.tool, result)
    }
}
