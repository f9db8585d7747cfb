//! What goes to the terminal. Text from pages must not be able to steer it.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::Value;
use tabwire_report::terminal::pretty;
pub use tabwire_report::terminal::{inert, quote};

/// Prints one line for a person.
pub fn say(line: impl AsRef<str>) -> Result<()> {
    write_line(&inert(line.as_ref()))
}

/// Prints JSON with sorted keys and a two-space indent.
pub fn print_json(value: &Value) -> Result<()> {
    write_line(&pretty(value))
}

/// What clap found wrong, without its usage text.
pub fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage") && !line.starts_with("For more"));
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    lines.join("; ").trim_start_matches("error: ").to_owned()
}

/// Prints a failure as one line on stderr.
pub fn complain(error: &impl ToString) {
    let _ = writeln!(io::stderr(), "{}", inert(&error.to_string()));
}

fn write_line(line: &str) -> Result<()> {
    unless_unread(writeln!(io::stdout(), "{line}"))
}

/// It is no failure that the reader, such as `head`, has seen enough.
pub fn unless_unread(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
