//! A background tab works like one in front, and costs nothing while it is not used.

use std::time::Duration;

use crate::prelude::*;

const FORM: &str = "<input><button onclick='window.clicks = (window.clicks ?? 0) + event.isTrusted'>Go</button><div style='height:5000px'></div>";

async fn check_input_and_screenshots(tab: &Tab) {
    click(tab, "button").await;
    assert_eq!(tab.evaluate("clicks").await.unwrap(), 1);
    click(tab, "input").await;
    tab.cdp("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": "a", "text": "a"}))
        .await
        .unwrap();
    tab.cdp("Input.insertText", json!({"text": "é🙂"})).await.unwrap();
    assert_eq!(tab.evaluate("document.querySelector('input').value").await.unwrap(), "aé🙂");
    let wheel = json!({"type": "mouseWheel", "x": 200, "y": 200, "deltaX": 0, "deltaY": 300});
    tab.cdp("Input.dispatchMouseEvent", wheel).await.unwrap();
    until_page(tab, "scrollY == 300").await;
    for shade in [10, 90, 170, 250] {
        tab.evaluate(&format!("document.body.style.background = 'rgb({shade},0,0)'"))
            .await
            .unwrap();
        assert_eq!(pixel(tab, 300, 300).await, [shade, 0, 0]);
    }
}

