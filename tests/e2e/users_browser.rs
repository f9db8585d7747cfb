//! The user keeps their tab, their focus and their say.

use crate::prelude::*;

async fn until_user_is_back(rig: &Rig) {
    until("the user's tab and window are back", async || {
        rig.active_tab().await == rig.users_tab
            && rig.display.focused_title().await.contains("user's page")
    })
    .await;
}

async fn newest_tab(client: &Client, count: usize) -> Tab {
    let ids = eventually("the new tab has joined", async || {
        Some(tab_ids(client).await).filter(|ids| ids.len() == count)
    })
    .await;
    Browser::from(client.clone()).tab(ids.into_iter().max().unwrap())
}

#[tokio::test]
async fn what_a_page_opens_joins_the_session_and_the_user_is_put_back() {
    let rig = SharedRig::start_exclusive().await;
    let child = rig.site.page_on(
        "signin.test",
        "<title>Child</title><script>opener?.postMessage('token', '*')</script>",
    );
    let html = format!(
        "<a href={child} target=_blank>Link</a> <button id=tab onclick=\"window.open('{child}')\">Tab</button>
        <button id=window onclick=\"window.open('{child}', '', 'width=400,height=300')\">Window</button>
        <script>window.tokens = 0; onmessage = () => tokens++</script>"
    );
    let (client, tab) = rig.open("s", &html).await;
    for (index, opener) in ["a", "#tab", "#window"].into_iter().enumerate() {
        click(&tab, opener).await;
        let opened = newest_tab(&client, index + 2).await;
        until_page(&opened, "document.title == 'Child'").await;
        until_page(&tab, &format!("tokens == {index}")).await;
        until_user_is_back(&rig).await;
    }
    assert!(
        client
            .get_tabs()
            .await
            .unwrap()
            .iter()
            .any(|listed| listed.id == tab.id() && listed.active)
    );
    client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.strip().await.len(), 1);
    until_user_is_back(&rig).await;
}

#[tokio::test]
async fn the_focus_returns_to_the_window_that_the_user_was_in() {
    let rig = Rig::start().await;
    let (client, tab) = rig
        .open("s", &format!("<a href={} target=_blank rel=opener>Link</a>", rig.site.page("")))
        .await;
    rig.user(&format!(
        "chrome.windows.create({{url: '{}', width: 500, height: 400}})",
        rig.site.page("<title>Second window</title>")
    ))
    .await;
    let is_in_second = async || rig.display.focused_title().await.contains("Second window");
    until("the user is in the second window", is_in_second).await;
    client.create_tab().await.unwrap();
    assert!(is_in_second().await);

    click(&tab, "a").await;
    newest_tab(&client, 3).await.wait_for_load_state(LoadState::Load).await.unwrap();
    until("both windows are as they were", async || {
        is_in_second().await && rig.active_tab().await == rig.users_tab
    })
    .await;
}

#[tokio::test]
async fn a_made_tab_never_asks_to_stay_and_a_claimed_one_always_does() {
    let rig = Rig::start().await;
    let (client, made) = rig.open("s", GUARDED).await;
    click(&made, "button").await;
    made.goto(&rig.site.page(GUARDED), LoadState::Load).await.unwrap();
    click(&made, "button").await;
    client.turn_ended().await.unwrap();
    made.goto(&rig.site.page(GUARDED), LoadState::Load).await.unwrap();
    click(&made, "button").await;
    client.turn_ended().await.unwrap();
    client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.strip().await.len(), 1);
    rig.assert_user_was_left_alone().await;

    let claimed =
        claim(&client, rig.user_opens(&format!("<title>Draft</title>{GUARDED}")).await).await;
    let mut events = client.notifications();
    click(&claimed, "button").await;
    let elsewhere = rig.site.page("");
    let (left, ()) = tokio::join!(claimed.goto(&elsewhere, LoadState::Load), async {
        assert_eq!(
            next_event(&mut events, "Page.javascriptDialogOpening").await.params["type"],
            "beforeunload"
        );
        claimed.cdp("Page.handleJavaScriptDialog", json!({"accept": false})).await.unwrap();
    });
    assert!(left.is_err());
    until_user_is_back(&rig).await;

    // A prompt that no client answers does not stay in the user's way.
    assert!(claimed.goto(&elsewhere, LoadState::Load).await.is_err());
    assert_fails(claimed.close().await, ErrorKind::Browser, "asked to stay");
    until_user_is_back(&rig).await;

    // Finalizing with the prompt open leaves the page as it is.
    let mut events = client.notifications();
    let (left, ()) = tokio::join!(claimed.goto(&elsewhere, LoadState::Load), async {
        next_event(&mut events, "Page.javascriptDialogOpening").await;
        client.finalize_tabs(&[]).await.unwrap();
    });
    assert!(left.is_err());
    assert_eq!(rig.user(&format!("inPage({}, () => document.title)", claimed.id())).await, "Draft");
    until_user_is_back(&rig).await;
}

