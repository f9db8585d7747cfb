use super::{Popup, set_policy};
use crate::prelude::*;

#[tokio::test]
async fn the_user_pauses_resumes_and_stops_a_session_and_shares_a_tab() {
    let rig = Rig::start().await;
    set_policy(&rig, "confirm = ['claim']");
    let popup = Popup::open(&rig).await;
    popup.press("", "Share this tab with the agent").await;
    popup.shows("is shared").await;
    let markup = "<img src=x onerror=alert(1)>";
    let agent = Agent::on(&rig, &format!("<title>{markup}</title><input>")).await;
    let (client, (other, others_tab)) =
        (&agent.client, rig.open("other", "<title>Other</title>").await);
    let made = tab_ids(client).await[0];
    let offered: Vec<_> = client
        .get_user_tabs()
        .await
        .unwrap()
        .into_iter()
        .filter(|tab| tab.shared.is_some())
        .collect();
    assert_eq!(offered.iter().map(|tab| tab.id).collect::<Vec<_>>(), [rig.users_tab]);
    other.claim_user_tab(rig.users_tab).await.unwrap();
    other.finalize_tabs(&[(others_tab.id(), KeepStatus::Handoff)]).await.unwrap();

    client.name_session("<b>Errand</b>").await.unwrap();
    agent.act("fill", json!({ "selector": "input", "value": "typed words" })).await;
    for words in [markup, "<b>Errand</b>", "Filled a field"] {
        popup.shows(words).await;
    }
    assert_eq!(popup.evaluate("document.querySelectorAll('main img, main b').length").await, 0);
    assert_eq!(popup.evaluate("/typed words|Input\\./.test(document.body.innerText)").await, false);

    popup.press("Errand", "Share this tab").await;
    until("the session has it", async || tab_ids(client).await.contains(&rig.users_tab)).await;
    popup.shows("your tab").await;
    assert_eq!(agent.evaluate("document.querySelector('input').value").await, "typed words");

    let endless = client.execute_cdp(
        made,
        "Runtime.evaluate",
        json!({ "expression": "new Promise(() => {})", "awaitPromise": true }),
    );
    assert_fails(
        tokio::join!(endless, popup.press("Errand", "Pause")).0,
        ErrorKind::Paused,
        "popup",
    );
    for (method, params) in [
        ("page.snapshot", json!({})),
        ("page.click", json!({ "selector": "input" })),
        ("page.console_read", json!({})),
        ("getTabs", json!({})),
        ("getUserTabs", json!({})),
        ("getUserHistory", json!({})),
        ("createTab", json!({})),
        ("finalizeTabs", json!({ "keep": [] })),
    ] {
        assert_fails(client.request(method, params).await, ErrorKind::Paused, "popup");
    }
    popup.badge("II").await;
    assert_eq!(others_tab.title().await.unwrap(), "Other");
    popup.press("Errand", "Resume").await;
    popup.badge("").await;
    assert!(agent.text().await.contains("typed words"));

    popup.press("", "Pause all").await;
    until("all are paused", async || others_tab.title().await.is_err()).await;
    assert_fails(client.finalize_tabs(&[]).await, ErrorKind::Paused, "popup");
    popup.press("", "Resume").await;
    popup.press("Errand", "Stop").await;
    popup.shows("Stopped").await;
    assert_fails(client.create_tab().await, ErrorKind::Stopped, "popup");
    until("its tabs are the user's", async || {
        rig.group_of(made).await.is_null() && rig.group_of(rig.users_tab).await.is_null()
    })
    .await;
    assert!(!rig.is_attached(made).await);
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn ask_user_leaves_the_tab_to_the_user_until_they_continue() {
    let rig = Rig::start().await;
    set_policy(&rig, "allow = ['main.test']");
    let done = rig.site.page("<title>Signed in</title>");
    let provider = rig.site.serve("login.test", &[("location", &done)], "");
    let (agent, popup) = (Agent::on(&rig, "<title>Sign in</title>").await, Popup::open(&rig).await);
    let tab = tab_ids(&agent.client).await[0];

    agent.refused("ask_user", json!({ "message": "Hurry", "timeoutMs": 200 }), "unanswered").await;
    let declined =
        agent.refused("ask_user", json!({ "message": "Pay", "timeoutMs": 30_000 }), "declined");
    popup.answer(declined, "Pay", "Cancel").await;
    let leaver = Agent::new(&rig, "agent").await;
    let leaving = async {
        popup.shows("Never mind").await;
        leaver.client.interrupt().await;
    };
    assert!(
        tokio::join!(leaver.request("ask_user", json!({ "message": "Never mind" })), leaving)
            .0
            .is_err()
    );
    popup.badge("").await;
    rig.assert_user_was_left_alone().await;

    let user = async {
        popup.press("<i>Please</i> sign in", "Show the tab").await;
        until("the tab is in front", async || rig.active_tab().await == tab).await;
        assert_fails(agent.request("snapshot", json!({})).await, ErrorKind::Paused, "ask_user");
        assert!(!rig.is_attached(tab).await);
        // The user's own way may lead through a site that the agent cannot use.
        let rules = "chrome.declarativeNetRequest.getSessionRules().then(rules => rules.length)";
        until("the tab is free", async || popup.evaluate(rules).await == 0).await;
        rig.user(&format!("inPage({tab}, url => location.href = url, '{provider}')")).await;
        until("they have signed in", async || rig.chrome_tab(tab).await["title"] == "Signed in")
            .await;
        popup.press("sign in", "Continue").await;
    };
    let (result, ()) =
        tokio::join!(agent.call("ask_user", json!({ "message": "<i>Please</i> sign in" })), user);
    assert_eq!(
        (&result["ok"], &result["navigation"]["to"]),
        (&json!(true), &json!(done)),
        "{result:#}"
    );
    agent.refused("navigate", json!({ "url": provider }), "blocked").await;

    // The question outlives a request, also while other calls come and go.
    let mut mcp = Mcp::start(&rig.home, &["--session-id", "agent", "--reply-within=3s"]);
    let question = json!({ "message": "Enter the code" });
    let early = mcp.call("ask_user", question.clone()).await;
    assert!(early["isError"] == true && early.to_string().contains("NOT FINISHED"), "{early}");
    popup.shows("Enter the code").await;
    let paused = mcp.call("snapshot", json!({})).await.to_string();
    assert!(paused.contains("paused") && paused.contains("Enter the code"), "{paused}");
    popup.press("Enter the code", "Continue").await;
    assert_eq!(mcp.call("ask_user", question).await["isError"], false);
    mcp.end().await;
}

#[tokio::test]
async fn the_policy_is_edited_in_the_real_popup_by_keyboard() {
    let rig = Rig::start().await;
    let (_client, tab) = rig.open("s", "<title>Work</title>").await;
    rig.worker("chrome.action.openPopup()").await;
    let popup = Popup { rig: &rig, session: rig.attach_to("/popup.html").await };
    popup.shows("Work").await;
    for (scheme, is_dark) in [("dark", true), ("light", false)] {
        let media = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        rig.cdp(Some(&popup.session), "Emulation.setEmulatedMedia", media).await;
        let darkness = "['backgroundColor', 'color'].map(name => getComputedStyle(document.body)[name].match(/\\d+/)[0] < 128)";
        assert_eq!(popup.evaluate(darkness).await, json!([is_dark, !is_dark]), "{scheme}");
    }
    let key = async |key: &str| drop(rig.display.run("xdotool", &["key", key]).await.ok());
    let reach = async |selector: &str| {
        let is_there = format!("document.activeElement.matches({})", json!(selector));
        until(&format!("Tab reaches {selector}"), async || {
            let before = popup.evaluate("document.activeElement.outerHTML").await;
            key("Tab").await;
            until("the focus moves", async || {
                popup.evaluate("document.activeElement.outerHTML").await != before
            })
            .await;
            popup.evaluate(&is_there).await == true
        })
        .await;
    };
    reach("[aria-label='Pause s']").await;
    key("Return").await;
    popup.shows("Paused").await;
    key("Return").await;
    until("it is resumed", async || tab.title().await.is_ok()).await;
    reach("summary").await;
    key("Return").await;
    popup.shows("Any other site").await;
    reach("#site").await;
    rig.display.run("xdotool", &["type", "main.test"]).await.ok();
    until("it is typed", async || {
        popup.evaluate("document.activeElement.value").await == "main.test"
    })
    .await;
    reach("#block").await;
    key("space").await;
    popup.shows("1 blocked").await;
    assert_fails(tab.title().await, ErrorKind::Blocked, "main.test");
    reach("[name=history]").await;
    key("space").await;
    until("it is saved", async || {
        rig.home.tabwire(&["policy", "--json"]).await.json()["confirm"] == json!(["history"])
    })
    .await;

    popup.evaluate("document.getElementById('site').value = 'a.test/path'").await;
    popup.press("", "Allow").await;
    popup.shows("leave out the path").await;
    popup.press("main.test", "Remove").await;
    popup.shows("all open").await;
    assert_eq!(tab.title().await.unwrap(), "Work");
    set_policy(&rig, "block = 7");
    popup.shows("line 2").await;
    popup.badge("!").await;
}
