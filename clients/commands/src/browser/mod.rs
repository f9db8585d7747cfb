//! The browser commands, which Open Browser Use also has. This one declaration gives the command,
//! the plan's action and the MCP tool.

mod perform;

use clap::ArgAction;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use strum::VariantArray;
use tabwire_protocol::methods::{self as m, Method};
use tabwire_sdk::RpcError;
use tabwire_sdk::page::{self, Effect, ToolInfo};

use crate::signature::{Signature, plain_schema};
use crate::tools::ToolCall;
use crate::values::{parse_json, parse_object, parse_url};

#[derive(
    Clone, Debug, PartialEq, clap::Subcommand, Deserialize, JsonSchema, strum::EnumDiscriminants,
)]
#[strum_discriminants(name(Name), derive(strum::IntoStaticStr, strum::VariantArray))]
#[strum_discriminants(strum(serialize_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Check that the extension answers
    Ping {},
    /// Describe the extension
    Info {},
    /// List the session's tabs
    Tabs {},
    /// List all tabs, most recently used first
    UserTabs {},
    /// Search the browsing history
    History {
        /// Words to look for in URLs and titles
        #[arg(long, allow_hyphen_values = true)]
        query: Option<String>,
        /// The most entries to return: 100 by default
        #[arg(long)]
        limit: Option<u32>,
        /// The earliest visit, such as 2026-05-01
        #[arg(long, value_name = "DATE")]
        from: Option<String>,
        /// The latest visit
        #[arg(long, value_name = "DATE")]
        to: Option<String>,
    },
    /// Open a background tab in the session
    OpenTab {
        /// Start loading this URL
        #[arg(long, value_parser = parse_url)]
        url: Option<String>,
    },
    /// Start loading a URL in a tab
    Navigate {
        /// The tab
        #[arg(long, value_name = "ID", required = true)]
        tab_id: Option<i32>,
        /// The URL
        #[arg(long, value_parser = parse_url)]
        url: String,
    },
    /// Wait until a tab's page has loaded
    WaitLoad {
        /// The tab
        #[arg(long, value_name = "ID", required = true)]
        tab_id: Option<i32>,
        /// How far
        #[arg(long)]
        state: Option<Loaded>,
    },
    /// Get a page's title, URL and whole text, which is untrusted
    PageInfo {
        /// The tab
        #[arg(long, value_name = "ID", required = true)]
        tab_id: Option<i32>,
    },
    /// Take one of the user's tabs into the session
    ClaimTab {
        /// The tab
        #[arg(long, value_name = "ID")]
        tab_id: i32,
    },
    /// Set the title of the session's tab group
    NameSession {
        /// The title
        #[arg(long, allow_hyphen_values = true)]
        name: String,
    },
    /// Close the session's tabs, and give claimed ones back
    FinalizeTabs {
        /// The tabs to keep, such as '[{"tabId":7,"status":"handoff"}]'
        #[arg(long, value_name = "JSON", value_parser = parse_json)]
        #[serde(default)]
        #[schemars(
            with = "Vec<m::Keep>",
            description = "The tabs to keep: a handoff for work that goes on, a deliverable for the user"
        )]
        keep: Option<Value>,
    },
    /// Detach from the session's tabs, and leave them open
    TurnEnded {},
    /// Send one CDP command
    Cdp {
        /// The command, such as Runtime.evaluate
        #[arg(long)]
        method: String,
        /// The tab
        #[arg(long, value_name = "ID")]
        tab_id: Option<i32>,
        /// The command's parameters
        #[arg(long, value_name = "JSON", default_value = "{}", value_parser = parse_object)]
        #[serde(default)]
        params: Map<String, Value>,
    },
    /// Move the drawn cursor; this sends no input
    #[command(allow_negative_numbers = true)]
    MoveMouse {
        /// The tab
        #[arg(long, value_name = "ID", required = true)]
        tab_id: Option<i32>,
        /// CSS pixels from the left
        #[arg(long, default_value_t = 0.0)]
        x: f64,
        /// CSS pixels from the top
        #[arg(long, default_value_t = 0.0)]
        y: f64,
        /// Return only once the cursor is there, as by default
        #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        #[serde(skip)]
        wait: Option<bool>,
    },
    /// Return the file chooser that a tab has opened, or wait for one
    WaitFileChooser {
        /// The tab
        #[arg(long, value_name = "ID", required = true)]
        tab_id: Option<i32>,
    },
    /// Answer a file chooser
    SetFileChooserFiles {
        /// The chooser
        #[arg(long, value_name = "ID")]
        file_chooser_id: String,
        /// Paths
        #[arg(
            long = "file",
            value_name = "PATH",
            required = true,
            help = "A file; repeat the flag, or separate paths with commas"
        )]
        files: Vec<String>,
    },
    /// Wait until a download is whole, and say where it is
    DownloadPath {
        /// From an action's result
        #[arg(long, value_name = "ID")]
        download_id: String,
    },
    /// Call any method
    Call {
        /// The method, such as getTabs or page.reload
        #[arg(long)]
        method: String,
        /// Its parameters; session_id and turn_id are added
        #[arg(long, value_name = "JSON", default_value = "{}", value_parser = parse_object)]
        #[serde(default)]
        params: Map<String, Value>,
    },
}

