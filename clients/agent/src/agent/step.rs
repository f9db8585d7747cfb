//! One step, from reading the page to saving the history.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tabwire_report::terminal::quote;
use tabwire_sdk::{ErrorKind, Notification};
use tokio::task::coop::unconstrained;

use super::{Agent, Ending, StepInfo};
use crate::browser::BrowserState;
use crate::controller::DONE;
use crate::history::{HistoryItem, StepMetadata, now};
use crate::model::{ModelError, Role};
use crate::{ActionResult, AgentBrain, AgentOutput, Error, Event};

/// The browser tells no client when its user resumes.
const PAUSE_POLL: Duration = Duration::from_millis(500);

impl Agent {
    /// Reads the page, asks the model and acts. Returns an ending if no step should follow.
    pub async fn step(&mut self, info: Option<StepInfo>) -> Result<Option<Ending>, Error> {
        match self.take_step(info).await {
            Err(Error::Stopped) => Ok(Some(Ending::Stopped)),
            outcome => outcome,
        }
    }

    async fn take_step(&mut self, info: Option<StepInfo>) -> Result<Option<Ending>, Error> {
        self.run_initial_actions().await?;
        let (started, tokens_before) = (now(), self.usage());
        self.summarise_if_due().await?;
        let (seen, decision) = loop {
            let seen = self.observe().await?;
            self.note_complaints(&seen);
            self.take_user_notes();
            self.recall(&seen).await;
            self.plan_if_due(&seen, info).await?;
            let decision = self.decide(&seen, info).await;
            // Whoever paused may change the page, so what was chosen for it no longer holds.
            if !self.control().is_paused() {
                break (seen, decision);
            }
        };
        let (output, results) = match decision {
            Ok(output) => {
                let (number, usage) = (self.state.n_steps, self.usage());
                (self.caller().listener)(&Event::Step {
                    number,
                    state: &seen,
                    output: &output,
                    usage,
                });
                let results = self.act_in_step(&output, &seen, info).await;
                (Some(output), results)
            }
            Err(Error::Model(error)) if error.is_bad_reply() => {
                (None, vec![self.report_bad_reply(&error)])
            }
            Err(error) => return Err(error),
        };
        let repeats = output.as_ref().map_or(0, |output| self.repeats.note(&seen, &output.action));
        let has_failed = results.first().is_some_and(|first| first.error.is_some());
        let failures = &mut self.state.consecutive_failures;
        *failures = if has_failed { failures.saturating_add(1) } else { 0 };
        let verdict = results.iter().find(|result| result.is_done).map(|result| result.success);
        let tokens = self.usage();
        let metadata = StepMetadata {
            step_start_time: started,
            step_end_time: now(),
            input_tokens: tokens.input_tokens - tokens_before.input_tokens,
            cached_tokens: Some(tokens.cached_tokens - tokens_before.cached_tokens),
            output_tokens: Some(tokens.output_tokens - tokens_before.output_tokens),
            step_number: self.state.n_steps,
        };
        self.state.n_steps = self.state.n_steps.saturating_add(1);
        self.record(output, results, &seen, metadata).await?;
        Ok(match verdict {
            Some(Some(true)) => Some(Ending::Succeeded),
            Some(_) => Some(Ending::GaveUp),
            None if self.control().is_stopped() => Some(Ending::Stopped),
            None if self.state.consecutive_failures >= self.settings.max_failures => {
                Some(Ending::TooManyFailures)
            }
            None => (repeats >= self.settings.max_repeats).then_some(Ending::Stuck),
        })
    }

    fn note_complaints(&mut self, seen: &BrowserState) {
        let Some(last) = self.state.history.history.last() else { return };
        for text in last.complaints(&seen.element_tree.failures()) {
            self.state.messages.add_to_results(&format!("The page then said {}", quote(text)));
        }
    }

    fn take_user_notes(&mut self) {
        // Tokio would otherwise end the loop early, to give other tasks a turn.
        while let Some(Some(next)) = unconstrained(self.notifications.next()).now_or_never() {
            if let Notification::UserNote(note) = next {
                let text = self.caller().secrets.masked(&note.to_string());
                self.state.messages.add(Role::User, text);
            }
        }
    }

