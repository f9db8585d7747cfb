//! Who owns a tab and what may happen in it. A [`Backend`] answers the host's calls through a
//! [`Browser`], which is the extension or a CDP connection. It builds for WASM, and must not know
//! about sockets, `chrome.*` or how pages are read.

mod backend;
mod browser;
mod calls;
mod debugger;
mod dispatch;
mod files;
mod finalize;
mod gate;
mod guard;
mod idle;
pub mod policy;
mod runtime;
pub mod state;
mod tabs;

/// The output of whichever future finishes first, with the first one asked first.
pub use futures_lite::future::or as race;
use tabwire_protocol::RpcError;

pub use self::backend::{Backend, Lock};
pub use self::browser::{Browser, CdpTarget, Draft, Ending, Payload, TabInfo, TargetInfo, Urgency};
pub use self::debugger::{Script, WORLD, auto_attach_to, is_blank, not_attached};
pub use self::files::beyond_relay;
pub use self::gate::drain;
pub use self::guard::{BLOCKED_BY_CLIENT, taken_over};
pub use self::runtime::Runtime;

pub type Result<T, E = RpcError> = std::result::Result<T, E>;
