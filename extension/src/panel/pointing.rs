//! Pointing at an element. The user points in the tab's picture, so the page gets no input and
//! their own tab stays in front.

use std::cell::RefCell;

use tabwire_backend::Runtime;
use tabwire_protocol::json::to_text;
use tabwire_protocol::panel::{MAX_NOTE_CHARACTERS, PointAt, Pointed, SendNote};
use tabwire_protocol::{SessionId, TabId};
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlElement, HtmlInputElement, KeyboardEvent, MouseEvent};

use crate::time::Chrome;
use crate::ui::dom::{self, View, labelled, local_button, text, view};
use crate::ui::model::{Session, Tab};
use crate::ui::{call_host, listen, redraw, sessions};

/// Holds the session and the tab that the elements inside it are about.
const TARGET: &str = "data-target";

/// How far an arrow key moves the cursor, as a share of the picture. With Shift it is a fifth.
const ARROW_STEP: f64 = 0.04;

type Target = (SessionId, TabId);

#[derive(Clone)]
struct Pointing {
    target: Target,
    cursor: [f64; 2],
    found: Option<Pointed>,
    problem: Option<String>,
}

thread_local! {
    static POINTING: RefCell<Option<Pointing>> = RefCell::default();
}

pub fn start() {
    listen("click", ".point", |button, _| {
        begin(button);
        focus(".pointing .frame");
    });
    listen("change", ".zoom", |_, _| reveal_cursor());
    listen("click", "button.frame", pick);
    listen("keydown", ".pointing .frame", move_cursor);
    listen("submit", ".pointing form", |_, event| {
        event.prevent_default();
        Chrome::spawn(send_note());
    });
    listen("click", ".pointing .cancel", |_, _| end());
    listen("keydown", ".pointing", |_, event| {
        event.dyn_ref::<KeyboardEvent>().filter(|key| key.key() == "Escape").inspect(|_| end());
    });
}

/// Puts the controls for pointing around a tab's picture.
pub fn around([image, note]: [View; 2], session: &Session, tab: &Tab) -> View {
    let target = (session.id.clone(), tab.id);
    let pointing = POINTING.with_borrow(Clone::clone).filter(|it| it.target == target);
    let can_point = session.uses_tools && tab.is_live;
    let label = format!("Point in {}. Arrow keys move, and Enter picks.", sessions::title(tab));
    let frame = match can_point || pointing.is_some() {
        true => view("button", "frame").with("type", "button").with("aria-label", label),
        false => view("div", "frame"),
    };
    let frame = frame.holding([image]).holding(pointing.iter().flat_map(marks));
    let start = || local_button("point link", "Point at an element");
    let below = pointing.as_ref().map(form).or_else(|| can_point.then(start));
    view("div", if pointing.is_some() { "pointing" } else { "" })
        .keyed("picture")
        .with(TARGET, to_text(&target))
        // In the button, its label would hide the note from a screen reader.
        .holding([view("div", "picture").holding([frame, note])])
        .holding(below)
}

fn marks(Pointing { cursor: [x, y], found, .. }: &Pointing) -> Vec<View> {
    let place = |class: &str, shares: &[f64]| {
        let sides = ["left", "top", "width", "height"].iter().zip(shares);
        let style: String =
            sides.map(|(side, share)| format!("{side}: {}%;", share * 100.0)).collect();
        view("span", class).keyed(class).with("style", style)
    };
    found
        .iter()
        .map(|found| place("outline", &found.area))
        .chain([place("cursor", &[*x, *y])])
        .collect()
}

fn form(Pointing { found, problem, .. }: &Pointing) -> View {
    let state = match (problem, found) {
        (Some(problem), _) => text("p", "bad", problem),
        (None, Some(found)) => text("p", "name", format!("You point at {}", found.label)),
        (None, None) => text("p", "", "Click in the picture, or use the arrow keys and Enter."),
    };
    let note = view("input", "")
        .with_id("note")
        .with("aria-label", "Your note")
        .with("placeholder", "What should the agent know?")
        .with("autocomplete", "off")
        .with("maxlength", MAX_NOTE_CHARACTERS.to_string());
    let send = text("button", "main", "Send").keyed("send");
    view("form", "").holding([
        state.with("role", "status"),
        view("div", "row").holding([note]),
        view("div", "buttons").holding([
            if found.is_some() { send } else { send.with("disabled", "") },
            local_button("cancel", "Cancel"),
            labelled(view("input", "zoom").with("type", "checkbox"), "Zoom in"),
        ]),
    ])
}

