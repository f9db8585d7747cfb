//! What tabwire's programs say to each other: frames, JSON-RPC messages, errors and the method
//! table. It builds for WASM, does no I/O, and calls no browser.

pub mod arguments;
pub mod cdp;
pub mod chunk;
pub mod envelope;
mod error;
pub mod frame;
mod ids;
pub mod json;
pub mod limits;
pub mod link;
pub mod methods;
pub mod notifications;
#[cfg(feature = "page")]
pub mod page;
pub mod panel;
pub mod policy;
pub mod scripts;
pub mod steps;
pub mod text;
pub mod watch;

pub use error::{ErrorKind, RpcError};
pub use ids::{
    CallId, CdpSessionId, ChooserId, DownloadId, InstanceId, SessionId, TabId, TargetId,
};

/// The release that this program belongs to.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The name under which browsers find the native-messaging host.
pub const NATIVE_HOST_NAME: &str = "dev.tabwire.host";

/// The extension's id, fixed by the `key` in its manifest.
pub const EXTENSION_ID: &str = "ghppeaoeedmhbhbammmcpphcodjbehml";
