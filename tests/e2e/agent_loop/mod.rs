//! The `page.*` methods.
#![expect(clippy::duplicate_mod, reason = "one suite, compiled for each back end")]

mod foreign_pages;
mod helpers;

#[path = "."]
mod cdp {
    use tabwire_tests::CdpRig as Rig;
    #[path = "suite.rs"]
    mod suite;
}

#[path = "."]
mod extension {
    use tabwire_tests::SharedRig as Rig;
    #[path = "suite.rs"]
    mod suite;
}

/// What the page script decides, alike on any back end.
#[path = "."]
mod in_page {
    use tabwire_tests::SharedRig as Rig;

    use super::helpers::*;
    use crate::prelude::*;

    mod choosing;
    mod editors;
    mod fields;
    mod finding;
    mod forms;
    mod gauntlet;
    mod late_answers;
    mod names;
    mod pdf_fallback;
    mod snapshot;
    mod tables;
    mod targets;
    mod texts;
    mod views;
    mod visibility;
    mod widgets;
}
