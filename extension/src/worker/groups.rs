//! The tab groups that show the user whose tabs are whose. Some browsers refuse groups, so nothing
//! depends on them.

use std::collections::HashSet;

use futures_util::future::join_all;
use serde_json::json;
use tabwire_backend::Lock;
use tabwire_backend::state::strip::ChromeTab;
use tabwire_backend::state::{GroupId, WindowId};
use tabwire_protocol::{RpcError, SessionId, TabId};

use super::persist;
use super::state::{backend, read, write};
use crate::chrome::{origin, tabs};
use crate::state::handoffs::Handoff;

/// The title that Open Browser Use scripts expect of the group of delivered tabs.
const DELIVERABLES_TITLE: &str = "✅ Open Browser Use";

/// Puts a tab into the session's group in its own window, or else into `spare` or a new group.
/// Moving it to another window could change the user's active tab, or close a window of theirs.
pub async fn join(session: &SessionId, tab: &ChromeTab, spare: Option<GroupId>) {
    if tab.is_split() || !tabs::has_strip(tab.window_id).await {
        return;
    }
    let existing = group_in(session, tab.window_id).await;
    let group = match existing.or(spare) {
        Some(group) if Some(group) == tab.group_id => group,
        wanted => match tabs::add_to_group(tab, wanted).await {
            Ok(group) => group,
            Err(_) => return,
        },
    };
    let title = write(|state| {
        state
            .durable
            .sessions
            .tab_mut(tab.id)
            .into_iter()
            .for_each(|owned| owned.group = Some(group));
        state.durable.sessions.title(session).to_owned()
    });
    if existing.is_none() {
        let _ = tabs::style_group(group, json!({ "title": title, "color": "blue" })).await;
    }
}

/// Mostly the first tab tells, so a session's tabs do not take longer to open as they grow in number.
async fn group_in(session: &SessionId, window: WindowId) -> Option<GroupId> {
    let recorded: Vec<_> = read(|state| {
        let tabs = state.durable.sessions.tabs_of(session);
        tabs.filter_map(|(id, tab)| Some((id, tab.group?))).collect()
    });
    for (id, group) in recorded {
        let is_there = |tab: ChromeTab| tab.window_id == window && tab.group_id == Some(group);
        if tabs::get(id).await.is_ok_and(is_there) {
            return Some(group);
        }
    }
    None
}

pub async fn retitle(session: &SessionId) -> Result<(), RpcError> {
    let (title, groups, has_handoff) = read(|state| {
        let tabs = || state.durable.sessions.tabs_of(session).map(|(_, tab)| tab);
        let groups: HashSet<_> = tabs().filter_map(|tab| tab.group).collect();
        (
            state.durable.sessions.title(session).to_owned(),
            groups,
            tabs().any(|tab| tab.is_handed_off),
        )
    });
    for group in groups {
        let _ = tabs::style_group(group, json!({ "title": title })).await;
    }
    if has_handoff { record_handoff(session).await } else { Ok(()) }
}

/// Notes the session's group on disk for as long as it has tabs that were handed off.
pub async fn record_handoff(session: &SessionId) -> Result<(), RpcError> {
    let mut handed_off = read(|state| state.durable.sessions.ids_of(session));
    handed_off.retain(|tab| !read(|state| state.is_driven(*tab)));
    let tabs = join_all(handed_off.into_iter().map(tabs::get)).await;
    let origins: Vec<_> = tabs.iter().flatten().map(|tab| origin(&tab.url)).collect();
    let has_changed = write(|state| {
        let title = state.durable.sessions.title(session).to_owned();
        let handoff =
            (!origins.is_empty()).then(|| Handoff { session: session.clone(), title, origins });
        state.browser.handoffs.set(session, handoff)
    });
    if has_changed { persist::save_handoffs().await } else { Ok(()) }
}

/// Moves a tab that has left its session to its window's group of results.
pub async fn deliver(tab: TabId) -> Result<(), RpcError> {
    let _delivering = backend().lock(Lock::Browser("deliverables")).await;
    let tab = tabs::get(tab).await?;
    let groups = tabs::groups_of(&tabs::in_window(tab.window_id).await?).await;
    let existing =
        groups.iter().find(|group| group.title == DELIVERABLES_TITLE).map(|group| group.id);
    if let (Ok(group), None) = (tabs::add_to_group(&tab, existing).await, existing) {
        let _ = tabs::style_group(group, json!({ "title": DELIVERABLES_TITLE, "color": "green" }))
            .await;
    }
    Ok(())
}
