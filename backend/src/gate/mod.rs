//! The gate on writes: a request that changes something leaves only if the session's level lets it.
//!
//! While the debugger intercepts a gated tab, each write comes here for its verdict. At any other
//! time, and for sockets always, the browser's own request filter stops them.

mod actions;
mod clients;
mod poison;
mod requests;
mod setup;
mod sockets;
mod verdicts;

pub(crate) use self::clients::is_interception;
pub use self::setup::drain;
