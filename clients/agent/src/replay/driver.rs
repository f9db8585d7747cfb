//! Carries a history's actions out for the engine, through the controller.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use tabwire_routine::Error;
use tabwire_routine::engine::{Aim, Driver, Performed, Position};
use tabwire_sdk::Client;

use super::Replay;
use crate::browser::{Alteration, BrowserState};
use crate::controller::{ActionContext, Kind};
use crate::{Action, ActionResult, Event};

pub struct Repeating<'r> {
    replay: &'r Replay,
    /// One for each of the engine's steps.
    actions: Vec<Action>,
    results: Mutex<Vec<ActionResult>>,
}

impl<'r> Repeating<'r> {
    pub fn new(replay: &'r Replay, actions: Vec<Action>) -> Self {
        Self { replay, actions, results: Mutex::default() }
    }

    pub fn into_results(self) -> Vec<ActionResult> {
        self.results.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, result: ActionResult) {
        self.results.lock().unwrap_or_else(PoisonError::into_inner).push(result);
    }
}

impl Driver for Repeating<'_> {
    fn client(&self) -> &Client {
        self.replay.run.browser.client()
    }

    async fn read(&self, is_whole: bool) -> Result<Arc<BrowserState>, Error> {
        Ok(Arc::new(self.replay.run.browser.read((!is_whole).then_some(0)).await?))
    }

    async fn altered_fields(&self) -> Vec<Alteration> {
        self.replay.run.browser.altered_fields().await
    }

    async fn perform(
        &self,
        at: Position<'_>,
        aim: Aim,
        state: &Arc<BrowserState>,
    ) -> Result<Performed, Error> {
        let mut action = self.actions.get(at.place()).ok_or(Error::Stopped)?.clone();
        for (key, index) in [("index", aim.index), ("target_index", aim.drop_index)] {
            index.into_iter().for_each(|index| action.params[key] = index.into());
        }
        let context = ActionContext::new(&self.replay.run, state);
        let result = self.replay.options.controller.run(&action, context).await;
        if let Some(text) = &result.extracted_content
            && result.error.is_none()
            && at.step.kind == Kind::Reading
        {
            self.replay.emit(&Event::Data(text));
        }
        let performed = Performed { error: result.error.clone(), effects: result.effects.clone() };
        self.keep(result);
        Ok(performed)
    }

    fn on_download(&self, _: Position<'_>, path: PathBuf) -> Result<(), Error> {
        self.replay.emit(&Event::Data(&format!("Downloaded: {}", path.display())));
        Ok(())
    }

    fn on_warning(&self, warning: &str) {
        self.replay.emit(&Event::Notice(warning));
    }

    fn on_skipped(&self, at: Position<'_>, cause: String) {
        let result = ActionResult::failed(cause);
        if let Some(action) = self.actions.get(at.place()) {
            self.replay.emit(&Event::Acted { action, result: &result });
        }
        self.keep(result);
    }

    async fn while_paused(&self) {
        self.replay.control().while_paused().await;
    }

    async fn stopped(&self) {
        self.replay.control().stopped().await;
    }
}
