//! The toolbar popup: the connection, the agents at work, their questions, and the site policy.

mod dom;
pub mod model;
mod sites;
mod work;

use std::cell::RefCell;

use tabwire_protocol::VERSION;
use wasm_bindgen::prelude::*;
use web_sys::{Document, Element, Event, HtmlElement};

use self::dom::text;
use self::model::{LinkStatus, Request, Status};
use crate::chrome::runtime::{self, Port, listener};
use crate::chrome::{from_js, to_js};

const MAX_SESSIONS_SHOWN: usize = 50;

thread_local! {
    static PORT: RefCell<Option<Port>> = RefCell::default();
}

#[wasm_bindgen(js_name = startPopup)]
pub fn start_popup() {
    let Some(document) = web_sys::window().and_then(|window| window.document()) else { return };
    dom::fill(&document, "version", [text("span", "quiet", VERSION)]);
    listen(&document, "click", |document, target| {
        let request =
            target.get_attribute(dom::REQUEST).and_then(|text| serde_json::from_str(&text).ok());
        request.or_else(|| match target.id().as_str() {
            "pause" => Some(Request::PauseAll(true)),
            "resume" => Some(Request::PauseAll(false)),
            _ => sites::submitted(document, target).map(Request::Edit),
        })
    });
    listen(&document, "change", |_, target| sites::changed(target).map(Request::Edit));
    connect(document);
}

fn listen(document: &Document, kind: &str, read: fn(&Document, &Element) -> Option<Request>) {
    let page = document.clone();
    let handle = listener(move |event| {
        let target =
            event.unchecked_into::<Event>().target().and_then(|target| target.dyn_into().ok());
        if let Some(request) = target.and_then(|target| read(&page, &target)) {
            PORT.with_borrow(|port| port.as_ref().map(|port| port.post(&to_js(&request))));
        }
    });
    let _ = document.add_event_listener_with_callback(kind, handle.unchecked_ref());
}

fn connect(document: Document) {
    let port = runtime::connect();
    let shown_in = document.clone();
    port.on_message().add_listener(&listener(move |status| {
        if let Ok(status) = from_js(status) {
            show(&shown_in, &status);
        }
    }));
    // A stopped worker is started again by the next connection.
    port.on_disconnect().add_listener(&listener(move |_| {
        if runtime::last_error().is_none() {
            connect(document.clone());
        }
    }));
    PORT.set(Some(port));
}

fn show(document: &Document, status: &Status) {
    let (tone, state, detail) = headline(status);
    dom::fill(
        document,
        "headline",
        [text("p", &format!("state {tone}"), state), text("p", "quiet", detail)],
    );
    dom::fill(document, "complaint", status.complaint.iter().map(|cause| text("p", "bad", cause)));
    dom::fill(document, "questions", status.questions.iter().map(work::question));
    dom::fill(
        document,
        "sessions",
        status.sessions.iter().take(MAX_SESSIONS_SHOWN).map(work::session),
    );
    dom::fill(document, "sharing", work::sharing(status));
    sites::show(document, status.policy.as_ref());

    let (shown, hidden) = if status.is_paused { ("resume", "pause") } else { ("pause", "resume") };
    if let [Some(shown), Some(hidden)] =
        [shown, hidden].map(|id| dom::find::<HtmlElement>(document, id))
    {
        let had_focus =
            document.active_element().is_some_and(|focused| focused.id() == hidden.id());
        shown.set_hidden(false);
        hidden.set_hidden(true);
        let _ = had_focus.then(|| shown.focus());
    }
}

fn headline(status: &Status) -> (&'static str, &'static str, String) {
    let tabs = status.sessions.iter().map(|session| session.tabs.len()).sum();
    match (&status.link, &status.policy) {
        (LinkStatus::Broken(advice), _) => ("bad", "Not connected", advice.clone()),
        (_, Some(Err(fault))) => ("bad", "Access is closed", format!("Correct {fault}")),
        _ if status.is_paused => {
            ("warn", "Paused", "No agent can act or read until you resume.".into())
        }
        (LinkStatus::Connecting, _) => ("warn", "Connecting…", String::new()),
        _ if status.sessions.is_empty() => ("good", "Connected", "No agent is at work.".into()),
        _ => {
            let sessions = count(status.sessions.len(), "session");
            ("good", "Connected", format!("{sessions} with {}.", count(tabs, "tab")))
        }
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
