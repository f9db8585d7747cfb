//! Reads a tool's params, and words what is wrong with them.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{CallOptions, PREFIX, SetDialogPolicy, TOOLS, Tool};
use crate::{ErrorKind, RpcError};

impl CallOptions {
    /// Reads the options among the params of the tool `name`.
    pub fn decode(name: &str, params: &Value) -> Result<Self, RpcError> {
        let mut params = params.clone();
        // This tool's own argument has the same name.
        if let (SetDialogPolicy::NAME, Some(params)) = (name, params.as_object_mut()) {
            params.remove("mode");
        }
        arguments(name, &params)
    }
}

pub(super) fn arguments<T: DeserializeOwned>(tool: &str, arguments: &Value) -> Result<T, RpcError> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let cause = error.inner().to_string();
        // The parser quotes the offending value, which may be huge.
        let cause = &cause[..cause.floor_char_boundary(300)];
        let field = error.path().iter().next().map(|_| format!("{}: ", error.path()));
        let field = field.unwrap_or_default();
        RpcError::invalid_params(format!("{tool} received invalid arguments: {field}{cause}"))
    })
}

pub(super) fn unknown_tool(name: &str) -> RpcError {
    let names: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
    let name = &name[..name.floor_char_boundary(100)];
    let message = format!("No handler registered for method: {PREFIX}{name}");
    RpcError::new(ErrorKind::MethodNotFound, message)
        .with_hint(format!("the tools are {}", names.join(", ")))
}
