//! `chrome.tabs`, `chrome.tabGroups` and `chrome.windows`.

use std::collections::HashSet;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tabwire_backend::state::strip::{ChromeTab, Group};
use tabwire_backend::state::{GroupId, WindowId};
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use super::{NO_OPTIONS, call, run};

/// Up to here, asking for each tab costs less than a query, which describes all of the user's too.
const FEW_TABS: usize = 8;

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

    pub fn has_strip(&self) -> bool {
        self.r#type.as_deref() == Some("normal")
    }
}

pub async fn get(tab: TabId) -> Result<ChromeTab, RpcError> {
    call("tabs.get", (tab,)).await
}

/// All tabs, window by window, in the order of their strips.
pub async fn all() -> Result<Vec<ChromeTab>, RpcError> {
    query(NO_OPTIONS).await
}

/// Those of `ids` that are open, in the order of their strips.
pub async fn among(ids: Vec<TabId>) -> Result<Vec<ChromeTab>, RpcError> {
    let mut tabs = if ids.len() > FEW_TABS {
        all().await?.into_iter().filter(|tab| ids.contains(&tab.id)).collect()
    } else {
        let mut found = join_all(ids.into_iter().map(get)).await;
        found.retain(|tab| !tab.as_ref().is_err_and(|error| error.kind() == ErrorKind::NoSuchTab));
        found.into_iter().collect::<Result<Vec<_>, _>>()?
    };
    tabs.sort_by_key(|tab| (tab.window_id, tab.index));
    Ok(tabs)
}

/// The tab that the user is looking at.
pub async fn in_front() -> Result<ChromeTab, RpcError> {
    let found = query(json!({ "active": true, "lastFocusedWindow": true })).await?.pop();
    found.ok_or_else(|| RpcError::new(ErrorKind::NoSuchTab, "No tab is in front"))
}

pub async fn in_window(window: WindowId) -> Result<Vec<ChromeTab>, RpcError> {
    query(json!({ "windowId": window })).await
}

/// The tab in front of each window.
pub async fn active() -> Result<Vec<ChromeTab>, RpcError> {
    query(json!({ "active": true })).await
}

/// Without its tabs.
pub async fn window(window: WindowId) -> Result<Window, RpcError> {
    call("windows.get", (window,)).await
}

/// A popup or an app window has no tab strip.
pub async fn has_strip(id: WindowId) -> bool {
    window(id).await.is_ok_and(|window| window.has_strip())
}

pub async fn update(tab: TabId, change: impl Serialize) -> Result<(), RpcError> {
    run("tabs.update", (tab, change)).await
}

pub async fn activate(tab: TabId) -> Result<(), RpcError> {
    update(tab, json!({ "active": true })).await
}

pub async fn navigate(tab: TabId, url: &str) -> Result<(), RpcError> {
    update(tab, json!({ "url": url })).await
}

pub async fn move_to_end(tab: TabId, window: WindowId) -> Result<(), RpcError> {
    run("tabs.move", (tab, json!({ "windowId": window, "index": -1 }))).await
}

pub async fn focus_window(window: WindowId, focused: bool) -> Result<(), RpcError> {
    run("windows.update", (window, json!({ "focused": focused }))).await
}

/// The groups that these tabs are in. Arc has none, and never answers `tabGroups.query`.
pub async fn groups_of(tabs: &[ChromeTab]) -> Vec<Group> {
    let ids: HashSet<_> = tabs.iter().filter_map(|tab| tab.group_id).collect();
    join_all(ids.into_iter().map(group)).await.into_iter().flatten().collect()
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

pub async fn style_group(group: GroupId, style: impl Serialize) -> Result<(), RpcError> {
    run("tabGroups.update", (group, style)).await
}

pub async fn windows() -> Result<Vec<Window>, RpcError> {
    call("windows.getAll", (json!({ "populate": true }),)).await
}

async fn query(filter: impl Serialize) -> Result<Vec<ChromeTab>, RpcError> {
    let mut tabs: Vec<ChromeTab> = call("tabs.query", (filter,)).await?;
    tabs.sort_by_key(|tab| (tab.window_id, tab.index));
    Ok(tabs)
}
