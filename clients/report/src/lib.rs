//! The tools' results as compact text, for a person or a model. It must not know where the
//! text goes.

mod action;
mod budget;
mod data;
mod element;
mod extract;
mod reading;
mod requests;
pub mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod writes;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tabwire_protocol::notifications::UserNote;
use tabwire_protocol::{for_all_tools, page};

pub use self::text::Text;

/// A result that can be told as text.
trait Report: DeserializeOwned {
    /// Whether it can hold a `snapshotDelta`.
    const HAS_DELTA: bool = false;

    /// The first line says whether the call failed, and why.
    fn write(self, call: Call<'_>, text: &mut Text);
}

/// The call that a result answers.
#[derive(Clone, Copy)]
struct Call<'a> {
    tool: &'a str,
    arguments: &'a Value,
}

/// Of the call's `arguments`, `mode` and `maxResultTokens` shape an action's text.
pub fn describe(tool: &str, arguments: &Value, result: &Value) -> Text {
    let mut text = Text::default();
    write(Call { tool, arguments }, result, &mut text);
    let notes = Vec::<UserNote>::deserialize(&result[UserNote::RESULT_FIELD]).unwrap_or_default();
    notes.iter().for_each(|note| text.page_line(note.to_string()));
    text
}

/// A masked secret can spoil a typed field, as the password `load` does the kind `full_load`.
fn write_as<R: Report>(call: Call<'_>, result: &Value, text: &mut Text) {
    match R::deserialize(result) {
        Ok(report) => report.write(call, text),
        Err(_) => write_json(result, text),
    }
}

fn write_json(result: &Value, text: &mut Text) {
    let json = text.quote(result);
    text.line(if result["ok"] == false { format!("FAILED: {json}") } else { json });
}

macro_rules! dispatch {
    ($(#[doc = $help:literal] $name:ident: $arguments:ident => $output:ident, $facts:tt;)*) => {
        fn write(call: Call<'_>, result: &Value, text: &mut Text) {
            match call.tool {
                $(<page::$arguments as page::Tool>::NAME => write_as::<page::$output>(call, result, text),)*
                _ => write_json(result, text),
            }
        }

        /// Whether the tool's result can hold a `snapshotDelta`.
        pub fn has_delta(tool: &str) -> bool {
            [$((<page::$arguments as page::Tool>::NAME, <page::$output>::HAS_DELTA),)*].contains(&(tool, true))
        }
    };
}
for_all_tools!(dispatch);
