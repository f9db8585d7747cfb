//! Borrowing one of the user's tabs, and putting it back as it was.

use serde_json::json;
use tabwire_backend::Browser;
use tabwire_backend::policy::Verdict;
use tabwire_backend::state::questions::Subject;
use tabwire_backend::state::sessions::Origin;
use tabwire_backend::state::strip::{ChromeTab, Group, Home};
use tabwire_protocol::methods::{Tab, Timeout};
use tabwire_protocol::policy::{Hook, Site};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::state::{backend, read, write};
use super::{groups, known, persist, presence};
use crate::chrome::{self, origin, tabs};
use crate::time::Chrome;

pub async fn claim(session: &SessionId, id: TabId, timeout: Timeout) -> Result<Tab, RpcError> {
    let approved = claimable(id).await?;
    admit(session, &approved, timeout).await?;
    let _layout = backend().lock_layout(session).await;
    let tab = claimable(id).await?;
    read(|state| {
        state.require_active(session)?;
        if state.access(session).confirms(Hook::Claim) && origin(&tab.url) != origin(&approved.url)
        {
            let message = format!("Tab {id} went to another site while the user was asked");
            return Err(RpcError::new(ErrorKind::Blocked, message).with_hint("claim it again"));
        }
        state
            .verdict_on(session, id, &tab.url)
            .without_asking()
            .map_err(|cause| nameless(id, &cause))
    })?;
    let strip = tabs::in_window(tab.window_id).await?;
    let mut group = match tab.group_id {
        Some(group) => tabs::group(group).await,
        None => None,
    };
    let restored = group.take_if(|group| is_restored_handoff(session, &tab, group));

    let is_new = write(|state| {
        let sessions = &mut state.durable.sessions;
        let is_new = sessions.tab(id).is_none();
        // A session's group is no place to return to, even if the user dragged the tab there.
        group.take_if(|group| sessions.all_tabs().any(|(_, owned)| owned.group == Some(group.id)));
        sessions.add_tab(session, id, Origin::Claimed(Home::of(&tab, &strip, group)))?;
        sessions.set_current(session, Some(id));
        if let (Some(restored), None) = (&restored, sessions.name(session)) {
            sessions.rename(session, Some(&restored.title))?;
        }
        state.durable.take_back(id);
        state.durable.offered.take_if(|(offered, _)| *offered == id);
        state.pages.of(id).show(&tab.url);
        Ok::<_, RpcError>(is_new)
    })?;
    presence::sync();
    if is_new {
        groups::join(session, &tab, restored.map(|group| group.id)).await;
    }
    backend().announce_site(id);
    persist::save().await?;
    let (title, url) = read(|state| state.listed(session, tab.title, tab.url));
    Ok(Tab { id, title, url, active: true })
}

pub async fn claimable(id: TabId) -> Result<ChromeTab, RpcError> {
    let tab = tabs::get(id).await.map_err(|_| {
        RpcError::new(ErrorKind::NoSuchTab, format!("No tab with id: {id}."))
            .with_hint("take tabId from getUserTabs")
    })?;
    if tab.is_internal() {
        let message = format!("Chrome internal tab {id} cannot be claimed");
        return Err(RpcError::new(ErrorKind::PageRestricted, message)
            .with_hint("claim a tab that shows a web page, or use createTab"));
    }
    Ok(tab)
}

/// Whether the user has offered the tab, it is still on that site, and no list forbids it.
pub fn is_offered_to(session: &SessionId, tab: &ChromeTab) -> bool {
    read(|state| {
        state
            .durable
            .offered
            .as_ref()
            .is_some_and(|(id, site)| *id == tab.id && *site == origin(&tab.url))
            && !matches!(state.verdict_on(session, tab.id, &tab.url), Verdict::Deny(_))
    })
}

