//! Gets the host and the extension into a browser, and finds out why they are not working.
//! It must not know how calls are routed or carried out.

mod browsers;
pub mod doctor;
mod error;
mod extension;
mod files;
mod installation;
pub mod launch;
mod manifest;
#[cfg(unix)]
pub mod pipe;
pub mod profiles;
mod registration;
pub mod setup;

pub use browsers::{Machine, Platform};
pub use error::Error;
pub use installation::Installation;
pub use manifest::Manifest;
