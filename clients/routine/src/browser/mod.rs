//! A reading of the session's tabs and its current page.

mod alerts;
mod fields;
mod listing;
mod state;

pub use self::alerts::tells_of_failure;
pub use self::fields::{Alteration, FilledFields};
pub use self::state::{BrowserState, DomNode, ElementTree, Part, TabInfo};
