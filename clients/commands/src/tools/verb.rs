//! A command for each tool, made from the table of tools and their schemas.
//!
//! Every argument is a flag. The target and the required arguments may also be given as words, in
//! the order of their declaration.

use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, Subcommand};
use heck::ToKebabCase;
use serde_json::{Map, Value};
use tabwire_protocol::json::to_value;
use tabwire_sdk::page::{Navigate, TOOLS, Targeting, Tool, ToolInfo, Words};

use super::{TARGET_FIELDS, ToolCall, signature};
use crate::signature::{Kind, Signature};
use crate::values::{one_line, parse_target, parse_timeout};

const WORDS: &str = "words";
const JSON: &str = "json";
const TIMEOUT: &str = "timeout";

#[derive(Debug)]
pub struct Verb {
    pub call: ToolCall,
    pub as_json: bool,
}

impl Verb {
    /// Reads a line of a plan. `None` means that there is no such verb.
    pub fn parse<'a>(
        verb: &str,
        words: impl Iterator<Item = &'a str>,
    ) -> Option<Result<ToolCall, String>> {
        let tool = tool_of(verb)?;
        let timeout = Arg::new(TIMEOUT).long(TIMEOUT).value_parser(parse_timeout);
        let command = command(tool).no_binary_name(true).disable_help_flag(true).arg(timeout);
        let matches = command.try_get_matches_from(words).map_err(|error| one_line(&error));
        Some(matches.and_then(|matches| {
            let mut call = read_call(tool, &matches)?;
            if let Some(timeout) = matches.get_one::<Duration>(TIMEOUT) {
                call.arguments
                    .entry("timeoutMs")
                    .or_insert((timeout.as_secs_f64() * 1000.0).into());
            }
            Ok(call)
        }))
    }
}

impl Subcommand for Verb {
    fn augment_subcommands(parent: Command) -> Command {
        parent.subcommands(TOOLS.iter().map(command))
    }

    fn augment_subcommands_for_update(parent: Command) -> Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(name: &str) -> bool {
        tool_of(name).is_some()
    }
}

impl FromArgMatches for Verb {
    fn from_arg_matches(parent: &ArgMatches) -> Result<Self, clap::Error> {
        let (tool, matches) = parent
            .subcommand()
            .and_then(|(name, matches)| Some((tool_of(name)?, matches)))
            .ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?;
        let call = read_call(tool, matches)
            .map_err(|cause| clap::Error::raw(ErrorKind::ValueValidation, cause))?;
        Ok(Self { call, as_json: matches.get_flag(JSON) })
    }

    fn update_from_arg_matches(&mut self, parent: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(parent).map(|verb| *self = verb)
    }
}

/// `navigate` already means the bare CDP command.
fn verb_of(tool: &ToolInfo) -> String {
    if tool.name == Navigate::NAME { "goto".to_owned() } else { tool.name.to_kebab_case() }
}

pub fn tool_of(verb: &str) -> Option<&'static ToolInfo> {
    TOOLS.iter().find(|tool| verb_of(tool) == verb.replace('_', "-"))
}

/// The schemas are made only for the command that is used.
fn command(tool: &ToolInfo) -> Command {
    let alias = Some(tool.name).filter(|name| name.contains('_'));
    let command = Command::new(verb_of(tool)).aliases(alias).about(tool.help.trim_end_matches('.'));
    command.defer(|command| match tool_of(command.get_name()) {
        Some(tool) => add_arguments(command, tool),
        None => command,
    })
}

fn add_arguments(command: Command, tool: &ToolInfo) -> Command {
    let signature = signature(tool);
    let usage = usage(tool, &signature);
    let takes_point = tool.target.takes_point();
    let point = if takes_point { ", x,y" } else { "" };
    let target_help = if signature.has_target()
        || signature.required.iter().any(|name| signature.kind(name) == Kind::Target)
    {
        format!(
            "\n\nA target is a ref such as e6, @name{point} or a selector such as \"find=the Save button\"."
        )
    } else {
        String::new()
    };
    command
        .override_usage(format!("tabwire {usage} [OPTIONS]{target_help}"))
        .allow_negative_numbers(true)
        .arg(Arg::new(WORDS).action(ArgAction::Append).hide(true))
        .args(signature.properties.iter().map(|(name, schema)| {
            flag(name, schema, signature.kind(name)).hide(name == "coords" && !takes_point)
        }))
        .arg(
            Arg::new(JSON)
                .long(JSON)
                .action(ArgAction::SetTrue)
                .help("Print the whole result as JSON"),
        )
}

