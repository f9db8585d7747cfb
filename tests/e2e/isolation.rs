//! A session sees and reaches its own tabs, and nothing else.

use tabwire_protocol::EXTENSION_ID;

use crate::prelude::*;

#[tokio::test]
async fn a_connection_hears_only_its_sessions_and_nothing_before_its_first_reply() {
    let rig = SharedRig::start().await;
    let (_client, chatty) =
        rig.open("chatty", "<script>setInterval(() => console.log('tick'), 5)</script>").await;
    chatty.cdp("Runtime.enable", json!({})).await.unwrap();
    let slow = |millis| {
        Raw::evaluation(
            chatty.id(),
            &format!("new Promise(resolve => setTimeout(resolve, {millis}))"),
        )
    };
    let mut stranger = rig.home.raw("stranger").await;
    stranger.call("getTabs", json!({})).await;
    rig.home.raw("chatty").await.send("executeCdp", slow(50)).await;

    let mut member = rig.home.raw("chatty").await;
    member.call("executeCdp", slow(300)).await;
    assert_eq!(member.events, [] as [Value; 0]);
    member.call("ping", json!({})).await;
    assert!(
        member.events.iter().any(|event| event["params"]["method"] == "Runtime.consoleAPICalled")
    );
    stranger.call("ping", json!({})).await;
    assert!(stranger.events.iter().all(|event| event["method"] == "heartbeat"));
}

