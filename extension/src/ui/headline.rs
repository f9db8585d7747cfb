//! The connection, and the switch that pauses all sessions.

use super::count;
use super::dom::{View, button, text, view};
use super::model::{LinkStatus, Request, Status};

pub fn headline(status: &Status) -> View {
    let (tone, state, detail) = describe(status);
    let words = [text("p", &format!("state {tone}"), state), text("p", "quiet", detail)];
    let switch = match status.is_paused {
        true => button("main", "Resume", &Request::PauseAll(false)),
        false => button("", "Pause all", &Request::PauseAll(true)),
    };
    view("div", "row top").keyed("top").holding([
        view("div", "").with_id("headline").with("role", "status").holding(words),
        switch.keyed("pause"),
    ])
}

pub fn complaint(status: &Status) -> View {
    let cause = status.complaint.iter().map(|cause| text("p", "bad", cause));
    view("div", "").with_id("complaint").with("role", "alert").holding(cause)
}

fn describe(status: &Status) -> (&'static str, &'static str, String) {
    let tabs = status.sessions.iter().map(|session| session.tabs.len()).sum();
    match (&status.link, &status.policy) {
        (LinkStatus::Broken(advice), _) => ("bad", "Not connected", advice.clone()),
        (_, Some(Err(fault))) => ("bad", "Access is closed", format!("Correct {fault}")),
        _ if status.is_paused => {
            ("warn", "Paused", "No agent can act or read until you resume.".into())
        }
        (LinkStatus::Connecting, _) => ("warn", "Connecting…", String::new()),
        _ if status.sessions.is_empty() => ("good", "Connected", "No agent is at work.".into()),
        _ => {
            let sessions = count(status.sessions.len(), "session");
            ("good", "Connected", format!("{sessions} with {}.", count(tabs, "tab")))
        }
    }
}
