//! Calls of the agent loop's tools.

mod verb;

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};
use tabwire_sdk::page::{AnyTool, CallOptions, ToolInfo};
use tabwire_sdk::{Client, Error, RpcError};

pub use self::verb::Verb;
use crate::report::{self, Text};
use crate::signature::Signature;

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
    /// Reads the arguments as the host will.
    pub fn check(&self) -> Result<(), RpcError> {
        let arguments = json!(self.arguments);
        AnyTool::decode(&self.tool, &arguments)?;
        CallOptions::decode(&self.tool, &arguments).map(drop)
    }

    /// `timeout` applies unless the arguments have their own.
    pub async fn send(&self, client: &Client, timeout: Option<Duration>) -> Result<Value, Error> {
        let page = timeout.map_or_else(|| client.page(), |time| client.page().with_timeout(time));
        page.request(&self.tool, json!(self.arguments)).await
    }

    /// Fails if the result says that the tool did.
    pub fn verdict(&self, result: &Value) -> Result<()> {
        if result["ok"] == false {
            bail!("{}", self.text(result).headline());
        }
        Ok(())
    }

    pub fn text(&self, result: &Value) -> Text {
        report::describe(&self.tool, result)
    }
}
