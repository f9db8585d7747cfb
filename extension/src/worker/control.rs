//! The user's hand on a session: pause, stop, share a tab, and take one over.

use futures_util::future::join_all;
use serde_json::json;
use tabwire_protocol::policy::Verdict;
use tabwire_protocol::watch::LendTab;
use tabwire_protocol::{RpcError, SessionId, TabId};

use super::policy::{fence, known};
use super::{approvals, claim, debugger, finalize, persist, presence, update, with};
use crate::chrome::{self, tabs};
use crate::state::holds::Hold;
use crate::state::questions::Subject;

pub async fn hold(session: &SessionId, hold: Option<Hold>) -> Result<(), RpcError> {
    update(|worker| worker.durable.holds.set(session, hold));
    match hold {
        None => {}
        Some(Hold::Paused) => cut_off(Some(session)).await,
        Some(Hold::Stopped) => {
            update(|worker| worker.questions.withdraw(|open| open.session == *session));
            cut_off(Some(session)).await;
            finalize::release_all(session).await?;
        }
    }
    persist::save().await
}

pub async fn pause_all(is_paused: bool) {
    update(|worker| worker.durable.is_paused = is_paused);
    if is_paused {
        cut_off(None).await;
    }
}

/// Gives the tab in front to a session, or else offers it to whichever claims it. That counts as approval.
pub async fn share(session: Option<SessionId>) -> Result<(), RpcError> {
    let id = tabs::in_front().await?.id;
    let tab = claim::claimable(id).await?;
    let Some(session) = session else {
        let anyone = SessionId::default();
        if let Verdict::Deny(refusal) = with(|worker| worker.verdict_on(&anyone, &tab)) {
            return Err(refusal);
        }
        update(|worker| worker.durable.offered = Some((id, claim::origin(&tab.url))));
        return Ok(());
    };
    let current = update(|worker| {
        worker.durable.offered = Some((id, claim::origin(&tab.url)));
        let current = worker.durable.sessions.current(&session);
        current.filter(|current| worker.owner(*current).is_some())
    });
    let claimed = claim::claim(&session, id, Default::default()).await;
    update(|worker| {
        worker.durable.offered = None;
        // An agent in the middle of its work would send its next navigation to the user's tab.
        if current.is_some() {
            worker.durable.sessions.set_current(&session, current);
        }
    });
    claimed.map(drop)
}

pub async fn show(tab: TabId) -> Result<(), RpcError> {
    with(|worker| worker.focus.note_users_wish(tab, crate::time::now()));
    tabs::update(tab, json!({ "active": true })).await?;
    chrome::run("windows.update", (tabs::get(tab).await?.window_id, json!({ "focused": true })))
        .await
}

/// While the user has the tab, the session is paused, so it cannot watch what they type.
pub async fn lend(session: &SessionId, call: LendTab) -> Result<(), RpcError> {
    let tab = call.tab_id;
    let Some(message) = call.message else {
        update(|worker| {
            worker.questions.withdraw(|open| {
                open.session == *session
                    && matches!(open.subject, Subject::Help(lent, _) if lent == tab)
            });
        });
        return Ok(());
    };
    with(|worker| worker.permit(session, tab))?;
    let asking = approvals::ask(session, Subject::Help(tab, message), call.timeout_ms);
    let letting_go = async {
        presence::sync();
        debugger::cut_off(tab, "paused").await;
        known::note_users_tab(tab);
        fence::settle_soon();
    };
    // Continue is a yes to the site that they have signed in to.
    let asked = futures_util::future::join(asking, letting_go).await.0;
    asked.inspect(|()| known::approve_shown(session, tab)).map(|()| presence::hand_back(tab))
}

/// Detaching is the one sure way to end all that a client has set up: scripts, interception, events.
async fn cut_off(session: Option<&SessionId>) {
    let tabs: Vec<_> = with(|worker| {
        let tabs = worker.durable.sessions.all_tabs();
        let meant =
            tabs.filter(|(_, owned)| session.is_none_or(|session| owned.session == *session));
        meant.map(|(tab, _)| tab).collect()
    });
    join_all(tabs.into_iter().map(|tab| debugger::cut_off(tab, "paused"))).await;
}
