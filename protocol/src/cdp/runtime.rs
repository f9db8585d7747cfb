//! The `Runtime` domain.

use serde_json::Value;

use super::Empty;

domain! {
    commands {
        "Runtime.enable": Enable {} => Empty,
        "Runtime.disable": Disable {} => Empty,
        "Runtime.evaluate": Evaluate {
            expression: String, context_id: Option<i64>, return_by_value: Option<bool>,
            await_promise: Option<bool>, user_gesture: Option<bool>, repl_mode: Option<bool>,
            object_group: Option<String>,
        } => Evaluated,
        "Runtime.callFunctionOn": CallFunctionOn {
            function_declaration: String, object_id: Option<String>, execution_context_id: Option<i64>,
            arguments: Vec<CallArgument>, return_by_value: Option<bool>, await_promise: Option<bool>,
            user_gesture: Option<bool>, serialization_options: Option<SerializationOptions>,
        } => Evaluated,
        #[derive(serde::Deserialize)] "Runtime.addBinding": AddBinding { name: String, execution_context_name: Option<String> } => Empty,
        #[derive(serde::Deserialize)] "Runtime.removeBinding": RemoveBinding { name: String } => Empty,
        "Runtime.runIfWaitingForDebugger": RunIfWaitingForDebugger {} => Empty,
        "Runtime.queryObjects": QueryObjects { prototype_object_id: String, object_group: Option<String> } => Objects,
        "Runtime.releaseObject": ReleaseObject { object_id: String } => Empty,
        "Runtime.releaseObjectGroup": ReleaseObjectGroup { object_group: String } => Empty,
        "Runtime.discardConsoleEntries": DiscardConsoleEntries {} => Empty,
    }
    events {
        "Runtime.bindingCalled": BindingCalled { name: String, payload: String, execution_context_id: i64 },
        "Runtime.consoleAPICalled": ConsoleApiCalled { r#type: String, args: Vec<RemoteObject>, timestamp: f64 },
        "Runtime.exceptionThrown": ExceptionThrown { timestamp: f64, exception_details: ExceptionDetails },
        "Runtime.executionContextCreated": ExecutionContextCreated { context: ExecutionContext },
        "Runtime.executionContextDestroyed": ExecutionContextDestroyed { execution_context_id: i64 },
        "Runtime.executionContextsCleared": ExecutionContextsCleared {},
    }
    types {
        Evaluated { result: RemoteObject, exception_details: Option<ExceptionDetails> },
        /// A JavaScript `null` has no `value` here, and the `subtype` "null".
        RemoteObject {
            #[serde(default)] r#type: String, subtype: Option<String>, class_name: Option<String>,
            value: Option<Value>, unserializable_value: Option<String>, object_id: Option<String>,
            description: Option<String>, preview: Option<ObjectPreview>,
            deep_serialized_value: Option<DeepSerializedValue>,
        },
        Objects { objects: RemoteObject },
        ExceptionDetails { text: String, exception: Option<RemoteObject> },
        CallArgument { value: Option<Value>, object_id: Option<String> },
        ObjectPreview { properties: Vec<PropertyPreview> },
        PropertyPreview { name: String, value: Option<String> },
        SerializationOptions { serialization: String, max_depth: u32, additional_parameters: NodeSerialization },
        NodeSerialization { include_shadow_tree: String, max_node_depth: u32 },
        DeepSerializedValue { value: Option<Value> },
        ExecutionContext { #[serde(default)] origin: String, id: i64 },
    }
}
