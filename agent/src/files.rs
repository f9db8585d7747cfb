//! The files that a run reads and writes.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tabwire_config::json;
use tabwire_config::text::{self, TextError};
use tempfile::NamedTempFile;

use crate::Error;

/// Of both the history and the agent's state.
pub const VERSION: u32 = 1;

/// Replaces a file at once, so that an interruption leaves the old one. Only its owner can read it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    // A link, a pipe or a device must stay what it is.
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes).map_err(|cause| Error::file(path, cause));
    }
    let mut draft = draft_beside(path)?;
    draft.write_all(bytes).map_err(|cause| Error::file(path, cause))?;
    draft.persist(path).map(drop).map_err(|cause| Error::file(path, cause.error))
}

pub fn check_writable(path: &Path) -> Result<(), Error> {
    match fs::symlink_metadata(path) {
        _ if path.is_dir() => Err(Error::file(path, "it is a folder; name a file")),
        Ok(found) if !found.is_file() => Ok(()),
        _ => draft_beside(path).map(drop),
    }
}

fn draft_beside(path: &Path) -> Result<NamedTempFile, Error> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let draft = fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder));
    draft.map_err(|cause| Error::file(path, format!("it cannot be written: {cause}")))
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<(), Error> {
    write(path, &serde_json::to_vec_pretty(value).map_err(|cause| Error::file(path, cause))?)
}

/// Reads JSON that has this release's `version`, or none. `what` names it in a complaint.
pub fn read_json<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u32>,
    }
    let text = match text::read_file(path) {
        // Screenshots make a long history larger than any text that a person edits.
        Err(TextError::TooLarge) if path.is_file() => {
            fs::read_to_string(path).map_err(TextError::from)
        }
        read => read,
    };
    let text = text.map_err(|cause| Error::file(path, cause))?;
    let unreadable = |cause: serde_json::Error| match cause.is_data() {
        true => Error::file(path, format!("it is not {what}: {cause}")),
        false => Error::file(path, json::explain(&text, &cause)),
    };
    match serde_json::from_str::<Versioned>(&text).map_err(unreadable)?.version {
        None | Some(VERSION) => serde_json::from_str(&text).map_err(unreadable),
        Some(other) => Err(Error::file(
            path,
            format!("it has version {other}, and this tabwire reads {VERSION}; update tabwire"),
        )),
    }
}
