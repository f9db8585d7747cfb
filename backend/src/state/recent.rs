//! Each session's last steps in plain words, for the user to see.

use std::collections::VecDeque;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tabwire_protocol::SessionId;
use tabwire_protocol::steps::{Stage, StepReport, method_in_words};

use super::{Millis, push_bounded};

const MAX_SESSIONS: usize = 256;
const MAX_STEPS: usize = 30;

#[derive(Debug, Default)]
pub struct Recent(IndexMap<SessionId, Steps>);

#[derive(Debug, Default)]
struct Steps {
    /// Each with the host's id for it, until it has ended.
    list: VecDeque<(Option<u64>, Step)>,
    uses_tools: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub words: String,
    pub stage: Stage,
    /// How often in a row.
    pub count: u32,
    pub at: Millis,
}

impl Recent {
    /// Notes a call that is no tool's.
    pub fn note(&mut self, session: &SessionId, method: &str, now: Millis) {
        self.steps_of(session).add(None, method_in_words(method), Stage::Done, now);
    }

    pub fn report(&mut self, session: &SessionId, report: &StepReport, now: Millis) {
        let steps = self.steps_of(session);
        steps.uses_tools = true;
        steps.list.retain(|(id, _)| *id != Some(report.id));
        let is_open = matches!(report.stage, Stage::Planned | Stage::Running);
        steps.add(is_open.then_some(report.id), &report.words, report.stage, now);
    }

    /// The host has gone, so no open step will be heard of again.
    pub fn interrupt_all(&mut self) {
        for steps in self.0.values_mut() {
            steps.uses_tools = false;
            for (id, step) in &mut steps.list {
                if id.take().is_some() {
                    step.stage = Stage::Interrupted;
                }
            }
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = &SessionId> {
        self.0.keys()
    }

    /// The newest first.
    pub fn of(&self, session: &SessionId) -> impl Iterator<Item = &Step> {
        self.0.get(session).into_iter().flat_map(|steps| &steps.list).rev().map(|(_, step)| step)
    }

    /// The words for the tool that is at work.
    pub fn running(&self, session: &SessionId) -> Option<&str> {
        self.of(session).find(|step| step.stage == Stage::Running).map(|step| &*step.words)
    }

    /// Whether the session has called a tool, and so knows refs.
    pub fn uses_tools(&self, session: &SessionId) -> bool {
        self.0.get(session).is_some_and(|steps| steps.uses_tools)
    }

    fn steps_of(&mut self, session: &SessionId) -> &mut Steps {
        if self.0.len() >= MAX_SESSIONS && !self.0.contains_key(session) {
            self.0.shift_remove_index(0);
        }
        self.0.entry(session.clone()).or_default()
    }
}

impl Steps {
    fn add(&mut self, id: Option<u64>, words: &str, stage: Stage, now: Millis) {
        match self.list.back_mut() {
            Some((None, last)) if last.words == words && last.stage == stage => {
                (last.count, last.at) = (last.count.saturating_add(1), now);
            }
            _ => {
                let step = Step { words: words.to_owned(), stage, count: 1, at: now };
                push_bounded(&mut self.list, MAX_STEPS, (id, step));
            }
        }
    }
}
