//! Widget libraries from npm. The scripts in `tests/libraries` drive and judge them.

use crate::prelude::*;

/// `LIBRARY_CASES="mui monaco-long"` runs only the cases whose names begin with one of those words.
#[tokio::test]
async fn each_library_holds_what_the_tools_report() {
    assert!(fixture("libraries/node_modules").exists(), "tests/run.sh installs the libraries");
    let rig = SharedRig::start().await;
    Run::of(rig.home.command("node").arg(fixture("libraries/build.mjs"))).await.ok();
    let site = Site::folder(&rig.site.host("pages.test"), fixture("../target/libraries")).await;
    let prefixes = std::env::var("LIBRARY_CASES").unwrap_or_default();
    let mut driver = rig.driver("libraries/run.py");
    driver.args([site, rig.home.session_id("")]).args(prefixes.split_whitespace());
    rig.run_driver(&mut driver).await;
}
