//! What an action did: a line for each thing that happened, and none for what did not.

use tabwire_protocol::page::{
    Action, ActionResult, BatchResult, CloseTab, ConsoleSlice, Delta, Dialog, DialogOutcome,
    Failure, Navigate, Navigation, NavigationKind, NetworkReport, Node, Probe, Request,
    SampledAction, Structure, SwitchTab, Tool,
};

use super::terminal::quote;
use super::text::flag;
use super::{Report, Text};

impl Report for ActionResult {
    const HAS_DELTA: bool = true;

    fn write(self, tool: &str, text: &mut Text) {
        // Every field is named, so that a new one cannot go untold.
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
            network,
            element,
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
        let names_tab = [Navigate::NAME, SwitchTab::NAME, CloseTab::NAME].contains(&tool);
        let tab =
            tab_id.filter(|_| names_tab).map(|tab| format!(" (tab {tab})")).unwrap_or_default();
        let asked = format!("{}{tab}", describe_action(tool, &action, text));
        match (ok, error) {
            (true, _) => text.line(format!("ok: {asked}")),
            (false, error) => {
                text.page_line(format!(
                    "FAILED: {asked}: {}",
                    error.as_deref().unwrap_or("no reason given")
                ));
            }
        }
        failure.iter().for_each(|failure| write_failure(failure, text));
        for field in field_resolution.iter().flatten().filter(|field| !field.ok) {
            let error = field.error.as_deref().unwrap_or("not found");
            text.page_line(format!("field {} ({}): {error}", field.index, field.target_summary));
        }
        if let Some(stop) = fill_failure {
            let (at, skipped) = (stop.at_index, stop.skipped);
            text.line(format!("stopped at field {at}, before any submit; not tried: {skipped:?}"));
        }
        text.warnings(&warnings);
        write_navigation(&navigation, text);
        let tree = snapshot_delta.as_ref().map_or("", |delta| &delta.tree);
        for (index, probe) in elements.iter().flatten().enumerate() {
            write_probe(&format!("field {index}"), probe, tree, text);
        }
        element.iter().for_each(|probe| write_probe("element", probe, "", text));
        dialogs.iter().flatten().for_each(|dialog| write_dialog(dialog, text));
        for tab in &structure.new_tabs {
            let (title, url) = (text.quote(&tab.title), text.quote(&tab.url));
            text.line(format!("new tab {}: {title} {url}", tab.tab_id));
        }
        for download in downloads.into_iter().flatten() {
            let name = text.quote(download.suggested_filename);
            let saved =
                text.field("bytes", download.size_bytes) + &text.field("path", download.path);
            text.line(format!("download {} ({}): {name}{saved}", download.id, download.status));
        }
        for request in permission_requests.into_iter().flatten() {
            let (permission, origin) = (text.quote(request.permission), text.quote(request.origin));
            text.line(format!("permission ({}): {permission} for {origin}", request.handled_as));
        }
        for shown in notifications.into_iter().flatten() {
            let content = text.quote(shown.title) + &text.field("body", shown.body);
            text.line(format!("notification ({}): {content}", shown.handled_as));
        }
        for picker in fs_picker_requests.into_iter().flatten() {
            let asked = text.word(&picker.api) + &text.field("name", picker.suggested_name);
            text.line(format!("file picker ({}): {asked}", picker.handled_as));
        }
        write_console(&console, &page_errors, text);
        if network != NetworkReport::default() && !is_only_the_load(&network, &navigation) {
            network.write(tool, text);
        }
        write_structure(&structure, snapshot_delta.as_ref(), text);
    }
}

