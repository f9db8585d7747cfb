//! Repeats recorded steps, and stops where today differs from the record in a way that matters.
//! Routines and the agent's replay both run on it.

mod aim;
pub mod compare;
mod step;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tabwire_sdk::Client;
use tabwire_sdk::page::WaitFor;

pub use self::aim::Aim;
use self::aim::{Obstacle, aim};
pub use self::step::{Kind, Position, RecordedPage, Step, positions, step_in_words};
use self::watch::{Mark, Watch};
use crate::Error;
use crate::browser::{Alteration, BrowserState};
use crate::effects::Effects;

/// What the engine needs done. It decides which element is meant, and whether to go on.
pub trait Driver: Sync {
    /// The session.
    fn client(&self) -> &Client;

    /// The tabs, and the current page: all of it, or with `is_whole` false at least its screen.
    fn read(&self, is_whole: bool)
    -> impl Future<Output = Result<Arc<BrowserState>, Error>> + Send;

    /// The fields that were filled, and that the page has changed since.
    fn altered_fields(&self) -> impl Future<Output = Vec<Alteration>> + Send;

    /// Carries a step out, once. `state` is the page that it was aimed at.
    fn perform(
        &self,
        at: Position<'_>,
        aim: Aim,
        state: &Arc<BrowserState>,
    ) -> impl Future<Output = Result<Performed, Error>> + Send;

    /// Takes a download of the step, which is whole.
    fn on_download(&self, at: Position<'_>, path: PathBuf) -> Result<(), Error>;

    /// Hears of a difference that the run outlives.
    fn on_warning(&self, warning: &str);

    /// Hears of a step that is left out, with [`Options::skip_failures`].
    fn on_skipped(&self, _at: Position<'_>, _cause: String) {}

    /// Hears that time is about to pass, so that the page may change.
    fn on_wait(&self) {}

    /// Returns once the run is not paused.
    fn while_paused(&self) -> impl Future<Output = ()> + Send {
        std::future::ready(())
    }

    /// Returns once the run is to stop.
    fn stopped(&self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }
}

/// What came of a step.
#[derive(Debug, Default)]
pub struct Performed {
    /// Why it failed.
    pub error: Option<String>,
    /// What followed.
    pub effects: Option<Effects>,
}

/// How long the engine waits, and whether it goes on after a failure.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How often to look for an element. An action that has begun is never tried again.
    pub max_retries: usize,
    /// The wait before looking again.
    pub retry_delay: Duration,
    /// The wait after each action.
    pub delay_between_actions: Duration,
    /// How long a write or a download may take.
    pub response_timeout: Duration,
    /// Goes on after an action that fails or whose element is missing.
    pub skip_failures: bool,
}

/// An action that does nothing. Like any, its result tells of late dialogs and writes.
pub(crate) fn no_wait() -> WaitFor {
    WaitFor { url: Some("*".to_owned()), ..WaitFor::default() }
}

/// Repeats steps through a [`Driver`].
pub struct Engine<'d, D> {
    /// What carries the steps out.
    pub driver: &'d D,
    /// How it goes.
    pub options: Options,
}

