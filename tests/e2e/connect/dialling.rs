use std::path::Path;

use super::gateway::{Gateway, TOKEN};
use super::*;

/// The text of every file below a folder.
fn all_text(folder: &Path) -> String {
    let each = std::fs::read_dir(folder).unwrap().map(|entry| match entry.unwrap().path() {
        path if path.is_dir() => all_text(&path),
        path => {
            format!("{} {}", path.display(), std::fs::read_to_string(&path).unwrap_or_default())
        }
    });
    each.collect()
}

#[tokio::test]
async fn wss_needs_a_trusted_certificate_and_its_token_is_never_shown() {
    let (home, browser) = (Home::default(), Headless::shared().await);
    let gateway = Gateway::start(&home, browser).await;
    let origin = format!("wss://127.0.0.1:{}", gateway.port);
    let url = format!("{origin}{}?token={TOKEN}", browser.path);
    let trust = format!("--ca-file={}", gateway.certificate.display());
    let page = browser.foreign_page().await;
    for (args, words) in [
        (vec![&*url], "--ca-file"),
        (vec![&url.replace("token=", "token=x"), &trust], "check the token"),
        (vec![&url.replace("/browser/", "/browser/x"), &trust], "HTTP 404"),
        (vec![&url.replace("wss", "ftp")], "takes a ws, wss, http or https URL"),
        (vec![&url, &url], "takes one URL"),
        (vec![&url, "--ca-file=key.pem"], "no PEM certificate"),
        (vec![&url, "--name=../up"], "--name takes"),
        (vec![page["webSocketDebuggerUrl"].as_str().unwrap()], "a page's"),
    ] {
        let run = home.tabwire(&[&["connect"], &args[..]].concat()).await;
        assert!(
            run.code == 1 && run.stderr.contains(words) && !run.stderr.contains(TOKEN),
            "{run:?}"
        );
    }

    let host = Connected::start(&home, &[&url, &trust]).await;
    assert!(host.first_line.ends_with(&format!(" at {origin}\n")), "{}", host.first_line);
    let client = home.client("secure").await;
    let tab = Browser::from(client.clone()).new_tab().await.unwrap();
    // This goes to the back end in pieces.
    assert_eq!(tab.evaluate(&format!("'{}'.length", "é".repeat(600_000))).await.unwrap(), 600_000);
    let mut shown = format!("{} {:?}", host.first_line, client.get_info().await.unwrap());
    shown += &home.tabwire(&["profiles", "--json"]).await.ok();
    shown += &all_text(&home.path(""));
    shown += &host.end().await;
    assert!(
        shown.contains(&origin) && !shown.contains(TOKEN) && !shown.contains(&browser.path),
        "{shown}"
    );
    assert_eq!(home.tabwire(&["profiles", "--connected", "--json"]).await.json(), json!([]));
}

