//! Python: typed dictionaries, asyncio calls, and their blocking twins.

use heck::ToSnakeCase;
use tabwire_protocol::page::PREFIX;

use crate::NOTICE;
use crate::model::{Api, Body, Call, Field, Shape, Type, join};

const KEYWORDS: [&str; 8] = ["as", "async", "class", "for", "from", "global", "in", "is"];

pub fn types(api: &Api) -> String {
    let types = join(api.types(), "\n\n", declaration);
    format!(
        r#"# {NOTICE}
# fmt: off
"""What crosses the wire. Keys are spelled as they are there."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

{types}"#
    )
}

pub fn calls(api: &Api) -> String {
    let constants = join(&api.constants, "\n", |(name, value)| format!("{name} = {value}"));
    let bridge = classes("BridgeCalls", &api.methods, |call| method(call, ""));
    let tools = classes("ToolCalls", &api.tools, |call| method(call, PREFIX));
    format!(
        r#"# {NOTICE}
# fmt: off
"""One call for each method and tool."""

from typing import cast

from . import types
from ._caller import Caller
from ._threads import Blocking, blocking

{constants}


{bridge}

{tools}"#
    )
}

fn declaration(Type { name, help, body }: &Type) -> String {
    let value_of = |field: &Field, quote: &str| {
        let value = format!("{quote}{}{quote}", annotation(&field.shape, ""));
        if field.is_required { value } else { format!("NotRequired[{value}]") }
    };
    let assignment = match body {
        Body::Words(words) => {
            format!(
                "{name}: TypeAlias = Literal[{}]",
                join(words, ", ", |word| format!("{word:?}"))
            )
        }
        Body::Alias(shape) => format!("{name}: TypeAlias = {:?}", annotation(shape, "")),
        // A class cannot have a keyword for a key.
        Body::Record(fields) if fields.iter().any(|field| is_keyword(&field.name)) => {
            let entry =
                |field: &Field| format!("    {:?}: {},\n", field.name, value_of(field, "\""));
            format!("{name} = TypedDict({name:?}, {{\n{}}})", join(fields, "", entry))
        }
        Body::Record(fields) => {
            let entries = join(fields, "", |field| {
                let help = docstring(&field.help, "    ");
                format!("    {}: {}\n{help}", field.name, value_of(field, ""))
            });
            let content = format!("{}{entries}", docstring(help, "    "));
            let content = if content.is_empty() { "    pass\n" } else { &content };
            return format!("class {name}(TypedDict):\n{content}");
        }
    };
    format!("{assignment}\n{}", docstring(help, ""))
}

fn classes(name: &str, calls: &[Call], method: impl FnMut(&Call) -> String) -> String {
    let twins = join(calls, "", |call| {
        format!("    {0} = blocking({name}.{0})\n", call.name.to_snake_case())
    });
    let methods = join(calls, "\n", method);
    format!("class {name}(Caller):\n{methods}\n\nclass Blocking{name}(Blocking):\n{twins}")
}

/// A bridge method takes its required arguments by position too. A tool takes only keywords.
fn method(call: &Call, prefix: &str) -> String {
    let (required, optional) = call.split_arguments();
    let mut parameters = vec!["self".to_owned()];
    parameters.extend(call.arguments.iter().map(|field| {
        let default = if field.is_required { "" } else { " | None = None" };
        format!("{}: {}{default}", parameter(field), annotation(&field.shape, "types."))
    }));
    if !prefix.is_empty() {
        parameters.insert(1, "*".to_owned());
    }
    let documented = call.arguments.iter().filter(|field| !field.help.is_empty());
    let help =
        join(documented, "", |field| format!("\n        {}: {}", parameter(field), field.help));
    let help = match help.as_str() {
        "" => call.help.to_owned(),
        _ => format!("{}\n{help}\n        ", call.help),
    };
    let entries = |fields| {
        join(fields, ", ", |field: &Field| format!("{:?}: {}", field.name, parameter(field)))
    };
    let result = annotation(&call.result, "types.");
    format!(
        "    async def {}({}) -> {result}:\n{}        \
         return cast({result:?}, await self._call(\"{prefix}{}\", {{{}}}, {{{}}}))\n",
        call.name.to_snake_case(),
        parameters.join(", "),
        docstring(&help, "        "),
        call.name,
        entries(required),
        entries(optional),
    )
}

fn annotation(shape: &Shape, module: &str) -> String {
    let inner = |shape: &Shape| annotation(shape, module);
    match shape {
        Shape::Any if module.is_empty() => "Any".to_owned(),
        Shape::Any => "object".to_owned(),
        Shape::Bool => "bool".to_owned(),
        Shape::Integer => "int".to_owned(),
        Shape::Number => "float".to_owned(),
        Shape::Text => "str".to_owned(),
        Shape::Named(name) => format!("{module}{name}"),
        Shape::List(item) => format!("list[{}]", inner(item)),
        Shape::Map(value) => format!("dict[str, {}]", inner(value)),
        Shape::Nullable(value) => format!("{} | None", inner(value)),
        Shape::Either(choices) => join(choices, " | ", inner),
    }
}

fn parameter(field: &Field) -> String {
    let suffix = if is_keyword(&field.name) { "_" } else { "" };
    format!("{}{suffix}", field.name.to_snake_case())
}

fn is_keyword(name: &str) -> bool {
    KEYWORDS.contains(&name)
}

fn docstring(help: &str, indent: &str) -> String {
    if help.is_empty() {
        return String::new();
    }
    let gap = if help.ends_with('"') { " " } else { "" };
    format!("{indent}\"\"\"{}{gap}\"\"\"\n", help.replace('\\', "\\\\"))
}
