//! The checks that run before an action. Each returns why the replay must stop, if it must.

use tabwire_report::terminal::quote;

use super::text::{is_same_question, is_same_value};
use crate::browser::{Alteration, BrowserState, DomNode};
use crate::effects::RecordedDialog;
use crate::element::RecordedElement;
use crate::engine::{Position, Step};
use crate::pattern::shown;

/// Whether the open JavaScript dialog is the one that the run answered.
pub fn question(at: Position<'_>, open: &RecordedDialog) -> Option<String> {
    let answered = at.step.effects.iter().flat_map(|effects| &effects.dialogs);
    let raised = at.previous().and_then(|step| step.effects.as_ref()?.open_dialog());
    let mut answered = answered.filter(|dialog| dialog.kind != "alert" && !dialog.is_open);
    let asks = format!("the {} dialog asks {}", open.kind, quote(&open.message));
    match raised.or(answered.next()) {
        Some(then) if then.kind == open.kind && is_same_question(&then.message, &open.message) => {
            None
        }
        Some(then) => Some(format!(
            "{asks}, and {} answered {}",
            at.step.origin(),
            quote(shown(&then.message))
        )),
        None => Some(format!("{asks}, and the history does not say what the run was asked")),
    }
}

/// Whether the page's own dialog around `target` says what it did.
pub fn dialog_text(at: Position<'_>, target: &DomNode, now: &BrowserState) -> Option<String> {
    let then = at.step.element.as_ref()?.question.as_ref()?;
    // An entry may change what the dialog says, and the run did not look again.
    if at.since_page().next().is_some() {
        return None;
    }
    let today = now.element_tree.dialog_around(target).map(|it| now.element_tree.wording_of(it))?;
    (!is_same_question(then, &today)).then(|| {
        format!(
            "its dialog says {}, and in {} it said {}",
            quote(today),
            at.step.origin(),
            quote(shown(then))
        )
    })
}

/// Whether a click would turn a checkbox, switch or toggle button the way that it did.
pub fn toggle(at: Position<'_>, target: &DomNode) -> Option<String> {
    let (today, then) = (target.toggle_state()?, recorded_toggle_state(at)?);
    let word = |state| match state {
        "true" => "on",
        "false" => "off",
        other => other,
    };
    (today != then).then(|| {
        let (name, today, then) = (quote(&target.facts.name), word(today), word(then));
        format!(
            "{name} is {today} and was {then} in {}, so a click would turn it the other way",
            at.step.origin()
        )
    })
}

fn recorded_toggle_state<'p>(at: Position<'p>) -> Option<&'p str> {
    let element = at.step.element.as_ref()?;
    let seen = element.toggle_state.as_deref();
    let opposite = |is_on| if is_on { "false" } else { "true" };
    let from_outcome = at.step.effects.as_ref().and_then(|effects| effects.checked).map(opposite);
    let is_on_it = |step: &Step| step.element.as_ref().is_some_and(|it| it.xpath == element.xpath);
    match at.since_page().next() {
        None if seen.is_some() => seen,
        _ if from_outcome.is_some() => from_outcome,
        _ if at.since_page().any(is_on_it) => None,
        _ => seen.or_else(|| state_in_markup(element, at.before.iter().any(is_on_it))),
    }
}

/// The `checked` attribute is only how a box starts out.
fn state_in_markup(element: &RecordedElement, was_clicked: bool) -> Option<&str> {
    let attribute = |name: &str| element.attributes.get(name).map(String::as_str);
    let initial = if attribute("checked").is_some() { "true" } else { "false" };
    let is_native = attribute("type") == Some("checkbox") && !was_clicked;
    attribute("aria-checked").or(attribute("aria-pressed")).or(is_native.then_some(initial))
}

/// Whether the fields that were filled still hold their values, or were changed as in the run.
pub fn values(at: Position<'_>, today: &[Alteration]) -> Option<String> {
    let has = |step: &Step, to: &str| {
        let values = step.effects.as_ref()?.altered_values.as_ref()?;
        Some(values.iter().any(|value| is_same_value(value, to)))
    };
    today.iter().find_map(|Alteration { from, to, is_untouched }| {
        let Some(to) = to else {
            let cause = || format!("the field that was given {} cannot be read", quote(from));
            return is_untouched.then(cause);
        };
        let is_expected = match has(at.step, to) {
            Some(true) => true,
            // The run stops looking at its fields once it has sent them.
            Some(false) => !is_untouched && at.before.iter().any(|it| has(it, to) == Some(true)),
            None => !is_untouched,
        };
        (!is_expected && !is_same_value(from, to))
            .then(|| format!("the field that was given {} now holds {}", quote(from), quote(to)))
    })
}
