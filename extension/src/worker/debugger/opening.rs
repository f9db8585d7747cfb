//! Opens the tab that a link or form asks for, in the background.
//!
//! Chrome takes the focus for every tab that a page opens, and none for one that we create. But a
//! navigation of ours would count as the user's own, with cookies that no link gets. So the new tab
//! first shows a page that we serve at the opener's address, and that page navigates.

use std::cell::RefCell;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tabwire_protocol::notifications::CdpEvent;
use tabwire_protocol::watch::TabNews;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use wasm_bindgen_futures::spawn_local;

use super::{attach_bare, attach_for, wake, watch};
use crate::chrome::debugger::{at, send};
use crate::chrome::{self, Opaque};
use crate::state::downloads::Starter;
use crate::state::sessions::Origin;
use crate::state::strip::ChromeTab;
use crate::time;
use crate::worker::locks::{self, Key};
use crate::worker::{
    groups, outbox, policy, tabs, until, update, wake_waiters, warn_on_error, with,
};

/// How long our own page gets to show.
const START_MS: u32 = 10_000;

/// How long the tab is kept from clients while its server does not answer.
const ARRIVAL_MS: u32 = 30_000;

/// How long Chrome gets to announce a download, before the empty tab closes.
const DOWNLOAD_MS: u32 = 1_000;

/// How long the tab's record may still name our page. A link may also lead to that very address.
const RECORD_MS: u32 = 2_000;

#[derive(Clone, Debug, PartialEq)]
enum Stage {
    Blank,
    /// The request for our page waits under this id.
    Asked(String),
    Shown,
    Leaving,
    Arrived,
    Downloading,
    /// It got no page: the answer was empty, or a download.
    Empty,
}

thread_local! {
    static OPENING: RefCell<HashMap<TabId, Stage>> = RefCell::default();
}

/// Whether the tab still shows a page of ours, which is none of a client's business.
pub fn is_opening(tab: TabId) -> bool {
    stage(tab).is_some()
}

pub fn open(session: SessionId, opener: TabId, from: &str, html: String, target: &str) {
    let Some(from) = from.split('#').next().filter(|url| url.starts_with("http")) else { return };
    let from = from.to_owned();
    // Chrome would have sent this, and clients wait for the tab when they hear it.
    let params =
        json!({ "url": target, "windowName": "_blank", "windowFeatures": [], "userGesture": true });
    let event = CdpEvent::new(opener, None, "Page.windowOpen".into(), params);
    outbox::notify(Some(session.clone()), &event);
    spawn_local(async move {
        let Ok(tab) = create(&session, opener).await else { return };
        let has_page = load(&session, tab, &from, &html).await;
        if has_page != Ok(true) && !with(|worker| worker.is_taken_over(tab)) {
            warn_on_error(chrome::run("tabs.remove", (tab,)).await);
        }
        // CDP tells of the page before the tab's own record has it.
        let is_current = |found: &Result<ChromeTab, RpcError>| {
            !found.as_ref().is_ok_and(|tab| tab.url == from && !tab.is_loaded())
        };
        time::retry(RECORD_MS, async || chrome::tabs::get(tab).await, is_current).await.ok();
        OPENING.with_borrow_mut(|opening| opening.remove(&tab));
        if has_page == Ok(true) {
            drop(attach_for(&session, tab).await);
        }
    });
}

/// Follows the tab's way to its page. Returns whether the event is about a page of ours.
pub fn take_event(tab: TabId, method: &str, params: &Opaque) -> bool {
    let Some(before) = stage(tab) else { return false };
    let params: Value = params.read().unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let is_web = || text(&params["frame"]["url"]) != "about:blank";
    let after = match (&before, method) {
        (Stage::Blank, "Fetch.requestPaused") => Stage::Asked(text(&params["requestId"])),
        (Stage::Asked(_), "Page.frameNavigated") if is_web() => Stage::Shown,
        (Stage::Shown, "Page.frameStartedNavigating") => Stage::Leaving,
        (Stage::Shown | Stage::Leaving, "Page.frameNavigated") => Stage::Arrived,
        (Stage::Shown | Stage::Leaving | Stage::Empty, "Page.downloadWillBegin") => {
            leave_download_to_opener(tab, &text(&params["url"]));
            Stage::Downloading
        }
        (Stage::Leaving, "Page.frameStoppedLoading") => Stage::Empty,
        _ => before.clone(),
    };
    let is_ours = matches!(before, Stage::Blank | Stage::Asked(_)) || method.starts_with("Fetch.");
    if after != before {
        OPENING.with_borrow_mut(|opening| opening.insert(tab, after));
        wake_waiters();
    }
    is_ours && before != Stage::Arrived
}

