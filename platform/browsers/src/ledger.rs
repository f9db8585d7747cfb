//! The profile folders that were named by hand, which no search would find again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ledger {
    version: u32,
    user_data_dirs: BTreeSet<PathBuf>,
}

/// Where it is in tabwire's data folder `home`.
pub fn file(home: &Path) -> PathBuf {
    home.join("registrations.json")
}

/// The folders on record. A damaged file is an error, and a missing one is not.
pub fn read(home: &Path) -> io::Result<BTreeSet<PathBuf>> {
    match fs::read(file(home)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(BTreeSet::new()),
        bytes => Ok(serde_json::from_slice::<Ledger>(&bytes?)?.user_data_dirs),
    }
}

/// The file's content for these folders.
pub fn encode(user_data_dirs: BTreeSet<PathBuf>) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec_pretty(&Ledger { version: VERSION, user_data_dirs })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_file_opens_whole() {
        let home = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/formats/v1"));
        assert_eq!(read(home).unwrap(), ["/home/ada/work-profile".into()].into());
        assert_eq!(encode(read(home).unwrap()).unwrap(), fs::read(file(home)).unwrap());
    }
}
