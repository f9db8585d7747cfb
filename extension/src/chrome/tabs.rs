//! `chrome.tabs`, `chrome.tabGroups` and `chrome.windows`.

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use super::{call, run};
use crate::state::strip::{ChromeTab, Group};
use crate::state::{GroupId, WindowId};

#[derive(Debug, Deserialize)]
pub struct Window {
    pub id: WindowId,
    pub focused: bool,
    pub incognito: bool,
    pub r#type: Option<String>,
    #[serde(default)]
    pub tabs: Vec<ChromeTab>,
}

impl Window {
    /// Whether it has a tab strip, in the user's ordinary profile.
    pub fn is_ordinary(&self) -> bool {
        !self.incognito && self.has_strip()
    }

    fn has_strip(&self) -> bool {
        self.r#type.as_deref() == Some("normal")
    }
}

pub async fn get(tab: TabId) -> Result<ChromeTab, RpcError> {
    call("tabs.get", (tab,)).await
}

/// All tabs, window by window, in the order of their strips.
pub async fn all() -> Result<Vec<ChromeTab>, RpcError> {
    query(json!({})).await
}

/// The tab that the user is looking at.
pub async fn in_front() -> Result<ChromeTab, RpcError> {
    let found = query(json!({ "active": true, "lastFocusedWindow": true })).await?.pop();
    found.ok_or_else(|| RpcError::new(ErrorKind::NoSuchTab, "No tab is in front"))
}

pub async fn in_window(window: WindowId) -> Result<Vec<ChromeTab>, RpcError> {
    query(json!({ "windowId": window })).await
}

/// The tabs of a window that has a tab strip. A popup or an app window has none.
pub async fn strip_of(window: WindowId) -> Option<Vec<ChromeTab>> {
    let window: Window = call("windows.get", (window, json!({ "populate": true }))).await.ok()?;
    window.has_strip().then_some(window.tabs)
}

pub async fn update(tab: TabId, change: Value) -> Result<(), RpcError> {
    run("tabs.update", (tab, change)).await
}

pub async fn groups(filter: Value) -> Vec<Group> {
    call("tabGroups.query", (filter,)).await.unwrap_or_default()
}

pub async fn group(id: GroupId) -> Option<Group> {
    call("tabGroups.get", (id,)).await.ok()
}

/// Puts a tab into `group`, or into a new one in the tab's own window.
pub async fn add_to_group(tab: &ChromeTab, group: Option<GroupId>) -> Result<GroupId, RpcError> {
    let options = match group {
        Some(group) => json!({ "tabIds": [tab.id], "groupId": group }),
        None => json!({ "tabIds": [tab.id], "createProperties": { "windowId": tab.window_id } }),
    };
    call("tabs.group", (options,)).await
}

pub async fn style_group(group: GroupId, style: Value) -> Result<(), RpcError> {
    run("tabGroups.update", (group, style)).await
}

pub async fn windows() -> Result<Vec<Window>, RpcError> {
    call("windows.getAll", (json!({ "populate": true }),)).await
}

async fn query(filter: Value) -> Result<Vec<ChromeTab>, RpcError> {
    let mut tabs: Vec<ChromeTab> = call("tabs.query", (filter,)).await?;
    tabs.sort_by_key(|tab| (tab.window_id, tab.index));
    Ok(tabs)
}