#[tokio::test]
async fn no_form_of_target_reaches_a_tab_outside_the_session() {
    let rig = SharedRig::start_exclusive().await;
    let (client, own) = rig.open("s", "").await;
    let (other, foreign) = rig
        .open("other", &format!("<iframe src={}></iframe>", rig.site.page_on("frame.test", "")))
        .await;
    let mut events = other.notifications();
    let child = first_frame(&foreign, &mut events).await;

    let touch = json!({"expression": "window.touched = true"});
    for tab in [rig.users_tab, foreign.id()] {
        let refusal =
            format!("Tab {tab} is not part of browser session {}", rig.home.session_id("s"));
        assert_fails(
            client.execute_cdp(tab, "Runtime.evaluate", touch.clone()).await,
            ErrorKind::NotInSession,
            &refusal,
        );
        for method in [
            "attach",
            "detach",
            "moveMouse",
            "waitForFileChooser",
            "waitForDownload",
            "readClipboard",
            "writeClipboardText",
        ] {
            let params = json!({"tabId": tab, "x": 1, "y": 1, "text": ""});
            assert_fails(client.request(method, params).await, ErrorKind::NotInSession, &refusal);
        }
    }
    assert!(
        client.execute_cdp_in(own.id(), &child, "Runtime.evaluate", touch.clone()).await.is_err()
    );
    assert!(own.cdp("Target.detachFromTarget", json!({"sessionId": child})).await.is_err());
    assert!(
        own.cdp("Target.sendMessageToTarget", json!({"sessionId": child, "message": "{}"}))
            .await
            .is_err()
    );

    let listed = client
        .request("executeCdp", json!({"method": "Target.getTargets"}))
        .await
        .unwrap()["targetInfos"]
        .take();
    assert_eq!(
        listed.as_array().unwrap().iter().map(|target| &target["tabId"]).collect::<Vec<_>>(),
        [own.id().0]
    );
    let everything = rig.user("chrome.debugger.getTargets()").await;
    for target in everything
        .as_array()
        .unwrap()
        .iter()
        .map(|target| &target["id"])
        .filter(|id| **id != listed[0]["id"])
    {
        for form in [json!({"targetId": target}), json!({"tabId": own.id(), "targetId": target})] {
            let call =
                json!({"target": form, "method": "Runtime.evaluate", "commandParams": touch});
            assert_fails(
                client.request("executeCdp", call).await,
                ErrorKind::NotInSession,
                "not part of",
            );
        }
        for method in [
            "attachToTarget",
            "activateTarget",
            "closeTarget",
            "getTargetInfo",
            "exposeDevToolsProtocol",
            "autoAttachRelated",
        ] {
            let outcome = own.cdp(&format!("Target.{method}"), json!({"targetId": target})).await;
            assert_fails(outcome, ErrorKind::NotInSession, "not part of");
        }
    }
    assert_eq!(
        own.cdp("Target.getTargetInfo", json!({"targetId": listed[0]["id"]})).await.unwrap()["targetInfo"]
            ["targetId"],
        listed[0]["id"]
    );
    let still_there = other
        .execute_cdp_in(
            foreign.id(),
            &child,
            "Runtime.evaluate",
            json!({"expression": "'touched' in window"}),
        )
        .await;
    assert_eq!(still_there.unwrap()["result"]["value"], false);

    own.cdp("Target.createTarget", json!({"url": rig.site.page("")})).await.unwrap();
    assert_eq!(tab_ids(&client).await.len(), 2);
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn a_session_cannot_enter_the_extensions_own_pages() {
    let rig = SharedRig::start_exclusive().await;
    let (client, tab) = rig.open("s", "").await;
    let popup = format!("chrome-extension://{EXTENSION_ID}/popup.html");
    for url in [
        popup.clone(),
        format!(" \t{}", popup.replace("chrome-ext", "CHROME-\nEXT")),
        format!("view-source:{popup}"),
    ] {
        for method in ["Page.navigate", "Target.createTarget"] {
            assert_fails(
                tab.cdp(method, json!({"url": url})).await,
                ErrorKind::PageRestricted,
                "extension's pages",
            );
        }
    }
    // The user types the address into the tab.
    let address_bar = rig.attach_to(&tab.url().await.unwrap()).await;
    rig.cdp(Some(&address_bar), "Page.navigate", json!({"url": popup})).await;
    rig.cdp(None, "Target.detachFromTarget", json!({"sessionId": address_bar})).await;
    until("the tab has left the session", async || {
        tab_ids(&client).await.is_empty() && !rig.is_attached(tab.id()).await
    })
    .await;
}

#[tokio::test]
async fn a_blank_page_has_none_of_the_extensions_rights() {
    let rig = Rig::start().await;
    let (_client, tab) = rig.open("s", "<iframe></iframe>").await;
    let (first, other) = (tab.url().await.unwrap(), rig.site.page_on("other.test", "Private"));
    let tree = tab.cdp("Page.getFrameTree", json!({})).await.unwrap()["frameTree"].take();
    let inner = json!({ "url": "about:blank", "frameId": tree["childFrames"][0]["frame"]["id"] });
    assert_fails(tab.cdp("Page.navigate", inner).await, ErrorKind::Unsupported, "frame");

    let reach = format!(
        "(async () => {{
            const reads = url => fetch(url).then(() => true, () => false);
            const own = 'chrome-extension://{EXTENSION_ID}/manifest.json';
            return [location.href, origin, await reads(own), await reads('{other}')];
        }})()"
    );
    for url in ["about:blank", "about:blank#top", "about:blank?a=%22"] {
        tab.goto(&first, LoadState::Load).await.unwrap();
        let navigation = json!({ "url": url, "frameId": tree["frame"]["id"] });
        assert!(tab.cdp("Page.navigate", navigation).await.unwrap()["loaderId"].is_string());
        assert_eq!(tab.evaluate(&reach).await.unwrap(), json!([url, "null", false, false]));
    }
    let history = tab.cdp("Page.getNavigationHistory", json!({})).await.unwrap();
    assert_eq!(history["entries"].as_array().unwrap().iter().nth_back(1).unwrap()["url"], first);

    // A blocker of advertisements redirects in this way.
    let rule = format!(
        "{{id: 1000000, action: {{type: 'redirect', redirect: {{url: 'about:blank'}}}},
          condition: {{urlFilter: '{other}', resourceTypes: ['main_frame']}}}}"
    );
    rig.worker(&format!("chrome.declarativeNetRequest.updateSessionRules({{addRules: [{rule}]}})"))
        .await;
    tab.cdp("Page.navigate", json!({ "url": other })).await.unwrap();
    assert_fails(tab.evaluate("origin").await, ErrorKind::PageRestricted, "extension's pages");
    tab.goto(&first, LoadState::Load).await.unwrap();
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn ownership_follows_the_record_and_not_the_group() {
    let rig = Rig::start().await;
    let (client, ours) = rig.open("s", "").await;
    let (dragged_out, dragged_in, lookalike) =
        (rig.open_in(&client, "").await, rig.user_opens("").await, rig.user_opens("").await);
    let group = rig.chrome_tab(ours.id()).await["groupId"].take();
    rig.user(&format!("chrome.tabs.group({{tabIds: {dragged_in}, groupId: {group}}})")).await;
    rig.user(&format!("chrome.tabs.group({{tabIds: {lookalike}}}).then(id => chrome.tabGroups.update(id, {{title: 'Task - OBU', color: 'blue'}}))")).await;
    rig.user(&format!("chrome.tabs.ungroup({})", dragged_out.id())).await;
    until("the dragged-out tab is detached", async || !rig.is_attached(dragged_out.id()).await)
        .await;
    assert_fails(dragged_out.evaluate("1").await, ErrorKind::NotInSession, "dragged out");
    for refused in [client.isolate_session(None, None).await, client.reset_context().await] {
        assert_fails(refused, ErrorKind::Unsupported, "tabwire connect");
    }
    assert_eq!(tab_ids(&client).await, [ours.id()]);

    // Moving the whole group to another window takes no tab out of it.
    rig.user(&format!("chrome.windows.create({{focused: false}}).then(window => chrome.tabGroups.move({group}, {{windowId: window.id, index: -1}}))")).await;
    let added = client.create_tab().await.unwrap().id;
    assert_eq!(tab_ids(&client).await, [ours.id(), added]);
    assert_eq!(rig.chrome_tab(added).await["groupId"], group);

    client.finalize_tabs(&[]).await.unwrap();
    for tab in [dragged_out.id(), dragged_in, lookalike] {
        assert_ne!(rig.chrome_tab(tab).await, Value::Null);
    }
    assert_eq!(rig.chrome_tab(ours.id()).await, Value::Null);
}
