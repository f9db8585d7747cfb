//! Follows a recording's CDP events, and gives each action what came of it. It does no I/O.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tabwire_protocol::policy::request::{endpoint_of, socket};
use tabwire_sdk::{CdpEvent, TabId};
use tokio::time::Instant;

use super::BINDING;
use super::actions::{Actions, Origin, Report};
use crate::draft::{Shown, ShownWrite};
use crate::file::{Action, Step};

/// What follows an action or its answer this soon is taken for its doing.
const PROMPT_TIME: Duration = Duration::from_millis(1500);

/// A page may take this much longer to announce how a write went.
const MESSAGE_TIME: Duration = Duration::from_secs(3);

const MIN_MESSAGE_LETTERS: usize = 4;
const MAX_EVENTS: usize = 10_000;

#[derive(Default)]
pub struct Timeline {
    actions: Actions,
    /// Each with its place among all events, and its tab.
    effects: Vec<(usize, TabId, Effect)>,
    tabs: HashMap<TabId, Tab>,
    /// In the order in which they opened.
    opened: Vec<TabId>,
    /// For each request that is not yet answered, its place in `effects`.
    open: HashMap<String, usize>,
    /// For each of the script's contexts, when it was made and in which frame.
    contexts: HashMap<String, (usize, String)>,
    /// Until when a write is the last action's doing.
    prompt_until: Option<Instant>,
    /// Whether a page has been loaded since then.
    is_new_page: bool,
    /// Whether the latest page was the very answer to a form, so that only its words tell of success.
    is_page_an_answer: bool,
    order: usize,
}

#[derive(Default)]
struct Tab {
    main_frame: String,
    /// Whether the navigation under way is the page's own.
    is_leaving: bool,
    dialog: Option<Step>,
}

enum Effect {
    /// With the status that it is taken to get, if the recording ends first.
    Write(ShownWrite, u16),
    Moved(String),
    Download(String),
    Alert(String),
    Message(String),
    Closed,
}

impl Timeline {
    pub fn new(tab: TabId, url: &str) -> Self {
        let mut timeline = Self::default();
        let origin =
            Origin { tab, document: 0, is_in_frame: false, order: 0, time: Instant::now() };
        timeline.actions.add(Step { url: Some(url.to_owned()), ..Step::default() }, &origin);
        timeline
    }

    pub fn on_listening(&mut self, tab: TabId, frame: &Value) {
        let main_frame = text(&frame["id"]);
        self.tabs.insert(
            tab,
            Tab {
                main_frame,
                is_leaving: frame["url"] == "about:blank" || frame["url"] == ":",
                dialog: None,
            },
        );
        self.opened.extend(Some(tab).filter(|tab| !self.opened.contains(tab)));
        self.effects.push((self.order, tab, Effect::Moved(text(&frame["url"]))));
    }

    pub fn on_closed(&mut self, tab: TabId, now: Instant) {
        if self.actions.all.last().is_some_and(|last| last.origin.tab == tab) && self.is_prompt(now)
        {
            self.effects.push((self.order, tab, Effect::Closed));
        }
    }

    pub fn awaits_answer(&self) -> bool {
        let is_awaited =
            |place: &usize| matches!(&self.effects[*place].2, Effect::Write(it, _) if it.is_prompt);
        self.open.values().any(is_awaited)
    }

    pub fn on_event(&mut self, event: &CdpEvent, now: Instant) {
        if self.effects.len() + self.actions.all.len() > MAX_EVENTS {
            self.actions.warnings =
                vec!["warning: the recording was too long, and its end is missing".to_owned()];
            return;
        }
        self.order += 1;
        let (tab, params) = (event.source.tab_id, &event.params);
        let within = |id: &Value| format!("{tab}/{:?}/{id}", event.source.session_id);
        let mut origin =
            Origin { tab, document: 0, is_in_frame: false, order: self.order, time: now };
        match event.method.split_once('.').unwrap_or_default() {
            ("Runtime", "executionContextCreated") if params["context"]["name"] == super::WORLD => {
                let context = &params["context"];
                self.contexts.insert(
                    within(&context["id"]),
                    (self.order, text(&context["auxData"]["frameId"])),
                );
            }
            ("Runtime", "bindingCalled") if params["name"] == BINDING => {
                if let Some((made, frame)) =
                    self.contexts.get(&within(&params["executionContextId"]))
                {
                    origin.document = *made;
                    origin.is_in_frame =
                        self.tabs.get(&tab).is_some_and(|tab| tab.main_frame != *frame);
                }
                match serde_json::from_str(params["payload"].as_str().unwrap_or_default()) {
                    // One that comes before the answer, such as "Saving", says nothing of success.
                    Ok(Report::Message { text }) => {
                        let is_reply = !self.is_new_page || self.is_page_an_answer;
                        let is_soon =
                            self.prompt_until.is_some_and(|until| now <= until + MESSAGE_TIME);
                        if is_soon && is_reply && !self.awaits_answer() {
                            self.note(&origin, Effect::Message(text));
                        }
                        return;
                    }
                    Ok(report) => self.actions.on_report(report, &origin),
                    Err(_) => {
                        self.actions.warnings.push("warning: an action was not recorded".to_owned())
                    }
                }
                (self.prompt_until, self.is_new_page) = (Some(now + PROMPT_TIME), false);
            }
            ("Network", name) => {
                self.on_network_event(name, within(&params["requestId"]), params, &origin)
            }
            ("Page", name) => self.on_page_event(name, params, &origin),
            _ => {}
        }
    }

