use super::*;

#[tokio::test]
async fn each_kind_of_navigation_is_told_apart() {
    let rig = Rig::start().await;
    let second = rig.site.page_on("b.test", "<h1>Second</h1><script>fetch('/after/200').then(() => document.body.append('Loaded late'))</script>");
    let redirect = rig.site.serve("main.test", &[("location", &second)], "");
    let first = rig.site.page(&format!("<a id=away href={redirect}>Away</a><a id=hash href=#part>Hash</a><a id=slow href=/after/700>Slow</a>
        <button id=route onclick=\"history.pushState(0, '', '?route'); this.after('Routed')\">Route</button>"));
    let agent = Agent::new(&rig, "agent").await;
    agent.refused("click", at("a"), "no_such_tab").await;
    let loaded = agent.goto(&first).await;
    assert_eq!(
        loaded["navigation"],
        json!({ "changed": true, "from": "about:blank", "to": first, "kind": "full_load", "status": 200 })
    );
    agent.refused("go_forward", json!({}), "navigation").await;

    let kind = |result: Value| result["navigation"]["kind"].as_str().unwrap_or("none").to_owned();
    assert_eq!(kind(agent.act("click", at("#route")).await), "spa");
    assert_eq!(kind(agent.act("click", at("#hash")).await), "hash");
    assert_eq!(kind(agent.act("go_back", json!({})).await), "hash");
    assert_eq!(kind(agent.act("go_back", json!({})).await), "spa");
    assert_eq!(kind(agent.goto(&format!("{first}#other")).await), "hash");
    let reloaded = agent.act("reload", json!({})).await;
    assert!(reloaded["navigation"]["changed"] == false && kind(reloaded) == "full_load");

    let left = agent.act("click", at("#away")).await;
    assert_eq!(left["navigation"]["to"], second);
    assert!(left["snapshotDelta"]["tree"].as_str().unwrap().contains("Loaded late"), "{left:#}");
    assert_eq!(kind(agent.act("go_back", json!({})).await), "full_load");
    assert_eq!(agent.act("go_forward", json!({})).await["navigation"]["to"], second);
    agent.act("go_back", json!({})).await;
    let slow = agent.act("click", at("#slow")).await;
    assert!(slow["snapshotDelta"]["tree"].as_str().unwrap().contains("Late answer"), "{slow:#}");
    rig.assert_user_was_left_alone().await;

    // Chrome makes the page for such a file itself, with shadow roots of its own.
    agent
        .goto(&rig.site.serve("main.test", &[("content-type", "application/json")], "[4711]"))
        .await;
    assert!(agent.text().await.contains("[4711]"));
}

