//! Other extensions' frames, beside which Chrome allows no debugger. A script in the page holds
//! them back while a session works there, and returns them when the tab is released.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::Deserialize;
use tabwire_protocol::{EXTENSION_ID, TabId};
use wasm_bindgen_futures::spawn_local;

use super::attach::RECOVERY_MS;
use crate::chrome::Opaque;
use crate::chrome::scripting::Script;
use crate::time;
use crate::worker::with;

#[derive(Clone, Copy, PartialEq)]
enum Guard {
    InPlace,
    Resting,
    /// Chrome has ended the attachment, and the page has its frames back.
    Lost,
    Coming,
    /// It is on its way, and a document has come that it may miss.
    Outdated,
}

#[derive(Deserialize)]
struct ContextCreated {
    context: Context,
}

#[derive(Deserialize)]
struct Context {
    origin: String,
}

thread_local! {
    /// The tabs in which another extension has been seen. No other tab pays for the script.
    static GUARDS: RefCell<HashMap<TabId, Guard>> = RefCell::default();
}

/// Takes out the frames that keep us from attaching.
pub async fn clear(tab: TabId) {
    GUARDS.with_borrow_mut(|guards| guards.insert(tab, Guard::InPlace));
    order(tab, "clear").await;
}

/// Takes `Runtime.executionContextCreated`. An extension's script shows itself before its frame does.
pub fn on_context(tab: TabId, params: &Opaque) {
    let is_foreign = params.read().is_ok_and(|ContextCreated { context }| {
        context.origin.strip_prefix("chrome-extension://").is_some_and(|id| id != EXTENSION_ID)
    });
    let is_at_work = with(|worker| {
        let is_driven = worker.durable.sessions.tab(tab).is_some_and(|tab| !tab.is_handed_off);
        is_driven && worker.attachment(tab).is_some_and(|tab| tab.is_watched)
    });
    if is_foreign && is_at_work && guard_of(tab) != Some(Guard::Resting) {
        spawn_local(guard(tab));
    }
}

/// For before a tab gets the focus back, which may bring a menu.
pub async fn wake(tab: TabId) {
    if guard_of(tab) == Some(Guard::Resting) {
        guard(tab).await;
    }
}

/// With no call at work, a new menu is one that the user has asked for.
pub fn rest(tab: TabId) {
    if guard_of(tab).is_some_and(|guard| guard != Guard::Resting) {
        GUARDS.with_borrow_mut(|guards| guards.insert(tab, Guard::Resting));
        spawn_local(order(tab, "rest"));
    }
}

/// For when Chrome has ended an attachment. Returns whether the page may have frames to put back.
pub fn on_lost(tab: TabId) -> bool {
    GUARDS.with_borrow_mut(|guards| {
        guards.retain(|tab, _| with(|worker| worker.owner(*tab).is_some()));
        guards.get_mut(&tab).map(|guard| *guard = Guard::Lost).is_some()
    })
}

/// Whether the frames that were put back would end a new attachment.
pub fn was_lost(tab: TabId) -> bool {
    guard_of(tab) == Some(Guard::Lost)
}

/// For the end of an attachment. Returns whether the page may have frames to put back.
pub fn forget(tab: TabId) -> bool {
    GUARDS.with_borrow_mut(|guards| guards.remove(&tab)).is_some()
}

async fn guard(tab: TabId) {
    let set = |guard| GUARDS.with_borrow_mut(|guards| guards.insert(tab, guard));
    if matches!(set(Guard::Outdated), Some(Guard::Coming | Guard::Outdated)) {
        return;
    }
    while guard_of(tab) == Some(Guard::Outdated) {
        set(Guard::Coming);
        order(tab, "guard").await;
    }
    match guard_of(tab) {
        Some(Guard::Coming) => _ = set(Guard::InPlace),
        // The script may have come after the release.
        None if with(|worker| worker.attachment(tab).is_none()) => {
            drop(Script::Release.inject(tab).await)
        }
        _ => {}
    }
}

fn guard_of(tab: TabId) -> Option<Guard> {
    GUARDS.with_borrow(|guards| guards.get(&tab).copied())
}

async fn order(tab: TabId, order: &str) {
    time::within(RECOVERY_MS, Script::HoldForeignFrames.inject_with(tab, vec![order.into()])).await;
}
