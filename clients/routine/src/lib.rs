//! Routines: a chore is shown once, and then repeated with other values and no model.
//!
//! ```no_run
//! use tabwire_routine::{RunOptions, Store};
//! use tabwire_sdk::{Client, Options};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let routine = Store::of_user()?.load("add-customer")?;
//! let values = routine.values([("name".to_owned(), "Ada".to_owned())])?;
//! let client = Client::connect(Options::default()).await?;
//! let outcome = routine.run(&client, &values, &RunOptions::default(), std::future::pending()).await;
//! println!("{:?}", outcome.failure);
//! # Ok(())
//! # }
//! ```
//!
//! This crate must not know of models, or how pages are read and input is sent.

pub mod browser;
pub mod draft;
pub mod each;
pub mod effects;
pub mod element;
pub mod engine;
pub mod file;
mod pattern;
pub mod record;
mod run;
mod store;

use std::path::{Path, PathBuf};

pub use crate::file::{Routine, Values};
pub use crate::run::{Failure, Outcome, RunOptions};
pub use crate::store::Store;

/// Why a routine could not be read, made or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A name, an input or a recording cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A file cannot be read or written, or has a mistake.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: String,
    },
    /// The browser cannot be reached, or has refused.
    #[error(transparent)]
    Browser(#[from] tabwire_sdk::Error),
    /// A step could not be repeated, or went otherwise than it did. Those before it were.
    #[error("Stopped at step {step}, {action}: {cause}")]
    Step {
        /// Its number.
        step: usize,
        /// Its action.
        action: String,
        /// Why.
        cause: String,
    },
    /// It was stopped from outside.
    #[error("Stopped")]
    Stopped,
}

impl Error {
    fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}
