//! Tells the user what a session is doing, in plain words.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Deserialize;
use serde_json::Value;
use tabwire_protocol::page::{Batch, FillForm, Tool};
use tabwire_protocol::policy::{Write, WriteVerdict};
use tabwire_protocol::steps::{Stage, StepReport, in_words};

use crate::session::Session;

/// One call of a tool.
pub struct Step<'s> {
    session: &'s Session,
    id: u64,
    tool: &'s str,
    arguments: &'s Value,
    targets: RefCell<Vec<String>>,
    /// What became of a write that it caused and that has not been sent.
    unsent: Cell<Option<WriteVerdict>>,
}

pub fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl<'s> Step<'s> {
    pub fn begin(session: &'s Session, tool: &'s str, arguments: &'s Value) -> Self {
        let step = Self {
            session,
            id: next_id(),
            tool,
            arguments,
            targets: RefCell::default(),
            unsent: Cell::default(),
        };
        step.report(Stage::Running);
        step
    }

    /// A step is named after its first target, and a form after all of its own.
    pub fn note_target(&self, name: Option<String>) {
        let Some(name) = name else { return };
        let name = self.session.secrets.borrow().mask(&name);
        let mut targets = self.targets.borrow_mut();
        if targets.is_empty() || (self.tool == FillForm::NAME && !targets.contains(&name)) {
            targets.push(name);
            drop(targets);
            self.report(Stage::Running);
        }
    }

    pub fn note_result(&self, result: &Value) {
        let writes = Vec::<Write>::deserialize(&result["writes"]).unwrap_or_default();
        let caused = writes.iter().filter(|write| write.background != Some(true));
        self.unsent.set(caused.map(|write| write.verdict).find(|it| *it != WriteVerdict::Sent));
    }

    pub fn report(&self, stage: Stage) {
        // Its calls are steps of their own.
        if self.tool == Batch::NAME {
            return;
        }
        let words = |stage| {
            in_words(self.tool, self.arguments, Some(&self.targets.borrow().join(", ")), stage)
        };
        let words = match self.unsent.get().filter(|_| stage == Stage::Failed) {
            Some(verdict) => format!("{}: its change was {verdict}", words(Stage::Planned)),
            None => words(stage),
        };
        let words = self.session.secrets.borrow().mask_text(&words);
        self.session.backend.report_step(StepReport { id: self.id, words, stage });
    }
}
