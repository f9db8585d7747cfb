//! The session of a command that names none: one for each shell or agent, told by the processes
//! that the command descends from.

mod ledger;
mod process;

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tabwire_files::Access;
use tabwire_sdk::{Client, Options, SHARED_SESSION, connected_profiles};
use tabwire_socket::folder;

use self::ledger::{Caller, Ledger};
use crate::connection::Connection;

const ADVICE: &str = "Name a session with --session-id or TABWIRE_SESSION.";

/// How long the browsers have to list their sessions.
const LIST_TIMEOUT: Duration = Duration::from_secs(5);
const LOCK_TIMEOUT: Duration = Duration::from_secs(15);

/// No portable event says that a lock is free.
const LOCK_POLL: Duration = Duration::from_millis(5);

pub async fn session(connection: &Connection) -> Result<String> {
    let Some(path) = ledger_file(connection)? else { return Ok(SHARED_SESSION.to_owned()) };
    let unusable = |cause: io::Error| {
        anyhow!(
            "Cannot tell this shell's session, as {} is unusable: {cause}. {ADVICE}",
            path.display()
        )
    };
    let caller = Caller::of(&process::lineage());
    let mut file = lock(&path).await.map_err(unusable)?;
    let mut text = Vec::new();
    file.read_to_end(&mut text).map_err(unusable)?;
    let mut ledger = Ledger::parse(&text).map_err(|cause| unusable(io::Error::other(cause)))?;
    if ledger.has_only_others(&caller) {
        // A command that is still running may be about to begin its session.
        let busy = ledger.busy(process::is_running);
        if let Some(open) = open_sessions(connection).await {
            ledger.keep(&[busy, open].concat());
        }
    }
    // The shells on the browser's machine are unknown here, so a random name avoids their sessions.
    let first_name = match connection.via {
        Some(_) => format!("{SHARED_SESSION}.{}", &uuid::Uuid::new_v4().simple().to_string()[..8]),
        None => SHARED_SESSION.to_owned(),
    };
    let session = ledger.choose(&caller, &first_name, process::is_running);
    let session = session.map_err(|error| anyhow!("{error} {ADVICE}"))?;
    let text = serde_json::to_vec(&ledger)?;
    let written = file.rewind().and_then(|()| file.write_all(&text));
    written.and_then(|()| file.set_len(text.len() as u64)).map_err(unusable)?;
    Ok(session)
}

/// `None` where no host has ever run, so that the command is about to fail anyway.
fn ledger_file(connection: &Connection) -> Result<Option<PathBuf>> {
    if let Some(via) = &connection.via {
        let folder = folder::private_socket_dir(&folder::home()?);
        folder::prepare(&folder)?;
        let name = uuid::Uuid::new_v5(&uuid::Uuid::nil(), via.as_bytes());
        return Ok(Some(folder.join(format!("{name}.shells"))));
    }
    let folders = folder::for_clients(connection.socket_dir.as_deref()).unwrap_or_default();
    let mut folder = folders.into_iter().find(|folder| folder.is_dir());
    if folder.is_none() && connection.socket.is_some() {
        folder = folder::for_host(connection.socket_dir.as_deref()).ok();
    }
    Ok(folder.map(|folder| folder.join("default.shells")))
}

async fn lock(path: &Path) -> io::Result<File> {
    let file =
        Access::Private.options().read(true).write(true).create(true).truncate(false).open(path)?;
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                tokio::time::sleep(LOCK_POLL).await
            }
            locked => return locked.map(|()| file).map_err(io::Error::from),
        }
    }
}

/// Those of every profile. `None` if one does not say.
async fn open_sessions(connection: &Connection) -> Option<Vec<String>> {
    let asking = async {
        // In a session of its own, with no secrets or settings.
        let options = connection.route().ok()?;
        let mut hosts: Vec<Options> = Vec::new();
        if connection.via.is_none() {
            let options =
                connection.socket_dir.iter().fold(Options::default(), Options::socket_dir);
            let profiles = connected_profiles(&options).await.ok()?;
            hosts.extend(profiles.into_iter().map(|it| options.clone().instance(it.instance)));
        }
        if connection.via.is_some() || connection.socket.is_some() {
            hosts.push(options);
        }
        let mut open = Vec::new();
        for host in hosts {
            let sessions = Client::connect(host).await.ok()?.list_sessions().await.ok()?;
            open.extend(sessions.into_iter().map(|session| session.id.0));
        }
        Some(open)
    };
    tokio::time::timeout(LIST_TIMEOUT, asking).await.ok().flatten()
}
