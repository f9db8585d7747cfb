//! Which rows a routine has been run for. A row is on disk as unknown before anything of it is sent.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabwire_files::{Access, create_private_dir, folder_of};

use crate::Error;

const VERSION: u32 = 1;

/// How a row has ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// Each step was done, and had its effects.
    Done,
    /// A step went otherwise than it was shown.
    Failed,
    /// The run was cut off after it may have sent something.
    Unknown,
}

/// What is known of a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// How it ended.
    pub status: Status,
    /// If so, it is never run again unasked.
    pub may_have_sent: bool,
    /// Why it is not done.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// What it read or saved.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub outputs: IndexMap<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Line {
    Version(u32),
    /// With `is_again`, what was known of its rows no longer counts.
    File {
        path: String,
        keys: Vec<String>,
        is_again: bool,
        session: String,
    },
    Row(String, Record),
}

pub struct Journal {
    path: PathBuf,
    /// Locked for as long as it is open.
    file: File,
    pub rows: HashMap<String, Record>,
    /// The keys that each file had when it was last run.
    pub files: HashMap<String, Vec<String>>,
    pub last_session: Option<String>,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let unusable = |cause: std::io::Error| Error::file(path, cause);
        create_private_dir(folder_of(path)).map_err(unusable)?;
        let mut file = Access::Private
            .options()
            .read(true)
            .write(true)
            .create(true)
            .open(path)
            .map_err(unusable)?;
        file.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => {
                Error::Invalid("This routine is being run for a file already.".to_owned())
            }
            TryLockError::Error(cause) => unusable(cause),
        })?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(unusable)?;
        // A line that was cut short had not been acted on.
        let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        file.set_len(whole as u64).map_err(unusable)?;
        std::io::Seek::seek(&mut file, std::io::SeekFrom::End(0)).map_err(unusable)?;
        let mut journal = Self {
            path: path.to_owned(),
            file,
            rows: HashMap::new(),
            files: HashMap::new(),
            last_session: None,
        };
        for (number, line) in (1..).zip(bytes[..whole].split_inclusive(|byte| *byte == b'\n')) {
            let line = serde_json::from_slice(line)
                .ok()
                .filter(|it| !matches!(it, Line::Version(other) if *other != VERSION));
            let damaged = || {
                format!(
                    "line {number} is damaged or a later tabwire's, so it is not known which rows were sent"
                )
            };
            journal.apply(line.ok_or_else(|| Error::file(path, damaged()))?);
        }
        if whole == 0 {
            journal.append(Line::Version(VERSION))?;
        }
        Ok(journal)
    }

    /// Returns once the line is on the disk.
    pub fn append(&mut self, line: Line) -> Result<(), Error> {
        let text = format!("{}\n", serde_json::json!(line));
        let written = self.file.write_all(text.as_bytes()).and_then(|()| self.file.sync_data());
        written.map_err(|cause| Error::file(&self.path, cause))?;
        self.apply(line);
        Ok(())
    }

    fn apply(&mut self, line: Line) {
        match line {
            Line::Version(_) => {}
            Line::File { path, keys, is_again, session } => {
                keys.iter().filter(|_| is_again).for_each(|key| drop(self.rows.remove(key)));
                self.files.insert(path, keys);
                self.last_session = Some(session);
            }
            Line::Row(key, record) => drop(self.rows.insert(key, record)),
        }
    }

    /// What is known of a row that must not be run again.
    pub fn settled(&self, key: &str) -> Option<&Record> {
        self.rows.get(key).filter(|record| record.status == Status::Done || record.may_have_sent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Store;

    #[test]
    fn a_routine_and_a_journal_of_version_1_open_whole() {
        let samples =
            Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/formats/v1/routines"));
        let text = std::fs::read_to_string(samples.join("add-name.toml")).unwrap();
        assert_eq!(Store::at(samples).load("add-name").unwrap().to_toml(), text);
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("order.jsonl");
        std::fs::copy(samples.join("journals/order.jsonl"), &copy).unwrap();
        let journal = Journal::open(&copy).unwrap();
        let keys = &journal.files["/home/ada/r.xlsx"];
        let notices: Vec<_> =
            keys.iter().map(|key| &journal.settled(key).unwrap().outputs["notice"]).collect();
        assert_eq!(notices, ["Ordered Zoë", "Ordered 12.5", "Ordered 7"]);
    }
}
