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

outputs! {
    FoundSet { line: Line, count: u32, score: f64, state: String }

    RowBatch {
        /// Each has its values by slot, and may lack the last ones.
        rows: Vec<Vec<String>>,
        /// All so far, in the order in which they are shown.
        columns: Vec<Column>,
        total: Option<u32>,
        pages: u32,
        state: String,
        then: Then,
        /// For `Press`.
        control: Option<LocalId>,
        /// For `Incomplete`.
        reason: Option<String>,
        /// Whether a failed request would look just the same, as it does at the end of a feed.
        needs_network: bool,
    }

    #[derive(Clone)]
    Column { slot: usize, name: String }
}

words! {
    /// What comes after a batch of rows.
    Then { Continue, Press, Complete, Incomplete }
}
