//! Makes a routine of what was shown, by a person, an agent or an MCP session.

mod calls;
mod targets;
#[cfg(test)]
mod tests;

use tabwire_protocol::policy::is_id;
use tabwire_protocol::text::clip;
use url::Url;

pub use self::calls::Transcript;
use self::targets::Entered;
use crate::Error;
use crate::element::RecordedElement;
use crate::engine::Kind;
use crate::engine::compare::requests::is_telemetry_url;
use crate::engine::compare::text::{is_same_route, letters, without_query};
use crate::file::template::{in_url, literal};
use crate::file::{Action, GOOD_STATUS, Input, InputType, Routine, Step, name_of};

/// A shorter value that comes again does so by chance, as a quantity of 1 does.
const MIN_REPEATED_LENGTH: usize = 3;

/// One action as it was shown.
#[derive(Clone, Debug, Default)]
pub struct Shown {
    /// The step, with plain texts for templates, and with no target, `sends` or `lands_on`.
    pub step: Step,
    /// Its element.
    pub element: Option<RecordedElement>,
    /// Whether it entered a password, whose value is not known.
    pub is_secret: bool,
    /// What the page sent after it.
    pub writes: Vec<ShownWrite>,
    /// Where its tab was afterwards, if it went anywhere.
    pub url_after: Option<String>,
    /// The name of the file that it downloaded.
    pub download: Option<String>,
}

/// A request that may have changed something.
#[derive(Clone, Debug, Default)]
pub struct ShownWrite {
    /// Where it went.
    pub endpoint: String,
    /// Its answer's status.
    pub status: Option<u16>,
    /// Whether it came so soon after the action that it was surely caused by that.
    pub is_prompt: bool,
}

#[derive(Default)]
struct Draft {
    inputs: Vec<Input>,
    entered: Vec<Entered>,
    secrets: Vec<String>,
    steps: Vec<Step>,
    /// The URL that it began at, whose segments are no input's.
    start: String,
    page: String,
}

/// The routine that does the same with other values.
pub fn routine(name: &str, description: &str, mut shown: Vec<Shown>) -> Result<Routine, Error> {
    if shown.len() < 2 {
        return Err(Error::Invalid(format!(
            "Nothing was done in a page, so {name} was not saved."
        )));
    }
    choose_required(&mut shown);
    let start = shown.first().and_then(|first| first.step.url.clone()).unwrap_or_default();
    let mut draft = Draft { start, ..Draft::default() };
    shown.into_iter().for_each(|shown| draft.add(shown));
    let Draft { inputs, steps, .. } = draft;
    let routine =
        Routine { name: name.to_owned(), description: description.to_owned(), inputs, steps };
    Routine::parse(name, &routine.to_toml())
        .map_err(|cause| Error::Invalid(format!("{name} was not saved: {cause}")))
}

/// Leaves `is_prompt` on the writes that a run must see again. The others it only allows.
fn choose_required(shown: &mut [Shown]) {
    let is_accepted = |write: &ShownWrite| write.status.is_some_and(|it| GOOD_STATUS.contains(&it));
    let is_good = |write: &ShownWrite| {
        is_accepted(write)
            && !is_telemetry_url(write.endpoint.split(' ').nth(1).unwrap_or_default())
    };
    let is_typing = |shown: &Shown| {
        let is_box = shown.element.as_ref().is_some_and(|it| it.toggle_state.is_some());
        matches!(shown.step.action, Action::Fill | Action::Type) && !is_box
    };
    let is_load = |shown: &Shown| shown.step.action.kind() == Kind::Load;
    let is_purpose = |shown: &Shown| {
        let has_write = shown.writes.iter().any(|write| write.is_prompt && is_good(write));
        shown.download.is_some() || (has_write && !is_typing(shown) && !is_load(shown))
    };
    let last_purpose = shown.iter().rposition(is_purpose);
    let has_good =
        |shown: &Shown| !is_load(shown) && shown.writes.iter().any(|it| it.status.is_some());
    let last_writer = shown.iter().rposition(has_good);
    for (place, shown) in shown.iter_mut().enumerate() {
        let (is_typing, is_load) = (is_typing(shown), is_load(shown));
        // A field may save itself, and a chore's only write may come after a delay.
        let saves_itself = is_typing && Some(place) > last_purpose;
        let is_only_hope = last_purpose.is_none() && Some(place) == last_writer;
        for write in &mut shown.writes {
            write.is_prompt &= !is_typing && !is_load && is_good(write);
        }
        let writes = &mut shown.writes;
        let last = writes.iter().rposition(is_good).or(writes.len().checked_sub(1));
        if let Some(last) = last.and_then(|last| writes.get_mut(last)) {
            last.is_prompt |= (saves_itself && is_good(last)) || is_only_hope;
            last.is_prompt &= is_accepted(last);
        }
    }
}

