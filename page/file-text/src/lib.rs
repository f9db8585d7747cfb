//! The text of a PDF or a spreadsheet. A file from the web may hang or exhaust any parser, so the
//! parser runs in a child process of this same program. This crate must not know where a file
//! comes from.

mod allocator;
mod child;
mod extraction;
mod pdf;
mod spreadsheet;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use crate::allocator::LimitedAllocator;
pub use crate::child::{CHILD_ARGUMENT, run_child};
pub use crate::extraction::{Extraction, own_program};

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// The most that the child may report of one file.
const MAX_OUTPUT_BYTES: usize = 6 << 20;

/// What a file is read as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Pdf,
    /// xlsx, xlsb, xls or ods. Each of its pages is a run of rows, as CSV.
    Spreadsheet,
}

/// What the child process may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// From the end of the file's transfer.
    pub time: Duration,
    pub memory_megabytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(15), memory_megabytes: 512 }
    }
}

/// What could be read of a file.
#[derive(Debug, Default)]
pub struct Text {
    /// From the first on.
    pub pages: Vec<Page>,
    pub page_count: usize,
    /// Why the other pages are missing.
    pub failure: Option<Failure>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Page {
    /// Its lines as they are laid out, with tables as rows of cells between bars.
    pub text: String,
    /// For a page with a table, its words in the order of drawing, in which a wrapped cell is whole.
    pub unwrapped: Option<String>,
    pub flaw: Option<Flaw>,
}

/// Why a page's text is less than what it shows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Flaw {
    /// It has pictures or drawings, and no text.
    NoTextLayer,
    /// Pictures cover most of it, with only a few words such as a scanner's stamp.
    MostlyPictures,
    /// A font does not say which characters its glyphs are. Each stands as U+FFFD.
    UnknownCharacters,
    Damaged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    #[error("it is encrypted, and needs a password")]
    Encrypted,
    #[error("it is encrypted in a way that is not supported")]
    UnsupportedEncryption,
    #[error("it is damaged, or not a PDF")]
    Damaged,
    #[error("it is an archive or a document that is no spreadsheet, or it is damaged")]
    NoSpreadsheet,
    #[error("its sheet {0:?} is damaged")]
    DamagedSheet(String),
    #[error("it is larger than the limit of {} MB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("its text is longer than the limit of {} MB", MAX_OUTPUT_BYTES >> 20)]
    TooMuchText,
    #[error("it needs more than the limit of {0} MB of memory")]
    OutOfMemory(usize),
    #[error("it takes longer than the limit of {0:.1?}")]
    OutOfTime(Duration),
    /// The caller had less time than the limit.
    #[error("the call's time ran out")]
    Late,
    #[error("the parser crashed on it")]
    Crashed,
    #[error("the parser's process could not be started: {0}")]
    NotStarted(String),
}

/// One line of the child's output. Pages come one by one, so that a later limit does not lose them.
#[derive(Serialize, Deserialize)]
enum Report {
    Opened { page_count: usize },
    Page(Page),
    Failed(Failure),
}
