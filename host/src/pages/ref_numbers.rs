//! Which ref numbers a session has had, kept on disk so that no later host uses them again.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tabwire_protocol::{SessionId, json};
use tabwire_socket::folder;

const BLOCK: u64 = 1000;

/// Sessions share this many files, which bounds the folder. Sharing only makes numbers larger.
const FILES: u32 = 4096;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    next: u64,
}

pub fn reserve(session: &SessionId) -> Range<u64> {
    let reserved = folder::home()
        .map_err(io::Error::other)
        .and_then(|home| reserve_in(&home.join("refs"), session));
    let start = reserved.unwrap_or_else(|error| {
        tracing::warn!(%error, "cannot record ref numbers");
        from_clock()
    });
    start..start + BLOCK
}

/// Long, but past any that was counted, and never the same block twice.
fn from_clock() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

fn reserve_in(folder: &Path, session: &SessionId) -> io::Result<u64> {
    fs::create_dir_all(folder)?;
    // The hosts of all profiles share the folder.
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    let file = folder.join(format!("{:03x}.json", crc32fast::hash(session.0.as_bytes()) % FILES));
    let start = match fs::read_to_string(&file) {
        Ok(text) => serde_json::from_str(&text)
            .ok()
            .map(|record: Record| record.next)
            .filter(|next| *next < u64::MAX / 2)
            .unwrap_or_else(from_clock),
        Err(error) if error.kind() == io::ErrorKind::NotFound => 1,
        Err(error) => return Err(error),
    };
    let draft = folder.join("draft");
    fs::write(&draft, json::to_text(&Record { version: FORMAT_VERSION, next: start + BLOCK }))?;
    fs::rename(draft, file)?;
    Ok(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_number_comes_twice_even_after_damage() {
        let folder = tempfile::tempdir().unwrap();
        let next = |session: &str| reserve_in(folder.path(), &SessionId(session.into())).unwrap();
        assert_eq!([next("a"), next("a"), next("b")], [1, 1001, 1]);
        // The name and content of a stored record must stay as they are.
        let record = folder.path().join("e43.json");
        assert_eq!(fs::read_to_string(&record).unwrap(), r#"{"version":1,"next":2001}"#);
        fs::write(record, "{").unwrap();
        assert!(next("a") > 2001);
    }
}
