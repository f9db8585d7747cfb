//! Which of an action's details stay in the conversation, and which the model sees only once.

use tabwire_routine::browser::tells_of_failure;

use crate::ActionResult;
use crate::history::{HistoryItem, RecordedRequest};

/// So many stay of one action. The report puts the most important first.
const MAX_LASTING_LINES: usize = 8;
const MAX_COMPLAINTS: usize = 3;

/// These are about the page of the moment, or about what to try next.
const PASSING: [&str; 9] = [
    "element",
    "gone:",
    "sent (background)",
    "changes",
    "hint ",
    "console error:",
    "page tools:",
    "headers:",
    "more remains",
];

impl ActionResult {
    /// What came of it for good: where the tab went, what was sent and how that was answered,
    /// dialogs, downloads, warnings, and the page's own messages.
    pub(crate) fn lasting_details(&self) -> impl Iterator<Item = &str> {
        self.detail_lines().filter_map(|(line, lasts)| lasts.then_some(line.trim_start()))
    }

    pub(crate) fn passing_details(&self) -> impl Iterator<Item = &str> {
        self.detail_lines().filter_map(|(line, lasts)| (!lasts).then_some(line))
    }

    /// Its summary and its lasting details.
    pub(crate) fn outcome(&self) -> String {
        let is_kept = self.include_in_memory || self.is_done || !self.is_ok();
        let summary = if is_kept { self.summary() } else { "ok".to_owned() };
        self.lasting_details().fold(summary, |text, line| text + "\n" + line)
    }

    /// A page's words are quoted, so none can start a line. A custom action has no effects.
    fn detail_lines(&self) -> impl Iterator<Item = (&str, bool)> {
        let mut room = if self.effects.is_some() { MAX_LASTING_LINES } else { 0 };
        self.details.iter().flat_map(|details| details.lines()).map(move |line| {
            let lasts = room > 0 && is_lasting(line);
            room -= usize::from(lasts);
            (line, lasts)
        })
    }
}

impl HistoryItem {
    /// Which of the next state's `alerts` answer what this step sent. Many sites refuse a form with
    /// HTTP 200 and a new page, of which an action's own result says nothing.
    pub(crate) fn complaints<'a>(&self, alerts: &'a [String]) -> Vec<&'a String> {
        let effects = || self.result.iter().filter_map(|result| result.effects.as_ref());
        let is_new_page = effects().any(|it| it.status.is_some());
        let was_there = |alert| self.state.alerts.iter().flatten().any(|old| old == alert);
        let is_told = |alert: &str| {
            self.result.iter().flat_map(|it| it.lasting_details()).any(|line| line.contains(alert))
        };
        let has_written = effects().flat_map(|it| &it.requests).any(RecordedRequest::is_write);
        let mut answers: Vec<_> = (alerts.iter())
            .filter(|alert| has_written && (is_new_page || !was_there(*alert)) && !is_told(alert))
            .collect();
        answers.dedup();
        answers.truncate(MAX_COMPLAINTS);
        answers
    }
}

fn is_lasting(line: &str) -> bool {
    match line.strip_prefix("  ").and_then(|node| node.trim_start().split_once(" \"")) {
        Some(("alert" | "status", _)) => true,
        Some(("text", words)) => words.len() <= 200 && tells_of_failure(words),
        _ => !line.starts_with([' ', '>']) && !PASSING.iter().any(|start| line.starts_with(start)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_stays_and_the_pages_changes_pass() {
        let details = "request failed: POST \"/save\" 500\nelement e4: focused\nchanges:\n  \
            button \"Retry\" [ref=e5]\n  text \"Saving failed\" [ref=e6]\n  text \"Hi\" [ref=e7]";
        let mut result =
            ActionResult { details: Some(details.into()), ..ActionResult::remembered("ok: click") };
        assert_eq!(result.outcome(), "ok: click", "a custom action's details are seen once");
        result.effects = Some(Default::default());
        assert_eq!(
            result.outcome(),
            "ok: click\nrequest failed: POST \"/save\" 500\ntext \"Saving failed\" [ref=e6]"
        );
        assert_eq!(result.passing_details().count(), 4);
    }
}