#[tokio::test]
async fn claimed_tabs_get_their_window_position_pin_and_group_back() {
    let rig = Rig::start().await;
    let mut ids = Vec::new();
    for _ in 0..9 {
        ids.push(rig.user_opens("").await);
    }
    let group = |tabs: &[TabId], style| {
        format!(
            "chrome.tabs.group({{tabIds: {}}}).then(id => chrome.tabGroups.update(id, {style}))",
            json!(tabs)
        )
    };
    rig.user(&format!(
        "Promise.all({}.map(id => chrome.tabs.update(id, {{pinned: true}})))",
        json!(ids[..2])
    ))
    .await;
    rig.user(&group(&ids[2..5], "{title: 'Work', color: 'red'}")).await;
    rig.user(&group(&ids[6..8], "{title: 'Pair', color: 'cyan'}")).await;
    rig.user(&format!("chrome.windows.create({{tabId: {}, focused: false}})", ids[8])).await;
    let before = rig.strip().await;

    let client = rig.client("s").await;
    for order in [[0, 3, 6, 7, 5, 8], [8, 7, 2, 1, 0, 6]] {
        client.create_tab().await.unwrap();
        for index in order {
            claim(&client, ids[index]).await;
            assert_eq!(rig.group_of(ids[index]).await, "Task - OBU/blue");
        }
        claim(&client, rig.users_tab).await;
        assert_eq!(rig.active_tab().await, rig.users_tab);
        client.finalize_tabs(&[(ids[0], KeepStatus::Deliverable)]).await.unwrap();
        assert_eq!(rig.strip().await, before);
    }
}

#[tokio::test]
async fn cancel_on_the_debugging_bar_holds_until_the_user_resumes() {
    let rig = Rig::start().await;
    let popup = rig.open_popup().await;
    let top_of_page = async || {
        rig.user(&format!("inPage({}, () => screenY + outerHeight - innerHeight)", rig.users_tab))
            .await
            .as_f64()
            .unwrap()
    };
    let without_bar = top_of_page().await;
    let (client, tab) = rig.open("s", "<title>Work</title>").await;
    until("the bar shows", async || top_of_page().await > without_bar + 30.0).await;
    // The bar's close button does what its Cancel does, and is always at the right edge.
    until("the user has cancelled", async || {
        rig.display.click(1280.0 - 28.0, without_bar + 26.0).await;
        !rig.is_attached(tab.id()).await
    })
    .await;

    until("calls are refused", async || tab.title().await.is_err()).await;
    let host = rig.host_pid();
    rig.stop_worker().await;
    rig.until_new_host(host).await;
    assert_fails(tab.title().await, ErrorKind::Paused, "resume");
    assert_fails(tab.goto("about:blank", LoadState::Load).await, ErrorKind::Paused, "resume");
    assert_fails(client.attach(tab.id()).await, ErrorKind::Paused, "resume");
    assert_fails(client.read_clipboard_text(tab.id()).await, ErrorKind::Paused, "resume");
    assert_fails(rig.client("another").await.create_tab().await, ErrorKind::Paused, "resume");
    assert!(!rig.is_attached(tab.id()).await);

    let resume = "[...document.querySelectorAll('button')].find(it => it.innerText == 'Resume')";
    until("the popup offers to resume", async || {
        rig.evaluate_in(&popup, &format!("!!{resume}")).await == true
    })
    .await;
    until("calls work again", async || {
        rig.evaluate_in(&popup, &format!("{resume}?.click()")).await;
        tab.title().await.is_ok_and(|title| title == "Work")
    })
    .await;
}