#[tokio::test]
async fn several_browsers_at_once_and_a_dropped_connection() {
    let (home, site) = (Home::default(), Site::start().await);
    let (first, second) = (Headless::shared().await, Headless::start(&[]).await);
    let gateway = Gateway::start(&home, first).await;
    let url = format!("https://127.0.0.1:{}/?token={TOKEN}", gateway.port);
    let trust = format!("--ca-file={}", gateway.certificate.display());
    let far = Connected::start(&home, &[&url, &trust, "--name=Far"]).await;
    let _near = Connected::start(&home, &[&second.http()]).await;
    let _twin = Connected::start(&home, &[&second.http()]).await;
    let near = format!("127.0.0.1:{}", second.port);
    let listed = home.tabwire(&["profiles", "--connected", "--json"]).await.json();
    let targets: Vec<_> =
        listed.as_array().unwrap().iter().map(|row| row["target"].clone()).collect();
    assert_eq!(targets, [format!("cdp:{near}-2"), format!("cdp:{near}"), "cdp:Far".to_owned()]);
    assert!(
        home.tabwire(&["connect", &second.http(), "--name=far"])
            .await
            .stderr
            .contains("connected already")
    );

    let pages = ["<h1>One</h1>", "<h1>Two</h1>"].map(|html| site.page(html));
    assert!(home.tabwire(&["goto", &pages[0]]).await.stderr.contains("several profiles"));
    let go = async |session, page, profile| {
        home.tabwire(&[
            "goto",
            page,
            "--session-id",
            session,
            "--profile",
            profile,
            "--timeout=30s",
        ])
        .await
        .ok()
    };
    tokio::join!(go("one", &pages[0], "far"), go("two", &pages[1], &near));
    assert!(
        first.shows(&pages[0]).await
            && second.shows(&pages[1]).await
            && !first.shows(&pages[1]).await
    );
    assert!(home.tabwire(&["snapshot", "--session-id=two"]).await.ok().contains("Two"));

    let agent = Agent { client: home.client("one").await };
    let heading = agent.reference("heading", "One").await;
    let tab = Browser::from(agent.client.clone()).tab(tab_ids(&agent.client).await[0]);
    let own = Client::connect(home.options().session_id("own").profile("Far")).await.unwrap();
    own.isolate_session(Some(&["geolocation"]), Some(&home.path("jar.json"))).await.unwrap();
    let local = site.page_on("localhost", "");
    let private = open(&own, &local).await;
    private.evaluate("document.cookie = 'kept=1'").await.unwrap();
    own.turn_ended().await.unwrap();
    let cut = async {
        until_page(&tab, "window.began").await;
        gateway.switch_to(None);
    };
    let (script, download, wait, ()) = tokio::join!(
        tab.evaluate("new Promise(() => began = true)"),
        agent.client.wait_for_download(tab.id()),
        agent.request("wait_for", json!({ "text": "Never", "timeoutMs": 600_000 })),
        cut
    );
    assert_fails(script, ErrorKind::OutcomeUnknown, "dropped");
    assert_fails(download, ErrorKind::OutcomeUnknown, "dropped");
    assert!(!wait.as_ref().is_ok_and(|result| result["failure"]["kind"] != "detached"), "{wait:?}");
    assert_fails(agent.client.create_tab().await, ErrorKind::Detached, "not connected");
    home.tabwire(&["snapshot", "--session-id=two"]).await.ok();

    let reconnect = async |browser| {
        gateway.switch_to(Some(browser));
        until("it has dialled again", async || own.ping().await.is_ok()).await;
    };
    let state = "navigator.permissions.query({ name: 'geolocation' }).then(own => own.state + ' ' + document.cookie)";
    reconnect(first).await;
    agent.click(&heading).await;
    assert_eq!(private.evaluate(state).await.unwrap(), "granted kept=1");

    // To the host, this is a browser that has restarted.
    gateway.switch_to(None);
    until("it has noticed", async || own.ping().await.is_err()).await;
    reconnect(&second).await;
    assert_eq!(tab_ids(&agent.client).await, []);
    assert_eq!(open(&own, &local).await.evaluate(state).await.unwrap(), "granted kept=1");
    assert_eq!(open(&agent.client, &local).await.evaluate(state).await.unwrap(), "prompt ");
    let said = far.end().await;
    assert!(said.matches("Connected again").count() == 2 && !said.contains(TOKEN), "{said}");
}

#[tokio::test]
async fn an_idle_or_refused_connection_is_dialled_only_for_a_call() {
    let (home, first, second) =
        (Home::default(), Headless::shared().await, Headless::start(&[]).await);
    let gateway = Gateway::start(&home, first).await;
    let url = format!("wss://127.0.0.1:{}{}?token={TOKEN}", gateway.port, first.path);
    let trust = format!("--ca-file={}", gateway.certificate.display());
    let host = Connected::start(&home, &[&url, &trust]).await;
    let client = home.client("idle").await;
    // Only time shows that nothing happens. Unasked dials would come after 0.1, 0.3 and 0.7 s.
    let dials_after_cut = async |browser| {
        gateway.switch_to(Some(browser));
        tokio::time::sleep(std::time::Duration::from_millis(1_500)).await;
        gateway.dials()
    };
    assert_eq!(dials_after_cut(first).await, 1);
    client.create_tab().await.unwrap();
    assert_eq!(gateway.dials(), 2);

    // This browser has no such path.
    assert!(dials_after_cut(&second).await <= 3);
    until("it has been refused", async || {
        client.ping().await.is_err_and(|error| error.to_string().contains("HTTP 404"))
    })
    .await;
    assert_eq!(gateway.dials(), 3);
    assert_eq!(host.end().await.matches("when a call needs the browser").count(), 2);
}
