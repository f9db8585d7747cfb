//! The back end's `Browser` over a CDP connection, for a browser that has no extension. It speaks the
//! link language to the host as the extension would. It must not know about sockets, clients or
//! how pages are read.

mod browser;
mod cdp;
mod connection;
mod contexts;
mod files;
mod link;
mod name;
mod policy;
mod queue;
mod tabs;
mod upkeep;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use tabwire_protocol::InstanceId;
use tabwire_socket::folder::FolderError;
use tokio::io::DuplexStream;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::timeout;

use crate::cdp::address::Address;
use crate::cdp::dial::Dialler;
use crate::connection::Connection;
use crate::name::Name;

/// How long the browser gets to close what sessions have left open.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// Which browser to serve, and how. It has no `Debug`, because of the URL.
pub struct Options {
    /// A `ws`, `wss`, `http` or `https` URL, which may hold a token.
    pub url: String,
    /// The profile's name, in place of the URL's host and port.
    pub name: Option<String>,
    /// Whether each session has a browser context of its own.
    pub isolates: bool,
    /// The folder for downloads, in place of the usual one.
    pub downloads: Option<PathBuf>,
    /// The only certificate authorities to trust, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// The socket folder, in place of the usual one.
    pub socket_dir: Option<PathBuf>,
    /// How long the browser has to answer a dial, and at first to start listening.
    pub dial_timeout: Duration,
}

/// Why a browser cannot be served. No message holds more of its URL than the origin.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The URL is none.
    #[error("connect takes a ws, wss, http or https URL, such as http://localhost:9222")]
    Url,
    /// The name cannot be used.
    #[error("--name takes 1 to {} letters, digits and the marks . - _ :", name::MAX_BYTES)]
    Name,
    /// Another process serves a browser under the name.
    #[error("{0} is connected already; choose another --name")]
    NameTaken(InstanceId),
    /// The certificates cannot be used.
    #[error("cannot use --ca-file {}: {cause}", path.display())]
    CaFile {
        /// Their file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A file or folder cannot be written.
    #[error("cannot write to {}: {cause}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The socket folder cannot be used.
    #[error(transparent)]
    Folder(#[from] FolderError),
    /// The browser cannot be reached.
    #[error("cannot connect to {origin}: {cause}")]
    Dial {
        /// Where it was sought.
        origin: String,
        /// What went wrong.
        cause: String,
    },
}

/// What whoever started the back end should hear of.
#[derive(Debug)]
pub enum Status {
    /// The connection has gone, or a new dial has failed in a new way, for this reason.
    Down(String),
    /// No dial follows until a call needs the browser.
    Idle,
    /// It is back.
    Up,
    /// Something was left undone.
    Trouble(String),
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Down(cause) => write!(formatter, "Not connected: {cause}."),
            Self::Idle => formatter.write_str("Dialling again when a call needs the browser."),
            Self::Up => formatter.write_str("Connected again."),
            Self::Trouble(what) => formatter.write_str(what),
        }
    }
}

/// A browser that has answered. It needs a runtime that can spawn local tasks.
pub struct Peer {
    backend: Connection,
    dialler: Dialler,
    carrying: JoinHandle<String>,
    dial_timeout: Duration,
    _name: Name,
}

impl Peer {
    /// Connects, and waits for a browser that is still starting.
    pub async fn dial(options: Options) -> Result<Self, Error> {
        let address: Address = options.url.parse()?;
        let name = Name::take(&options, &address)?;
        let dialler = Dialler::new(address, options.ca_file.as_deref())?;
        let downloads = options.downloads.as_deref().map(files::disk::prepare).transpose()?;
        let backend = Connection::new(name.instance.clone(), options.isolates, downloads);
        let carrying =
            backend.dial_first(&dialler, options.dial_timeout).await.map_err(|failure| {
                Error::Dial { origin: dialler.address.to_string(), cause: failure.to_string() }
            })?;
        Ok(Self { backend, dialler, carrying, dial_timeout: options.dial_timeout, _name: name })
    }

    /// The profile's id.
    pub fn instance(&self) -> &InstanceId {
        &self.backend.0.browser.instance
    }

    /// The browser's product and origin.
    pub fn describe(&self) -> String {
        let product = self.backend.read(|state| state.browser.version.product.clone());
        format!("{product} at {}", self.dialler.address)
    }

    /// Serves the host at the other end of `link`. Once `stopped`, it ends all sessions.
    pub async fn run(self, link: DuplexStream, stopped: impl Future, tell: impl Fn(Status)) {
        let Self { backend, dialler, carrying, dial_timeout, _name } = self;
        let mut serving = spawn_local(backend.serve(link));
        tokio::select! {
            _ = stopped => {}
            _ = &mut serving => {}
            () = backend.stay_connected(&dialler, carrying, dial_timeout, &tell) => {}
            () = backend.do_upkeep(&tell) => {}
        }
        serving.abort();
        let ended = timeout(SHUTDOWN_TIMEOUT, backend.end_all_sessions()).await;
        backend.remove_staging_folder();
        let failure = ended.map_or(Some("the browser did not answer".to_owned()), |ended| {
            ended.err().map(|error| error.message().to_owned())
        });
        if let Some(cause) = failure {
            tell(Status::Trouble(format!("Not every session was ended cleanly: {cause}")));
        }
    }
}