/// One answer of the user's covers both the site and the claim.
async fn admit(session: &SessionId, tab: &ChromeTab, timeout: Timeout) -> Result<(), RpcError> {
    known::note_users_tab(tab.id);
    let (verdict, is_own, confirms) = read(|state| {
        let is_own = state.owner(tab.id).as_ref() == Some(session);
        let mut access = state.access(session);
        if access.model.is_some_and(|model| model.approved.tabs.contains(&tab.id)) {
            access = access.without_model();
        }
        (state.verdict_on(session, tab.id, &tab.url), is_own, access.confirms(Hook::Claim))
    });
    let is_approved = is_own || is_offered_to(session, tab);
    let detail = format!("{} ({})", tab.title, origin(&tab.url));
    match verdict {
        Verdict::Deny(cause) => Err(nameless(tab.id, &cause)),
        Verdict::Ask(site) if is_own || !(is_approved || confirms) => {
            let asked =
                Chrome::ask_user(backend(), session, Subject::Visit(tab.id, site.into()), timeout)
                    .await;
            asked.map_err(|cause| nameless(tab.id, &cause))
        }
        verdict => {
            if !is_approved && confirms {
                backend().confirm(session, Hook::Claim, detail, timeout).await?;
            }
            write(|state| {
                let limits = &mut state.durable.limits;
                limits.approve_tab(session, tab.id);
                if let Some((level, site)) =
                    limits.swap_claim_level(session, None).zip(Site::parse(&tab.url))
                {
                    limits.choose_level(session, &site.into(), level);
                }
            });
            if let Verdict::Ask(site) = verdict {
                write(|state| state.durable.limits.approve_site(session, tab.id, site.into()));
            }
            Ok(())
        }
    }
}

/// An error that named the site would list the user's tabs for whoever tried each id.
fn nameless(tab: TabId, cause: &RpcError) -> RpcError {
    let (message, hint) = match cause.kind() {
        // Only a refusal by the lists names a site.
        ErrorKind::Blocked if cause.message().contains("://") => (
            format!(
                "Tab {tab} is on a site that the lists in [policy], or the session's own, put off limits"
            ),
            "the user can see and change them with `tabwire policy`",
        ),
        ErrorKind::Declined => {
            (format!("The user said no to claiming tab {tab}."), cause.hint().unwrap_or_default())
        }
        ErrorKind::Unanswered => (
            format!("The user has not answered in time whether tab {tab} may be claimed."),
            cause.hint().unwrap_or("claim it again"),
        ),
        _ => return cause.clone(),
    };
    RpcError::new(cause.kind(), message).with_hint(hint)
}

/// Gives a tab that has left its session its window, position, pin and group back.
pub async fn return_home(id: TabId, home: &Home) -> Result<(), RpcError> {
    chrome::run("tabs.ungroup", (id,)).await?;
    let tab = tabs::get(id).await?;
    // The user may have moved the whole group. The tab that they are looking at stays with them.
    if tab.window_id != home.window && !tab.active {
        let _ = tabs::move_to_end(id, home.window).await;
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
    let index = read(|state| home.index_among(&others, |tab| state.owner(tab).is_some()));
    chrome::run("tabs.move", (id, json!({ "index": index }))).await?;
    match (&home.group, surviving) {
        (Some(group), None) => recreate(group, &tab).await,
        _ => Ok(()),
    }
}

/// A group vanishes with its last tab.
async fn recreate(group: &Group, tab: &ChromeTab) -> Result<(), RpcError> {
    let id = tabs::add_to_group(tab, None).await?;
    write(|state| state.durable.sessions.replace_home_group(group.id, id));
    // Collapsing the group of the active tab would make Chrome choose another.
    let collapsed = group.collapsed && !tab.active;
    tabs::style_group(
        id,
        json!({ "title": group.title, "color": group.color, "collapsed": collapsed }),
    )
    .await
}

fn is_restored_handoff(session: &SessionId, tab: &ChromeTab, group: &Group) -> bool {
    read(|state| {
        let is_in_use =
            state.durable.sessions.all_tabs().any(|(_, tab)| tab.group == Some(group.id));
        !is_in_use && state.browser.handoffs.matches(session, &group.title, &origin(&tab.url))
    })
}
