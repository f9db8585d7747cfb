//! What a session's tool calls have shown.

use serde::Deserialize;
use serde_json::Value;
use tabwire_protocol::policy::{SOCKET, Write, WriteVerdict};
use tabwire_sdk::TabId;
use tabwire_sdk::page::{ActionResult, Effect, ToolInfo};

use super::{Shown, ShownWrite};
use crate::Error;
use crate::effects::Effects;
use crate::element::RecordedElement;
use crate::file::{Action, Routine, Step, list};

const MAX_STEPS: usize = 500;

/// These change nothing that a later step needs.
const NEEDLESS: [&str; 6] =
    ["scroll", "screenshot", "pdf", "name_ref", "close_tab", "set_dialog_policy"];

/// The calls of a session that succeeded, as steps.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    shown: Vec<Shown>,
    /// The latest call that a routine cannot repeat, with the number of steps before it.
    unsupported: Option<(usize, String)>,
    /// In the order in which they were used.
    tabs: Vec<TabId>,
    current: Option<TabId>,
    /// The URL of each step's page, before it.
    pages: Vec<String>,
    /// Whether the first steps were dropped for want of room.
    lacks_start: bool,
}

impl Transcript {
    /// Takes a call of a tool with its result, whose `targets` must have been asked for.
    pub fn note_call(&mut self, tool: &str, arguments: &Value, result: &Value) {
        let acted = ActionResult::deserialize(result).unwrap_or_default();
        let has = |verdict| acted.writes.iter().flatten().any(|it| it.verdict == verdict);
        if has(WriteVerdict::Held) {
            let what = "an action whose write was still waiting for the user".to_owned();
            self.unsupported = Some((self.shown.len(), what));
        }
        if result["ok"] == false && !has(WriteVerdict::Sent) {
            return;
        }
        let mut elements = acted.targets.clone().into_iter().flatten().map(RecordedElement::among);
        let effects = Effects::of(&acted);
        let page = &acted.navigation.from;
        self.note_tab(acted.tab_id, page);
        if tool == "fill_form" {
            for field in arguments["fields"].as_array().into_iter().flatten() {
                self.note("fill", field, elements.next().flatten(), &Effects::default(), page);
            }
            if arguments["submit"].is_object() {
                self.note("click", &arguments["submit"], elements.next().flatten(), &effects, page);
            } else if let Some(last) = self.shown.last_mut() {
                (last.writes, last.step.shows) = (writes_of(&effects), effects.message.clone());
            }
        } else if tool != "switch_tab" {
            self.note(tool, arguments, elements.next().flatten(), &effects, page);
        }
        if let Some(last) =
            self.shown.last_mut().filter(|last| last.step.action != Action::SwitchTab)
        {
            last.step.closes_tab = last.step.closes_tab.or(acted.structure.tab_closed);
            let download = acted.downloads.iter().flatten().next();
            last.download =
                download.map(|it| it.suggested_filename.clone()).or(last.download.take());
        }
    }

    /// Takes a step in another tab than the last, if it is one. `page` is that tab's URL.
    pub fn note_tab(&mut self, tab: Option<TabId>, page: &str) {
        let Some(tab) = tab.filter(|tab| Some(*tab) != self.current) else { return };
        self.tabs.extend(Some(tab).filter(|tab| !self.tabs.contains(tab)));
        if self.current.replace(tab).is_some() && page.starts_with("http") {
            let tab = self.tabs.iter().position(|known| *known == tab).map(|place| place + 1);
            let step = Step { action: Action::SwitchTab, tab, ..Step::default() };
            self.push(Shown { step, url_after: Some(page.to_owned()), ..Shown::default() }, page);
        } else {
            // A blank tab of the session's own stands for the routine's.
            self.tabs = vec![tab];
        }
    }

