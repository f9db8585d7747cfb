//! What a run is given, and whether it fits.

use heck::ToSnakeCase;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tabwire_protocol::text::{clip, prefix};
use tabwire_report::terminal::quote;

use super::{Routine, list};
use crate::{Error, pattern};

const MAX_NAME_BYTES: usize = 60;

/// A value for each input, in the routine's order.
pub type Values = IndexMap<String, String>;

/// A value that may differ from run to run.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// What steps, `--set` and a file's columns call it.
    pub name: String,
    /// What the page calls it.
    pub label: Option<String>,
    /// What it may be.
    #[serde(default)]
    pub r#type: InputType,
    /// What it is when it is left out or empty. Without this, it must be given.
    #[serde(default, deserialize_with = "any_as_text")]
    pub default: Option<String>,
}

/// What an input may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum InputType {
    /// Anything.
    #[default]
    Text,
    /// Such as `-12.5`.
    Number,
    /// Such as `2026-05-01`.
    Date,
    /// An address.
    Email,
    /// Whether a box is checked.
    Boolean,
    /// The path of a file that exists.
    File,
    /// Several options, with `;` between them and `\;` for a semicolon within one.
    List,
}

/// The name of the input that a label or a column's heading stands for.
pub fn name_of(label: &str) -> String {
    prefix(&label.to_snake_case(), MAX_NAME_BYTES).trim_end_matches('_').to_owned()
}

fn any_as_text<'de, D: serde::Deserializer<'de>>(given: D) -> Result<Option<String>, D::Error> {
    Ok(Some(match toml::Value::deserialize(given)? {
        toml::Value::String(text) => text,
        toml::Value::Integer(number) => number.to_string(),
        toml::Value::Float(number) => number.to_string(),
        toml::Value::Boolean(is_on) => is_on.to_string(),
        toml::Value::Datetime(time) => time.to_string(),
        _ => return Err(serde::de::Error::custom("a default is one value")),
    }))
}

impl Input {
    /// The value as a step enters it.
    pub(crate) fn accept(&self, given: Option<&str>) -> Result<String, String> {
        let name = &self.name;
        let value = match (given.filter(|value| !value.trim().is_empty()), &self.default) {
            (Some(value), _) => value,
            (None, Some(default)) if default.is_empty() => return Ok(String::new()),
            (None, Some(default)) => default,
            (None, None) if given.is_some() => return Err(format!("the input {name} is empty")),
            (None, None) => return Err(format!("the input {name} is missing")),
        };
        let word = value.trim();
        let wrong =
            |what: &str| format!("the input {name} must be {what}, not {}", quote(clip(value, 80)));
        if tabwire_secrets::has_placeholder(value)
            || value.contains([pattern::ANY, pattern::NUMBER])
        {
            return Err(wrong("plain text"));
        }
        let only_if =
            |is_right: bool, what| is_right.then(|| word.to_owned()).ok_or_else(|| wrong(what));
        match self.r#type {
            InputType::Text | InputType::List => Ok(value.to_owned()),
            InputType::Number => plain_number(word).ok_or_else(|| wrong("a number such as 12.5")),
            InputType::Date => plain_date(word).ok_or_else(|| wrong("a date such as 2026-05-01")),
            InputType::Email => only_if(word.trim_matches('@').contains('@'), "an email address"),
            InputType::File => only_if(std::path::Path::new(word).is_file(), "a file that exists"),
            InputType::Boolean => match &*word.to_lowercase() {
                "true" | "yes" | "on" | "1" => Ok("true".to_owned()),
                "false" | "no" | "off" | "0" => Ok("false".to_owned()),
                _ => Err(wrong("true or false")),
            },
        }
    }

    /// Providers of models take only ASCII in a property's name.
    fn property(&self, place: usize) -> String {
        if self.name.is_ascii() { self.name.clone() } else { format!("input_{}", place + 1) }
    }
}

