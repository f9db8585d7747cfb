//! The `WebMCP` domain.

use serde_json::{Map, Value};

use super::Empty;
use super::runtime::RemoteObject;

domain! {
    commands {
        "WebMCP.enable": Enable {} => Empty,
        "WebMCP.invokeTool": InvokeTool { frame_id: String, tool_name: String, input: Map<String, Value> } => Invocation,
        "WebMCP.cancelInvocation": CancelInvocation { invocation_id: String } => Empty,
    }
    events {
        "WebMCP.toolsAdded": ToolsAdded { tools: Vec<Tool> },
        "WebMCP.toolsRemoved": ToolsRemoved { tools: Vec<RemovedTool> },
        "WebMCP.toolResponded": ToolResponded {
            invocation_id: String, status: String, output: Option<Value>, error_text: Option<String>,
            exception: Option<RemoteObject>,
        },
    }
    types {
        Tool {
            name: String, description: String, input_schema: Option<Value>, annotations: Option<Annotation>,
            frame_id: String, backend_node_id: Option<i64>,
        },
        RemovedTool { name: String, frame_id: String },
        Annotation { read_only: Option<bool>, untrusted_content: Option<bool>, autosubmit: Option<bool> },
        Invocation { invocation_id: String },
    }
}