    /// Takes one action by its tool's name and arguments. `page` is the URL that it began at.
    pub fn note(
        &mut self,
        tool: &str,
        arguments: &Value,
        element: Option<RecordedElement>,
        effects: &Effects,
        page: &str,
    ) {
        let text = |key: &str| arguments[key].as_str().map(str::to_owned);
        let only_reads = ToolInfo::named(tool).is_ok_and(|tool| tool.effect == Effect::Reads);
        let action = match tool.parse() {
            Ok(Action::WaitFor) if text("text").is_none() || !arguments["state"].is_null() => {
                return;
            }
            Ok(action) => action,
            Err(_) if tool == "double_click" => Action::Click,
            Err(_) if only_reads || NEEDLESS.contains(&tool) => return,
            Err(_) => return self.unsupported = Some((self.shown.len(), tool.to_owned())),
        };
        let mut step = Step { action, ..Step::default() };
        match action {
            Action::Navigate => step.url = text("url"),
            Action::Click => {
                step.button = Deserialize::deserialize(&arguments["button"]).ok();
                step.modifiers = Deserialize::deserialize(&arguments["modifiers"]).ok();
                let count = Deserialize::deserialize(&arguments["clickCount"]).ok();
                step.click_count = count.or((tool == "double_click").then_some(2));
            }
            Action::Fill => step.value = text("value"),
            Action::Type | Action::WaitFor => step.value = text("text"),
            Action::ChooseOption => step.value = text("option"),
            Action::Select => {
                let options = arguments["values"].as_array().into_iter().flatten();
                let options: Vec<_> = options.filter_map(Value::as_str).collect();
                (step.action, step.value) = match options[..] {
                    [] | [_] => (Action::ChooseOption, Some(options.concat())),
                    _ => (Action::Select, Some(list::join(&options))),
                };
            }
            Action::Press => step.key = text("key"),
            Action::UploadFile => step.value = Some(String::new()),
            Action::AskUser => step.value = text("message"),
            Action::HandleDialog => {
                let asked = effects.dialogs.iter().find(|it| it.kind != "alert" && !it.is_open);
                step.asks = asked.map(|dialog| dialog.message.clone());
                step.dialog = asked.map(|it| it.kind.clone()).filter(|kind| kind != "confirm");
                (step.accept, step.value) = (arguments["accept"].as_bool(), text("text"));
            }
            Action::Read => step.output = Some("text".to_owned()),
            Action::Extract => {
                (step.output, step.all) = (Some("rows".to_owned()), arguments["all"].as_bool());
            }
            Action::GoBack | Action::Reload | Action::Hover | Action::SwitchTab => {}
        }
        let alerts = effects.dialogs.iter().filter(|dialog| dialog.kind == "alert");
        let has_effects = !matches!(
            action,
            Action::Read | Action::Extract | Action::Hover | Action::WaitFor | Action::AskUser
        );
        step.alerts = alerts.filter(|_| has_effects).map(|alert| alert.message.clone()).collect();
        step.shows = effects.message.clone().filter(|_| has_effects);
        let is_password = element
            .as_ref()
            .is_some_and(|it| it.attributes.get("type").is_some_and(|it| it == "password"));
        let is_secret = is_password && step.value.is_some() && !step.has_secret();
        let element =
            element.filter(|_| !matches!(action, Action::Read | Action::Extract | Action::WaitFor));
        let may_move = has_effects || matches!(action, Action::WaitFor | Action::AskUser);
        let shown = Shown {
            step,
            element,
            is_secret,
            writes: if has_effects { writes_of(effects) } else { Vec::new() },
            url_after: effects.url.clone().filter(|_| may_move),
            download: (has_effects && !effects.downloads.is_empty()).then(|| "download".to_owned()),
        };
        self.push(shown, page);
    }

    fn push(&mut self, shown: Shown, page: &str) {
        // A page may go on by itself after the action's result.
        if let Some(last) = self
            .shown
            .iter_mut()
            .rfind(|last| last.step.output.is_none() && last.step.action != Action::Hover)
            && page.starts_with("http")
            && shown.step.action != Action::SwitchTab
        {
            last.url_after = Some(page.to_owned());
        }
        self.shown.push(shown);
        self.pages.push(page.to_owned());
        if self.shown.len() > MAX_STEPS {
            (_, _) = (self.shown.remove(0), self.pages.remove(0));
            self.lacks_start = true;
            let earlier = self.unsupported.take();
            self.unsupported =
                earlier.and_then(|(place, tool)| Some((place.checked_sub(1)?, tool)));
        }
    }

    /// Leaves out all before the last `navigate`, or before the one to `url`.
    pub fn since_navigation(mut self, url: Option<&str>) -> Result<Self, Error> {
        let is_start = |shown: &Shown| {
            shown.step.url.as_deref().is_some_and(|own| url.is_none_or(|url| own == url))
        };
        let start = self.shown.iter().rposition(is_start);
        self.lacks_start &= start.is_none();
        if let (None, Some(url), false) = (start, url, self.lacks_start) {
            return Err(Error::Invalid(format!("This session has not navigated to {url}.")));
        }
        let start = start.unwrap_or_default();
        self.unsupported = self.unsupported.filter(|(place, _)| *place > start || start == 0);
        self.shown.drain(..start);
        self.pages.drain(..start);
        Ok(self)
    }

    /// The routine that does the same.
    pub fn into_routine(mut self, name: &str, description: &str) -> Result<Routine, Error> {
        if self.lacks_start {
            return Err(Error::Invalid(format!(
                "{name} was not saved: its start is not among the last {MAX_STEPS} steps, and only those are kept."
            )));
        }
        if let Some((_, tool)) = self.unsupported {
            return Err(Error::Invalid(format!(
                "{name} was not saved: a routine cannot repeat {tool}."
            )));
        }
        // A reading that an action followed only served to choose that.
        let last_action = self.shown.iter().rposition(|shown| shown.step.action != Action::Read);
        let mut places = 0..;
        self.shown.retain(|shown| places.next() > last_action || shown.step.action != Action::Read);
        if self.shown.first().is_some_and(|first| first.step.action != Action::Navigate) {
            let url = self.pages.into_iter().find(|page| !page.is_empty());
            self.shown
                .insert(0, Shown { step: Step { url, ..Step::default() }, ..Shown::default() });
        }
        super::routine(name, description, self.shown)
    }
}

fn writes_of(effects: &Effects) -> Vec<ShownWrite> {
    let sent = effects.writes.iter().filter(|write| write.verdict == WriteVerdict::Sent);
    let sent = sent.map(|Write { method, url, endpoint, status, background, .. }| ShownWrite {
        endpoint: endpoint.clone().unwrap_or(format!("{method} {url}")),
        // A run must get an answer to it, even if that came too late for the result.
        status: status.or((method != SOCKET).then_some(200)),
        is_prompt: background.is_none(),
    });
    // A link that changes something mostly leads on.
    let links = effects.requests.iter().filter(|it| {
        it.method == "GET" && it.url.starts_with("http") && matches!(it.status, Some(301..=303))
    });
    let links = links.map(|request| ShownWrite {
        endpoint: format!("{} {}", request.method, request.url),
        status: request.status,
        is_prompt: true,
    });
    sent.chain(links).collect()
}
