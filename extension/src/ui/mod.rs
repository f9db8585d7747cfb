//! What the popup and the side panel share. Each is one function from the worker's [`Status`] to
//! views.

pub mod dom;
mod headline;
pub mod model;
mod port;
mod questions;
pub mod sessions;
mod sites;
mod steady;
mod writes;

use std::cell::{Cell, RefCell};

use tabwire_protocol::TabId;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlInputElement, HtmlSelectElement};

use self::dom::{View, view};
use self::model::Status;
pub use self::port::{call_host, send};
use crate::chrome::runtime::listener;

/// What tells the popup from the panel.
#[derive(Clone, Copy)]
pub struct Surface {
    pub page: fn(&Status) -> Vec<View>,
    /// Runs for each new worker too.
    pub on_connected: fn(),
    pub on_picture: fn(TabId, &str),
    pub after_redraw: fn(&Status),
}

thread_local! {
    static SURFACE: Cell<Option<Surface>> = Cell::default();
    static STATUS: RefCell<Option<Status>> = RefCell::default();
}

pub fn start(surface: Surface) {
    SURFACE.set(Some(surface));
    listen("click", "button[data-request]", |button, event| {
        if !steady::is_stray_click(button, event) {
            send_text(button.get_attribute(dom::REQUEST));
        }
    });
    listen("change", "input[data-request], select", |control, _| {
        send_text(match control.dyn_ref::<HtmlInputElement>() {
            Some(checkbox) if checkbox.checked() => control.get_attribute(dom::REQUEST),
            Some(_) => control.get_attribute(dom::CLEARED_REQUEST),
            None => control.dyn_ref().map(HtmlSelectElement::value),
        });
    });
    steady::start();
    questions::start();
    sites::start();
    writes::start();
    port::connect(surface);
}

/// The parts of both pages, with each one's own cards for the sessions.
pub fn page(status: &Status, card: impl Fn(&model::Session) -> View) -> Vec<View> {
    let cards = status.sessions.iter().take(sessions::MAX_SHOWN).map(card);
    let mut parts = vec![
        headline::headline(status),
        headline::complaint(status),
        questions::list(status),
        view("ul", "")
            .with_id("sessions")
            .with("aria-label", "Sessions")
            .catching_focus()
            .holding(cards),
        sessions::sharing(status),
        sites::section(status),
    ];
    parts.extend(writes::section(status).into_iter().chain(writes::stopped(status)));
    parts
}

/// For after a change to what only this page knows.
pub fn redraw() {
    let (Some(surface), Some(main)) = (SURFACE.get(), dom::find::<Element>("main")) else { return };
    STATUS.with_borrow(|status| {
        let Some(status) = status else { return };
        let views = (surface.page)(status);
        steady::around(|| {
            dom::fill(&main, &views);
            (surface.after_redraw)(status);
        });
    });
}

/// Calls `handle` for each event of this kind in an element that fits `selector`, with that element.
pub fn listen(kind: &str, selector: &'static str, handle: fn(&Element, &Event)) {
    let handle = listener(move |event| {
        let event: Event = event.unchecked_into();
        let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
        if let Some(element) = target.and_then(|target| target.closest(selector).ok()?) {
            handle(&element, &event);
        }
    });
    dom::document().map(|page| page.add_event_listener_with_callback(kind, handle.unchecked_ref()));
}

fn show(status: Status) {
    STATUS.set(Some(status));
    redraw();
}

fn send_text(request: Option<String>) {
    request.and_then(|text| serde_json::from_str(&text).ok()).inspect(send);
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
