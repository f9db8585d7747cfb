//! The `tabwire` command, and the native-messaging host when a browser starts it.

mod browser;
mod connect;
mod demo;
mod install;
mod output;
mod report;
mod sessions;
mod signature;
mod tools;
mod values;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use tabwire_protocol::VERSION;

use crate::connect::Connection;
use crate::output::say;

/// Work in background tabs of the Chrome that you are signed in to.
#[derive(Debug, Parser)]
#[command(name = "tabwire", disable_version_flag = true)]
struct Cli {
    /// Print the version
    #[arg(short, long, action = ArgAction::SetTrue)]
    version: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    Install(install::Command),
    /// Drive a bundled page, and print each step
    Demo(demo::Args),
    #[command(flatten)]
    Tool(tools::Verb),
    #[command(flatten)]
    Browser(browser::Command),
    /// List sessions, or close them
    Sessions(sessions::Args),
    /// Speak native messaging on stdin and stdout, as when a browser starts tabwire
    Host {
        /// The socket itself, in place of a new name in the socket folder
        #[arg(long, value_name = "PATH")]
        socket_path: Option<PathBuf>,
    },
    /// Print the version
    Version,
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::complain(&error);
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    // A browser passes the extension's origin, and on Windows a window handle after it.
    let first = std::env::args_os().nth(1).unwrap_or_default();
    if first.to_string_lossy().starts_with("chrome-extension://") {
        return Ok(tabwire_host::run(tabwire_host::Options::default())?);
    }
    let Cli { version, connection, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => return Ok(help.print()?),
        Err(error) => return Err(usage_error(&error)),
    };
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    match command {
        _ if version => say(VERSION),
        Some(Command::Version) => say(VERSION),
        Some(Command::Host { socket_path }) => Ok(tabwire_host::run(tabwire_host::Options {
            socket_dir: connection.socket_dir,
            socket_path,
        })?),
        Some(Command::Install(command)) => runtime()?.block_on(command.run(&connection)),
        Some(Command::Demo(args)) => runtime()?.block_on(demo::run(args, &connection)),
        Some(Command::Tool(verb)) => runtime()?.block_on(verb.run(&connection)),
        Some(Command::Browser(command)) => runtime()?.block_on(command.run(&connection)),
        Some(Command::Sessions(args)) => runtime()?.block_on(sessions::run(args, &connection)),
        None => runtime()?.block_on(status(&connection)),
    }
}

async fn status(connection: &Connection) -> Result<()> {
    say(format!("tabwire {VERSION}"))?;
    match async { Ok::<_, anyhow::Error>(connection.open().await?.get_info().await?) }.await {
        Ok(info) => {
            say(format!("Connected to the extension {}. Try `tabwire demo`.", info.version))?
        }
        Err(error) => say(error.to_string())?,
    }
    say("`tabwire --help` lists the commands.")
}

/// One line, as scripts expect.
fn usage_error(error: &clap::Error) -> anyhow::Error {
    let matches = Cli::command().ignore_errors(true).try_get_matches().unwrap_or_default();
    let command = matches.subcommand_name().unwrap_or("tabwire");
    let missing = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    if let (ErrorKind::MissingRequiredArgument, Some(flag)) =
        (error.kind(), missing.split(' ').next())
    {
        return anyhow!("{command} requires {flag}");
    }
    let text = error.to_string();
    let lines = text
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage") && !line.starts_with("For more"));
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    anyhow!("{}; see `tabwire --help`", lines.join("; ").trim_start_matches("error: "))
}
