//! The end of a turn, and the end of a task.

use futures_util::future::join_all;
use tabwire_protocol::methods::Keep;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::close::close_all;
use super::{claim, debugger, groups, locks, persist, tabs, update, with};
use crate::chrome::{self, tabs as chrome_tabs};
use crate::state::handoffs::Handoff;
use crate::state::sessions::{Fate, Origin};

/// Closing pages may open more. This many generations are followed.
const MAX_ROUNDS: usize = 4;

pub async fn end_turn(session: &SessionId) -> Result<(), RpcError> {
    let _turn = locks::layout(session).await;
    let owned = update(|worker| {
        worker.durable.sessions.set_current(session, None);
        worker.durable.sessions.tabs_of(session).map(|(id, _)| id).collect()
    });
    debugger::detach_all(owned).await.and(persist::save().await)
}

pub async fn finalize(session: &SessionId, keep: &[Keep]) -> Result<(), RpcError> {
    let _turn = locks::layout(session).await;
    let open = tabs::drop_strays(session).await?;
    let in_front: Vec<_> = open.iter().filter(|tab| tab.active).map(|tab| tab.id).collect();
    let mut outcome = Ok(());
    let mut settled = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let keep = if settled.is_empty() { keep } else { &[] };
        let mut plan = with(|worker| worker.durable.sessions.plan(session, keep, &in_front))?;
        plan.retain(|(tab, _)| !settled.contains(tab) && !is_handed_off_in(&settled, *tab));
        for (tab, fate) in plan.iter_mut().filter(|(_, fate)| *fate == Fate::Close) {
            if with(|worker| worker.presence.of(*tab).may_hold_input) {
                *fate = Fate::GiveBack;
            }
        }
        if plan.is_empty() {
            break;
        }
        settled.extend(plan.iter().map(|(tab, _)| *tab));
        outcome = outcome.and(carry_out(session, &plan).await);
    }
    wind_up(session);
    // A session with no tabs may be one whose handoff the browser has restored, still unclaimed.
    if !settled.is_empty() {
        outcome = outcome.and(record_handoff(session).await);
    }
    outcome.and(persist::save().await)
}

/// For when the user stops a session. No tab closes: they may want what is in it.
pub async fn release_all(session: &SessionId) -> Result<(), RpcError> {
    let _turn = locks::layout(session).await;
    let plan: Vec<_> = with(|worker| {
        worker.durable.sessions.tabs_of(session).rev().map(|(id, _)| (id, Fate::GiveBack)).collect()
    });
    let outcome = carry_out(session, &plan).await;
    wind_up(session);
    outcome.and(record_handoff(session).await)
}

fn wind_up(session: &SessionId) {
    update(|super::Worker { durable, questions, .. }| {
        questions.withdraw(|open| open.session == *session);
        let is_gone = |tab| durable.sessions.require(session, tab).is_err();
        durable.limits.release_grants(|holder, tab| holder == session && is_gone(tab));
        durable.sessions.end_if_empty(session);
    });
}

/// Notes the session's group on disk for as long as it has tabs that were handed off.
pub async fn record_handoff(session: &SessionId) -> Result<(), RpcError> {
    let handed_off: Vec<_> = with(|worker| {
        let tabs = worker.durable.sessions.tabs_of(session);
        tabs.filter(|(_, tab)| tab.is_handed_off).map(|(id, _)| id).collect()
    });
    let tabs = join_all(handed_off.into_iter().map(chrome_tabs::get)).await;
    let origins: Vec<_> = tabs.iter().flatten().map(|tab| claim::origin(&tab.url)).collect();
    let has_changed = with(|worker| {
        let title = worker.durable.sessions.title(session).to_owned();

        let handoff =
            (!origins.is_empty()).then(|| Handoff { session: session.clone(), title, origins });
        worker.handoffs.set(session, handoff)
    });
    if has_changed { persist::save_handoffs().await } else { Ok(()) }
}

/// A tab that Chrome gave a new id after an earlier round had kept it.
fn is_handed_off_in(settled: &[TabId], tab: TabId) -> bool {
    !settled.is_empty()
        && with(|worker| worker.durable.sessions.tab(tab).is_some_and(|tab| tab.is_handed_off))
}

/// One tab's failure does not stop the others. A tab that the user has closed is no failure.
async fn carry_out(session: &SessionId, plan: &[(TabId, Fate)]) -> Result<(), RpcError> {
    let with_fate =
        |wanted| plan.iter().filter(move |(_, fate)| *fate == wanted).map(|(tab, _)| *tab);
    let mut outcomes = close_all(session, with_fate(Fate::Close).collect()).await;
    outcomes.extend(join_all(with_fate(Fate::HandOff).map(|tab| hand_off(session, tab))).await);
    for tab in with_fate(Fate::Deliver).rev() {
        outcomes.push(tabs::let_go(tab).await.and(groups::deliver(tab).await));
    }
    for tab in with_fate(Fate::GiveBack) {
        outcomes.push(give_back(tab).await);
    }
    let mut failures = outcomes.into_iter().filter_map(Result::err);
    failures.find(|error| error.kind() != ErrorKind::NoSuchTab).map_or(Ok(()), Err)
}

/// Detaching is the one sure way to end all interception, a client's own included.
async fn hand_off(session: &SessionId, tab: TabId) -> Result<(), RpcError> {
    let was_attached = update(|worker| {
        worker.durable.sessions.tab_mut(tab).into_iter().for_each(|tab| tab.is_handed_off = true);
        worker.attachment(tab).is_some()
    });
    debugger::detach(tab).await?;
    if was_attached {
        // Scripts expect to find it attached. If the page forbids that, the next call says so.
        let _ = debugger::attach_bare(session, tab).await;
    }
    Ok(())
}

async fn give_back(tab: TabId) -> Result<(), RpcError> {
    let owned = with(|worker| worker.durable.sessions.tab(tab).cloned());
    let released = tabs::let_go(tab).await;
    match owned.filter(|owned| owned.group.is_some()).map(|owned| owned.origin) {
        Some(Origin::Claimed(home)) => released.and(claim::return_home(tab, &home).await),
        Some(Origin::Made) => released.and(chrome::run("tabs.ungroup", (tab,)).await),
        None => released,
    }
}
