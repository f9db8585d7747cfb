//! Gets the host and the extension into a browser, and finds out why they are not working.
//! It must not know how calls are routed or carried out.

pub mod agents;
pub mod alias;
pub mod doctor;
mod error;
mod extension;
mod files;
mod installation;
pub mod launch;
mod lock;
mod manifest;
#[cfg(unix)]
pub mod pipe;
mod registration;
pub mod setup;
mod windows_registry;

pub use error::Error;
pub use installation::Installation;
pub use manifest::Manifest;
pub use tabwire_browsers::{Machine, Platform};