    fn is_prompt(&self, now: Instant) -> bool {
        self.prompt_until.is_some_and(|until| now <= until)
    }

    fn note(&mut self, origin: &Origin, effect: Effect) {
        self.effects.push((origin.order, origin.tab, effect));
    }

    fn on_page_event(&mut self, name: &str, params: &Value, origin: &Origin) {
        let is_prompt = self.is_prompt(origin.time);
        let tab = self.tabs.entry(origin.tab).or_default();
        let is_main =
            [&params["frameId"], &params["frame"]["id"]].iter().any(|id| **id == *tab.main_frame);
        match name {
            "frameRequestedNavigation" if is_main => {
                tab.is_leaving |= params["disposition"] == "currentTab"
            }
            "frameStartedNavigating" if is_main && !tab.is_leaving => {
                let step = match params["navigationType"].as_str().unwrap_or_default() {
                    kind if kind.starts_with("history") && !is_prompt => {
                        Step { action: Action::GoBack, ..Step::default() }
                    }
                    kind if kind.starts_with("reload") => {
                        Step { action: Action::Reload, ..Step::default() }
                    }
                    "differentDocument" => {
                        Step { url: Some(text(&params["url"])), ..Step::default() }
                    }
                    _ => return,
                };
                tab.is_leaving = true;
                self.actions.add(step, origin);
            }
            "frameStoppedLoading" if is_main => tab.is_leaving = false,
            "frameNavigated" if is_main => {
                tab.is_leaving = false;
                // What a new page sends is its own doing.
                self.is_new_page = true;
                let url = text(&params["frame"]["url"]) + &text(&params["frame"]["urlFragment"]);
                self.note(origin, Effect::Moved(url));
            }
            "navigatedWithinDocument" if is_main => {
                tab.is_leaving = false;
                self.note(origin, Effect::Moved(text(&params["url"])));
            }
            "downloadWillBegin" => {
                self.note(origin, Effect::Download(text(&params["suggestedFilename"])))
            }
            "fileChooserOpened" => self.actions.on_chooser(),
            "javascriptDialogOpening" => match text(&params["type"]) {
                kind if kind == "alert" => {
                    self.note(origin, Effect::Alert(text(&params["message"])))
                }
                // A run's own tab is left without asking.
                kind if kind == "beforeunload" => {}
                kind => {
                    let (dialog, asks) = (
                        Some(kind).filter(|kind| kind != "confirm"),
                        Some(text(&params["message"])),
                    );
                    tab.dialog = Some(Step {
                        action: Action::HandleDialog,
                        dialog,
                        asks,
                        ..Step::default()
                    });
                }
            },
            "javascriptDialogClosed" => {
                if let Some(step) = tab.dialog.take() {
                    let accept = params["result"] == true;
                    let value =
                        (accept && step.dialog.is_some()).then(|| text(&params["userInput"]));
                    self.actions.add(Step { accept: Some(accept), value, ..step }, origin);
                }
                (self.prompt_until, self.is_new_page) = (Some(origin.time + PROMPT_TIME), false);
            }
            _ => {}
        }
    }

    fn on_network_event(&mut self, name: &str, id: String, params: &Value, origin: &Origin) {
        match name {
            "requestWillBeSent" => {
                let status = params["redirectResponse"]["status"].as_u64();
                // These send the same request on.
                if matches!(status, Some(307 | 308)) {
                    return;
                }
                match status {
                    Some(_) => self.on_answer(&id, status, origin.time),
                    None => self.on_request(id, params, origin),
                }
            }
            "responseReceived" => {
                if params["type"] == "Document" {
                    let request = self.open.get(&id).and_then(|place| self.effects.get(*place));
                    self.is_page_an_answer = matches!(request, Some((.., Effect::Write(it, _))) if !it.endpoint.starts_with("GET "));
                }
                self.on_answer(&id, params["response"]["status"].as_u64(), origin.time)
            }
            "loadingFailed" => self.on_answer(&id, None, origin.time),
            "webSocketCreated" => {
                let endpoint =
                    socket(&text(&params["url"])).map(|change| change.endpoint.to_string());
                if let Some(endpoint) = endpoint {
                    self.note(
                        origin,
                        Effect::Write(ShownWrite { endpoint, ..ShownWrite::default() }, 0),
                    );
                }
            }
            _ => {}
        }
    }