/// Begins to point in the picture that `element` belongs to, unless that has begun.
fn begin(element: &Element) -> Option<Target> {
    let target = element.closest(&format!("[{TARGET}]")).ok()??.get_attribute(TARGET)?;
    let target: Target = serde_json::from_str(&target).ok()?;
    let fresh = Pointing { target: target.clone(), cursor: [0.5; 2], found: None, problem: None };
    POINTING.set(POINTING.take().filter(|it| it.target == target).or(Some(fresh)));
    redraw();
    Some(target)
}

fn end() {
    let frame = dom::find::<HtmlElement>(".pointing .frame");
    POINTING.take();
    frame.map(|frame| frame.focus());
    redraw();
}

fn change(edit: impl FnOnce(&mut Pointing)) {
    POINTING.with_borrow_mut(|pointing| pointing.as_mut().map(edit));
    redraw();
}

fn move_cursor(_: &Element, event: &Event) {
    let Some(event) = event.dyn_ref::<KeyboardEvent>() else { return };
    let step = if event.shift_key() { ARROW_STEP / 5.0 } else { ARROW_STEP };
    let (axis, step) = match event.key().as_str() {
        "ArrowLeft" => (0, -step),
        "ArrowRight" => (0, step),
        "ArrowUp" => (1, -step),
        "ArrowDown" => (1, step),
        _ => return,
    };
    event.prevent_default();
    change(|it| it.cursor[axis] = (it.cursor[axis] + step).clamp(0.0, 0.999));
    reveal_cursor();
}

fn pick(frame: &Element, event: &Event) {
    let area = frame.get_bounding_client_rect();
    let click = event.dyn_ref::<MouseEvent>().filter(|click| click.detail() > 0).map(|click| {
        let across = (f64::from(click.client_x()) - area.left()) / area.width();
        [across, (f64::from(click.client_y()) - area.top()) / area.height()]
    });
    let Some((session, tab)) = begin(frame) else { return };
    let mut point = [0.0; 2];
    change(|it| {
        point = click.unwrap_or(it.cursor);
        (it.cursor, it.found, it.problem) = (point, None, None);
    });
    Chrome::spawn(async move {
        let outcome = call_host(PointAt { session, tab, point }).await;
        let is_latest = |it: &Pointing| it.target.1 == tab && it.cursor == point;
        if POINTING.with_borrow(|pointing| pointing.as_ref().is_some_and(is_latest)) {
            let problem = outcome.as_ref().err().map(|error| error.message().to_owned());
            let is_found = problem.is_none();
            change(|it| (it.found, it.problem) = (outcome.ok(), problem));
            is_found.then(|| focus("#note"));
        }
    });
}

async fn send_note() {
    let Some(Pointing { target: (session, _), found: Some(mut pointed), .. }) =
        POINTING.with_borrow(Clone::clone)
    else {
        return;
    };
    pointed.message.note =
        dom::find("#note").as_ref().map(HtmlInputElement::value).unwrap_or_default();
    // A second press must not send it again.
    change(|it| it.found = None);
    match call_host(SendNote { session, pointed }).await {
        Ok(_) => end(),
        Err(error) => change(|it| it.problem = Some(error.message().to_owned())),
    }
}

/// Keeps the cursor in the middle of a picture that is zoomed in.
fn reveal_cursor() {
    let cursor = POINTING.with_borrow(|pointing| pointing.as_ref().map(|it| it.cursor));
    if let Some(([x, y], pane)) = cursor.zip(dom::find::<Element>(".pointing .picture")) {
        let centre = |share: f64, whole, shown| share * f64::from(whole) - f64::from(shown) / 2.0;
        pane.scroll_to_with_x_and_y(
            centre(x, pane.scroll_width(), pane.client_width()),
            centre(y, pane.scroll_height(), pane.client_height()),
        );
    }
}

fn focus(selector: &str) {
    dom::find::<HtmlElement>(selector).map(|element| element.focus());
}
