//! Puts the user back where they were when a page has pushed itself to the front.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::{RpcError, TabId};
use wasm_bindgen_futures::spawn_local;

use super::{warn_on_error, with};
use crate::chrome::{self, tabs};
use crate::state::focus::{PUSH_TIME, Refocus};
use crate::state::{Millis, WindowId};
use crate::time;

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
            worker.presence.activate(tab.window_id, tab.id);
        }
        let focused = windows.iter().find(|window| window.focused).map(|window| window.id);
        worker.focus.window_focused(focused, 0.0);
    });
}

pub fn on_tab_activated(Activation { tab_id, window_id }: Activation) {
    with(|worker| worker.presence.activate(window_id, tab_id));
    if is_raised_by_page(tab_id, time::now()) {
        spawn_local(undo_push(tab_id));
    } else if with(|worker| worker.focus.tab_activated(window_id, tab_id, time::now())) {
        spawn_local(async move { warn_on_error(restore_tab(window_id, tab_id).await) });
    }
}

pub fn on_window_focused(window: WindowId) {
    if window.0 >= 0 {
        let focused_at = time::now();
        spawn_local(note_window(Some(window)));
        spawn_local(async move {
            let tabs = tabs::in_window(window).await.unwrap_or_default();
            if tabs.iter().any(|tab| tab.active && is_raised_by_page(tab.id, focused_at)) {
                refocus(with(|worker| worker.focus.note_window_push(window, focused_at))).await;
            }
        });
    }
}

/// On Linux, Chrome reports "no window" just after one has gained the focus, and then nothing when
/// the user really leaves. So whether they are in another program has to be asked.
pub async fn check_for_other_program() {
    let windows = chrome::call::<Vec<tabs::Window>>("windows.getAll", [(); 0]).await;
    if let Ok(windows) = windows {
        note_window(windows.iter().find(|window| window.focused).map(|window| window.id)).await;
    }
}

/// A page can raise its popup or its opener again, by name or with `focus()`, and Chrome has no
/// event for that. So it is taken to be the cause if a client has only just clicked in it.
fn is_raised_by_page(tab: TabId, at: Millis) -> bool {
    with(|worker| {
        let sessions = &worker.durable.sessions;
        let Some(owned) = sessions.tab(tab).filter(|owned| !owned.is_handed_off) else {
            return false;
        };
        let popups = sessions.all_tabs().filter(|(_, other)| other.opener == Some(tab));
        let mut relatives = popups.map(|(id, _)| id).chain(owned.opener);
        relatives.any(|relative| worker.activity.time_since_gesture(relative, at) < PUSH_TIME)
            && !worker.focus.is_wished(tab, at)
            && !worker.focus.is_in_front(tab, None)
    })
}

fn note_window(window: Option<WindowId>) -> impl Future<Output = ()> {
    refocus(with(|worker| worker.focus.window_focused(window, time::now())))
}

/// A page is bringing `tab` to the front, or just has. The push is noted at once.
pub fn undo_push(tab: TabId) -> impl Future<Output = ()> {
    let pushed_at = time::now();
    with(|worker| worker.focus.note_push(tab, pushed_at));
    async move {
        let Ok(pusher) = tabs::get(tab).await else { return };
        let undo = with(|worker| worker.focus.note_window_push(pusher.window_id, pushed_at));
        if pusher.active {
            warn_on_error(restore_tab(pusher.window_id, tab).await);
        }
        refocus(undo).await;
    }
}

async fn refocus(undo: Option<Refocus>) {
    let (window, focused) = match undo {
        Some(Refocus::Focus(window)) => (window, true),
        Some(Refocus::StepBack(window)) => (window, false),
        None => return,
    };
    warn_on_error(chrome::run("windows.update", (window, json!({ "focused": focused }))).await);
}

async fn restore_tab(window: WindowId, pusher: TabId) -> Result<(), RpcError> {
    match with(|worker| worker.focus.users_tab(window)).filter(|tab| *tab != pusher) {
        Some(tab) => tabs::update(tab, json!({ "active": true })).await,
        None => Ok(()),
    }
}
