//! Which shell or agent has which session. It has no I/O.

use serde::{Deserialize, Serialize};

use super::process::{Id, Process};

const VERSION: u32 = 1;
const MAX_SESSIONS: usize = 256;
const MAX_USERS: usize = 32;

const SHELLS: &str = "sh ash bash dash ksh zsh fish nu csh tcsh cmd powershell pwsh";

/// Who runs a command.
#[derive(Debug, Default)]
pub struct Caller {
    command: Id,
    terminal: u32,
    /// The nearest process that may run another command later: a shell, a script or an agent.
    user: User,
    /// That one and its ancestors.
    lineage: Vec<Id>,
    /// The shell that it started for this one command line, as agents do.
    one_off: Option<Id>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct User {
    id: Id,
    /// Set if its commands run in its own terminal. Then one from another terminal is not its own.
    terminal: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Ledger {
    version: u32,
    sessions: Vec<Entry>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    session: String,
    users: Vec<User>,
    /// These three are the latest caller's.
    command: Id,
    lineage: Vec<Id>,
    one_off: Option<Id>,
}

/// Why no session was chosen.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ChoiceError {
    #[error(
        "Another shell of the same program is still at work in the session {0}, and may be another agent's."
    )]
    Overlap(String),
    #[error("Shells that have ended have left the sessions {}, and this command could mean any of them.", .0.join(" and "))]
    Several(Vec<String>),
    #[error("Too many shells have a session.")]
    Full,
}

impl Caller {
    /// Takes the command's own process, and then its ancestors.
    pub fn of(lineage: &[Process]) -> Self {
        let Some((command, mut ancestors)) = lineage.split_first() else { return Self::default() };
        let mut one_off = None;
        while let [process, rest @ ..] = ancestors
            && let Some(parent) = rest.first()
        {
            let is_subshell = is_shell(process) && process.words == parent.words;
            if is_one_off(process) {
                one_off = Some(process.id);
            } else if !is_subshell && !is_wrapper(process, command) {
                break;
            }
            ancestors = rest;
        }
        let user = ancestors.first().unwrap_or(command);
        let terminal = Some(user.terminal).filter(|terminal| *terminal == command.terminal);
        Self {
            command: command.id,
            terminal: command.terminal,
            user: User { id: user.id, terminal },
            lineage: ancestors.iter().map(|process| process.id).collect(),
            one_off,
        }
    }
}

fn is_shell(process: &Process) -> bool {
    let program = process.words.first().map_or("", String::as_str).to_lowercase();
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
    SHELLS.split(' ').any(|shell| shell == name.trim_start_matches('-').trim_end_matches(".exe"))
}

/// Such as `bash -lc …`, `cmd /c …` and `pwsh -Command …`.
fn is_one_off(process: &Process) -> bool {
    let mut flags = process.words.iter().skip(1).map(|word| word.to_lowercase());
    let is_command = |flag: String| {
        let is_short = flag.starts_with('-') && !flag.starts_with("--") && flag.len() <= 4;
        (is_short && flag.contains('c')) || ["/c", "-command", "-encodedcommand"].contains(&&*flag)
    };
    let stays = process.words.iter().any(|word| word.eq_ignore_ascii_case("-noexit"));
    is_shell(process) && !stays && flags.any(is_command)
}

/// Such as `timeout 5 tabwire …`, or a script that passes its arguments on.
fn is_wrapper(process: &Process, command: &Process) -> bool {
    let arguments = command.words.get(1..).unwrap_or_default();
    !arguments.is_empty() && process.words.ends_with(arguments)
}

