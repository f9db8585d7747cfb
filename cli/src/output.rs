//! What goes to the terminal. Text from pages must not be able to steer it.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::Value;

/// Prints one line for a person.
pub fn say(line: impl AsRef<str>) -> Result<()> {
    write_line(&inert(line.as_ref()))
}

/// Prints JSON with sorted keys and a two-space indent.
pub fn print_json(value: &Value) -> Result<()> {
    let mut text = String::new();
    for character in format!("{value:#}").chars() {
        if character != '\n' && is_steering(character) {
            text.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            text.push(character);
        }
    }
    write_line(&text)
}

/// Prints a failure as one line on stderr.
pub fn complain(error: &anyhow::Error) {
    let _ = writeln!(io::stderr(), "{}", inert(&error.to_string()));
}

fn write_line(line: &str) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

fn inert(text: &str) -> String {
    text.replace(is_steering, " ")
}

/// Control characters, and those that reorder the text around them.
fn is_steering(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
