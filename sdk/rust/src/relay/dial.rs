//! Starts the command that leads to a relay, and greets it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tabwire_protocol::{frame, json};
use tokio::process::{Child, Command};
use tokio::sync::broadcast;
use tokio::time::timeout;

use super::{OPEN, Open, Opened, VERSION};
use crate::connection::{Connection, Outcome};
use crate::{Error, ErrorKind, Notification, Options};

/// Enough for a person to answer ssh's questions.
const LOGIN_TIME: Duration = Duration::from_secs(60);
const EXIT_TIME: Duration = Duration::from_secs(1);
const LAST_WORDS_BYTES: u64 = 2048;

#[derive(Debug)]
pub struct Relay {
    command: String,
    greeting: Open,
    time: Duration,
    process: Option<Child>,
}

impl Relay {
    pub fn new(command: String, options: &Options) -> Self {
        let greeting = Open {
            version: VERSION,
            session_id: options.session_id.clone(),
            browser: options.browser.clone(),
            profile: options.instance.clone().map(|id| id.0).or(options.profile.clone()),
        };
        Self { command, greeting, time: options.timeout.max(LOGIN_TIME), process: None }
    }

    /// Each later connection goes to the profile of the first.
    pub async fn connect(
        &mut self,
        events: broadcast::Sender<Notification>,
    ) -> Result<Connection, Error> {
        let (mut process, log) = self.start().map_err(|cause| self.failed(cause.to_string()))?;
        let (Some(input), Some(output)) = (process.stdin.take(), process.stdout.take()) else {
            return Err(self.failed("it has no stdin or stdout".to_owned()));
        };
        let connection = Connection::start(output, input, events);
        let request = json!({ "jsonrpc": "2.0", "id": 0, "method": OPEN, "params": self.greeting });
        let frame = frame::encode(&[request.to_string().as_bytes()]).unwrap_or_default();
        let cause = match timeout(self.time, connection.exchange(0, Arc::new(frame))).await {
            Ok(Outcome::Replied(Ok(opened))) => {
                if let Ok(Opened { instance_id: Some(instance) }) = json::from_str_lossy(opened.get()) {
                    self.greeting.profile = Some(instance.0);
                }
                self.process = Some(process);
                return Ok(connection);
            }
            Ok(Outcome::Replied(Err(error))) if error.kind() != ErrorKind::OutcomeUnknown => error.to_string(),
            Ok(_) => match timeout(EXIT_TIME, process.wait()).await {
                Ok(Ok(status)) if !status.success() => format!("it ended with {status}{}", last_words(log)),
                _ => "it did not speak tabwire's protocol; it must run `tabwire relay`, with no terminal and nothing else on stdout".to_owned(),
            },
            Err(_) => format!("it did not answer in {:?}{}", self.time, last_words(log)),
        };
        Err(self.failed(cause))
    }

    fn start(&self) -> std::io::Result<(Child, File)> {
        let log = tempfile::tempfile()?;
        let mut command = shell(&self.command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?);
        Ok((command.kill_on_drop(true).spawn()?, log))
    }

    fn failed(&self, cause: String) -> Error {
        Error::Relay { command: self.command.clone(), cause }
    }
}

#[cfg(unix)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(line);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.raw_arg(format!("/D /S /C \"{line}\""));
    command
}

fn last_words(mut log: File) -> String {
    let length = log.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = Vec::new();
    let start = SeekFrom::Start(length.saturating_sub(LAST_WORDS_BYTES));
    let _ = log.seek(start).and_then(|_| log.take(LAST_WORDS_BYTES).read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    text.trim_end().lines().last().map(|line| format!(": {line}")).unwrap_or_default()
}
