//! An agent's settings file, of which we own one entry and no other byte.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;
use tabwire_files::{Draft, create_private_dir, folder_of, overwrite};

/// The entry's name in the list of servers.
pub const NAME: &str = "tabwire";
const BOM: &str = "\u{feff}";

/// The entry that we write.
#[derive(Debug)]
pub struct Server {
    pub command: String,
    pub env: Vec<(&'static str, String)>,
}

/// The entry that is there.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub command: String,
    pub args: Vec<String>,
    pub enabled: Option<bool>,
}

/// Why a file is left alone.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not UTF-8")]
    Encoding,
    #[error("it is a link to a file that is not there")]
    BrokenLink,
    #[error("it cannot be parsed: {0}")]
    Syntax(String),
    #[error("{0} is not a set of names and values")]
    Shape(&'static str),
    #[error("its entry named {NAME} starts something other than `tabwire mcp`")]
    Taken,
}

/// A kind of settings file. The text has `\n` for line ends, and no byte-order mark.
pub trait Format: Debug + Sync {
    fn entry(&self, text: &str) -> Result<Option<Entry>, Problem>;
    /// Adds the entry, or sets the command and variables of the one that is there.
    fn with(&self, text: &str, server: &Server) -> Result<String, Problem>;
    fn without(&self, text: &str) -> Result<String, Problem>;
}

/// A file as it was read. A missing one is empty.
#[derive(Debug)]
pub struct Settings {
    path: PathBuf,
    saved: String,
    pub has_bom: bool,
    pub text: String,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let bytes = match fs::read(path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause.into()),
            Err(_) if path.is_symlink() => return Err(Problem::BrokenLink),
            read => read.unwrap_or_default(),
        };
        let whole = String::from_utf8(bytes).map_err(|_| Problem::Encoding)?;
        let saved = whole.strip_prefix(BOM).unwrap_or(&whole).to_owned();
        let (has_bom, text) = (whole.starts_with(BOM), saved.replace("\r\n", "\n"));
        Ok(Self { path: path.to_owned(), saved, has_bom, text })
    }

    /// Writes `edited` in the way that the file was saved, and says whether that changed it.
    pub fn write(&self, edited: &str) -> Result<bool, Problem> {
        let edited = with_line_ends_of(&self.saved, edited);
        if edited == self.saved {
            return Ok(false);
        }
        create_private_dir(folder_of(&self.path))?;
        self.remove_drafts();
        let mark = if self.has_bom { BOM } else { "" };
        overwrite(&self.path, format!("{mark}{edited}").as_bytes())?;
        Ok(true)
    }

    /// A draft is a copy of the file, with whatever keys that holds.
    pub fn remove_drafts(&self) {
        let target = fs::canonicalize(&self.path);
        Draft::remove_abandoned(folder_of(target.as_deref().unwrap_or(&self.path)));
    }
}

/// Lines before and after the change keep their own ends. The rest get that of the first line.
fn with_line_ends_of(saved: &str, edited: &str) -> String {
    let end = if saved.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) {
        "\r\n"
    } else {
        "\n"
    };
    let (head, changed, tail) = splice(saved, &saved.replace("\r\n", "\n"), edited);
    [head, changed.replace('\n', end), tail].concat()
}

/// The lines of `after` that differ from `before`, between the lines of `original` that stand in
/// the places of those that do not. `before` is `original` in another spelling.
pub fn splice(original: &str, before: &str, after: &str) -> (String, String, String) {
    let [original, before, after] =
        [original, before, after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let is_same = |(old, new): &(&&str, &&str)| old == new;
    let head = before.iter().zip(&after).take(original.len()).take_while(is_same).count();
    let from_end = before[head..].iter().rev().zip(after[head..].iter().rev());
    let tail = from_end.take(original.len() - head).take_while(is_same).count();
    let changed = after[head..after.len() - tail].concat();
    (original[..head].concat(), changed, original[original.len() - tail..].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unchanged_lines_keep_their_ends() {
        for (saved, edited, expected) in [
            ("", "a\n", "a\n"),
            ("a\r\nb\nc\n", "a\nb\nnew\nc\n", "a\r\nb\nnew\r\nc\n"),
            ("a\nold\nc\r\nc\r\n", "a\nc\nc\n", "a\nc\r\nc\r\n"),
            ("a\r\nb", "a\nb\nnew\n", "a\r\nb\r\nnew\r\n"),
        ] {
            assert_eq!(with_line_ends_of(saved, edited), expected);
        }
    }
}
