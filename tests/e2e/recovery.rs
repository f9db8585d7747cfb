//! The host, the worker and the browser go away and come back.

use std::rc::Rc;
use std::time::Duration;

use rustix::process::Signal;
use tabwire_sdk::Error;

use crate::prelude::*;

/// Breaks the link during a call, and checks what must hold afterwards.
async fn check_recovery(rig: &Rig, limit: Duration, break_link: impl AsyncFnOnce()) {
    let frame = rig.site.page_on("frame.test", "");
    let (client, tab) =
        rig.open("s", &format!("<input type=file><iframe src={frame}></iframe>")).await;
    let mut events = client.notifications();
    tab.cdp("Runtime.enable", json!({})).await.unwrap();
    let child = first_frame(&tab, &mut events).await;
    client.name_session("Survivor").await.unwrap();
    let old = rig.home.active().unwrap();

    let in_flight = tab.evaluate(
        "window.runs = (window.runs ?? 0) + 1; console.log('running'); new Promise(() => {})",
    );
    let (outcome, ()) = tokio::join!(in_flight, async {
        next_event(&mut events, "Runtime.consoleAPICalled").await;
        break_link().await;
    });
    assert_fails(outcome, ErrorKind::OutcomeUnknown, "outcome unknown");
    let is_back = async || rig.home.active().filter(|new| new.pid != old.pid);
    let (one_shot, runs, _) = tokio::join!(
        rig.home.tabwire(&["ping", "--timeout", "30s"]),
        tab.evaluate("runs"),
        within(limit, "the host is back", is_back)
    );
    assert_eq!((one_shot.json()["result"].take(), runs.unwrap()), (json!("pong"), json!(1)));

    // The client's domains and child sessions are as it left them.
    tab.evaluate("console.log('again')").await.unwrap();
    assert_eq!(
        next_event(&mut events, "Runtime.consoleAPICalled").await.params["args"][0]["value"],
        "again"
    );
    client
        .execute_cdp_in(tab.id(), &child, "Runtime.evaluate", json!({"expression": "1"}))
        .await
        .unwrap();
    click(&tab, "input").await;
    client.wait_for_file_chooser(tab.id()).await.unwrap();
    let added = client.create_tab().await.unwrap().id;
    assert_eq!(rig.group_of(added).await, "Survivor/blue");
    assert_eq!(tab_ids(&client).await, [tab.id(), added]);
    assert!(!old.socket_path.exists());
    // The socket, its record, active.json, the session's note and the shells' list.
    assert_eq!(std::fs::read_dir(rig.home.socket_dir()).unwrap().count(), 5);
}

#[tokio::test]
async fn a_killed_host_comes_back() {
    let rig = Rig::start().await;
    check_recovery(&rig, Duration::from_secs(2), async || signal(rig.host_pid(), Signal::KILL))
        .await;
}

#[tokio::test]
async fn a_stopped_worker_comes_back() {
    let rig = Rig::start().await;
    check_recovery(&rig, Duration::from_secs(30), async || rig.stop_worker().await).await;
}

#[tokio::test]
async fn two_profiles_share_the_folder_and_a_client_stays_with_its_own() {
    let mut first = Rig::start().await;
    let first_host = first.home.active().unwrap();
    let mut second =
        Rig::start_in(Rc::clone(&first.home), Config { profile: "second", ..Config::default() })
            .await;
    let options = second.home.options().browser(second.home.path("second").to_str().unwrap());
    let client = Client::connect(options).await.unwrap().with_timeout(Duration::from_secs(2));
    let instance = client.get_info().await.unwrap().metadata.extension_instance_id;
    assert_ne!(second.home.active().unwrap(), first_host);
    let chosen = first
        .home
        .tabwire(&[
            "info",
            "--browser",
            first.home.path("profile").to_str().unwrap(),
            "--profile",
            "default",
        ])
        .await
        .json();
    assert_ne!(chosen["result"]["metadata"]["extensionInstanceId"], instance.0);
    let chosen = first.home.tabwire(&["info", "--profile", &instance.0]).await.json();
    assert_eq!(chosen["result"]["metadata"]["extensionInstanceId"], instance.0);
    assert!(
        first
            .home
            .tabwire(&["ping", "--profile", "Default"])
            .await
            .stderr
            .contains("several profiles")
    );

    second.quit().await;
    until("active.json names the other host", async || {
        first.home.active().as_ref() == Some(&first_host)
    })
    .await;
    assert!(matches!(client.create_tab().await, Err(Error::NoBrowser(_))));
    first.quit().await;
    until("the host has left", async || {
        first.home.active().is_none() && !first_host.socket_path.exists()
    })
    .await;
    let run = first.home.tabwire(&["ping", "--timeout", "1h"]).await;
    assert!(
        run.code == 1 && run.stdout.is_empty() && run.stderr.contains("tabwire doctor"),
        "{run:?}"
    );
}

