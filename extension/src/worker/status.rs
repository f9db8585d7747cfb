//! What the user sees of the worker: the badge, the popup, the side panel and the system's notification.

use indexmap::IndexSet;
use serde_json::json;
use tabwire_backend::Runtime;
use tabwire_backend::state::holds::Hold;
use tabwire_backend::state::questions::Subject;
use tabwire_backend::state::strip::ChromeTab;
use tabwire_protocol::SessionId;
use tabwire_protocol::policy::WriteLevel;
use tabwire_protocol::text::prefix;

use super::pictures;
use super::state::{State, read, write};
use crate::chrome::{self, tabs, to_js};
use crate::time::Chrome;
use crate::ui::model::{LinkStatus, Session, Status, Tab};

const MAX_SHOWN_BYTES: usize = 300;
const NOTIFICATION: &str = "question";

pub fn set_link(link: LinkStatus) {
    write(|state| state.browser.shown.link = link);
    publish();
}

pub fn complain(cause: String) {
    write(|state| (state.browser.shown.complaint, state.browser.shown.sent) = (Some(cause), None));
    publish();
}

/// The toolbar's badge may be hidden behind the extensions menu, so the system says it too.
pub fn announce_question(subject: &Subject) {
    let title = match subject {
        Subject::Help(..) => "An agent needs you in one of its tabs",
        _ => "An agent asks for your approval",
    };
    let options = json!({
        "type": "basic",
        "iconUrl": "icon-128.png",
        "title": title,
        "message": "Answer in the tabwire popup or side panel.",
    });
    Chrome::spawn(async {
        drop(chrome::run("notifications.create", (NOTIFICATION, options)).await)
    });
    publish();
}

pub fn publish() {
    show_badge();
    if read(|state| state.browser.shown.popups.is_empty()) {
        return;
    }
    Chrome::spawn(async {
        let open = tabs::all().await.unwrap_or_default();
        write(|state| {
            let (status, shown) = (describe(state, &open), &mut state.browser.shown);
            if shown.sent.as_ref() != Some(&status) {
                shown.popups.retain(|popup| popup.post(&to_js(&status)).is_ok());
                shown.sent = Some(status);
            }
        });
    });
}

fn show_badge() {
    const RED: &str = "#c5221f";
    const AMBER: &str = "#f9ab00";
    write(|State { durable, questions, browser, .. }| {
        let (questions, shown) = (questions.open().count(), &mut browser.shown);
        if std::mem::replace(&mut shown.has_questions, questions > 0) && questions == 0 {
            Chrome::spawn(async {
                drop(chrome::run("notifications.clear", (NOTIFICATION,)).await)
            });
        }
        let is_held = durable.holds.ids().any(|id| durable.holds.get(id) == Some(Hold::Paused));
        let badge = match shown.link {
            _ if questions > 0 => (questions.to_string(), AMBER),
            LinkStatus::Broken(_) => ("!".to_owned(), RED),
            _ if durable.limits.policy().is_some_and(Result::is_err) => ("!".to_owned(), RED),
            _ => ((if durable.is_paused || is_held { "II" } else { "" }).to_owned(), AMBER),
        };
        if shown.badge.replace(badge.clone()).as_ref() != Some(&badge) {
            Chrome::spawn(async move {
                let (text, color) = (json!({ "text": badge.0 }), json!({ "color": badge.1 }));
                Chrome::warn_on_error(chrome::run("action.setBadgeText", (text,)).await);
                Chrome::warn_on_error(
                    chrome::run("action.setBadgeBackgroundColor", (color,)).await,
                );
            });
        }
    });
}

fn describe(state: &State, open: &[ChromeTab]) -> Status {
    let State { durable, activity, questions, recent, .. } = state;
    let shown = &state.browser.shown;
    let short = |text: &str| prefix(text, MAX_SHOWN_BYTES).to_owned();
    let name = |id: &SessionId| short(durable.sessions.name(id).unwrap_or(&id.0));
    let tab = |id| open.iter().find(|tab| tab.id == id);
    let with_tabs = durable.sessions.all_tabs().map(|(_, tab)| &tab.session);
    let connected = recent.ids().filter(|id| activity.is_connected(id));
    let mut ids: IndexSet<_> = with_tabs.chain(connected).chain(durable.holds.ids()).collect();
    // A card must not move from under the pointer when its session opens a tab or is stopped.
    ids.sort_by_cached_key(|id| recent.ids().position(|other| other == *id));
    let session = |id: &SessionId| Session {
        id: id.clone(),
        name: name(id),
        hold: durable.holds.get(id),
        is_connected: activity.is_connected(id),
        is_read_only: state.access(id).narrowing.writes == Some(WriteLevel::Deny),
        tabs: (durable.sessions.tabs_of(id))
            .filter_map(|(id, owned)| {
                let (title, url) = tab(id).map(|tab| (short(&tab.title), short(&tab.url)))?;
                Some(Tab {
                    id,
                    title,
                    url,
                    is_claimed: owned.is_claimed(),
                    is_taken_over: owned.is_taken_over,
                    is_live: state.attachment(id).is_some_and(|tab| tab.has_preview),
                })
            })
            .collect(),
        current: pictures::shown_tab(state, id),
        steps: recent.of(id).cloned().collect(),
        sites: durable.limits.approved_sites(id),
        uses_tools: recent.uses_tools(id),
    };
    Status {
        link: shown.link.clone(),
        is_paused: durable.is_paused,
        questions: questions.open().map(|open| (open.clone(), name(&open.session))).collect(),
        sessions: ids.into_iter().map(session).collect(),
        policy: durable.limits.policy().cloned(),
        offered: durable.offered.as_ref().and_then(|(id, _)| Some(short(&tab(*id)?.title))),
        stopped: state.writes.stopped().cloned().collect(),
        complaint: shown.complaint.clone(),
    }
}
