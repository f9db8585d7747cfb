//! What the user sees of the worker, the toolbar badge and the popup, and what they ask of it.

use std::cell::RefCell;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::link::ToHost;
use tabwire_protocol::text::prefix;
use tabwire_protocol::{ErrorKind, RpcError, SessionId};
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::spawn_local;

use super::{Worker, approvals, control, outbox, presence, update, warn_on_error, with};
use crate::chrome::runtime::{self, Port, listener};
use crate::chrome::{self, from_js, tabs, to_js};
use crate::popup::model::{LinkStatus, Request, Session, Status, Tab};
use crate::state::holds::Hold;
use crate::state::strip::ChromeTab;

const MAX_SHOWN_BYTES: usize = 300;

#[derive(Default)]
struct Shown {
    link: LinkStatus,
    complaint: Option<String>,
    badge: Option<(String, &'static str)>,
    has_questions: bool,
    popups: Vec<Port>,
    sent: Option<Status>,
}

#[derive(Deserialize)]
struct Sender {
    url: String,
    tab: Option<ChromeTab>,
}

thread_local! {
    static SHOWN: RefCell<Shown> = RefCell::default();
}

pub fn set_link(link: LinkStatus) {
    SHOWN.with_borrow_mut(|shown| shown.link = link);
    publish();
}

pub fn complain(cause: String) {
    SHOWN.with_borrow_mut(|shown| (shown.complaint, shown.sent) = (Some(cause), None));
    publish();
}

pub async fn open_popup() {
    warn_on_error(chrome::run("action.openPopup", [(); 0]).await);
}

pub fn on_popup_connected(port: Port) {
    // What follows is for the user alone, so only the popup is heard, and not in a session's tab.
    let is_users = |sender: Sender| {
        sender.url == runtime::url("popup.html")
            && sender.tab.is_none_or(|tab| with(|worker| worker.owner(tab.id)).is_none())
    };
    if !from_js(port.sender()).is_ok_and(is_users) {
        return;
    }
    port.on_message().add_listener(&listener(|request| {
        let Ok(request) = from_js(request) else { return };
        SHOWN.with_borrow_mut(|shown| shown.complaint = None);
        spawn_local(async {
            carry_out(request).await.unwrap_or_else(|cause| complain(cause.to_string()));
            publish();
        });
    }));
    port.on_disconnect().add_listener(&listener(|closed| {
        SHOWN.with_borrow_mut(|shown| {
            shown.popups.retain(|port| *AsRef::<JsValue>::as_ref(port) != closed)
        });
    }));
    SHOWN.with_borrow_mut(|shown| {
        shown.popups.push(port);
        shown.sent = None;
    });
    publish();
}

pub fn publish() {
    show_badge();
    if SHOWN.with_borrow(|shown| shown.popups.is_empty()) {
        return;
    }
    spawn_local(async {
        let open = tabs::all().await.unwrap_or_default();
        SHOWN.with_borrow_mut(|shown| {
            let status = with(|worker| describe(worker, shown, &open));
            if shown.sent.as_ref() != Some(&status) {
                shown.popups.retain(|popup| popup.post(&to_js(&status)).is_ok());
                shown.sent = Some(status);
            }
        });
    });
}

async fn carry_out(request: Request) -> Result<(), RpcError> {
    match request {
        Request::PauseAll(is_paused) => control::pause_all(is_paused).await,
        Request::Hold(session, hold) => control::hold(&session, hold).await?,
        Request::Share(session) => control::share(session).await?,
        Request::Unshare => update(|worker| worker.durable.offered = None),
        Request::HandBack(tab) => presence::hand_back(tab),
        Request::Show(tab) => control::show(tab).await?,
        Request::Answer(id, answer) => approvals::answer(&id, answer),
        Request::Edit(edit) if SHOWN.with_borrow(|shown| shown.link == LinkStatus::Connected) => {
            outbox::send_now(ToHost::EditPolicy(edit));
        }
        Request::Edit(_) => {
            return Err(RpcError::new(
                ErrorKind::Browser,
                "The change was not saved: there is no host.",
            ));
        }
    }
    Ok(())
}

fn show_badge() {
    const RED: &str = "#c5221f";
    const AMBER: &str = "#f9ab00";
    let (questions, is_paused, is_closed) = with(|Worker { durable, questions, .. }| {
        let is_held = durable.holds.ids().any(|id| durable.holds.get(id) == Some(Hold::Paused));
        let is_closed = durable.limits.standing().is_some_and(Result::is_err);
        (questions.open().count(), durable.is_paused || is_held, is_closed)
    });
    SHOWN.with_borrow_mut(|shown| {
        if std::mem::replace(&mut shown.has_questions, questions > 0) && questions == 0 {
            approvals::withdraw_notification();
        }
        let badge = match shown.link {
            _ if questions > 0 => (questions.to_string(), AMBER),
            LinkStatus::Broken(_) => ("!".to_owned(), RED),
            _ if is_closed => ("!".to_owned(), RED),
            _ => ((if is_paused { "II" } else { "" }).to_owned(), AMBER),
        };
        if shown.badge.replace(badge.clone()).as_ref() != Some(&badge) {
            spawn_local(async move {
                let (text, color) = (json!({ "text": badge.0 }), json!({ "color": badge.1 }));
                warn_on_error(chrome::run("action.setBadgeText", (text,)).await);
                warn_on_error(chrome::run("action.setBadgeBackgroundColor", (color,)).await);
            });
        }
    });
}

fn describe(worker: &Worker, shown: &Shown, open: &[ChromeTab]) -> Status {
    let Worker { durable, activity, questions, recent, .. } = worker;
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
        tabs: (durable.sessions.tabs_of(id))
            .filter_map(|(id, owned)| {
                let (title, url) = tab(id).map(|tab| (short(&tab.title), short(&tab.url)))?;
                Some(Tab {
                    id,
                    title,
                    url,
                    is_claimed: owned.is_claimed(),
                    is_taken_over: owned.is_taken_over,
                })
            })
            .collect(),
        actions: recent.of(id),
    };
    Status {
        link: shown.link.clone(),
        is_paused: durable.is_paused,
        questions: questions.open().map(|open| (open.clone(), name(&open.session))).collect(),
        sessions: ids.into_iter().map(session).collect(),
        policy: durable.limits.standing().cloned(),
        offered: durable.offered.as_ref().and_then(|(id, _)| Some(short(&tab(*id)?.title))),
        complaint: shown.complaint.clone(),
    }
}
