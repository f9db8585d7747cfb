//! The stricter checks of a routine, whose steps list every write that they may send.

use tabwire_protocol::text::clip;
use tabwire_report::terminal::quote;

use super::requests::{describe, failure, is_alike, is_pending};
use super::text::are_same_segments;
use super::{Awaited, Difference};
use crate::browser::{BrowserState, DomNode};
use crate::effects::{Effects, RecordedRequest as Request};
use crate::engine::{Position, Step};
use crate::pattern;

/// The requests that must follow a step. Those that only may have no status.
pub fn required(step: &Step) -> impl Iterator<Item = &Request> {
    listed(step).filter(|request| request.status.is_some())
}

/// Whether each request that was shown has been sent, and has got the same kind of answer.
pub fn requests(at: Position<'_>, today: &Effects) -> Vec<Difference> {
    let step = at.step;
    let sent_like = |shown: &Request| -> Vec<&Request> {
        // The gate has stopped the others, so they have changed nothing.
        let is_sent =
            |it: &&Request| !it.error.as_ref().is_some_and(|it| it.starts_with("net::ERR_BLOCKED"));
        today.requests.iter().filter(|it| is_like(shown, it)).filter(is_sent).collect()
    };
    let judge = |shown: &Request| {
        let sent = sent_like(shown);
        if today.open_dialog().is_some() {
            return None;
        }
        let twins: Vec<_> = listed(step).filter(|other| is_alike(shown, other)).collect();
        let needed = required(step).filter(|other| *other == shown).count();
        let good = sent.iter().filter(|it| is_same_answer(shown, it)).count();
        let is_unexpected = |it: &&&Request| {
            // A link that changes something often leads back to its own path.
            let is_judged =
                if it.method == "GET" { failure(it).is_some() } else { !is_pending(it) };
            is_judged && !twins.iter().any(|twin| is_same_answer(twin, it))
        };
        if let Some(refused) = sent.iter().find(is_unexpected) {
            let how = failure(refused).unwrap_or_else(|| {
                let [today, then] = [refused.status, shown.status].map(Option::unwrap_or_default);
                format!("got HTTP {today} and not the {then} of the recording, so the site may have refused it")
            });
            return Some(Difference::fatal_if(needed > 0, format!("{} {how}", describe(refused))));
        }
        match sent.iter().find(|it| is_pending(it)) {
            // A page that has gone never gets its answers.
            Some(_) if good >= needed && today.status.is_some() => None,
            Some(open) => {
                let cause = format!("{} got no answer, and may yet take effect", describe(open));
                Some(Difference::fatal_if(good < needed, cause).awaiting(Awaited::Response))
            }
            None => (good < needed).then(|| {
                let cause = format!("the page was not seen to send {}", describe(shown));
                Difference::fatal(cause).awaiting(Awaited::Page)
            }),
        }
    };
    listed(step).filter_map(judge).collect()
}

/// A server may refuse a form with HTTP 200, and in any language.
pub fn invalid_field(
    at: Position<'_>,
    before: &BrowserState,
    now: &BrowserState,
) -> Option<Difference> {
    let invalid = |state: &BrowserState| -> Vec<String> {
        let is_invalid = |node: &&DomNode| node.attribute("aria-invalid") == Some("true");
        state.element_tree.nodes.iter().filter(is_invalid).map(|it| it.facts.name.clone()).collect()
    };
    required(at.step).next().filter(|_| at.step.is_exact)?;
    let earlier = invalid(before);
    let name = invalid(now).into_iter().find(|name| !earlier.contains(name))?;
    Some(Difference::fatal(format!("the page marks the field {} as invalid", quote(name))))
}

/// An alert that a write did not bring up when it was shown may be a refusal, in any language.
pub fn new_alert(
    at: Position<'_>,
    before: &BrowserState,
    now: &BrowserState,
) -> Option<Difference> {
    let alerts = |state: &BrowserState| -> Vec<String> {
        let (tree, is_alert) = (&state.element_tree, |it: &&DomNode| it.facts.role == "alert");
        tree.nodes.iter().filter(is_alert).map(|alert| tree.wording_of(alert)).collect()
    };
    let is_only_sign = at.step.is_exact && at.step.shows.is_none() && before.url == now.url;
    required(at.step).find(|request| is_only_sign && request.status < Some(300))?;
    let earlier = alerts(before);
    let said = alerts(now).into_iter().find(|it| !it.trim().is_empty() && !earlier.contains(it))?;
    Some(Difference::fatal(format!(
        "the page says {}, which is not in the recording; if that means success, put it in the step's `shows`",
        quote(clip(&said, 300))
    )))
}

/// Whether it is one of the writes that must follow a step.
pub fn is_required(step: &Step, today: &Request) -> bool {
    today.method != "GET" && required(step).any(|shown| is_like(shown, today))
}

/// Whether the page says what it said when the step had worked.
pub fn message(at: Position<'_>, now: &BrowserState) -> Option<Difference> {
    let wanted = at.step.shows.as_ref()?;
    let is_shown =
        now.element_tree.nodes.iter().any(|node| pattern::fits(wanted, &node.facts.name));
    let cause = || format!("the page does not say {}", quote(pattern::shown(wanted)));
    (!is_shown).then(|| Difference::fatal(cause()).awaiting(Awaited::Page))
}

fn listed(step: &Step) -> impl Iterator<Item = &Request> {
    step.effects.iter().flat_map(|effects| &effects.requests)
}

fn is_like(shown: &Request, today: &Request) -> bool {
    let [own, its] = [shown, today].map(|it| it.url.split('/').collect::<Vec<_>>());
    // A header may make a POST stand for another method.
    let is_overridden = today.method == "POST" && shown.method != "GET";
    (shown.method == today.method || is_overridden) && are_same_segments(&own, &its)
}

/// A form that is accepted leads on to another page, and one that is refused comes back with 200.
fn is_same_answer(shown: &Request, today: &Request) -> bool {
    let class = |request: &Request| request.status.map(|status| status / 100);
    today.status.is_some()
        && (shown.status.is_none() || class(shown) == class(today))
        && failure(today).is_none()
}
