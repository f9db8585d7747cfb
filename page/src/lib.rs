//! The agent loop: snapshots, refs, find, actions and their results. It reaches the browser through
//! [`Backend`] alone, and must not know which transport that is.

mod act;
mod backend;
mod batch;
mod check;
mod deadline;
mod discovery;
mod document;
mod error;
mod journal;
mod leave;
mod line;
mod locate;
mod page;
mod read;
mod refs;
mod secrets;
mod session;

pub use backend::{Backend, Reply};
pub use session::Session;