    fn on_request(&mut self, id: String, params: &Value, origin: &Origin) {
        let (request, is_page) = (&params["request"], params["type"] == "Document");
        let url = text(&request["url"]);
        let endpoint = match Deserialize::deserialize(request).ok().as_ref().and_then(endpoint_of) {
            Some(endpoint) => endpoint,
            // A link that changes something mostly leads on to another page.
            None if is_page && url.starts_with("http") => format!("GET {url}"),
            None => return,
        };
        let is_prompt =
            self.is_prompt(origin.time) && !self.is_new_page && params["type"] != "Ping";
        self.open.insert(id, self.effects.len());
        self.note(
            origin,
            Effect::Write(
                ShownWrite { endpoint, status: None, is_prompt },
                if is_page { 302 } else { 200 },
            ),
        );
    }

    fn on_answer(&mut self, id: &str, status: Option<u64>, now: Instant) {
        let effect = self.open.remove(id).and_then(|place| self.effects.get_mut(place));
        let Some((.., Effect::Write(write, _))) = effect else { return };
        let is_get = write.endpoint.starts_with("GET ");
        write.status = status.and_then(|status| u16::try_from(status).ok());
        write.status = write.status.filter(|status| !is_get || [302, 303].contains(status));
        if write.is_prompt && !is_get {
            self.prompt_until = self.prompt_until.max(Some(now + PROMPT_TIME));
        }
    }

    /// The actions with their effects, and the warnings.
    pub fn finish(mut self) -> (Vec<Shown>, Vec<String>) {
        for place in self.open.into_values() {
            if let Some((.., Effect::Write(write, usual))) = self.effects.get_mut(place) {
                write.status = Some(*usual).filter(|_| !write.endpoint.starts_with("GET "));
            }
        }
        let mut effects = self.effects.into_iter().peekable();
        let (mut all, mut urls, mut current) = (Vec::new(), HashMap::new(), None);
        let mut actions = self.actions.all.into_iter().peekable();
        while let Some(done) = actions.next() {
            let (mut shown, tab) = (done.shown, done.origin.tab);
            if current.replace(tab).is_some_and(|current| current != tab) {
                let number =
                    self.opened.iter().position(|known| *known == tab).map(|place| place + 1);
                let step = Step { action: Action::SwitchTab, tab: number, ..Step::default() };
                all.push(Shown { step, url_after: urls.get(&tab).cloned(), ..Shown::default() });
            }
            let end = actions.peek().map_or(usize::MAX, |next| next.origin.order);
            // What a hover is followed by belongs to the click that it serves.
            let end = if shown.step.action == Action::Hover { 0 } else { end };
            while let Some((_, place, effect)) = effects.next_if(|(order, ..)| *order < end) {
                match effect {
                    Effect::Write(write, _) => shown.writes.push(write),
                    Effect::Moved(url) => {
                        shown.url_after =
                            Some(url.clone()).filter(|_| place == tab).or(shown.url_after);
                        urls.insert(place, url);
                    }
                    Effect::Download(name) => shown.download = Some(name),
                    Effect::Alert(message) => shown.step.alerts.push(message),
                    Effect::Message(text) if shown.writes.iter().any(|it| it.status.is_some()) => {
                        // A count such as "1 to 5 of 5" says less than a sentence does.
                        let is_better = |other: &String| letters_in(other) < letters_in(&text);
                        if letters_in(&text) >= MIN_MESSAGE_LETTERS
                            && shown.step.shows.as_ref().is_none_or(is_better)
                        {
                            shown.step.shows = Some(text);
                        }
                    }
                    Effect::Message(_) => {}
                    Effect::Closed => shown.step.closes_tab = Some(true),
                }
            }
            if shown.step.action == Action::AskUser {
                // The person does it, and a run neither checks nor limits that.
                let Shown { step: Step { action, value, .. }, url_after, .. } = shown;
                shown = Shown {
                    step: Step { action, value, ..Step::default() },
                    url_after,
                    ..Shown::default()
                };
            }
            shown
                .writes
                .retain(|write| write.status.is_some() || !write.endpoint.starts_with("GET "));
            all.push(shown);
        }
        (all, self.actions.warnings)
    }
}

fn letters_in(text: &str) -> usize {
    text.matches(char::is_alphabetic).map(str::len).sum()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
