//! Sends pictures of the sessions' tabs to the side panels that can be seen. With none, no tab has
//! a preview.

use serde::Deserialize;
use tabwire_backend::{CdpTarget, Payload, Runtime};
use tabwire_protocol::cdp::Event;
use tabwire_protocol::cdp::page::ScreencastFrame;
use tabwire_protocol::{SessionId, TabId};

use super::state::{State, backend, read, write};
use crate::chrome::runtime::Port;
use crate::chrome::{Opaque, to_js};
use crate::time::{self, Chrome};
use crate::ui::model::ToPanel;

/// The most tabs with a preview at one time.
const MAX_PREVIEWS: usize = 8;

/// A client's screencast may send 60 frames a second, of which the last is shown.
const SEND_DELAY_MS: u32 = 150;

/// A frame's id, without the cost of reading its picture.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrameId {
    session_id: i64,
}

pub fn set_viewer(port: &Port, is_watching: bool) {
    write(|state| {
        let pictures = &mut state.browser.pictures;
        pictures.viewers.retain(|viewer| viewer != port);
        pictures.viewers.extend(is_watching.then(|| port.clone()));
    });
    sync();
    // A page that stands still sends no further frame.
    read(|state| Vec::from_iter(state.browser.pictures.last.keys().copied()))
        .into_iter()
        .for_each(send);
}

/// Starts and stops previews, as panels open and close and sessions change tabs.
pub fn sync() {
    let changes: Vec<_> = write(|state| {
        let wanted = previewed(state);
        state.browser.pictures.last.retain(|tab, _| wanted.contains(tab));
        let attachments = state.durable.attachments.iter();
        let changed = attachments.filter(|(tab, it)| it.has_preview != wanted.contains(tab));
        changed.map(|(tab, it)| (*tab, !it.has_preview)).collect()
    });
    for (tab, is_wanted) in changes {
        Chrome::spawn(backend().set_preview(tab, is_wanted));
    }
}

/// Returns whether the event is a frame that no client may get.
pub fn take_event(from: &CdpTarget, method: &str, params: &Opaque) -> bool {
    if method != ScreencastFrame::METHOD || from.child.is_some() {
        return false;
    }
    let tab = from.tab;
    if read(|state| state.attachment(tab).is_some_and(|tab| tab.has_preview)) {
        let is_first = write(|state| {
            state.browser.pictures.last.insert(tab, params.clone());
            state.browser.pictures.unsent.insert(tab)
        });
        if is_first {
            time::after(SEND_DELAY_MS, async move { send(tab) });
        }
    }
    params.read().is_ok_and(|FrameId { session_id }| backend().take_preview_frame(tab, session_id))
}

fn previewed(state: &State) -> Vec<TabId> {
    let limit = if state.browser.pictures.viewers.is_empty() { 0 } else { MAX_PREVIEWS };
    let current = state.durable.sessions.ids().filter_map(|session| shown_tab(state, session));
    current.filter(|tab| state.attachment(*tab).is_some()).take(limit).collect()
}

/// The tab that stands for a session: the one that it last sent a command to.
pub fn shown_tab(state: &State, session: &SessionId) -> Option<TabId> {
    let tabs = state.durable.sessions.ids_of(session).into_iter();
    tabs.max_by(|one, other| {
        state.activity.last_call(*one).total_cmp(&state.activity.last_call(*other))
    })
}

fn send(tab: TabId) {
    write(|state| {
        let pictures = &mut state.browser.pictures;
        pictures.unsent.remove(&tab);
        let frame = pictures.last.get(&tab).and_then(|frame| frame.read::<ScreencastFrame>().ok());
        let Some(frame) = frame else { return };
        let message = to_js(&ToPanel::Picture(tab, frame.data));
        pictures.viewers.retain(|viewer| viewer.post(&message).is_ok());
    });
}
