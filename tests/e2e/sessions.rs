//! Sessions, their tabs and groups, and what `finalizeTabs` does with them.

use tabwire_protocol::EXTENSION_ID;
use tabwire_sdk::HistoryQuery;

use crate::prelude::*;

#[tokio::test]
async fn a_session_is_a_named_group_of_background_tabs() {
    let rig = Rig::start().await;
    let mut raw = rig.home.raw("s").await;
    assert_eq!(
        raw.call("ping", json!({})).await,
        json!({"jsonrpc": "2.0", "id": 1, "result": "pong"})
    );
    let info = raw.call("getInfo", json!({})).await["result"].take();
    assert_eq!(
        (&info["type"], &info["metadata"]["extensionId"]),
        (&json!("extension"), &json!(EXTENSION_ID))
    );
    assert_eq!(info["capabilities"]["tab"], json!([{ "id": "webmcp" }]));
    assert_eq!(rig.worker("chrome.runtime.id").await, EXTENSION_ID);
    assert_eq!(raw.call("getTabs", json!({})).await["result"], json!([]));

    let created = raw.call("createTab", json!({})).await["result"].take();
    assert_eq!(created, json!({"id": created["id"], "title": "", "url": "", "active": true}));
    let first = TabId(created["id"].as_i64().unwrap() as i32);
    assert_eq!(rig.group_of(first).await, "Task - OBU/blue");
    assert!(!rig.is_attached(first).await);

    let (client, second) = rig.open("s", "<title>Second</title>").await;
    assert_eq!(
        raw.call("nameSession", json!({"name": "  <b>Research</b> "})).await["result"],
        json!({})
    );
    assert_eq!(rig.group_of(second.id()).await, "<b>Research</b>/blue");
    let tabs = client.get_tabs().await.unwrap();
    assert_eq!(
        tabs.iter().map(|tab| (tab.id, tab.active)).collect::<Vec<_>>(),
        [(first, false), (second.id(), true)]
    );
    assert_eq!(tabs[1].title, "Second");

    let all = client.get_user_tabs().await.unwrap();
    let group = |id| all.iter().find(|tab| tab.id == id).unwrap().tab_group.as_deref();
    assert_eq!((all.len(), group(first), group(rig.users_tab)), (3, Some("<b>Research</b>"), None));
    assert!(all.windows(2).all(|pair| pair[0].last_opened >= pair[1].last_opened));

    client.name_session(" ").await.unwrap();
    assert_eq!(rig.group_of(first).await, "Task - OBU/blue");
    second.close().await.unwrap();
    assert!(client.get_tabs().await.unwrap()[0].active);
    assert_eq!(raw.call("finalizeTabs", json!({"keep": null})).await["result"], json!({}));
    assert_eq!(rig.strip().await.len(), 1);
    let unhandled = raw.call("executeUnhandledCommand", json!({"type": "x"})).await;
    assert_eq!(
        unhandled["error"]["message"],
        r#"Open Browser Use Chrome does not support command "x""#
    );
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn finalize_closes_releases_hands_off_and_delivers() {
    let rig = SharedRig::start_exclusive().await;
    let client = rig.client("s").await;
    client.name_session("Job").await.unwrap();
    let (closed, handed, delivered) = (
        rig.open_in(&client, "").await,
        rig.open_in(&client, "").await,
        rig.open_in(&client, "").await,
    );
    let claimed = claim(&client, rig.user_opens("").await).await;
    client.attach(claimed.id()).await.unwrap();
    assert_eq!(rig.group_of(claimed.id()).await, "Job/blue");

    let unknown = [(handed.id(), KeepStatus::Handoff), (rig.users_tab, KeepStatus::Handoff)];
    assert_fails(
        client.finalize_tabs(&unknown).await,
        ErrorKind::NotInSession,
        "cannot keep unknown tab",
    );
    assert_eq!(tab_ids(&client).await.len(), 4);

    client
        .finalize_tabs(&[
            (handed.id(), KeepStatus::Handoff),
            (delivered.id(), KeepStatus::Deliverable),
        ])
        .await
        .unwrap();
    assert_eq!(rig.chrome_tab(closed.id()).await, Value::Null);
    assert_eq!(
        (rig.group_of(claimed.id()).await, rig.is_attached(claimed.id()).await),
        (Value::Null, false)
    );
    assert_eq!(
        (rig.group_of(handed.id()).await, rig.is_attached(handed.id()).await),
        (json!("Job/blue"), true)
    );
    assert_eq!(rig.group_of(delivered.id()).await, "✅ Open Browser Use/green");
    assert!(!rig.is_attached(delivered.id()).await);
    assert_eq!(tab_ids(&client).await, [handed.id()]);
    assert_eq!(handed.evaluate("document.visibilityState").await.unwrap(), "visible");

    client.finalize_tabs(&[(handed.id(), KeepStatus::Deliverable)]).await.unwrap();
    assert_eq!(
        rig.chrome_tab(handed.id()).await["groupId"],
        rig.chrome_tab(delivered.id()).await["groupId"]
    );
    assert_eq!(client.list_sessions().await.unwrap(), []);
    assert_eq!(rig.group_of(client.create_tab().await.unwrap().id).await, "Task - OBU/blue");
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn attach_detach_and_the_end_of_a_turn() {
    let rig = SharedRig::start().await;
    let client = rig.client("s").await;
    let tab = client.create_tab().await.unwrap().id;
    let not_attached = format!("Debugger is not attached to the tab with id: {tab}.");
    assert_fails(client.detach(tab).await, ErrorKind::Detached, &not_attached);
    client.attach(tab).await.unwrap();
    client.attach(tab).await.unwrap();
    assert!(rig.is_attached(tab).await);
    client.detach(tab).await.unwrap();
    assert!(!rig.is_attached(tab).await);

    client.move_mouse(tab, 5.0, 5.0).await.unwrap();
    client.turn_ended().await.unwrap();
    assert!(!rig.is_attached(tab).await);
    assert_eq!(rig.group_of(tab).await, "Task - OBU/blue");
    let cursors = Browser::from(client)
        .tab(tab)
        .evaluate("document.querySelectorAll('[data-tabwire-cursor]').length")
        .await;
    assert_eq!(cursors.unwrap(), 0);
}

#[tokio::test]
async fn claims_that_cannot_work_say_why() {
    let rig = SharedRig::start_exclusive().await;
    let (client, other) = (rig.client("s").await, rig.client("other").await);
    assert_fails(client.claim_user_tab(TabId(7)).await, ErrorKind::NoSuchTab, "No tab with id: 7.");
    for url in ["chrome://version", &format!("chrome-extension://{EXTENSION_ID}/popup.html")] {
        let tab =
            rig.user(&format!("chrome.tabs.create({{url: '{url}', active: false}})")).await["id"]
                .as_i64()
                .unwrap();
        assert_fails(
            client.claim_user_tab(TabId(tab as i32)).await,
            ErrorKind::PageRestricted,
            "cannot be claimed",
        );
    }
    let tab = rig.user_opens("").await;
    let (first, second) = tokio::join!(client.claim_user_tab(tab), other.claim_user_tab(tab));
    assert_ne!(first.is_ok(), second.is_ok());
    assert_fails(first.and(second), ErrorKind::NotInSession, "is already part of browser session");
}

#[tokio::test]
async fn concurrent_creates_make_one_group_and_leak_no_tab() {
    let rig = SharedRig::start_exclusive().await;
    let create = async |_| rig.client("new").await.create_tab().await.unwrap().id;
    let mut created = futures_util::future::join_all((0..8).map(create)).await;
    created.sort();
    let client = rig.client("new").await;
    assert_eq!(tab_ids(&client).await, created);
    assert_eq!(rig.user("chrome.tabGroups.query({}).then(groups => groups.length)").await, 1);
    client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.strip().await.len(), 1);
}

#[tokio::test]
async fn everything_works_in_a_browser_that_refuses_groups() {
    let rig = Rig::start().await;
    let refuse = "chrome.tabs.group = chrome.tabs.ungroup = async () => { throw new Error('Grouping is not supported') }; chrome.tabGroups = undefined";
    rig.worker(refuse).await;
    let (client, made) = rig.open("s", "<title>Made</title>").await;
    let (kept, claimed) =
        (rig.open_in(&client, "").await, claim(&client, rig.user_opens("").await).await);
    client.name_session("No groups").await.unwrap();
    assert_eq!(
        (made.title().await.unwrap().as_str(), rig.group_of(made.id()).await),
        ("Made", Value::Null)
    );
    assert_eq!((tab_ids(&client).await.len(), client.get_user_tabs().await.unwrap().len()), (3, 4));
    client.finalize_tabs(&[(kept.id(), KeepStatus::Deliverable)]).await.unwrap();
    let open: Vec<_> = rig.strip().await.iter().map(|tab| tab["id"].clone()).collect();
    assert_eq!(open, [rig.users_tab.0, kept.id().0, claimed.id().0]);
}

#[tokio::test]
async fn history_without_a_start_reaches_old_visits() {
    let mut rig = Rig::start().await;
    let (old, new) = (
        rig.user_opens("<title>Quokka old</title>").await,
        rig.user_opens("<title>Quokka new</title>").await,
    );
    let search = |from: Option<&str>, to: Option<&str>, limit| HistoryQuery {
        query: Some("quokka".into()),
        limit,
        from: from.map(Into::into),
        to: to.map(Into::into),
        queries: None,
    };
    let client = rig.client("s").await;
    until("both visits are recorded", async || {
        client.get_user_history(search(None, None, None)).await.unwrap().len() == 2
    })
    .await;
    rig.user(&format!("chrome.tabs.remove([{old}, {new}])")).await;

    // No API backdates a visit, so the closed profile's database is edited.
    rig.quit().await;
    let backdate = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); month = 30 * 86400 * 10**6
db.execute(\"update visits set visit_time = visit_time - ? where url in (select id from urls where title = 'Quokka old')\", [month])
db.execute(\"update urls set last_visit_time = last_visit_time - ? where title = 'Quokka old'\", [month]); db.commit()";
    Run::of(rig.home.command("/usr/bin/python3").args(["-c", backdate, "profile/Default/History"]))
        .await
        .ok();
    rig.reopen().await;

    let titles = async |query| -> Vec<String> {
        client
            .get_user_history(query)
            .await
            .unwrap()
            .into_iter()
            .filter_map(|entry| entry.title)
            .collect()
    };
    let week_ago = rig.user("new Date(Date.now() - 7 * 864e5).toISOString()").await;
    assert_eq!(titles(search(None, None, None)).await, ["Quokka new", "Quokka old"]);
    assert_eq!(titles(search(None, None, Some(1))).await, ["Quokka new"]);
    assert_eq!(titles(search(week_ago.as_str(), None, None)).await, ["Quokka new"]);
    assert_eq!(titles(search(None, week_ago.as_str(), None)).await, ["Quokka old"]);
    let several = |queries: &[&str], limit| HistoryQuery {
        queries: Some(queries.iter().map(|words| format!("quokka {words}")).collect()),
        ..search(None, None, limit)
    };
    assert_eq!(titles(several(&["old", "", "new"], None)).await, ["Quokka new", "Quokka old"]);
    assert_eq!(titles(several(&["old", "new"], Some(1))).await, ["Quokka new"]);
    assert_eq!(titles(several(&["old"], None)).await, ["Quokka old"]);
    let none = client.get_user_history(several(&[], None)).await;
    assert_fails(none, ErrorKind::InvalidParams, "non-empty array");
    let old = client.get_user_history(search(None, week_ago.as_str(), None)).await.unwrap();
    rig.user(&format!("chrome.history.addUrl({{url: '{}'}})", old[0].url)).await;
    assert_eq!(client.get_user_history(search(None, week_ago.as_str(), None)).await.unwrap(), old);
    let invalid = client.get_user_history(search(None, Some("soon"), None)).await;
    assert_fails(
        invalid,
        ErrorKind::InvalidParams,
        "getUserHistory requires to to be a valid date",
    );
}
