//! `tabwire routine run`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use tabwire_protocol::policy::{Pattern, Site};
use tabwire_routine::each::{self, Batch, Record, Repeat, Status, Tally};
use tabwire_routine::{Routine, RunOptions, Store, Values};
use tabwire_sdk::Client;

use crate::connection::Connection;
use crate::output::{complain, fail_with, print_json, say};
use crate::sessions;

const BAR_WIDTH: usize = 30;
const MAX_NAMED_ROWS: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Its name, or the path of a .toml file
    name: String,
    /// An input; repeat it for more
    #[arg(long, value_name = "INPUT=VALUE", value_parser = parse_pair)]
    set: Vec<(String, String)>,
    /// Run it for each row of this CSV, xlsx or JSON Lines file
    #[arg(long, value_name = "FILE")]
    each: Option<PathBuf>,
    /// With --each, pass over the rows that are done or may have been sent
    #[arg(long, requires = "each")]
    resume: bool,
    /// With --each, send all rows, also those that were sent before
    #[arg(long, requires = "each", conflicts_with = "resume")]
    again: bool,
    /// With --each, the CSV file for each row's outcome [default: NAME.results.csv, beside the rows]
    #[arg(long, value_name = "FILE", requires = "each")]
    results: Option<PathBuf>,
    /// Go up to the first write, show it, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Where downloads and other outputs are saved
    #[arg(long, value_name = "DIR", default_value = ".")]
    output_dir: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write INPUT=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub async fn run(args: Args, store: &Store, connection: &Connection) -> Result<()> {
    let routine = Routine::read_file(&super::locate(store, &args.name)?)?;
    // A session that was named may have its secrets already.
    if connection.named_session().is_none() || connection.secrets_file.is_some() {
        routine.require_secrets(connection.secrets()?.iter().map(|secret| &*secret.name))?;
    }
    let options = RunOptions {
        is_dry: args.dry_run,
        output_dir: args.output_dir.clone(),
        picture_dir: Some(store.pictures()),
        ..RunOptions::default()
    };
    let Some(file) = &args.each else {
        let values = routine.values(args.set.clone())?;
        return run_once(&routine, &values, options, args.json, connection).await;
    };
    let repeat = match (args.resume, args.again) {
        (true, _) => Repeat::Resume,
        (_, true) => Repeat::Again,
        _ => Repeat::Refuse,
    };
    let batch = Batch::open(&routine, file, args.set.clone(), &store.journal(&routine), repeat)?;
    if !batch.unused_columns.is_empty() {
        complain(format!(
            "warning: these columns are for no input: {}",
            batch.unused_columns.join(", ")
        ));
    }
    if args.dry_run {
        let values = batch.first_values().ok_or_else(|| anyhow!("No row is left to run."))?;
        return run_once(&routine, values, options, args.json, connection).await;
    }
    let results = args.results.unwrap_or_else(|| file.with_extension("results.csv"));
    let on_step = |number, words: &str| {
        // The run waits for the person.
        if number == 0 {
            complain(words);
        }
    };
    let options = RunOptions { on_step: Some(Arc::new(on_step)), ..options };
    let stopped = tabwire_host::stop_signal()?;
    let work =
        async |client: &Client| batch.run(client, &options, &results, stopped, show_progress).await;
    report(&in_session(&routine, connection, work).await??, args.json)
}

async fn run_once(
    routine: &Routine,
    values: &Values,
    options: RunOptions,
    as_json: bool,
    connection: &Connection,
) -> Result<()> {
    let on_step = move |number, words: &str| match number {
        0 => complain(words),
        _ if as_json => {}
        _ => complain(format!("{number}. {words}")),
    };
    let options = RunOptions { on_step: Some(Arc::new(on_step)), ..options };
    let stopped = tabwire_host::stop_signal()?;
    let work = async |client: &Client| routine.run(client, values, &options, stopped).await;
    let outcome = in_session(routine, connection, work).await?;
    if as_json {
        print_json(&outcome)?;
    } else {
        outcome.warnings.iter().for_each(complain);
        outcome
            .ok
            .then(|| outcome.headline())
            .into_iter()
            .chain(outcome.details())
            .try_for_each(say)?;
    }
    fail_with((!outcome.ok).then(|| outcome.headline()))
}

/// Works in the session that was named, or else in one of its own, which it ends.
async fn in_session<T>(
    routine: &Routine,
    connection: &Connection,
    work: impl AsyncFnOnce(&Client) -> T,
) -> Result<T> {
    let mut secrets = connection.secrets()?;
    for secret in secrets.iter_mut().filter(|secret| secret.origins.is_empty()) {
        secret.origins =
            routine.pages_with_secrets().filter_map(Site::parse).map(Pattern::from).collect();
    }
    let named = connection.named_session();
    let session = named.clone().unwrap_or_else(each::new_session);
    let client =
        Client::connect(connection.options()?.secrets(secrets).session_id(session)).await?;
    if named.is_some() {
        return Ok(work(&client).await);
    }
    client.name_session(&format!("Routine {}", routine.name)).await?;
    let outcome = work(&client).await;
    if let Err(error) = sessions::end_own(Ok(client)).await {
        complain(format!("warning: its session was not ended: {error}"));
    }
    Ok(outcome)
}

fn show_progress(row: usize, record: &Record, tally: &Tally) {
    let mut out = io::stderr();
    let (ended, is_terminal) = (tally.rows - tally.left, out.is_terminal());
    if is_terminal {
        let _ = write!(out, "\r{:width$}\r", "", width = BAR_WIDTH + 30);
    }
    match record.status {
        Status::Done if is_terminal => {}
        Status::Done => complain(format!("[{ended}/{}] row {row}: done", tally.rows)),
        status => {
            complain(format!("[{ended}/{}] row {row}: {status}: {}", tally.rows, record.reason))
        }
    }
    if is_terminal && tally.left > 0 {
        let bar = "#".repeat(ended * BAR_WIDTH / tally.rows);
        let _ = write!(out, "[{bar:BAR_WIDTH$}] {ended}/{} ", tally.rows);
    }
}

fn report(tally: &Tally, as_json: bool) -> Result<()> {
    let mut line = format!("{} of {} rows are done", tally.done, tally.rows);
    if tally.done_earlier > 0 {
        line += &format!(", {} of them by an earlier run", tally.done_earlier);
    }
    for (what, rows) in [("Failed", &tally.failed), ("Outcome unknown", &tally.unknown)] {
        let named: Vec<_> = rows.iter().take(MAX_NAMED_ROWS).map(usize::to_string).collect();
        let more = if rows.len() > named.len() { " and more" } else { "" };
        if !rows.is_empty() {
            line += &format!(". {what}: row {}{more}", named.join(", "));
        }
    }
    if tally.left > 0 {
        line += &format!(". {} were not run; --resume goes on", tally.left);
    }
    line += &format!(". Results: {}", tally.results.display());
    match (as_json, tally.ok) {
        (true, _) => print_json(tally)?,
        (false, true) => say(&line)?,
        (false, false) => {}
    }
    if !tally.ok {
        bail!(line);
    }
    Ok(())
}
