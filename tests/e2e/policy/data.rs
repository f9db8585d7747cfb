use super::{set_policy, start_with_popups};
use crate::prelude::*;

#[tokio::test]
async fn tabs_history_cookies_and_storage_of_a_closed_site_are_out_of_reach() {
    let rig = start_with_popups().await;
    let script = "<script>document.cookie = 'key=' + location.hostname + '-secret'; localStorage.kept = 'yes'</script>";
    let users = rig.user_opens(&format!("<title>Statement</title>{script}")).await;
    let users_url = rig.chrome_tab(users).await["url"].as_str().unwrap().to_owned();
    let origin = &users_url[..users_url.rfind('/').unwrap()];
    rig.user(&format!("inPage({users}, () => {{ open('').document.title = 'Receipt' }})")).await;
    let receipt = eventually("the popup is there", async || {
        rig.user("chrome.tabs.query({title: 'Receipt'})").await[0]["id"].as_i64()
    })
    .await;
    let framing =
        rig.site.page(&format!("<title>Framing</title><iframe src='{users_url}'></iframe>"));
    let framing =
        rig.user(&format!("chrome.tabs.create({{url: '{framing}', active: false}})")).await;
    let framing = TabId(framing["id"].as_i64().unwrap() as i32);
    until("it has loaded", async || rig.chrome_tab(framing).await["status"] == "complete").await;
    let (client, tab) = rig.open("s", script).await;

    // These need a setting even with no list.
    let file = format!("file://{}", rig.home.write("note.html", "<title>Note</title>").display());
    assert_fails(tab.goto(&file, LoadState::Load).await, ErrorKind::Blocked, "allow_file_urls");
    let clear_all = async || tab.cdp("Network.clearBrowserCookies", json!({})).await;
    assert_fails(clear_all().await, ErrorKind::Blocked, "allow_clearing_cookies");
    assert!(
        tab.cdp("Storage.getCookies", json!({}))
            .await
            .unwrap()
            .to_string()
            .contains("user.test-secret")
    );

    rig.home.tabwire(&["policy", "allow", "main.test"]).await.ok();
    rig.home.tabwire(&["policy", "set", "allow_clearing_cookies", "true"]).await.ok();
    assert_eq!(rig.home.tabwire(&["policy", "check", "main.test"]).await.ok(), "open\n");
    assert!(rig.home.tabwire(&["policy", "check", &users_url]).await.stderr.contains("off limits"));
    let mut listed: Vec<_> =
        client.get_user_tabs().await.unwrap().iter().map(|tab| tab.id).collect();
    listed.sort();
    assert_eq!(listed, [framing, tab.id()]);
    for id in [users, TabId(receipt as i32)] {
        let error = client.claim_user_tab(id).await.unwrap_err();
        assert!(
            error.kind() == Some(ErrorKind::Blocked) && !error.to_string().contains("user.test"),
            "{error}"
        );
    }
    rig.user_opens("The newest entry").await;
    let history =
        client.get_user_history(tabwire_sdk::HistoryQuery { limit: Some(2), ..Default::default() });
    let history = history.await.unwrap();
    assert!(
        history.len() == 2 && history.iter().all(|entry| entry.url.contains("main.test")),
        "{history:?}"
    );

    for method in ["Storage.getCookies", "Network.getAllCookies", "Network.getCookies"] {
        let own = rig.site.page("");
        let cookies =
            tab.cdp(method, json!({ "urls": [users_url, own] })).await.unwrap().to_string();
        assert!(
            cookies.contains("main.test-secret") && !cookies.contains("user.test"),
            "{cookies}"
        );
    }
    for (method, params) in [
        ("Network.setCookie", json!({ "name": "key", "value": "planted", "url": users_url })),
        ("Network.deleteCookies", json!({ "name": "key", "domain": "user.test" })),
        ("Storage.clearDataForOrigin", json!({ "origin": origin, "storageTypes": "all" })),
        ("Storage.clearDataForOrigin", json!({ "origin": "*", "storageTypes": "all" })),
        ("Network.clearBrowserCookies", json!({})),
        (
            "DOMStorage.getDOMStorageItems",
            json!({ "storageId": { "securityOrigin": origin, "isLocalStorage": true } }),
        ),
        ("IndexedDB.requestDatabaseNames", json!({ "securityOrigin": origin })),
        ("CacheStorage.requestCacheNames", json!({ "securityOrigin": origin })),
    ] {
        assert_fails(tab.cdp(method, params).await, ErrorKind::Blocked, "tabwire policy");
    }
    let kept =
        rig.user(&format!("inPage({users}, () => document.cookie + localStorage.kept)")).await;
    assert_eq!(kept, "key=user.test-secretyes");

    // An allowed page may load a script from anywhere, but the client sees no cookie and no body.
    let asset = rig.site.serve(
        "user.test",
        &[("content-type", "text/javascript"), ("set-cookie", "fresh=user.test-secret")],
        "1",
    );
    let mut events = client.notifications();
    tab.cdp("Network.enable", json!({})).await.unwrap();
    tab.evaluate(&format!("void document.head.append(Object.assign(document.createElement('script'), {{src: '{asset}'}}))")).await.unwrap();
    let (mut request, mut seen) = (Value::Null, Vec::new());
    next(&mut events, |event| {
        let Notification::Cdp(event) = event else { return None };
        assert!(!event.params.to_string().contains("user.test-secret"), "{event:?}");
        if event.params["request"]["url"] == asset {
            request = event.params["requestId"].clone();
        }
        // The extra info comes from another process, and may precede the event that names the URL.
        seen.push((event.method, event.params["requestId"].clone()));
        let has_come = |method: &str| seen.contains(&(method.to_owned(), request.clone()));
        (has_come("Network.responseReceivedExtraInfo") && has_come("Network.loadingFinished"))
            .then_some(())
    })
    .await;
    assert_fails(
        tab.cdp("Network.getResponseBody", json!({ "requestId": request })).await,
        ErrorKind::Blocked,
        "allowed site",
    );

    let framing = claim(&client, framing).await;
    assert_fails(framing.title().await, ErrorKind::Blocked, "shows a frame");
    framing.cdp("Page.reload", json!({})).await.unwrap();
    until_page(&framing, "document.title == 'Framing'").await;

    // Neither a blob's page nor a frame of data is on a site of its own.
    let inner = "<iframe src='data:text/html,Inner'></iframe>";
    let blob = format!("new Blob([\"<title>Made</title>{inner}\"], {{type: 'text/html'}})");
    framing.evaluate(&format!("void (location = URL.createObjectURL({blob}))")).await.unwrap();
    until_page(&framing, "document.title == 'Made' && document.readyState == 'complete'").await;
    let reader = Agent::new(&rig, "s").await;
    let read = async || reader.request("snapshot", json!({ "tabId": framing.id() })).await;
    assert!(read().await.unwrap()["text"].to_string().contains("Inner"));
    set_policy(&rig, "block = ['main.test']");
    assert_fails(framing.title().await, ErrorKind::Blocked, "main.test");
    assert_fails(read().await, ErrorKind::Blocked, "main.test");

    set_policy(&rig, "allow_file_urls = true\nallow_clearing_cookies = true");
    tab.goto(&file, LoadState::Load).await.unwrap();
    assert_eq!(tab.title().await.unwrap(), "Note");
    clear_all().await.unwrap();
    assert_eq!(rig.user(&format!("inPage({users}, () => document.cookie)")).await, "");
}
