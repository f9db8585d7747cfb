//! Runs our page scripts in an isolated world, out of the page's reach.

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::methods::Target;
use tabwire_protocol::{ErrorKind, RpcError};

use crate::chrome::Opaque;
use crate::chrome::debugger::send;
use crate::chrome::scripting::{Script, WORLD};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entered {
    execution_context_id: i64,
}

#[derive(Deserialize)]
struct Resolved {
    object: RemoteObject,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Called {
    result: RemoteObject,
    exception_details: Option<Opaque>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RemoteObject {
    #[serde(default)]
    object_id: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    value: Opaque,
}

/// The id of our world's context in a frame.
pub async fn enter(target: &Target, frame: &str) -> Result<i64, RpcError> {
    let params = json!({ "frameId": frame, "worldName": WORLD });
    let entered: Entered = send(target, "Page.createIsolatedWorld", params).await?.read()?;
    Ok(entered.execution_context_id)
}

/// The id of a node's object in that context, or else in the page's own world.
pub async fn resolve(target: &Target, context: Option<i64>, node: i64) -> Result<String, RpcError> {
    let mut params = json!({ "backendNodeId": node });
    if let Some(context) = context {
        params["executionContextId"] = context.into();
    }
    let resolved: Resolved = send(target, "DOM.resolveNode", params).await?.read()?;
    Ok(resolved.object.object_id)
}

/// Calls a script. `this` names an `objectId` or an `executionContextId`.
pub async fn call(
    target: &Target,
    script: Script,
    this: Value,
    arguments: &[Value],
    awaits: bool,
) -> Result<Opaque, RpcError> {
    let mut params = this;
    params["functionDeclaration"] = script.declaration().into();
    params["arguments"] = arguments.iter().map(|value| json!({ "value": value })).collect();
    params["returnByValue"] = true.into();
    params["awaitPromise"] = awaits.into();
    let called: Called = send(target, "Runtime.callFunctionOn", params).await?.read()?;
    if called.exception_details.is_none() {
        return Ok(called.result.value);
    }
    let cause = called.result.description.lines().next().unwrap_or_default();
    Err(RpcError::new(ErrorKind::Browser, format!("The page refused tabwire's script: {cause}")))
}
