//! One run of a routine, in a background tab of its own, behind the gate.

mod driver;
mod files;
mod gate;
mod steps;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use tabwire_protocol::policy::Write;
use tabwire_protocol::steps::{Stage, in_words};
use tabwire_report::terminal::quote;
use tabwire_sdk::{Client, ErrorKind, FileRoots};

use self::driver::Run;
use crate::engine::{self, Engine};
use crate::file::Action;
use crate::{Error, Routine, Values};

/// A page gets five seconds to show a target, and a server thirty to answer.
const TIMING: engine::Options = engine::Options {
    max_retries: 25,
    retry_delay: Duration::from_millis(200),
    delay_between_actions: Duration::ZERO,
    response_timeout: Duration::from_secs(30),
    skip_failures: false,
};

/// Gets the number and the plain words of each step as it begins. A wait for the person has the number 0.
pub type StepListener = Arc<dyn Fn(usize, &str) + Send + Sync>;

/// How a run goes.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// Goes up to the first write, and sends nothing.
    pub is_dry: bool,
    /// Where outputs are saved. The default is the working folder.
    pub output_dir: PathBuf,
    /// Where the picture of a failure is saved, if anywhere.
    pub picture_dir: Option<PathBuf>,
    /// The only places where outputs may be saved.
    pub roots: Option<FileRoots>,
    /// What hears of the steps.
    pub on_step: Option<StepListener>,
}

/// How a run ended.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// Whether each step was done and had its effects; in a dry run, up to the first write.
    pub ok: bool,
    /// The routine's name.
    pub routine: String,
    /// Whether it may have changed anything.
    pub may_have_sent: bool,
    /// The writes that the gate let through.
    pub sent: Vec<Write>,
    /// What it read, and the paths of what it saved.
    pub outputs: IndexMap<String, Value>,
    /// For a dry run, the first writes, which were not sent.
    pub would_send: Option<Vec<Write>>,
    /// Why it stopped.
    pub failure: Option<Failure>,
    /// What else happened.
    pub warnings: Vec<String>,
}

/// Why a run stopped.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    /// The step's number, from 1.
    pub step: usize,
    /// The step in plain words.
    pub action: String,
    /// What was different.
    pub reason: String,
    /// A picture of the page at that time.
    pub picture: Option<PathBuf>,
    /// Whether the run was cut off, so that nothing is known of the step.
    pub is_interrupted: bool,
    /// Whether another run would fare no better, as after a stop or with nobody signed in.
    #[serde(skip)]
    pub is_lasting: bool,
}

impl Routine {
    /// Runs it with checked [`values`](Self::values), until `stopped` at the latest.
    pub async fn run(
        &self,
        client: &Client,
        values: &Values,
        options: &RunOptions,
        stopped: impl Future<Output = ()>,
    ) -> Outcome {
        self.run_with(client, values, options, stopped, &|| Ok(())).await
    }

    /// `before_change` is called once, before the first step that may change anything.
    pub(crate) async fn run_with(
        &self,
        client: &Client,
        values: &Values,
        options: &RunOptions,
        stopped: impl Future<Output = ()>,
        before_change: &(dyn Fn() -> Result<(), Error> + Sync),
    ) -> Outcome {
        let routine = self.name.clone();
        let steps = match steps::filled(self, values) {
            Ok(steps) => steps,
            Err(reason) => {
                let failure = Some(Failure { step: 1, reason, ..Failure::default() });
                return Outcome { routine, failure, ..Outcome::default() };
            }
        };
        let run = Run::new(client, &steps, options, before_change);
        let ending = tokio::select! {
            biased;
            () = stopped => Err(Error::Stopped),
            ending = attempt(&run, &steps) => ending,
        };
        let mut failure =
            ending.err().filter(|_| run.progress().would_send.is_none()).map(|error| {
                let (place, needs_person) = {
                    let progress = run.progress();
                    (progress.place, progress.needs_person)
                };
                let mut failure = failure_of(error, place + 1);
                failure.action =
                    steps.get(failure.step - 1).map(in_plain_words).unwrap_or_default();
                Failure { is_lasting: failure.is_lasting || needs_person, ..failure }
            });
        if let Some(failure) = failure.as_mut().filter(|failure| !failure.is_interrupted) {
            failure.picture = files::save_picture(client, &routine, options).await;
        }
        run.close().await;
        let progress = std::mem::take(&mut *run.progress());
        Outcome {
            ok: failure.is_none(),
            routine,
            may_have_sent: progress.may_have_sent,
            sent: progress.writes,
            outputs: progress.outputs,
            would_send: options.is_dry.then(|| progress.would_send.unwrap_or_default()),
            failure,
            warnings: progress.warnings,
        }
    }

