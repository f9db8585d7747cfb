//! What an action did: a line for each thing that happened, and none for what did not.

use serde_json::{Value, json};
use tabwire_protocol::page::{
    Action, ActionResult, BatchResult, CallOptions, Delta, DeltaMode, Dialog, DialogOutcome,
    Failure, Navigation, NavigationKind, Probe, SampledAction, Structure, TabUse, ToolInfo,
};
use tabwire_protocol::text::clip;

use super::budget::{Draft, Priority};
use super::element::{without_echo, write_probe};
use super::terminal::quote;
use super::text::flag;
use super::{Call, Report, Text, requests};

/// `console_read` has the others.
const MAX_ERRORS: usize = 3;
const ERROR_LENGTH: usize = 160;

/// The caller knows the rest of a long value.
const ECHO_LENGTH: usize = 80;

impl Report for ActionResult {
    const HAS_DELTA: bool = true;

    fn write(self, Call { tool, arguments }: Call<'_>, text: &mut Text) {
        // Every field is named, so that a new one cannot be left out by mistake.
        let Self {
            ok,
            error,
            failure,
            action,
            tab_id,
            warnings,
            navigation,
            structure,
            snapshot_delta,
            console,
            page_errors,
            mut network,
            writes,
            element,
            output,
            targets: _,
            elements,
            field_resolution,
            fill_failure,
            dialogs,
            downloads,
            permission_requests,
            notifications,
            fs_picker_requests,
            tokens_estimate: _,
        } = self;
        let writes = super::writes::beside(&mut network, writes.unwrap_or_default());
        let options = CallOptions::decode(tool, arguments).unwrap_or_default();
        let room = options.max_result_tokens.unwrap_or(Delta::DEFAULT_TOKENS) as usize * 4;
        let is_terse = options.mode == Some(DeltaMode::None);
        let names_tab = ToolInfo::named(tool).is_ok_and(|tool| tool.tab_use != TabUse::Stays);
        let tab =
            tab_id.filter(|_| names_tab).map(|tab| format!(" (tab {tab})")).unwrap_or_default();
        let asked = describe_action(tool, &action) + &tab;
        let mut draft = Draft::default();
        draft.add(Priority::Verdict, |text| match (ok, error.as_deref()) {
            (true, _) => text.line(format!("ok: {asked}")),
            (false, error) => {
                text.page_line(format!("FAILED: {asked}: {}", error.unwrap_or("no reason given")));
            }
        });
        draft.add(Priority::Warning, |text| {
            failure.iter().for_each(|failure| write_failure(failure, text));
            for field in field_resolution.iter().flatten().filter(|field| !field.ok) {
                let error = field.error.as_deref().unwrap_or("not found");
                text.page_line(format!(
                    "field {} ({}): {error}",
                    field.index, field.target_summary
                ));
            }
            if let Some(stop) = fill_failure {
                let (at, skipped) = (stop.at_index, stop.skipped);
                text.line(format!(
                    "stopped at field {at}, before any submit; not tried: {skipped:?}"
                ));
            }
            text.warnings(&warnings);
            // An open dialog blocks the next call.
            let is_shown = |it: &&Dialog| !is_terse || it.handled_as == DialogOutcome::Raised;
            dialogs.iter().flatten().filter(is_shown).for_each(|dialog| write_dialog(dialog, text));
        });
        let write_failures = |text: &mut Text| {
            super::writes::write_all(&writes, text);
            requests::write_failed(&network, &navigation.to, text);
            write_errors("uncaught error", &page_errors, text);
        };
        // It is what the call was for, so the budget does not cut it.
        let write_output = |text: &mut Text| {
            if let Some(output) = output.as_ref().map(|output| text.quote(output)) {
                text.line(format!("output: {output}"));
            }
        };
        if is_terse {
            draft.add(Priority::Failure, write_failures);
            draft.write(room, text);
            return write_output(text);
        }
        draft.add(Priority::Event, |text| {
            write_navigation(&navigation, &action, text);
            for tab in &structure.new_tabs {
                let (title, url) = (text.quote(&tab.title), text.quote(clip(&tab.url, 200)));
                text.line(format!("new tab {}: {title} {url}", tab.tab_id));
            }
            for download in downloads.into_iter().flatten() {
                let name = text.quote(download.suggested_filename);
                let saved =
                    text.field("bytes", download.size_bytes) + &text.field("path", download.path);
                text.line(format!("download {} ({}): {name}{saved}", download.id, download.status));
            }
        });
        draft.add(Priority::Failure, write_failures);
        let probes: Vec<_> = elements.iter().flatten().chain(&element).collect();
        let tree = snapshot_delta.as_ref().map_or("", |delta| &delta.tree);
        let is_new_page = navigation.kind == Some(NavigationKind::FullLoad);
        draft.add(Priority::Detail, |text| {
            requests::write_writes(&network, &navigation.to, text);
            for (index, probe) in elements.iter().flatten().enumerate() {
                write_probe(&format!("field {index}"), probe, &action, tree, text);
            }
            element.iter().for_each(|probe| write_probe("element", probe, &action, tree, text));
            for request in permission_requests.into_iter().flatten() {
                let (permission, origin) =
                    (text.quote(request.permission), text.quote(request.origin));
                text.line(format!(
                    "permission ({}): {permission} for {origin}",
                    request.handled_as
                ));
            }
            for shown in notifications.into_iter().flatten() {
                let content = text.quote(shown.title) + &text.field("body", shown.body);
                text.line(format!("notification ({}): {content}", shown.handled_as));
            }
            for picker in fs_picker_requests.into_iter().flatten() {
                let asked = text.word(&picker.api) + &text.field("name", picker.suggested_name);
                text.line(format!("file picker ({}): {asked}", picker.handled_as));
            }
            if !is_new_page && options.mode != Some(DeltaMode::TreeDiff) {
                write_gone(&structure, text);
            }
        });
        draft
            .add(Priority::Content(1), |text| write_errors("console error", &console.errors, text));
        add_tree(&structure, snapshot_delta.as_ref(), &probes, &action, &mut draft);
        draft.write(room, text);
        write_output(text);
    }
}

