//! Runs one page verb or browser command, and prints its result.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use tabwire_commands::browser::Command;
use tabwire_commands::tools::Verb;
use tabwire_sdk::{Error, ErrorKind};

use crate::connection::Connection;
use crate::output::{complain, fail_with, print_json, say};

pub async fn run_verb(Verb { mut call, as_json }: Verb, connection: &Connection) -> Result<()> {
    if !as_json {
        // A terminal cannot show a picture, so one with no path is saved in the working folder.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        call.name_captures(&format!("tabwire-{now}"));
        call.ask_for_brief();
    }
    let client = connection.open().await?;
    let outcome = call.perform_with_progress(&client, connection.timeout, complain).await;
    match outcome.result() {
        Some(result) if as_json => print_json(result)?,
        Some(result) => call.text(result).lines().try_for_each(say)?,
        None => {}
    }
    fail_with(outcome.failure)
}

/// Prints the reply, as Open Browser Use's commands did.
pub async fn run_command(mut command: Command, connection: &Connection) -> Result<()> {
    if let Command::SetFileChooserFiles { files, .. } = &mut command {
        *files = files.iter().flat_map(|list| split_paths(list)).collect();
    }
    let outcome = command.perform(&connection.open().await?, connection.timeout).await;
    match (&command, &outcome.error) {
        (Command::WaitFileChooser { .. }, Some(error))
            if error.kind() == Some(ErrorKind::Timeout) => {}
        (Command::OpenTab { .. }, None) => print_json(&outcome.response["result"])?,
        (_, None | Some(Error::Rpc(_))) => print_json(&outcome.response)?,
        (_, Some(_)) => {}
    }
    fail_with(outcome.failure)
}

/// A comma separates paths, unless it is part of the name of a file that exists.
fn split_paths(list: &str) -> Vec<String> {
    if Path::new(list).exists() {
        vec![list.to_owned()]
    } else {
        list.split(',').map(str::to_owned).collect()
    }
}