impl Draft {
    fn add(&mut self, Shown { mut step, element, is_secret, writes, url_after, download }: Shown) {
        let target = element.as_ref().map(|element| targets::of(element, &self.entered));
        step.target = target.or(step.target);
        if let (Some(element), Some(target)) = (&element, &mut step.target) {
            if step.action == Action::Click {
                target.was_on = element.toggle_state.as_deref().and_then(|it| it.parse().ok());
            }
            if step.action == Action::Click && element.role.as_deref() == Some("radio") {
                target.name = Some(self.input_for(&element.name, Some(element), InputType::Text));
            }
        }
        let asked = step.asks.clone().unwrap_or_default();
        step.value = match (step.action, step.value.take()) {
            _ if is_secret => Some(self.secret_for(element.as_ref())),
            (_, None) => None,
            (Action::WaitFor | Action::AskUser, Some(text)) => {
                Some(targets::with_inputs(&text, &self.entered))
            }
            (_, Some(value)) => Some(self.entry(step.action, &value, element, &asked)),
        };
        for text in step.asks.iter_mut().chain(&mut step.alerts) {
            *text = targets::with_inputs(text, &self.entered);
        }
        step.key = step.key.as_deref().map(literal);
        for write in writes {
            let endpoint = self.endpoint(&write.endpoint);
            match write.status.filter(|_| write.is_prompt) {
                Some(status) => step.sends.push(format!("{endpoint} {status}")),
                None if endpoint.starts_with("GET ") => {}
                None => step.may_send.push(endpoint),
            }
        }
        // A server may refuse with HTTP 200, and then only the page's own words tell.
        let message =
            step.shows.take().filter(|_| !step.sends.is_empty() && step.closes_tab.is_none());
        step.shows = message.map(|text| targets::message(&text, &self.entered));
        if let Some(url) = step.url.take() {
            self.page = self.route(&url);
            step.url = Some(self.entered.iter().fold(literal(&url), |url, it| it.in_query(&url)));
        }
        let route = url_after.filter(|url| url.starts_with("http")).map(|url| self.route(&url));
        if let Some(route) = route.filter(|_| step.closes_tab.is_none())
            && (step.action == Action::SwitchTab || !is_same_route(&self.page, &route))
        {
            step.lands_on = Some(literal(&route));
            self.page = route;
        }
        if let Some(file) = download {
            step.save_as =
                Some(targets::with_inputs(&file.replace(['/', '\\'], "_"), &self.entered));
            step.output = Some("download".to_owned());
        }
        let outputs: Vec<_> = self.steps.iter().filter_map(|step| step.output.as_deref()).collect();
        step.output = step.output.map(|name| unused(&name, &outputs));
        self.steps.push(step);
    }

    /// The template for a value that was typed, chosen or uploaded.
    fn entry(
        &mut self,
        action: Action,
        value: &str,
        element: Option<RecordedElement>,
        asked: &str,
    ) -> String {
        let element =
            element.unwrap_or(RecordedElement { name: asked.to_owned(), ..Default::default() });
        let kind = match (action, element.attributes.get("type").map(String::as_str)) {
            (Action::UploadFile, _) => InputType::File,
            (Action::Select, _) => InputType::List,
            _ if element.toggle_state.is_some() => InputType::Boolean,
            (_, Some("number" | "range")) => InputType::Number,
            (_, Some("date")) => InputType::Date,
            (_, Some("email")) => InputType::Email,
            _ => InputType::Text,
        };
        // A box in a table's row says which row is meant, and is no value.
        let picks_row = kind == InputType::Boolean && element.xpath.contains("/tr");
        let is_fixed = value.trim().is_empty() && kind != InputType::File;
        match picks_row || is_fixed || tabwire_secrets::has_placeholder(value) {
            true => literal(value),
            false => self.input_for(value, Some(&element), kind),
        }
    }

