//! Reads a routine, and finds its mistakes before anything runs.

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_config::text::{clean, line_at};
use tabwire_protocol::policy::Endpoint;
use toml::Spanned;
use url::Url;

use super::{
    Action, Input, InputType, Routine, Step, Target, VERSION, Values, name_of, split_status,
    template,
};
use crate::element::IDENTITIES;
use crate::pattern;

/// What any step that loads or gives input may say of its effects.
const EFFECTS: &str = "sends may_send shows alerts lands_on closes_tab output save_as";

#[derive(Deserialize)]
struct Versioned {
    version: Spanned<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    description: String,
    #[serde(default)]
    inputs: Vec<Spanned<Input>>,
    steps: Vec<Spanned<Step>>,
}

impl Routine {
    /// Reads the text of a routine's file. A mistake is told with its line.
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        let text = &clean(text);
        let at = |offset: usize, cause: &str| format!("line {}: {cause}", line_at(text, offset));
        let unreadable =
            |error: toml::de::Error| at(error.span().unwrap_or_default().start, error.message());
        let Versioned { version } = toml::from_str(text).map_err(unreadable)?;
        if *version.get_ref() != VERSION {
            return Err(at(version.span().start, &format!("this tabwire reads version {VERSION}")));
        }
        let Written { description, inputs, steps, .. } =
            toml::from_str(text).map_err(unreadable)?;
        let mut routine = Self { name: name.to_owned(), description, ..Self::default() };
        let starts: Vec<_> = inputs.iter().map(|input| input.span().start).collect();
        for input in inputs {
            routine.check_input(input.get_ref()).map_err(|cause| at(input.span().start, &cause))?;
            routine.inputs.push(input.into_inner());
        }
        for step in steps {
            let number = routine.steps.len() + 1;
            let in_step = |cause| at(step.span().start, &format!("step {number}: {cause}"));
            routine.check_step(step.get_ref()).map_err(in_step)?;
            routine.steps.push(step.into_inner());
        }
        // Its value would be dropped without a word.
        let used = json!(routine.steps).to_string();
        let mut inputs = routine.inputs.iter().zip(starts);
        match inputs.find(|(input, _)| !used.contains(&format!("{{{}}}", input.name))) {
            Some((input, start)) => Err(at(start, &format!("no step uses {{{}}}", input.name))),
            None if routine.steps.is_empty() => Err(at(0, "it has no steps")),
            None => Ok(routine),
        }
    }

    fn check_input(&self, input: &Input) -> Result<(), String> {
        let name = &input.name;
        if name.is_empty() || name_of(name) != *name {
            return Err(format!(
                "an input's name is in snake case, such as first_name, not {name:?}"
            ));
        }
        if self.inputs.iter().any(|other| other.name == *name) {
            return Err(format!("there are two inputs {name}"));
        }
        match input.default.is_some() && input.r#type != InputType::File {
            true => input.accept(None).map(drop),
            false => Ok(()),
        }
    }

    fn check_step(&self, step: &Step) -> Result<(), String> {
        if self.steps.is_empty() && step.action != Action::Navigate {
            return Err("the first step must be navigate".to_owned());
        }
        check_keys(step)?;
        let samples: Values = self.inputs.iter().map(|it| (it.name.clone(), "x".into())).collect();
        let fill = |text: &str| template::fill(text, &samples, str::to_owned);
        each_text(&json!(step), &|text| fill(text).map(drop))?;
        for text in [&step.value, &step.url, &step.save_as].into_iter().flatten() {
            if fill(text)?.contains([pattern::ANY, pattern::NUMBER]) {
                return Err("{*} and {#} only match; they cannot be entered".to_owned());
            }
        }
        for url in [&step.url, &step.lands_on].into_iter().flatten() {
            require_web_url(&fill(url)?, url)?;
        }
        let mut endpoints: Vec<_> = step.may_send.iter().map(String::as_str).collect();
        for entry in &step.sends {
            let no_status = || format!("{entry:?} must end with a status from 200 to 399");
            endpoints.push(split_status(entry).ok_or_else(no_status)?.0);
        }
        for endpoint in endpoints {
            fill(endpoint)?.parse::<Endpoint>().map_err(|cause| cause.to_string())?;
        }
        if step.save_as.as_ref().is_some_and(|name| name.is_empty() || name.contains(['/', '\\'])) {
            return Err("save_as is a file's name, without a folder".to_owned());
        }
        if let Some(name) = step.save_as.as_ref().filter(|_| step.action == Action::Extract) {
            tabwire_sdk::page::TableFormat::of_path(name)
                .map_err(|_| "save_as must end in .csv, .json or .jsonl")?;
        }
        match &step.output {
            None if step.save_as.is_some() => Err("save_as needs an output to name it".to_owned()),
            Some(name) if self.outputs().any(|other| other == name) => {
                Err(format!("there are two outputs {name}"))
            }
            _ if step.tab == Some(0) => Err("tabs count from 1".to_owned()),
            _ => step.target.iter().try_for_each(check_target),
        }
    }
}

/// `written` is what the message calls it.
pub(crate) fn require_web_url(url: &str, written: &str) -> Result<(), String> {
    match Url::parse(url).is_ok_and(|url| ["http", "https"].contains(&url.scheme())) {
        true => Ok(()),
        false => Err(format!("{written:?} is no URL that starts with http:// or https://")),
    }
}

