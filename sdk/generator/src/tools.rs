//! Reads the agent loop's tools from their JSON schemas.

use anyhow::{Context, Result, bail};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;
use tabwire_protocol::page::{CallOptions, TOOLS};

use crate::model::{Body, Call, Field, Shape, Type};

pub fn read() -> Result<(Vec<Call>, Vec<Type>)> {
    let mut generator = generator();
    let options = fields(CallOptions::json_schema(&mut generator).as_value())?;
    let mut calls = Vec::new();
    let mut results = Vec::new();
    for tool in TOOLS {
        let mut arguments = fields((tool.arguments)(&mut generator).as_value())?;
        for option in &options {
            if arguments.iter().all(|own| own.name != option.name) {
                arguments.push(option.clone());
            }
        }
        let schema = (tool.result)(&mut generator).to_value();
        let result = if schema["type"] == "object" {
            let name = result_name(tool.name).context("a tool without a result")?;
            results.push((name.to_owned(), schema));
            Shape::Named(name.to_owned())
        } else {
            shape(&schema)?
        };
        calls.push(Call { name: tool.name, help: tool.help, arguments, result });
    }
    let mut schemas = std::collections::BTreeMap::from_iter(results);
    schemas.extend(generator.take_definitions(false));
    let types = schemas.into_iter().map(|(name, schema)| {
        let body = body(&schema).with_context(|| format!("in {name}"))?;
        Ok(Type { name, help: help(&schema), body })
    });
    Ok((calls, types.collect::<Result<_>>()?))
}

/// The fields of a type that many tools have among their arguments.
pub fn shared_fields<T: JsonSchema>() -> Result<Vec<Field>> {
    fields(T::json_schema(&mut generator()).as_value())
}

/// Only this view tells a field that may be absent from one that may be null.
fn generator() -> SchemaGenerator {
    SchemaSettings::default().for_serialize().into_generator()
}

/// A schema does not carry its type's name, but the table of tools does.
fn result_name(tool: &str) -> Option<&'static str> {
    macro_rules! look_up {
        ($(#[doc = $help:literal] $name:ident: $arguments:ident => $output:ident, $effect:ident;)*) => {
            match tool {
                $(<tabwire_protocol::page::$arguments as tabwire_protocol::page::Tool>::NAME => Some(stringify!($output)),)*
                _ => None,
            }
        };
    }
    tabwire_protocol::for_all_tools! { look_up }
}

fn body(schema: &Value) -> Result<Body> {
    let words = words(schema);
    Ok(match schema["type"].as_str() {
        _ if !words.is_empty() => Body::Words(words),
        Some("object") => Body::Record(fields(schema)?),
        _ => Body::Alias(shape(schema)?),
    })
}

fn words(schema: &Value) -> Vec<String> {
    let own = items(&schema["enum"]).iter().chain([&schema["const"]]);
    let own = own.filter_map(|word| word.as_str().map(str::to_owned));
    own.chain(items(&schema["oneOf"]).iter().flat_map(words)).collect()
}

fn fields(schema: &Value) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = items(&schema["required"]).iter().any(|required| required == name);
        let shape = match shape(property).with_context(|| format!("in {name}"))? {
            Shape::Nullable(inner) if !is_required => *inner,
            shape => shape,
        };
        fields.push(Field { name: name.clone(), help: help(property), shape, is_required });
    }
    // The order of a schema's properties depends on which features other crates turn on.
    fields.sort_by_key(|field| (!field.is_required, field.name.clone()));
    Ok(fields)
}

fn shape(schema: &Value) -> Result<Shape> {
    if let Some((_, name)) = schema["$ref"].as_str().and_then(|path| path.rsplit_once('/')) {
        return Ok(Shape::Named(name.to_owned()));
    }
    if schema.get("oneOf").or(schema.get("allOf")).is_some() {
        bail!("no language has been taught this schema: {schema}");
    }
    let mut choices = Vec::new();
    let mut is_nullable = false;
    for choice in items(&schema["anyOf"]) {
        match choice["type"].as_str() {
            Some("null") => is_nullable = true,
            _ => choices.push(shape(choice)?),
        }
    }
    for kind in items(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str) {
        match kind {
            "null" => is_nullable = true,
            "boolean" => choices.push(Shape::Bool),
            "integer" => choices.push(Shape::Integer),
            "number" => choices.push(Shape::Number),
            "string" => choices.push(Shape::Text),
            "array" => choices.push(Shape::List(shape(&schema["items"])?.into())),
            _ => choices.push(Shape::Map(shape(&schema["additionalProperties"])?.into())),
        }
    }
    let shape = match &choices[..] {
        [] => return Ok(Shape::Any),
        [only] => only.clone(),
        _ => Shape::Either(choices),
    };
    Ok(if is_nullable { Shape::Nullable(shape.into()) } else { shape })
}

fn help(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
