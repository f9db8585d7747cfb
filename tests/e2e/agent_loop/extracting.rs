//! `extract` on the lists of `tests/fixtures/lists`, each of which says what it must give.

use futures_util::future::join_all;

use crate::prelude::*;

/// The cases mostly wait, so several run at once.
const SESSIONS: usize = 3;

#[tokio::test]
async fn each_kind_of_list_gives_its_rows_or_says_why_not() {
    let rig = SharedRig::start().await;
    let site = Site::folder(&rig.site.host("main.test"), fixture("fixtures/lists")).await;
    let play = async |session: usize| {
        let agent = Agent::new(&rig, &format!("lists-{session}")).await;
        agent.goto(&format!("{site}/")).await;
        let names: Vec<String> = serde_json::from_value(agent.evaluate("names").await).unwrap();
        for name in names.iter().skip(session).step_by(SESSIONS) {
            agent.goto(&format!("{site}/?case={name}")).await;
            let wanted = agent.evaluate("wanted").await;
            if let Some(start) = wanted["start"].as_str() {
                agent.goto(&format!("{site}/{start}")).await;
            }
            let result = agent.call("extract", json!({ "all": true })).await;
            let reason = result["reason"].as_str().unwrap_or_default();
            assert_eq!(result["complete"], wanted["reason"].is_null(), "{name}: {reason}");
            assert_eq!(result["ok"], result["complete"], "{name}");
            assert!(reason.contains(wanted["reason"].as_str().unwrap_or("")), "{name}: {reason}");
            for key in ["rows", "total"] {
                assert_eq!(result[key], wanted[key], "{name}");
            }
            if wanted["columns"].is_array() {
                assert_eq!(result["columns"], wanted["columns"], "{name}");
            }
            if let Some(count) = wanted["others"].as_u64() {
                let other = json!({ "ref": result["others"][0]["ref"] });
                assert_eq!(result["others"].as_array().unwrap().len() as u64, count, "{result}");
                assert_eq!(agent.call("extract", other).await["columns"], json!(["Draft", "Sum"]));
            }
            // The run may have ended on Chrome's error page, which has no storage.
            if reason.contains("HTTP") {
                agent.goto(&format!("{site}/")).await;
            }
            assert_eq!(agent.evaluate("sessionStorage.pressed ?? ''").await, "", "{name}");
        }
    };
    join_all((0..SESSIONS).map(play)).await;
}
