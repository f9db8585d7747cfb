//! Runs `tabwire routine` for the side panel. It is a process of its own and a client like any
//! other, so that a run outlasts the host.

use std::process::Stdio;

use tabwire_protocol::panel::{Printed, RoutineCommand};
use tabwire_protocol::text::prefix;
use tabwire_protocol::{ErrorKind, InstanceId, RpcError};
use tokio::process::Command;

/// Chrome closes the port on a message of more than 1 MiB.
const MAX_TEXT_BYTES: usize = 128 << 10;

pub async fn run(wanted: RoutineCommand, profile: Option<InstanceId>) -> Result<Printed, RpcError> {
    let unusable =
        |cause: String| RpcError::new(ErrorKind::File, format!("Cannot start tabwire: {cause}"));
    let mut command =
        Command::new(tabwire_file_text::own_program().map_err(|it| unusable(it.to_string()))?);
    command.args(profile.map(|profile| format!("--profile={profile}"))).arg("routine");
    match wanted {
        RoutineCommand::List => command.args(["list", "--json"]),
        RoutineCommand::Run { name, inputs, is_dry } => {
            command.arg("run").args(is_dry.then_some("--dry-run"));
            command.args(inputs.iter().map(|(name, value)| format!("--set={name}={value}")));
            command.args(["--", &name])
        }
        RoutineCommand::Record { name, url } => {
            command.args(["record", &format!("--url={url}"), "--", &name])
        }
    };
    // Outputs are saved in the working folder.
    if let Some(folder) =
        dirs::download_dir().into_iter().chain(dirs::home_dir()).find(|it| it.is_dir())
    {
        command.current_dir(folder);
    }
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        command.creation_flags(CREATE_NO_WINDOW);
    }
    command.env_remove("TABWIRE_SESSION").stdin(Stdio::null());
    let ended = command.output().await.map_err(|cause| unusable(cause.to_string()))?;
    let [output, complaints] =
        [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let is_ok = ended.status.success();
    let text =
        if is_ok { &*output } else { complaints.lines().last().unwrap_or("It was cut off.") };
    let warnings = complaints.lines().filter(|line| line.starts_with("warning: ")).take(10);
    Ok(Printed {
        is_ok,
        text: prefix(text, MAX_TEXT_BYTES).to_owned(),
        warnings: warnings.map(str::to_owned).collect(),
    })
}