#[tokio::test]
async fn a_page_that_does_not_load_is_no_success_and_a_broken_one_can_be_left() {
    let rig = Rig::start().await;
    let good = rig.site.page("<button onclick='for (;;);'>Hang</button>");
    let agent = Agent::new(&rig, "agent").await;
    let patient = |url: &str| json!({ "url": url, "timeoutMs": 20_000 });
    let failed = agent.refused("navigate", patient("http://nowhere.invalid/"), "navigation").await;
    assert!(failed["error"].as_str().unwrap().contains("ERR_NAME_NOT_RESOLVED"), "{failed:#}");
    agent.refused("reload", json!({ "timeoutMs": 20_000 }), "navigation").await;
    for url in ["example.com", "localhost:3000", "javascript:alert(1)"] {
        assert_fails(
            agent.request("navigate", json!({ "url": url })).await,
            ErrorKind::InvalidParams,
            "absolute URL",
        );
    }
    let base = good.rsplit_once('/').unwrap().0;
    assert_warns(&agent.goto(&format!("{base}/404")).await, "HTTP 404");
    agent.refused("navigate", json!({ "url": format!("{base}/after/600000") }), "timeout").await;

    agent.goto(&good).await;
    agent.refused("click", at("button"), "timeout").await;
    agent.act("close_tab", json!({})).await;
    agent.goto(&rig.site.page_on("b.test", "<p>Rescued</p>")).await;
    agent.reference("text", "Rescued").await;
    assert_eq!(
        agent.call("navigate", patient("chrome://version")).await["failure"]["kind"],
        "page_restricted"
    );
    agent.goto(&rig.site.page("<p>Back</p>")).await;
    let tab = Browser::from(agent.client.clone()).tab(tab_ids(&agent.client).await[0]);
    assert!(tab.cdp("Page.crash", json!({})).await.is_err());
    agent.refused("click", at("p"), "tab_crashed").await;
    agent.act("reload", json!({})).await;
    agent.reference("text", "Back").await;
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn new_tabs_are_reported_switched_to_and_closed() {
    let rig = Rig::start_private().await;
    let other = rig.site.page("<title>Other</title><button>There</button>");
    let agent = Agent::on(&rig, &format!("<a target=_blank href={other}>Open</a>")).await;
    let home = tab_ids(&agent.client).await[0];
    let link = agent.reference("link", "Open").await;
    let mut opened = Vec::new();
    for modifiers in [json!([]), json!(["Control"])] {
        let result = agent.act("click", json!({ "ref": link, "modifiers": modifiers })).await;
        let tabs = result["structure"]["newTabs"].as_array().unwrap();
        assert!(tabs.len() == 1 && tabs[0]["url"] == other, "{result:#}");
        opened.push(tabs[0]["tabId"].clone());
    }
    agent.act("switch_tab", json!({ "tabId": opened[0] })).await;
    agent.click(&agent.reference("button", "There").await).await;
    assert_eq!(agent.call("verify_visible", json!({ "ref": link })).await["ok"], true);
    agent.refused("hover", json!({ "ref": link, "tabId": opened[0] }), "stale").await;
    agent.act("close_tab", json!({})).await;
    agent.act("close_tab", json!({ "tabId": opened[1] })).await;
    assert_eq!(tab_ids(&agent.client).await, [home]);
    assert_fails(
        agent.request("switch_tab", json!({ "tabId": rig.users_tab })).await,
        ErrorKind::NotInSession,
        "",
    );
    assert_fails(
        agent.request("snapshot", json!({ "tabId": rig.users_tab })).await,
        ErrorKind::NotInSession,
        "",
    );
    let stranger = Agent::new(&rig, "stranger").await;
    assert_fails(
        stranger.request("snapshot", json!({ "tabId": home })).await,
        ErrorKind::NotInSession,
        "",
    );
    let Some(rig) = rig.with_extension() else { return };
    until("the user's tab is in front", async || rig.active_tab().await == rig.users_tab).await;
}

#[tokio::test]
async fn waits_end_with_their_condition() {
    let rig = Rig::start().await;
    let next = rig.site.page("<p>Welcome, <a href=/me>Ada</a>!</p>");
    let agent = Agent::on(&rig, "<p id=busy>Working</p>").await;
    let busy = agent.reference("text", "Working").await;
    agent.refused("wait_for", json!({ "text": "Ready" }), "timeout").await;
    agent.refused("wait_for", json!({ "ref": busy, "state": "hidden" }), "timeout").await;
    agent.refused("wait_for", json!({ "ref": "e999", "state": "hidden" }), "stale").await;
    agent.evaluate("setTimeout(() => busy.outerHTML = '<button>Ready</button>', 300)").await;
    agent.act("wait_for", json!({ "ref": busy, "state": "hidden" })).await;
    assert_eq!(
        agent.act("wait_for", at("button")).await["element"]["ref"],
        agent.reference("button", "Ready").await
    );
    agent.evaluate(&format!("setTimeout(() => location = '{next}?done', 300)")).await;
    let (by_text, by_url) = tokio::join!(
        agent.act("wait_for", json!({ "text": "welcome, ada!" })),
        agent.act("wait_for", json!({ "url": "main.test*?done" })),
    );
    assert!(
        by_text["element"]["ref"].is_string()
            && by_url["navigation"]["to"] == format!("{next}?done")
    );
    agent.act("wait_for", json!({ "text": "Ready", "state": "disappear" })).await;
}

#[tokio::test]
async fn no_call_falls_into_the_users_tab_or_outlives_its_caller() {
    let rig = Rig::start().await;
    let agent = Agent::new(&rig, "agent").await;
    let mut claimed = None;
    if let Some(rig) = rig.with_extension() {
        let users = rig.user_opens("<title>Draft</title>").await;
        agent.client.claim_user_tab(users).await.unwrap();
        claimed = Some((rig, users));
    }
    agent.client.create_tab().await.unwrap();
    agent.act("close_tab", json!({})).await;
    agent.refused("close_tab", json!({}), "no_such_tab").await;
    agent
        .goto(&rig.site.page("<button disabled onclick=\"document.title = 'clicked'\">Go</button>"))
        .await;
    if let Some((rig, users)) = claimed {
        assert_eq!(rig.chrome_tab(users).await["title"], "Draft");
    }

    let mut leaver = rig.home.raw("agent").await;
    leaver.send("page.click", json!({ "selector": "button", "timeoutMs": 600_000 })).await;
    until("the click waits", async || {
        agent.call("hover", json!({ "selector": "button", "timeoutMs": 0 })).await["error"]
            .to_string()
            .contains("another action")
    })
    .await;
    drop(leaver);
    agent.act("hover", at("button")).await;
    assert_eq!(agent.evaluate("document.title").await, "");
}
