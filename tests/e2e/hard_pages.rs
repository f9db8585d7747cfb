//! Pages where the debugger cannot simply work: each leads to recovery or to an error that says why.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::prelude::*;

async fn check_it_comes_back(rig: &Rig, tab: &Tab) {
    tab.goto(
        &rig.site.page("<button onclick='window.clicked = true'>Go</button>"),
        LoadState::Load,
    )
    .await
    .unwrap();
    click(tab, "button").await;
    assert_eq!(tab.evaluate("clicked").await.unwrap(), true);
}

#[tokio::test]
async fn a_crashed_page_fails_calls_at_once_and_can_be_reloaded() {
    let rig = SharedRig::start_exclusive().await;
    let (client, tab) = rig.open("s", "<title>Fragile</title>").await;
    let (pending, _) =
        tokio::join!(tab.evaluate("new Promise(() => {})"), tab.cdp("Page.crash", json!({})));
    assert_fails(pending, ErrorKind::TabCrashed, "Page.reload");
    assert_fails(tab.evaluate("1").await, ErrorKind::TabCrashed, "crashed");
    tab.cdp("Page.reload", json!({})).await.unwrap();
    until_page(&tab, "document.title == 'Fragile'").await;

    // Chrome reloads a page that crashed before the attachment, as soon as it is woken.
    let _ = tab.cdp("Page.crash", json!({})).await;
    client.turn_ended().await.unwrap();
    assert_eq!(tab.title().await.unwrap(), "Fragile");
    let _ = tab.cdp("Page.crash", json!({})).await;
    check_it_comes_back(&rig, &tab).await;
    let _ = tab.cdp("Page.crash", json!({})).await;
    client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.strip().await.len(), 1);
}

#[tokio::test]
async fn a_discarded_tab_stays_in_the_session_and_loads_again() {
    let rig = SharedRig::start_exclusive().await;
    let (client, tab) = rig.open("s", "<title>Dropped</title>").await;
    let discard = async |tab: TabId| {
        TabId(rig.user(&format!("chrome.tabs.discard({tab})")).await["id"].as_i64().unwrap() as i32)
    };
    let new = discard(tab.id()).await;
    until("the session has the new id", async || tab_ids(&client).await == [new]).await;
    if new != tab.id() {
        assert_fails(tab.title().await, ErrorKind::NoSuchTab, &format!("it is now tab {new}"));
    }
    assert_eq!(Browser::from(client.clone()).tab(new).title().await.unwrap(), "Dropped");

    let users = discard(rig.user_opens("<title>Asleep</title>").await).await;
    assert_eq!(claim(&client, users).await.title().await.unwrap(), "Asleep");
    client.finalize_tabs(&[(tab.id(), KeepStatus::Handoff)]).await.unwrap();
    assert_eq!(tab_ids(&client).await, [new]);
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn a_pdf_can_be_opened_looked_at_and_left() {
    let rig = SharedRig::start().await;
    let (_client, tab) = rig.open("s", "<h1>Invoice</h1>").await;
    let printed = tab.cdp("Page.printToPDF", json!({})).await.unwrap();
    let pdf = base64::Engine::decode(
        &base64::prelude::BASE64_STANDARD,
        printed["data"].as_str().unwrap(),
    )
    .unwrap();
    tab.goto(
        &rig.site.serve("main.test", &[("content-type", "application/pdf")], pdf),
        LoadState::Load,
    )
    .await
    .unwrap();
    until_page(&tab, "document.contentType == 'application/pdf'").await;
    until("a screenshot works", async || {
        tab.cdp("Page.captureScreenshot", json!({})).await.is_ok()
    })
    .await;
    check_it_comes_back(&rig, &tab).await;
}

#[tokio::test]
async fn a_certificate_warning_is_named_and_can_be_left() {
    let rig = SharedRig::start().await;
    let make_key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=self -keyout key.pem -out cert.pem";
    Run::of(rig.home.command("openssl").args(make_key.split(' '))).await.ok();
    let serve = "s_server -www -accept 127.0.0.1:0 -key key.pem -cert cert.pem";
    let mut server = rig
        .home
        .command("openssl")
        .args(serve.split(' '))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let address = eventually("it listens", async || {
        Some(lines.next_line().await.unwrap()?.strip_prefix("ACCEPT ")?.to_owned())
    })
    .await;

    let (client, tab) = rig.open("s", "").await;
    let visit = async || {
        let error = tab.goto(&format!("https://{address}/"), LoadState::Load).await.unwrap_err();
        assert!(error.to_string().contains("ERR_CERT_AUTHORITY_INVALID"), "{error}");
        until("the warning is named", async || {
            tab.evaluate("1").await.is_err_and(|error| error.to_string().contains("certificate"))
        })
        .await;
    };
    visit().await;
    check_it_comes_back(&rig, &tab).await;

    // Chrome refuses to detach here, and a client's interception must still end.
    tab.cdp("Fetch.enable", json!({"patterns": [{"urlPattern": "http://*"}]})).await.unwrap();
    visit().await;
    client.finalize_tabs(&[(tab.id(), KeepStatus::Deliverable)]).await.unwrap();
    rig.user(&format!(
        "chrome.tabs.update({}, {{url: '{}'}})",
        tab.id(),
        rig.site.page("<title>Free</title>")
    ))
    .await;
    until("the user's page loads", async || rig.chrome_tab(tab.id()).await["title"] == "Free")
        .await;
    assert!(!rig.is_attached(tab.id()).await);
}

#[tokio::test]
async fn a_browser_page_is_named_and_can_be_left() {
    let rig = SharedRig::start_exclusive().await;
    let (client, tab) = rig.open("s", "<title>Stays</title>").await;
    assert_fails(
        tab.goto("chrome://version", LoadState::Load).await,
        ErrorKind::PageRestricted,
        "chrome://",
    );
    for fatal in ["chrome://quit", "about:Restart", "about:blank/x", "about:Blank", "about:nothing"]
    {
        assert_fails(
            tab.goto(fatal, LoadState::Load).await,
            ErrorKind::PageRestricted,
            "end the user's browser",
        );
    }
    tab.goto(&rig.site.page("<title>Stays</title>"), LoadState::Load).await.unwrap();
    let go_there = async || {
        rig.user(&format!("chrome.tabs.update({}, {{url: 'chrome://version'}})", tab.id())).await;
        until("it is there", async || rig.chrome_tab(tab.id()).await["url"] == "chrome://version/")
            .await;
    };
    assert_eq!(tab.title().await.unwrap(), "Stays");
    go_there().await;
    assert_fails(tab.title().await, ErrorKind::PageRestricted, "chrome://");
    check_it_comes_back(&rig, &tab).await;
    go_there().await;
    client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.strip().await.len(), 1);
}

