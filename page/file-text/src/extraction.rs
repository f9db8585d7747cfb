//! The parent's side of one child process.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::allocator::OUT_OF_MEMORY;
use crate::child::{OUT_OF_TIME, SPREADSHEET};
use crate::{CHILD_ARGUMENT, Failure, Format, Limits, MAX_OUTPUT_BYTES, Report, Text};

/// Takes a file in pieces, so that the parent never holds it whole. Dropping it ends the child.
pub struct Extraction {
    child: Child,
    limits: Limits,
}

/// The running program.
pub fn own_program() -> Result<PathBuf, Failure> {
    // Unlike the program's path, this outlasts an upgrade.
    let link = Path::new("/proc/self/exe");
    if link.exists() { Ok(link.to_owned()) } else { std::env::current_exe().map_err(not_started) }
}

fn not_started(error: io::Error) -> Failure {
    Failure::NotStarted(error.to_string())
}

impl Extraction {
    /// `program` must answer [`CHILD_ARGUMENT`] with [`run_child`](crate::run_child).
    pub fn start(program: &Path, format: Format, limits: Limits) -> Result<Self, Failure> {
        let mut command = Command::new(program);
        command.arg(CHILD_ARGUMENT);
        command.args([limits.memory_megabytes.to_string(), limits.time.as_millis().to_string()]);
        command.args((format == Format::Spreadsheet).then_some(SPREADSHEET));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // A console window would take the user's focus.
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            command.creation_flags(CREATE_NO_WINDOW);
        }
        Ok(Self { child: command.kill_on_drop(true).spawn().map_err(not_started)?, limits })
    }

    /// Passes on the next piece of the file. If the child has ended, `finish` says why.
    pub async fn write(&mut self, piece: &[u8]) {
        if let Some(input) = &mut self.child.stdin
            && input.write_all(piece).await.is_err()
        {
            self.child.stdin = None;
        }
    }

    /// Ends the file, and waits for its text for `time_left` at most.
    pub async fn finish(mut self, time_left: Duration) -> Text {
        if let Some(mut input) = self.child.stdin.take() {
            // On Windows the last piece may still be on its way.
            _ = input.flush().await;
        }
        let (mut text, time) = (Text::default(), time_left.min(self.limits.time));
        let outcome = timeout(time, self.collect(&mut text)).await;
        text.failure = outcome.unwrap_or(Err(Failure::OutOfTime(time))).err();
        text
    }

    async fn collect(&mut self, text: &mut Text) -> Result<(), Failure> {
        let output = self.child.stdout.take().ok_or(Failure::Crashed)?;
        let mut output = BufReader::new(output).take(MAX_OUTPUT_BYTES as u64);
        let mut line = Vec::new();
        while output.read_until(b'\n', &mut line).await.is_ok() {
            match serde_json::from_slice(&line) {
                Ok(Report::Opened { page_count }) => text.page_count = page_count,
                Ok(Report::Page(page)) => text.pages.push(page),
                Ok(Report::Failed(failure)) => return Err(failure),
                Err(_) if output.limit() == 0 => return Err(Failure::TooMuchText),
                Err(_) => break,
            }
            if text.pages.len() == text.page_count {
                return Ok(());
            }
            line.clear();
        }
        Err(match self.child.wait().await.ok().and_then(|status| status.code()) {
            Some(OUT_OF_MEMORY) => Failure::OutOfMemory(self.limits.memory_megabytes),
            Some(OUT_OF_TIME) => Failure::OutOfTime(self.limits.time),
            _ => Failure::Crashed,
        })
    }
}
