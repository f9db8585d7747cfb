//! What the engine repeats: actions, each with what was known of it when it was shown.

use crate::Error;
use crate::effects::Effects;
use crate::element::RecordedElement;

/// What an action can do, as far as that decides what is recorded of it and compared later.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// A click, a key, a drag or a page's tool, which may send what was entered.
    Trigger,
    /// Gives a field a text, an option or a file.
    Entry,
    /// Answers a JavaScript dialog.
    Answer,
    /// Loads a page.
    Load,
    /// Has data as its result.
    Reading,
    /// Gives the page time.
    Wait,
    /// Leaves the tab to the person.
    Handover,
    /// None of these.
    #[default]
    Other,
}

impl Kind {
    /// Whether a write that follows it is taken for its doing.
    pub fn is_input(self) -> bool {
        matches!(self, Self::Trigger | Self::Entry | Self::Answer)
    }

    /// Whether what follows it is compared.
    pub fn is_watched(self) -> bool {
        self.is_input() || self == Self::Load
    }
}

/// One recorded action.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// What messages call it. Actions that were chosen for the same reading of a page share one.
    pub number: usize,
    /// The action's name.
    pub action: String,
    /// What it can do.
    pub kind: Kind,
    /// Whether it is a click on its element.
    pub is_click: bool,
    /// What it enters.
    pub text: Option<String>,
    /// What it loads.
    pub url: Option<String>,
    /// The place of the tab that it is about, among [`RecordedPage::tabs`].
    pub tab: Option<usize>,
    /// Whether it needs an element, and one to drop that on.
    pub needs: [bool; 2],
    /// Its element.
    pub element: Option<RecordedElement>,
    /// The page before it.
    pub page: RecordedPage,
    /// The page that was seen next, if nothing but reading came between.
    pub next_page: Option<RecordedPage>,
    /// `None` if the record does not say, as browser-use's does not.
    pub effects: Option<Effects>,
    /// Whether `effects` lists every write that it may send, as a routine does.
    pub is_exact: bool,
    /// The pattern of a text that the page must show afterwards.
    pub shows: Option<String>,
    /// What followed, in words.
    pub details: String,
    /// Its result in words, which may name its element.
    pub result: String,
    /// What a model said that it was for.
    pub goal: String,
}

/// What is known of a page as it was.
#[derive(Clone, Debug, Default)]
pub struct RecordedPage {
    /// Its URL.
    pub url: String,
    /// Those of the session's tabs.
    pub tabs: Vec<String>,
    /// Its messages that told of a failure, if they were recorded.
    pub alerts: Option<Vec<String>>,
}

/// A step among the others.
#[derive(Clone, Copy)]
pub struct Position<'p> {
    /// The steps before it.
    pub before: &'p [Step],
    /// The step.
    pub step: &'p Step,
    /// The steps after it.
    pub after: &'p [Step],
}

/// Each step among the others.
pub fn positions(steps: &[Step]) -> impl Iterator<Item = Position<'_>> {
    steps.iter().enumerate().map(|(place, step)| Position {
        before: &steps[..place],
        step,
        after: &steps[place + 1..],
    })
}

/// What messages call the step of this number. What comes before a model's first turn has none.
pub fn step_in_words(number: usize) -> String {
    if number == 0 { "the start".to_owned() } else { format!("step {number}") }
}

impl Step {
    /// What a message calls the time that it was shown.
    pub fn origin(&self) -> &'static str {
        if self.is_exact { "the recording" } else { "the run" }
    }

    /// The error that ends a run here.
    pub fn stop(&self, cause: &str) -> Error {
        Error::Step { step: self.number, action: self.action.clone(), cause: cause.to_owned() }
    }
}

impl<'p> Position<'p> {
    /// The step's place among all, from 0.
    pub fn place(self) -> usize {
        self.before.len()
    }

    /// The actions since the run last saw the page. What it knew of this one's element is older.
    pub fn since_page(self) -> impl Iterator<Item = &'p Step> {
        let same_item = self.before.iter().filter(move |other| other.number == self.step.number);
        same_item.filter(|other| other.kind.is_input())
    }

    /// The next action that does more than look.
    pub fn next(self) -> Option<&'p Step> {
        self.after.iter().find(|step| step.kind.is_watched())
    }

    /// The last such action before it.
    pub fn previous(self) -> Option<&'p Step> {
        self.before.iter().rfind(|step| step.kind.is_watched())
    }
}
