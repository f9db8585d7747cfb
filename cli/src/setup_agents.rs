//! What `setup` and `uninstall` say about agents' settings.

use anyhow::Result;
use tabwire_installer::Machine;
use tabwire_installer::agents::{self, Outcome};

use crate::output::{fail_with, say};

pub fn print_added(outcome: &Outcome) -> Result<()> {
    let (name, file) = (outcome.name, outcome.file.display());
    match (&outcome.problem, &outcome.lines) {
        (Some(problem), Some(lines)) => {
            say(format!("Left {file} as it is: {problem}"))?;
            say(format!("Correct that and run this again, or add these lines for {name}:"))?;
            lines.lines().try_for_each(|line| say(format!("  {line}")))
        }
        (Some(problem), None) => say(format!("{name} has tabwire in {file}, but {problem}")),
        (None, _) if outcome.changed => {
            say(format!("Added tabwire to {name} in {file}; it takes effect at its next start"))
        }
        (None, _) => say(format!("{name} already has tabwire, in {file}")),
    }
}

pub fn print_removed(outcome: &Outcome) -> Result<()> {
    let (name, file) = (outcome.name, outcome.file.display());
    say(match &outcome.problem {
        Some(problem) => format!("Could not remove tabwire from {file}: {problem}"),
        None if outcome.changed => format!("Removed tabwire from {name}, in {file}"),
        None => format!("{name} does not have tabwire, in {file}"),
    })
}

/// Names the agents that could have the server, each with its command.
pub fn print_found(machine: &Machine) -> Result<()> {
    agents::not_added(machine).iter().try_for_each(|agent| {
        say(format!("Found {}: `tabwire setup --agent {}` adds tabwire", agent.name, agent.id))
    })
}

/// Fails if an agent's settings are not as they were asked for.
pub fn verdict(outcomes: &[Outcome]) -> Result<()> {
    let failed = outcomes.iter().filter(|outcome| outcome.problem.is_some());
    let names = Vec::from_iter(failed.map(|outcome| outcome.name)).join(" and ");
    fail_with((!names.is_empty()).then(|| format!("the settings of {names} need your attention")))
}
