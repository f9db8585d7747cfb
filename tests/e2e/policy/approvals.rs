use std::time::Duration;

use super::{Popup, set_policy};
use crate::prelude::*;

#[tokio::test]
async fn an_unlisted_site_waits_for_once_always_or_no() {
    let mut rig = Rig::start().await;
    set_policy(&rig, "allow = ['main.test'] # mine\nunlisted = 'ask'");
    let shop = rig.site.page_on("shop.test", "<title>Shop</title>");
    let redirect = rig.site.serve("main.test", &[("location", &shop)], "");
    let start = rig.site.page(&format!(
        "<form method=post action='{shop}'><input name=item value=tea><button>Buy</button></form>"
    ));
    let (agent, popup) = (Agent::new(&rig, "s").await, Popup::open(&rig).await);
    let with_long_timeout = |url: &str| json!({ "url": url, "timeoutMs": 30_000 });

    let late = agent.refused("navigate", json!({ "url": shop }), "unanswered").await;
    assert!(late["failure"]["hint"].as_str().unwrap().contains("no refusal"), "{late}");
    agent.refused("navigate", json!({ "url": shop }), "unanswered").await;
    popup.badge("1").await;
    // The question that is still open could be answered before the next call has joined it.
    popup.answer(async {}, "shop.test", "No").await;
    popup
        .answer(agent.refused("navigate", with_long_timeout(&shop), "declined"), "shop.test", "No")
        .await;
    popup.badge("").await;
    assert!(rig.site.requests(&shop).is_empty());

    // A pause, or a new rule, ends the wait.
    let other = rig.site.page_on("other.test", "");
    let paused = async {
        popup.shows("other.test").await;
        popup.press("", "Pause all").await;
    };
    let (outcome, ()) = tokio::join!(agent.request("navigate", with_long_timeout(&other)), paused);
    assert_fails(outcome, ErrorKind::Paused, "popup");
    popup.press("", "Resume").await;
    until("it is resumed", async || agent.client.get_tabs().await.is_ok()).await;
    rig.home.tabwire(&["policy", "block", "other.test"]).await.ok();
    agent.refused("navigate", with_long_timeout(&other), "blocked").await;
    popup.badge("").await;

    // Once lasts while the tab stays on the site.
    let arrived = popup.answer(agent.goto(&redirect), "shop.test", "Allow once").await;
    assert_eq!(arrived["navigation"]["to"], shop);
    agent.act("reload", json!({})).await;
    agent.goto(&start).await;
    let bought = popup
        .answer(agent.act("click", json!({ "selector": "button" })), "shop.test", "Allow once")
        .await;
    assert_eq!(agent.evaluate("document.title").await, "Shop", "{bought:#}");
    assert_eq!(rig.site.requests(&shop), ["", "", "item=tea"]);

    // No page and no tab of a session can reach the popup's side.
    let tab = Browser::from(agent.client.clone()).tab(tab_ids(&agent.client).await[0]);
    let popup_url = popup.evaluate("location.href").await;
    assert!(tab.cdp("Page.navigate", json!({ "url": popup_url })).await.is_err());
    assert_eq!(tab.evaluate("typeof chrome.runtime").await.unwrap(), "undefined");

    agent.goto(&start).await;
    popup.answer(agent.goto(&shop), "shop.test", "Always allow").await;
    let file = rig.home.path("data/config.toml");
    until("it is saved", async || std::fs::read_to_string(&file).unwrap().contains("shop.test"))
        .await;
    assert!(std::fs::read_to_string(&file).unwrap().contains("# mine"));
    rig.assert_user_was_left_alone().await;
    rig.quit().await;
    rig.reopen().await;
    Agent::new(&rig, "later").await.goto(&shop).await;
}

#[tokio::test]
async fn claiming_history_the_clipboard_and_uploads_can_need_approval_too() {
    let rig = Rig::start().await;
    rig.home.tabwire(&["policy", "confirm", "claim", "history", "clipboard", "upload"]).await.ok();
    let (agent, popup) =
        (Agent::on(&rig, "<input type=file><textarea></textarea>").await, Popup::open(&rig).await);
    let client = &agent.client;
    let tab = tab_ids(client).await[0];
    let users = rig.user_opens("<title>Inbox</title>").await;

    assert_fails(
        popup.answer(client.claim_user_tab(users), "Inbox", "No").await,
        ErrorKind::Declined,
        "in confirm",
    );
    assert_eq!(tab_ids(client).await, [tab]);
    // A slow answer serves the next try, and only that.
    let hasty = client.with_timeout(Duration::from_millis(300));
    assert_fails(
        hasty.get_user_history(Default::default()).await,
        ErrorKind::Unanswered,
        "history",
    );
    popup.answer(async {}, "history", "Allow once").await;
    assert!(!client.get_user_history(Default::default()).await.unwrap().is_empty());
    popup
        .answer(client.get_user_history(Default::default()), "history", "Always allow")
        .await
        .unwrap();
    client.get_user_history(Default::default()).await.unwrap();

    client.write_clipboard_text(tab, "copied").await.unwrap();
    assert_eq!(
        popup.answer(client.read_clipboard_text(tab), "clipboard", "Allow once").await.unwrap(),
        "copied"
    );
    let paste = json!({ "selector": "textarea", "key": "Control+v", "timeoutMs": 30_000 });
    popup.answer(agent.refused("press", paste, "declined"), "paste", "No").await;
    let key = client.execute_cdp(
        tab,
        "Input.dispatchKeyEvent",
        json!({ "type": "keyDown", "key": "Paste" }),
    );
    assert_fails(popup.answer(key, "paste", "No").await, ErrorKind::Declined, "clipboard");
    assert_eq!(agent.evaluate("document.querySelector('textarea').value").await, "");

    let upload = json!({ "selector": "input", "paths": [rig.home.write("cv.pdf", "CV")], "timeoutMs": 30_000 });
    popup.answer(agent.refused("upload_file", upload.clone(), "declined"), "cv.pdf", "No").await;
    assert_eq!(agent.evaluate("document.querySelector('input').files.length").await, 0);
    popup.answer(agent.act("upload_file", upload), "cv.pdf", "Allow once").await;
    popup.answer(client.claim_user_tab(users), "Inbox", "Allow once").await.unwrap();
}