#[tokio::test]
async fn after_a_browser_restart_old_ids_are_dead_and_handoffs_can_be_claimed() {
    let mut rig = Rig::start().await;
    let (client, first) = rig.open("s", "<title>Handed off</title>").await;
    let second = rig.open_in(&client, "<title>Handed off</title>").await;
    client.name_session("Checkout").await.unwrap();
    client
        .finalize_tabs(&[(first.id(), KeepStatus::Handoff), (second.id(), KeepStatus::Handoff)])
        .await
        .unwrap();
    rig.quit().await;
    rig.reopen().await;

    let restored = eventually("the tabs are restored", async || {
        let tabs = client.get_user_tabs().await.unwrap();
        let ids: Vec<_> = tabs
            .iter()
            .filter(|tab| tab.tab_group.as_deref() == Some("Checkout"))
            .map(|tab| tab.id)
            .collect();
        (ids.len() == 2).then_some(ids)
    })
    .await;
    for id in [first.id(), restored[0]] {
        assert_fails(client.attach(id).await, ErrorKind::NotInSession, "not part of");
    }
    client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.strip().await.len(), 3);

    assert_eq!(claim(&client, restored[0]).await.title().await.unwrap(), "Handed off");
    client.create_tab().await.unwrap();
    assert_eq!(
        rig.user("chrome.tabGroups.query({}).then(groups => groups.map(group => group.title))")
            .await,
        json!(["Checkout"])
    );
    assert_eq!(tab_ids(&client).await.len(), 2);
    client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.strip().await.len(), 3);
}

#[tokio::test]
async fn after_an_upgrade_the_new_code_runs() {
    let mut rig = Rig::start().await;
    let (client, tab) = rig.open("s", "<title>Kept</title>").await;
    let profile = rig.home.path("profile");
    // Stands for a release with other extension code: another binary, and a changed script.
    let upgrade = async |home: &Home, release: &str| {
        let mut binary = std::fs::read(Home::binary()).unwrap();
        let marker = b"const MAX_QUEUED = 10_000;";
        let at = binary.windows(marker.len()).position(|window| window == marker).unwrap();
        binary[at..at + marker.len()]
            .copy_from_slice(format!("const MAX_QUEUED=self.v={release};").as_bytes());
        // Another test's fork may hold a file of ours open for writing, and then it cannot run.
        let (patched, path) = (home.write("patched", binary), home.path(release));
        Run::of(home.command("install").arg(patched).arg(&path)).await.ok();
        Run::of(home.command(path).arg("setup").arg("--user-data-dir").arg(&profile)).await.ok();
    };

    let old_host = rig.host_pid();
    upgrade(&rig.home, "8").await;
    rig.until_new_host(old_host).await;
    assert_eq!(rig.worker("self.v").await, 8);
    assert_eq!(tab.title().await.unwrap(), "Kept");
    assert_eq!(tab_ids(&client).await, [tab.id()]);

    rig.quit().await;
    upgrade(&rig.home, "9").await;
    rig.reopen().await;
    assert_eq!(rig.worker("self.v").await, 9);
    assert_eq!(tab_ids(&client).await, []);
}

#[tokio::test]
async fn the_popup_shows_the_connection_and_what_is_wrong_with_it() {
    let rig = Rig::start().await;
    let popup = rig.open_popup().await;
    let shows = async |words: &str| {
        until(words, async || {
            rig.evaluate_in(&popup, "document.body?.innerText ?? ''")
                .await
                .as_str()
                .unwrap()
                .contains(words)
        })
        .await;
    };
    shows("No agent is at work").await;
    let (client, _tab) = rig.open("s", "").await;
    shows("1 session with 1 tab.").await;

    rig.home.tabwire(&["uninstall"]).await.ok();
    signal(rig.host_pid(), Signal::TERM);
    shows("Run “tabwire setup”").await;

    // A host from the future.
    rig.home.tabwire(&["setup", "--user-data-dir", "profile"]).await.ok();
    shows("1 session with 1 tab.").await;
    let script = "#!/usr/bin/python3\nimport struct, sys\nmessage = b'[{\"welcome\":{\"link\":99,\"version\":\"9.0.0\"}}]'
sys.stdout.buffer.write(struct.pack('=I', len(message)) + message); sys.stdout.flush(); sys.stdin.buffer.read()";
    let future = rig.home.write("future-host", script);
    Run::of(rig.home.command("chmod").arg("+x").arg(&future)).await.ok();
    client.ping().await.unwrap();
    std::fs::rename(future, rig.home.path("data/bin/tabwire")).unwrap();
    signal(rig.host_pid(), Signal::TERM);
    shows("Update the extension").await;
}
