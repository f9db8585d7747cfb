//! The toolbar popup.

use tabwire_protocol::VERSION;
use wasm_bindgen::prelude::*;
use web_sys::Element;

use crate::ui::{self, Surface, dom, sessions};

const MAX_STEPS_SHOWN: usize = 4;

#[wasm_bindgen(js_name = startPopup)]
pub fn start_popup() {
    dom::find::<Element>("#version").inspect(|version| version.set_text_content(Some(VERSION)));
    ui::start(Surface {
        page: |status| ui::page(status, |session| sessions::card(session, None, MAX_STEPS_SHOWN)),
        on_connected: || {},
        on_picture: |_, _| {},
        after_redraw: |_| {},
    });
}
