//! Follows where all tabs go, and whose a new one is.

use serde_json::json;
use tabwire_backend::state::Millis;
use tabwire_backend::state::pages::{Frame, FrameId, TOP};
use tabwire_backend::state::strip::ChromeTab;
use tabwire_backend::{BLOCKED_BY_CLIENT, Result, Runtime};
use tabwire_protocol::TabId;

use super::state::{backend, read, write};
use super::{request_rules, write_rules};
use crate::chrome::web_navigation::Navigation;
use crate::chrome::{self, tabs};
use crate::time::Chrome;

/// A new tab that has not begun to load by then is not a popup of a session's page.
const NEW_TAB_TIME: Millis = 1_000.0;

/// The longest that a new tab's first request is taken to be on its way.
const FIRST_REQUEST_TIME: Millis = 60_000.0;

/// Learns what the tabs show now.
pub async fn survey() {
    let open = tabs::all().await.unwrap_or_default();
    write(|state| open.iter().for_each(|tab| state.pages.of(tab.id).show(&tab.url)));
}

/// Chrome tells of no frame that goes, nor of those that come back with a cached page.
pub async fn survey_frames(tab: TabId) -> Result<()> {
    let is_known = read(|state| {
        let is_blocked =
            state.tab(tab).is_some_and(|owned| state.off_limits(&owned.session, tab).is_some());
        state.pages.get(tab).is_some_and(|page| page.is_surveyed) && !is_blocked
    });
    if is_known {
        return Ok(());
    }
    write(|state| state.pages.of(tab).is_surveyed = true);
    let frames: Result<Option<Vec<Frame>>> =
        chrome::call("webNavigation.getAllFrames", (json!({ "tabId": tab }),)).await;
    write(|state| match &frames {
        Ok(frames) => state.pages.of(tab).survey(frames.as_deref().unwrap_or_default()),
        Err(_) => state.pages.of(tab).is_surveyed = false,
    });
    backend().cut_off_if_blocked(tab);
    frames.map(drop)
}

pub fn on_tab_created(tab: &ChromeTab) {
    write(|state| {
        let is_adopted = state.tab(tab.id).is_some();
        let page = state.pages.of(tab.id);
        page.top.get_or_insert_default();
        page.opened_at = Some(Chrome::now());
        page.unowned_since = page.opened_at.filter(|_| !is_adopted);
    });
}

pub fn settle_new_tabs() {
    let is_old = |since: Millis| Chrome::now() - since > NEW_TAB_TIME;
    let old: Vec<_> = read(|state| {
        state
            .pages
            .all()
            .filter(|(_, page)| page.unowned_since.is_some_and(is_old))
            .map(|(tab, _)| tab)
            .collect()
    });
    old.into_iter().for_each(settle_owner);
}

/// It is now known whose a new tab is. Chrome tells of a popup's opener before its first navigation.
pub fn settle_owner(tab: TabId) {
    if write(|state| {
        state.pages.of(tab).unowned_since.take().map(|_| state.browser.rules.known_tabs += 1)
    })
    .is_some()
    {
        request_rules::update_soon();
    }
}

pub fn on_committed(navigation: &Navigation) {
    let Navigation { tab_id: tab, frame_id: frame, url, .. } = navigation;
    if navigation.is_shown() {
        backend().on_committed(*tab, *frame, url, navigation.is_fresh());
        request_rules::update_soon();
    }
    if *frame == TOP {
        backend().on_navigation_ended(*tab, None);
    }
}

pub fn on_failed(navigation: &Navigation) {
    let Navigation { tab_id: tab, frame_id: frame, url, error, .. } = navigation;
    if *frame == TOP {
        backend().on_navigation_ended(*tab, error.as_deref());
    }
    if error.as_deref() == Some(BLOCKED_BY_CLIENT) {
        write(|state| state.pages.of(*tab).stop(*frame));
        // If not, another session's rules for popups stopped it, or another extension did.
        if !backend().on_request_blocked(*tab, *frame, url) {
            repeat_if_caught(*tab, *frame, url);
        }
    }
}

/// The rules for popups also catch a new tab of the user's or of a freer session's.
fn repeat_if_caught(tab: TabId, frame: FrameId, url: &str) {
    let stops_writes = write_rules::watches_popups();
    let is_our_doing = write(|state| {
        let opened_at = state.pages.of(tab).opened_at.take_if(|_| frame == TOP);
        let mut accesses = state.durable.sessions.ids().map(|session| state.access(session));
        opened_at.is_some_and(|at| Chrome::now() - at < FIRST_REQUEST_TIME)
            && (stops_writes || accesses.any(|access| !access.verdict(url).is_open()))
    });
    if is_our_doing {
        settle_owner(tab);
        if let Some(session) = read(|state| state.owner(tab).filter(|_| state.is_gated(tab))) {
            return backend().repeat_under_gate(session, tab);
        }
        Chrome::spawn(async move {
            Chrome::warn_on_error(request_rules::update().await);
            backend().repeat_request(tab).await;
        });
    }
}
