//! Listing tabs, and keeping the record true as the user and Chrome change them.

use serde::Deserialize;
use tabwire_backend::state::GroupId;
use tabwire_backend::state::strip::ChromeTab;
use tabwire_backend::{Runtime, TabInfo};
use tabwire_protocol::methods::UserTab;
use tabwire_protocol::{RpcError, SessionId, TabId};

use super::state::{backend, read, write};
use super::{claim, opening, presence};
use crate::chrome::{self, runtime, tabs};
use crate::time::{self, Chrome};

const MAX_LISTED_TABS: usize = 1000;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    group_id: Option<GroupId>,
    status: Option<String>,
    url: Option<String>,
}

pub async fn describe(ids: Vec<TabId>) -> Result<Vec<TabInfo>, RpcError> {
    let opening = opening::tabs();
    let describe = |tab: ChromeTab| {
        let (title, url) =
            if opening.contains(&tab.id) { Default::default() } else { (tab.title, tab.url) };
        TabInfo { id: tab.id, title, url }
    };
    Ok(tabs::among(ids).await?.into_iter().map(describe).collect())
}

pub async fn list_all(session: &SessionId) -> Result<Vec<UserTab>, RpcError> {
    let mut tabs = tabs::all().await?;
    tabs.retain(|tab| {
        read(|state| state.may_list(session, tab.id, &tab.url))
            || claim::is_offered_to(session, tab)
    });
    let groups = tabs::groups_of(&tabs).await;
    tabs.sort_by(|a, b| b.last_accessed.unwrap_or(0.0).total_cmp(&a.last_accessed.unwrap_or(0.0)));
    let filled = |text: String| (!text.is_empty()).then_some(text);
    let describe = |tab: ChromeTab| {
        let shared = claim::is_offered_to(session, &tab).then_some(true);
        let (title, url) = read(|state| state.listed(session, tab.title, tab.url));
        let group = groups.iter().find(|group| Some(group.id) == tab.group_id);
        UserTab {
            id: tab.id,
            shared,
            title: filled(title),
            url: filled(url),
            last_opened: tab.last_accessed.and_then(time::iso),
            tab_group: group.and_then(|group| filled(group.title.clone())),
        }
    };
    Ok(tabs.into_iter().take(MAX_LISTED_TABS).map(describe).collect())
}

/// Catches up with what happened while the worker was not running.
pub async fn reconcile() {
    for session in read(|state| state.durable.sessions.ids().cloned().collect::<Vec<_>>()) {
        let _layout = backend().lock_layout(&session).await;
        Chrome::warn_on_error(drop_strays(&session).await);
    }
}

/// Lets go of the tabs that have closed or left their group, and returns those that are open.
/// The layout lock must be held.
pub async fn drop_strays(session: &SessionId) -> Result<Vec<ChromeTab>, RpcError> {
    let recorded: Vec<_> = read(|state| {
        state.durable.sessions.tabs_of(session).map(|(id, tab)| (id, tab.group)).collect()
    });
    let open = tabs::among(recorded.iter().map(|(id, _)| *id).collect()).await?;
    for (id, group) in recorded {
        match open.iter().find(|tab| tab.id == id) {
            Some(tab) if group.is_none() || tab.group_id == group => {}
            Some(tab) => follow_regrouping(tab).await,
            None => on_removed(id),
        }
    }
    Ok(open)
}

pub fn on_updated(tab: TabId, change: Change) {
    let Some(owned) = read(|state| state.tab(tab).cloned()) else { return };
    if let Some(status) = change.status {
        write(|state| state.activity.set_loading(tab, status == "loading", Chrome::now()));
    }
    if change.url.is_some() {
        presence::on_moved(tab);
    }
    // Our own pages can use all of our APIs, so a client that ran in one could reach any tab.
    if change.url.is_some_and(|url| url.starts_with(&runtime::url(""))) {
        return Chrome::spawn(async move {
            Chrome::warn_on_error(backend().let_go(tab).await);
            // The client may have had a script put into each new document.
            Chrome::warn_on_error(chrome::run("tabs.reload", (tab,)).await);
        });
    }
    if change.group_id.is_some_and(|group| Some(group) != owned.group) {
        Chrome::spawn(async move {
            // Our own moves raise this too. Once we have the lock, they are over and on record.
            let _layout = backend().lock_layout(&owned.session).await;
            let group = read(|state| state.tab(tab).and_then(|owned| owned.group));
            if let Some(now) = tabs::get(tab).await.ok().filter(|now| now.group_id != group) {
                follow_regrouping(&now).await;
            }
        });
    }
}

/// The user takes a tab by dragging it, which selects it, or by removing it from its group.
/// One that goes to another group unselected was filed by an extension, and stays the session's.
async fn follow_regrouping(tab: &ChromeTab) {
    let Some(group) = read(|state| state.tab(tab.id).map(|it| it.group)) else {
        return;
    };
    let is_dragged =
        tab.highlighted && tabs::window(tab.window_id).await.is_ok_and(|it| it.focused);
    if is_dragged || (tab.group_id.is_none() && group.is_some()) {
        return Chrome::warn_on_error(backend().let_go(tab.id).await);
    }
    write(|state| state.durable.sessions.tab_mut(tab.id).map(|owned| owned.group = None));
}

/// The user has come to a tab whose writes were stopped for a script that a client left there.
pub fn free_scripted_in_front() {
    let in_front = read(|state| {
        let mut scripted = state.durable.writes.scripted.iter().copied();
        scripted.find(|tab| state.tab(*tab).is_none() && state.presence.is_active(*tab))
    });
    if let Some(tab) = in_front {
        write(|state| state.durable.writes.scripted.remove(&tab));
        backend().switch_scripts(tab, false);
    }
}

pub fn on_removed(tab: TabId) {
    super::write_rules::keep_after_closing(tab);
    write(|state| state.browser.focus.forget_tab(tab));
    backend().on_tab_closed(tab);
}

pub fn on_replaced(old: TabId, new: TabId) {
    backend().on_attachment_lost(old, "target_closed");
    write(|state| {
        state.pages.of(new).top = state.pages.of(old).top.take();
        state.pages.forget(old);
        state.presence.forget_closed(old);
        state.durable.sessions.replace_tab(old, new);
    });
}
