//! The actions as JSON Schema, and as lines of a prompt.

use std::sync::Arc;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use tabwire_protocol::text::clip;

use super::{ActionSpec, DONE, Handler, Registered};
use crate::{ActionResult, Error};

/// In the plain subset that every provider takes.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    if schema.get("type").is_some_and(|kind| kind == "object") && schema.get("properties").is_none()
    {
        schema.insert("properties".into(), json!({}));
    }
    let mut schema = schema.to_value();
    for_each_object(&mut schema, &mut |members| {
        let is_numeric = |format: &str| {
            ["int", "uint", "double", "float"].iter().any(|start| format.starts_with(start))
        };
        if members.get("format").and_then(Value::as_str).is_some_and(is_numeric) {
            members.remove("format");
        }
    });
    schema
}

/// How much a reply's schema says of each action.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// The prompt says the rest.
    Names,
    /// What a server needs to hold a reply to it. The prompt says what it all means.
    Parameters,
    Descriptions,
}

pub fn reply<'a>(actions: impl Iterator<Item = &'a Registered>, detail: Detail) -> Value {
    let choice = |(place, Registered { spec, params, .. }): (usize, &Registered)| {
        let home = format!("/properties/action/items/anyOf/{place}/properties/{}", spec.name);
        let mut params = moved(params.clone(), &home);
        match params.as_object_mut() {
            Some(members) if detail == Detail::Descriptions => {
                members.insert("description".into(), spec.description.as_str().into());
            }
            _ => for_each_object(&mut params, &mut |members| {
                members.retain(|key, member| key != "description" || !member.is_string());
            }),
        }
        json!({ "type": "object", "properties": { &spec.name: params }, "required": [spec.name] })
    };
    let items = if detail == Detail::Names {
        let name = |action: &Registered| (action.spec.name.clone(), json!({ "type": "object" }));
        json!({ "type": "object", "properties": actions.map(name).collect::<Value>() })
    } else {
        json!({ "anyOf": actions.enumerate().map(choice).collect::<Vec<_>>() })
    };
    let text = json!({ "type": "string" });
    json!({
        "type": "object",
        "properties": {
            "current_state": {
                "type": "object",
                "properties": { "evaluation_previous_goal": text, "memory": text, "next_goal": text },
                "required": ["evaluation_previous_goal", "memory", "next_goal"],
            },
            "action": { "type": "array", "minItems": 1, "items": items },
        },
        "required": ["current_state", "action"],
    })
}

