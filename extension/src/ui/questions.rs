//! The questions that wait for the user.

use std::cell::RefCell;
use std::collections::HashMap;

use tabwire_backend::state::questions::{Answer, Question, Subject, WriteQuestion};
use tabwire_protocol::policy::{Hook, WriteField, WriteLevel};
use web_sys::Element;

use super::dom::{self, View, button, labelled, radio, text, view};
use super::model::{Request, Status};
use super::writes::LEVELS;
use super::{listen, redraw};

thread_local! {
    /// The level that the user has picked for each open question.
    static LEVEL_CHOICES: RefCell<HashMap<String, WriteLevel>> = RefCell::default();
}

pub fn start() {
    listen("change", ".levels input", |radio, _| {
        let level = radio.get_attribute("value").and_then(|level| level.parse().ok());
        LEVEL_CHOICES.with_borrow_mut(|all| all.extend(radio.get_attribute("name").zip(level)));
        redraw();
    });
    listen("pointerout", "#questions", |_, _| {
        dom::find::<Element>(".gap").inspect(|_| redraw());
    });
}

pub fn list(status: &Status) -> View {
    let open = |id: &str| status.questions.iter().find(|(question, _)| question.id.0 == id);
    LEVEL_CHOICES.with_borrow_mut(|all| all.retain(|id, _| open(id).is_some()));
    // Under the pointer, a question that goes leaves a gap, or the next would take its place.
    let mut held: Vec<_> = (dom::find("#questions:hover").iter().flat_map(dom::children))
        .filter_map(|card| {
            Some((card.get_attribute(dom::KEY)?, card.get_bounding_client_rect().height()))
        })
        .collect();
    held.truncate(held.iter().rposition(|(id, _)| open(id).is_some()).map_or(0, |last| last + 1));
    let kept = held.iter().map(|(id, height)| open(id).map_or_else(|| gap(id, *height), card));
    let new = status.questions.iter().filter(|(new, _)| held.iter().all(|(id, _)| *id != new.id.0));
    view("ul", "")
        .with_id("questions")
        .with("aria-label", "Questions")
        .with("aria-live", "polite")
        .catching_focus()
        .holding(kept.chain(new.map(card)))
}

fn gap(id: &str, height: f64) -> View {
    text("li", "card gap quiet", "This question no longer waits.")
        .keyed(id)
        .with("style", format!("height: {height}px"))
}

fn card((question, asker): &(Question, String)) -> View {
    // The keyboard must be able to scroll a long text.
    let plain =
        |request, detail: &str| (request, text("p", "subject", detail).with("tabindex", "0"));
    let (request, detail) = match &question.subject {
        Subject::Visit(_, site) => plain("wants to open", &site.to_string()),
        Subject::Hook(Hook::Claim, tab) => plain("wants to work in your tab", tab),
        Subject::Hook(Hook::History, words) => plain("wants to read your history", words),
        Subject::Hook(Hook::Clipboard, what) => plain("wants to use your clipboard", what),
        Subject::Hook(Hook::Upload, files) => plain("wants to upload files", files),
        Subject::Help(_, message) => plain("needs you, and says", message),
        Subject::Write(_, write) if write.endpoint.is_socket() => {
            ("wants to open a connection that can carry any change", change(write))
        }
        Subject::Write(_, write) => ("wants to send a change", change(write)),
    };
    let id = &question.id.0;
    let chosen =
        || LEVEL_CHOICES.with_borrow(|all| all.get(id).copied()).unwrap_or(WriteLevel::Ask);
    let level = question.offers_levels().then(chosen);
    let heading = [text("bdi", "name", asker), text("span", "", format!(" {request}"))];
    view("li", "card question")
        .with("data-id", id)
        .keyed(id)
        .holding([view("p", "").holding(heading), detail])
        .holding(level.map(|level| levels(id, level)))
        .holding([view("div", "buttons").holding(answers(question, level))])
}

fn answers(question: &Question, level: Option<WriteLevel>) -> [View; 3] {
    let answer = |class, label: &str, answer| {
        let id = question.id.clone();
        let request = match level {
            Some(level) => Request::AnswerWithLevel(id, answer, level),
            None => Request::Answer(id, answer),
        };
        button(class, label, &request).keyed(label)
    };
    let (once, always) = match &question.subject {
        Subject::Help(tab, _) => {
            let show = button("", "Show the tab", &Request::Show(*tab));
            return [
                show,
                answer("main", "Continue", Answer::Once),
                answer("", "Cancel", Answer::No),
            ];
        }
        Subject::Write(_, write) if write.endpoint.is_socket() => {
            ("Allow for this session", "Always for this endpoint")
        }
        Subject::Write(..) => ("Allow once", "Always for this endpoint"),
        _ if question.is_for_model => ("Allow for this session", "Always allow"),
        _ => ("Allow once", "Always allow"),
    };
    [
        answer("main", once, Answer::Once),
        answer("", always, Answer::Always),
        answer("", "No", Answer::No),
    ]
}

fn levels(id: &str, chosen: WriteLevel) -> View {
    let choice = |(level, label): (WriteLevel, &str)| {
        labelled(radio(id, &level.to_string(), level == chosen), label)
    };
    view("fieldset", "levels")
        .holding([text("legend", "", "What it may do there")])
        .holding(LEVELS.map(choice))
}

fn change(write: &WriteQuestion) -> View {
    let fact = |name, value: String| [text("dt", "quiet", name), text("dd", "", value)];
    let destination = format!("{} {}", write.method, write.url);
    let endpoint = Some(write.endpoint.to_string()).filter(|endpoint| *endpoint != destination);
    let facts = view("dl", "")
        .holding(fact("Action", write.action.clone()))
        .holding(fact("To", destination))
        .holding(endpoint.into_iter().flat_map(|endpoint| fact("Endpoint", endpoint)));
    let field = |WriteField { name, value, file }: &WriteField| {
        let mark = (*file == Some(true)).then(|| text("span", "tag", "file"));
        [text("dt", "quiet", name), view("dd", "").holding(mark).holding([text("bdi", "", value)])]
    };
    // Apart from the facts, so that a field named "To" cannot pass for one.
    let fields = (!write.fields.is_empty()).then(|| {
        [
            text("p", "quiet", "With these fields:"),
            view("dl", "fields").with("tabindex", "0").holding(write.fields.iter().flat_map(field)),
        ]
    });
    view("div", "change").holding([facts]).holding(fields.into_iter().flatten())
}
