//! The side panel: all that the popup has, with a picture of each session's tab to watch and to
//! point in.

mod pictures;
mod pointing;
mod routines;

use wasm_bindgen::prelude::*;

use crate::ui::dom::View;
use crate::ui::model::{Session, Status};
use crate::ui::{self, Surface, sessions};

#[wasm_bindgen(js_name = startPanel)]
pub fn start_panel() {
    pictures::start();
    pointing::start();
    routines::start();
    ui::start(Surface {
        page,
        on_connected: pictures::request,
        on_picture: pictures::show,
        after_redraw: pictures::restore,
    });
}

fn page(status: &Status) -> Vec<View> {
    let card = |session: &Session| sessions::card(session, picture(status, session), usize::MAX);
    let mut parts = ui::page(status, card);
    parts.push(routines::section());
    parts
}

fn picture(status: &Status, session: &Session) -> Option<View> {
    let tab = session.current_tab()?;
    let is_active = session.hold.is_none() && !status.is_paused;
    let image = pictures::image(tab, is_active);
    Some(pointing::around(image, session, tab))
}
