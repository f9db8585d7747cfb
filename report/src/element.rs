//! What an action's text says of its target, beyond what its other lines say.

use tabwire_protocol::page::{Action, Probe};

use super::Text;
use super::terminal::quote;
use super::text::flag;

/// A field that holds what was asked for has no line, unless it has one of these states.
const NOTABLE: [&str; 2] = [" [invalid]", " [expanded=true]"];

/// Whether a field holds the very value that the caller gave.
fn is_as_asked(probe: &Probe) -> bool {
    let held = probe.value.clone().or(probe.checked.map(|checked| checked.to_string()));
    held.is_some() && held == probe.value_requested
}

/// A line of the tree, less what the caller knows from having asked for it.
pub fn without_echo(line: &str, probes: &[&Probe], action: &Action) -> Option<String> {
    let Some(probe) = probes.iter().find(|probe| is_line_of(probe, line) && is_as_asked(probe))
    else {
        return Some(line.to_owned());
    };
    let value = probe.value.as_ref().map(|value| format!(" [value={}]", quote(value)));
    // After a selector, the line says which field that was.
    (action.selector.is_some() || NOTABLE.iter().any(|state| line.contains(state)))
        .then(|| value.map_or_else(|| line.to_owned(), |value| line.replace(&value, "")))
}

fn is_line_of(probe: &Probe, line: &str) -> bool {
    probe.r#ref.is_some_and(|reference| line.contains(&format!("[ref={reference}]")))
}

/// `tree` is what is written further down.
pub fn write_probe(label: &str, probe: &Probe, action: &Action, tree: &str, text: &mut Text) {
    let own_line = tree.lines().find(|line| is_line_of(probe, line)).unwrap_or_default();
    let is_told = |value: &&String| {
        value.is_empty() || action.value.as_ref() == Some(value) || tree.contains(&quote(value))
    };
    let mut facts = flag("healed", probe.healed == Some(true));
    if !is_as_asked(probe) {
        if let Some(checked) = probe.checked.filter(|_| !own_line.contains("[checked=")) {
            facts += &format!(" checked={checked}");
        }
        let is_in_line = |value: &&String| own_line.contains(&format!("[value={}]", quote(value)));
        let is_news = |value: &&String| probe.value_requested.is_some() || !is_told(value);
        facts +=
            &text.field("value", probe.value.as_ref().filter(|it| !is_in_line(it) && is_news(it)));
        let requested = probe.value_requested.as_ref().filter(|_| probe.value.is_some());
        facts += &text.field("requested", requested.filter(|it| action.value.as_ref() != Some(it)));
    }
    facts += &text.field("files", probe.files.as_ref());
    if let Some(control) = probe.owner_control.as_ref().filter(|control| control.changed) {
        facts += &text
            .field("control-now", control.display_text_after.as_ref().filter(|it| !is_told(it)));
    }
    if let Some(row) = probe.container.as_ref().filter(|_| action.selector.is_some()) {
        facts += &text.field("row", row.row_key.as_ref());
    }
    if let Some(hits) = &probe.hit {
        facts += &text.field("hit", hits.before.as_ref());
        facts +=
            &text.field("there-now", hits.after.as_ref().filter(|_| hits.after != hits.before));
        facts += &flag("focus-moved", hits.focus_changed);
    }
    if let Some(scroll) = &probe.scroll {
        let (width, height) = (scroll.scroll_width, scroll.scroll_height);
        facts += &format!(" scroll={:.0},{:.0} of {width:.0}x{height:.0}", scroll.x, scroll.y);
        facts += &(flag("at-top", scroll.at_top) + &flag("at-bottom", scroll.at_bottom));
    }
    if let Some(moved) = &probe.moved {
        facts += &format!(" moved from place {} to {}", moved.from, moved.to);
        facts +=
            &(text.field("in", moved.list.as_ref()) + &text.field("order", Some(&moved.order)));
    }
    // The caller did not know the ref of what a selector or a text has found.
    let is_found = label == "element" && action.r#ref.is_none() && probe.still_attached;
    if is_found && own_line.is_empty() {
        facts += &text.field("shows", probe.display_text.as_ref().filter(|it| !is_told(it)));
    }
    if !facts.is_empty() {
        let reference = probe.r#ref.map(|reference| format!(" {reference}")).unwrap_or_default();
        text.line(format!("{label}{reference}:{facts}"));
    }
}
