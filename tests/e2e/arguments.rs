//! Arguments that a method or tool does not have.

use crate::prelude::*;

#[tokio::test]
async fn the_host_refuses_a_misspelt_argument_and_does_nothing() {
    let rig = SharedRig::start().await;
    let agent = tabwire_tests::Agent::on(&rig, "<button onclick='this.remove()'>Go</button>").await;
    let step = json!({ "tool": "click", "args": { "selector": "button" } });
    for (method, params, words) in [
        ("page.click", json!({ "selector": "button", "buton": "right" }), "mean \"button\""),
        ("page.batch", json!({ "calls": [step, { "tol": "reload" }] }), "\"calls[1].tol\""),
        ("restrictSession", json!({ "blok": ["main.test"] }), "mean \"block\""),
    ] {
        let error = agent.client.request(method, params).await.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(agent.text().await.contains("button \"Go\""));
}
