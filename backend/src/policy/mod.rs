//! What a session may do: which sites it may use, what it may send, and which CDP commands. This only decides.

mod access;
pub mod cdp;
mod fields;
pub mod model;
pub mod model_cdp;
pub mod request;
mod writes;

pub use self::access::{Access, SiteFilter, Verdict};
pub use self::writes::{GatedSites, Ruling};
