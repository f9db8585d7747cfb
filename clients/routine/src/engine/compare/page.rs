//! What the page made of an action: its address, its dialogs, its alerts and the element itself.

use std::collections::HashSet;

use tabwire_protocol::text::clip;
use tabwire_report::terminal::quote;

use super::text::{is_same_question, is_same_route, is_same_value, without_query, wording};
use super::{Awaited, Difference};
use crate::browser::{BrowserState, ElementTree, tells_of_failure};
use crate::effects::Effects;
use crate::engine::{Kind, Position, Step};

/// A page that has more new texts than this shows data, and no mere message.
const MAX_NEW_TEXTS: usize = 5;

/// What the action's own result shows.
pub fn outcome(at: Position<'_>, today: &Effects) -> Vec<Difference> {
    let unknown = Effects::default();
    let then = at.step.effects.as_ref().unwrap_or(&unknown);
    let status = today.status.filter(|status| *status >= 400).map(|status| {
        let cause = format!("the server answered the new page with HTTP {status}");
        Difference::fatal_if(then.status != Some(status), cause)
    });
    let refusal = today.form_refusal.clone().filter(|_| then.form_refusal.is_none());
    let checked = today.checked.filter(|today| then.checked.is_some_and(|then| then != *today));
    let checked = checked.map(|is_on| {
        format!("it left its element {}checked, unlike in the run", if is_on { "" } else { "un" })
    });
    let causes = [refusal, checked, value(at.step, today), unanswered_question(at, today)];
    let fatal = causes.into_iter().flatten().map(Difference::fatal);
    status.into_iter().chain(fatal).chain(alert_dialogs(at, today)).collect()
}

/// Whether a field holds neither what it did in the run nor what was typed.
fn value(step: &Step, today: &Effects) -> Option<String> {
    let (today, typed) = (today.value.as_ref()?, step.text.as_ref()?);
    let then = step.effects.as_ref()?.value.as_ref()?;
    (!is_same_value(today, then) && !is_same_value(today, typed)).then(|| {
        let [today, then] = [today, then].map(|value| quote(clip(value, 200)));
        format!("the field holds {today}, and in the run it held {then}")
    })
}

/// A question that the next action answers is compared then.
fn unanswered_question(at: Position<'_>, today: &Effects) -> Option<String> {
    let is_answered_next = at.next().is_some_and(|next| next.kind == Kind::Answer);
    let mut questions = today.dialogs.iter().filter(|dialog| dialog.kind != "alert");
    let unexpected = questions.find(|dialog| match (dialog.is_open, at.step.kind) {
        (true, _) if is_answered_next => false,
        (false, Kind::Answer) => false,
        _ => !at.step.effects.iter().flat_map(|effects| &effects.dialogs).any(|then| {
            then.is_open == dialog.is_open && is_same_question(&then.message, &dialog.message)
        }),
    })?;
    let (kind, message) = (&unexpected.kind, quote(&unexpected.message));
    Some(format!("a {kind} dialog asks {message}, which {} did not answer here", at.step.origin()))
}

/// An alert that comes late is reported with the next action, then or today.
fn alert_dialogs(at: Position<'_>, today: &Effects) -> Vec<Difference> {
    let around = [at.previous(), Some(at.step), at.next()].into_iter().flatten();
    let known = around.filter_map(|step| step.effects.as_ref()).flat_map(|it| &it.dialogs);
    let known: Vec<_> = known.map(|dialog| &dialog.message).collect();
    let is_known = |alert: &str| {
        known.iter().any(|then| wording(then) == wording(alert) || is_same_question(then, alert))
    };
    let alerts = today.dialogs.iter().filter(|dialog| dialog.kind == "alert");
    let new = alerts.filter(|alert| !is_known(&alert.message));
    new.map(|alert| {
        let cause = format!(
            "an alert says {}, which is not in {}",
            quote(&alert.message),
            at.step.origin()
        );
        Difference::fatal_if(at.step.effects.is_some() || tells_of_failure(&alert.message), cause)
    })
    .collect()
}

/// Whether the tab shows the kind of page that the run came to, and not, say, a login.
pub fn destination(at: Position<'_>, now: &BrowserState) -> Option<Difference> {
    let step = at.step;
    let reached = step.effects.as_ref().and_then(|effects| effects.url.as_deref());
    let known = [step.next_page.as_ref().map(|page| &*page.url), reached].into_iter().flatten();
    let mut known: Vec<_> = known.filter(|url| url.starts_with("http")).collect();
    let expected = *known.first()?;
    // Today's page may be there already, where the run had to wait.
    let waits = at.after.iter().take_while(|later| later.kind == Kind::Wait);
    known.extend(waits.filter_map(|wait| Some(&*wait.next_page.as_ref()?.url)));
    known.extend(step.url.as_deref());
    // An entry changes the address, if at all, after a pause that the run may have sat out.
    let is_fatal = step.kind != Kind::Entry || reached.is_some();
    (!known.iter().any(|url| is_same_route(url, &now.url))).then(|| {
        let [today, then] = [&now.url, expected].map(|url| quote(clip(without_query(url), 200)));
        let cause = format!("the tab shows {today}, and {} came to {then}", step.origin());
        Difference {
            awaits: is_fatal.then_some(Awaited::Page),
            ..Difference::fatal_if(is_fatal, cause)
        }
    })
}

/// "Checkout fails" tells of no failure where it is the title that a routine has just entered.
fn is_pages_own(at: Position<'_>, message: &str) -> bool {
    let entries = at.before.iter().chain([at.step]).filter(|step| step.is_exact);
    let lines = entries.filter_map(|step| step.text.as_deref()).flat_map(str::lines);
    let telling = lines.map(str::trim).filter(|line| tells_of_failure(line));
    let rest = telling.fold(message.to_owned(), |rest, line| rest.replace(line, " "));
    rest == message || tells_of_failure(&rest)
}

/// The messages of a failure that an input brought up today, and did not in the run.
pub fn alerts(at: Position<'_>, before: &ElementTree, now: &ElementTree) -> Vec<Difference> {
    let step = at.step;
    if !step.kind.is_input() {
        return Vec::new();
    }
    let later = at.after.iter().find(|other| other.number > step.number).map(|other| &other.page);
    let recorded = step.next_page.as_ref().or(later).and_then(|page| page.alerts.as_ref());
    let old_texts: HashSet<_> = before.texts().map(|node| &node.facts.name).collect();
    let new_texts = now.texts().filter(|node| !old_texts.contains(&node.facts.name)).count();
    let mut shown = now.failure_alerts();
    if new_texts <= MAX_NEW_TEXTS {
        shown.extend(now.failure_texts());
    }
    let (old_alerts, details) = (before.failure_alerts(), wording(&step.details));
    shown.retain(|alert| {
        let words = wording(alert);
        !old_alerts.contains(alert)
            && !old_texts.contains(alert)
            && !details.contains(&words)
            && is_pages_own(at, alert)
            && !recorded.into_iter().flatten().any(|then| wording(then) == words)
    });
    // With no record of them, the run may have met the same error and gone on to mend it.
    let is_sure = recorded.is_some() || !at.after.iter().any(|later| later.kind.is_input());
    let tell = |alert| {
        let cause = format!("the page says {}, which is not in {}", quote(alert), step.origin());
        Difference::fatal_if(is_sure && step.kind != Kind::Entry, cause)
    };
    shown.into_iter().map(tell).collect()
}
