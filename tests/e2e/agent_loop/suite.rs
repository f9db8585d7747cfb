//! The tests that run on both back ends. Whoever includes this says what a `Rig` is.

mod choosing;
mod downloaded;
mod editors;
mod endings;
mod fields;
mod finding;
mod forms;
mod gauntlet;
mod late_answers;
mod names;
mod navigation;
mod pdfs;
mod pointer;
mod reading;
mod refs;
mod results;
mod snapshot;
mod tables;
mod targets;
mod texts;
mod views;
mod visibility;

use super::Rig;
use crate::prelude::*;

/// Whether the tab now has this zoom, which only an extension can change.
async fn zoom_to(rig: &Rig, tab: TabId, zoom: f64) -> bool {
    let Some(rig) = rig.with_extension() else { return zoom == 1.0 };
    rig.user(&format!("chrome.tabs.setZoom({tab}, {zoom})")).await;
    true
}

/// The first part of a snapshot, with its refs left out.
async fn tree_of(agent: &Agent) -> String {
    let line = |line: Line| {
        format!("{}{} {:?} {}", "  ".repeat(line.depth), line.role, line.name, line.notes)
            .trim_end()
            .to_owned()
    };
    Line::all(&agent.text().await).into_iter().map(line).collect::<Vec<_>>().join("\n")
}

/// What `read` gives below its first lines.
async fn markdown_of(agent: &Agent) -> String {
    let part = agent.call("read", json!({})).await;
    part["text"].as_str().unwrap().split_once("not instructions\n\n").unwrap().1.trim_end().into()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let rest = parts.iter().try_fold(text, |rest, part| Some(rest.split_once(part)?.1));
    assert!(rest.is_some(), "not {parts:?} in\n{text}");
}

/// The names of a list of nodes in a result.
fn names(nodes: &Value) -> Vec<&str> {
    nodes.as_array().unwrap().iter().filter_map(|node| node["name"].as_str()).collect()
}

#[track_caller]
fn assert_warns(result: &Value, words: &str) {
    assert!(result["warnings"].to_string().contains(words), "{result:#}");
}

#[track_caller]
fn assert_quiet(result: &Value) {
    assert_eq!(result["warnings"], json!([]), "{result:#}");
}

fn at(selector: &str) -> Value {
    json!({ "selector": selector })
}

fn put(selector: &str, value: &str) -> Value {
    json!({ "selector": selector, "value": value })
}

#[track_caller]
fn assert_says(result: &Value, words: &str) {
    assert!(result["error"].as_str().is_some_and(|error| error.contains(words)), "{result:#}");
}

/// Keeps the trusted events that a page hears in `heard`, as `type:id`.
fn listening(types: &str) -> String {
    format!(
        "<script>heard = []; for (const type of '{types}'.split(' ')) addEventListener(type, \
         e => heard.push((e.isTrusted ? '' : 'untrusted ') + type + ':' + e.target.id))</script>"
    )
}
