//! A routine's file, which is TOML that a person may edit.

mod check;
mod inputs;
pub(crate) mod list;
pub(crate) mod template;
mod write;

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tabwire_sdk::page::{Button, Modifier};

pub(crate) use self::check::require_web_url;
pub(crate) use self::inputs::text_of;
pub use self::inputs::{Input, InputType, Values, name_of};
use crate::Error;
use crate::engine::Kind;
use crate::engine::compare::text::without_query;

const VERSION: u32 = 1;

/// The statuses that an entry of `sends` may have.
pub(crate) const GOOD_STATUS: Range<u16> = 200..400;

/// A chore, as steps that check their own effects.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Routine {
    /// That of its file.
    pub name: String,
    /// What it does, for people and models.
    pub description: String,
    /// What a run is given.
    pub inputs: Vec<Input>,
    /// In order.
    pub steps: Vec<Step>,
}

/// One action, and what must follow from it. Its texts are templates.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The tool.
    pub action: Action,
    /// Its element.
    pub target: Option<Target>,
    /// What `navigate` loads.
    pub url: Option<String>,
    /// What `press` presses.
    pub key: Option<String>,
    /// What is entered, chosen, uploaded, answered, waited for or asked.
    pub value: Option<String>,
    /// For a click with another button than the left.
    pub button: Option<Button>,
    /// For a double click.
    pub click_count: Option<u8>,
    /// The keys that are held for a click.
    pub modifiers: Option<Vec<Modifier>>,
    /// For `switch_tab`: 1 is the routine's own tab, 2 the first that opened from it, and so on.
    pub tab: Option<usize>,
    /// The kind of dialog, unless it is `confirm`.
    pub dialog: Option<String>,
    /// What the dialog must ask.
    pub asks: Option<String>,
    /// OK or Cancel.
    pub accept: Option<bool>,
    /// Whether `extract` follows all pages.
    pub all: Option<bool>,
    /// The name of what it reads or downloads.
    pub output: Option<String>,
    /// The name of the file for that.
    pub save_as: Option<String>,
    /// The requests that must follow: an endpoint, and the status of its answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sends: Vec<String>,
    /// The endpoints of the writes that may follow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub may_send: Vec<String>,
    /// A text that the page must show afterwards.
    pub shows: Option<String>,
    /// What the page's `alert()` may say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<String>,
    /// The page that it must lead to. Without this, the tab must stay on its page.
    pub lands_on: Option<String>,
    /// Whether its tab must close.
    pub closes_tab: Option<bool>,
}

/// The tools that a step may use.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    #[default]
    Navigate,
    GoBack,
    Reload,
    Click,
    Hover,
    Fill,
    Type,
    ChooseOption,
    Select,
    Press,
    UploadFile,
    HandleDialog,
    SwitchTab,
    WaitFor,
    AskUser,
    Read,
    Extract,
}

/// What an element is known by. It must have all that is given, and be the only such one.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// Its role in a snapshot.
    pub role: Option<String>,
    /// Its name there.
    pub name: Option<String>,
    /// Texts that tell its row from the neighbours.
    pub row: Option<Vec<String>>,
    /// The heading above it.
    pub heading: Option<String>,
    /// The first text of its dialog. Without this, it is in none.
    pub dialog: Option<String>,
    /// All that its dialog must say.
    pub question: Option<String>,
    /// The name of its frame.
    pub frame: Option<String>,
    /// Its test id, id or name, such as `name=email`.
    pub attribute: Option<String>,
    /// Where it links to.
    pub link: Option<String>,
    /// Whether a toggle button is on before the click.
    pub was_on: Option<bool>,
    /// Its place, if only that tells it from others.
    pub xpath: Option<String>,
    /// How many such others there are.
    pub twins: Option<usize>,
    /// In place of all the rest, a selector of the agent loop.
    pub selector: Option<String>,
}

impl Action {
    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Navigate | Self::GoBack | Self::Reload => Kind::Load,
            Self::Click | Self::Press => Kind::Trigger,
            Self::Fill | Self::Type | Self::ChooseOption | Self::Select => Kind::Entry,
            Self::UploadFile => Kind::Entry,
            Self::HandleDialog => Kind::Answer,
            Self::Read | Self::Extract => Kind::Reading,
            Self::WaitFor | Self::SwitchTab => Kind::Wait,
            Self::AskUser => Kind::Handover,
            Self::Hover => Kind::Other,
        }
    }
}

impl Step {
    pub(crate) fn has_secret(&self) -> bool {
        self.value.as_deref().is_some_and(tabwire_secrets::has_placeholder)
    }
}

impl Routine {
    /// The names of the secrets that it types.
    pub fn secrets(&self) -> BTreeSet<&str> {
        let values = self.steps.iter().filter_map(|step| step.value.as_deref());
        values.flat_map(tabwire_secrets::names_in).collect()
    }

    /// The pages on which it types them.
    pub fn pages_with_secrets(&self) -> impl Iterator<Item = &str> {
        let mut page = "";
        self.steps.iter().filter_map(move |step| {
            let found = step.has_secret().then_some(page);
            page = step.lands_on.as_deref().or(step.url.as_deref()).unwrap_or(page);
            found
        })
    }

    /// Refuses to run without one of them.
    pub fn require_secrets<'n>(&self, given: impl Iterator<Item = &'n str>) -> Result<(), Error> {
        let given: BTreeSet<_> = given.collect();
        match self.secrets().into_iter().find(|name| !given.contains(name)) {
            Some(name) => Err(Error::Invalid(format!(
                "{} was not run: it types the secret {name}, which no --secrets-file gives.",
                self.name
            ))),
            None => Ok(()),
        }
    }

    /// The names of its outputs.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| step.output.as_deref())
    }

    /// Its description, or else where it works.
    pub fn summary(&self) -> String {
        let start = self.steps.first().and_then(|step| step.url.as_deref()).unwrap_or_default();
        match self.description.trim() {
            "" => format!("Does a recorded chore at {}", without_query(start)),
            description => description.to_owned(),
        }
    }
}

/// An entry of `sends` as its endpoint and its status.
pub(crate) fn split_status(entry: &str) -> Option<(&str, u16)> {
    let (endpoint, status) = entry.trim().rsplit_once(' ')?;
    Some((endpoint.trim(), status.parse().ok().filter(|status| GOOD_STATUS.contains(status))?))
}
