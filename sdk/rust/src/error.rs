//! Why a call failed.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tabwire_protocol::{ErrorKind, RpcError};

use crate::{ConfigError, ProfileError};

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No host could be found. Nothing was sent.
    #[error(
        "No browser is connected: {0}. Start your browser, or run `tabwire doctor` to see why."
    )]
    NoBrowser(String),
    /// A socket is there, but cannot be used. Nothing was sent.
    #[error("Cannot connect to {}: {cause}. Run `tabwire doctor` to see why.", path.display())]
    Connect {
        /// The socket.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// It is not clear which profile to use. Nothing was sent.
    #[error(transparent)]
    Profile(#[from] ProfileError),
    /// `config.toml` cannot be used. Nothing was sent.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The command that leads to a relay did not reach a browser. Nothing was sent.
    #[error("Cannot reach a browser through `{command}`: {cause}")]
    Relay {
        /// The command.
        command: String,
        /// What went wrong, here or there.
        cause: String,
    },
    /// The call was refused or failed, or its outcome is unknown: see [`RpcError::kind`].
    #[error(transparent)]
    Rpc(#[from] RpcError),
    /// The time was up first. The call may still take effect.
    #[error("Timed out after {after:?} waiting for {what}.")]
    Timeout {
        /// What did not come.
        what: String,
        /// How long it was given.
        after: Duration,
    },
    /// The reply has another shape than the method promises.
    #[error("The reply to {method} cannot be read: {cause}")]
    Reply {
        /// The method.
        method: String,
        /// What is wrong with the reply.
        cause: String,
    },
    /// The page could not be loaded.
    #[error("Could not load {url}: {reason}")]
    Navigation {
        /// The URL asked for.
        url: String,
        /// Chrome's reason, such as `net::ERR_NAME_NOT_RESOLVED`.
        reason: String,
    },
    /// A script threw.
    #[error("The script threw: {0}")]
    Script(String),
}

impl Error {
    /// The protocol's kind of error, if this is one.
    pub fn kind(&self) -> Option<ErrorKind> {
        match self {
            Self::Rpc(error) => Some(error.kind()),
            Self::Timeout { .. } => Some(ErrorKind::Timeout),
            _ => None,
        }
    }
}

impl From<&Error> for RpcError {
    fn from(error: &Error) -> Self {
        match error {
            Error::Rpc(error) => error.clone(),
            other => Self::new(other.kind().unwrap_or_default(), other.to_string()),
        }
    }
}
