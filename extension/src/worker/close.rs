//! Closing a tab that a session made, whatever its page thinks of that.
//!
//! `tabs.remove` lets a page ask "Leave site?", which takes the user's tab and focus. So it is used
//! only on a page that cannot ask, or as the last resort.

use futures_util::future::join_all;
use serde_json::json;
use tabwire_backend::state::strip::ChromeTab;
use tabwire_backend::{Runtime, taken_over};
use tabwire_protocol::cdp::target::{CloseTarget, GetTargetInfo};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::state::{backend, read, write};
use crate::chrome::{self, tabs};
use crate::time::Chrome;

/// How long each way of closing gets.
const CLOSE_MS: u32 = 1_500;

pub async fn close_all(session: &SessionId, tabs: Vec<TabId>) -> Vec<Result<(), RpcError>> {
    // The browser would exit with its last tab, and end the user's downloads.
    let all_go = |open: Vec<ChromeTab>| open.iter().all(|tab| tabs.contains(&tab.id));
    if tabs::active().await.is_ok_and(all_go)
        && tabs::all().await.is_ok_and(all_go)
        && let Err(error) = chrome::run("tabs.create", (json!({ "active": false }),)).await
    {
        return vec![Err(error)];
    }
    join_all(tabs.into_iter().map(|tab| close(session, tab))).await
}

async fn close(session: &SessionId, id: TabId) -> Result<(), RpcError> {
    let tab = tabs::get(id).await?;
    if read(|state| state.is_taken_over(id)) {
        return Err(taken_over(id));
    }
    write(|state| state.activity.note_action(id, Chrome::now()));
    // Chrome sends what waits in the debugger when the tab closes.
    let is_gated = read(|state| state.is_gated(id));
    if is_gated {
        super::write_rules::keep_after_closing(id);
        backend().suspend_gate(id).await?;
    }
    backend().clear_dialog(id).await;
    if is_gated {
        backend().seal_pages(id).await;
    }
    let is_closed = match tab.discarded {
        true => has_gone(id, chrome::run("tabs.remove", (id,))).await,
        false => has_gone(id, close_target(session, id)).await,
    };
    if is_closed {
        return Ok(());
    }
    // The page hangs, or the debugger may not enter. A discarded page has no say.
    let discarded: Result<ChromeTab, _> = chrome::call("tabs.discard", (id,)).await;
    let id = discarded.map_or(id, |discarded| discarded.id);
    if has_gone(id, chrome::run("tabs.remove", (id,))).await {
        return Ok(());
    }
    Err(RpcError::new(
        ErrorKind::Browser,
        format!("Tab {id} did not close, and is still in the session"),
    )
    .with_hint("the page is asking the user whether to leave"))
}

/// Chrome allows this for a CDP session's own target. It runs `pagehide`, but not `beforeunload`.
async fn close_target(session: &SessionId, tab: TabId) -> Result<(), RpcError> {
    backend().attach_bare(session, tab).await?;
    let target_id =
        backend().send(&tab.into(), GetTargetInfo::default()).await?.target_info.target_id;
    backend().send(&tab.into(), CloseTarget { target_id }).await.map(drop)
}

async fn has_gone(tab: TabId, closing: impl Future<Output = Result<(), RpcError>>) -> bool {
    let removal = async {
        if closing.await.err().is_none_or(|error| error.kind() == ErrorKind::Detached) {
            backend().until(|state| state.tab(tab).is_none().then_some(())).await;
        }
    };
    Chrome::timeout(CLOSE_MS, removal).await;
    let has_gone = tabs::get(tab).await.is_err_and(|error| error.kind() == ErrorKind::NoSuchTab);
    if has_gone {
        backend().on_tab_closed(tab);
    }
    has_gone
}
