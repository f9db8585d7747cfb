//! The `page.*` methods.

mod gauntlet;
