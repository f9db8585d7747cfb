//! The tab groups that show the user whose tabs are whose. Some browsers refuse groups, so nothing
//! depends on them.

use std::collections::HashSet;

use serde_json::json;
use tabwire_protocol::{RpcError, SessionId, TabId};

use super::locks::{self, Key};
use super::{finalize, persist, with};
use crate::chrome::tabs;
use crate::state::GroupId;
use crate::state::strip::ChromeTab;

/// The title that Open Browser Use scripts expect of the group of delivered tabs.
const DELIVERABLES_TITLE: &str = "✅ Open Browser Use";

/// Puts a tab into the session's group in its own window, or else into `spare` or a new group.
/// Moving it to another window could change the user's active tab, or close a window of theirs.
pub async fn join(session: &SessionId, tab: &ChromeTab, spare: Option<GroupId>) {
    let Some(strip) = tabs::strip_of(tab.window_id).await.filter(|_| !tab.is_split()) else {
        return;
    };
    let existing = with(|worker| {
        let recorded =
            |tab: &ChromeTab| worker.durable.sessions.require(session, tab.id).ok()?.group;
        strip.iter().find_map(|tab| recorded(tab).filter(|group| Some(*group) == tab.group_id))
    });
    let group = match existing.or(spare) {
        Some(group) if Some(group) == tab.group_id => group,
        wanted => match tabs::add_to_group(tab, wanted).await {
            Ok(group) => group,
            Err(_) => return,
        },
    };
    let title = with(|worker| {
        worker
            .durable
            .sessions
            .tab_mut(tab.id)
            .into_iter()
            .for_each(|owned| owned.group = Some(group));
        worker.durable.sessions.title(session).to_owned()
    });
    if existing.is_none() {
        let _ = tabs::style_group(group, json!({ "title": title, "color": "blue" })).await;
    }
}

pub async fn rename(session: &SessionId, name: Option<String>) -> Result<(), RpcError> {
    let _turn = locks::layout(session).await;
    let (title, groups) = with(|worker| {
        let sessions = &mut worker.durable.sessions;
        sessions.rename(session, name.as_deref())?;
        let groups: HashSet<_> =
            sessions.tabs_of(session).filter_map(|(_, tab)| tab.group).collect();
        Ok::<_, RpcError>((sessions.title(session).to_owned(), groups))
    })?;
    for group in groups {
        let _ = tabs::style_group(group, json!({ "title": title })).await;
    }
    if with(|worker| worker.durable.sessions.tabs_of(session).any(|(_, tab)| tab.is_handed_off)) {
        finalize::record_handoff(session).await?;
    }
    persist::save().await
}

/// Moves a tab that has left its session to its window's group of results.
pub async fn deliver(tab: TabId) -> Result<(), RpcError> {
    let _turn = locks::take(Key::Deliverables).await;
    let tab = tabs::get(tab).await?;
    let groups = tabs::groups(json!({ "windowId": tab.window_id })).await;
    let existing =
        groups.iter().find(|group| group.title == DELIVERABLES_TITLE).map(|group| group.id);
    if let (Ok(group), None) = (tabs::add_to_group(&tab, existing).await, existing) {
        let _ = tabs::style_group(group, json!({ "title": DELIVERABLES_TITLE, "color": "green" }))
            .await;
    }
    Ok(())
}
