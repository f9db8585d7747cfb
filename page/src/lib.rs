//! The agent loop: snapshots, refs, find, actions and their results. It reaches the browser through
//! [`Backend`] alone, and must not know which transport that is.

mod act;
mod backend;
mod batch;
mod check;
mod credentials;
mod deadline;
mod discovery;
mod document;
mod error;
mod extract;
mod journal;
mod leave;
mod line;
mod locate;
mod op;
mod page;
mod pointing;
mod read;
mod refs;
mod secrets;
mod session;
mod steps;
mod writes;

pub use backend::{Backend, Reply};
pub use session::Session;

/// For our own types, none of which can fail to be serialized.
fn to_value(value: impl serde::Serialize) -> serde_json::Value {
    serde_json::to_value(value).unwrap_or_default()
}
