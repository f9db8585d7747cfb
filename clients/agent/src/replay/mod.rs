//! Repeats a recorded run with no model, and stops where today differs from it in a way that matters.

mod aim;
mod compare;
mod plan;
mod watch;

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tabwire_sdk::page::WaitFor;
use tabwire_sdk::{Client, Pattern, Secret};

use self::aim::{Obstacle, aim};
use self::plan::{Position, Step};
use self::watch::{Mark, Watch};
use crate::browser::BrowserState;
use crate::controller::{ActionContext, Controller, Kind, RunContext, canonical_name};
use crate::history::{Effects, History};
use crate::model::Caller;
use crate::secrets::Secrets;
use crate::{Action, ActionResult, Control, Error, Event, TokenLimit};

/// How a replay goes.
#[derive(Clone, Debug)]
pub struct ReplayOptions {
    /// How often to look for an element. An action that has begun is never tried again.
    pub max_retries: usize,
    /// The wait before looking again.
    pub retry_delay: Duration,
    /// The wait after each action.
    pub delay_between_actions: Duration,
    /// How long a write or a download may take.
    pub response_timeout: Duration,
    /// Goes on after an action that fails or whose element is missing, but not after an ambiguous
    /// one, or one that goes otherwise than in the run.
    pub skip_failures: bool,
    /// It must have each action of the history.
    pub controller: Controller,
    /// What custom actions get as their context.
    pub context: Option<Arc<dyn Any + Send + Sync>>,
    /// The values of the history's placeholders.
    pub sensitive_data: Vec<Secret>,
    /// If it has any entry, the only sites that the session may use from now on.
    pub allowed_domains: Vec<Pattern>,
    /// The only local files that may be uploaded or opened.
    pub available_file_paths: Vec<PathBuf>,
    /// Where `save_pdf` and `extract_table` write.
    pub output_dir: PathBuf,
}

impl Default for ReplayOptions {
    fn default() -> Self {
        Self {
            max_retries: 3,
            retry_delay: Duration::from_secs(2),
            delay_between_actions: Duration::ZERO,
            response_timeout: Duration::from_secs(30),
            skip_failures: false,
            controller: Controller::default(),
            context: None,
            sensitive_data: Vec::new(),
            allowed_domains: Vec::new(),
            available_file_paths: Vec::new(),
            output_dir: PathBuf::from("."),
        }
    }
}

/// Repeats histories in one session, and leaves its tabs open.
pub struct Replay {
    options: ReplayOptions,
    run: Arc<RunContext>,
}