fn check_keys(step: &Step) -> Result<(), String> {
    let (needed, optional, effects) = match step.action {
        Action::Navigate => ("url", "", EFFECTS),
        Action::GoBack | Action::Reload => ("", "", EFFECTS),
        Action::Click => ("target", "button click_count modifiers", EFFECTS),
        Action::Fill | Action::ChooseOption | Action::Select => ("target value", "", EFFECTS),
        Action::UploadFile => ("target value", "", EFFECTS),
        Action::Type => ("value", "target", EFFECTS),
        Action::Press => ("key", "target", EFFECTS),
        Action::HandleDialog => ("asks accept", "dialog value", EFFECTS),
        Action::Hover => ("target", "may_send", ""),
        Action::SwitchTab => ("tab", "lands_on may_send", ""),
        Action::WaitFor => ("", "value target lands_on may_send", ""),
        Action::AskUser => ("value", "lands_on", ""),
        Action::Read => ("output", "target", ""),
        Action::Extract => ("output", "target all save_as may_send", ""),
    };
    let (action, given) = (step.action, json!(step));
    if let Some(key) = needed.split_whitespace().find(|key| given.get(key).is_none()) {
        return Err(format!("{action} needs {key}"));
    }
    let known = format!("action {needed} {optional} {effects}");
    let mut keys = given.as_object().into_iter().flatten().map(|(key, _)| key);
    match keys.find(|key| !known.split(' ').any(|known| known == *key)) {
        Some(key) => Err(format!("{action} takes no {key}")),
        None => Ok(()),
    }
}

fn check_target(target: &Target) -> Result<(), String> {
    let only_selector = Target { selector: target.selector.clone(), ..Target::default() };
    if target.selector.is_some() == target.role.is_some()
        || (target.selector.is_some() && *target != only_selector)
    {
        return Err("a target has a role, or else only a selector".to_owned());
    }
    let is_known = |it: &str| it.split_once('=').is_some_and(|(key, _)| IDENTITIES.contains(&key));
    match target.attribute.as_deref().is_none_or(is_known) {
        true => Ok(()),
        false => Err(format!("attribute is KEY=VALUE, with one of {}", IDENTITIES.join(", "))),
    }
}

fn each_text(value: &Value, check: &dyn Fn(&str) -> Result<(), String>) -> Result<(), String> {
    match value {
        Value::String(text) => check(text),
        Value::Array(items) => items.iter().try_for_each(|item| each_text(item, check)),
        Value::Object(members) => members.values().try_for_each(|item| each_text(item, check)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = r#"version = 1
description = "Adds a {customer}"
inputs = [
  { name = "name", label = "Name:", type = "text" },
  { name = "active", type = "boolean", default = "true" },
]

[[steps]]
action = "navigate"
url = "https://shop.test/add?active={active}"

[[steps]]
action = "fill"
target = { role = "textbox", name = "Name:" }
value = "{name}"
sends = ["POST https://shop.test/add 302"]
"#;

    #[test]
    fn a_file_is_written_as_it_was_read_however_it_was_saved() {
        for text in [FILE.to_owned(), format!("\u{feff}# Mine\r\n{}", FILE.replace('\n', "\r\n"))] {
            assert_eq!(Routine::parse("add", &text).unwrap().to_toml(), FILE);
        }
    }

    #[test]
    fn a_secret_is_named_without_the_spaces_around_it() {
        let text = FILE.replace("\"{name}\"", "\"{name}<secret> pin </secret>\"");
        assert_eq!(Vec::from_iter(Routine::parse("add", &text).unwrap().secrets()), ["pin"]);
    }

    #[test]
    fn a_mistake_is_told_with_its_line() {
        for (right, wrong, told) in [
            ("version = 1", "version = 2", "line 1: this tabwire reads version 1"),
            ("\"fill\"", "\"fil\"", "line 13: unknown variant `fil`"),
            ("value =", "valu =", "line 15: unknown field `valu`"),
            ("value =", "key =", "line 12: step 2: fill needs value"),
            ("\"{name}\"", "\"{nme}\"", "line 12: step 2: {nme} is no input"),
            ("\"{name}\"", "\"Ada\"", "line 4: no step uses {name}"),
            ("add 302", "add", "line 12: step 2: \"POST https://shop.test/add\" must end with"),
            ("\"true\"", "\"maybe\"", "line 5: the input active must be true or false"),
            ("https://shop.test/add?", "file:///etc?", "line 8: step 1: \"file:"),
        ] {
            let mistake = Routine::parse("add", &FILE.replace(right, wrong)).unwrap_err();
            assert!(mistake.starts_with(told), "{mistake}");
        }
    }

    #[test]
    fn an_input_that_is_missing_unknown_or_wrong_is_named() {
        let routine = Routine::parse("add", FILE).unwrap();
        let values = |given: &[(&str, &str)]| {
            let given = given.iter().map(|(name, value)| (name.to_string(), value.to_string()));
            routine.values(given).map(|it| json!(it)).map_err(|error| error.to_string())
        };
        assert_eq!(values(&[("Name", "{x}")]), Ok(json!({ "name": "{x}", "active": "true" })));
        for (given, told) in [
            (&[][..], "the input name is missing"),
            (&[("name", " ")], "the input name is empty"),
            (&[("nme", "A")], "it has no input \"nme\"; its inputs are name, active"),
            (&[("name", "<secret>pin</secret>")], "the input name must be plain text"),
        ] {
            assert!(values(given).unwrap_err().contains(told), "{told}");
        }
    }
}
