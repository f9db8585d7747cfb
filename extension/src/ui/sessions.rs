//! The agents at work: their controls, tabs and steps.

use js_sys::Date;
use tabwire_backend::state::holds::Hold;
use tabwire_backend::state::recent::Step;
use tabwire_protocol::policy::Site;
use tabwire_protocol::steps::Stage;

use super::dom::{View, button, text, view};
use super::model::{Request, Session, Status, Tab};

pub const MAX_SHOWN: usize = 50;
const MAX_TABS_SHOWN: usize = 8;

/// `picture` stands between the controls and the tabs.
pub fn card(session: &Session, picture: Option<View>, max_steps: usize) -> View {
    let (tone, state) = match session.hold {
        Some(Hold::Paused) => ("tag warn", "Paused"),
        Some(Hold::Stopped) => ("tag bad", "Stopped"),
        None if session.is_connected => ("tag good", "Connected"),
        None => ("tag", "Idle"),
    };
    let heading = view("div", "row")
        .keyed("heading")
        .holding([text("h2", "name", &session.name).with("title", &session.id.0)])
        .holding(session.is_read_only.then(|| text("span", "tag", "Read only")))
        .holding([text("span", tone, state)]);
    let steps = (!session.steps.is_empty()).then(|| {
        // The keyboard must be able to scroll it.
        view("ol", "steps")
            .with("aria-label", format!("Steps of {}, the newest first", session.name))
            .with("tabindex", "0")
            .holding(session.steps.iter().take(max_steps).map(step))
    });
    view("li", "card")
        .with("data-id", &session.id.0)
        .keyed(&session.id.0)
        .catching_focus()
        // The controls are above what grows, so that they stay under the pointer.
        .holding([heading, controls(session)])
        .holding(picture)
        .holding([tabs(session)])
        .holding(steps)
}

/// With sessions to choose from, each has a button of its own.
pub(super) fn sharing(status: &Status) -> View {
    view("div", "").with_id("sharing").holding(match &status.offered {
        Some(title) => vec![
            view("p", "quiet").holding([
                text("bdi", "name", title),
                text("span", "", " is shared. Tell your agent to claim it."),
            ]),
            button("", "Stop sharing", &Request::Unshare).keyed("share"),
        ],
        None if status.sessions.iter().any(|session| session.hold.is_none()) => Vec::new(),
        None => {
            vec![button("", "Share this tab with the agent", &Request::Share(None)).keyed("share")]
        }
    })
}

pub fn title(tab: &Tab) -> &str {
    if tab.title.is_empty() { "New tab" } else { &tab.title }
}

fn controls(session: &Session) -> View {
    let id = &session.id;
    let control = |key: &str, label, request| {
        button("", label, &request)
            .with("aria-label", format!("{label} {}", session.name))
            .keyed(key)
    };
    let pause = match session.hold {
        None => control("pause", "Pause", Request::Hold(id.clone(), Some(Hold::Paused))),
        Some(_) => control("pause", "Resume", Request::Hold(id.clone(), None)),
    };
    let stop = (session.hold != Some(Hold::Stopped))
        .then(|| control("stop", "Stop", Request::Hold(id.clone(), Some(Hold::Stopped))));
    let take_over = session.current_tab().map(|tab| match tab.is_taken_over {
        true => control("turn", "Hand back", Request::HandBack(tab.id)).with("class", "main"),
        false => control("turn", "Take over", Request::TakeOver(tab.id)),
    });
    let share = session
        .hold
        .is_none()
        .then(|| button("link share", "Share this tab", &Request::Share(Some(id.clone()))));
    view("div", "buttons")
        .keyed("controls")
        .holding([pause])
        .holding(stop)
        .holding(take_over)
        .holding(share)
}

fn tabs(session: &Session) -> View {
    let is_shown = |(index, tab): &(usize, &Tab)| *index < MAX_TABS_SHOWN || tab.is_taken_over;
    let shown = session.tabs.iter().enumerate().filter(is_shown);
    let more = Some(session.tabs.len() - shown.clone().count()).filter(|more| *more > 0);
    view("ul", "tabs")
        .holding(shown.map(|(_, shown)| tab(shown, session.current == Some(shown.id))))
        .holding(more.map(|more| text("li", "quiet", format!("and {more} more"))))
}

fn tab(tab: &Tab, is_current: bool) -> View {
    let site = Site::parse(&tab.url).map_or_else(|| tab.url.clone(), |site| site.host().to_owned());
    let site = if tab.is_claimed { format!("your tab · {site}") } else { site };
    let last = match tab.is_taken_over && !is_current {
        true => button("", "Hand back", &Request::HandBack(tab.id))
            .with("aria-label", format!("Hand back {}", title(tab))),
        false => text("span", "quiet site", site),
    };
    let show = button("link", title(tab), &Request::Show(tab.id));
    view("li", "row").keyed(tab.id.to_string()).holding([show, last])
}

fn step(step: &Step) -> View {
    let at = Date::new(&step.at.into());
    let time = format!("{:02}:{:02}:{:02}", at.get_hours(), at.get_minutes(), at.get_seconds());
    let times = if step.count > 1 { format!(" ×{}", step.count) } else { String::new() };
    let (class, ending) = match step.stage {
        Stage::Planned => ("row waiting", ""),
        Stage::Running => ("row running", "…"),
        Stage::Done => ("row", ""),
        Stage::Failed => ("row bad", ""),
        Stage::Interrupted => ("row warn", " (interrupted)"),
    };
    let words = format!("{}{ending}{times}", step.words);
    view("li", class).holding([text("span", "words", words), text("time", "quiet", time)])
}
