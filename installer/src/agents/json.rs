//! Settings in JSON, with or without comments.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};

use super::settings::{Entry, Format, NAME, Problem, Server};

/// How much more than JSON an agent reads. To add to a file that it refuses would do no good.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Dialect {
    Strict,
    Comments,
    TrailingCommas,
}

#[derive(Debug)]
pub struct Json {
    /// The key of the list of servers.
    pub list: &'static str,
    /// Whether an entry names its transport.
    pub has_type: bool,
    pub dialect: Dialect,
}

impl Format for Json {
    fn entry(&self, text: &str) -> Result<Option<Entry>, Problem> {
        let root = self.parse(text)?;
        let entry = property(&self.servers(&root)?, NAME).and_then(|entry| entry.value());
        Ok(entry.map(|entry| {
            let alone = CstRootNode::parse(&unmasked(&entry.to_string()), &ParseOptions::default());
            let value = alone.ok().and_then(|alone| alone.to_serde_value());
            value.and_then(|value| serde_json::from_value(value).ok()).unwrap_or_default()
        }))
    }

    fn with(&self, text: &str, server: &Server) -> Result<String, Problem> {
        let root = self.parse(text)?;
        let entry = object(&self.servers(&root)?, NAME)?;
        let is_new = entry.properties().is_empty();
        if is_new && self.has_type {
            set(&entry, "type", "stdio");
        }
        set(&entry, "command", &server.command);
        if is_new {
            entry.append("args", vec!["mcp"].into());
        }
        for (name, value) in &server.env {
            set(&object(&entry, "env")?, name, value);
        }
        Ok(unmasked(&root.to_string()))
    }

    fn without(&self, text: &str) -> Result<String, Problem> {
        let root = self.parse(text)?;
        let servers = self.servers(&root)?;
        if let Some(entry) = property(&servers, NAME) {
            entry.remove();
        }
        Ok(unmasked(&root.to_string()))
    }
}

impl Json {
    fn parse(&self, text: &str) -> Result<CstRootNode, Problem> {
        let options = ParseOptions {
            allow_comments: self.dialect >= Dialect::Comments,
            allow_trailing_commas: self.dialect >= Dialect::TrailingCommas,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        CstRootNode::parse(&masked(text), &options)
            .map_err(|cause| Problem::Syntax(cause.to_string()))
    }

    fn servers(&self, root: &CstRootNode) -> Result<CstObject, Problem> {
        object(&root.object_value_or_create().ok_or(Problem::Shape("its content"))?, self.list)
    }
}

/// JavaScript writes half of a surrogate pair where it has cut a text, as in Claude Code's history.
/// The parser refuses that, so it sees a noncharacter and four letters in place of the escape.
fn masked(text: &str) -> String {
    text.replace(r"\ud", r"\ufDd0d").replace(r"\uD", r"\ufDd0D")
}

fn unmasked(text: &str) -> String {
    text.replace(r"\ufDd0", r"\u")
}

/// Of two with one name, agents read the last.
fn property(parent: &CstObject, name: &str) -> Option<CstObjectProp> {
    parent.properties().into_iter().rfind(|found| found.decoded_name().as_deref() == Some(name))
}

/// The object under `name`, which is made if there is nothing.
fn object(parent: &CstObject, name: &'static str) -> Result<CstObject, Problem> {
    let add = || parent.append(name, CstInputValue::Object(Vec::new()));
    property(parent, name).unwrap_or_else(add).object_value().ok_or(Problem::Shape(name))
}

fn set(parent: &CstObject, name: &str, text: &str) {
    match property(parent, name) {
        Some(present) => present.set_value(text.into()),
        None => drop(parent.append(name, text.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JSON: Json = Json { list: "servers", has_type: false, dialect: Dialect::TrailingCommas };

    fn server() -> Server {
        Server { command: r#"C:\udaya\Zoë "Z"\tabwire.exe"#.into(), env: vec![("A", "b".into())] }
    }

    #[test]
    fn adding_can_be_repeated_and_undone() {
        for text in [
            "// top\n{\n\t\"z\": 1.50, /* z */\n\t\"servers\": {\n\t\t\"a\": {}, // a\n\t},\n}",
            "{\n  \"servers\": {\n    \"a\": {} // a\n    // \"b\": {}\n  },\n  \"b\": 1e400\n}\n",
            "{\n  \"servers\": {},\n  \"servers\": {\n    \"a\": {}\n  }\n}\n",
            "{\n  \"cut\": \"\\ud83d\",\n  \"servers\": {\n    \"a\": {}\n  }\n}\n",
        ] {
            let added = JSON.with(text, &server()).unwrap();
            let entry = JSON.entry(&added).unwrap().unwrap();
            assert_eq!((entry.command, entry.args), (server().command, vec!["mcp".to_owned()]));
            assert_eq!(JSON.with(&added, &server()).unwrap(), added);
            assert_eq!(JSON.without(&added).unwrap(), text, "{added}");
        }
    }

    #[test]
    fn what_an_agent_cannot_read_is_refused() {
        for text in ["{", "[]", "{'a': 1}", r#"{"a": 1 "b": 2}"#, r#"{"servers": []}"#] {
            JSON.entry(text).unwrap_err();
        }
        Json { dialect: Dialect::Comments, ..JSON }.entry(r#"{"a": 1,}"#).unwrap_err();
        Json { dialect: Dialect::Strict, ..JSON }.entry("{} // a").unwrap_err();
    }
}
