//! The host's socket and records: made at the start, restored when deleted, removed at the end.

use std::fs;
use std::path::{Path, PathBuf};

use tabwire_protocol::InstanceId;
use tabwire_socket::folder;
use tabwire_socket::registry::{self, HostRecord};
use tabwire_socket::transport::{self, Listener};

use crate::{Error, Options};

#[derive(Debug)]
pub struct Publication {
    folder: PathBuf,
    record: HostRecord,
    /// Windows may refuse to replace the record while a client reads it.
    is_saved: bool,
    is_failing: bool,
}

impl Publication {
    pub async fn new(options: Options, is_native: bool) -> Result<(Self, Listener), Error> {
        let folder = folder::for_host(options.socket_dir.as_deref())?;
        let socket_path = options.socket_path.map(std::path::absolute).transpose()?;
        let mut record = HostRecord::new(&folder, socket_path);
        if !is_native {
            record.expect_no_successor();
        }
        let publication = Self { folder, record, is_saved: true, is_failing: false };
        registry::remove_if_dead(publication.socket()).await;
        let listener = publication.listen()?;
        publication.record.save()?;
        let address = &publication.record.address;
        if let Err(error) = registry::set_active(&publication.folder, Some(address)) {
            tracing::warn!(%error, "cannot write active.json");
        }
        publication.record.tidy(true).await;
        Ok((publication, listener))
    }

    pub fn socket(&self) -> &Path {
        &self.record.address.socket_path
    }

    pub async fn set_instance(&mut self, instance: Option<InstanceId>) {
        self.record.instance_id = instance;
        if let Err(error) = self.record.save() {
            tracing::warn!(%error, "cannot write the host's record");
            self.is_saved = false;
        }
        self.record.tidy(true).await;
    }

    /// Puts back whatever has been deleted. A new socket comes with its listener.
    pub async fn repair(&mut self) -> Option<Listener> {
        let repaired = self.try_repair().await;
        if let (Err(error), false) = (&repaired, self.is_failing) {
            tracing::warn!(%error, "cannot restore the socket");
        }
        self.is_failing = repaired.is_err();
        repaired.ok().flatten()
    }

    pub async fn withdraw(self) {
        let _ = fs::remove_file(self.socket());
        if folder::prepare(&self.folder).is_ok() {
            self.record.tidy(false).await;
        }
    }

    async fn try_repair(&mut self) -> Result<Option<Listener>, Error> {
        folder::prepare(&self.folder)?;
        if !self.is_saved {
            self.record.save()?;
            self.is_saved = true;
        }
        self.record.refresh()?;
        let listener = transport::has_vanished(self.socket()).then(|| self.listen()).transpose()?;
        if listener.is_some() {
            tracing::info!("restored the socket");
        }
        let is_served = match registry::active(&self.folder) {
            Some(active) if active.socket_path == self.socket() => true,
            Some(active) => registry::is_live(&active.socket_path).await,
            None => false,
        };
        if !is_served {
            self.record.tidy(true).await;
        }
        Ok(listener)
    }

    fn listen(&self) -> Result<Listener, Error> {
        let path = self.socket();
        transport::listen(path).map_err(|cause| Error::Listen { path: path.to_owned(), cause })
    }
}
