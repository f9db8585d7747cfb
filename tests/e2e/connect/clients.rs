use super::*;

#[tokio::test]
async fn plans_mcp_the_relay_and_the_doctor_work_with_nothing_installed() {
    let rig = CdpRig::start_with(&["--name=ci"]).await;
    let run =
        async |words: &[&str]| rig.home.tabwire(&[words, &["--timeout=30s"]].concat()).await.ok();
    let listed = run(&["profiles"]).await;
    let row: Vec<_> = listed.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row, ["cdp:ci", "CDP", "ci", "connected"]);
    assert!(run(&["doctor"]).await.contains("ran a script and closed"));

    let url = rig.site.page("<button onclick=\"this.append('ne')\">Go</button>");
    rig.home.write("a.plan", format!("open-tab {url}\nwait-load\nclick button\n"));
    run(&["run", "--file=a.plan", "--session-id=shared"]).await;
    let relay = format!("{} relay", Home::binary().display());
    let relayed = run(&["snapshot", "--session-id=shared", "--via", &relay]).await;
    assert!(relayed.contains(r#"button "Gone""#), "{relayed}");
    until("the click is in the audit log, with its site", async || {
        let log = run(&["audit"]).await;
        log.lines().any(|line| line.contains("click") && line.contains("main.test"))
    })
    .await;

    let mut mcp = Mcp::start(&rig.home, &["--browser=cdp", "--timeout=30s"]);
    mcp.call("navigate", json!({ "url": url })).await;
    let clicked = mcp.call("click", at("button")).await;
    assert!(clicked["isError"] != true && clicked.to_string().contains("Gone"), "{clicked}");
    let refused = mcp.call("user_tabs", json!({})).await;
    assert!(
        refused["isError"] == true && refused.to_string().contains("needs the tabwire extension")
    );
    mcp.end().await;
}
