//! What goes to the terminal. Text from pages must not be able to steer it.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use tabwire_protocol::json;

/// Prints one line for a person.
pub fn say(line: impl AsRef<str>) -> Result<()> {
    write_line(&inert(line.as_ref()))
}

/// Prints JSON with sorted keys and a two-space indent.
pub fn print_json(value: &Value) -> Result<()> {
    write_line(&escape_steering(&format!("{value:#}")))
}

/// JSON on one line. A string becomes a quoted text that cannot end its own quotes or line.
pub fn quote(value: impl Serialize) -> String {
    escape_steering(&json::to_text(&value))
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
    match writeln!(io::stdout(), "{line}") {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// The text as one line that does nothing to a terminal.
pub fn inert(text: &str) -> String {
    text.replace(is_steering, " ")
}

fn escape_steering(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && is_steering(character) {
            text.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            text.push(character);
        }
    }
    text
}

/// Control characters but the tab, other line ends, and what reorders the text around it.
fn is_steering(character: char) -> bool {
    (character.is_control() && character != '\t')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
