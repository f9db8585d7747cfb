//! The files in a socket folder through which hosts are found.
//!
//! `active.json` names the newest live host, in the shape that existing programs read. Each host
//! also keeps a record of its own, `<name>.host`, that says which profile it serves. The record
//! outlives the host for a moment, so that clients know to wait for its successor.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io, process};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tabwire_files::Access;
use tabwire_protocol::InstanceId;

use crate::{notes, os, transport};

/// How long after a host was last seen its browser may still start another.
pub const COMEBACK_WINDOW: Duration = Duration::from_secs(30);

const ACTIVE_FILE: &str = "active.json";
const RECORD_EXTENSION: &str = "host";
const RECORD_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 64 * 1024;

/// The content of `active.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    /// Where the host listens.
    pub socket_path: PathBuf,
    /// The host's process.
    #[serde(default)]
    pub pid: u32,
    /// When it started.
    #[serde(default)]
    pub started_at: Timestamp,
}

/// What a host says about itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostRecord {
    version: u32,
    /// Where it is.
    #[serde(flatten)]
    pub address: Address,
    /// The profile that it serves, once the extension has said.
    pub instance_id: Option<InstanceId>,
    browser_pid: Option<u32>,
    #[serde(skip)]
    file: PathBuf,
}

impl HostRecord {
    /// The record of this process, under a new name in `folder`.
    pub fn new(folder: &Path, socket_path: Option<PathBuf>) -> Self {
        let name = uuid::Uuid::new_v4().to_string();
        let socket_path = socket_path.unwrap_or_else(|| os::socket_path(folder, &name));
        Self {
            version: RECORD_VERSION,
            address: Address { socket_path, pid: process::id(), started_at: Timestamp::now() },
            instance_id: None,
            browser_pid: os::parent_pid(),
            file: folder.join(name).with_extension(RECORD_EXTENSION),
        }
    }

    /// For a host that no browser started, and that none will start again.
    pub fn expect_no_successor(&mut self) {
        self.browser_pid = None;
    }

    /// Writes the record.
    pub fn save(&self) -> io::Result<()> {
        write(&self.file, self)
    }

    /// Marks the host as seen now, and writes the record again if it has gone.
    pub fn refresh(&self) -> io::Result<()> {
        let file = fs::File::options().write(true).open(&self.file);
        file.and_then(|file| file.set_modified(SystemTime::now())).or_else(|_| self.save())
    }

    /// Removes the record.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.file);
    }

    /// [`tidy`] for the host itself, which knows whether it listens. It must not ask its own
    /// address: a named pipe answers only while its server is accepting.
    pub async fn tidy(&self, is_listening: bool) {
        let own = (self.address.socket_path.as_path(), is_listening);
        tidy_knowing(tabwire_files::folder_of(&self.file), Some(own)).await;
    }

    /// Whether the host was seen lately and its browser still runs, and so will start another.
    pub fn is_expected_back(&self) -> bool {
        let age = modified(&self.file).elapsed().unwrap_or_default();
        self.instance_id.is_some()
            && age < COMEBACK_WINDOW
            && self.browser_pid.is_some_and(os::is_running)
    }
}

/// Reads `active.json`.
pub fn active(folder: &Path) -> Option<Address> {
    read(&folder.join(ACTIVE_FILE))
}

/// Replaces `active.json`, or removes it.
pub fn set_active(folder: &Path, address: Option<&Address>) -> io::Result<()> {
    let file = folder.join(ACTIVE_FILE);
    match address {
        Some(address) => write(&file, address),
        None => fs::remove_file(file),
    }
}

/// The records of tabwire's hosts, live or not, newest first.
pub fn records(folder: &Path) -> Vec<HostRecord> {
    let parse = |file: PathBuf| read(&file).map(|record| HostRecord { file, ..record });
    let mut records: Vec<_> = files(folder, RECORD_EXTENSION).filter_map(parse).collect();
    records.sort_by_key(|record| Reverse(record.address.started_at));
    records
}

/// Every socket in the folder, whoever made it, newest first.
pub fn sockets(folder: &Path) -> Vec<PathBuf> {
    let mut sockets: Vec<_> = files(folder, "sock").filter(|path| os::is_socket(path)).collect();
    sockets.sort_by_cached_key(|path| Reverse(modified(path)));
    sockets
}

/// Whether something listens at `socket`.
pub async fn is_live(socket: &Path) -> bool {
    !transport::connect(socket).await.is_err_and(|error| transport::is_dead(&error))
}

/// Removes `socket` if it is one and nothing listens there.
pub async fn remove_if_dead(socket: &Path) {
    if os::is_socket(socket) && !is_live(socket).await {
        let _ = fs::remove_file(socket);
    }
}

/// Removes what dead hosts left, and points `active.json` at a live one if it names none.
pub async fn tidy(folder: &Path) {
    tidy_knowing(folder, None).await;
}

/// `known` is a socket that is not to be probed, and whether it is live.
async fn tidy_knowing(folder: &Path, known: Option<(&Path, bool)>) {
    notes::remove_expired(folder);
    for socket in sockets(folder) {
        if !probe(&socket, known).await {
            let _ = fs::remove_file(socket);
        }
    }
    let mut live: Vec<HostRecord> = Vec::new();
    for record in records(folder) {
        let has_successor = live.iter().any(|newer| newer.instance_id == record.instance_id);
        if probe(&record.address.socket_path, known).await {
            live.push(record);
        } else if has_successor || !record.is_expected_back() {
            record.remove();
        }
    }
    if let Some(active) = active(folder)
        && probe(&active.socket_path, known).await
    {
        return;
    }
    let _ = set_active(folder, live.first().map(|record| &record.address));
}

async fn probe(socket: &Path, known: Option<(&Path, bool)>) -> bool {
    match known {
        Some((path, is_live)) if path == socket => is_live,
        _ => is_live(socket).await,
    }
}

pub(crate) fn files(folder: &Path, extension: &'static str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
}

pub(crate) fn modified(path: &Path) -> SystemTime {
    path.metadata().and_then(|metadata| metadata.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
}

pub(crate) fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)?;
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

pub(crate) fn write(file: &Path, content: &impl Serialize) -> io::Result<()> {
    tabwire_files::write(file, &serde_json::to_vec_pretty(content)?, Access::Private)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_records_open_whole() {
        let folder = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/formats/v1/run"));
        let [record] = &records(folder)[..] else { panic!("one record is there") };
        assert_eq!(serde_json::to_vec_pretty(record).unwrap(), fs::read(&record.file).unwrap());
        assert_eq!(active(folder).as_ref(), Some(&record.address));
        let instance =
            notes::read(folder, &tabwire_protocol::SessionId("trip".into()), Duration::MAX);
        assert_eq!(instance, Some(InstanceId("cdp:ci".into())));
    }
}
