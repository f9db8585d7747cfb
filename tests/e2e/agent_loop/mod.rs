//! The `page.*` methods, with the extension. What depends on the back end is in `contract`.

mod choosing;
mod editors;
mod extracting;
mod fields;
mod finding;
mod foreign_pages;
mod forms;
mod gauntlet;
pub mod helpers;
mod late_answers;
mod macos;
mod names;
mod pdf_fallback;
mod pdfs;
mod pointer;
mod reading;
mod refs;
mod results;
mod snapshot;
mod tables;
mod targets;
mod texts;
mod views;
mod visibility;
mod waits;
mod widgets;

use self::helpers::*;
use crate::prelude::*;