    /// The files that a run with these values would upload.
    pub fn uploads(&self, values: &Values) -> Vec<PathBuf> {
        let steps = steps::filled(self, values).unwrap_or_default().into_iter();
        let uploads = steps.filter(|step| step.action == Action::UploadFile);
        uploads.filter_map(|step| step.value.map(PathBuf::from)).collect()
    }
}

async fn attempt(run: &Run<'_>, steps: &[crate::file::Step]) -> Result<(), Error> {
    let (engine, steps) = (Engine { driver: run, options: TIMING }, steps::for_engine(steps));
    run.open().await?;
    match engine.run(&steps).await {
        Err(Error::Step { .. }) if run.needs_sign_in().await => {
            run.ask_to_sign_in().await?;
            engine.run(&steps).await?;
        }
        ending => ending?,
    }
    run.let_page_finish().await?;
    run.check_nothing_was_stopped().await?;
    run.check_operations().await
}

fn failure_of(error: Error, current: usize) -> Failure {
    let is_held = |error: &tabwire_sdk::Error| {
        matches!(error.kind(), None | Some(ErrorKind::Stopped | ErrorKind::Paused))
    };
    let (step, is_interrupted, is_lasting) = match &error {
        Error::Step { step, .. } => (*step, false, false),
        Error::Browser(error) => (current, true, is_held(error)),
        Error::Stopped => (current, true, true),
        Error::Invalid(_) | Error::File { .. } => (current, false, true),
    };
    let reason = match error {
        Error::Step { cause, .. } => cause,
        other => other.to_string(),
    };
    Failure { step, reason, is_interrupted, is_lasting, ..Failure::default() }
}

fn in_plain_words(step: &crate::file::Step) -> String {
    let name = step.target.as_ref().and_then(|it| it.name.as_deref()).map(crate::pattern::shown);
    in_words(&step.action.to_string(), &driver::arguments(step), name.as_deref(), Stage::Planned)
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, action, reason, .. } = self;
        write!(formatter, "step {step}, {action}: {}", reason.trim_end_matches('.'))?;
        self.picture
            .iter()
            .try_for_each(|path| write!(formatter, " (picture: {})", path.display()))?;
        formatter.write_str(".")
    }
}

impl Outcome {
    /// How it ended, in one line.
    pub fn headline(&self) -> String {
        let name = &self.routine;
        let sent =
            if self.may_have_sent { "Something may have been sent." } else { "Nothing was sent." };
        match (&self.failure, self.would_send.as_deref()) {
            (Some(failure), _) => format!("{name} stopped at {failure} {sent}"),
            (None, Some([])) => format!("Dry run of {name}: it shows no write. {sent}"),
            (None, Some(_)) => format!("Dry run of {name}: it stopped at its first write. {sent}"),
            (None, None) => format!("{name}: done"),
        }
    }

    /// Its outputs, and what a dry run would have sent.
    pub fn details(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for write in self.would_send.iter().flatten() {
            lines.push(format!("would send: {} {}", write.method, quote(&write.url)));
            let fields = write.fields.iter().flatten();
            lines.extend(fields.map(|it| format!("  {} = {}", quote(&it.name), quote(&it.value))));
        }
        lines.extend(self.outputs.iter().map(|(name, value)| format!("{name}: {}", quote(value))));
        lines
    }
}
