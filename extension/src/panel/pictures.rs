//! The pictures of the sessions' tabs. The worker sends them only while the panel can be seen.

use std::cell::RefCell;
use std::collections::HashMap;

use tabwire_protocol::TabId;
use wasm_bindgen::JsCast;
use web_sys::Element;

use crate::chrome::runtime::listener;
use crate::ui::dom::{self, View, text, view};
use crate::ui::model::{Request, Status, Tab};
use crate::ui::{send, sessions};

thread_local! {
    /// Each tab's last picture, as a URL.
    static LAST: RefCell<HashMap<TabId, String>> = RefCell::default();
}

pub fn start() {
    let handle = listener(|_| request());
    dom::document().map(|page| {
        page.add_event_listener_with_callback("visibilitychange", handle.unchecked_ref())
    });
}

pub fn request() {
    send(&Request::WatchPictures(dom::document().is_some_and(|page| !page.hidden())));
}

/// The picture, and a note that shows when it is missing or not live.
pub fn image(tab: &Tab, is_active: bool) -> [View; 2] {
    let note = match (tab.is_live, is_active) {
        (true, _) => text("span", "note waiting", "Waiting for a picture"),
        (false, true) => text("span", "note", "Not live until the next step"),
        (false, false) => text("span", "note", "Not live while paused"),
    };
    let description = format!("Picture of {}", sessions::title(tab));
    [view("img", "").with_id(&id(tab.id)).with("alt", description), note.keyed("note")]
}

pub fn show(tab: TabId, base64: &str) {
    let url = format!("data:image/jpeg;base64,{base64}");
    dom::find::<Element>(&format!("#{}", id(tab))).map(|image| image.set_attribute("src", &url));
    LAST.with_borrow_mut(|last| last.insert(tab, url));
}

/// Gives new elements their pictures, and forgets those of the tabs that are not shown.
pub fn restore(status: &Status) {
    LAST.with_borrow_mut(|last| {
        let is_owned = |id| status.sessions.iter().any(|session| session.current == Some(id));
        last.retain(|tab, _| is_owned(*tab));
        for (tab, url) in last {
            let image = dom::find::<Element>(&format!("#{}:not([src])", id(*tab)));
            image.map(|image| image.set_attribute("src", url));
        }
    });
}

fn id(tab: TabId) -> String {
    format!("picture-{tab}")
}
