//! Repeats a recorded run with no model, and stops where today differs from it in a way that matters.

mod driver;
mod plan;
mod routines;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tabwire_routine::engine::{self, Engine, Step};
use tabwire_sdk::{Client, Pattern, Secret};

use self::driver::Repeating;
use crate::controller::{Controller, Kind, RunContext, canonical_name};
use crate::history::History;
use crate::model::Caller;
use crate::secrets::Secrets;
use crate::{ActionResult, Control, Error, Event, TokenLimit};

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
        let (steps, actions): (Vec<_>, Vec<_>) = plan::steps(history).into_iter().unzip();
        self.refuse_unknown_actions(&steps)?;
        let options = engine::Options {
            max_retries: self.options.max_retries,
            retry_delay: self.options.retry_delay,
            delay_between_actions: self.options.delay_between_actions,
            response_timeout: self.options.response_timeout,
            skip_failures: self.options.skip_failures,
        };
        let driver = Repeating::new(self, actions);
        Engine { driver: &driver, options }.run(&steps).await?;
        let results = driver.into_results();
        if history.is_done() && results.iter().all(ActionResult::is_ok) {
            self.emit_last_page(&steps).await?;
        }
        Ok(results)
    }

    fn refuse_unknown_actions(&self, steps: &[Step]) -> Result<(), Error> {
        let unknown = steps.iter().find(|step| !self.options.controller.has(&step.action));
        match unknown.filter(|_| !self.options.skip_failures) {
            Some(Step { number, action, .. }) => Err(Error::Settings(format!(
                "Step {number} has the unknown action {action:?}, so nothing was replayed"
            ))),
            None => Ok(()),
        }
    }

    /// A model that extracted nothing at the end took its answer from the page as it saw it.
    async fn emit_last_page(&self, steps: &[Step]) -> Result<(), Error> {
        let last = steps.iter().rfind(|step| !matches!(step.kind, Kind::Other | Kind::Wait));
        if last.is_none_or(|step| canonical_name(&step.action) == "extract_content") {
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

    fn emit(&self, event: &Event<'_>) {
        (self.run.caller.listener)(event);
    }
}