#[tokio::test]
async fn a_password_managers_frame_does_not_lock_the_agent_out() {
    let rig = SharedRig::start().await;
    let login = "<title>Login</title><input value=typed>";
    let (client, tab) = rig.open("s", login).await;
    let mut events = client.notifications();
    rig.user(&format!("offerPassword({})", tab.id())).await;
    next_event(&mut events, "Inspector.detached").await;
    assert_eq!(tab.evaluate("document.querySelector('input').value").await.unwrap(), "typed");

    let users = rig.user_opens(login).await;
    rig.user(&format!("offerPassword({users})")).await;
    assert_eq!(claim(&client, users).await.title().await.unwrap(), "Login");
}

#[tokio::test]
async fn a_dialog_is_named_and_a_script_that_never_ends_can_be_closed() {
    let rig = SharedRig::start_exclusive().await;
    let (client, tab) = rig.open("s", "").await;
    let hurried = Browser::from(client.with_timeout(Duration::from_millis(1500))).tab(tab.id());
    assert_fails(
        hurried.evaluate("window.answer = confirm('Sure?')").await,
        ErrorKind::Timeout,
        "confirm dialog is open",
    );
    assert_fails(click_at(&tab, 5.0, 5.0).await, ErrorKind::DialogOpen, "confirm dialog is open");
    tab.cdp("Page.handleJavaScriptDialog", json!({"accept": true})).await.unwrap();
    assert_eq!(tab.evaluate("answer").await.unwrap(), true);

    assert_fails(hurried.evaluate("for (;;);").await, ErrorKind::Timeout, "Timed out");
    tab.close().await.unwrap();
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn a_page_that_was_busy_before_the_attachment_is_named_and_can_be_closed() {
    let rig = SharedRig::start_exclusive().await;
    let (client, tab) = rig.open("s", "").await;
    let hurried = Browser::from(client.with_timeout(Duration::from_millis(1500))).tab(tab.id());

    client.turn_ended().await.unwrap();
    rig.user(&format!(
        "inPage({}, () => void setTimeout(() => {{ document.title = 'Stuck'; for (;;); }}))",
        tab.id()
    ))
    .await;
    until("the page does not answer", async || {
        client.turn_ended().await.unwrap();
        hurried
            .evaluate("1")
            .await
            .is_err_and(|error| error.to_string().contains("does not respond"))
    })
    .await;
    client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.strip().await.len(), 1);
    rig.assert_user_was_left_alone().await;
}
