//! Making and listing tabs, and keeping the record true as the user and Chrome change them.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::methods::{Tab, UserTab};
use tabwire_protocol::policy::cdp::{HIDDEN_TITLE, HIDDEN_URL};
use tabwire_protocol::watch::TabNews;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use wasm_bindgen_futures::spawn_local;

use super::policy::models::listed_tab;
use super::{claim, debugger, groups, locks, persist, presence, update, warn_on_error, with};
use crate::chrome::tabs::{self, Window};
use crate::chrome::{self, runtime};
use crate::state::sessions::{Origin, OwnedTab};
use crate::state::strip::ChromeTab;
use crate::state::{GroupId, WindowId};
use crate::time;

const MAX_LISTED_TABS: usize = 1000;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    group_id: Option<GroupId>,
    status: Option<String>,
    url: Option<String>,
}

pub async fn create(session: &SessionId) -> Result<Tab, RpcError> {
    let _turn = locks::layout(session).await;
    with(|worker| {
        worker.require_active(session).and_then(|()| worker.durable.sessions.open(session))
    })?;
    let tab = open_blank(session).await?;
    with(|worker| {
        worker.durable.sessions.add_tab(session, tab.id, Origin::Made)?;
        worker.durable.sessions.set_current(session, Some(tab.id));
        worker.pages.of(tab.id).top = Some(String::new());
        Ok::<_, RpcError>(())
    })?;
    groups::join(session, &tab, None).await;
    if let Err(error) = persist::save().await {
        warn_on_error(chrome::run("tabs.remove", (tab.id,)).await);
        return Err(error);
    }
    Ok(Tab { id: tab.id, title: String::new(), url: String::new(), active: true })
}

/// The agent loop, which `is_inner`, reports the whole URL of a page that the session can read.
pub async fn list(session: &SessionId, is_inner: bool) -> Result<Vec<Tab>, RpcError> {
    let _turn = locks::layout(session).await;
    let own: Vec<_> =
        with(|worker| worker.durable.sessions.tabs_of(session).map(|(id, _)| id).collect());
    let opening: Vec<_> =
        own.iter().copied().filter(|tab| debugger::opening::is_opening(*tab)).collect();
    let mut tabs = tabs::among(own).await?;
    let current = with(|worker| {
        tabs.retain(|tab| worker.durable.sessions.require(session, tab.id).is_ok());
        worker.durable.sessions.current(session)
    });
    let current =
        tabs.iter().find(|tab| Some(tab.id) == current).or(tabs.first()).map(|tab| tab.id);
    let describe = |tab: ChromeTab| {
        let (title, url) = match with(|worker| worker.may_list(session, &tab)) {
            true if opening.contains(&tab.id) => Default::default(),
            true => (tab.title, tab.url),
            false => (HIDDEN_TITLE.to_owned(), HIDDEN_URL.to_owned()),
        };
        Tab { id: tab.id, active: Some(tab.id) == current, title, url }
    };
    let listed = |tab| match is_inner && with(|worker| worker.verdict_on(session, &tab).is_open()) {
        true => tab,
        false => listed_tab(session, tab),
    };
    Ok(tabs.into_iter().map(listed).map(describe).collect())
}

pub async fn list_all(session: &SessionId) -> Result<Vec<UserTab>, RpcError> {
    let mut tabs = tabs::all().await?;
    tabs.retain(|tab| {
        with(|worker| worker.may_list(session, tab)) || claim::is_offered_to(session, tab)
    });
    let groups = tabs::groups(json!({})).await;
    tabs.sort_by(|a, b| b.last_accessed.unwrap_or(0.0).total_cmp(&a.last_accessed.unwrap_or(0.0)));
    let filled = |text: String| (!text.is_empty()).then_some(text);
    let describe = |tab: ChromeTab| UserTab {
        id: tab.id,
        shared: claim::is_offered_to(session, &tab).then_some(true),
        title: filled(tab.title),
        url: filled(tab.url),
        last_opened: tab.last_accessed.and_then(time::iso),
        tab_group: groups
            .iter()
            .find(|group| Some(group.id) == tab.group_id)
            .and_then(|group| filled(group.title.clone())),
    };
    Ok(tabs
        .into_iter()
        .take(MAX_LISTED_TABS)
        .map(|tab| describe(listed_tab(session, tab)))
        .collect())
}

/// Takes a tab out of its session and leaves it where it is.
pub async fn let_go(tab: TabId) -> Result<(), RpcError> {
    disown(tab);
    warn_on_error(super::policy::fence::settle().await);
    debugger::detach(tab).await
}

/// Catches up with what happened while the worker was not running.
pub async fn reconcile() {
    for session in with(|worker| worker.durable.sessions.ids().cloned().collect::<Vec<_>>()) {
        let _turn = locks::layout(&session).await;
        warn_on_error(drop_strays(&session).await);
    }
}

