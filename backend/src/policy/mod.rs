//! What a session may do: which sites it may use, what it may send, and which CDP commands. This only decides.

mod access;
pub mod cdp;
pub mod model;
pub mod model_cdp;
mod writes;

pub use self::access::{Access, SiteFilter, Verdict};
pub use self::writes::{GatedSites, Ruling};
