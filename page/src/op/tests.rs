//! Writes the operations as TypeScript.

use std::collections::BTreeMap;
use std::{env, fs};

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

use super::rank::{ASIDE, GIVEN_OUT, IN_MODAL, MESSAGE, OFF_SCREEN};
use crate::discovery::POINTER_EVENTS;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/generated/operations.d.ts");

#[derive(Default)]
pub struct Declarations {
    outputs: SchemaGenerator,
    /// The types of each one's arguments and output.
    operations: BTreeMap<&'static str, (String, String)>,
}

impl Declarations {
    pub fn operation<A: JsonSchema, O: JsonSchema>(&mut self, name: &'static str, has_id: bool) {
        let settings = SchemaSettings::default().with(|them| them.inline_subschemas = true);
        let schema = settings.into_generator().subschema_for::<A>().to_value();
        let own = (schema["type"] == "object").then(|| Side::Arguments.type_of(&schema));
        let arguments = match (has_id, own) {
            (true, Some(own)) => own.replacen('{', "{ id: number;", 1),
            (true, None) => "{ id: number }".to_owned(),
            (false, own) => own.unwrap_or("null".to_owned()),
        };
        let output = Side::Output.type_of(self.outputs.subschema_for::<O>().as_value());
        // index.js sends `undefined` as null.
        let nothing = if output.ends_with("null") { " | undefined" } else { "" };
        let output = if output == "null" { "void".to_owned() } else { output + nothing };
        let earlier = self.operations.insert(name, (arguments, output));
        assert!(earlier.is_none(), "{name} is declared twice");
    }

    fn text(mut self) -> String {
        self.outputs.subschema_for::<super::Refusal>();
        self.outputs.subschema_for::<super::Member>();
        self.outputs.subschema_for::<super::Confirmation>();
        self.outputs.subschema_for::<super::PdfRefusal>();
        let (mut arguments, mut operations) = (String::new(), String::new());
        for (name, (own, output)) in &self.operations {
            let alias = name[..1].to_uppercase() + &name[1..];
            arguments += &format!("  type {alias} = {own};\n");
            operations += &format!("    {name}: {{ args: Args.{alias}; output: {output} }};\n");
        }
        let types: BTreeMap<_, _> = self.outputs.definitions().iter().collect();
        let types: String = types
            .iter()
            .map(|(name, schema)| format!("  type {name} = {};\n", Side::Output.type_of(schema)))
            .collect();
        format!(
            "// Generated from page/src/op, which says what the fields mean.

declare namespace Args {{
{arguments}}}

declare namespace Op {{
{types}
  type PointerEvents = {POINTER_EVENTS:?};
  type ResultRanks = {{ message: {MESSAGE}; aside: {ASIDE} }};
  type SnapshotRanks = {{ inModal: {IN_MODAL}; offScreen: {OFF_SCREEN}; givenOut: {GIVEN_OUT} }};

  interface All {{
{operations}  }}
}}
"
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    /// A `None` is left out.
    Arguments,
    /// A `None` may be left out, or be null.
    Output,
}

impl Side {
    fn type_of(self, schema: &Value) -> String {
        let list = |key: &str| schema[key].as_array().cloned();
        let options: Vec<_> = if let Some(path) = schema["$ref"].as_str() {
            vec![path.rsplit('/').next().unwrap().to_owned()]
        } else if let Some(words) = list("enum").or(schema.get("const").map(|it| vec![it.clone()]))
        {
            words.iter().map(Value::to_string).collect()
        } else if let Some(variants) = list("anyOf").or(list("oneOf")) {
            variants.iter().map(|variant| self.type_of(variant)).collect()
        } else {
            let kinds = list("type").unwrap_or(vec![schema["type"].clone()]);
            kinds.iter().map(|kind| self.type_of_kind(kind.as_str().unwrap(), schema)).collect()
        };
        let is_possible = |it: &String| self == Self::Output || !matches!(&**it, "null" | "");
        options.into_iter().filter(is_possible).collect::<Vec<_>>().join(" | ")
    }

    fn type_of_kind(self, kind: &str, schema: &Value) -> String {
        match (kind, schema["prefixItems"].as_array(), schema["properties"].as_object()) {
            ("integer", ..) => "number".to_owned(),
            ("array", None, _) => format!("Array<{}>", self.type_of(&schema["items"])),
            ("array", Some(items), _) => {
                let items: Vec<_> = items.iter().map(|item| self.type_of(item)).collect();
                format!("[{}]", items.join(", "))
            }
            ("object", _, None) => {
                format!("Record<string, {}>", self.type_of(&schema["additionalProperties"]))
            }
            ("object", _, Some(fields)) => {
                let required = schema["required"].as_array().cloned().unwrap_or_default();
                let field = |(name, field): (&String, &Value)| {
                    let mark = if required.iter().any(|other| other == name) { "" } else { "?" };
                    format!("{name}{mark}: {}", self.type_of(field))
                };
                let mut fields: Vec<_> = fields.iter().map(field).collect();
                fields.sort();
                format!("{{ {} }}", fields.join("; "))
            }
            _ => kind.to_owned(),
        }
    }
}

#[test]
fn the_typescript_declarations_are_current() {
    use super::{choices, extracting, fetching, fields, observing, pointer, reading};
    let mut all = Declarations::default();
    for declare in [
        choices::declare,
        extracting::declare,
        fetching::declare,
        fields::declare,
        observing::declare,
        pointer::declare,
        reading::declare,
    ] {
        declare(&mut all);
    }
    let text = all.text();
    if env::var_os("REGENERATE").is_some() {
        fs::write(PATH, &text).unwrap();
    }
    let is_current = fs::read_to_string(PATH).is_ok_and(|known| known == text);
    assert!(is_current, "operations.d.ts is stale. Run this test with REGENERATE=1.");
}
