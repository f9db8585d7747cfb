//! Why a run or a replay could not go on.

use std::path::{Path, PathBuf};

use tabwire_routine::engine::step_in_words;

use crate::model::ModelError;

/// Why a run or a replay could not go on. A failed action is no error, but an
/// [`ActionResult`](crate::ActionResult).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot be used.
    #[error("{0}")]
    Settings(String),
    /// The browser cannot be reached, or has refused.
    #[error(transparent)]
    Browser(#[from] tabwire_sdk::Error),
    /// The model gave no reply that can be used.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// What cannot be left out of a call is over the limit. Nothing was sent.
    #[error(
        "The instructions and the task need about {needed} tokens, and the limit is {limit}. Raise the limit of input tokens."
    )]
    TokenLimit {
        /// The least that would do.
        needed: usize,
        /// The limit.
        limit: usize,
    },
    /// A file cannot be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: String,
    },
    /// An initial action failed.
    #[error("An initial action failed: {0}")]
    InitialAction(String),
    /// A recorded action could not be repeated, or went otherwise than in the run. Those before it were.
    #[error("Replay stopped at {}, {action}: {cause}", step_in_words(*step))]
    Replay {
        /// Its step's number in the run, or 0 for an initial action.
        step: usize,
        /// Its name.
        action: String,
        /// Why.
        cause: String,
    },
    /// It was stopped.
    #[error("Stopped")]
    Stopped,
}

impl From<tabwire_routine::Error> for Error {
    fn from(error: tabwire_routine::Error) -> Self {
        use tabwire_routine::Error as Cause;
        match error {
            Cause::Invalid(message) => Self::Settings(message),
            Cause::File { path, cause } => Self::File { path, cause },
            Cause::Browser(error) => Self::Browser(error),
            Cause::Step { step, action, cause } => Self::Replay { step, action, cause },
            Cause::Stopped => Self::Stopped,
        }
    }
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}
