use super::*;

#[tokio::test]
async fn a_session_reaches_only_what_it_opened() {
    let mut rig = CdpRig::start().await;
    let (mine, theirs) = (rig.client("mine").await, rig.client("theirs").await);
    let frame = rig.site.page_on("b.test", "<p>Framed");
    let (own_page, their_page) =
        (rig.site.page("<p>Mine"), rig.site.page(&format!("<iframe src={frame}></iframe>")));
    let (tab, other) = (open(&mine, &own_page).await, open(&theirs, &their_page).await);
    let targets = async |tab: &Tab| {
        tab.cdp("Target.getTargets", json!({})).await.unwrap()["targetInfos"].take()
    };
    let own = targets(&tab).await;
    assert!(own.as_array().unwrap().len() == 1 && own[0]["url"] == own_page, "{own}");

    let mut events = theirs.notifications();
    let attach = json!({ "autoAttach": true, "waitForDebuggerOnStart": false });
    other.cdp("Target.setAutoAttach", attach).await.unwrap();
    let child = loop {
        if let Some(Notification::Cdp(event)) = events.next().await
            && event.method == "Target.attachedToTarget"
        {
            break serde_json::from_value(event.params["sessionId"].clone()).unwrap();
        }
    };
    let read = json!({ "expression": "document.body.innerText" });
    let framed = theirs.execute_cdp_in(other.id(), &child, "Runtime.evaluate", read.clone()).await;
    assert_eq!(framed.unwrap()["result"]["value"], "Framed");
    assert_fails(
        mine.execute_cdp_in(tab.id(), &child, "Runtime.evaluate", read.clone()).await,
        ErrorKind::Cdp,
        "not found",
    );
    assert_fails(
        mine.execute_cdp(other.id(), "Runtime.evaluate", read).await,
        ErrorKind::NotInSession,
        "",
    );
    let foreign = rig.browser().await.foreign_page().await;
    for target in [&foreign["id"], &targets(&other).await[0]["id"]] {
        for method in ["Target.attachToTarget", "Target.closeTarget", "Target.getTargetInfo"] {
            assert_fails(
                tab.cdp(method, json!({ "targetId": target })).await,
                ErrorKind::NotInSession,
                "",
            );
        }
    }
    for method in ["Browser.getHistograms", "SystemInfo.getInfo", "Page.setDownloadBehavior"] {
        assert_fails(tab.cdp(method, json!({})).await, ErrorKind::Cdp, "within its tabs");
    }
    assert_fails(tab.cdp("Target.getBrowserContexts", json!({})).await, ErrorKind::Unsupported, "");
    for url in
        ["chrome://version", " CHROME://version", "about:version", "view-source:http://b.test"]
    {
        assert_fails(
            tab.cdp("Page.navigate", json!({ "url": url })).await,
            ErrorKind::PageRestricted,
            "",
        );
    }
    let arguments = json!({ "tabId": tab.id(), "message": "Sign in" });
    for method in ["getUserTabs", "claimUserTab", "getUserHistory", "readClipboardText"] {
        assert_fails(
            mine.request(method, arguments.clone()).await,
            ErrorKind::Unsupported,
            "needs the tabwire extension",
        );
    }
    let asked = mine.request("page.ask_user", arguments).await;
    assert!(format!("{asked:?}").contains("needs the tabwire extension"), "{asked:?}");

    // A popup that asks before it has loaded, in the process of its opener.
    let asking = rig.site.page("<script>opener.answer = prompt('Name?')</script>");
    let script = json!({ "expression": format!("void open('{asking}')"), "userGesture": true });
    tab.cdp("Runtime.evaluate", script).await.unwrap();
    let popup =
        eventually("the popup has joined", async || tab_ids(&mine).await.get(1).copied()).await;
    let answer = json!({ "accept": true, "promptText": "Ada" });
    until("it is answered", async || {
        mine.execute_cdp(popup, "Page.handleJavaScriptDialog", answer.clone()).await.is_ok()
    })
    .await;
    until_page(&tab, "window.answer === 'Ada'").await;
    assert_eq!(tab_ids(&theirs).await, [other.id()]);

    mine.move_mouse(tab.id(), 9.0, 9.0).await.unwrap();
    tab.cdp("Emulation.setTimezoneOverride", json!({ "timezoneId": "Asia/Tokyo" })).await.unwrap();
    let state = "[new Date(0).getHours(), !!document.querySelector('[data-tabwire-cursor]')]";
    assert_eq!(tab.evaluate(state).await.unwrap(), json!([9, true]));
    mine.finalize_tabs(&[(tab.id(), KeepStatus::Handoff)]).await.unwrap();
    assert_eq!(tab_ids(&mine).await, [tab.id()]);
    assert_eq!(tab.evaluate(state).await.unwrap()[1], false);
    until_page(&tab, "Intl.DateTimeFormat().resolvedOptions().timeZone !== 'Asia/Tokyo'").await;

    assert_eq!(rig.host.take().unwrap().end().await, "");
    let browser = rig.browser().await;
    assert!(
        browser.shows(&own_page).await
            && !browser.shows(&their_page).await
            && !browser.shows(&asking).await
    );
    rig.assert_user_was_left_alone().await;
}