fn describe_action(tool: &str, action: &Action) -> String {
    let value = action.value.as_ref().map(|value| clip(value, ECHO_LENGTH));
    let given = [&action.selector, &value, &action.url].into_iter().flatten();
    let words = [tool.to_owned()].into_iter().chain(action.r#ref.map(String::from));
    words.chain(given.map(quote)).collect::<Vec<_>>().join(" ")
}

fn write_failure(failure: &Failure, text: &mut Text) {
    if let Some(cover) = &failure.covered_by {
        let cover = text.node(cover);
        text.line(format!("covered by: {cover}"));
    }
    text.line(format!("hint ({}, source {}): {}", failure.kind, failure.source, failure.hint));
}

fn write_navigation(navigation: &Navigation, action: &Action, text: &mut Text) {
    let how = match (navigation.kind, navigation.changed) {
        (None, false) => return,
        (Some(NavigationKind::FullLoad), false) => "loaded again",
        (Some(NavigationKind::FullLoad), true) => "loaded",
        (Some(NavigationKind::Spa), _) => "navigated within the page",
        (Some(NavigationKind::Hash), _) => "moved to a fragment",
        (None, true) => "navigated",
    };
    let status = navigation.status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
    let is_as_asked = action.url.as_ref() == Some(&navigation.to);
    let url =
        if is_as_asked { "as asked".to_owned() } else { text.quote(clip(&navigation.to, 300)) };
    text.line(format!("{how}: {url}{status}"));
    if let Some(count) = navigation.page_tools {
        text.line(format!("page tools: {count}; see list_page_tools"));
    }
}

fn write_dialog(dialog: &Dialog, text: &mut Text) {
    let state = match dialog.handled_as {
        DialogOutcome::Raised => "still open; answer it with handle_dialog".to_owned(),
        answered => answered.to_string(),
    };
    let suggested = dialog.default_value.as_ref().filter(|value| !value.is_empty());
    let content = text.quote(&dialog.message) + &text.field("default", suggested);
    text.line(format!("{} dialog ({state}): {content}", dialog.kind));
}

fn write_errors(label: &str, errors: &[String], text: &mut Text) {
    let is_first = |(at, error): &(usize, &String)| !errors[..*at].contains(error);
    let distinct: Vec<_> = errors.iter().enumerate().filter(is_first).collect();
    for (_, error) in distinct.iter().take(MAX_ERRORS) {
        let error = text.quote(clip(error, ERROR_LENGTH));
        text.line(format!("{label}: {error}"));
    }
    if let more @ 1.. = distinct.len().saturating_sub(MAX_ERRORS) {
        text.line(format!("{label}: {more} more, in console_read"));
    }
}

fn write_gone(structure: &Structure, text: &mut Text) {
    let count = structure.removed_count.unwrap_or(structure.removed.len() as u32);
    let dismissed = structure.dismissed.iter().flatten();
    let named: Vec<_> = dismissed
        .map(|node| {
            let name = node.name.as_ref().map(|name| format!(" {}", text.quote(clip(name, 80))));
            text.word(&node.role) + &name.unwrap_or_default()
        })
        .collect();
    let others = count.saturating_sub(named.len() as u32);
    let lines = format!(
        "{others} {}line{}",
        if named.is_empty() { "" } else { "more " },
        if others == 1 { "" } else { "s" }
    );
    let all: Vec<_> = named.into_iter().chain((others > 0).then_some(lines)).collect();
    if !all.is_empty() {
        text.line(format!("gone: {}", all.join(", ")));
    }
}

/// With no delta, the lists of nodes tell what came and changed.
fn add_tree(
    structure: &Structure,
    delta: Option<&Delta>,
    probes: &[&Probe],
    action: &Action,
    draft: &mut Draft,
) {
    let Some(delta) = delta else {
        let is_target = |reference| probes.iter().any(|probe| probe.r#ref == Some(reference));
        let changed = structure.changed.iter().filter(|node| !is_target(node.r#ref));
        let lines =
            structure.appeared.iter().chain(changed).map(|node| (Text::default().node(node), 1));
        return draft.add_tree("changes", false, lines.collect());
    };
    let ranks = delta.ranks.iter().flatten().copied().chain(std::iter::repeat(1));
    let lines = delta.tree.lines().zip(ranks);
    let lines = lines.filter_map(|(line, rank)| Some((without_echo(line, probes, action)?, rank)));
    draft.add_tree(&delta.scope, delta.truncated, lines.collect());
}

/// A step has the options of the call around it, unless it has its own.
fn arguments_of(step: &Value, outer: &Value) -> Value {
    let option = |name| step["args"].get(name).or(outer.get(name));
    json!({ "mode": option("mode"), "maxResultTokens": option("maxResultTokens") })
}

impl Report for BatchResult {
    const HAS_DELTA: bool = true;

    fn write(self, Call { tool, arguments }: Call<'_>, text: &mut Text) {
        let failed = self.results.iter().enumerate().find(|(_, step)| !step.ok);
        text.line(match (self.ok, failed) {
            (true, _) => format!("ok: {tool} of {}", self.completed),
            (false, Some((at, step))) => {
                let error = step.error.as_deref().unwrap_or("see its result");
                format!(
                    "FAILED: {tool} at call {at} ({}), {} ran: {error}",
                    step.tool, self.completed
                )
            }
            (false, None) => format!("FAILED: {tool}, {} ran", self.completed),
        });
        for (at, step) in self.results.into_iter().enumerate() {
            let label = text.field("label", step.label);
            let error = step.error.map(|error| format!(": {error}")).unwrap_or_default();
            text.page_line(format!(
                "call {at}: {}{label}{}{error}",
                step.tool,
                flag("FAILED", !step.ok)
            ));
            let arguments = &arguments_of(&arguments["calls"][at], arguments);
            let call = Call { tool: &step.tool, arguments };
            text.indented(|text| {
                step.result.iter().for_each(|result| super::write(call, result, text))
            });
        }
    }
}

impl Report for SampledAction {
    const HAS_DELTA: bool = true;

    fn write(self, Call { tool, arguments }: Call<'_>, text: &mut Text) {
        let error = self.action["error"].as_str().unwrap_or("its action failed");
        text.line(if self.ok { format!("ok: {tool}") } else { format!("FAILED: {tool}: {error}") });
        let inner = self.action["action"]["type"].as_str().unwrap_or_default();
        let call = Call { tool: inner, arguments: &arguments_of(&arguments["action"], arguments) };
        text.indented(|text| super::write(call, &self.action, text));
        match self.sample {
            Some(series) => series.write(call, text),
            None => text.line("nothing was recorded"),
        }
    }
}
