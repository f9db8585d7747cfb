//! Lists the routines with a form for each, and starts a recording.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::Deserialize;
use tabwire_backend::Runtime;
use tabwire_protocol::panel::{Printed, RoutineCommand};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};

use crate::chrome::tabs;
use crate::time::Chrome;
use crate::ui::dom::{self, View, fold, local_button, text, view};
use crate::ui::{call_host, listen, redraw};

/// Holds the name of a form's routine. The form that records has none.
const ROUTINE: &str = "data-routine";

/// An entry of `tabwire routine list --json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    name: String,
    description: String,
    inputs: Vec<Input>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Input {
    name: String,
    label: Option<String>,
    r#type: String,
    default: Option<String>,
}

thread_local! {
    static LISTED: RefCell<Vec<Listed>> = RefCell::default();
    /// For each form that was used, how its command ended, or `None` while that runs.
    static ENDINGS: RefCell<HashMap<String, Option<Printed>>> = RefCell::default();
}

pub fn start() {
    listen("click", "#routines > summary", |_, _| Chrome::spawn(refresh()));
    listen("submit", "#routines form", |form, event| {
        event.prevent_default();
        submit(form, false);
    });
    listen("click", "#routines .dry", |button, _| {
        button.closest("form").into_iter().flatten().for_each(|form| submit(&form, true));
    });
}

pub fn section() -> View {
    let routines: Vec<_> = LISTED.with_borrow(|all| all.iter().map(routine).collect());
    let name = view("input", "")
        .with("name", "name")
        .with("required", "")
        .with("placeholder", "add-customer");
    let recording = form(
        "",
        "Recording. Press Stop on its card when you are done.",
        [
            field("Name of a new routine", name),
            view("div", "buttons").holding([text("button", "", "Record from this page")]),
        ],
    );
    fold("routines", "Routines", "")
        .holding([view("div", "editor").holding(routines).holding([recording])])
}

fn routine(Listed { name, description, inputs, error }: &Listed) -> View {
    let body = match error {
        Some(error) => text("p", "bad", error),
        None => {
            let buttons = [text("button", "main", "Run"), local_button("dry", "Dry run")];
            let parts = inputs.iter().map(input).chain([view("div", "buttons").holding(buttons)]);
            form(name, "Running…", [text("p", "quiet", description)].into_iter().chain(parts))
        }
    };
    fold(&format!("routine-{name}"), name, "").holding([body])
}

fn input(Input { name, label, r#type, default }: &Input) -> View {
    let control = view("input", "").with("name", name);
    let control = match (r#type.as_str(), default) {
        ("boolean", Some(default)) if default == "true" => {
            control.with("type", "checkbox").with("checked", "")
        }
        ("boolean", _) => control.with("type", "checkbox"),
        (_, Some(default)) => control.with("placeholder", default),
        (kind @ ("date" | "email"), None) => control.with("type", kind).with("required", ""),
        ("file", None) => control.with("placeholder", "The file's whole path").with("required", ""),
        (_, None) => control.with("required", ""),
    };
    field(label.as_ref().unwrap_or(name), control).keyed(name)
}

fn field(label: &str, control: View) -> View {
    view("label", "field").holding([text("span", "", label), control])
}

fn form(name: &str, while_running: &str, parts: impl IntoIterator<Item = View>) -> View {
    let lines: Vec<_> = match ENDINGS.with_borrow(|all| all.get(name).cloned()) {
        None => Vec::new(),
        Some(None) => vec![text("p", "quiet", while_running)],
        Some(Some(Printed { is_ok, text: told, warnings })) => {
            let lines = told.lines().map(|line| text("p", if is_ok { "" } else { "bad" }, line));
            lines.chain(warnings.iter().map(|warning| text("p", "warn", warning))).collect()
        }
    };
    let ending = view("div", "ending").with("role", "status").holding(lines);
    view("form", "").with(ROUTINE, name).holding(parts).holding([ending])
}

fn submit(form: &Element, is_dry: bool) {
    let name = form.get_attribute(ROUTINE).unwrap_or_default();
    // A second press must not do the chore twice.
    if ENDINGS.with_borrow_mut(|all| matches!(all.insert(name.clone(), None), Some(None))) {
        return;
    }
    redraw();
    let controls = dom::children(form).into_iter().filter_map(|label| label.last_element_child());
    let value_of = |control: HtmlInputElement| match control.type_().as_str() {
        "checkbox" => (control.name(), control.checked().to_string()),
        _ => (control.name(), control.value()),
    };
    let inputs: Vec<_> = controls.filter_map(|it| it.dyn_into().ok()).map(value_of).collect();
    Chrome::spawn(async move {
        let command = match inputs.first().filter(|_| name.is_empty()) {
            Some((_, name)) => {
                let url = tabs::in_front().await.map(|tab| tab.url).unwrap_or_default();
                RoutineCommand::Record { name: name.clone(), url }
            }
            None => RoutineCommand::Run { name: name.clone(), inputs, is_dry },
        };
        let failed = |cause| Printed {
            text: format!("Its outcome is unknown: {cause}"),
            ..Printed::default()
        };
        let printed = call_host(command).await.unwrap_or_else(failed);
        ENDINGS.with_borrow_mut(|all| all.insert(name, Some(printed)));
        refresh().await;
    });
}

async fn refresh() {
    let listed = call_host(RoutineCommand::List).await.map_err(|cause| cause.to_string());
    let listed =
        listed.and_then(|Printed { text, .. }| serde_json::from_str(&text).map_err(|_| text));
    let unlisted = |cause| {
        vec![Listed { name: "Not listed".to_owned(), error: Some(cause), ..Listed::default() }]
    };
    LISTED.set(listed.unwrap_or_else(unlisted));
    redraw();
}
