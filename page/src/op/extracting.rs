//! Reading a table or list, page after page.

use crate::document::LocalId;
use crate::line::Line;

operations! {
    Op {
        /// The best first.
        "findRowSets": FindRowSets { scope: Option<LocalId> } => Vec<FoundSet>,
        "takeRows": TakeRows {
            /// From the latest answer. It is all that the script knows of earlier documents.
            state: String, is_all: bool, next: Option<String>, timeout_ms: u64,
        } => RowBatch,
        "endRows": EndRows => (),
    }
}

/// The operations of `extract.js`, which a document gets only when it is asked for one of them.
pub const EXTRACTION: [&str; 3] = {
    use super::Op;
    [FindRowSets::NAME, TakeRows::NAME, EndRows::NAME]
};

outputs! {
    FoundSet { line: Line, count: u32, score: f64, state: String }

    RowBatch {
        /// Each has its values by slot, and may lack the last ones.
        rows: Vec<Vec<String>>,
        /// All so far, in the order in which they are shown.
        columns: Vec<Column>,
        /// The hashes of the rows that have a link of their own, and so are records of their own.
        identities: Vec<u64>,
        total: Option<u32>,
        pages: u32,
        state: String,
        then: Then,
        /// For `Press`.
        control: Option<LocalId>,
        /// Whether the control is a link like the last one, which did nothing but load its address.
        is_plain_link: bool,
        /// Why the rows are not all, even if more come.
        reason: Option<String>,
        /// Whether a failed request would look just the same, as it does at the end of a feed.
        needs_network: bool,
    }

    #[derive(Clone)]
    Column { slot: usize, name: String }
}

words! {
    /// What comes after a batch of rows.
    Then {
        Continue,
        Press,
        Complete,
        /// There are more, which were not asked for.
        Enough,
        Incomplete,
    }
}
