//! `extract` from page to page, and into files.

use super::*;

#[tokio::test]
async fn pages_are_followed_into_a_file_that_holds_no_password() {
    let rig = Rig::start().await;
    let table = |rows: &str| format!("<table><tr><th>Name<th>Sum{rows}</table>");
    let second = rig.site.page(&table("<tr><td>=1+1<td>-5<tr><td>key hunter2-long<td>7"));
    let rows = table("<tr><td>Zoë, Ltd<td>007<tr><td>名前<td>2");
    let first = rig.site.page(&format!("{rows}<a href={second}>Next</a>"));
    let agent = Agent::on(&rig, "<input type=password>").await;
    agent.act("fill", json!({ "selector": "input", "value": "hunter2-long" })).await;
    assert_eq!(
        agent.request("extract", json!({})).await.unwrap_err().kind(),
        Some(ErrorKind::NotFound)
    );

    agent.goto(&first).await;
    for arguments in [json!({}), json!({ "all": true, "maxRows": 2 })] {
        let part = agent.call("extract", arguments).await;
        assert_eq!((&part["count"], &part["complete"]), (&json!(2), &json!(false)), "{part}");
        assert_eq!(part["ok"], true, "the caller asked for no more");
    }
    for path in ["rows.xlsx", "no/rows.csv"] {
        let wanted = json!({ "all": true, "path": rig.home.path(path) });
        agent.request("extract", wanted).await.unwrap_err();
    }
    assert!(rig.site.requests(&second).is_empty());

    let path = rig.home.path(format!("{}.csv", rig.home.session_id("rows")));
    let whole = agent.call("extract", json!({ "all": true, "path": path })).await;
    assert_eq!((&whole["count"], &whole["complete"]), (&json!(4), &json!(true)), "{whole}");
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        "\u{feff}Name,Sum\r\n\"Zoë, Ltd\",007\r\n名前,2\r\n'=1+1,-5\r\nkey [password],7\r\n"
    );
}

#[tokio::test]
async fn rows_that_the_parser_has_not_reached_are_waited_for() {
    let rig = Rig::start().await;
    let late = "<script src=/after/3000></script>";
    let url = rig.site.page(&format!("<table><tr><th>A<th>B<tr><td>1<td>2{late}<tr><td>3<td>4"));
    let agent = Agent::on(&rig, "").await;
    for (tool, mut arguments) in [("navigate", json!({ "url": url })), ("hover", at("table"))] {
        arguments["timeoutMs"] = json!(500);
        agent.call(tool, arguments).await;
    }
    let whole = agent.call("extract", json!({})).await;
    assert_eq!((&whole["count"], &whole["complete"]), (&json!(2), &json!(true)), "{whole}");
}

#[tokio::test]
async fn the_next_page_is_under_the_policy_and_the_file_under_the_masking() {
    let rig = Rig::start().await;
    let bank = rig.site.page_on("bank.test", "<title>Bank</title>");
    let next = rig.site.serve("main.test", &[("location", &bank)], "");
    let agent = Agent::new(&rig, "agent").await;
    let secrets = json!([{ "name": "key", "value": "Zq7-k9w-4711", "origins": [] }]);
    agent.client.set_secrets(serde_json::from_value(secrets).unwrap()).await.unwrap();
    let blocked = serde_json::from_value(json!(rig.site.host("bank.test"))).unwrap();
    agent.client.restrict_session(&[], &[blocked]).await.unwrap();
    let table = "<table><tr><th>Name<th>Key<tr><td>Ada<td>Zq7-k9w-4711</table>";
    agent.goto(&rig.site.page(&format!("{table}<a href={next}>Next</a>"))).await;

    let path = rig.home.path(format!("{}.jsonl", rig.home.session_id("keys")));
    let part = agent.call("extract", json!({ "all": true, "path": path })).await;
    assert_eq!([&part["ok"], &part["complete"]], [false; 2]);
    assert!(part["reason"].as_str().unwrap().contains("bank.test"), "{part}");
    assert!(rig.site.requests(&bank).is_empty());
    let saved = std::fs::read_to_string(path).unwrap();
    assert_eq!(saved, "{\"Name\":\"Ada\",\"Key\":\"<secret>key</secret>\"}\n");
}
