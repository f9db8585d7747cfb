//! Opens a session's tabs in the background, and files them in its group.

use serde_json::json;
use tabwire_backend::state::WindowId;
use tabwire_backend::state::sessions::Origin;
use tabwire_backend::state::strip::ChromeTab;
use tabwire_backend::{Result, Runtime};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::groups;
use super::state::{backend, read, write};
use crate::chrome::tabs::Window;
use crate::chrome::{self, tabs};
use crate::time::Chrome;

pub async fn create(session: &SessionId) -> Result<TabId> {
    let tab = open_blank(session).await?;
    write(|state| state.durable.sessions.add_tab(session, tab.id, Origin::Made))?;
    groups::join(session, &tab, None).await;
    Ok(tab.id)
}

pub fn group_soon(session: SessionId, tab: TabId) {
    Chrome::spawn(async move {
        let _layout = backend().lock_layout(&session).await;
        if let (Ok(tab), true) = (tabs::get(tab).await, read(|state| state.tab(tab).is_some())) {
            groups::join(&session, &tab, None).await;
        }
    });
}

pub async fn open_blank(session: &SessionId) -> Result<ChromeTab> {
    if let Some(window) = choose_window(session).await? {
        let properties = json!({ "url": "about:blank", "active": false, "windowId": window });
        return chrome::call("tabs.create", (properties,)).await;
    }
    let properties = json!({ "url": "about:blank", "focused": false });
    let window: Window = chrome::call("windows.create", (properties,)).await?;
    let no_tab = || RpcError::new(ErrorKind::Browser, "Chrome opened a window with no tab");
    window.tabs.into_iter().next().ok_or_else(no_tab)
}

/// The window of the session's group, or else the one that the user was in last.
async fn choose_window(session: &SessionId) -> Result<Option<WindowId>> {
    let ordinary = |window: Result<Window>| window.ok().filter(Window::is_ordinary).map(|it| it.id);
    for tab in read(|state| state.durable.sessions.ids_of(session)) {
        if let Ok(tab) = tabs::get(tab).await
            && let Some(window) = ordinary(tabs::window(tab.window_id).await)
        {
            return Ok(Some(window));
        }
    }
    let filter = json!({ "windowTypes": ["normal"] });
    match ordinary(chrome::call("windows.getLastFocused", (filter,)).await) {
        None => Ok(tabs::windows().await?.into_iter().find_map(|window| ordinary(Ok(window)))),
        last => Ok(last),
    }
}
