//! A reading of the session's tabs and its current page.

mod alerts;
mod fields;
mod listing;
mod state;

pub use self::alerts::tells_of_failure;
pub use self::fields::{Alteration, FilledFields};
pub use self::state::{BrowserState, DomNode, ElementTree, Part, TabInfo};

/// Enough for most screens. Reading further would only fetch what is then left out.
pub const SCREEN_TOKENS: u32 = 4_000;
/// The most that is read of a page to find an element in it.
pub const WHOLE_PAGE_TOKENS: u32 = 40_000;
