//! Every SDK, on a browser that `tabwire connect` serves.

use super::driver::{Driver, Sdk, bridge};
use crate::prelude::*;

#[tokio::test]
async fn each_finds_it_by_its_id_and_works_in_a_context_of_its_own() {
    let rig = CdpRig::start_with(&["--name=ci"]).await;
    let url = rig.site.page("<button onclick=\"document.cookie = 'n' + Math.random() + '=1'\">Go");
    for sdk in Sdk::ALL {
        let mut driver = Driver::connected(sdk, &rig.home, json!({ "profile": "cdp:ci" })).await;
        assert_eq!(driver.ok(bridge("getInfo", &[])).await["type"], "cdp");
        let jar = rig.home.path(format!("{sdk:?}.json"));
        driver.ok(json!(["bridge", "isolateSession", [], { "cookiesFile": jar }])).await;
        let tab = driver.ok(json!(["newTab"])).await;
        driver.ok(json!(["tab", tab, "goto", url])).await;
        driver.ok(json!(["page", tab, "click", { "selector": "button" }])).await;
        driver.ok(bridge("finalizeTabs", &[("keep", json!([]))])).await;
        let saved: Value = serde_json::from_slice(&std::fs::read(jar).unwrap()).unwrap();
        assert_eq!(saved["cookies"].as_array().unwrap().len(), 1, "{sdk:?}: {saved}");
    }
}