impl Ledger {
    /// A damaged one is begun again.
    pub fn parse(text: &[u8]) -> Result<Self, &'static str> {
        let value: serde_json::Value = serde_json::from_slice(text).unwrap_or_default();
        if value["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err("a later release wrote it");
        }
        Ok(serde_json::from_value(value).unwrap_or(Self { version: VERSION, sessions: Vec::new() }))
    }

    /// Whether the choice depends on which sessions are still open.
    pub fn has_only_others(&self, caller: &Caller) -> bool {
        !self.sessions.is_empty() && self.own(caller).is_none()
    }

    /// The sessions whose latest command has not ended.
    pub fn busy(&self, is_running: impl Fn(Id) -> bool) -> Vec<String> {
        let busy = self.sessions.iter().filter(|entry| is_running(entry.command));
        busy.map(|entry| entry.session.clone()).collect()
    }

    pub fn keep(&mut self, open: &[String]) {
        self.sessions.retain(|entry| open.contains(&entry.session));
    }

    /// Finds or makes the caller's session, and notes its use.
    pub fn choose(
        &mut self,
        caller: &Caller,
        first_name: &str,
        is_running: impl Fn(Id) -> bool,
    ) -> Result<String, ChoiceError> {
        for entry in &mut self.sessions {
            entry.users.retain(|user| is_running(user.id));
            entry.one_off.take_if(|shell| !is_running(*shell));
        }
        let place = match self.own(caller) {
            Some(place) => place,
            None => match self.inherited(caller, &is_running)? {
                Some(place) => place,
                None => self.add(first_name)?,
            },
        };
        let entry = &mut self.sessions[place];
        if entry.one_off.zip(caller.one_off).is_some_and(|(other, own)| other != own) {
            return Err(ChoiceError::Overlap(entry.session.clone()));
        }
        entry.users.retain(|user| user.id != caller.user.id);
        entry.users.insert(0, caller.user);
        entry.users.truncate(MAX_USERS);
        (entry.command, entry.lineage) = (caller.command, caller.lineage.clone());
        entry.one_off = entry.one_off.or(caller.one_off);
        Ok(entry.session.clone())
    }

    fn own(&self, caller: &Caller) -> Option<usize> {
        let is_own = |entry: &Entry| entry.users.iter().any(|user| user.id == caller.user.id);
        self.sessions.iter().position(is_own)
    }

    /// A script goes on in the session of the shell that ran it, and so does what that shell runs next.
    fn inherited(
        &self,
        caller: &Caller,
        is_running: impl Fn(Id) -> bool,
    ) -> Result<Option<usize>, ChoiceError> {
        let distance = |entry: &Entry| {
            let is_above = |user: &User| {
                caller.lineage.contains(&user.id)
                    && user.terminal.is_none_or(|terminal| terminal == caller.terminal)
            };
            let is_apart = |shell| !caller.lineage.contains(&shell) && caller.one_off.is_none();
            let distance = match entry.lineage.iter().find(|id| is_running(**id)) {
                Some(heir) => caller.lineage.iter().position(|id| id == heir)?,
                // A sandbox shows each command other processes.
                None => caller.lineage.len(),
            };
            // What was already running beside the latest caller is another shell, not its successor.
            let is_later =
                caller.lineage[..distance].iter().all(|id| id.started >= entry.command.started);
            let is_shared = entry.users.iter().all(is_above);
            let is_left = !entry.users.is_empty() || is_later;
            (is_shared && is_left && !entry.one_off.is_some_and(is_apart)).then_some(distance)
        };
        let distances: Vec<_> = self.sessions.iter().map(distance).collect();
        let nearest = distances.iter().flatten().min().copied();
        let places: Vec<_> = (0..distances.len())
            .filter(|at| nearest.is_some() && distances[*at] == nearest)
            .collect();
        match places[..] {
            [] | [_] => Ok(places.first().copied()),
            _ => Err(ChoiceError::Several(
                places.iter().map(|at| self.sessions[*at].session.clone()).collect(),
            )),
        }
    }

    fn add(&mut self, first_name: &str) -> Result<usize, ChoiceError> {
        let numbered = (2..=MAX_SESSIONS).map(|number| format!("{first_name}.{number}"));
        let mut names = [first_name.to_owned()].into_iter().chain(numbered);
        let free = names.find(|name| self.sessions.iter().all(|entry| entry.session != *name));
        let session =
            free.filter(|_| self.sessions.len() < MAX_SESSIONS).ok_or(ChoiceError::Full)?;
        self.sessions.push(Entry { session, ..Entry::default() });
        Ok(self.sessions.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Processes whose id is their place, which is also their start time.
    struct Machine {
        processes: Vec<Option<Process>>,
        ledger: Ledger,
    }

    const DESKTOP: u32 = 0;

    impl Machine {
        fn new() -> Self {
            Self { processes: vec![Some(Process::default())], ledger: Ledger::parse(b"").unwrap() }
        }

        /// With `+` in front, it has a terminal of its own.
        fn start(&mut self, parent: u32, line: &str) -> u32 {
            let pid = self.processes.len() as u32;
            let inherited = self.processes[parent as usize].as_ref().unwrap().terminal;
            self.processes.push(Some(Process {
                id: Id { pid, started: pid.into() },
                parent,
                terminal: if line.starts_with('+') { pid } else { inherited },
                words: line.trim_start_matches('+').split(' ').map(str::to_owned).collect(),
            }));
            pid
        }

        fn end(&mut self, pid: u32) {
            self.processes[pid as usize] = None;
        }

        fn command(&mut self, parent: u32) -> Result<String, ChoiceError> {
            let pid = self.start(parent, "tabwire snapshot");
            let at = |pid: u32| self.processes[pid as usize].clone();
            let parent = |child: &Process| at(child.parent).filter(|_| child.id.pid != DESKTOP);
            let lineage: Vec<_> = std::iter::successors(at(pid), parent).collect();
            let chosen = self.ledger.choose(&Caller::of(&lineage), "s", |id| at(id.pid).is_some());
            self.end(pid);
            chosen
        }

        /// A command from a process that ends with it.
        fn through(&mut self, parent: u32, line: &str) -> Result<String, ChoiceError> {
            let pid = self.start(parent, line);
            let chosen = self.command(pid);
            self.end(pid);
            chosen
        }
    }

    #[test]
    fn a_shell_shares_its_session_with_its_scripts_and_with_no_other_shell() {
        let mut machine = Machine::new();
        let [one, other] = [(); 2].map(|()| machine.start(DESKTOP, "+-zsh"));
        assert_eq!(machine.through(one, "python first.py").unwrap(), "s");
        assert_eq!(machine.command(other).unwrap(), "s.2");
        for line in ["python next.py", "-zsh", "timeout 5 tabwire snapshot", "sh -c x"] {
            assert_eq!(machine.through(one, line).unwrap(), "s");
            assert_eq!(machine.command(one).unwrap(), "s");
            assert_eq!(machine.through(other, line).unwrap(), "s.2");
        }
        let waiting = machine.start(one, "-zsh");
        assert_eq!(machine.command(waiting).unwrap(), "s");
        assert_eq!(machine.through(one, "-zsh").unwrap(), "s");
    }

    #[test]
    fn each_agent_has_one_session_for_all_its_shells() {
        let mut machine = Machine::new();
        let shell = machine.start(DESKTOP, "+bash");
        assert_eq!(machine.command(shell).unwrap(), "s");
        let agents = [(); 2].map(|()| machine.start(shell, "node agent.js"));
        for line in ["+/bin/bash -lc x", r"+C:\Windows\cmd.exe /C x", "+pwsh -Command x", "+bash"] {
            assert_eq!(machine.through(agents[0], line).unwrap(), "s.2");
            assert_eq!(machine.through(agents[1], line).unwrap(), "s.3");
        }
        assert_eq!(machine.command(shell).unwrap(), "s");
    }

    #[test]
    fn what_cannot_be_told_is_refused() {
        let mut machine = Machine::new();
        let agent = machine.start(DESKTOP, "agent");
        let working = machine.start(agent, "bash -c x");
        machine.command(working).unwrap();
        assert_eq!(machine.through(agent, "bash -c y"), Err(ChoiceError::Overlap("s".into())));
        machine.end(working);
        assert_eq!(machine.through(agent, "bash -c y").unwrap(), "s");

        let [shell, idle] = [(); 2].map(|()| machine.start(DESKTOP, "+bash"));
        assert_eq!(machine.command(shell).unwrap(), "s.2");
        machine.end(shell);
        machine.end(agent);
        let several = ChoiceError::Several(vec!["s".into(), "s.2".into()]);
        assert_eq!(machine.through(DESKTOP, "+bash"), Err(several));
        machine.ledger.keep(&["s.2".into()]);
        assert_eq!(machine.command(idle).unwrap(), "s");
    }
}
