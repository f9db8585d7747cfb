//! Opens the tab that a link or form asks for, in the background.
//!
//! Chrome takes the focus for every tab that a page opens, and none for one that we create. But a
//! navigation of ours would count as the user's own, with cookies that no link gets. So the new tab
//! first shows a page that we serve at the opener's address, and that page navigates.

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use serde_json::json;
use tabwire_backend::state::downloads::Starter;
use tabwire_backend::{CdpTarget, Lock, Payload, Result, Runtime};
use tabwire_protocol::cdp::page::{DownloadWillBegin, FrameNavigated};
use tabwire_protocol::cdp::{fetch, network, runtime};
use tabwire_protocol::json::to_text;
use tabwire_protocol::notifications::CdpEvent;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::state::{Opening, backend, read, write};
use super::{attach, navigation, new_tabs, request_rules};
use crate::chrome::{self, Opaque};
use crate::time::Chrome;

/// How long our own page gets to show.
const START_MS: u32 = 10_000;

/// How long the tab is kept from clients while its server does not answer.
const ARRIVAL_MS: u32 = 30_000;

/// How long Chrome gets to announce a download, before the empty tab closes.
const DOWNLOAD_MS: u32 = 1_000;

/// How long the tab's record may still name our page. A link may also lead to that very address.
const RECORD_MS: u32 = 2_000;

/// The tabs that still show a page of ours, which is none of a client's business.
pub fn tabs() -> Vec<TabId> {
    let tabs: Vec<_> = read(|state| state.browser.opening.keys().copied().collect());
    tabs.into_iter().filter(|tab| !is_with_clients(*tab)).collect()
}

fn pauses(tab: TabId) -> bool {
    read(|state| state.browser.paused_openings.contains(&tab))
}

/// Whether a paused tab has got as far as its pause, from when on clients work in it.
fn is_with_clients(tab: TabId) -> bool {
    pauses(tab) && stage(tab).is_some_and(|stage| has_started(&stage))
}

fn has_started(stage: &Opening) -> bool {
    !matches!(stage, Opening::Blank | Opening::Asked(_) | Opening::Shown)
}

pub fn open(
    session: SessionId,
    opener: TabId,
    from: &str,
    html: String,
    target: &str,
    paused: bool,
) {
    let Some(from) = from.split('#').next().filter(|url| url.starts_with("http")) else { return };
    let from = from.to_owned();
    // Chrome would have sent this, and clients wait for the tab when they hear it.
    let params =
        json!({ "url": target, "windowName": "_blank", "windowFeatures": [], "userGesture": true });
    backend().notify(
        Some(session.clone()),
        &CdpEvent::new(opener, None, "Page.windowOpen".into(), params),
    );
    Chrome::spawn(async move {
        let Ok(tab) = create(&session, opener).await else { return };
        write(|state| state.browser.paused_openings.extend(paused.then_some(tab)));
        let has_page = load(&session, tab, &from, &html).await;
        if has_page != Ok(true) && !read(|state| state.is_taken_over(tab)) {
            Chrome::warn_on_error(chrome::run("tabs.remove", (tab,)).await);
        }
        // CDP tells of the page before the tab's own record has it.
        let _ = attach::wait_for(tab, RECORD_MS, |tab| tab.url != from || tab.is_loaded()).await;
        write(|state| {
            state.browser.opening.remove(&tab);
            state.browser.paused_openings.remove(&tab);
        });
        if has_page == Ok(true) {
            drop(backend().attach_for(&session, tab).await);
        }
    });
}

/// Follows the tab's way to its page. Returns whether the event is about a page of ours.
pub fn take_event(tab: TabId, method: &str, params: &Opaque) -> Result<bool> {
    let Some(before) = stage(tab) else { return Ok(false) };
    let after = match (&before, method) {
        (Opening::Blank, "Fetch.requestPaused") => {
            Opening::Asked(params.read::<fetch::RequestPaused>()?.request_id)
        }
        (Opening::Asked(_), "Page.frameNavigated")
            if params.read::<FrameNavigated>()?.frame.url != "about:blank" =>
        {
            Opening::Shown
        }
        (Opening::Shown, "Page.frameStoppedLoading") if pauses(tab) => Opening::Paused,
        (Opening::Shown | Opening::Paused, "Page.frameStartedNavigating") => Opening::Leaving,
        (Opening::Shown | Opening::Leaving, "Page.frameNavigated") => Opening::Arrived,
        (Opening::Shown | Opening::Leaving | Opening::Empty, "Page.downloadWillBegin") => {
            leave_download_to_opener(tab, &params.read::<DownloadWillBegin>()?.url);
            Opening::Downloading
        }
        (Opening::Leaving, "Page.frameStoppedLoading") => Opening::Empty,
        _ => before.clone(),
    };
    write(|state| state.browser.opening.insert(tab, after));
    let is_for_gate = before != Opening::Blank && read(|state| state.is_gated(tab));
    if is_for_gate && method.starts_with("Fetch.") {
        return Ok(false);
    }
    let is_ours = matches!(before, Opening::Blank | Opening::Asked(_))
        || (method.starts_with("Fetch.") && !is_with_clients(tab));
    Ok(is_ours && before != Opening::Arrived)
}

