//! Two live profiles, between which every SDK chooses by the same rules.

use std::fs;
use std::rc::Rc;

use super::driver::{Driver, Sdk, bridge, connect};
use crate::prelude::*;

fn notes(home: &Home) -> usize {
    let files = fs::read_dir(home.socket_dir()).unwrap().flatten();
    files.filter(|file| file.path().extension().is_some_and(|found| found == "session")).count()
}

#[tokio::test]
async fn a_session_stays_in_the_profile_that_was_chosen() {
    let first = Rig::start().await;
    let home = &first.home;
    let _second =
        Rig::start_in(Rc::clone(home), Config { profile: "second", ..Config::default() }).await;
    let in_first = json!({ "browser": home.path("profile"), "profile": "default" });
    for sdk in Sdk::ALL {
        let mut driver = Driver::spawn(sdk, home);
        driver.fails(connect(json!({})), "several_profiles", "second").await;
        driver.fails(connect(json!({ "profile": "--nobody" })), "no_such_profile", "second").await;
        driver.ok(connect(in_first.clone())).await;
        let tab = driver.ok(json!(["newTab"])).await;
        assert!(first.strip().await.iter().any(|open| open["id"] == tab), "{sdk:?}");
        assert_eq!(notes(home), 1, "{sdk:?}");

        let mut later = Driver::connected(sdk, home, json!({})).await;
        assert_eq!(later.ok(bridge("getTabs", &[])).await[0]["id"], tab, "{sdk:?}");
        driver
            .fails(
                connect(json!({ "browser": home.path("second") })),
                "session_elsewhere",
                "stays there",
            )
            .await;
        later.ok(bridge("finalizeTabs", &[("keep", json!([]))])).await;
        assert_eq!((first.strip().await.len(), notes(home)), (1, 0), "{sdk:?}");
    }
}