#[tokio::test]
async fn a_user_in_another_program_is_not_disturbed_and_a_push_is_lowered_again() {
    let rig = Rig::start().await;
    let page = rig.site.page("");
    let html = format!(
        "<a id=plain href={page} target=_blank>Link</a> <a id=push href={page} target=_blank rel=opener>Link</a>"
    );
    let (client, tab) = rig.open("s", &html).await;
    let mut editor = rig.home.command("xmessage");
    let _editor = editor
        .args(["-title", "Editor", "Typing here"])
        .env("DISPLAY", &rig.display.name)
        .spawn()
        .unwrap();
    let is_in_editor = async || rig.display.focused_title().await.contains("Editor");
    until("the user is in the editor", is_in_editor).await;
    let opened = rig.open_in(&client, "<input>").await;
    click(&opened, "input").await;
    pixel(&opened, 0, 0).await;
    client.write_clipboard_text(tab.id(), "quiet").await.unwrap();
    click(&tab, "#plain").await;
    newest_tab(&client, 3).await.wait_for_load_state(LoadState::Load).await.unwrap();
    assert!(is_in_editor().await);

    // Chrome sends no event for the user's leaving, so tabwire asks. This waits until it has.
    let asked = "new Promise(resolve => { const real = chrome.windows.getAll;
        chrome.windows.getAll = (...args) => real(...args).finally(() => setTimeout(resolve)) })";
    rig.worker(asked).await;

    // The real one would take 15 seconds to say so.
    rig.worker("void (chrome.idle.queryState = async () => 'idle')").await;
    click(&tab, "#push").await;
    newest_tab(&client, 4).await.wait_for_load_state(LoadState::Load).await.unwrap();
    let has_focus = "chrome.windows.getAll().then(windows => windows[0].focused)";
    until("Chrome has stepped back", async || {
        rig.user(has_focus).await == false && rig.active_tab().await == rig.users_tab
    })
    .await;
}

#[tokio::test]
async fn a_popup_that_is_raised_again_is_put_back_unless_a_client_asks_for_it() {
    let rig = SharedRig::start_exclusive().await;
    let child = rig.site.page("<script>opener.loads++</script>");
    let html = format!(
        "<button id=tab onclick=\"window.open('{child}', 'help')\">Tab</button><script>loads = 0</script>
        <button id=window onclick=\"window.open('{child}', 'signin', 'width=400')\">Window</button>"
    );
    let (client, tab) = rig.open("s", &html).await;
    for (index, opener) in ["#tab", "#tab", "#window", "#window"].into_iter().enumerate() {
        // The earlier push must be over, or it would be what undoes this one.
        tab.evaluate("new Promise(resolve => setTimeout(resolve, 1200))").await.unwrap();
        click(&tab, opener).await;
        until_page(&tab, &format!("loads == {}", index + 1)).await;
        until_user_is_back(&rig).await;
    }
    let popup = tab_ids(&client).await.into_iter().filter(|id| *id != tab.id()).min().unwrap();
    client.execute_cdp(popup, "Page.bringToFront", json!({})).await.unwrap();
    client.get_tabs().await.unwrap();
    assert_eq!(rig.active_tab().await, popup);
}

#[tokio::test]
async fn claiming_half_of_a_split_view_leaves_the_pair_as_it_is() {
    let rig = Rig::start().await;
    let pair = [rig.user_opens("").await, rig.user_opens("").await];
    rig.user(&format!(
        "chrome.tabs.group({{tabIds: {0}}}).then(() => chrome.tabs.createSplit({0}))",
        json!(pair)
    ))
    .await;
    let before = rig.strip().await;
    let client = rig.client("s").await;
    assert_eq!(claim(&client, pair[0]).await.evaluate("1").await.unwrap(), 1);
    assert_eq!(rig.strip().await, before);
    client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.strip().await, before);
}

#[tokio::test]
async fn attaching_to_popups_as_they_load_does_not_crash_their_opener() {
    let rig = Rig::start().await;
    let child = rig.site.page_on("signin.test", "<script>opener.postMessage('', '*')</script>");
    let (client, tab) = rig.open("s", "").await;
    // The danger lasts a few milliseconds, so each attachment comes a little later than the last.
    rig.worker("let delay = 0; const attach = chrome.debugger.attach;
        chrome.debugger.attach = (...args) => new Promise(go => setTimeout(go, delay += 2)).then(() => attach(...args))").await;
    let open = format!(
        "new Promise(resolve => {{ onmessage = () => resolve(); window.open('{child}') }})"
    );
    for _ in 0..40 {
        tab.cdp(
            "Runtime.evaluate",
            json!({"expression": open, "userGesture": true, "awaitPromise": true}),
        )
        .await
        .unwrap();
        newest_tab(&client, 2).await.close().await.unwrap();
    }
    assert_eq!(tab.evaluate("1").await.unwrap(), 1);
}
