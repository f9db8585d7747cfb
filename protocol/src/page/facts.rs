//! The columns of the tool table.

use std::time::Duration;

use schemars::{Schema, SchemaGenerator};

use super::{PREFIX, TOOLS, decode};
use crate::RpcError;
use crate::arguments::FileArgument;
use crate::methods::Backends;
use crate::watch::Intent;

/// The default `timeoutMs` of an action on a page.
pub const ACTION_TIMEOUT: Duration = Duration::from_secs(5);
/// The default `timeoutMs` of a tool that loads or reads a page.
pub const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
/// The default `timeoutMs` of a tool that waits for a person.
pub const USER_TIMEOUT: Duration = Duration::from_secs(300);
/// The default `timeoutMs` of a tool that goes through many pages.
pub const EXTRACT_TIMEOUT: Duration = Duration::from_secs(600);
/// The longest `timeoutMs`.
pub const MAX_TIMEOUT_MS: f64 = 3_600_000.0;
/// How long after its timeout the host may take to put a result together.
pub const RESULT_GRACE: Duration = Duration::from_secs(3);

/// One row of [`TOOLS`].
#[derive(Clone, Copy, Debug)]
pub struct ToolInfo {
    /// The name, without [`PREFIX`].
    pub name: &'static str,
    /// What it does.
    pub help: &'static str,
    /// The schema of its arguments.
    pub arguments: fn(&mut SchemaGenerator) -> Schema,
    /// The schema of its result, or a reference to it.
    pub result: fn(&mut SchemaGenerator) -> Schema,
    /// What it may change.
    pub effect: Effect,
    /// The default `timeoutMs`.
    pub timeout: Duration,
    /// What it does to the page.
    pub page_use: PageUse,
    /// What it does to the session's tabs.
    pub tab_use: TabUse,
    /// Whether it can be a step of another tool, or has steps of its own.
    pub nesting: Nesting,
    /// Whether it only waits, and so is dropped when its client leaves.
    pub ends_with_client: bool,
    /// Whether secrets are masked in its result. Masking would damage a picture or a PDF, and the
    /// steps of a batch are masked one by one.
    pub is_masked: bool,
    /// Who can carry it out.
    pub backends: Backends,
    /// Where MCP and `--help` list it.
    pub group: Group,
    /// The target that it takes.
    pub target: Targeting,
    /// What the command line takes as words, after the target and the required arguments.
    pub words: Words,
    /// The arguments that name local files.
    pub files: &'static [FileArgument],
}

impl ToolInfo {
    /// The tool of this name, with or without [`PREFIX`].
    pub fn named(name: &str) -> Result<&'static Self, RpcError> {
        let name = name.strip_prefix(PREFIX).unwrap_or(name);
        TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| decode::unknown_tool(name))
    }
}

impl PartialEq for ToolInfo {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// What a tool may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    Reads,
    /// What is shown or remembered, but none of the user's data.
    Adjusts,
    /// Whatever the user could change in the page, or a local file.
    Acts,
}

/// What a tool does to the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageUse {
    /// It shows its caller which page is there.
    Shows,
    /// It gives input, or runs its caller's script.
    Inputs,
    /// It gives input that may submit a form.
    Submits,
    /// It gives input that passes through lists or drop targets, whose texts come and go by design.
    Traverses,
    /// It answers a dialog.
    Answers,
    /// It closes the tab, or replaces its page.
    Leaves,
    /// None of these.
    Passive,
}

impl PageUse {
    /// What the back end is told, since the user's own work in the tab may forbid it.
    pub fn intent(self) -> Intent {
        match self {
            Self::Shows => Intent::Read,
            Self::Inputs | Self::Submits | Self::Traverses => Intent::Act,
            Self::Leaves => Intent::Leave,
            Self::Answers | Self::Passive => Intent::Other,
        }
    }

    /// Whether the page may react with requests of its own.
    pub fn gives_input(self) -> bool {
        self == Self::Answers || self.intent() == Intent::Act
    }
}

/// What a tool does to the session's tabs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TabUse {
    /// It stays in its tab.
    Stays,
    /// It opens a tab if the session has none.
    Opens,
    /// It makes another tab the current one.
    Switches,
    /// It closes its tab.
    Closes,
    /// Its steps may do any of these.
    Varies,
}

impl TabUse {
    /// Whether it may be a session's first call, and then ties the session to one profile.
    pub fn opens_session(self) -> bool {
        matches!(self, Self::Opens | Self::Varies)
    }
}

/// Whether a tool can be a step of another, or has steps of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// It can be a step.
    Nests,
    /// It cannot.
    Alone,
    /// It runs the steps in `calls`, and cannot be one.
    RunsCalls,
    /// It runs the step in `action`, and cannot be one.
    RunsAction,
}

/// Where MCP and `--help` list a tool. MCP lists the first two by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// What nearly every task needs.
    Common,
    /// What many tasks need.
    Standard,
    /// What few tasks need.
    Extra,
    /// The checks.
    Verify,
    /// For a page's developer.
    Debug,
}

/// The target that a tool takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Targeting {
    /// None.
    Untargeted,
    /// An element.
    Element,
    /// An element, or none.
    MaybeElement,
    /// An element, at this JSON pointer.
    ElementAt(&'static str),
    /// An element or a point.
    Point,
    /// An element, a point, or none.
    MaybePoint,
    /// An element or a point, at this JSON pointer.
    PointAt(&'static str),
}

impl Targeting {
    /// Whether `coords` may stand for an element.
    pub fn takes_point(self) -> bool {
        matches!(self, Self::Point | Self::MaybePoint | Self::PointAt(_))
    }

    /// A JSON pointer to the fields of the first target.
    pub fn pointer(self) -> &'static str {
        match self {
            Self::ElementAt(pointer) | Self::PointAt(pointer) => pointer,
            _ => "",
        }
    }
}

/// What the command line takes as words, after the target and the required arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Words {
    /// Nothing.
    Plain,
    /// This optional argument.
    Last(&'static str),
    /// `path`, if the last word ends as a picture's name does.
    Picture,
    /// Pairs of a target and a value, in place of the JSON of the required list.
    Pairs,
}

/// The table's column for [`ToolInfo::is_masked`].
pub(super) enum Masking {
    Masked,
    Unmasked,
}
