//! The agent: a run of steps, each of which reads the page, asks the model and acts.

mod acting;
mod advice;
mod builder;
mod deciding;
mod recalling;
mod repeats;
mod state;
mod step;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;
use tabwire_files::save::Kind;
use tabwire_sdk::{KeepStatus, TabId};

pub use self::builder::Builder;
pub use self::state::AgentState;
use crate::browser::BrowserContext;
use crate::controller::{Controller, RunContext};
use crate::export::Export;
use crate::history::History;
use crate::memory::Memory;
use crate::model::{Caller, Model};
use crate::outputs::{self, Outputs};
use crate::{Action, Control, Error, Event, MessageManager, Settings, Usage, files};

type StopCheck = Box<dyn Fn() -> BoxFuture<'static, bool> + Send + Sync>;

/// Carries out tasks in one session's tabs.
pub struct Agent {
    settings: Settings,
    controller: Controller,
    run: Arc<RunContext>,
    model: Arc<dyn Model>,
    planner: Option<Arc<dyn Model>>,
    summariser: Arc<dyn Model>,
    state: AgentState,
    memory: Memory,
    /// What the memory has brought back for this step.
    recalled: String,
    /// How many past steps the last call had room for.
    steps_sent: usize,
    capabilities: deciding::Capabilities,
    repeats: repeats::Repeats,
    initial_actions: Vec<Action>,
    stop_check: Option<StopCheck>,
    outputs: Mutex<Outputs>,
    /// The session had these before the agent came.
    earlier_tabs: Vec<TabId>,
    notifications: tabwire_sdk::Notifications,
}

/// Where a step is in its run.
#[derive(Clone, Copy, Debug)]
pub struct StepInfo {
    /// From 1.
    pub step_number: usize,
    /// How many the run may take.
    pub max_steps: usize,
}

