//! A routine with its inputs filled in, as the engine and the gate take it.

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::policy::{Allowance, Endpoint};
use tabwire_sdk::DownloadId;

use crate::effects::{Effects, RecordedDialog, RecordedRequest};
use crate::element::{Fact, RecordedElement};
use crate::engine::{self, Kind, RecordedPage};
use crate::file::template::{fill, in_file_name, in_url};
use crate::file::{Action, Routine, Step, Target, Values, split_status};
use crate::pattern;

/// The steps, with values in place of their inputs.
pub fn filled(routine: &Routine, values: &Values) -> Result<Vec<Step>, String> {
    let fill_step = |step: &Step| {
        let mut all = json!(step);
        for (key, member) in all.as_object_mut().into_iter().flatten() {
            let encode: fn(&str) -> String = match key.as_str() {
                "url" | "lands_on" | "sends" | "may_send" => in_url,
                "save_as" => in_file_name,
                // A page shows a text with its spaces collapsed.
                "target" | "shows" => {
                    |value| value.split_whitespace().collect::<Vec<_>>().join(" ")
                }
                _ => str::to_owned,
            };
            fill_texts(member, values, encode)?;
        }
        Step::deserialize(all).map_err(|cause| cause.to_string())
    };
    routine.steps.iter().map(fill_step).collect()
}

fn fill_texts(
    value: &mut Value,
    values: &Values,
    encode: fn(&str) -> String,
) -> Result<(), String> {
    match value {
        Value::String(text) => fill(text, values, encode).map(|filled| *text = filled),
        Value::Array(items) => items.iter_mut().try_for_each(|it| fill_texts(it, values, encode)),
        Value::Object(all) => all.values_mut().try_for_each(|it| fill_texts(it, values, encode)),
        _ => Ok(()),
    }
}

pub fn for_engine(steps: &[Step]) -> Vec<engine::Step> {
    let page_at = |url: &str| RecordedPage {
        url: url.to_owned(),
        tabs: Vec::new(),
        alerts: Some(Vec::new()),
    };
    let mut url = "";
    let mut all = Vec::new();
    for (place, step) in steps.iter().enumerate() {
        let page = page_at(url);
        url = step.lands_on.as_deref().or(step.url.as_deref()).unwrap_or(url);
        let element = step.target.as_ref().filter(|it| it.selector.is_none()).map(element_of);
        all.push(engine::Step {
            number: place + 1,
            action: step.action.to_string(),
            kind: step.action.kind(),
            is_click: step.action == Action::Click,
            text: step.value.clone(),
            needs: [element.is_some(), false],
            element,
            page,
            next_page: Some(page_at(if step.closes_tab == Some(true) { "" } else { url })),
            effects: Some(effects_of(step)),
            is_exact: true,
            shows: step.shows.clone(),
            ..engine::Step::default()
        });
    }
    all
}

fn effects_of(step: &Step) -> Effects {
    let requests =
        endpoints(step).filter(|(endpoint, _)| !endpoint.is_socket()).map(|(endpoint, status)| {
            let [method, url, _] = parts_of(&endpoint);
            RecordedRequest { method, url, status, error: None }
        });
    let dialog = |kind: &str, message: &String| RecordedDialog {
        kind: kind.to_owned(),
        message: message.clone(),
        is_open: false,
    };
    let question =
        step.asks.iter().map(|it| dialog(step.dialog.as_deref().unwrap_or("confirm"), it));
    let has_download = step.output.is_some() && step.action.kind().is_watched();
    Effects {
        url: step.lands_on.clone(),
        requests: requests.collect(),
        dialogs: question.chain(step.alerts.iter().map(|it| dialog("alert", it))).collect(),
        downloads: has_download.then(|| DownloadId(String::new())).into_iter().collect(),
        ..Effects::default()
    }
}

fn element_of(target: &Target) -> RecordedElement {
    let Target { role, name, row, heading, dialog, question, frame, xpath, twins, .. } =
        target.clone();
    let identity = target.attribute.as_ref().and_then(|attribute| attribute.split_once('='));
    let attributes = identity.into_iter().chain(target.link.as_deref().map(|link| ("href", link)));
    let facts = [
        (Fact::Dialog, true),
        (Fact::Row, row.is_some()),
        (Fact::Heading, heading.is_some()),
        (Fact::Frame, frame.is_some()),
        (Fact::Identity, identity.is_some()),
        (Fact::Link, target.link.is_some()),
    ];
    RecordedElement {
        role,
        name: name.unwrap_or(pattern::ANY.to_string()),
        row: row.unwrap_or_default(),
        heading: heading.unwrap_or_default(),
        dialog: dialog.unwrap_or_default(),
        question,
        frame,
        attributes: attributes.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        known_by: facts
            .into_iter()
            .filter_map(|(fact, is_given)| is_given.then_some(fact))
            .collect(),
        toggle_state: target.was_on.map(|is_on| is_on.to_string()),
        xpath: xpath.unwrap_or_default(),
        twins: twins.unwrap_or_default(),
        is_pattern: true,
        ..RecordedElement::default()
    }
}

/// Each request that a step lists, with its status if it must follow.
pub fn endpoints(step: &Step) -> impl Iterator<Item = (Endpoint, Option<u16>)> {
    let required = step.sends.iter().filter_map(|entry| split_status(entry));
    let allowed = step.may_send.iter().map(|endpoint| (endpoint.as_str(), None));
    let all = required.map(|(endpoint, status)| (endpoint, Some(status))).chain(allowed);
    all.filter_map(|(endpoint, status)| Some((endpoint.parse().ok()?, status)))
}

/// Its method, its URL, and its operation or nothing.
pub fn parts_of(endpoint: &Endpoint) -> [String; 3] {
    let text = endpoint.to_string();
    let mut words = text.split(' ');
    [(); 3].map(|()| words.next().unwrap_or_default().to_owned())
}

pub fn is_get(endpoint: &Endpoint) -> bool {
    parts_of(endpoint)[0] == "GET"
}

/// What the gate is to let through for these steps.
pub fn allowances<'s>(steps: impl Iterator<Item = &'s Step>) -> Vec<Allowance> {
    let mut all: Vec<Allowance> = Vec::new();
    for (endpoint, _) in steps.flat_map(endpoints).filter(|(endpoint, _)| !is_get(endpoint)) {
        match all.iter_mut().find(|known| known.endpoint == endpoint) {
            Some(known) => known.count += 1,
            None => all.push(Allowance { endpoint, count: 1 }),
        }
    }
    all
}

/// The place of the first step that may change something. Up to there, a run can safely be repeated.
pub fn first_change(steps: &[Step]) -> usize {
    let is_input = |step: &Step| step.action.kind().is_input();
    let has_socket = steps.iter().flat_map(endpoints).any(|(endpoint, _)| endpoint.is_socket());
    let writes = |step: &Step| {
        !step.sends.is_empty()
            || step.action == Action::AskUser
            || (step.action.kind() != Kind::Load && !step.may_send.is_empty())
    };
    // With no write to go by, or with a socket, any input may be the one that changes something.
    let is_unclear = has_socket || steps.iter().all(|step| step.sends.is_empty());
    let first = steps.iter().position(|step| writes(step) || (is_unclear && is_input(step)));
    match first {
        // `fill` leaves its field, and so may cause what the person's next click did.
        Some(first)
            if steps[..first].last().map(|step| step.action.kind()) == Some(Kind::Entry) =>
        {
            first - 1
        }
        first => first.unwrap_or(steps.len()),
    }
}
