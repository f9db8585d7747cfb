//! Borrowing one of the user's tabs, and putting it back as it was.

use serde_json::json;
use tabwire_protocol::methods::Tab;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::{groups, locks, persist, with};
use crate::chrome::{self, tabs};
use crate::state::sessions::Origin;
use crate::state::strip::{ChromeTab, Group, Home};

pub async fn claim(session: &SessionId, id: TabId) -> Result<Tab, RpcError> {
    let _turn = locks::layout(session).await;
    with(|worker| worker.require_unpaused())?;
    let tab = tabs::get(id).await.map_err(|_| {
        RpcError::new(ErrorKind::NoSuchTab, format!("No tab with id: {id}."))
            .with_hint("take tabId from getUserTabs")
    })?;
    if tab.is_internal() {
        let message = format!("Chrome internal tab {id} cannot be claimed");
        return Err(RpcError::new(ErrorKind::PageRestricted, message)
            .with_hint("claim a tab that shows a web page, or use createTab"));
    }
    let strip = tabs::in_window(tab.window_id).await?;
    let mut group = match tab.group_id {
        Some(group) => tabs::group(group).await,
        None => None,
    };
    let restored = group.take_if(|group| is_restored_handoff(session, &tab, group));

    let is_new = with(|worker| {
        let sessions = &mut worker.durable.sessions;
        let is_new = sessions.tab(id).is_none();
        // A session's group is no place to return to, even if the user dragged the tab there.
        group.take_if(|group| sessions.all_tabs().any(|(_, owned)| owned.group == Some(group.id)));
        sessions.add_tab(session, id, Origin::Claimed(Home::of(&tab, &strip, group)))?;
        sessions.set_current(session, Some(id));
        if let (Some(restored), None) = (&restored, sessions.name(session)) {
            sessions.rename(session, Some(&restored.title))?;
        }
        worker.durable.take_back(id);
        Ok::<_, RpcError>(is_new)
    })?;
    if is_new {
        groups::join(session, &tab, restored.map(|group| group.id)).await;
    }
    persist::save().await?;
    Ok(Tab { id, title: tab.title, url: tab.url, active: true })
}

/// Gives a tab that has left its session its window, position, pin and group back.
pub async fn return_home(id: TabId, home: &Home) -> Result<(), RpcError> {
    chrome::run("tabs.ungroup", (id,)).await?;
    let tab = tabs::get(id).await?;
    // The user may have moved the whole group. The tab that they are looking at stays with them.
    if tab.window_id != home.window && !tab.active {
        let _ =
            chrome::run("tabs.move", (id, json!({ "windowId": home.window, "index": -1 }))).await;
    }
    if home.is_pinned {
        tabs::update(id, json!({ "pinned": true })).await?;
    }
    let tab = tabs::get(id).await?;
    if tab.window_id != home.window {
        return Ok(());
    }
    let strip = tabs::in_window(home.window).await?;
    let surviving = home
        .group
        .as_ref()
        .map(|group| group.id)
        .filter(|group| strip.iter().any(|tab| tab.group_id == Some(*group)));
    if surviving.is_some() {
        tabs::add_to_group(&tab, surviving).await?;
    }
    let others: Vec<_> = strip.iter().filter(|other| other.id != id).collect();
    let index = with(|worker| home.index_among(&others, |tab| worker.owner(tab).is_some()));
    chrome::run("tabs.move", (id, json!({ "index": index }))).await?;
    match (&home.group, surviving) {
        (Some(group), None) => recreate(group, &tab).await,
        _ => Ok(()),
    }
}

/// A group vanishes with its last tab.
async fn recreate(group: &Group, tab: &ChromeTab) -> Result<(), RpcError> {
    let id = tabs::add_to_group(tab, None).await?;
    with(|worker| worker.durable.sessions.replace_home_group(group.id, id));
    // Collapsing the group of the active tab would make Chrome choose another.
    let collapsed = group.collapsed && !tab.active;
    tabs::style_group(
        id,
        json!({ "title": group.title, "color": group.color, "collapsed": collapsed }),
    )
    .await
}

fn is_restored_handoff(session: &SessionId, tab: &ChromeTab, group: &Group) -> bool {
    with(|worker| {
        let is_in_use =
            worker.durable.sessions.all_tabs().any(|(_, tab)| tab.group == Some(group.id));
        !is_in_use && worker.handoffs.matches(session, &group.title, &origin(&tab.url))
    })
}

pub fn origin(url: &str) -> String {
    web_sys::Url::new(url).map(|url| url.origin()).unwrap_or_default()
}
