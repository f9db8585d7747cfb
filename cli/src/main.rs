//! The `tabwire` command, and the native-messaging host when a browser starts it.

mod agent;
mod audit;
mod calls;
mod cdp_host;
mod connection;
mod context;
mod demo;
mod help;
mod install;
mod launch;
mod mcp;
mod output;
mod policy;
mod profiles;
mod routine;
mod run;
mod serve_cdp;
mod sessions;
mod setup_agents;
mod shells;
mod skill;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};
use tabwire_commands::{browser, tools, values};
use tabwire_protocol::VERSION;

use crate::connection::Connection;
use crate::output::say;

/// Work in background tabs of the Chrome that you are signed in to.
#[derive(Debug, Parser)]
#[command(name = "tabwire", disable_version_flag = true, args_override_self = true)]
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
    /// Have a model carry out a task in plain words
    Agent(Box<agent::Args>),
    /// Record a chore once, and repeat it with other values
    #[command(subcommand)]
    Routine(routine::Command),
    /// Repeat a run of the agent, with no model
    Replay(agent::replay::Args),
    /// Turn a run of the agent into a GIF, an HTML report or a Playwright script
    Export(agent::replay::ExportArgs),
    #[command(flatten)]
    Tool(tools::Verb),
    #[command(flatten)]
    Browser(browser::Command),
    /// List sessions, or close them
    Sessions(sessions::Args),
    /// Show or change which sites agents may use
    Policy(policy::Args),
    /// Show what sessions have called, on which sites, and how it ended
    Audit(audit::Args),
    /// List the browsers and their profiles
    Profiles(profiles::Args),
    /// Run a plan: one browser command or page verb on each line
    Run(run::Args),
    /// Serve MCP on stdin and stdout
    Mcp(mcp::Args),
    /// Serve a session's tabs as a CDP browser, for Playwright, Puppeteer and the like
    ServeCdp(serve_cdp::Args),
    /// Carry the protocol on stdin and stdout, for --via on another machine
    Relay,
    /// Serve a browser that has no extension, through its CDP address
    Connect(cdp_host::Args),
    #[command(flatten)]
    Context(context::Command),
    /// Print or install a SKILL.md that teaches an agent to use tabwire
    Skill(skill::Args),
    /// Print the script that completes tabwire's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Speak native messaging on stdin and stdout, as when a browser starts tabwire
    Host {
        /// The socket itself, in place of a new name in the socket folder
        #[arg(long, value_name = "PATH")]
        socket_path: Option<PathBuf>,
    },
    /// Print the version
    Version,
}

#[global_allocator]
static ALLOCATOR: tabwire_file_text::LimitedAllocator = tabwire_file_text::LimitedAllocator;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::complain(error);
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
    if first == tabwire_file_text::CHILD_ARGUMENT {
        return Ok(tabwire_file_text::run_child(std::env::args_os().skip(2))?);
    }
    let matches = help::add_to(Cli::command()).try_get_matches();
    let Cli { version, connection, command } =
        match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
            Ok(cli) => cli,
            Err(help) if !help.use_stderr() => return output::unless_unread(help.print()),
            Err(error) => return Err(usage_error(&error)),
        };
    match command {
        _ if version => say(VERSION),
        Some(Command::Version) => say(VERSION),
        Some(Command::Host { socket_path }) => Ok(tabwire_host::run(tabwire_host::Options {
            socket_dir: connection.socket_dir,
            socket_path,
        })?),
        Some(Command::Policy(args)) => policy::run(args, &connection),
        Some(Command::Audit(args)) => audit::run(args, &connection),
        Some(Command::Connect(args)) => cdp_host::run(args, &connection),
        Some(Command::Skill(args)) => skill::run(args),
        Some(Command::Completions { shell }) => print_completions(shell),
        Some(Command::Install(command)) => block_on(command.run(&connection)),
        Some(Command::Demo(args)) => block_on(demo::run(args, &connection)),
        Some(Command::Agent(args)) => block_on(agent::run(*args, &connection)),
        Some(Command::Routine(command)) => block_on(command.run(&connection)),
        Some(Command::Replay(args)) => block_on(agent::replay::run(args, &connection)),
        Some(Command::Export(args)) => agent::replay::export(args, &connection),
        Some(Command::Tool(verb)) => block_on(calls::run_verb(verb, &connection)),
        Some(Command::Browser(command)) => block_on(calls::run_command(command, &connection)),
        Some(Command::Context(command)) => block_on(command.run(&connection)),
        Some(Command::Sessions(args)) => block_on(sessions::run(args, &connection)),
        Some(Command::Profiles(args)) => block_on(profiles::run(args, &connection)),
        Some(Command::Run(args)) => block_on(run::run(args, &connection)),
        Some(Command::Mcp(args)) => block_on(mcp::run(args, &connection)),
        Some(Command::ServeCdp(args)) => block_on(serve_cdp::run(args, &connection)),
        Some(Command::Relay) => block_on(relay(&connection)),
        None => block_on(profiles::status(&connection)),
    }
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    // A thread may be blocked on stdin for ever.
    runtime.shutdown_background();
    outcome
}

async fn relay(connection: &Connection) -> Result<()> {
    connection.require_local("relay")?;
    let (input, output) = (tokio::io::stdin(), tokio::io::stdout());
    Ok(tabwire_sdk::relay::serve(connection.session_options()?, input, output).await?)
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    // The generator panics if it cannot write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tabwire", &mut script);
    String::from_utf8_lossy(&script).lines().try_for_each(say)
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
    anyhow!("{}; see `tabwire --help`", values::one_line(error))
}
