//! Puts the user back where they were when a page has pushed itself to the front.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::{RpcError, TabId};
use wasm_bindgen_futures::spawn_local;

use super::{until, wake_waiters, warn_on_error, with};
use crate::chrome::{self, tabs};
use crate::state::WindowId;
use crate::time;

/// The window system moves the focus some time after the tab has come forward.
const WINDOW_FOCUS_MS: u32 = 1_000;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Activation {
    tab_id: TabId,
    window_id: WindowId,
}

/// Learns where the user is now.
pub async fn survey() {
    let windows = tabs::windows().await.unwrap_or_default();
    with(|worker| {
        for tab in windows.iter().flat_map(|window| &window.tabs).filter(|tab| tab.active) {
            worker.focus.tab_activated(tab.window_id, tab.id, 0.0);
        }
        let focused = windows.iter().find(|window| window.focused).map(|window| window.id);
        worker.focus.window_focused(focused, 0.0);
    });
}

pub fn on_tab_activated(Activation { tab_id, window_id }: Activation) {
    if with(|worker| worker.focus.tab_activated(window_id, tab_id, time::now())) {
        spawn_local(async move { warn_on_error(restore_tab(window_id, tab_id).await) });
    }
}

pub fn on_window_focused(window: WindowId) {
    with(|worker| worker.focus.window_focused((window.0 >= 0).then_some(window), time::now()));
    wake_waiters();
}

/// A page is bringing `tab` to the front, or just has. The push is noted at once.
pub fn undo_push(tab: TabId) -> impl Future<Output = ()> {
    let pushed_at = time::now();
    with(|worker| worker.focus.note_push(tab, pushed_at));
    async move {
        let Ok(pusher) = tabs::get(tab).await else { return };
        let window = pusher.window_id;
        if pusher.active {
            warn_on_error(restore_tab(window, tab).await);
        }
        spawn_local(async move {
            let taken = until(|worker| worker.focus.taken_from(window, pushed_at));
            let (target, focused) = match time::within(WINDOW_FOCUS_MS, taken).await {
                Some(Some(users_window)) => (users_window, true),
                // No extension can focus another program, but it can step back.
                Some(None) => (window, false),
                None => return,
            };
            let _ = chrome::run("windows.update", (target, json!({ "focused": focused }))).await;
        });
    }
}

async fn restore_tab(window: WindowId, pusher: TabId) -> Result<(), RpcError> {
    match with(|worker| worker.focus.users_tab(window)).filter(|tab| *tab != pusher) {
        Some(tab) => tabs::update(tab, json!({ "active": true })).await,
        None => Ok(()),
    }
}
