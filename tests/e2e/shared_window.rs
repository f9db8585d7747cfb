//! What tests that share a window rely on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::prelude::*;

#[tokio::test]
async fn two_tests_share_no_session_cookie_zoom_or_renderer() {
    let rigs = [SharedRig::start().await, SharedRig::start().await];
    let open = async |rig: &Rig| {
        let frame = rig.site.page_on("b.test", "<script>onmessage = e => { while (e.data == 'hang'); parent.postMessage('pong', '*') }</script>");
        rig.open("s", &format!("<iframe src={frame}></iframe>")).await
    };
    let ((_, noisy), (client, quiet)) = (open(&rigs[0]).await, open(&rigs[1]).await);
    rigs[0].user(&format!("chrome.tabs.setZoom({}, 2)", noisy.id())).await;
    noisy.evaluate("document.cookie = 'a=b'; frames[0].postMessage('hang', '*')").await.unwrap();

    assert_eq!(tab_ids(&client).await, [quiet.id()]);
    let ping = "new Promise(done => { onmessage = e => done(e.data); frames[0].postMessage('ping', '*') })";
    assert_eq!(quiet.evaluate(ping).await.unwrap(), "pong");
    assert_eq!(
        quiet.evaluate("[document.cookie, devicePixelRatio]").await.unwrap(),
        json!(["", 1])
    );
}

#[tokio::test]
async fn a_test_that_panics_leaves_no_tab() {
    let (rig, observer) = (SharedRig::start().await, SharedRig::start().await);
    let (client, guarded) = rig.open("s", GUARDED).await;
    click(&guarded, "button").await;
    let tabs = [guarded.id(), client.create_tab().await.unwrap().id, rig.user_opens("").await];
    catch_unwind(AssertUnwindSafe(move || {
        let _rig = rig;
        panic!("the test fails");
    }))
    .unwrap_err();
    for tab in tabs {
        until("the tab has closed", async || observer.chrome_tab(tab).await.is_null()).await;
    }
}