    /// Each is a step of the history, so that a replay has it.
    pub(super) async fn run_initial_actions(&mut self) -> Result<(), Error> {
        for action in std::mem::take(&mut self.initial_actions) {
            let (started, seen) = (now(), self.observe().await?);
            let current_state =
                AgentBrain { next_goal: "Run an initial action".into(), ..AgentBrain::default() };
            let mut output = AgentOutput { current_state, action: vec![action] };
            self.caller().secrets.mask_output(&mut output);
            let results = self.act(&output.action, &seen, false).await;
            let failure = results.iter().find(|result| !result.is_ok()).map(ActionResult::summary);
            let metadata = StepMetadata {
                step_start_time: started,
                step_end_time: now(),
                ..StepMetadata::default()
            };
            self.record(Some(output), results, &seen, metadata).await?;
            match failure {
                _ if self.control().is_stopped() => return Err(Error::Stopped),
                Some(failure) => {
                    return Err(Error::InitialAction(failure.replacen("FAILED: ", "", 1)));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Waits out any pause, whether the owner's or the user's in the browser.
    pub(super) async fn observe(&self) -> Result<Arc<BrowserState>, Error> {
        let wants_picture = self.capabilities.has_vision
            || self.settings.save_gif_path.is_some()
            || (self.settings.use_vision_for_planner && self.planner.is_some());
        let mut has_notified = false;
        loop {
            self.control().while_paused().await;
            self.run_stop_check().await;
            let reading = self.browser().observe(&self.settings.view, wants_picture);
            match self.control().unless_stopped(reading).await? {
                Err(error) if error.kind() == Some(ErrorKind::Stopped) => self.control().stop(),
                Err(error) if error.kind() == Some(ErrorKind::Paused) => {
                    if !std::mem::replace(&mut has_notified, true) {
                        self.caller()
                            .notice("Paused in the browser. Resume it from tabwire's popup.");
                    }
                    self.control().sleep(PAUSE_POLL).await?;
                }
                state => return Ok(state?),
            }
        }
    }

    pub(super) async fn run_stop_check(&self) {
        if let Some(check) = &self.stop_check
            && self.control().unless_stopped(check()).await.unwrap_or(true)
        {
            self.control().stop();
        }
    }

    async fn act_in_step(
        &self,
        output: &AgentOutput,
        seen: &Arc<BrowserState>,
        info: Option<StepInfo>,
    ) -> Vec<ActionResult> {
        let is_last = info.is_some_and(|info| info.is_last_step());
        if is_last && output.action.iter().any(|action| action.name != DONE) {
            return self.skip(&output.action, "the last step can only be done");
        }
        let mut results = self.act(&output.action, seen, true).await;
        if let Some(claim) = results.iter_mut().find(|it| it.is_done && it.success == Some(true))
            && self.settings.validate_output
            && let Err(objection) = self.validate(claim).await
        {
            self.caller().notice(&objection);
            *claim = ActionResult::failed(objection);
        }
        results
    }

    fn report_bad_reply(&mut self, error: &ModelError) -> ActionResult {
        let advice = match error {
            ModelError::Truncated => "Answer more briefly.",
            ModelError::Refused(_) => "If you will not do the task, use done with success false.",
            _ => "Answer with one valid JSON object that has current_state and action.",
        };
        let error = self.caller().secrets.masked(&error.to_string());
        self.caller().notice(&error);
        self.state.messages.add(Role::User, format!("{error}. Nothing was done. {advice}"));
        ActionResult::failed(error)
    }

    async fn record(
        &mut self,
        output: Option<AgentOutput>,
        results: Vec<ActionResult>,
        seen: &BrowserState,
        metadata: StepMetadata,
    ) -> Result<(), Error> {
        output.iter().for_each(|output| self.state.messages.add_step(output, &results));
        self.state.last_result.clone_from(&results);
        let picture_after = self.picture_for_report(&results).await;
        let item = HistoryItem::new(output, results, seen, Some(metadata));
        self.state.history.history.push(HistoryItem { picture_after, ..item });
        self.save()
    }

    /// Chrome draws nothing while a dialog is open.
    async fn picture_for_report(&self, results: &[ActionResult]) -> Option<String> {
        self.settings.save_report_path.as_ref()?;
        let mut effects = results.iter().filter_map(|result| result.effects.as_ref());
        if effects.next_back().is_some_and(|last| last.open_dialog().is_some()) {
            return None;
        }
        self.control().unless_stopped(self.browser().take_screenshot(false)).await.ok()?.ok()
    }
}