fn stage(tab: TabId) -> Option<Stage> {
    OPENING.with_borrow(|opening| opening.get(&tab).cloned())
}

async fn create(session: &SessionId, opener: TabId) -> Result<TabId, RpcError> {
    let _turn = locks::layout(session).await;
    with(|worker| worker.permit(session, opener).and(worker.require_unsealed(session, opener)))?;
    let tab = tabs::open_blank(session).await?;
    update(|worker| {
        worker.durable.sessions.add_tab(session, tab.id, Origin::Made)?;
        worker.durable.sessions.tab_mut(tab.id).into_iter().for_each(|it| it.opener = Some(opener));
        Ok::<_, RpcError>(())
    })?;
    OPENING.with_borrow_mut(|opening| opening.insert(tab.id, Stage::Blank));
    policy::navigation::on_opened(opener, tab.id);
    watch::tell(session, &TabNews::Opened { opener, tab: tab.id });
    let (session, id) = (session.clone(), tab.id);
    spawn_local(async move {
        let _turn = locks::layout(&session).await;
        if with(|worker| worker.owner(id)).is_some() {
            groups::join(&session, &tab, None).await;
            crate::worker::changed();
        }
    });
    Ok(id)
}

/// Returns whether the tab has a page, or may yet get one.
async fn load(session: &SessionId, tab: TabId, from: &str, html: &str) -> Result<bool, RpcError> {
    let _turn = locks::take(Key::Commands(tab)).await;
    let late = || RpcError::new(ErrorKind::Timeout, "The new tab did not start");
    time::within(START_MS, show(session, tab, from, html)).await.ok_or_else(late)??;
    let has_ended =
        |stage: &Stage| matches!(stage, Stage::Arrived | Stage::Empty | Stage::Downloading);
    let ending = time::within(ARRIVAL_MS, reach(tab, has_ended)).await;
    if !matches!(ending, Some(Some(Stage::Empty | Stage::Downloading))) {
        return Ok(true);
    }
    // Chrome tells of a download and of the end of loading in either order.
    time::within(DOWNLOAD_MS, reach(tab, |stage| *stage != Stage::Empty)).await;
    Ok(stage(tab) == Some(Stage::Arrived))
}

async fn show(session: &SessionId, tab: TabId, from: &str, html: &str) -> Result<(), RpcError> {
    let target = at(tab, None);
    attach_bare(session, tab).await?;
    policy::fence::settle().await?;
    let is_fenced = with(|worker| worker.gate(session).is_fenced());
    let bypass =
        |is_on| send(&target, "Network.setBypassServiceWorker", json!({ "bypass": is_on }));
    let prepared = join_all(wake::prepare(tab, None));
    // The site's service worker would answer in our place.
    drop(send(&target, "Network.enable", json!({})));
    let bypassed = bypass(true);
    send(&target, "Fetch.enable", json!({ "patterns": [{ "resourceType": "Document" }] })).await?;
    prepared.await;
    bypassed.await?;
    // With no entry before its page, the tab can close itself as any popup can.
    let expression = format!("location.replace({})", json!(from));
    drop(send(&target, "Runtime.evaluate", json!({ "expression": expression })));

    let Some(Stage::Asked(request)) = reach(tab, |stage| *stage != Stage::Blank).await else {
        return Err(RpcError::new(ErrorKind::Detached, "The new tab was lost"));
    };
    drop(bypass(is_fenced));
    let page = json!({
        "requestId": request,
        "responseCode": 200,
        "responseHeaders": [
            { "name": "Content-Type", "value": "text/html; charset=utf-8" },
            { "name": "Cache-Control", "value": "no-store" },
        ],
        "body": BASE64_STANDARD.encode(html),
    });
    send(&target, "Fetch.fulfillRequest", page).await?;
    drop(send(&target, "Fetch.disable", json!({})));
    if !is_fenced {
        drop(send(&target, "Network.disable", json!({})));
    }
    Ok(())
}

/// Waits for a stage. `None` if the debugger has left the tab, as it does at a PDF.
async fn reach(tab: TabId, is_wanted: impl Fn(&Stage) -> bool) -> Option<Stage> {
    until(|worker| match stage(tab).filter(&is_wanted) {
        None if worker.attachment(tab).is_some() => None,
        found => Some(found),
    })
    .await
}

fn leave_download_to_opener(tab: TabId, url: &str) {
    with(|worker| {
        let owned = worker.durable.sessions.tab(tab)?;
        let opener = Starter { session: owned.session.clone(), tab: owned.opener? };
        worker.durable.downloads.popup_opened(opener, tab, url);
        Some(())
    });
}
