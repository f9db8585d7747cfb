//! Tabs and windows that a session's pages open.
//!
//! Those that need `window.opener` have to be opened by Chrome, which brings them forward. They
//! join the session, and the user's place is put back. `debugger/opening.rs` opens the others.

use serde::Deserialize;
use tabwire_protocol::watch::TabNews;
use tabwire_protocol::{SessionId, TabId};
use wasm_bindgen_futures::spawn_local;

use super::{Worker, debugger, focus, groups, locks, policy, update, with};
use crate::chrome::tabs;
use crate::state::downloads::Starter;
use crate::state::sessions::Origin;

/// `tabs.Tab.openerTabId` is no use here: for a background opener it names the user's active tab.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    source_tab_id: TabId,
    tab_id: TabId,
    url: String,
}

pub fn on_opened(opened: Opened) {
    let Opened { source_tab_id: opener, tab_id: tab, url } = opened;
    policy::navigation::on_opened(opener, tab);
    let Some(session) = with(|worker| adopter(worker, opener, tab)) else { return };
    let is_driven = update(|worker| {
        worker.durable.sessions.add_tab(&session, tab, Origin::Made).ok()?;
        worker.durable.downloads.popup_opened(
            Starter { session: session.clone(), tab: opener },
            tab,
            &url,
        );
        worker.durable.sessions.tab_mut(tab)?.opener = Some(opener);
        Some(worker.attachment(opener).is_some())
    });
    let Some(is_driven) = is_driven else { return };
    debugger::watch::tell(&session, &TabNews::Opened { opener, tab });
    spawn_local(focus::undo_push(tab));
    super::presence::sync();
    if is_driven {
        // A dialog that opens before we listen could never be answered.
        let session = session.clone();
        spawn_local(async move { drop(debugger::attach_for(&session, tab).await) });
    }
    spawn_local(async move {
        let _turn = locks::layout(&session).await;
        if let (Ok(tab), Some(_)) = (tabs::get(tab).await, with(|worker| worker.owner(tab))) {
            groups::join(&session, &tab, None).await;
            crate::worker::changed();
        }
    });
}

/// The session that a new tab belongs to. One that the user opened by hand is the user's.
fn adopter(worker: &mut Worker, opener: TabId, tab: TabId) -> Option<SessionId> {
    let owned = worker.durable.sessions.tab(opener).filter(|owned| !owned.is_handed_off)?;
    let is_by_user =
        worker.focus.is_in_front(opener, Some(tab)) && !worker.has_client_acted_last(opener);
    let is_workable = worker.require_active(&owned.session).is_ok()
        && worker.require_unsealed(&owned.session, opener).is_ok();
    (!is_by_user && is_workable).then(|| owned.session.clone())
}
