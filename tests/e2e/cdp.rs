//! `executeCdp`: results, errors, events, frames and order.

use std::time::Duration;

use tabwire_sdk::{CdpSessionId, Error};

use crate::prelude::*;

#[tokio::test]
async fn results_errors_and_events_have_their_shapes() {
    let rig = SharedRig::start().await;
    let mut raw = rig.home.raw("s").await;
    let tab =
        TabId(raw.call("createTab", json!({})).await["result"]["id"].as_i64().unwrap() as i32);
    let sum = raw.call("executeCdp", Raw::evaluation(tab, "1 + 1")).await;
    assert_eq!(
        sum["result"],
        json!({"result": {"type": "number", "value": 2, "description": "2"}})
    );
    let command = |method| json!({"target": {"tabId": tab}, "method": method});
    assert_eq!(raw.call("executeCdp", command("Runtime.enable")).await["result"], json!({}));
    let event = raw
        .events
        .iter()
        .find(|event| event["params"]["method"] == "Runtime.executionContextCreated")
        .unwrap();
    assert_eq!(
        (&event["method"], &event["params"]["source"]),
        (&json!("onCDPEvent"), &json!({"tabId": tab}))
    );

    let error = raw.call("executeCdp", command("No.such")).await["error"].take();
    let inner: Value = serde_json::from_str(error["message"].as_str().unwrap()).unwrap();
    assert_eq!(
        (&error["code"], &error["data"]["kind"], &inner["code"]),
        (&json!(-32000), &json!("cdp"), &json!(-32601))
    );
    let mut never = Raw::evaluation(tab, "new Promise(() => {})");
    never["timeoutMs"] = json!(50);
    assert_eq!(
        raw.call("executeCdp", never).await["error"]["message"],
        "Timed out after 50ms waiting for CDP command."
    );

    rig.user(&format!("chrome.tabs.remove({tab})")).await;
    until("the closed tab has left", async || {
        raw.call("getTabs", json!({})).await["result"] == json!([])
    })
    .await;
    assert_eq!(
        raw.events.iter().filter(|event| event["params"]["method"] == "Inspector.detached").count(),
        1
    );
}

#[tokio::test]
async fn the_sdks_helpers_report_what_did_not_happen() {
    let rig = SharedRig::start().await;
    let (client, tab) = rig.open("s", "<title>T</title><p>Hello</p><script>setTimeout(() => document.body.append(document.createElement('h1'), '!'), 200)</script>").await;
    assert_eq!(tab.locator("h1").inner_text().await.unwrap(), "");
    assert!(
        tab.dom_snapshot().await.unwrap().starts_with("Hello")
            && tab.url().await.unwrap().contains("main.test")
    );
    assert!(
        matches!(tab.evaluate("nothing.here").await, Err(Error::Script(text)) if text.contains("ReferenceError"))
    );
    let hurried = Browser::from(client.with_timeout(Duration::from_millis(300))).tab(tab.id());
    assert_fails(
        hurried.locator("[title=\"'\"]").inner_text().await,
        ErrorKind::Timeout,
        "Timed out",
    );
    assert!(matches!(
        tab.goto("http://nowhere.invalid/", LoadState::Load).await,
        Err(Error::Navigation { .. })
    ));
}

#[tokio::test]
async fn nested_cross_site_frames_are_reached_by_session_id() {
    let rig = SharedRig::start().await;
    let inner = rig.site.page_on("inner.test", "");
    let outer = rig.site.page_on("outer.test", &format!("<iframe src={inner}></iframe>"));
    let client = rig.client("s").await;
    let mut events = client.notifications();
    let tab = rig.open_in(&client, &format!("<iframe src={outer}></iframe>")).await;

    let auto_attach = json!({"autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true});
    tab.cdp("Target.setAutoAttach", auto_attach.clone()).await.unwrap();
    for (url, host) in [(outer, "outer.test"), (inner, "inner.test")] {
        let host = rig.site.host(host);
        let attached = next_event(&mut events, "Target.attachedToTarget").await.params;
        assert_eq!(attached["targetInfo"]["url"], url);
        let child = CdpSessionId(attached["sessionId"].as_str().unwrap().into());
        let ask = json!({"expression": "location.hostname"});
        let answer =
            client.execute_cdp_in(tab.id(), &child, "Runtime.evaluate", ask.clone()).await.unwrap();
        assert_eq!(answer["result"]["value"], host);
        let by_target = json!({"target": {"targetId": attached["targetInfo"]["targetId"]}, "method": "Runtime.evaluate", "commandParams": ask});
        assert_eq!(client.request("executeCdp", by_target).await.unwrap()["result"]["value"], host);
        client
            .execute_cdp_in(tab.id(), &child, "Target.setAutoAttach", auto_attach.clone())
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn pipelined_commands_keep_their_order_through_the_attachment_and_a_large_one() {
    let rig = SharedRig::start().await;
    let tab = rig.client("s").await.create_tab().await.unwrap().id;
    let mut raw = rig.home.raw("s").await;
    for step in 0..40 {
        let padding = " ".repeat(if step == 20 { 3_000_000 } else { 0 });
        raw.send(
            "executeCdp",
            Raw::evaluation(tab, &format!("(window.steps ??= []).push({step}){padding}")),
        )
        .await;
    }
    for _ in 0..40 {
        let reply = raw.reply().await;
        assert_eq!(reply["result"]["result"]["value"], reply["id"]);
    }
}

#[tokio::test]
async fn a_command_queries_no_tabs_and_writes_no_storage() {
    let rig = Rig::start().await;
    let (client, tab) = rig.open("s", "").await;
    // This stores whatever the attachment has left to store.
    client.name_session("Counted").await.unwrap();
    let spy = "globalThis.calls = [];
        for (const api of [chrome.tabs, chrome.tabGroups, chrome.storage.session, chrome.storage.local])
          for (const name of ['query', 'get', 'set'].filter(name => api[name])) {
            const real = api[name].bind(api);
            api[name] = (...args) => (calls.push(name), real(...args));
          }";
    rig.worker(spy).await;
    for number in 0..100 {
        assert_eq!(tab.evaluate(&number.to_string()).await.unwrap(), number);
    }
    assert_eq!(rig.worker("calls").await, json!([]));
    client.get_tabs().await.unwrap();
    assert_eq!(rig.worker("calls").await, json!(["get"]));
}

#[tokio::test]
async fn a_request_that_the_client_holds_can_be_let_go() {
    let rig = SharedRig::start().await;
    let (client, tab) = rig.open("s", "").await;
    let mut events = client.notifications();
    tab.cdp("Fetch.enable", json!({"patterns": [{"resourceType": "Document"}]})).await.unwrap();
    let url = rig.site.page_on("held.test", "<title>Let go</title>");
    let (loaded, ()) = tokio::join!(tab.goto(&url, LoadState::Load), async {
        let paused = next_event(&mut events, "Fetch.requestPaused").await.params;
        // This makes the next command wake the tab, which cannot finish while its navigation is held.
        tab.cdp("Page.stopScreencast", json!({})).await.unwrap();
        tab.cdp("Fetch.continueRequest", json!({"requestId": paused["requestId"]})).await.unwrap();
    });
    loaded.unwrap();
    assert_eq!(tab.title().await.unwrap(), "Let go");
}
