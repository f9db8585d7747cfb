//! Notices when the user types or clicks in a session's tab, which makes that tab theirs.
//!
//! Only a tab in front can get their input, so the others cost nothing.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tabwire_backend::state::Millis;
use tabwire_backend::state::pages::TOP;
use tabwire_backend::state::presence::{Input, is_users_transition};
use tabwire_backend::state::questions::Subject;
use tabwire_backend::state::strip::ChromeTab;
use tabwire_backend::{Draft, Payload, Runtime};
use tabwire_protocol::TabId;
use tabwire_protocol::cdp::ChromeError;
use tabwire_protocol::watch::TabEvent;

use super::state::{State, backend, read, write};
use super::{diversion, status};
use crate::chrome::scripting::ContentScript;
use crate::chrome::web_navigation::Navigation;
use crate::chrome::{self, Opaque, origin, tabs};
use crate::time::Chrome;

/// A frame that hangs must not hold up the tab.
const SCRIPT_MS: u32 = 1_000;

/// How long a page gets to say whether it holds a draft.
const DRAFT_MS: u32 = 3_000;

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

/// What `inspectDraft` is asked.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DraftQuestion {
    action: Draft,
    last_input: Option<Millis>,
    is_taken_over: bool,
}

/// What it says of one frame.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrameDraft {
    discards: bool,
    has_draft: bool,
}

/// Whether an action in any frame would discard unsent text in any. `None` if the page does not say.
pub async fn loses_draft(tab: TabId, action: Draft) -> Option<bool> {
    let question = read(|state| DraftQuestion {
        action,
        last_input: state.presence.last_input(tab),
        is_taken_over: state.is_taken_over(tab),
    });
    match Chrome::timeout(
        DRAFT_MS,
        ContentScript::InspectDraft.run::<FrameDraft>(tab, None, question),
    )
    .await?
    {
        Ok(frames) => Some(
            frames.iter().any(|frame| frame.discards) && frames.iter().any(|frame| frame.has_draft),
        ),
        Err(error) => error.is(ChromeError::ErrorPage).then_some(false),
    }
}

