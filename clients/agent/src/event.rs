//! What a run tells its owner as it goes.

use std::sync::Arc;

use crate::browser::BrowserState;
use crate::history::History;
use crate::{Action, ActionResult, AgentOutput};

pub type Listener = Arc<dyn Fn(&Event<'_>) + Send + Sync>;

/// Something that has happened. Secrets in it are masked, but its texts may be a page's.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The model has chosen a step's actions, and none has run yet.
    Step {
        /// From 1.
        number: usize,
        /// What the model saw.
        state: &'a BrowserState,
        /// What it chose.
        output: &'a AgentOutput,
        /// Of all calls so far.
        usage: Usage,
    },
    /// An action has run, failed or been skipped.
    Acted {
        /// The action.
        action: &'a Action,
        /// What came of it.
        result: &'a ActionResult,
    },
    /// A wait, a fallback or a failure that the run outlives, in words.
    Notice(&'a str),
    /// What a replay has read today, whole: a page as Markdown, a list of options, or a file's path.
    Data(&'a str),
    /// The model has ended the task, with or without success.
    Done(&'a History),
}

/// Tokens as the providers count them, or as estimated where they do not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Sent to models.
    pub input_tokens: usize,
    /// Those of the input tokens that a provider says came from its cache.
    pub cached_tokens: usize,
    /// Written by them.
    pub output_tokens: usize,
}
