//! Reads a tool's params, and words what is wrong with them.

use std::sync::OnceLock;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{CallOptions, PREFIX, SetDialogPolicy, Step, TOOLS, Tool};
use crate::arguments::{ENVELOPE, UnknownArgument};
use crate::{ErrorKind, RpcError};

/// The other spelling of `tabId`, which schemas do not show.
const TAB_ID_ALIAS: &str = "tab_id";

impl CallOptions {
    /// Reads the options among the params of the tool `name`.
    pub fn decode(name: &str, params: &Value) -> Result<Self, RpcError> {
        let mut params = params.clone();
        // This tool's own argument has the same name.
        if let (SetDialogPolicy::NAME, Some(params)) = (name, params.as_object_mut()) {
            params.remove("mode");
        }
        deserialize(name, &params)
    }
}

/// Names come first, because a misspelt argument would otherwise be reported as a missing one.
pub(super) fn arguments<T: DeserializeOwned>(tool: &str, params: &Value) -> Result<T, RpcError> {
    Schemas::get().check_call(tool, params, &ENVELOPE).map_err(|name| name.into_error(tool))?;
    deserialize(tool, params)
}

fn deserialize<T: DeserializeOwned>(tool: &str, params: &Value) -> Result<T, RpcError> {
    serde_path_to_error::deserialize(params).map_err(|error| {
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

/// Tells which names the tools know. serde cannot, for a struct with a flattened target.
struct Schemas {
    /// For each tool, the schemas of its arguments and of the call's options, by name.
    tools: Vec<(&'static str, Map<String, Value>)>,
    definitions: Map<String, Value>,
}

impl Schemas {
    fn get() -> &'static Self {
        static SCHEMAS: OnceLock<Schemas> = OnceLock::new();
        SCHEMAS.get_or_init(|| {
            let mut generator = SchemaGenerator::default();
            let options = CallOptions::json_schema(&mut generator);
            let tools = TOOLS.iter().map(|tool| {
                let own = (tool.arguments)(&mut generator);
                let properties =
                    [&options, &own].into_iter().filter_map(|it| it.get("properties")?.as_object());
                (tool.name, properties.flat_map(Map::clone).collect())
            });
            Self { tools: tools.collect(), definitions: generator.take_definitions(false) }
        })
    }

    /// An unknown tool and a value of the wrong type are left for the decoder to refuse.
    fn check_call(&self, tool: &str, given: &Value, also: &[&str]) -> Result<(), UnknownArgument> {
        let Some((_, known)) = self.tools.iter().find(|(name, _)| *name == tool) else {
            return Ok(());
        };
        let mut members = given.as_object().into_iter().flatten();
        members.try_for_each(|(name, value)| {
            match name == TAB_ID_ALIAS || also.contains(&&**name) {
                true => Ok(()),
                false => self.check_member(known, name, value),
            }
        })
    }

    fn check_member(
        &self,
        known: &Map<String, Value>,
        name: &str,
        value: &Value,
    ) -> Result<(), UnknownArgument> {
        let unknown = || UnknownArgument::new(name, known.keys().map(String::as_str));
        self.check(known.get(name).ok_or_else(unknown)?, value).map_err(|it| it.within(name))
    }

    fn check(&self, schema: &Value, given: &Value) -> Result<(), UnknownArgument> {
        if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
            self.definitions.get(name).map_or(Ok(()), |schema| self.check(schema, given))?;
            if let Some(tool) = given["tool"].as_str().filter(|_| name == Step::schema_name()) {
                let tool = tool.strip_prefix(PREFIX).unwrap_or(tool);
                self.check_call(tool, &given["args"], &[]).map_err(|it| it.within("args"))?;
            }
        }
        // An optional struct is any of that struct and null.
        for alternative in schema["anyOf"].as_array().into_iter().flatten() {
            self.check(alternative, given)?;
        }
        match (given, schema["properties"].as_object(), schema.get("items")) {
            (Value::Object(members), Some(known), _) => {
                members.iter().try_for_each(|(name, value)| self.check_member(known, name, value))
            }
            (Value::Array(items), _, Some(each)) => {
                items.iter().enumerate().try_for_each(|(place, item)| {
                    self.check(each, item).map_err(|it| it.within(&format!("[{place}]")))
                })
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::page::AnyTool;

    #[test]
    fn an_unknown_argument_is_named_at_any_depth() {
        let field = json!({ "ref": "e1", "value": "a" });
        let step = |args| json!({ "tool": "page.click", "args": args });
        let not = |part| json!({ "kind": "not", "predicates": [part] });
        for (tool, params, path, nearest) in [
            ("click", json!({ "ref": "e1", "buton": "right" }), "buton", Some("button")),
            ("click", json!({ "ref": "e1", "timeout": 1 }), "timeout", Some("timeoutMs")),
            ("click", json!({ "coords": { "x": 1, "y": 1, "z": 1 } }), "coords.z", None),
            ("fill", json!({ "ref": "e1", "valeu": "a" }), "valeu", Some("value")),
            ("reload", json!({ "hard": true }), "hard", None),
            ("fill_form", json!({ "fields": [field, { "rf": 1 }] }), "fields[1].rf", Some("ref")),
            ("fill_form", json!({ "submit": { "tabId": 1 } }), "submit.tabId", None),
            ("drag", json!({ "to": { "selecter": "a" } }), "to.selecter", Some("selector")),
            ("double_click", json!({ "target": { "name": "a" } }), "target.name", Some("named")),
            ("batch", json!({ "calls": [{ "arg": {} }] }), "calls[0].arg", Some("args")),
            (
                "batch",
                json!({ "calls": [{ "expect": { "value": "" } }] }),
                "calls[0].expect.value",
                Some("valueEquals"),
            ),
            (
                "batch",
                json!({ "calls": [step(json!({ "session_id": "other" }))] }),
                "calls[0].args.session_id",
                None,
            ),
            (
                "act_and_sample",
                json!({ "action": step(json!({ "forse": true })) }),
                "action.args.forse",
                Some("force"),
            ),
            (
                "verify_predicate",
                json!({ "predicate": not(not(json!({ "kye": "a" }))) }),
                "predicate.predicates[0].predicates[0].kye",
                Some("key"),
            ),
        ] {
            let advice =
                nearest.map(|name| format!("; did you mean {name:?}?")).unwrap_or_default();
            let error = AnyTool::decode(tool, &params).unwrap_err();
            assert_eq!(error.message(), format!("{tool}: {path:?} is no argument{advice}"));
        }
    }

    #[test]
    fn the_envelope_the_options_and_free_data_pass() {
        let step = json!({ "tool": "reload", "args": { "tab_id": 1, "timeoutMs": 5 } });
        let claim = json!({ "kind": "equals", "key": "a", "value": { "any": 1 } });
        for (tool, params) in [
            ("reload", json!({ "session_id": "s", "turn_id": "t", "tab_id": 1, "mode": "none" })),
            ("snapshot", json!({ "tabId": 1, "timeoutMs": 5, "maxResultTokens": 9 })),
            ("batch", json!({ "calls": [step] })),
            ("verify_predicate", json!({ "predicate": claim, "data": { "tool": "click" } })),
        ] {
            AnyTool::decode(tool, &params).unwrap();
        }
    }
}
