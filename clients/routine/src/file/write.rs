//! Writes a routine with one line for each fact, in the order in which a person reads them.

use serde_json::{Value, json};

use super::{Routine, VERSION};

const KEY_ORDER: &str = "action role name label type default row heading attribute link frame \
    target url key dialog asks question accept value button click_count modifiers tab all sends \
    may_send shows alerts lands_on closes_tab output save_as";

impl Routine {
    /// The text of its file.
    pub fn to_toml(&self) -> String {
        let mut text = format!("version = {VERSION}\n");
        text += &format!("description = {}\n", to_value(&json!(self.description)));
        if !self.inputs.is_empty() {
            let lines = self.inputs.iter().map(|input| format!("  {},\n", to_value(&json!(input))));
            text += &format!("inputs = [\n{}]\n", lines.collect::<String>());
        }
        for step in &self.steps {
            text += "\n[[steps]]\n";
            text.extend(members(&json!(step)).map(|(key, value)| format!("{key} = {value}\n")));
        }
        text
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&str, toml_edit::Value)> {
    let mut all: Vec<_> = object.as_object().into_iter().flatten().collect();
    all.sort_by_key(|(key, _)| {
        KEY_ORDER.split_whitespace().position(|known| known == *key).unwrap_or(usize::MAX)
    });
    all.into_iter().map(|(key, value)| (key.as_str(), to_value(value)))
}

fn to_value(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(is_on) => (*is_on).into(),
        Value::Number(number) => number.as_i64().unwrap_or_default().into(),
        Value::Array(items) => items.iter().map(to_value).collect(),
        Value::Object(_) => members(value).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}