    fn input_for(
        &mut self,
        value: &str,
        element: Option<&RecordedElement>,
        kind: InputType,
    ) -> String {
        let may_repeat = !matches!(kind, InputType::Boolean | InputType::File);
        let is_repeat = |earlier: &&Entered| {
            may_repeat && earlier.value == value && value.chars().count() >= MIN_REPEATED_LENGTH
        };
        if let Some(earlier) = self.entered.iter().find(is_repeat) {
            return format!("{{{}}}", earlier.name);
        }
        let label = element.map(label_of).unwrap_or_default();
        let taken: Vec<_> = self.inputs.iter().map(|input| &*input.name).collect();
        let name = Some(name_of(&label)).filter(|name| !name.is_empty() && name_of(name) == *name);
        let name = unused(&name.unwrap_or(kind.to_string()), &taken);
        self.inputs.push(Input {
            name: name.clone(),
            label: Some(label).filter(|label| !label.is_empty()),
            r#type: kind,
            default: (kind == InputType::Boolean).then(|| value.to_owned()),
        });
        if may_repeat {
            let row = element.and_then(|element| element.row.first().cloned());
            self.entered.push(Entered { name: name.clone(), value: value.to_owned(), row });
        }
        format!("{{{name}}}")
    }

    fn secret_for(&mut self, element: Option<&RecordedElement>) -> String {
        let name = name_of(&element.map(label_of).unwrap_or_default());
        let name = if name.is_empty() || !name.is_ascii() { "password" } else { &name };
        let name = unused(name, &self.secrets.iter().map(String::as_str).collect::<Vec<_>>());
        self.secrets.push(name.clone());
        tabwire_secrets::placeholder(&name)
    }

    fn endpoint(&self, endpoint: &str) -> String {
        let words = endpoint.split(' ').enumerate();
        let words = words.map(|(place, word)| match place {
            1 if !word.ends_with("/**") => self.route(word),
            _ => word.to_owned(),
        });
        literal(&words.collect::<Vec<_>>().join(" "))
    }

    /// A URL without its query, and with `*` for each id and each segment that an input has made.
    fn route(&self, url: &str) -> String {
        let Ok(url) = Url::parse(url) else { return url.to_owned() };
        let is_inputs = |segment: &str| {
            let decoded =
                url::form_urlencoded::parse(segment.as_bytes()).map(|(it, _)| letters(&it));
            let segment_letters: String = decoded.collect();
            let has = |value: String| match value.len() {
                0 => false,
                1..MIN_REPEATED_LENGTH => segment_letters == value,
                _ => segment_letters.contains(&value),
            };
            !self.start.split(['/', '?']).any(|known| known == segment)
                && self
                    .entered
                    .iter()
                    .any(|it| segment == in_url(&it.value) || has(letters(&it.value)))
        };
        let general = |path: &str| {
            let segments = without_query(path).split('/');
            let is_any = |segment: &str| segment == ":id" || is_id(segment) || is_inputs(segment);
            segments.map(|it| if is_any(it) { "*" } else { it }).collect::<Vec<_>>().join("/")
        };
        let fragment = url.fragment().filter(|fragment| fragment.starts_with(['/', '!']));
        let fragment = fragment.map(|it| format!("#{}", general(it))).unwrap_or_default();
        format!("{}{}{fragment}", url.origin().ascii_serialization(), general(url.path()))
    }
}

fn label_of(element: &RecordedElement) -> String {
    let label = element.label.as_deref().unwrap_or(&element.name);
    clip(label.trim_matches([' ', ':', '*']), 60)
}

fn unused(name: &str, taken: &[&str]) -> String {
    let stem = tabwire_protocol::text::prefix(name, 50).trim_end_matches('_');
    let mut names =
        [name.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
    names.find(|name| !taken.contains(&name.as_str())).unwrap_or_default()
}