impl StepInfo {
    /// In the last step the model can only end the task.
    pub fn is_last_step(&self) -> bool {
        self.step_number >= self.max_steps
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Ending {
    /// The model says that the task is complete, and any validation agrees.
    #[strum(to_string = "The task is done")]
    Succeeded,
    /// The model says that it could not complete the task.
    #[strum(to_string = "The model could not complete the task")]
    GaveUp,
    /// It was stopped.
    #[strum(to_string = "Stopped before the task was done")]
    Stopped,
    /// It used all its steps.
    #[strum(to_string = "The task was not done within the limit of steps")]
    OutOfSteps,
    /// Too many steps in a row failed.
    #[strum(to_string = "The task was given up after too many failed steps in a row")]
    TooManyFailures,
    /// It kept doing the same on the same page.
    #[strum(to_string = "The task was given up because the model kept repeating itself")]
    Stuck,
}

impl Agent {
    /// Takes steps until the task ends, and writes the files that the settings ask for.
    pub async fn run(&mut self, max_steps: usize) -> Result<Ending, Error> {
        self.run_with(max_steps, async |_| {}, async |_| {}).await
    }

    /// [`run`](Self::run), with a hook before and after each step.
    pub async fn run_with(
        &mut self,
        max_steps: usize,
        mut on_step_start: impl AsyncFnMut(&mut Self),
        mut on_step_end: impl AsyncFnMut(&mut Self),
    ) -> Result<Ending, Error> {
        let steps = async {
            self.state.consecutive_failures = 0;
            self.run_initial_actions().await?;
            for step_number in 1..=max_steps {
                on_step_start(self).await;
                let ending = self.step(Some(StepInfo { step_number, max_steps })).await?;
                on_step_end(self).await;
                if let Some(ending) = ending {
                    return Ok(ending);
                }
            }
            Ok(if self.control().is_stopped() { Ending::Stopped } else { Ending::OutOfSteps })
        };
        let outcome = match steps.await {
            Err(Error::Stopped) => Ok(Ending::Stopped),
            outcome => outcome,
        };
        let saved = self.conclude(&outcome);
        self.memory.conclude(&self.state.history, &self.run.caller).await;
        outcome.and_then(|ending| saved.map(|()| ending))
    }

    /// Gives a follow-up task, for the next run. The model keeps what it knows.
    pub fn add_new_task(&mut self, task: &str) {
        let task = self.caller().secrets.masked(task);
        self.state.messages.add_task(format!("A new task takes the place of the last one: {task}"));
        self.state.history.task = task;
        (self.state.consecutive_failures, self.state.last_plan) = (0, None);
        self.repeats = repeats::Repeats::default();
        self.control().restart();
    }

    /// What pauses, resumes and stops it.
    pub fn control(&self) -> &Control {
        &self.caller().control
    }

    /// Its tabs.
    pub fn browser(&self) -> &BrowserContext {
        &self.run.browser
    }

    /// Its steps so far.
    pub fn history(&self) -> &History {
        &self.state.history
    }

    /// All that another agent needs to go on from here.
    pub fn state(&self) -> &AgentState {
        &self.state
    }

    /// Its conversation.
    pub fn message_manager(&mut self) -> &mut MessageManager {
        &mut self.state.messages
    }

    /// The tokens of all its calls, to any model.
    pub fn usage(&self) -> Usage {
        self.caller().usage()
    }

    /// Closes the tabs that it opened. Those that the session had before stay in it.
    pub async fn close(&self) -> Result<(), Error> {
        let client = self.browser().client();
        let tabs = client.get_tabs().await?;
        let earlier = tabs.iter().filter(|tab| self.earlier_tabs.contains(&tab.id));
        let keep: Vec<_> = earlier.map(|tab| (tab.id, KeepStatus::Handoff)).collect();
        Ok(client.finalize_tabs(&keep).await?)
    }

    fn caller(&self) -> &Caller {
        &self.run.caller
    }

    /// Adds any failure to the history as its last item, and writes the files.
    fn conclude(&mut self, outcome: &Result<Ending, Error>) -> Result<(), Error> {
        let failure = match outcome {
            Ok(Ending::Succeeded | Ending::GaveUp) => None,
            Ok(ending) => Some(ending.to_string()),
            Err(error) => Some(self.caller().secrets.masked(&error.to_string())),
        };
        match failure {
            Some(failure) => self.state.history.push_ending(failure, &self.run.browser.state()),
            None => (self.caller().listener)(&Event::Done(self.history())),
        }
        let (history, settings) = (self.history(), &self.settings);
        let has_pictures = history.screenshots().any(|picture| picture.is_some());
        let gif = settings.save_gif_path.as_deref();
        if gif.is_some() && !has_pictures {
            self.caller().notice("No GIF is written, since no step has a screenshot.");
        }
        let exports = [
            (settings.save_report_path.as_deref(), Export::Report),
            (settings.save_playwright_script_path.as_deref(), Export::Script),
            (gif.filter(|_| has_pictures), Export::Gif),
        ];
        let mut saved = self.save();
        for (path, export) in exports.into_iter().filter_map(|(path, it)| Some((path?, it))) {
            let bytes = export.render(history, path);
            saved = saved.and(bytes.and_then(|bytes| self.write(path, export.kind(), &bytes)));
        }
        let has_succeeded = saved.is_ok() && matches!(outcome, Ok(Ending::Succeeded));
        let notices = self.outputs().conclude(has_succeeded, history)?;
        notices.iter().for_each(|notice| self.caller().notice(notice));
        saved
    }

    fn save(&self) -> Result<(), Error> {
        if let Some(path) = &self.settings.save_history_path {
            self.write(path, outputs::HISTORY, &files::to_json(path, self.history())?)?;
        }
        if let Some(path) = &self.settings.save_state_path {
            self.write(path, outputs::STATE, &files::to_json(path, &self.state)?)?;
        }
        Ok(())
    }

    fn write(&self, path: &Path, kind: Kind, bytes: &[u8]) -> Result<(), Error> {
        self.outputs().write(path, kind, self.history(), bytes)
    }

    fn outputs(&self) -> MutexGuard<'_, Outputs> {
        self.outputs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
