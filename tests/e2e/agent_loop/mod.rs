//! The `page.*` methods.
#![expect(clippy::duplicate_mod, reason = "one suite, compiled for each back end")]

mod foreign_pages;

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
