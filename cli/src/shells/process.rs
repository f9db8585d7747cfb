//! The processes that this one descends from.

use serde::{Deserialize, Serialize};

const MAX_ANCESTORS: usize = 64;

/// A process id alone is used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Id {
    pub pid: u32,
    /// In the system's own unit.
    pub started: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Process {
    pub id: Id,
    pub parent: u32,
    /// The system's session, which a terminal's shell shares with what it runs.
    pub terminal: u32,
    pub words: Vec<String>,
}

/// This process, then its parent, and so on.
pub fn lineage() -> Vec<Process> {
    // On Windows a parent's id may since have gone to a later process.
    let parent =
        |child: &Process| look_up(child.parent).filter(|it| it.id.started <= child.id.started);
    std::iter::successors(look_up(std::process::id()), parent).take(MAX_ANCESTORS).collect()
}

pub fn is_running(id: Id) -> bool {
    look_up(id.pid).is_some_and(|process| process.id == id)
}

/// These start times count from the boot, so they stay the same when the clock is set.
#[cfg(target_os = "linux")]
fn look_up(pid: u32) -> Option<Process> {
    let read = |name| {
        let bytes = std::fs::read(format!("/proc/{pid}/{name}")).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let stat = read("stat")?;
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let has_ended = fields.first() == Some(&"Z");
    (!has_ended).then_some(Process {
        id: Id { pid, started: fields.get(19)?.parse().ok()? },
        parent: fields.get(1)?.parse().ok()?,
        terminal: fields.get(3)?.parse().ok()?,
        words: read("cmdline")?.split_terminator('\0').map(str::to_owned).collect(),
    })
}

#[cfg(not(target_os = "linux"))]
fn look_up(pid: u32) -> Option<Process> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

    let (mut system, wanted) = (System::new().ok()?, [Pid::from_u32(pid)]);
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&wanted), true, details);
    let found =
        system.process(wanted[0]).filter(|it| pid != 0 && it.status() != ProcessStatus::Zombie)?;
    Some(Process {
        id: Id { pid, started: found.start_time() },
        parent: found.parent().map_or(0, Pid::as_u32),
        terminal: found.session_id().map_or(0, Pid::as_u32),
        words: found.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
    })
}
