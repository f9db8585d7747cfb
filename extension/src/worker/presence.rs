//! Notices when the user types or clicks in a session's tab, which makes that tab theirs.
//!
//! Only a tab in front can get their input, so the others cost nothing.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::TabId;
use tabwire_protocol::watch::TabNews;
use wasm_bindgen_futures::spawn_local;

use super::policy::navigation::Navigation;
use super::{Worker, debugger, diversion, status, update, wake_waiters, with};
use crate::chrome::scripting::Script;
use crate::chrome::{self, Opaque, tabs};
use crate::state::Millis;
use crate::state::pages::TOP;
use crate::state::presence::{Input, is_users_transition};
use crate::state::questions::Subject;
use crate::state::strip::ChromeTab;
use crate::time;

/// A frame that hangs must not hold up the tab.
const SCRIPT_MS: u32 = 1_000;

/// How long the script's knowledge of a client's action, and of the user's other work, is fresh.
const ORDER_TIME: Millis = 1_000.0;

/// A message from `watchUser`.
#[derive(Deserialize)]
pub struct Report {
    at: Millis,
    input: Option<Input>,
    request: Option<Opaque>,
    #[serde(default)]
    url: String,
}

#[derive(Deserialize)]
pub struct Sender {
    tab: Option<ChromeTab>,
    #[serde(default)]
    origin: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    was_just_used: bool,
    hides_input: bool,
}

impl Worker {
    pub(super) fn is_taken_over(&self, tab: TabId) -> bool {
        self.durable.sessions.tab(tab).is_some_and(|owned| owned.is_taken_over)
    }

    /// Whether a client has given the tab input since the user last did, and only just.
    pub(super) fn has_client_acted_last(&self, tab: TabId) -> bool {
        let now = time::now();
        let users = self.presence.get(tab).and_then(|tab| tab.last_input);
        self.activity.has_gesture(tab, now)
            && users.is_none_or(|at| self.activity.time_since_gesture(tab, now) < now - at)
    }
}

/// Starts and stops watching, as tabs come to the front and join or leave sessions.
pub fn sync() {
    let now = time::now();
    let (mut changes, mut lent, mut resting) = (Vec::new(), Vec::new(), Vec::new());
    with(|Worker { durable, presence, questions, activity, .. }| {
        let gone: Vec<_> =
            presence.watched().filter(|tab| durable.sessions.tab(*tab).is_none()).collect();
        for tab in gone {
            presence.forget(tab);
            changes.push((tab, false));
        }
        for (tab, owned) in durable.sessions.all_tabs() {
            let is_active = presence.is_active(tab);
            let state = presence.of(tab);
            changes.extend(state.want(is_active || owned.is_taken_over, now).map(|is| (tab, is)));
            let is_over = |since: &mut Millis| !activity.has_call(tab) && now - *since > 100.0;
            resting.extend(state.acting_since.take_if(is_over).map(|_| tab));
            let is_lent = || {
                questions
                    .open()
                    .any(|open| matches!(open.subject, Subject::Help(it, _) if it == tab))
            };
            if is_active && !owned.is_taken_over && is_lent() {
                lent.push(tab);
            }
        }
    });
    for (tab, is_watched) in changes {
        if is_watched { inject(tab) } else { order_soon(tab, "stop") }
    }
    resting.into_iter().for_each(|tab| order_soon(tab, "rest"));
    lent.into_iter().for_each(take_over);
}

pub fn on_report(report: Report, sender: Sender) {
    let Some(tab) = sender.tab.map(|tab| tab.id) else { return };
    if !with(|worker| worker.presence.is_watched(tab)) {
        return order_soon(tab, "stop");
    }
    if let Some(request) = report.request.and_then(|request| request.read().ok()) {
        if super::claim::origin(&report.url) == sender.origin || !diversion::needs_origin(&request)
        {
            diversion::carry_out(tab, &report.url, request);
        }
        return;
    }
    let Some(input) = report.input else { return };
    let is_users = with(|worker| match input {
        // Keys, clicks and scripts all lead to edits, so these cannot be counted.
        Input::Edit => !worker.has_client_acted_last(tab),
        _ => !worker.presence.of(tab).take_sent(input, report.at),
    });
    if is_users {
        note_input(tab);
    }
}