/// Starts and stops watching, as tabs come to the front and join or leave sessions.
pub fn sync() {
    let now = Chrome::now();
    let (mut changes, mut lent, mut resting) = (Vec::new(), Vec::new(), Vec::new());
    write(|State { durable, presence, questions, activity, .. }| {
        let gone: Vec<_> =
            presence.watched().filter(|tab| durable.sessions.tab(*tab).is_none()).collect();
        for tab in gone {
            presence.forget(tab);
            changes.push((tab, false));
        }
        for (tab, owned) in durable.sessions.all_tabs() {
            let is_active = presence.is_active(tab);
            let user = presence.of(tab);
            changes.extend(user.want(is_active || owned.is_taken_over, now).map(|is| (tab, is)));
            let is_over = |since: &mut Millis| !activity.has_call(tab) && now - *since > 100.0;
            resting.extend(user.acting_since.take_if(is_over).map(|_| tab));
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
    if !read(|state| state.presence.is_watched(tab)) {
        return order_soon(tab, "stop");
    }
    if let Some(request) = report.request.and_then(|request| request.read().ok()) {
        if origin(&report.url) == sender.origin || !diversion::needs_origin(&request) {
            diversion::carry_out(tab, &report.url, request);
        }
        return;
    }
    let Some(input) = report.input else { return };
    let is_users = write(|state| match input {
        // Keys, clicks and scripts all lead to edits, so these cannot be counted.
        Input::Edit => !state.has_client_acted_last(tab, Chrome::now()),
        _ => !state.presence.of(tab).take_sent(input, report.at),
    });
    if is_users {
        note_input(tab);
    }
}

pub fn on_committed(navigation: &Navigation) {
    let tab = navigation.tab_id;
    if !read(|state| state.presence.is_watched(tab)) {
        return;
    }
    // The new document has yet to hear that a client acts.
    write(|state| state.presence.of(tab).acting_since.as_mut().map(|since| *since = 0.0));
    if navigation.frame_id != TOP || !navigation.is_shown() {
        let is_users = read(|state| state.is_taken_over(tab));
        let injecting =
            ContentScript::WatchUser.run::<Found>(tab, Some(navigation.frame_id), is_users);
        return Chrome::spawn(async { drop(injecting.await) });
    }
    let is_users = write(|state| {
        state.presence.of(tab).may_hold_input = false;
        let kind = &navigation.transition_type;
        let has_gesture = state.activity.has_gesture(tab, Chrome::now());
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
    if read(|state| state.is_taken_over(tab) && !state.has_client_acted_last(tab, Chrome::now())) {
        note_move(tab);
    }
}

/// The user gives the tab back to its session.
pub fn hand_back(tab: TabId) {
    write(|state| {
        state.durable.hand_back(tab);
        let user = state.presence.of(tab);
        (user.last_input, user.may_hold_input) = (None, false);
    });
    backend().end_users_turn(tab);
    order_soon(tab, "update");
}

/// Tells the script in a watched tab that the input to come is a client's.
pub async fn announce_action(tab: TabId) {
    let now = Chrome::now();
    let is_known = write(|state| {
        let user = state.presence.of(tab);
        !user.is_watched || user.acting_since.is_some_and(|since| now - since < ORDER_TIME)
    });
    if !is_known {
        let is_busy = diversion::is_user_busy().await;
        write(|state| state.presence.of(tab).acting_since = Some(Chrome::now()));
        order(tab, "act", is_busy).await;
    }
}

fn note_input(tab: TabId) {
    let session = write(|state| {
        let user = state.presence.of(tab);
        (user.last_input, user.acting_since) = (Some(Chrome::now()), None);
        state.owner(tab)
    });
    take_over(tab);
    order_soon(tab, "user");
    if let Some(session) = session {
        backend().notify(Some(session), &TabEvent::<()>::UserInput { tab });
    }
}

pub fn take_over(tab: TabId) {
    backend().begin_users_turn(tab);
    if !read(|state| state.is_taken_over(tab)) {
        write(|state| state.durable.sessions.tab_mut(tab).map(|tab| tab.is_taken_over = true));
        order_soon(tab, "update");
        status::publish();
    }
}

fn note_move(tab: TabId) {
    write(|state| state.durable.sessions.tab_mut(tab).map(|tab| tab.has_moved = tab.is_taken_over));
}

fn inject(tab: TabId) {
    let (is_users, had_gesture) = write(|state| {
        state.presence.of(tab).injections += 1;
        (state.is_taken_over(tab), state.activity.has_gesture(tab, Chrome::now()))
    });
    Chrome::spawn(async move {
        let injecting = ContentScript::WatchUser.run::<Found>(tab, None, is_users);
        let frames = Chrome::timeout(SCRIPT_MS, injecting).await;
        let is_deaf = match &frames {
            Some(Ok(frames)) => frames.iter().any(|found| found.hides_input),
            // No content script enters a blank page, into which a client may have written a form.
            Some(Err(_)) => tabs::get(tab).await.is_ok_and(|tab| tab.is_written_blank()),
            None => false,
        };
        // They may have been typing there before the tab was claimed.
        let was_used = frames.into_iter().flatten().flatten().any(|found| found.was_just_used);
        write(|State { presence, browser, .. }| {
            let focus = &browser.focus;
            let user = presence.of(tab);
            user.injections = user.injections.saturating_sub(1);
            user.may_hold_input |=
                is_deaf && focus.is_in_front(tab, None) && !focus.was_raised_by_client(tab);
            if was_used && !had_gesture {
                user.last_input.get_or_insert(Chrome::now());
            }
        });
    });
}

fn order_soon(tab: TabId, step: &'static str) {
    Chrome::spawn(order(tab, step, false));
}

async fn order(tab: TabId, step: &str, is_busy: bool) {
    let is_users = read(|state| state.is_taken_over(tab));
    let order = json!({ "step": step, "isUsers": is_users, "isBusy": is_busy });
    // It fails where no script could enter.
    Chrome::timeout(SCRIPT_MS, chrome::run("tabs.sendMessage", (tab, order))).await;
}
