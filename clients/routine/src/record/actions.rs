//! Turns the script's reports into actions: many keys into one `fill`, and two clicks into one
//! `choose_option`.

use serde::Deserialize;
use tabwire_protocol::text::clip;
use tabwire_report::terminal::quote;
use tabwire_sdk::TabId;
use tabwire_sdk::page::{Button, Modifier, TreeNode};
use tokio::time::Instant;

use crate::draft::Shown;
use crate::element::RecordedElement;
use crate::file::{Action, Step, list};

/// What `page/script/recorder.js` sends.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Report {
    Press {
        target: Reported,
        button: Button,
        modifiers: Vec<Modifier>,
        is_clickable: bool,
    },
    DoubleClick,
    Drag,
    Hover {
        target: Reported,
    },
    Check {
        target: Reported,
        is_on: bool,
    },
    /// A password has no value.
    Edit {
        target: Reported,
        value: Option<String>,
    },
    Select {
        target: Reported,
        options: Vec<String>,
        is_multiple: bool,
    },
    Key {
        target: Option<Reported>,
        key: String,
        is_new_line: bool,
    },
    Files {
        target: Reported,
    },
    NoFiles,
    Message {
        text: String,
    },
    Unsupported {
        what: String,
    },
}

#[derive(Deserialize)]
pub struct Reported {
    /// The same for each report of one node, within its document.
    number: u64,
    nodes: Vec<TreeNode>,
}

/// Where and when something happened.
#[derive(Clone, Copy)]
pub struct Origin {
    pub tab: TabId,
    /// Tells its document from all others.
    pub document: usize,
    pub is_in_frame: bool,
    /// Its place among all events.
    pub order: usize,
    pub time: Instant,
}

pub struct Done {
    pub shown: Shown,
    /// Where it began.
    pub origin: Origin,
    node: Option<u64>,
    /// Whether it is only an Enter that may turn out to be part of a text.
    is_new_line: bool,
}

#[derive(Default)]
pub struct Actions {
    pub all: Vec<Done>,
    pub warnings: Vec<String>,
    /// How many actions there were after the latest press, if that became one.
    press: Option<usize>,
}

impl Done {
    fn is(&self, action: Action) -> bool {
        self.shown.step.action == action
    }

    fn is_on_same(&self, other: &Self) -> bool {
        self.node.is_some()
            && self.node == other.node
            && self.origin.document == other.origin.document
    }

    fn holds(&self, other: &Self) -> bool {
        let both = self.shown.element.as_ref().zip(other.shown.element.as_ref());
        both.is_some_and(|(own, its)| its.xpath.starts_with(&format!("{}/", own.xpath)))
    }

    fn role(&self) -> &str {
        self.shown.element.as_ref().and_then(|element| element.role.as_deref()).unwrap_or_default()
    }

    fn attribute(&self, name: &str) -> Option<&str> {
        self.shown.element.as_ref()?.attributes.get(name).map(String::as_str)
    }
}

impl Actions {
    pub fn add(&mut self, step: Step, origin: &Origin) {
        self.all.push(done(step, None, origin));
    }

    pub fn on_report(&mut self, report: Report, origin: &Origin) {
        let entry = |action, value, target| {
            done(Step { action, value, ..Step::default() }, Some(target), origin)
        };
        match report {
            Report::Press { target, button, modifiers, is_clickable } => {
                let button = Some(button).filter(|button| *button != Button::Left);
                let modifiers = Some(modifiers).filter(|held| !held.is_empty());
                let step = Step { action: Action::Click, button, modifiers, ..Step::default() };
                let count = self.all.len();
                self.on_press(done(step, Some(target), origin), is_clickable);
                self.press = (self.all.len() > count).then_some(self.all.len());
            }
            Report::DoubleClick => {
                if let [.., first, second] = &mut self.all[..]
                    && first.is(Action::Click)
                    && first.is_on_same(second)
                {
                    first.shown.step.click_count = Some(2);
                    self.all.pop();
                }
            }
            Report::Drag => self.on_drag(origin),
            Report::Hover { target } => self.all.push(entry(Action::Hover, None, target)),
            Report::Check { target, is_on } => {
                self.all.push(entry(Action::Fill, Some(is_on.to_string()), target))
            }
            Report::Edit { target, value } => {
                let mut edit = entry(Action::Fill, value, target);
                edit.shown.is_secret = edit.shown.step.value.is_none();
                self.replace_preparation(edit);
            }
            Report::Select { target, options, is_multiple } => {
                let (action, value) = match is_multiple {
                    true => (Action::Select, list::join(&options)),
                    false => (Action::ChooseOption, options.concat()),
                };
                self.replace_preparation(entry(action, Some(value), target));
            }
            Report::Key { target, key, is_new_line } => {
                let step = Step { action: Action::Press, key: Some(key), ..Step::default() };
                // `choose_option` closes its list by itself.
                let only_closes = step.key.as_deref() == Some("Escape") && self.has_just_chosen();
                self.all.extend(
                    (!only_closes).then(|| Done { is_new_line, ..done(step, target, origin) }),
                );
            }
            Report::Files { .. }
                if self.all.last().is_some_and(|last| last.is(Action::UploadFile)) => {}
            Report::Files { target } => {
                self.replace_preparation(entry(Action::UploadFile, Some(String::new()), target))
            }
            Report::Message { .. } => {}
            Report::NoFiles => drop(self.all.pop_if(|last| last.is(Action::UploadFile))),
            Report::Unsupported { what } => {
                self.warn(format!(
                    "warning: {what} cannot be recorded, so the routine leaves it out"
                ));
            }
        }
    }