pub fn on_committed(navigation: &Navigation) {
    let tab = navigation.tab_id;
    if !with(|worker| worker.presence.is_watched(tab)) {
        return;
    }
    // The new document has yet to hear that a client acts.
    with(|worker| worker.presence.of(tab).acting_since.as_mut().map(|since| *since = 0.0));
    if navigation.frame_id != TOP || !navigation.is_shown() {
        let is_users = vec![json!(with(|worker| worker.is_taken_over(tab)))];
        let injecting = Script::WatchUser.run::<Found>(tab, Some(navigation.frame_id), is_users);
        return spawn_local(async { drop(injecting.await) });
    }
    let is_users = with(|worker| {
        worker.presence.of(tab).may_hold_input = false;
        let kind = navigation.transition_type.as_deref().unwrap_or_default();
        let has_gesture = worker.activity.has_gesture(tab, time::now());
        is_users_transition(kind, &navigation.transition_qualifiers, has_gesture)
    });
    if is_users {
        note_input(tab);
    }
    note_move(tab);
    inject(tab);
}

/// The tab's URL has changed, with or without a new document.
pub fn on_moved(tab: TabId) {
    if with(|worker| worker.is_taken_over(tab) && !worker.has_client_acted_last(tab)) {
        note_move(tab);
    }
}

/// The user gives the tab back to its session.
pub fn hand_back(tab: TabId) {
    update(|worker| {
        worker.durable.hand_back(tab);
        let state = worker.presence.of(tab);
        (state.last_input, state.may_hold_input) = (None, false);
    });
    order_soon(tab, "update");
}

/// Tells the script in a watched tab that the input to come is a client's.
pub async fn announce_action(tab: TabId) {
    let now = time::now();
    let is_known = with(|worker| {
        let state = worker.presence.of(tab);
        !state.is_watched || state.acting_since.is_some_and(|since| now - since < ORDER_TIME)
    });
    if !is_known {
        let is_busy = diversion::is_user_busy().await;
        with(|worker| worker.presence.of(tab).acting_since = Some(time::now()));
        order(tab, "act", is_busy).await;
    }
}

fn note_input(tab: TabId) {
    let session = with(|worker| {
        let state = worker.presence.of(tab);
        (state.last_input, state.acting_since) = (Some(time::now()), None);
        worker.owner(tab)
    });
    take_over(tab);
    order_soon(tab, "user");
    wake_waiters();
    if let Some(session) = session {
        debugger::watch::tell(&session, &TabNews::UserInput { tab });
    }
}

fn take_over(tab: TabId) {
    if !with(|worker| worker.is_taken_over(tab)) {
        update(|worker| worker.durable.sessions.tab_mut(tab).map(|tab| tab.is_taken_over = true));
        order_soon(tab, "update");
        status::publish();
    }
}

fn note_move(tab: TabId) {
    update(|worker| {
        worker.durable.sessions.tab_mut(tab).map(|tab| tab.has_moved = tab.is_taken_over)
    });
}

fn inject(tab: TabId) {
    let (is_users, had_gesture) = with(|worker| {
        worker.presence.of(tab).injections += 1;
        (worker.is_taken_over(tab), worker.activity.has_gesture(tab, time::now()))
    });
    spawn_local(async move {
        let injecting = Script::WatchUser.run::<Found>(tab, None, vec![json!(is_users)]);
        let frames = time::within(SCRIPT_MS, injecting).await;
        let is_deaf = match &frames {
            Some(Ok(frames)) => frames.iter().any(|found| found.hides_input),
            // No content script enters a blank page, into which a client may have written a form.
            Some(Err(_)) => tabs::get(tab).await.is_ok_and(|tab| tab.is_written_blank()),
            None => false,
        };
        // They may have been typing there before the tab was claimed.
        let was_used = frames.into_iter().flatten().flatten().any(|found| found.was_just_used);
        with(|Worker { presence, focus, .. }| {
            let state = presence.of(tab);
            state.injections = state.injections.saturating_sub(1);
            state.may_hold_input |=
                is_deaf && focus.is_in_front(tab, None) && !focus.was_raised_by_client(tab);
            if was_used && !had_gesture {
                state.last_input.get_or_insert(time::now());
            }
        });
        wake_waiters();
    });
}

fn order_soon(tab: TabId, step: &'static str) {
    spawn_local(order(tab, step, false));
}

async fn order(tab: TabId, step: &str, is_busy: bool) {
    let is_users = with(|worker| worker.is_taken_over(tab));
    let order = json!({ "step": step, "isUsers": is_users, "isBusy": is_busy });
    // It fails where no script could enter.
    time::within(SCRIPT_MS, chrome::run("tabs.sendMessage", (tab, order))).await;
}