impl Replay {
    /// Gives the session its secrets and allowed domains. `listener` is told of each action, of
    /// warnings, and of today's data.
    pub async fn new(
        client: Client,
        options: ReplayOptions,
        listener: impl Fn(&Event<'_>) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let files = RunContext::resolve(&options.available_file_paths)?;
        let secrets =
            Secrets::guard(&client, options.sensitive_data.clone(), &options.allowed_domains)
                .await?;
        let run = RunContext {
            browser: client.into(),
            caller: Caller {
                limit: TokenLimit::default(),
                retry_delay: Duration::ZERO,
                secrets,
                control: Control::default(),
                listener: Arc::new(listener),
                usage: Default::default(),
            },
            extraction_model: None,
            files,
            output_dir: options.output_dir.clone(),
            context: options.context.clone(),
            is_replay: true,
        };
        Ok(Self { options, run: Arc::new(run) })
    }

    /// What pauses, resumes and stops it.
    pub fn control(&self) -> &Control {
        &self.run.caller.control
    }

    /// Repeats the actions that ran and did not fail, but for `done`. Returns their results.
    pub async fn run(&self, history: &History) -> Result<Vec<ActionResult>, Error> {
        let steps = plan::steps(history);
        self.refuse_unknown_actions(&steps)?;
        let (mut results, mut downloads) = (Vec::new(), Vec::new());
        let mut watch: Option<Watch<'_>> = None;
        for at in plan::positions(&steps) {
            let aimed = self.aim_with_retries(at).await?;
            // A late refusal comes first: it may be why the element is missing.
            if let Some(watch) = &mut watch {
                watch.review_requests().await?;
            }
            let (action, state) = match aimed {
                Ok(aimed) => aimed,
                Err(obstacle) => {
                    results.push(self.skip(at.step, obstacle)?);
                    continue;
                }
            };
            self.check_before(at, &action, &state).await?;
            let mark = match watch.as_ref().and_then(|watch| watch.mark_for(at.step.kind)) {
                None if at.step.kind.is_watched() => self.mark(&state).await,
                inherited => inherited,
            };
            let context = ActionContext::new(&self.run, &state);
            let result = self.options.controller.run(&action, context).await;
            if self.accept(at.step, &result)? && at.step.kind.is_watched() {
                let today = result.effects.clone().unwrap_or_default();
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
            results.push(result);
            self.control().sleep(self.options.delay_between_actions).await?;
        }
        if let Some(watch) = &mut watch {
            watch.review_requests().await?;
        }
        if history.is_done() && results.iter().all(ActionResult::is_ok) {
            self.emit_last_page(&steps).await?;
        }
        Ok(results)
    }

    fn refuse_unknown_actions(&self, steps: &[Step<'_>]) -> Result<(), Error> {
        let unknown = steps.iter().find(|step| !self.options.controller.has(&step.action.name));
        match unknown.filter(|_| !self.options.skip_failures) {
            Some(Step { number, action, .. }) => Err(Error::Settings(format!(
                "Step {number} has the unknown action {:?}, so nothing was replayed",
                action.name
            ))),
            None => Ok(()),
        }
    }

    async fn aim_with_retries(
        &self,
        at: Position<'_>,
    ) -> Result<Result<(Action, Arc<BrowserState>), Obstacle>, Error> {
        let mut tries = 1;
        loop {
            self.control().while_paused().await;
            let state = self.read(if at.step.element.is_some() { None } else { Some(0) }).await?;
            let aimed = match at.step.kind {
                Kind::Answer => self.aim_at_dialog(at).await?,
                _ => aim(at.step, &state, &self.run.browser.page()).await,
            };
            match aimed {
                Err(obstacle) if tries < self.options.max_retries && !obstacle.is_ambiguous => {
                    tries += 1
                }
                aimed => return Ok(aimed.map(|action| (action, Arc::new(state)))),
            }
            self.control().sleep(self.options.retry_delay).await?;
        }
    }

    /// Another question ends the replay, and stays unanswered.
    async fn aim_at_dialog(&self, at: Position<'_>) -> Result<Result<Action, Obstacle>, Error> {
        // Any action's result tells of an open dialog, also of one that came late. This one does nothing.
        let idle = WaitFor { url: Some("*".to_owned()), ..WaitFor::default() };
        let page = self.run.browser.page();
        let effects = Effects::of(&self.control().unless_stopped(page.wait_for(idle)).await??);
        let Some(open) = effects.open_dialog() else {
            let cause = "the run was asked a question here, and today no dialog has opened";
            return Ok(Err(Obstacle { cause: cause.to_owned(), is_ambiguous: false }));
        };
        match compare::before::question(at, open) {
            Some(cause) => Err(at.step.stop(&format!("{cause}; it was left unanswered"))),
            None => Ok(Ok(at.step.action.clone())),
        }
    }

    fn skip(&self, step: &Step<'_>, obstacle: Obstacle) -> Result<ActionResult, Error> {
        if obstacle.is_ambiguous || !self.options.skip_failures {
            return Err(step.stop(&obstacle.cause));
        }
        let result = ActionResult::failed(obstacle.cause);
        self.emit(&Event::Acted { action: &step.action, result: &result });
        Ok(result)
    }

    async fn check_before(
        &self,
        at: Position<'_>,
        action: &Action,
        now: &BrowserState,
    ) -> Result<(), Error> {
        if at.step.kind != Kind::Trigger {
            return Ok(());
        }
        let is_click = canonical_name(&action.name) == "click_element_by_index";
        let target = action.index().and_then(|index| now.element(index)).filter(|_| is_click);
        let altered = self.control().unless_stopped(self.run.browser.altered_fields()).await?;
        let cause = target
            .and_then(|target| compare::before::toggle(at, target))
            .or_else(|| compare::before::dialog_text(at, target?, now))
            .or_else(|| compare::before::values(at, &altered));
        cause.map_or(Ok(()), |cause| Err(at.step.stop(&format!("{cause}; it was not done"))))
    }

    /// Whether the action succeeded, unless its failure ends the replay. Gives out what it read.
    fn accept(&self, step: &Step<'_>, result: &ActionResult) -> Result<bool, Error> {
        let Some(cause) = &result.error else {
            let data = result.extracted_content.iter().filter(|_| step.kind == Kind::Reading);
            data.for_each(|text| self.emit(&Event::Data(text)));
            return Ok(true);
        };
        // A later click would send what the field holds in place of its value.
        let has_left_value = result.effects.as_ref().is_some_and(|effects| effects.value.is_some());
        match self.options.skip_failures && !has_left_value {
            true => Ok(false),
            false => Err(step.stop(cause)),
        }
    }

    /// The end of the current tab's log.
    async fn mark(&self, state: &BrowserState) -> Option<Mark> {
        let tab = state.tabs.iter().find(|tab| tab.is_current)?.tab_id?;
        Some(self.requests_since(Mark { tab, requests: 0 }).await.ok()?.1)
    }

    /// A load may have opened a tab of its own, whose whole log is then its doing.
    async fn mark_after(&self, step: &Step<'_>, before: Option<Mark>) -> Option<Mark> {
        if step.kind != Kind::Load {
            return before;
        }
        let tabs = self.run.browser.tabs().await.ok()?;
        let tab = tabs.iter().find(|tab| tab.is_current)?.tab_id?;
        before.filter(|mark| mark.tab == tab).or(Some(Mark { tab, requests: 0 }))
    }

    /// A model that extracted nothing at the end took its answer from the page as it saw it.
    async fn emit_last_page(&self, steps: &[Step<'_>]) -> Result<(), Error> {
        let last = steps.iter().rfind(|step| !matches!(step.kind, Kind::Other | Kind::Wait));
        if last.is_none_or(|step| canonical_name(&step.action.name) == "extract_content") {
            return Ok(());
        }
        match self.control().unless_stopped(self.run.browser.whole_text()).await? {
            Ok(text) => self.emit(&Event::Data(&text)),
            Err(cause) => {
                self.emit(&Event::Notice(&format!("warning: the last page was not read: {cause}")));
            }
        }
        Ok(())
    }

    async fn read(&self, expansion: Option<u32>) -> Result<BrowserState, Error> {
        Ok(self.control().unless_stopped(self.run.browser.read(expansion)).await??)
    }

    fn emit(&self, event: &Event<'_>) {
        (self.run.caller.listener)(event);
    }
}
