use super::*;

const STATE: &str = "navigator.permissions.query({ name: 'geolocation' }).then(own =>
    [document.cookie.split('; ').sort().join(), localStorage.note ?? '', own.state])";

#[tokio::test]
async fn a_context_has_its_own_cookies_storage_and_permissions() {
    let rig = CdpRig::start().await;
    let (plain, own) = (rig.client("plain").await, rig.client("own").await);
    // A secure context, on a host whose cookies no other test shares.
    let page = rig.site.page_on("localhost", "");
    let common = open(&plain, &page).await;
    common.evaluate("document.cookie = 'common=1'; localStorage.note = 'common'").await.unwrap();
    assert_fails(plain.isolate_session(None, None).await, ErrorKind::InvalidParams, "has tabs");
    assert_fails(plain.reset_context().await, ErrorKind::Unsupported, "isolated");

    let wrong = own.isolate_session(Some(&["flying"]), None).await;
    assert_fails(wrong, ErrorKind::InvalidParams, "flying");
    let notes = rig.home.write("notes.txt", "Not cookies");
    assert_fails(own.isolate_session(None, Some(&notes)).await, ErrorKind::File, "line 1");
    assert_fails(own.reset_context().await, ErrorKind::Unsupported, "isolated");
    let jar = rig.home.write(
        "jar.json",
        r#"[{"name": "login", "value": "1", "domain": "localhost", "expires": -1}]"#,
    );
    let names = || {
        let saved: Vec<Value> = serde_json::from_slice(&std::fs::read(&jar).unwrap()).unwrap();
        saved.iter().map(|cookie| cookie["name"].clone()).collect::<Vec<_>>()
    };
    let run = async |line: &str| {
        let words: Vec<_> = line.split(' ').chain(["--session-id=own", "--timeout=30s"]).collect();
        rig.home.tabwire(&words).await.ok()
    };
    let isolate = "isolate --permissions geolocation,clipboard-read --cookies-file jar.json";
    run(isolate).await;
    let tab = open(&own, &page).await;
    assert_eq!(tab.evaluate(STATE).await.unwrap(), json!(["login=1", "", "granted"]));
    tab.evaluate("localStorage.note = 'own'").await.unwrap();
    let all = tab.cdp("Storage.getCookies", json!({})).await.unwrap().to_string();
    assert!(all.contains("login") && !all.contains("common"), "{all}");
    let extra = json!({ "cookies": [{ "name": "more", "value": "2", "url": page }] });
    tab.cdp("Storage.setCookies", extra).await.unwrap();
    let mut info = tab.cdp("Target.getTargetInfo", json!({})).await.unwrap();
    let named = json!({ "browserContextId": info["targetInfo"]["browserContextId"].take() });
    assert_fails(common.cdp("Storage.getCookies", named).await, ErrorKind::Cdp, "browserContextId");
    assert_eq!(common.evaluate(STATE).await.unwrap(), json!(["common=1", "common", "prompt"]));
    own.turn_ended().await.unwrap();
    assert_eq!(names(), ["login", "more"]);
    run(isolate).await;
    let second = own.isolate_session(None, Some(&rig.home.path("other.json"))).await;
    assert_fails(second, ErrorKind::InvalidParams, "another cookiesFile");

    run("reset-context").await;
    assert!(tab_ids(&own).await.is_empty() && names() == ["login"]);
    let tab = open(&own, &page).await;
    assert_eq!(tab.evaluate(STATE).await.unwrap(), json!(["login=1", "", "granted"]));
    run("isolate --permissions").await;
    tab.evaluate("document.cookie = 'last=3'").await.unwrap();
    assert_eq!(tab.evaluate(STATE).await.unwrap(), json!(["last=3,login=1", "", "prompt"]));
    assert_fails(
        own.finalize_tabs(&[(tab.id(), KeepStatus::Deliverable)]).await,
        ErrorKind::Unsupported,
        "handoff",
    );
    own.finalize_tabs(&[]).await.unwrap();
    assert_eq!(names(), ["last", "login"]);
}