fn flag(name: &str, schema: &Value, kind: Kind) -> Arg {
    let mut help = schema["description"].as_str().unwrap_or_default().replace('\n', " ");
    let choices = schema["enum"].as_array().or(schema["items"]["enum"].as_array());
    if let Some(choices) = choices {
        let choices: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
        help.push_str(&format!(" [{}]", choices.join(", ")));
    }
    let flag = Arg::new(name.to_owned()).long(name.to_kebab_case()).help(help);
    let value_name = match kind {
        Kind::Boolean => {
            return flag
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
                .value_name("BOOL");
        }
        Kind::Text | Kind::Texts => "TEXT",
        Kind::Integer | Kind::Number => "N",
        Kind::Point => "X,Y",
        Kind::Target => "TARGET",
        Kind::Json => "JSON",
    };
    let action = if kind == Kind::Texts { ArgAction::Append } else { ArgAction::Set };
    flag.value_name(value_name).action(action).allow_hyphen_values(true)
}

fn last_word(tool: &ToolInfo) -> Option<&'static str> {
    if let Words::Last(name) = tool.words { Some(name) } else { None }
}

fn is_target_optional(tool: &ToolInfo) -> bool {
    matches!(tool.target, Targeting::MaybeElement | Targeting::MaybePoint)
}

fn usage(tool: &ToolInfo, signature: &Signature) -> String {
    let mut words = vec![verb_of(tool)];
    if signature.has_target() {
        words.push(if is_target_optional(tool) { "[TARGET]" } else { "TARGET" }.into());
    }
    let word = |name: &str| match signature.kind(name) {
        _ if tool.words == Words::Pairs => "TARGET VALUE [TARGET VALUE]...".to_owned(),
        Kind::Texts => format!("{}...", name.to_kebab_case().to_uppercase()),
        _ => name.to_kebab_case().to_uppercase(),
    };
    words.extend(signature.required.iter().map(|name| word(name)));
    words.extend(last_word(tool).map(|name| format!("[{}]", word(name))));
    words.join(" ")
}

fn read_call(tool: &'static ToolInfo, matches: &ArgMatches) -> Result<ToolCall, String> {
    let signature = signature(tool);
    let given = |name: &str| -> Vec<String> {
        matches.get_many(name).into_iter().flatten().cloned().collect()
    };
    let mut arguments = Map::new();
    for name in signature.properties.keys().filter(|name| matches.contains_id(name)) {
        arguments.insert(name.clone(), signature.value(name, &given(name))?);
    }
    read_words(tool, &signature, &given(WORDS), &mut arguments)?;
    ToolCall::checked(tool, arguments)
}

/// Gives the words to the arguments that no flag has set.
fn read_words(
    tool: &ToolInfo,
    signature: &Signature,
    mut words: &[String],
    arguments: &mut Map<String, Value>,
) -> Result<(), String> {
    let misuse =
        |problem: &str| format!("{} {problem}; write {}", verb_of(tool), usage(tool, signature));
    let is_unset = |name: &&str| !arguments.contains_key(*name);
    let required: Vec<_> = signature.required.iter().map(String::as_str).filter(is_unset).collect();
    let optional = last_word(tool).filter(is_unset);
    let lacks_target = signature.has_target() && TARGET_FIELDS.iter().all(is_unset);
    let needs_target = !is_target_optional(tool);

    if let (Words::Picture, [rest @ .., file]) = (tool.words, words)
        && [".png", ".jpg", ".jpeg"].iter().any(|end| file.to_lowercase().ends_with(end))
        && !arguments.contains_key("path")
    {
        arguments.insert("path".into(), file.as_str().into());
        words = rest;
    }
    if lacks_target && (needs_target || words.len() > required.len()) {
        let (target, rest) = words.split_first().ok_or_else(|| misuse("requires a target"))?;
        arguments.extend(target_fields(target));
        words = rest;
    }
    for name in required.into_iter().chain(optional) {
        if words.is_empty() && Some(name) == optional {
            break;
        }
        if words.is_empty() {
            return Err(misuse(&format!("requires {}", name.to_kebab_case())));
        }
        let are_fields = tool.words == Words::Pairs && words.len().is_multiple_of(2);
        let takes_all = are_fields || signature.kind(name) == Kind::Texts;
        let (own, rest) = words.split_at(if takes_all { words.len() } else { 1 });
        let value = match tool.words {
            _ if are_fields => own.as_chunks().0.iter().map(field).collect(),
            Words::Pairs if !rest.is_empty() => {
                return Err(misuse("requires a value for each target"));
            }
            _ => signature.value(name, own)?,
        };
        arguments.insert(name.to_owned(), value);
        words = rest;
    }
    match words.first() {
        Some(extra) => {
            Err(misuse(&format!("does not expect {extra:?} (quote a text that has spaces)")))
        }
        None => Ok(()),
    }
}

fn target_fields(word: &str) -> Map<String, Value> {
    serde_json::from_value(to_value(&parse_target(word))).unwrap_or_default()
}

