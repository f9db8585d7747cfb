//! The toolbar popup: the state of the connection, and the way back from Cancel.

use serde::{Deserialize, Serialize};
use tabwire_protocol::VERSION;
use wasm_bindgen::prelude::*;
use web_sys::{Document, HtmlElement};

use crate::chrome::runtime::{self, listener};
use crate::chrome::{from_js, to_js};

/// What the worker tells the popup.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub link: LinkStatus,
    pub is_paused: bool,
    pub sessions: usize,
    pub tabs: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum LinkStatus {
    #[default]
    Connecting,
    Connected,
    /// With the cause and its fix.
    Broken(String),
}

/// What the popup tells the worker.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Resume,
}

#[wasm_bindgen(js_name = startPopup)]
pub fn start_popup() {
    let Some(document) = web_sys::window().and_then(|window| window.document()) else { return };
    set_text(&document, "version", VERSION);
    connect(document);
}

fn connect(document: Document) {
    let port = runtime::connect();
    if let Some(button) = element(&document, "resume") {
        let port = port.clone();
        let resume = listener(move |_| drop(port.post(&to_js(&Request::Resume))));
        button.set_onclick(Some(resume.unchecked_ref()));
    }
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
}

fn show(document: &Document, status: &Status) {
    let (tone, state, detail) = match &status.link {
        LinkStatus::Broken(advice) => ("bad", "Not connected", advice.clone()),
        _ if status.is_paused => {
            ("", "Paused", "You cancelled debugging. No agent can act until you resume.".to_owned())
        }
        LinkStatus::Connecting => ("", "Connecting…", String::new()),
        LinkStatus::Connected if status.sessions == 0 => {
            ("good", "Connected", "No agent is at work.".to_owned())
        }
        LinkStatus::Connected => {
            let (sessions, tabs) = (count(status.sessions, "session"), count(status.tabs, "tab"));
            ("good", "Connected", format!("{sessions} with {tabs}."))
        }
    };
    set_text(document, "state", state);
    set_text(document, "detail", &detail);
    element(document, "state").inspect(|state| state.set_class_name(tone));
    element(document, "resume").inspect(|button| button.set_hidden(!status.is_paused));
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn set_text(document: &Document, id: &str, text: &str) {
    element(document, id).inspect(|element| element.set_text_content(Some(text)));
}

fn element(document: &Document, id: &str) -> Option<HtmlElement> {
    document.get_element_by_id(id)?.dyn_into().ok()
}
