//! Lets unused tabs sleep, and detaches from the sessions that no one is connected to.

use std::collections::HashSet;

use gloo_timers::callback::Interval;
use tabwire_protocol::methods::{SessionSummary, SessionTab};
use wasm_bindgen_futures::spawn_local;

use super::{
    Worker, clipboard, debugger, diversion, focus, locks, policy, presence, status, warn_on_error,
    with,
};
use crate::state::attachment::Wakefulness;
use crate::time;

const SWEEP_MS: u32 = 500;

pub fn start() {
    Interval::new(SWEEP_MS, sweep).forget();
}

pub fn list_sessions() -> Vec<SessionSummary> {
    with(|Worker { durable, activity, .. }| {
        let summarize = |session| SessionSummary {
            id: Clone::clone(session),
            name: durable.sessions.title(session).to_owned(),
            connected: activity.is_connected(session),
            idle_ms: activity.idle_time(session, time::now()) as u64,
            tabs: (durable.sessions.tabs_of(session))
                .map(|(id, tab)| SessionTab {
                    id,
                    claimed: tab.is_claimed(),
                    handed_off: tab.is_handed_off,
                    taken_over: tab.is_taken_over,
                    attached: durable.attachments.contains_key(&id),
                })
                .collect(),
        };
        durable.sessions.ids().map(summarize).collect()
    })
}

fn sweep() {
    let now = time::now();
    let (mut to_rest, mut only_read, mut to_detach) = (Vec::new(), Vec::new(), Vec::new());
    with(|Worker { durable, activity, .. }| {
        for (&tab, attachment) in &durable.attachments {
            let owner = durable.sessions.tab(tab).map(|owned| &owned.session);
            if owner.is_some_and(|session| activity.may_detach(session, tab, now)) {
                to_detach.push(tab);
            } else if let Some(rest) = activity.rest_due(tab, now)
                && ![rest, Wakefulness::Asleep].contains(&attachment.wakefulness)
            {
                to_rest.push((tab, rest));
            } else if attachment.intercepts_choosers
                && !activity.has_call(tab)
                && !activity.has_gesture(tab, now)
            {
                only_read.push(tab);
            }
        }
        let sessions: HashSet<_> = durable.sessions.ids().collect();
        activity.retain(|tab| durable.sessions.tab(tab).is_some(), |id| sessions.contains(id));
    });
    if with(|worker| !worker.durable.attachments.is_empty()) {
        spawn_local(focus::check_for_other_program());
    }
    presence::sync();
    diversion::release_held();
    clipboard::forget_ended();
    locks::forget_unused();
    with(|worker| worker.questions.expire(now));
    policy::navigation::settle_newborns();
    policy::fence::settle_soon();
    status::publish();

    to_rest.into_iter().for_each(|(tab, rest)| debugger::rest(tab, rest));
    only_read.into_iter().for_each(debugger::release_choosers);
    if !to_detach.is_empty() {
        spawn_local(async { warn_on_error(debugger::detach_all(to_detach).await) });
    }
}