fn describe_action(tool: &str, action: &Action, text: &mut Text) -> String {
    let given = [&action.selector, &action.value, &action.url].into_iter().flatten();
    let words = [tool.to_owned()].into_iter().chain(action.r#ref.map(String::from));
    words.chain(given.map(|value| text.quote(value))).collect::<Vec<_>>().join(" ")
}

fn write_failure(failure: &Failure, text: &mut Text) {
    if let Some(cover) = &failure.covered_by {
        let cover = text.node(cover);
        text.line(format!("covered by: {cover}"));
    }
    text.line(format!("hint ({}, source {}): {}", failure.kind, failure.source, failure.hint));
}

fn write_navigation(navigation: &Navigation, text: &mut Text) {
    let how = match (navigation.kind, navigation.changed) {
        (None, false) => return,
        (Some(NavigationKind::FullLoad), false) => "loaded again",
        (Some(NavigationKind::FullLoad), true) => "loaded",
        (Some(NavigationKind::Spa), _) => "navigated within the page",
        (Some(NavigationKind::Hash), _) => "moved to a fragment",
        (None, true) => "navigated",
    };
    let status = navigation.status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
    let url = text.quote(&navigation.to);
    text.line(format!("{how}: {url}{status}"));
}

/// Whether the navigation's line has told all that there is to tell about the requests.
fn is_only_the_load(network: &NetworkReport, navigation: &Navigation) -> bool {
    let is_the_load = |request: &Request| {
        (request.method.as_str(), &request.url) == ("GET", &navigation.to)
            && request.status.is_some()
            && request.status == navigation.status
    };
    navigation.kind == Some(NavigationKind::FullLoad)
        && (network.summary.total, network.summary.failed) == (1, 0)
        && network.requests.iter().any(is_the_load)
}

/// A value is left out if `tree`, which is written further down, shows it.
fn write_probe(label: &str, probe: &Probe, tree: &str, text: &mut Text) {
    let is_in_tree = |value: &&String| {
        let Some(reference) = probe.r#ref else { return false };
        let (reference, value) =
            (format!("[ref={reference}]"), format!("[value={}]", quote(value)));
        tree.lines().any(|line| line.contains(&reference) && line.contains(&value))
    };
    let mut facts = flag("gone", !probe.still_attached && probe.r#ref.is_some());
    facts += &flag("healed", probe.healed == Some(true));
    facts += &flag("focused", probe.focused == Some(true));
    facts += &probe.checked.map(|checked| format!(" checked={checked}")).unwrap_or_default();
    facts += &text.field("value", probe.value.as_ref().filter(|value| !is_in_tree(value)));
    facts += &text.field(
        "requested",
        probe.value_requested.as_ref().filter(|_| probe.value_requested != probe.value),
    );
    facts += &text.field("files", probe.files.as_ref());
    facts += &text.field(
        "shows",
        probe
            .display_text
            .as_ref()
            .filter(|shown| !shown.is_empty() && probe.display_text != probe.value),
    );
    if let Some(control) = probe.owner_control.as_ref().filter(|control| control.changed) {
        facts += &text.field("control-was", control.display_text_before.as_ref());
        facts += &text.field("control-now", control.display_text_after.as_ref());
    }
    if let Some(row) = &probe.container {
        // The row of a field in a form is often just its label and its value.
        let field = row.row_key.as_ref().zip(probe.value.as_ref());
        if field.is_none_or(|(key, value)| row.row_text != Some(format!("{key} {value}"))) {
            facts += &text.field("row", row.row_key.as_ref());
            facts += &text.field("row-now", row.row_text.as_ref().filter(|_| row.changed));
        }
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
    if !facts.is_empty() {
        let reference = probe.r#ref.map(|reference| format!(" {reference}")).unwrap_or_default();
        text.line(format!("{label}{reference}:{facts}"));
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

fn write_console(console: &ConsoleSlice, uncaught: &[String], text: &mut Text) {
    for (label, errors) in [("console error", &console.errors[..]), ("uncaught error", uncaught)] {
        for error in errors {
            let error = text.quote(error);
            text.line(format!("{label}: {error}"));
        }
    }
    write_count("console warnings", Some(console.warnings), text);
    write_count("console messages left out", console.dropped, text);
}

fn write_count(label: &str, count: Option<u32>, text: &mut Text) {
    count
        .into_iter()
        .filter(|count| *count > 0)
        .for_each(|count| text.line(format!("{label}: {count}")));
}

fn write_structure(structure: &Structure, delta: Option<&Delta>, text: &mut Text) {
    let tree = delta.map_or("", |delta| &delta.tree);
    let lists = [
        ("appeared", &structure.appeared),
        ("changed", &structure.changed),
        ("removed", &structure.removed),
    ];
    for (label, nodes) in lists.into_iter().filter(|(_, nodes)| !nodes.is_empty()) {
        // The tree below says the rest about a node that it shows.
        let describe = |node: &Node| match tree.contains(&format!("[ref={}]", node.r#ref)) {
            true => node.r#ref.to_string(),
            false => text.node(node),
        };
        let nodes: Vec<_> = nodes.iter().map(describe).collect();
        text.line(format!("{label}: {}", nodes.join(", ")));
    }
    write_count("more nodes that came, went or changed", structure.omitted, text);
    if let Some(delta) = delta.filter(|delta| !delta.tree.is_empty() || delta.truncated) {
        text.line(format!(
            "{}{}:",
            delta.scope,
            flag("(cut short; take a snapshot)", delta.truncated)
        ));
        text.indented(|text| tree.lines().for_each(|line| text.page_line(line)));
    }
}

impl Report for NetworkReport {
    fn write(self, _: &str, text: &mut Text) {
        let mut counts = format!("requests: {}", self.summary.total);
        for (label, count) in
            [("failed", self.summary.failed), ("not listed", self.dropped.unwrap_or(0))]
        {
            counts += &flag(&format!("({count} {label})"), count > 0);
        }
        text.line(counts);
        let writes = self.mutations.into_iter().flatten().map(|write| Request {
            method: write.method,
            url: write.url_pattern,
            status: Some(write.status),
            ..Request::default()
        });
        let is_unlisted = |write: &Request| {
            !self
                .requests
                .iter()
                .any(|listed| (&listed.method, &listed.url) == (&write.method, &write.url))
        };
        for request in self.requests.iter().cloned().chain(writes.filter(is_unlisted)) {
            let end = match (request.status, request.error, request.failed) {
                (Some(status), None, _) => status.to_string(),
                (_, Some(error), _) => format!("failed: {error}"),
                (None, None, Some(true)) => "failed".to_owned(),
                (None, None, _) => "pending".to_owned(),
            };
            let (method, url) = (text.word(&request.method), text.quote(request.url));
            text.line(format!("  {method} {url} {end}"));
        }
    }
}

impl Report for BatchResult {
    const HAS_DELTA: bool = true;

    fn write(self, tool: &str, text: &mut Text) {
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
            text.indented(|text| {
                step.result.iter().for_each(|result| super::write(&step.tool, result, text))
            });
        }
    }
}

impl Report for SampledAction {
    const HAS_DELTA: bool = true;

    fn write(self, tool: &str, text: &mut Text) {
        let error = self.action["error"].as_str().unwrap_or("its action failed");
        text.line(if self.ok { format!("ok: {tool}") } else { format!("FAILED: {tool}: {error}") });
        let inner = self.action["action"]["type"].as_str().unwrap_or_default();
        text.indented(|text| super::write(inner, &self.action, text));
        match self.sample {
            Some(series) => series.write(tool, text),
            None => text.line("nothing was recorded"),
        }
    }
}