/// Lets go of the tabs that have closed or left their group, and returns all open tabs.
/// The layout turn must be held.
pub async fn drop_strays(session: &SessionId) -> Result<Vec<ChromeTab>, RpcError> {
    let recorded: Vec<_> = with(|worker| {
        worker.durable.sessions.tabs_of(session).map(|(id, tab)| (id, tab.group)).collect()
    });
    let open = tabs::all().await?;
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
    let Some(owned) = with(|worker| worker.durable.sessions.tab(tab).cloned()) else { return };
    if let Some(status) = change.status {
        with(|worker| worker.activity.set_loading(tab, status == "loading", time::now()));
    }
    if change.url.is_some() {
        presence::on_moved(tab);
    }
    // Our own pages can use all of our APIs, so a client that ran in one could reach any tab.
    if change.url.is_some_and(|url| url.starts_with(&runtime::url(""))) {
        return spawn_local(async move {
            warn_on_error(let_go(tab).await);
            // The client may have had a script put into each new document.
            warn_on_error(chrome::run("tabs.reload", (tab,)).await);
        });
    }
    if change.group_id.is_some_and(|group| Some(group) != owned.group) {
        spawn_local(async move {
            // Our own moves raise this too. By our turn, they are over and on record.
            let _turn = locks::layout(&owned.session).await;
            let group =
                with(|worker| worker.durable.sessions.tab(tab).and_then(|owned| owned.group));
            if let Some(now) = tabs::get(tab).await.ok().filter(|now| now.group_id != group) {
                follow_regrouping(&now).await;
            }
        });
    }
}

/// The user takes a tab by dragging it, which selects it, or by removing it from its group.
/// One that goes to another group unselected was filed by an extension, and stays the session's.
async fn follow_regrouping(tab: &ChromeTab) {
    let Some(group) = with(|worker| worker.durable.sessions.tab(tab.id).map(|it| it.group)) else {
        return;
    };
    let is_dragged = tab.highlighted
        && chrome::call::<Window>("windows.get", (tab.window_id,)).await.is_ok_and(|it| it.focused);
    if is_dragged || (tab.group_id.is_none() && group.is_some()) {
        return warn_on_error(let_go(tab.id).await);
    }
    update(|worker| worker.durable.sessions.tab_mut(tab.id).map(|owned| owned.group = None));
}

pub fn on_removed(tab: TabId) {
    with(|worker| {
        worker.focus.forget_tab(tab);
        let sessions = &mut worker.durable.sessions;
        let Some(OwnedTab { session, opener: Some(opener), .. }) = sessions.tab(tab).cloned()
        else {
            return;
        };
        if sessions.current(&session) == Some(tab) && sessions.require(&session, opener).is_ok() {
            sessions.set_current(&session, Some(opener));
        }
        worker.durable.downloads.popup_closed(tab, opener, time::now());
    });
    if let Some(session) = with(|worker| worker.owner(tab)) {
        debugger::watch::tell(&session, &TabNews::Closed { tab });
        debugger::on_lost(tab, "target_closed");
        disown(tab);
    }
    with(|worker| {
        worker.pages.forget(tab);
        worker.presence.forget_closed(tab);
        worker.durable.limits.release_grants(|_, holder| holder == tab);
    });
}

fn disown(tab: TabId) {
    update(|worker| {
        worker.questions.withdraw(|open| open.subject.tab() == Some(tab));
        worker.durable.disown(tab)
    });
}

pub fn on_replaced(old: TabId, new: TabId) {
    debugger::on_lost(old, "target_closed");
    update(|worker| {
        worker.pages.of(new).top = worker.pages.of(old).top.take();
        worker.pages.forget(old);
        worker.presence.forget_closed(old);
        worker.durable.sessions.replace_tab(old, new);
    });
}

pub async fn open_blank(session: &SessionId) -> Result<ChromeTab, RpcError> {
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
async fn choose_window(session: &SessionId) -> Result<Option<WindowId>, RpcError> {
    let mut windows = tabs::windows().await?;
    windows.retain(Window::is_ordinary);
    let is_ours =
        |tab: &ChromeTab| with(|worker| worker.durable.sessions.require(session, tab.id).is_ok());
    if let Some(window) = windows.iter().find(|window| window.tabs.iter().any(is_ours)) {
        return Ok(Some(window.id));
    }
    let filter = json!({ "windowTypes": ["normal"] });
    let last: Option<Window> = chrome::call("windows.getLastFocused", (filter,)).await.ok();
    Ok(last.filter(Window::is_ordinary).as_ref().or(windows.first()).map(|window| window.id))
}
