//! Adds the MCP server to agents' settings, checks it there, and takes it out again.

mod json;
mod known;
mod settings;
mod toml;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tabwire_socket::folder::{self, HOME_VARIABLE, SOCKET_DIR_VARIABLE};

pub use self::known::{AGENTS, Agent};
use self::settings::{Entry, NAME, Problem, Server, Settings};
use crate::doctor::Check;
use crate::{Installation, Machine};

/// What became of one agent's file.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// The agent's display name.
    pub name: &'static str,
    /// Its settings.
    pub file: PathBuf,
    /// Whether the file was written.
    pub changed: bool,
    /// Why the file was left alone, or why the agent will not start the server yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// What to add by hand to a file that was left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<String>,
}

/// Has `agent` start the installed copy. An entry that is there keeps its flags.
pub fn add(agent: &Agent, machine: &Machine, installation: &Installation) -> Outcome {
    let (file, server) = (agent.file(machine), server(installation));
    let edit = || {
        let (settings, entry) = read(agent, &file)?;
        if entry.as_ref().is_some_and(|entry| !is_tabwire(entry)) {
            return Err(Problem::Taken);
        }
        let changed = settings.write(&agent.format.with(&settings.text, &server)?)?;
        Ok((changed, obstacle(agent, &settings, &entry.unwrap_or_default())))
    };
    let (changed, problem, lines) = match edit() {
        Ok((changed, obstacle)) => (changed, obstacle.map(str::to_owned), None),
        Err(problem) => (false, Some(problem.to_string()), agent.format.with("", &server).ok()),
    };
    Outcome { name: agent.name, file, changed, problem, lines }
}

/// Undoes [`add`], also where the entry was written by hand.
pub fn remove(agent: &Agent, machine: &Machine) -> Outcome {
    remove_if(agent, machine, |entry| is_tabwire(entry).then_some(true).ok_or(Problem::Taken))
}

/// Removes the entries that start this installation's copy, and no others.
pub fn uninstall(machine: &Machine, installation: &Installation) -> Vec<Outcome> {
    let is_ours = |entry: &Entry| Ok(Path::new(&entry.command) == installation.host());
    let outcomes = AGENTS.iter().map(|agent| remove_if(agent, machine, is_ours));
    let is_news = |outcome: &Outcome| {
        outcome.changed || outcome.problem.is_some() && mentions_us(&outcome.file)
    };
    outcomes.filter(is_news).collect()
}

/// The agents on this machine that do not have the server.
pub fn not_added(machine: &Machine) -> Vec<&'static Agent> {
    let has_entry = |agent: &Agent| matches!(read(agent, &agent.file(machine)), Ok((_, Some(_))));
    AGENTS.iter().filter(|agent| agent.is_present(machine) && !has_entry(agent)).collect()
}

/// One check for each agent that has a settings file.
pub fn checks(machine: &Machine) -> Vec<Check> {
    AGENTS.iter().filter_map(|agent| check(agent, machine)).collect()
}

fn check(agent: &Agent, machine: &Machine) -> Option<Check> {
    let file = Some(agent.file(machine)).filter(|file| file.exists())?;
    let (name, path) = (agent.name, file.display());
    let setup = format!("`tabwire setup --agent {}`", agent.id);
    let correct = format!("Correct {path}.");
    let (finding, fix) = match read(agent, &file) {
        Err(problem) => {
            (format!("{name} has {path}, but {problem}"), mentions_us(&file).then_some(correct))
        }
        Ok((_, None)) => (format!("{name} does not use tabwire; {setup} adds it"), None),
        // Only the agent knows what a variable stands for.
        Ok((_, Some(entry))) if !is_tabwire(&entry) || entry.command.contains('$') => {
            (format!("{name} has an entry of your own, which was not checked"), None)
        }
        Ok((settings, Some(entry))) => {
            let program = which::which_in(&entry.command, machine.path.as_ref(), &machine.home);
            match (program, obstacle(agent, &settings, &entry)) {
                (Err(_), _) => (
                    format!("{name} starts {}, which is no program that can be run", entry.command),
                    Some(format!("Run {setup}.")),
                ),
                (_, Some(obstacle)) => (
                    format!("{name} has {path}, but {obstacle}"),
                    // To switch it off is the user's choice.
                    (entry.enabled != Some(false)).then_some(correct),
                ),
                (Ok(program), None) => (format!("{name} starts {}", program.display()), None),
            }
        }
    };
    Some(Check { link: "agent", finding, fix })
}

fn server(installation: &Installation) -> Server {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    // Codex passes few variables on, and an editor started from the desktop has none of the shell's.
    let is_moved =
        [HOME_VARIABLE, "XDG_DATA_HOME"].into_iter().any(|name| known::variable(name).is_some());
    let home = is_moved.then(|| (HOME_VARIABLE, text(installation.home())));
    let sockets = folder::chosen_socket_dir(None).map(|path| (SOCKET_DIR_VARIABLE, text(&path)));
    Server { command: text(&installation.host()), env: home.into_iter().chain(sockets).collect() }
}

fn read(agent: &Agent, file: &Path) -> Result<(Settings, Option<Entry>), Problem> {
    let settings = Settings::read(file)?;
    agent.format.entry(&settings.text).map(|entry| (settings, entry))
}

fn remove_if(
    agent: &Agent,
    machine: &Machine,
    is_meant: impl Fn(&Entry) -> Result<bool, Problem>,
) -> Outcome {
    let file = agent.file(machine);
    let edit = || {
        let (settings, entry) = read(agent, &file)?;
        settings.remove_drafts();
        match entry {
            Some(entry) if is_meant(&entry)? => {
                settings.write(&agent.format.without(&settings.text)?)
            }
            _ => Ok(false),
        }
    };
    let edited: Result<bool, Problem> = edit();
    let changed = matches!(edited, Ok(true));
    let problem = edited.err().map(|problem| problem.to_string());
    Outcome { name: agent.name, file, changed, problem, lines: None }
}

/// Whether it is `tabwire mcp` of this system. WSL's `tabwire.exe`, or `ssh`, reach another browser.
fn is_tabwire(entry: &Entry) -> bool {
    let program = Path::new(&entry.command).file_name().unwrap_or_default().to_string_lossy();
    let program = program.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(&program);
    program == NAME && entry.args.iter().any(|arg| arg == "mcp")
}

fn obstacle(agent: &Agent, settings: &Settings, entry: &Entry) -> Option<&'static str> {
    if entry.enabled == Some(false) {
        return Some("the entry is switched off by `enabled = false`");
    }
    (settings.has_bom && !agent.reads_bom)
        .then_some("the agent refuses the file's byte-order mark; save it as UTF-8 without one")
}

/// A broken file is our concern only if it may hold our entry.
fn mentions_us(file: &Path) -> bool {
    fs::read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(NAME))
}
