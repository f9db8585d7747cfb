//! Why installing or launching failed.

use std::io;
use std::path::{Path, PathBuf};

use tabwire_files::permission::{Process, explain};
use tabwire_socket::folder::FolderError;

/// Why installing or launching failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be used.
    #[error("cannot {action} {}: {}", path.display(), explain(cause, Process::Command))]
    File {
        /// What was tried, such as `write`.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The data folder or the socket folder cannot be used.
    #[error(transparent)]
    Folder(#[from] FolderError),
    /// The host could not be reached.
    #[error(transparent)]
    Client(#[from] tabwire_sdk::Error),
    /// There is no browser to work with.
    #[error("found no Chrome, Chromium, Edge, Brave or Vivaldi. {}", crate::Platform::current().how_to_install())]
    NoBrowser,
    /// The name is of no browser that we know.
    #[error("--browser {name} is not known; use one of {}", tabwire_browsers::ids().join(", "))]
    UnknownBrowser {
        /// The name given.
        name: String,
    },
    /// The text is no extension id.
    #[error("--extension-id must be 32 letters from a to p, as chrome://extensions shows it")]
    ExtensionId,
    /// A browser could not start this as the host.
    #[error("--path {} is not a program that can be run", .0.display())]
    NotAProgram(PathBuf),
    /// The extension's folder has another use.
    #[error("{} holds files that are not tabwire's; move them, or set TABWIRE_HOME to another folder", .0.display())]
    ForeignFolder(PathBuf),
    /// `uninstall` could not learn which profile folders were registered by hand.
    #[error(
        "tabwire is removed, but {} was damaged, so manifests may be left: delete NativeMessagingHosts/{}.json in each folder that you gave as --user-data-dir",
        .0.display(),
        tabwire_protocol::NATIVE_HOST_NAME
    )]
    DamagedLedger(PathBuf),
    /// The browser did not come up.
    #[error("the browser did not start with the extension: {0}")]
    Launch(String),
}

/// Adds the action and the path to an I/O error.
pub(crate) fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    let path = path.to_owned();
    move |cause| Error::File { action, path, cause }
}