impl Name {
    /// The command's effect, and the arguments that a plan may give as words, in order.
    fn facts(self) -> (Effect, &'static [&'static str]) {
        match self {
            Self::Ping | Self::Info | Self::Tabs | Self::UserTabs => (Effect::Reads, &[]),
            Self::PageInfo | Self::WaitFileChooser => (Effect::Reads, &[]),
            Self::History => (Effect::Reads, &["query"]),
            Self::WaitLoad => (Effect::Reads, &["state"]),
            Self::DownloadPath => (Effect::Reads, &["download_id"]),
            Self::OpenTab => (Effect::Adjusts, &["url"]),
            Self::ClaimTab => (Effect::Adjusts, &["tab_id"]),
            Self::NameSession => (Effect::Adjusts, &["name"]),
            Self::TurnEnded => (Effect::Adjusts, &[]),
            Self::MoveMouse => (Effect::Adjusts, &["x", "y"]),
            Self::Navigate => (Effect::Acts, &["url"]),
            Self::FinalizeTabs => (Effect::Acts, &["keep"]),
            Self::SetFileChooserFiles => (Effect::Acts, &["file_chooser_id", "files"]),
            Self::Cdp | Self::Call => (Effect::Acts, &["method", "params"]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[schemars(!try_from)]
#[value(rename_all = "lower")]
pub enum Loaded {
    Load,
    DomContentLoaded,
}

impl TryFrom<String> for Loaded {
    type Error = String;

    fn try_from(state: String) -> Result<Self, String> {
        clap::ValueEnum::from_str(&state, true)
            .map_err(|_| format!("unsupported load state {state:?}; use load or domcontentloaded"))
    }
}

/// A command, as plans and MCP know it.
#[derive(Debug)]
pub struct Declared {
    pub name: &'static str,
    pub help: String,
    pub effect: Effect,
    pub signature: Signature,
    /// The arguments that may be given as words, in order.
    pub words: &'static [&'static str],
}

pub fn declared() -> Vec<Declared> {
    let schema = plain_schema(Command::json_schema);
    let declare = |command: &Name| {
        let (name, (effect, words)) = (<&'static str>::from(*command), command.facts());
        let variant =
            schema["oneOf"].as_array()?.iter().find(|variant| variant["required"][0] == name)?;
        let help = variant["description"].as_str()?.to_owned();
        Some(Declared {
            name,
            help,
            effect,
            words,
            signature: Signature::from_object(&variant["properties"][name]),
        })
    };
    Name::VARIANTS.iter().filter_map(declare).collect()
}

impl Declared {
    /// Whether an unknown argument is passed over, as Open Browser Use did. A misspelt `keep` is
    /// not, since it would close the tabs that were to stay.
    pub fn is_lenient(&self) -> bool {
        !self.signature.properties.contains_key("keep")
    }

    /// The command with these arguments, if nothing is wrong with it that can be seen from here.
    pub fn command(&self, arguments: Map<String, Value>) -> Result<Command, String> {
        let arguments = self.signature.normalize(arguments)?;
        if let Some(Value::String(url)) = arguments.get("url") {
            parse_url(url).map_err(|cause| format!("{url:?} is no URL: {cause}"))?;
        }
        let command = serde_path_to_error::deserialize(json!({ self.name: arguments }));
        // The path starts with the command's own name.
        let command = command.map_err(|error| match error.path().iter().nth(1) {
            Some(argument) => format!("{argument}: {}", error.inner()),
            None => error.inner().to_string(),
        })?;
        if let Command::FinalizeTabs { keep } = &command {
            let params = json!({ "session_id": "", "turn_id": "", "keep": keep });
            m::check(m::FinalizeTabs::NAME, &params.to_string())
                .map_err(|error| error.to_string())?;
        }
        Ok(command)
    }
}

impl Command {
    pub fn effect(&self) -> Effect {
        Name::from(self).facts().0
    }

    /// The tab, for a command that cannot do without one.
    pub fn needed_tab(&mut self) -> Option<&mut Option<i32>> {
        match self {
            Self::Navigate { tab_id, .. }
            | Self::WaitLoad { tab_id, .. }
            | Self::PageInfo { tab_id }
            | Self::MoveMouse { tab_id, .. }
            | Self::WaitFileChooser { tab_id } => Some(tab_id),
            Self::Cdp { tab_id, method, .. } if method != m::ExecuteCdp::<Value>::GET_TARGETS => {
                Some(tab_id)
            }
            _ => None,
        }
    }

    /// The tool that a `call` names, checked as if it had been called by its own name.
    pub fn tool_call(&self) -> Result<Option<ToolCall>, RpcError> {
        let Self::Call { method, params } = self else { return Ok(None) };
        if !method.starts_with(page::PREFIX) {
            return Ok(None);
        }
        let (ids, arguments): (Map<_, _>, Map<_, _>) = params
            .clone()
            .into_iter()
            .partition(|(name, _)| name == "session_id" || name == "turn_id");
        let call = ToolCall::checked(ToolInfo::named(method)?, arguments);
        let mut call = call.map_err(RpcError::invalid_params)?;
        call.arguments.extend(ids);
        Ok(Some(call))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_declared_with_words_that_it_has() {
        let commands = plain_schema(Command::json_schema)["oneOf"].as_array().unwrap().len();
        assert_eq!(declared().len(), commands);
        for Declared { signature, words, .. } in declared() {
            assert!(words.iter().all(|word| signature.properties.contains_key(*word)), "{words:?}");
        }
    }
}
