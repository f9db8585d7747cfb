//! The number that a step has in the terminal, the conversation and every export.

use super::{History, HistoryItem};

/// Where an item of a history is in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum StepNumber {
    /// An initial action.
    Start,
    /// The model's turns count from 1.
    #[strum(to_string = "Step {0}")]
    Step(usize),
    /// It only says why a run ended.
    End,
}

impl History {
    /// Its items with their numbers. They are counted here, since browser-use's begin at 2.
    pub fn numbered(&self) -> impl Iterator<Item = (StepNumber, &HistoryItem)> {
        let mut turns = 0;
        self.history.iter().map(move |item| match (item.metadata, &item.model_output) {
            (Some(metadata), _) if metadata.step_number == 0 => (StepNumber::Start, item),
            (None, None) => (StepNumber::End, item),
            _ => {
                turns += 1;
                (StepNumber::Step(turns), item)
            }
        })
    }
}