impl<D: Driver> Engine<'_, D> {
    /// Repeats all steps, or stops at the first that goes otherwise than it did.
    pub async fn run(&self, steps: &[Step]) -> Result<(), Error> {
        let mut downloads = Vec::new();
        let mut watch: Option<Watch<'_, D>> = None;
        for at in positions(steps).collect::<Vec<_>>() {
            let aimed = self.aim_with_retries(at).await?;
            // A late refusal comes first: it may be why the element is missing.
            if let Some(watch) = &mut watch {
                watch.review_requests().await?;
            }
            let (aim, state) = match aimed {
                Ok(aimed) => aimed,
                Err(obstacle) if obstacle.is_ambiguous || !self.options.skip_failures => {
                    return Err(at.step.stop(&obstacle.cause));
                }
                Err(obstacle) => {
                    self.driver.on_skipped(at, obstacle.cause);
                    continue;
                }
            };
            self.check_before(at, aim, &state).await?;
            let mark = match watch.as_ref().and_then(|watch| watch.mark_for(at.step, &state)) {
                None if at.step.kind.is_watched() => self.mark(&state).await,
                inherited => inherited,
            };
            let performed = self.driver.perform(at, aim, &state).await?;
            if self.accept(at.step, &performed)? && at.step.kind.is_watched() {
                let today = performed.effects.unwrap_or_default();
                let mark = self.mark_after(at.step, mark).await;
                let watch = watch.insert(Watch::new(self, at, mark, today));
                watch.review(&state).await?;
                watch.await_downloads(&mut downloads).await?;
            }
            match at.step.kind {
                Kind::Wait => Watch::new(self, at, None, Effects::default()).review(&state).await?,
                // The person's own requests are not the last action's.
                Kind::Handover => watch = None,
                _ => {}
            }
            if !self.options.delay_between_actions.is_zero() {
                self.sleep(self.options.delay_between_actions).await?;
            }
        }
        match &mut watch {
            Some(watch) => watch.review_requests().await,
            None => Ok(()),
        }
    }

    async fn aim_with_retries(
        &self,
        at: Position<'_>,
    ) -> Result<Result<(Aim, Arc<BrowserState>), Obstacle>, Error> {
        let mut tries = 1;
        loop {
            self.driver.while_paused().await;
            let state = self.read(at.step.element.is_some()).await?;
            let aimed = match at.step.kind {
                Kind::Answer => self.aim_at_dialog(at).await?,
                _ => aim(at.step, &state, &self.driver.client().page()).await,
            };
            match aimed {
                Err(obstacle) if tries < self.options.max_retries && !obstacle.is_ambiguous => {
                    tries += 1
                }
                aimed => return Ok(aimed.map(|aim| (aim, state))),
            }
            self.sleep(self.options.retry_delay).await?;
        }
    }

    /// Another question ends the run, and stays unanswered.
    async fn aim_at_dialog(&self, at: Position<'_>) -> Result<Result<Aim, Obstacle>, Error> {
        let page = self.driver.client().page();
        let effects = Effects::of(&self.unless_stopped(page.wait_for(no_wait())).await??);
        let Some(open) = effects.open_dialog() else {
            let cause = format!(
                "{} was asked a question here, and today no dialog has opened",
                at.step.origin()
            );
            return Ok(Err(Obstacle { cause, is_ambiguous: false }));
        };
        match compare::before::question(at, open) {
            Some(cause) => Err(at.step.stop(&format!("{cause}; it was left unanswered"))),
            None => Ok(Ok(Aim::default())),
        }
    }

    async fn check_before(
        &self,
        at: Position<'_>,
        aim: Aim,
        now: &BrowserState,
    ) -> Result<(), Error> {
        if at.step.kind != Kind::Trigger {
            return Ok(());
        }
        let target = aim.index.and_then(|index| now.element(index)).filter(|_| at.step.is_click);
        let altered = self.unless_stopped(self.driver.altered_fields()).await?;
        let cause = target
            .and_then(|target| compare::before::toggle(at, target))
            .or_else(|| compare::before::dialog_text(at, target?, now))
            .or_else(|| compare::before::values(at, &altered));
        cause.map_or(Ok(()), |cause| Err(at.step.stop(&format!("{cause}; it was not done"))))
    }

    /// Whether the action succeeded, unless its failure ends the run.
    fn accept(&self, step: &Step, Performed { error, effects }: &Performed) -> Result<bool, Error> {
        let Some(cause) = error else { return Ok(true) };
        // A later click would send what the field holds in place of its value.
        let has_left_value = effects.as_ref().is_some_and(|effects| effects.value.is_some());
        match self.options.skip_failures && !has_left_value {
            true => Ok(false),
            false => Err(step.stop(cause)),
        }
    }

    /// A load may have opened a tab of its own, whose whole log is then its doing.
    async fn mark_after(&self, step: &Step, before: Option<Mark>) -> Option<Mark> {
        if step.kind != Kind::Load || (step.is_exact && before.is_some()) {
            return before;
        }
        let tabs = self.driver.client().get_tabs().await.ok()?;
        let tab = tabs.iter().find(|tab| tab.active)?.id;
        before.filter(|mark| mark.tab == tab).or(Some(Mark { tab, requests: 0 }))
    }

    async fn read(&self, is_whole: bool) -> Result<Arc<BrowserState>, Error> {
        self.unless_stopped(self.driver.read(is_whole)).await?
    }

    async fn sleep(&self, time: Duration) -> Result<(), Error> {
        self.driver.on_wait();
        self.unless_stopped(tokio::time::sleep(time)).await
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            biased;
            () = self.driver.stopped() => Err(Error::Stopped),
            outcome = work => Ok(outcome),
        }
    }
}