fn field([target, value]: &[String; 2]) -> Value {
    let mut field = target_fields(target);
    field.insert("value".into(), value.as_str().into());
    Value::Object(field)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(line: &str) -> Result<ToolCall, String> {
        let parent = Verb::augment_subcommands(Command::new("tabwire").no_binary_name(true));
        let matches = parent.try_get_matches_from(line.split(' '));
        let verb = matches.and_then(|matches| Verb::from_arg_matches(&matches));
        verb.map(|verb| verb.call).map_err(|error| error.to_string())
    }

    #[test]
    fn words_and_flags_become_arguments() {
        for (line, arguments) in [
            ("goto https://a.test", json!({ "url": "https://a.test" })),
            (
                "click e6 --button right --force",
                json!({ "ref": "e6", "button": "right", "force": true }),
            ),
            (
                "click @save --modifiers Shift --modifiers Alt",
                json!({ "named": "save", "modifiers": ["Shift", "Alt"] }),
            ),
            ("click 10,20.5 --tab-id 7", json!({ "coords": { "x": 10.0, "y": 20.5 }, "tabId": 7 })),
            ("click a,b --mode none", json!({ "selector": "a,b", "mode": "none" })),
            ("fill e4 -5", json!({ "ref": "e4", "value": "-5" })),
            ("fill e4 ", json!({ "ref": "e4", "value": "" })),
            ("fill --selector e4 e5", json!({ "selector": "e4", "value": "e5" })),
            ("press Enter", json!({ "key": "Enter" })),
            ("press e4 Enter", json!({ "ref": "e4", "key": "Enter" })),
            ("select e3 Peru Chile", json!({ "ref": "e3", "values": ["Peru", "Chile"] })),
            (
                "choose_option e3 Peru --exact=false",
                json!({ "ref": "e3", "option": "Peru", "exact": false }),
            ),
            ("wait-for --text Done", json!({ "text": "Done" })),
            ("scroll --by 0,-400", json!({ "by": { "x": 0.0, "y": -400.0 } })),
            ("drag e1 #bin", json!({ "from": { "ref": "e1" }, "to": { "selector": "#bin" } })),
            ("double-click e1", json!({ "target": { "ref": "e1" } })),
            ("upload-file e1 a b", json!({ "ref": "e1", "paths": ["a", "b"] })),
            ("screenshot e1 a.JPG", json!({ "ref": "e1", "path": "a.JPG" })),
            ("handle-dialog dismiss", json!({ "accept": false })),
            ("set-dialog-policy accept", json!({ "mode": "accept" })),
            ("switch-tab 7", json!({ "tabId": 7 })),
            (
                "fill-form e1 a --submit e3",
                json!({ "fields": [{ "ref": "e1", "value": "a" }], "submit": { "ref": "e3" } }),
            ),
            (r#"batch [{"tool":"reload"}]"#, json!({ "calls": [{ "tool": "reload" }] })),
        ] {
            assert_eq!(parse(line).map(|call| json!(call.arguments)), Ok(arguments), "{line}");
        }
    }

    #[test]
    fn help_offers_a_point_only_where_one_works() {
        for (verb, is_offered) in [("click", true), ("extract", false)] {
            let help = command(tool_of(verb).unwrap()).render_help().to_string();
            assert_eq!(
                [help.contains("--coords"), help.contains("x,y")],
                [is_offered; 2],
                "{help}"
            );
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (line, words) in [
            ("click", "click requires a target"),
            ("fill e4", "fill requires value; write fill TARGET VALUE"),
            ("fill e4 Ada Lovelace", "does not expect \"Lovelace\""),
            ("fill-form e1 a e2", "a value for each target"),
            ("goto example.com", "needs a scheme"),
            ("click e1 --button top", "unknown variant `top`"),
            ("snapshot --max-tokens many", "max-tokens must be an integer"),
            ("snapshot --mode full", "--mode"),
            ("batch [{“tool”}]", "curly quotes"),
        ] {
            let error = parse(line).unwrap_err();
            assert!(error.contains(words), "{line}: {error}");
        }
    }

    #[test]
    fn each_row_fits_the_schema_of_its_tool() {
        for tool in TOOLS {
            let signature = signature(tool);
            let is_flat = tool.target != Targeting::Untargeted && tool.target.pointer().is_empty();
            assert_eq!(signature.has_target(), is_flat, "{}", tool.name);
            let pointers = tool.files.iter().map(|file| file.pointer());
            let pointers = pointers.chain([tool.target.pointer()]);
            let named: Vec<_> = pointers.filter_map(|it| it.split('/').nth(1)).collect();
            for name in named.iter().copied().chain(last_word(tool)) {
                assert!(signature.properties.contains_key(name), "{} {name}", tool.name);
            }
            // A path that the row leaves out would escape the file roots.
            for name in ["path", "paths"] {
                let has_path = signature.properties.contains_key(name);
                assert_eq!(named.contains(&name), has_path, "{} {name}", tool.name);
            }
        }
    }
}