impl Routine {
    /// The input that has this name or label, however it is spelt.
    pub fn input(&self, called: &str) -> Option<&Input> {
        let name = name_of(called);
        let mut all = self.inputs.iter().enumerate();
        let named =
            all.find(|(place, input)| input.name == name || input.property(*place) == called);
        let is_labelled =
            |input: &&Input| input.label.as_deref().map(name_of).as_ref() == Some(&name);
        named.map(|(_, input)| input).or_else(|| self.inputs.iter().find(is_labelled))
    }

    /// Checks what is given, and adds the defaults.
    pub fn values(
        &self,
        given: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Values, Error> {
        let checked = self.by_name(given).and_then(|given| self.accept(&given));
        checked.map_err(|cause| Error::Invalid(format!("{} was not run: {cause}.", self.name)))
    }

    /// The same for a JSON object.
    pub fn values_of_json(&self, given: &Map<String, Value>) -> Result<Values, Error> {
        let given = given.iter().filter(|(_, value)| !value.is_null());
        self.values(given.map(|(name, value)| (name.clone(), text_of(value))))
    }

    pub(crate) fn by_name(
        &self,
        given: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Values, String> {
        let mut values = Values::new();
        for (called, value) in given {
            let input = self.input(&called).ok_or_else(|| {
                format!("it has no input {}; {}", quote(&called), self.list_inputs())
            })?;
            if values.insert(input.name.clone(), value).is_some() {
                return Err(format!("the input {} is given twice", input.name));
            }
        }
        Ok(values)
    }

    pub(crate) fn accept(&self, given: &Values) -> Result<Values, String> {
        let (mut values, mut mistakes) = (Values::new(), Vec::new());
        for input in &self.inputs {
            match input.accept(given.get(&input.name).map(String::as_str)) {
                Ok(value) => drop(values.insert(input.name.clone(), value)),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        if mistakes.is_empty() { Ok(values) } else { Err(mistakes.join("; ")) }
    }

    pub(crate) fn list_inputs(&self) -> String {
        match self.inputs.iter().map(|input| &*input.name).collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => "it takes none".to_owned(),
            names => format!("its inputs are {names}"),
        }
    }

    /// The JSON Schema of its inputs.
    pub fn schema(&self) -> Map<String, Value> {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (place, input) in self.inputs.iter().enumerate() {
            let (kind, form) = match input.r#type {
                InputType::Text | InputType::Email => ("string", ""),
                InputType::Number => ("number", ""),
                InputType::Boolean => ("boolean", ""),
                InputType::Date => ("string", " (such as 2026-05-01)"),
                InputType::File => ("string", " (a file's path)"),
                InputType::List => {
                    ("string", r" (with ; between options, and \; for one within an option)")
                }
            };
            let label = input.label.as_ref().unwrap_or(&input.name);
            let default = input.default.as_ref().map(|it| format!("; by default {}", quote(it)));
            let description = format!("{label}{form}{}", default.unwrap_or_default());
            let property = json!({ "type": kind, "description": description });
            properties.insert(input.property(place), property);
            required.extend(input.default.is_none().then(|| input.property(place)));
        }
        let members = [
            ("type", "object".into()),
            ("properties", properties.into()),
            ("required", required.into()),
        ];
        members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

/// `1,250` is refused, since it is 1250 to some and 1.25 to others.
fn plain_number(word: &str) -> Option<String> {
    let word = word.replace('−', "-");
    let plain = match word.split_once(',') {
        Some((whole, decimals)) if decimals.len() != 3 && !word.contains('.') => {
            format!("{whole}.{decimals}")
        }
        _ => word,
    };
    plain.parse::<f64>().is_ok_and(f64::is_finite).then_some(plain)
}

/// `01/02/2026` is refused, since some put the month first.
fn plain_date(word: &str) -> Option<String> {
    let mut forms = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y"].into_iter();
    let date = forms.find_map(|form| jiff::civil::Date::strptime(form, word).ok())?;
    (date.year() >= 1000).then(|| date.to_string())
}

pub(crate) fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => list::join(&items.iter().map(text_of).collect::<Vec<_>>()),
        other => other.to_string(),
    }
}