/// Such as `wait {seconds?: number}: Waits.` What is not a plain type is given as its schema.
pub fn line(Registered { spec, params, .. }: &Registered) -> String {
    let field = |(name, schema): (&String, &Value)| {
        let is_required =
            params["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name));
        let kind = plain_type(schema);
        let help = schema["description"].as_str().filter(|_| kind.is_some());
        format!(
            "{name}{}: {}{}",
            if is_required { "" } else { "?" },
            kind.unwrap_or_else(|| schema.to_string()),
            help.map(|help| format!(" ({})", help.trim_end_matches('.'))).unwrap_or_default()
        )
    };
    let fields: Vec<_> =
        params["properties"].as_object().into_iter().flatten().map(field).collect();
    format!("{} {{{}}}: {}", spec.name, fields.join(", "), spec.description)
}

/// Such as `string`, `"csv"|"json"` or `string[]`. That it may be null goes without saying.
fn plain_type(schema: &Value) -> Option<String> {
    let list = |key: &str| Some(schema[key].as_array()?.iter());
    if let Some(values) = list("enum") {
        let values: Vec<_> = values.filter(|it| !it.is_null()).map(Value::to_string).collect();
        return Some(values.join("|"));
    }
    if let Some(choices) = list("anyOf").or_else(|| list("oneOf")) {
        let choices = choices.filter(|choice| choice["type"] != "null").map(plain_type);
        return Some(choices.collect::<Option<Vec<_>>>()?.join("|"));
    }
    match schema["type"].as_str().or(schema["type"][0].as_str())? {
        _ if !schema["const"].is_null() => Some(schema["const"].to_string()),
        "object" => None,
        "array" => Some(plain_type(&schema["items"]).filter(|it| !it.contains('|'))? + "[]"),
        kind => Some(kind.to_owned()),
    }
}

pub fn structured_done(mut schema: Value) -> Result<Registered, Error> {
    const NAME: &str = "urn:tabwire:output";
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    // No reference may lead to a file.
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    let wrong =
        |cause| Error::Settings(format!("The output schema is wrong: {}", one_line(&cause)));
    compiler.add_resource(NAME, schema.clone()).map_err(wrong)?;
    let compiled = compiler.compile(NAME, &mut schemas).map_err(wrong)?;
    let handler: Handler = Arc::new(move |params, _| {
        let success = params.get("success").map_or(Some(true), Value::as_bool);
        let outcome = match (success, params.get("data")) {
            (None, _) => Err("success must be true or false".into()),
            (Some(true), None) => Err("it needs data".into()),
            (Some(false), None) => Ok(ActionResult::done("null", false)),
            (Some(success), Some(data)) => match schemas.validate(data, compiled) {
                Err(cause) if success => {
                    Err(format!("data does not fit the schema: {}", one_line(&cause)).into())
                }
                _ => Ok(ActionResult::done(data.to_string(), success)),
            },
        };
        Box::pin(std::future::ready(outcome))
    });
    if let Some(members) = schema.as_object_mut() {
        members.retain(|key, _| key != "$schema" && key != "$id");
    }
    let data = moved(schema, "/properties/data");
    Ok(Registered {
        spec: ActionSpec::new(DONE, "Ends the task, with its result as data."),
        params: json!({
            "type": "object",
            "properties": { "success": { "type": "boolean" }, "data": data },
            "required": ["success", "data"],
        }),
        handler,
    })
}

fn one_line(error: &impl std::fmt::Display) -> String {
    let text = format!("{error:#}").split_whitespace().collect::<Vec<_>>().join(" ");
    // What comes before the first "at '" only names the schemas' URLs.
    clip(&text[text.find("at '").unwrap_or(0)..], 600)
}

/// A schema whose references to its own parts still hold once it stands at the pointer `home`.
fn moved(mut schema: Value, home: &str) -> Value {
    for_each_object(&mut schema, &mut |members| {
        if let Some(Value::String(target)) = members.get_mut("$ref")
            && (target == "#" || target.starts_with("#/"))
        {
            target.insert_str(1, home);
        }
    });
    schema
}

pub fn for_each_object(value: &mut Value, visit: &mut impl FnMut(&mut Map<String, Value>)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_object(item, visit)),
        Value::Object(members) => {
            visit(members);
            members.values_mut().for_each(|member| for_each_object(member, visit));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::browser::BrowserState;
    use crate::controller::Controller;

    #[test]
    fn the_reply_schema_holds_an_output_schema_with_references() {
        let output = json!({ "$defs": { "n": { "type": "integer" } }, "type": "array", "items": { "$ref": "#/$defs/n" } });
        let mut controller = Controller::default();
        let reply =
            controller.output_schema(output).unwrap().reply_schema(&BrowserState::default(), None);
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        compiler.add_resource("urn:reply", reply).unwrap();
        let compiled = compiler.compile("urn:reply", &mut schemas).unwrap();
        let fits = |action: Value| {
            let reply =
                json!({ "current_state": crate::AgentBrain::default(), "action": [action] });
            schemas.validate(&reply, compiled).is_ok()
        };
        assert!(fits(json!({ "done": { "success": true, "data": [1] } })));
        assert!(fits(json!({ "input_text": { "index": 3, "text": "a" } })));
        assert!(!fits(json!({ "done": { "success": true, "data": ["1"] } })));
        for wrong in [json!({ "type": "text" }), json!({ "$ref": "file:///schema.json" })] {
            assert!(matches!(controller.output_schema(wrong), Err(Error::Settings(_))));
        }
        let refusal = controller.output_schema(json!({ "minimum": "1" })).unwrap_err().to_string();
        assert!(refusal.contains("is wrong: at '/minimum': want number"), "{refusal}");
    }
}