fn stage(tab: TabId) -> Option<Opening> {
    read(|state| state.browser.opening.get(&tab).cloned())
}

async fn create(session: &SessionId, opener: TabId) -> Result<TabId> {
    let _layout = backend().lock_layout(session).await;
    read(|state| state.permit_page(session, opener))?;
    let tab = new_tabs::open_blank(session).await?.id;
    backend().adopt_popup(session, opener, tab, None)?;
    write(|state| state.browser.opening.insert(tab, Opening::Blank));
    navigation::settle_owner(tab);
    new_tabs::group_soon(session.clone(), tab);
    Ok(tab)
}

/// Returns whether the tab has a page, or may yet get one.
async fn load(session: &SessionId, tab: TabId, from: &str, html: &str) -> Result<bool> {
    let mut order = Some(backend().lock(Lock::Commands(tab)).await);
    let late = || RpcError::new(ErrorKind::Timeout, "The new tab did not start");
    Chrome::timeout(START_MS, show(session, tab, from, html)).await.ok_or_else(late)??;
    if pauses(tab) {
        Chrome::timeout(START_MS, reach(tab, has_started)).await.ok_or_else(late)?;
        order.take();
    }
    let has_ended =
        |stage: &Opening| matches!(stage, Opening::Arrived | Opening::Empty | Opening::Downloading);
    let ending = Chrome::timeout(ARRIVAL_MS, reach(tab, has_ended)).await;
    if !matches!(ending, Some(Some(Opening::Empty | Opening::Downloading))) {
        return Ok(true);
    }
    // Chrome tells of a download and of the end of loading in either order.
    Chrome::timeout(DOWNLOAD_MS, reach(tab, |stage| *stage != Opening::Empty)).await;
    Ok(stage(tab) == Some(Opening::Arrived))
}

async fn show(session: &SessionId, tab: TabId, from: &str, html: &str) -> Result<()> {
    let (backend, target) = (backend(), &CdpTarget::from(tab));
    backend.attach_bare(session, tab).await?;
    request_rules::update().await?;
    let is_gated = read(|state| state.is_gated(tab));
    let is_limited = is_gated || read(|state| state.access(session).limits_sites());
    let bypass = |bypass| backend.send(target, network::SetBypassServiceWorker { bypass });
    let prepared = join_all(backend.prepare(target));
    // The site's service worker would answer in our place.
    drop(backend.send(target, network::Enable::default()));
    let bypassed = bypass(true);
    match is_gated {
        true => backend.update_gate(tab).await?,
        false => _ = backend.send(target, fetch::Enable::for_documents()).await?,
    }
    prepared.await;
    bypassed.await?;
    // With no entry before its page, the tab can close itself as any popup can.
    let expression = format!("location.replace({})", to_text(&from));
    drop(backend.send(target, runtime::Evaluate { expression, ..Default::default() }));

    let Some(Opening::Asked(request_id)) = reach(tab, |stage| *stage != Opening::Blank).await
    else {
        return Err(RpcError::new(ErrorKind::Detached, "The new tab was lost"));
    };
    drop(bypass(is_limited));
    let headers = [("Content-Type", "text/html; charset=utf-8"), ("Cache-Control", "no-store")];
    let response_headers = headers
        .map(|(name, value)| fetch::HeaderEntry { name: name.into(), value: value.into() })
        .into();
    let body = BASE64_STANDARD.encode(html);
    backend
        .send(
            target,
            fetch::FulfillRequest { request_id, response_code: 200, response_headers, body },
        )
        .await?;
    if !is_gated {
        drop(backend.send(target, fetch::Disable {}));
    }
    if !is_limited {
        drop(backend.send(target, network::Disable {}));
    }
    Ok(())
}

/// Waits for a stage. `None` if the debugger has left the tab, as it does at a PDF.
async fn reach(tab: TabId, is_wanted: impl Fn(&Opening) -> bool) -> Option<Opening> {
    let reached = backend().until(|state| {
        match state.browser.opening.get(&tab).filter(|stage| is_wanted(stage)) {
            None if state.attachment(tab).is_some() => None,
            found => Some(found.cloned()),
        }
    });
    reached.await
}

fn leave_download_to_opener(tab: TabId, url: &str) {
    write(|state| {
        let owned = state.tab(tab)?;
        let opener = Starter { session: owned.session.clone(), tab: owned.opener? };
        state.durable.downloads.popup_opened(opener, tab, url);
        Some(())
    });
}
