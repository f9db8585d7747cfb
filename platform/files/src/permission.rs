//! Which permission is missing when the system refuses a file.

use std::{env, io};

/// Whose permission counts on macOS.
#[derive(Clone, Copy, Debug)]
pub enum Process {
    /// A command, which has the permissions of the app that runs it.
    Command,
    /// The host. Chrome passes none of its own permissions on to it.
    Host,
}

/// What to do about `cause`, if it is a refusal.
pub fn hint(cause: &io::Error, process: Process) -> Option<String> {
    (cause.kind() == io::ErrorKind::PermissionDenied).then(|| hint_on(env::consts::OS, process))
}

/// `cause` as text, followed by its [`hint`].
pub fn explain(cause: &io::Error, process: Process) -> String {
    hint(cause, process).map_or_else(|| cause.to_string(), |hint| format!("{cause}; {hint}"))
}

fn hint_on(system: &str, process: Process) -> String {
    let check = "check your permission for it and for the folders above it";
    match system {
        "macos" => {
            let program = match (process, env::current_exe()) {
                (Process::Host, Ok(host)) => host.display().to_string(),
                (Process::Host, Err(_)) => "tabwire's host".to_owned(),
                (Process::Command, _) => "the terminal or app that runs tabwire".to_owned(),
            };
            format!(
                "give Full Disk Access to {program} in System Settings > Privacy & Security, or {check}"
            )
        }
        "windows" => format!("{check}, and Controlled folder access in Windows Security"),
        _ => check.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_permission_and_who_needs_it() {
        assert_eq!(hint(&io::ErrorKind::NotFound.into(), Process::Host), None);
        let refused = explain(&io::ErrorKind::PermissionDenied.into(), Process::Host);
        assert!(refused.contains("check your permission"), "{refused}");
        let host = format!("Full Disk Access to {}", env::current_exe().unwrap().display());
        assert!(hint_on("macos", Process::Host).contains(&host));
        assert!(hint_on("macos", Process::Command).contains("Full Disk Access to the terminal"));
    }
}
