//! Reads the methods and tools from their JSON schemas.

use anyhow::{Context, Result, bail};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value};
use tabwire_protocol::methods::{Facts, METHODS};
use tabwire_protocol::notifications::{
    CdpEvent, DownloadChange, EventsDropped, Progress, UserNote,
};
use tabwire_protocol::page::{CallOptions, TOOLS};

use crate::model::{Body, Call, Field, Shape, Type};

pub fn tools() -> Result<(Vec<Call>, Vec<Type>)> {
    let mut generator = tool_generator();
    let options = shared_fields::<CallOptions>()?;
    let mut calls = Vec::new();
    for tool in TOOLS {
        let mut arguments = tool_fields((tool.arguments)(&mut generator).as_value())?;
        for option in &options {
            if arguments.iter().all(|own| own.name != option.name) {
                arguments.push(option.clone());
            }
        }
        let result = shape((tool.result)(&mut generator).as_value())?;
        calls.push(Call { name: tool.name, help: tool.help, arguments, result });
    }
    Ok((calls, types(generator, tool_fields)?))
}

/// A method's arguments keep the order of their declaration, since they can be given by position.
pub fn methods() -> Result<(Vec<Call>, Vec<Type>)> {
    let mut generator = SchemaGenerator::default();
    let mut calls = Vec::new();
    for Facts { name, help, arguments, result, .. } in METHODS {
        let arguments = required_first(fields(arguments(&mut generator).as_value())?);
        let result = shape(result(&mut generator).as_value())?;
        calls.push(Call { name, help, arguments, result });
    }
    generator
        .subschema_for::<(CdpEvent<Map<String, Value>>, DownloadChange, EventsDropped, Progress, UserNote)>();
    // A field with a default is still always sent, so only one that may be null may be absent.
    let record = |schema: &Value| {
        let field = |field: Field| Field {
            is_required: !matches!(field.shape, Shape::Nullable(_)),
            ..field
        };
        Ok(fields(schema)?.into_iter().map(field).collect())
    };
    Ok((calls, types(generator, record)?))
}

/// The fields of a type that many tools have among their arguments.
pub fn shared_fields<T: JsonSchema>() -> Result<Vec<Field>> {
    tool_fields(T::json_schema(&mut tool_generator()).as_value())
}

/// Only this view tells a field that may be absent from one that may be null.
fn tool_generator() -> SchemaGenerator {
    SchemaSettings::default().for_serialize().into_generator()
}

/// The types that the generator has met, by name.
fn types(
    mut generator: SchemaGenerator,
    record: impl Fn(&Value) -> Result<Vec<Field>>,
) -> Result<Vec<Type>> {
    let mut schemas = generator.take_definitions(false);
    schemas.sort_keys();
    let types = schemas.into_iter().map(|(name, schema)| {
        let words = words(&schema);
        let body = match schema["type"].as_str() {
            _ if !words.is_empty() => Ok(Body::Words(words)),
            Some("object") => record(&schema).map(Body::Record),
            _ => shape(&schema).map(Body::Alias),
        };
        Ok(Type { body: body.with_context(|| format!("in {name}"))?, name, help: help(&schema) })
    });
    types.collect()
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
        let shape = shape(property).with_context(|| format!("in {name}"))?;
        fields.push(Field { name: name.clone(), help: help(property), shape, is_required });
    }
    Ok(fields)
}

fn tool_fields(schema: &Value) -> Result<Vec<Field>> {
    let mut fields = fields(schema)?;
    fields.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(required_first(fields))
}

/// Also takes `null` from the optional ones, which are left out instead.
fn required_first(mut fields: Vec<Field>) -> Vec<Field> {
    for field in fields.iter_mut().filter(|field| !field.is_required) {
        if let Shape::Nullable(inner) = field.shape.clone() {
            field.shape = *inner;
        }
    }
    fields.sort_by_key(|field| !field.is_required);
    fields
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
