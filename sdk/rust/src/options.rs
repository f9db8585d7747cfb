//! How to connect.

use std::path::PathBuf;
use std::time::Duration;

use tabwire_protocol::{InstanceId, SessionId};
use tabwire_socket::folder::{self, FolderError};

use crate::{FileRoots, Secret, Settings};

/// How to connect. By default: the one connected profile, a session of its own, ten seconds a call.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) socket: Option<PathBuf>,
    pub(crate) socket_dir: Option<PathBuf>,
    pub(crate) instance: Option<InstanceId>,
    pub(crate) browser: Option<String>,
    pub(crate) profile: Option<String>,
    pub(crate) via: Option<String>,
    pub(crate) home: Option<PathBuf>,
    pub(crate) session_id: SessionId,
    pub(crate) timeout: Duration,
    pub(crate) secrets: Vec<Secret>,
    pub(crate) settings: Option<Box<Settings>>,
    pub(crate) file_roots: Option<FileRoots>,
    pub(crate) is_for_model: bool,
    pub(crate) is_read_only: bool,
}

/// Far enough away to mean never, and near enough to add to any clock.
const LONGEST_TIMEOUT: Duration = Duration::from_millis(i32::MAX as u64);

impl Default for Options {
    fn default() -> Self {
        Self {
            socket: None,
            socket_dir: None,
            instance: None,
            browser: None,
            profile: None,
            via: None,
            home: None,
            session_id: SessionId(format!("tabwire-{}", uuid::Uuid::new_v4())),
            timeout: Duration::from_secs(10),
            secrets: Vec::new(),
            settings: None,
            file_roots: None,
            is_for_model: false,
            is_read_only: false,
        }
    }
}

impl Options {
    /// Connects to this socket instead of looking for one.
    pub fn socket(self, path: impl Into<PathBuf>) -> Self {
        Self { socket: Some(path.into()), ..self }
    }

    /// Looks for hosts in this folder alone.
    pub fn socket_dir(self, path: impl Into<PathBuf>) -> Self {
        Self { socket_dir: Some(path.into()), ..self }
    }

    /// Connects only to the profile with this extension instance.
    pub fn instance(self, id: InstanceId) -> Self {
        Self { instance: Some(id), ..self }
    }

    /// Connects only to this browser, such as `chrome`.
    pub fn browser(self, name: impl Into<String>) -> Self {
        Self { browser: Some(name.into()), ..self }
    }

    /// Connects only to the profile with this name, folder or instance id.
    pub fn profile(self, name: impl Into<String>) -> Self {
        Self { profile: Some(name.into()), ..self }
    }

    /// Reaches the browser through a shell command, such as `ssh laptop tabwire relay`.
    pub fn via(self, command: impl Into<String>) -> Self {
        Self { via: Some(command.into()), ..self }
    }

    /// Uses this data folder in place of `TABWIRE_HOME` or the usual one.
    pub fn home(self, path: impl Into<PathBuf>) -> Self {
        Self { home: Some(path.into()), ..self }
    }

    /// Works in this session. Use one id for one task.
    pub fn session_id(self, id: impl Into<String>) -> Self {
        Self { session_id: SessionId(id.into()), ..self }
    }

    /// How long a call, or a wait for a page, may take.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(LONGEST_TIMEOUT), ..self }
    }

    /// Registers these secrets on connecting, as [`Client::set_secrets`](crate::Client::set_secrets) does.
    pub fn secrets(self, secrets: Vec<Secret>) -> Self {
        Self { secrets, ..self }
    }

    /// Gives these settings on connecting, as [`Client::configure_session`](crate::Client::configure_session) does.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings: Some(settings.into()), ..self }
    }

    /// Refuses each call that names a local file outside these roots, for a client that a model steers.
    pub fn file_roots(self, roots: FileRoots) -> Self {
        Self { file_roots: Some(roots), ..self }
    }

    /// For a client whose calls a model chooses. Its session has a model's rights, and it can
    /// neither name another session nor change this one's secrets and settings.
    pub fn for_model(self) -> Self {
        Self { is_for_model: true, ..self }
    }

    /// Makes the session read only from the start, and again whenever the client reconnects.
    pub fn read_only(self, is_read_only: bool) -> Self {
        Self { is_read_only, ..self }
    }

    pub(crate) fn data_dir(&self) -> Result<PathBuf, FolderError> {
        self.home.clone().map_or_else(folder::home, Ok)
    }
}
