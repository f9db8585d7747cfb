//! Open Browser Use's two WebMCP methods, as calls of the tools that do the same.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tabwire_protocol::page::{CallPageTool, ListPageTools, PageTool, PageTools, Tool};
use tabwire_protocol::{ErrorKind, RpcError, TabId};
use url::Url;

#[derive(Clone, Copy)]
pub enum WebMcpMethod {
    ListTools,
    InvokeTool,
}

/// Unknown arguments are passed over, as in that project's other methods.
#[derive(Deserialize)]
struct Params {
    #[serde(rename = "tabId")]
    tab_id: TabId,
    tool_name: Option<String>,
    registration_id: Option<String>,
    input: Option<Map<String, Value>>,
    timeout_ms: Option<f64>,
}

impl WebMcpMethod {
    pub fn named(method: &str) -> Option<Self> {
        match method {
            "webmcp_list_tools" => Some(Self::ListTools),
            "webmcp_invoke_tool" => Some(Self::InvokeTool),
            _ => None,
        }
    }

    pub fn tool(self) -> &'static str {
        match self {
            Self::ListTools => ListPageTools::NAME,
            Self::InvokeTool => CallPageTool::NAME,
        }
    }

    /// The tool's params for the method's.
    pub fn params(self, method: &str, given: Value) -> Result<Value, RpcError> {
        let invalid = |complaint: String| RpcError::invalid_params(format!("{method} {complaint}"));
        let Params { tab_id, tool_name, registration_id, input, timeout_ms } =
            serde_json::from_value(given).map_err(|cause| invalid(format!("received {cause}")))?;
        match (self, tool_name.zip(registration_id)) {
            (Self::ListTools, _) => Ok(json!({ "tabId": tab_id, "timeoutMs": timeout_ms })),
            (Self::InvokeTool, Some((name, id))) => Ok(json!({
                "tabId": tab_id, "timeoutMs": timeout_ms, "mode": "none",
                "name": name, "registrationId": id, "input": input,
            })),
            (Self::InvokeTool, None) => {
                Err(invalid("requires tool_name and registration_id".into()))
            }
        }
    }

    /// The method's result for the tool's.
    pub fn result(self, result: Value) -> Result<Value, RpcError> {
        let failed = |message: &str| RpcError::new(ErrorKind::Browser, message);
        match self {
            Self::ListTools => {
                let PageTools { url, tools, .. } =
                    serde_json::from_value(result).map_err(|cause| failed(&cause.to_string()))?;
                Ok(json!({ "tools": Vec::from_iter(tools.into_iter().map(|it| listed(it, &url))) }))
            }
            // An output that reports an error is still the tool's answer.
            Self::InvokeTool if result["ok"] == true || result.get("output").is_some() => {
                Ok(json!({ "result": result["output"] }))
            }
            Self::InvokeTool => Err(failed(result["error"].as_str().unwrap_or_default())
                .with_hint(result["failure"]["hint"].as_str().unwrap_or_default())),
        }
    }
}

fn listed(tool: PageTool, page: &str) -> Value {
    json!({
        "name": tool.name,
        "registration_id": tool.registration_id,
        "description": tool.description,
        "input_schema": tool.input_schema.unwrap_or_else(|| json!({ "type": "object" })),
        "annotations": { "readOnlyHint": tool.read_only, "untrustedContentHint": tool.untrusted_content },
        "origin": Url::parse(page).ok().map(|url| url.origin().ascii_serialization()),
        "pageUrl": page,
    })
}
