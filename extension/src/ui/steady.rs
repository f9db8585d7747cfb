//! Keeps a redraw from turning the user's next key or click into something that they did not mean.

use std::cell::{Cell, RefCell};

use tabwire_backend::Runtime;
use tabwire_backend::state::Millis;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, FocusOptions, HtmlElement, MouseEvent};

use super::{dom, listen};
use crate::time::Chrome;

/// A click that comes sooner than this after a button has come under the pointer was not for it.
const REACTION_TIME: Millis = 500.0;

thread_local! {
    static POINTER: Cell<Option<(f32, f32)>> = Cell::default();
    static ARRIVED: RefCell<Option<(Element, Millis)>> = RefCell::default();
}

pub fn start() {
    listen("pointermove", "html", |_, event| {
        let event = event.dyn_ref::<MouseEvent>();
        POINTER.set(event.map(|event| (event.client_x() as f32, event.client_y() as f32)));
    });
}

pub fn around(redraw: impl FnOnce()) {
    let focused = dom::document().and_then(|page| page.active_element());
    let catcher = |inner: &Element| inner.parent_element()?.closest("[tabindex]").ok()?;
    let candidates: Vec<_> = std::iter::successors(focused, catcher).collect();
    let before = button_under_pointer();
    redraw();
    if let Some(after) = button_under_pointer().filter(|after| Some(after) != before.as_ref()) {
        ARRIVED.set(Some((after, Chrome::now())));
    }
    let survivor = candidates.into_iter().find(|element| element.is_connected());
    if survivor != dom::document().and_then(|page| page.active_element()) {
        let options = FocusOptions::new();
        options.set_prevent_scroll(true);
        survivor.and_then(|it| it.dyn_ref::<HtmlElement>()?.focus_with_options(&options).ok());
    }
}

pub fn is_stray_click(button: &Element, click: &Event) -> bool {
    let is_by_pointer = click.dyn_ref::<MouseEvent>().is_some_and(|click| click.detail() > 0);
    let is_new = |(it, at): &(Element, Millis)| it == button && Chrome::now() - at < REACTION_TIME;
    is_by_pointer && ARRIVED.with_borrow(|arrived| arrived.as_ref().is_some_and(is_new))
}

fn button_under_pointer() -> Option<Element> {
    let (x, y) = POINTER.get().filter(|_| dom::find::<Element>("html:hover").is_some())?;
    dom::document()?.element_from_point(x, y)?.closest("button").ok()?
}
