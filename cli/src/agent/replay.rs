//! `tabwire replay`: a recorded run again, with no model.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use tabwire_agent::controller::Controller;
use tabwire_agent::history::History;
use tabwire_agent::{Event, Replay, ReplayOptions};
use tabwire_routine::Store;
use tabwire_sdk::Client;

use super::progress;
use super::workplace::{Exports, Workplace, until_stopped};
use crate::connection::Connection;
use crate::output::{complain, say};

#[derive(Debug, clap::Args)]
#[group(id = "replay")]
pub struct Args {
    /// A file of `tabwire agent --save-history`, or of browser-use
    history: PathBuf,
    /// Go on after an action fails or its element is missing; the exit code still tells
    #[arg(long)]
    skip_failures: bool,
    /// How often to look for an element
    #[arg(long, value_name = "N", default_value_t = ReplayOptions::default().max_retries)]
    max_retries: usize,
    /// The wait before looking again
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = humantime::parse_duration)]
    retry_delay: Duration,
    /// The wait after each action
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = humantime::parse_duration)]
    delay: Duration,
    /// How long a write or a download may take
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    response_timeout: Duration,
    #[command(flatten)]
    place: Workplace,
}

#[derive(Debug, clap::Args)]
pub struct ExportArgs {
    /// A file of `tabwire agent --save-history`, or of browser-use
    history: PathBuf,
    #[command(flatten)]
    exports: Exports,
}

pub async fn run(args: Args, connection: &Connection) -> Result<()> {
    let history = load(&args.history, connection)?;
    // Where the run typed a secret, and not every site that it saw.
    let typed_at = history.history.iter().filter(|item| {
        item.actions().any(|(action, _, result)| {
            result.is_some_and(|it| it.is_ok())
                && tabwire_sdk::secrets::has_placeholder(&action.params.to_string())
        })
    });
    let mut controller = Controller::default();
    controller.routines(Store::of_user()?.usable());
    let options = ReplayOptions {
        max_retries: args.max_retries,
        retry_delay: args.retry_delay,
        delay_between_actions: args.delay,
        response_timeout: args.response_timeout,
        skip_failures: args.skip_failures,
        sensitive_data: args
            .place
            .secrets(connection, typed_at.map(|item| item.state.url.as_str()))?,
        allowed_domains: args.place.allowed_domain.clone(),
        available_file_paths: args.place.file.clone(),
        output_dir: args.place.output_dir.clone(),
        controller,
        ..ReplayOptions::default()
    };
    let unprinted = Arc::new(OnceLock::new());
    let failure = Arc::clone(&unprinted);
    let show = move |event: &Event<'_>| match event {
        Event::Data(text) => {
            if let Err(cause) = text.lines().try_for_each(say) {
                failure.get_or_init(|| cause);
            }
        }
        _ => progress::show(event),
    };
    let stopped = tabwire_host::stop_signal()?;
    let work = async |client: Client| {
        let replay = Replay::new(client, options, show).await?;
        let results =
            until_stopped(replay.control().clone(), stopped, replay.run(&history)).await?;
        let failed = results.iter().filter(|result| !result.is_ok()).count();
        ensure!(failed == 0, "{failed} of {} actions could not be replayed.", results.len());
        complain(format!("Actions replayed: {}", results.len()));
        if history.is_successful() != Some(true) {
            complain("The recorded run did not complete its task.");
        }
        unprinted.get().map_or(Ok(()), |cause| Err(anyhow!("The data was not printed: {cause}")))
    };
    args.place.work_in(connection, "tabwire replay", work).await
}

pub fn export(ExportArgs { history, exports }: ExportArgs, connection: &Connection) -> Result<()> {
    let Exports { save_gif, save_report, save_playwright } = exports;
    let has_target = save_gif.is_some() || save_report.is_some() || save_playwright.is_some();
    ensure!(has_target, "export requires --save-gif, --save-report or --save-playwright");
    let history = load(&history, connection)?;
    save_report.iter().try_for_each(|path| history.save_as_html(path))?;
    save_playwright.iter().try_for_each(|path| history.save_as_playwright_script(path))?;
    Ok(save_gif.iter().try_for_each(|path| history.save_as_gif(path))?)
}

pub fn load(file: &Path, connection: &Connection) -> Result<History> {
    let (history, secrets) = (History::load_from_file(file)?, connection.secrets()?);
    Ok(if secrets.is_empty() { history } else { history.masked(&secrets)? })
}
