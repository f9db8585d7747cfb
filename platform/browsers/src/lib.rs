//! Finds the Chromium browsers on this machine, and their profiles. It only reads files, and must
//! not know of hosts or of installing.

pub mod ledger;
mod machine;
mod profiles;

pub use machine::{Browser, CHROME_KEY, Machine, Platform, ids};
pub use profiles::{Profile, Refusal};
