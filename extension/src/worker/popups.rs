//! Tabs and windows that a session's pages open.
//!
//! Those that need `window.opener` have to be opened by Chrome, which brings them forward. They
//! join the session as background tabs, and the user's place is put back. `opening.rs` opens the others.

use serde::Deserialize;
use tabwire_backend::Runtime;
use tabwire_protocol::{RpcError, SessionId, TabId};

use super::state::{State, backend, read, write};
use super::{focus, navigation, new_tabs, presence};
use crate::chrome::tabs;
use crate::time::Chrome;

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
    write(|state| state.pages.inherit(tab, opener));
    navigation::settle_owner(tab);
    let Some(session) = read(|state| adopter(state, opener, tab)) else { return };
    if backend().adopt_popup(&session, opener, tab, Some(&url)).is_err() {
        return;
    }
    let (undoing, owner) = (focus::undo_push(tab), session.clone());
    Chrome::spawn(async move {
        undoing.await;
        Chrome::warn_on_error(dock(owner, opener, tab).await);
    });
    presence::sync();
    if read(|state| state.attachment(opener).is_some()) {
        // A dialog that opens before we listen could never be answered.
        let session = session.clone();
        Chrome::spawn(async move { drop(backend().attach_for(&session, tab).await) });
    }
    new_tabs::group_soon(session, tab);
}

/// Moves a popup out of its own window, which a client's click would raise, to behind its opener's.
async fn dock(session: SessionId, opener: TabId, tab: TabId) -> Result<(), RpcError> {
    let (Ok(opener), Ok(popup)) = (tabs::get(opener).await, tabs::get(tab).await) else {
        return Ok(());
    };
    let is_apart = opener.window_id != popup.window_id && !tabs::has_strip(popup.window_id).await;
    if is_apart && tabs::has_strip(opener.window_id).await {
        tabs::move_to_end(tab, opener.window_id).await?;
        // Chrome draws no frame of a moved tab until it has been shown in its new window.
        focus::show_briefly(opener.window_id, tab).await?;
        new_tabs::group_soon(session, tab);
    }
    Ok(())
}

/// The session that a new tab belongs to. One that the user opened by hand is the user's.
fn adopter(state: &State, opener: TabId, tab: TabId) -> Option<SessionId> {
    let session = state.owner(opener).filter(|_| state.is_driven(opener))?;
    let is_by_user = state.browser.focus.is_in_front(opener, Some(tab))
        && !state.has_client_acted_last(opener, Chrome::now());
    (!is_by_user && state.permit_page(&session, opener).is_ok()).then_some(session)
}
