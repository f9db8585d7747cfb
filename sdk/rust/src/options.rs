//! How to connect.

use std::path::PathBuf;
use std::time::Duration;

use tabwire_protocol::{InstanceId, SessionId};
use tabwire_socket::folder::{self, FolderError};

use crate::{FileRoots, Secret, Settings};

/// How to connect. By default: the one connected profile, a session of its own, ten seconds a call.
#[derive(Clone, Debug)]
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
        }
    }
}

impl Options {
    /// Connects to this socket instead of looking for one.
    #[must_use]
    pub fn socket(mut self, path: impl Into<PathBuf>) -> Self {
        self.socket = Some(path.into());
        self
    }

    /// Looks for hosts in this folder alone.
    #[must_use]
    pub fn socket_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.socket_dir = Some(path.into());
        self
    }

    /// Connects only to the profile with this extension instance.
    #[must_use]
    pub fn instance(mut self, id: InstanceId) -> Self {
        self.instance = Some(id);
        self
    }

    /// Connects only to this browser, such as `chrome`.
    #[must_use]
    pub fn browser(mut self, name: impl Into<String>) -> Self {
        self.browser = Some(name.into());
        self
    }

    /// Connects only to the profile with this name, folder or instance id.
    #[must_use]
    pub fn profile(mut self, name: impl Into<String>) -> Self {
        self.profile = Some(name.into());
        self
    }

    /// Reaches the browser through a shell command, such as `ssh laptop tabwire relay`.
    #[must_use]
    pub fn via(mut self, command: impl Into<String>) -> Self {
        self.via = Some(command.into());
        self
    }

    /// Uses this data folder in place of `TABWIRE_HOME` or the usual one.
    #[must_use]
    pub fn home(mut self, path: impl Into<PathBuf>) -> Self {
        self.home = Some(path.into());
        self
    }

    /// Works in this session. Use one id for one task.
    #[must_use]
    pub fn session_id(mut self, id: impl Into<String>) -> Self {
        self.session_id = SessionId(id.into());
        self
    }

    /// How long a call, or a wait for a page, may take.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// Registers these secrets on connecting, as [`Client::set_secrets`](crate::Client::set_secrets) does.
    #[must_use]
    pub fn secrets(mut self, secrets: Vec<Secret>) -> Self {
        self.secrets = secrets;
        self
    }

    /// Gives these settings on connecting, as [`Client::configure_session`](crate::Client::configure_session) does.
    #[must_use]
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = Some(settings.into());
        self
    }

    /// Refuses each call that names a local file outside these roots, for a client that a model steers.
    #[must_use]
    pub fn file_roots(mut self, roots: FileRoots) -> Self {
        self.file_roots = Some(roots);
        self
    }

    /// For a client whose calls a model chooses. Its session has a model's rights, and it can
    /// neither name another session nor change this one's secrets and settings.
    #[must_use]
    pub fn for_model(mut self) -> Self {
        self.is_for_model = true;
        self
    }

    pub(crate) fn data_dir(&self) -> Result<PathBuf, FolderError> {
        self.home.clone().map_or_else(folder::home, Ok)
    }
}