    fn warn(&mut self, warning: String) {
        self.warnings.extend(Some(warning).filter(|warning| !self.warnings.contains(warning)));
    }

    /// A run that left a drag out would end as done with part of its chore missing.
    fn on_drag(&mut self, origin: &Origin) {
        let is_its_start = self.press.take() == Some(self.all.len());
        let press = self.all.pop_if(|last| is_its_start && last.is(Action::Click));
        let name = press.and_then(|press| press.shown.element).map(|element| element.name);
        let what = name
            .filter(|name| !name.is_empty())
            .map(|name| format!(" of {}", quote(clip(&name, 60))));
        let value = Some(format!("Do the drag{} that you showed here.", what.unwrap_or_default()));
        self.add(Step { action: Action::AskUser, value, ..Step::default() }, origin);
        self.warn("warning: a drag cannot be recorded, so each run asks you to do it".to_owned());
    }

    /// The last click has opened the system's file chooser.
    pub fn on_chooser(&mut self) {
        if let Some(last) = self.all.last_mut().filter(|last| last.is(Action::Click)) {
            last.shown.step =
                Step { action: Action::UploadFile, value: Some(String::new()), ..Step::default() };
        }
    }

    fn has_just_chosen(&self) -> bool {
        self.all.last().is_some_and(|last| last.is(Action::ChooseOption))
    }

    fn on_press(&mut self, press: Done, is_clickable: bool) {
        let name = press.shown.element.as_ref().map(|it| it.name.clone()).unwrap_or_default();
        // A click on nothing only takes the focus away, or closes a list.
        if !is_clickable && (name.is_empty() || self.has_just_chosen()) {
            return;
        }
        let is_same_group = |last: &mut Done| {
            last.role() == "radio"
                && press.role() == "radio"
                && last.attribute("name").is_some()
                && last.attribute("name") == press.attribute("name")
        };
        if let Some(earlier) = self.all.pop_if(is_same_group) {
            let origin = Origin { order: earlier.origin.order, ..press.origin };
            return self.all.push(Done { origin, ..press });
        }
        let Some(place) = self.opener_of(&press).filter(|_| !name.is_empty()) else {
            return self.all.push(press);
        };
        self.all.truncate(place + 1);
        let Some(opener) = self.all.last_mut() else { return };
        let step = Step { action: Action::ChooseOption, value: Some(name), ..Step::default() };
        if opener.is(Action::ChooseOption) {
            let shown = Shown { step, element: opener.shown.element.clone(), ..Shown::default() };
            let node = opener.node;
            return self.all.push(Done { shown, node, ..press });
        }
        opener.shown.step = step;
    }

    /// The place of the action that opened the list in which `press` picks an option. Between the
    /// two, the person may have typed in the list's search box.
    fn opener_of(&self, press: &Done) -> Option<usize> {
        let is_option = ["option", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem"]
            .contains(&press.role());
        let opens = |done: &Done| {
            let is_its_entry = is_option || (press.role() == "link" && done.holds(press));
            let has_list = done.attribute("aria-haspopup") == Some("listbox")
                || done.attribute("aria-autocomplete").is_some();
            is_its_entry
                && (done.role() == "combobox" || has_list)
                && done.origin.document == press.origin.document
        };
        let last = self.all.len().checked_sub(1)?;
        let (before, latest) = (last.checked_sub(1).map(|place| &self.all[place]), &self.all[last]);
        let has_opened =
            |done: &Done| opens(done) && (done.is(Action::Click) || done.is(Action::ChooseOption));
        // A combobox that is typed in after a finished choice is the next one, and no search box.
        let is_search = |opener: &Done| opener.is(Action::Click) || latest.role() != "combobox";
        match before
            .filter(|before| latest.is(Action::Fill) && has_opened(before) && is_search(before))
        {
            Some(_) => Some(last - 1),
            None => {
                (has_opened(latest) || (opens(latest) && latest.is(Action::Fill))).then_some(last)
            }
        }
    }

    /// Adds an entry in place of the clicks in its field, and of its own earlier states.
    fn replace_preparation(&mut self, mut entry: Done) {
        let value = entry.shown.step.value.clone().unwrap_or_default();
        let is_preparation = |last: &mut Done, entry: &Done| {
            let is_in_text = last.is_new_line && value.contains('\n');
            last.is_on_same(entry)
                && (last.is(Action::Click) || last.is(entry.shown.step.action) || is_in_text)
        };
        while let Some(earlier) = self.all.pop_if(|last| is_preparation(last, &entry)) {
            // A field is found as it was before it was typed in.
            entry.shown.element = earlier.shown.element;
            entry.origin.order = earlier.origin.order;
        }
        self.all.push(entry);
    }
}

fn done(step: Step, target: Option<Reported>, origin: &Origin) -> Done {
    let node = target.as_ref().map(|target| target.number);
    let element = target.and_then(|target| RecordedElement::among(target.nodes));
    let element =
        element.map(|it| RecordedElement { frame: origin.is_in_frame.then(String::new), ..it });
    Done {
        shown: Shown { step, element, ..Shown::default() },
        origin: *origin,
        node,
        is_new_line: false,
    }
}
