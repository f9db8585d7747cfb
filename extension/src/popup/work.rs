//! The part of the popup about agents at work: their questions, tabs and last actions.

use js_sys::Date;
use tabwire_protocol::policy::{Hook, Site};

use super::dom::{View, button, text, view};
use super::model::{Request, Session, Status, Tab};
use tabwire_backend::state::holds::Hold;
use tabwire_backend::state::questions::{Answer, Question, Subject};
use tabwire_backend::state::recent::Action;

const MAX_TABS_SHOWN: usize = 8;

pub fn question((Question { id, subject, is_for_model, .. }, asker): &(Question, String)) -> View {
    let answer = |class, label, answer| button(class, label, &Request::Answer(id.clone(), answer));
    let (request, detail) = match subject {
        Subject::Visit(_, site) => ("wants to open", site.to_string()),
        Subject::Hook(Hook::Claim, tab) => ("wants to work in your tab", tab.clone()),
        Subject::Hook(Hook::History, words) => ("wants to read your history", words.clone()),
        Subject::Hook(Hook::Clipboard, what) => ("wants to use your clipboard", what.clone()),
        Subject::Hook(Hook::Upload, files) => ("wants to upload files", files.clone()),
        Subject::Help(_, message) => ("needs you, and says", message.clone()),
        Subject::Write(_, write) => {
            let fields =
                write.fields.iter().map(|field| format!("\n{}: {}", field.name, field.value));
            let head = format!("{}\n{} {}", write.action, write.method, write.url);
            ("wants to send a change", head + &fields.collect::<String>())
        }
    };
    let buttons = match subject {
        Subject::Help(tab, _) => [
            button("", "Show the tab", &Request::Show(*tab)),
            answer("main", "Continue", Answer::Once),
            answer("", "Cancel", Answer::No),
        ],
        _ => [
            answer(
                "main",
                if *is_for_model { "Allow for this session" } else { "Allow once" },
                Answer::Once,
            ),
            answer(
                "",
                if matches!(subject, Subject::Write(..)) {
                    "Always for this endpoint"
                } else {
                    "Always allow"
                },
                Answer::Always,
            ),
            answer("", "No", Answer::No),
        ],
    };
    view("li", "card question").with("data-id", &id.0).holding([
        view("p", "")
            .holding([text("bdi", "name", asker), text("span", "", format!(" {request}"))]),
        text("p", "subject", detail),
        view("div", "buttons").holding(buttons),
    ])
}

pub fn session(session: &Session) -> View {
    let id = &session.id;
    let hold = |label, hold| {
        button("", label, &Request::Hold(id.clone(), hold))
            .with("aria-label", format!("{label} {}", session.name))
            .keyed(&id.0)
    };
    let (tone, state) = match session.hold {
        Some(Hold::Paused) => ("tag warn", "Paused"),
        Some(Hold::Stopped) => ("tag bad", "Stopped"),
        None if session.is_connected => ("tag good", "Connected"),
        None => ("tag", "Idle"),
    };
    let mut buttons = vec![match session.hold {
        None => hold("Pause", Some(Hold::Paused)),
        Some(_) => hold("Resume", None),
    }];
    if session.hold != Some(Hold::Stopped) {
        buttons.push(hold("Stop", Some(Hold::Stopped)));
    }
    if session.hold.is_none() {
        buttons.push(button("", "Share this tab", &Request::Share(Some(id.clone()))));
    }
    let is_shown = |(index, tab): &(usize, &Tab)| *index < MAX_TABS_SHOWN || tab.is_taken_over;
    let shown = session.tabs.iter().enumerate().filter(is_shown);
    let more = Some(session.tabs.len() - shown.clone().count()).filter(|more| *more > 0);
    let tabs = shown.map(|(_, shown)| tab(shown));
    view("li", "card").with("data-id", &id.0).holding([
        view("div", "row").holding([
            text("h3", "name", &session.name).with("title", &id.0),
            text("span", tone, state),
        ]),
        // Above what grows, so that they stay under the pointer.
        view("div", "buttons").holding(buttons),
        view("ul", "tabs")
            .holding(tabs.chain(more.map(|more| text("li", "quiet", format!("and {more} more"))))),
        view("ul", "actions quiet")
            .with("aria-label", "Last actions")
            .holding(session.actions.iter().map(action)),
    ])
}

/// With sessions to choose from, each has a button of its own.
pub fn sharing(status: &Status) -> Vec<View> {
    match &status.offered {
        Some(title) => vec![
            view("p", "quiet").holding([
                text("bdi", "name", title),
                text("span", "", " is shared. Tell your agent to claim it."),
            ]),
            button("", "Stop sharing", &Request::Unshare).keyed("share"),
        ],
        None if status.sessions.iter().any(|session| session.hold.is_none()) => Vec::new(),
        None => vec![
            text("p", "", ""),
            button("", "Share this tab with the agent", &Request::Share(None)).keyed("share"),
        ],
    }
}

fn tab(tab: &Tab) -> View {
    let site = Site::parse(&tab.url).map_or_else(|| tab.url.clone(), |site| site.host().to_owned());
    let site = if tab.is_claimed { format!("your tab · {site}") } else { site };
    let title = if tab.title.is_empty() { "New tab" } else { &tab.title };
    let last = match tab.is_taken_over {
        true => button("", "Hand back", &Request::HandBack(tab.id))
            .with("aria-label", format!("Hand back {title}")),
        false => text("span", "quiet site", site),
    };
    view("li", "row").holding([button("link", title, &Request::Show(tab.id)), last])
}

fn action(action: &Action) -> View {
    let at = Date::new(&action.at.into());
    let time = format!("{:02}:{:02}:{:02}", at.get_hours(), at.get_minutes(), at.get_seconds());
    let times = if action.count > 1 { format!(" ×{}", action.count) } else { String::new() };
    view("li", "")
        .holding([text("time", "", time), text("span", "", format!(" {}{times}", action.name))])
}