#[tokio::test]
async fn input_and_screenshots_work_behind_the_users_tab() {
    let rig = SharedRig::start().await;
    let (client, tab) = rig.open("s", FORM).await;
    check_input_and_screenshots(&tab).await;
    tab.goto(&rig.site.page_on("elsewhere.test", FORM), LoadState::DomContentLoaded).await.unwrap();
    check_input_and_screenshots(&tab).await;
    check_input_and_screenshots(&claim(&client, rig.user_opens(FORM).await).await).await;
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn a_clients_own_screencast_and_settings_do_not_break_the_tab() {
    let rig = SharedRig::start().await;
    let (client, tab) = rig.open("s", FORM).await;
    let mut events = client.notifications();
    tab.cdp("Page.startScreencast", json!({"format": "png"})).await.unwrap();
    tab.evaluate("document.body.style.background = 'rgb(0,200,0)'").await.unwrap();
    loop {
        let frame = next_event(&mut events, "Page.screencastFrame").await.params;
        tab.cdp("Page.screencastFrameAck", json!({"sessionId": frame["sessionId"]})).await.unwrap();
        if png_pixel(frame["data"].as_str().unwrap(), 300, 300) == [0, 200, 0] {
            break;
        }
    }
    tab.cdp("Page.stopScreencast", json!({})).await.unwrap();
    tab.cdp("Emulation.setFocusEmulationEnabled", json!({"enabled": false})).await.unwrap();
    tab.cdp("Page.disable", json!({})).await.unwrap();
    check_input_and_screenshots(&tab).await;
}

#[tokio::test]
async fn the_cursor_shows_on_any_page_and_takes_no_input() {
    let rig = SharedRig::start().await;
    let client = rig.client("s").await;
    let tab = Browser::from(client.clone()).new_tab().await.unwrap();
    let blue = [0x25, 0x63, 0xeb];
    client.move_mouse(tab.id(), 100.0, 100.0).await.unwrap();
    assert_eq!(pixel(&tab, 104, 110).await, blue);
    tab.evaluate("document.documentElement.style.zoom = 2").await.unwrap();
    client.move_mouse(tab.id(), 300.0, 100.0).await.unwrap();
    assert_eq!(pixel(&tab, 304, 110).await, blue);

    let policy = "default-src 'none'; require-trusted-types-for 'script'";
    let html = "<dialog><button>Under the cursor</button></dialog>";
    tab.goto(
        &rig.site.serve(
            "strict.test",
            &[("content-type", "text/html"), ("content-security-policy", policy)],
            html,
        ),
        LoadState::Load,
    )
    .await
    .unwrap();
    client.move_mouse(tab.id(), 1.0, 1.0).await.unwrap();
    tab.evaluate("document.querySelector('dialog').showModal(); onclick = event => window.hit = event.target.tagName").await.unwrap();
    let (x, y) = centre(&tab, "button").await;
    client.move_mouse(tab.id(), x.floor() - 4.0, y.floor() - 10.0).await.unwrap();
    assert_eq!(pixel(&tab, x as usize, y as usize).await, blue);
    click_at(&tab, x, y).await.unwrap();
    assert_eq!(tab.evaluate("hit").await.unwrap(), "BUTTON");
}

#[tokio::test]
async fn an_unused_tab_stops_painting_and_wakes_unnoticed() {
    let rig = SharedRig::start().await;
    let animated = "<p id=box style='position:fixed;top:50px'>x</p><script>window.noticed = []; window.painted = [];
        for (const type of ['blur', 'visibilitychange']) addEventListener(type, () => noticed.push(type));
        (function draw(time) { box.textContent = time; painted.push(Date.now()); requestAnimationFrame(draw) })()</script>";
    let (_client, tab) = rig.open("s", &format!("{FORM}{animated}")).await;
    let frame_rate = async || {
        let script = format!(
            "inPage({}, () => painted.filter(time => Date.now() - time < 2000).length / 2)",
            tab.id()
        );
        rig.user(&script).await.as_f64().unwrap()
    };
    until("it paints", async || frame_rate().await > 10.0).await;
    until("it sleeps", async || frame_rate().await < 4.0).await;
    assert!(rig.is_attached(tab.id()).await);

    // The very first thing after the sleep is a click.
    let (x, y) = (10.0, 10.0);
    tab.cdp(
        "Input.dispatchMouseEvent",
        json!({"type": "mousePressed", "x": x, "y": y, "button": "left", "clickCount": 1}),
    )
    .await
    .unwrap();
    assert_eq!(
        tab.evaluate("[document.activeElement.tagName, noticed]").await.unwrap(),
        json!(["INPUT", []])
    );
    check_input_and_screenshots(&tab).await;
}

#[tokio::test]
async fn a_session_with_no_connection_is_detached_and_can_be_closed() {
    let rig = Rig::start().await;
    let (connected, kept) = rig.open("connected", FORM).await;
    let mut events = connected.notifications();
    let abandoned = rig.open("abandoned", "").await.1.id();
    let handed = {
        let (client, tab) = rig.open("handed", "").await;
        client.finalize_tabs(&[(tab.id(), KeepStatus::Handoff)]).await.unwrap();
        tab.id()
    };
    assert!(rig.is_attached(abandoned).await);
    next(&mut events, |event| (event == Notification::Heartbeat).then_some(())).await;
    let are_detached = async || {
        (!rig.is_attached(abandoned).await && !rig.is_attached(handed).await).then_some(())
    };
    within(Duration::from_secs(90), "the idle sessions are detached", are_detached).await;
    assert!(rig.is_attached(kept.id()).await);
    let visibility = format!("inPage({}, () => document.visibilityState)", kept.id());
    until("the unused tab is hidden", async || rig.user(&visibility).await == "hidden").await;
    check_input_and_screenshots(&kept).await;

    let listed = rig.home.tabwire(&["sessions"]).await.ok();
    assert!(listed.contains("abandoned") && listed.contains("no connection for 1m"), "{listed}");
    let left = rig
        .home
        .tabwire(&["sessions", "--close-abandoned", "--idle", "30s", "--json"])
        .await
        .json();
    assert_eq!(
        left.as_array().unwrap().iter().map(|session| &session["id"]).collect::<Vec<_>>(),
        ["connected", "handed"]
    );
    assert_eq!(rig.chrome_tab(abandoned).await, Value::Null);
    assert!(
        rig.home
            .tabwire(&["sessions", "--close", "handed"])
            .await
            .ok()
            .starts_with("Closed handed")
    );
    assert_eq!(rig.chrome_tab(handed).await, Value::Null);
    assert_eq!(rig.home.tabwire(&["sessions", "--close", "nobody"]).await.code, 1);
}

#[tokio::test]
async fn a_click_straight_after_the_load_reaches_a_page_that_has_drawn_nothing() {
    let rig = SharedRig::start().await;
    let (_client, tab) = rig.open("s", "").await;
    for host in ["a.test", "a.test", "b.test"] {
        let empty = rig.site.page_on(host, "<script>clicks = 0; onclick = () => clicks++</script>");
        tab.goto(&empty, LoadState::Load).await.unwrap();
        click_at(&tab, 5.0, 5.0).await.unwrap();
        assert_eq!(tab.evaluate("clicks").await.unwrap(), 1);
    }
}
