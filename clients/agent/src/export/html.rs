//! A history as one page. Every text in it is escaped, and its policy forbids scripts besides.

use std::fmt::Write;

use tabwire_protocol::json;
use tabwire_protocol::text::clip;

use super::story::{Deed, Mark, Sent, place};
use crate::history::{History, HistoryItem, RecordedElement, StepMetadata, StepNumber};
use crate::{Action, ActionResult};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>tabwire agent report</title>
"#;

struct Step<'a> {
    number: StepNumber,
    item: &'a HistoryItem,
    deeds: Vec<Deed>,
    /// The page after it.
    picture: Option<&'a str>,
    url: &'a str,
}

impl Step<'_> {
    /// The model's goal, if it gave one.
    fn title(&self) -> String {
        let Some(output) = &self.item.model_output else {
            return "The model's reply could not be used".to_owned();
        };
        match (output.current_state.next_goal.trim(), self.deeds.first()) {
            ("", Some(deed)) => deed.words.clone(),
            (goal, _) => clip(goal, 200),
        }
    }
}

pub fn report(history: &History) -> String {
    let steps = steps_of(history);
    let mut page = format!("{HEAD}<style>\n{}</style>\n", include_str!("report.css"));
    let _ = writeln!(page, "<h1>{}</h1>", escape(&history.task));
    write_outcome(&mut page, history, &steps);
    write_all_sent(&mut page, &steps);
    let mut shown = None;
    for (place, step) in steps.iter().enumerate().filter(|(_, it)| it.number != StepNumber::End) {
        let _ = writeln!(page, r#"<section id="item-{place}"><div>"#);
        write_step(&mut page, step);
        page.push_str("</div>\n");
        write_picture(&mut page, step, step.picture == shown);
        page.push_str("</section>\n");
        shown = step.picture;
    }
    page
}

fn steps_of(history: &History) -> Vec<Step<'_>> {
    let not_run = ActionResult::not_run("the step had ended");
    let mut steps = Vec::new();
    for (place, (number, item)) in history.numbered().enumerate() {
        let next = history.history.get(place + 1).map(|next| &next.state);
        let deeds = item.actions().map(|(action, element, result)| {
            Deed::of(&discreet(action, element), element, result.unwrap_or(&not_run))
        });
        let mut deeds: Vec<_> = deeds.collect();
        let alerts = next.and_then(|next| next.alerts.as_deref()).unwrap_or_default();
        if let Some(sender) = deeds.iter_mut().rfind(|deed| !deed.sent.is_empty()) {
            item.complaints(alerts).into_iter().for_each(|text| sender.add_complaint(text));
        }
        let picture = item.picture_after.as_deref().or_else(|| next?.screenshot.as_deref());
        let mut effects = item.result.iter().rev().filter_map(|result| result.effects.as_ref());
        let reached = effects.find_map(|effects| effects.url.as_deref());
        let following = next.filter(|_| history.history[place + 1].metadata.is_some());
        let url = following.map(|next| &*next.url).or(reached).unwrap_or(&item.state.url);
        steps.push(Step { number, item, deeds, picture, url });
    }
    steps
}

fn write_outcome(page: &mut String, history: &History, steps: &[Step<'_>]) {
    let last_error = || history.errors().next_back().flatten();
    let (mark, verdict, text) = match history.is_successful() {
        Some(true) => (Mark::Ok, "The model says that the task is done", history.final_result()),
        Some(false) => {
            (Mark::Failed, "The model could not complete the task", history.final_result())
        }
        None => (Mark::Failed, "The run did not finish", last_error()),
    };
    let _ = writeln!(page, r#"<div class="card"><h2 class="{mark}">{verdict}</h2>"#);
    let _ = writeln!(page, r#"<p class="answer">{}</p>"#, escape(text.unwrap_or_default()));
    let troubled = steps.iter().enumerate().filter(|(_, step)| {
        let has_no_reply = step.item.model_output.is_none() && step.number != StepNumber::End;
        has_no_reply || step.deeds.iter().any(|deed| deed.mark >= Mark::Doubtful)
    });
    let links: Vec<_> = troubled.map(|(place, step)| link(place, step)).collect();
    if !links.is_empty() {
        let _ = writeln!(
            page,
            r#"<p><span class="doubtful">Worth checking:</span> {}</p>"#,
            links.join(", ")
        );
    }
    let sum = |count: fn(StepMetadata) -> Option<usize>| {
        steps.iter().filter_map(|step| count(step.item.metadata?)).reduce(usize::saturating_add)
    };
    let cached = sum(|it| it.cached_tokens).map(|count| format!(" ({count} cached)"));
    let written = sum(|it| it.output_tokens).map(|count| format!(", {count} out"));
    let count = steps.iter().filter(|step| matches!(step.number, StepNumber::Step(_))).count();
    let _ = writeln!(
        page,
        r#"<p class="soft">{count} step{} in {:.1} s · {} tokens in{}{}</p></div>"#,
        if count == 1 { "" } else { "s" },
        history.total_duration_seconds(),
        history.total_input_tokens(),
        cached.unwrap_or_default(),
        written.unwrap_or_default(),
    );
}

fn write_all_sent(page: &mut String, steps: &[Step<'_>]) {
    let mut lines = String::new();
    for (place, step) in steps.iter().enumerate() {
        for deed in step.deeds.iter().filter(|deed| !deed.sent.is_empty()) {
            let title = format!("{}: {}", link(place, step), escape(&step.title()));
            write_deed(&mut lines, &title, deed);
        }
    }
    let body = match &*lines {
        "" => "<p>The history records no form or other write after any action.</p>".to_owned(),
        lines => format!("<ul>\n{lines}</ul>"),
    };
    let _ = writeln!(page, r#"<div class="card"><h2>What was sent to sites</h2>{body}</div>"#);
}

fn write_step(page: &mut String, step: &Step<'_>) {
    let Step { number, item, deeds, .. } = step;
    let _ = match number {
        StepNumber::Step(number) => {
            writeln!(page, "<h2>{number}. {}</h2><ul>", escape(&step.title()))
        }
        other => writeln!(page, "<h2>{other}</h2><ul>"),
    };
    for deed in deeds {
        let value = deed.value.as_ref().map(|value| format!(": <q>{}</q>", escape(value)));
        write_deed(page, &(escape(&deed.words) + &value.unwrap_or_default()), deed);
    }
    for error in item.result.iter().skip(deeds.len()).filter_map(|result| result.error.as_ref()) {
        let _ = writeln!(page, r#"<li class="failed">{}</li>"#, escape(error));
    }
    page.push_str("</ul>\n");
    write_details(page, item);
}

/// `title` is HTML.
fn write_deed(page: &mut String, title: &str, deed: &Deed) {
    let _ = write!(page, r#"<li class="{}">{title}"#, deed.mark);
    let sent = deed.sent.iter().map(sent_line);
    for line in sent.chain(deed.sequel.iter().map(|sentence| escape(sentence))) {
        let _ = write!(page, r#"<p class="soft">{line}</p>"#);
    }
    page.push_str("</li>\n");
}

fn write_details(page: &mut String, item: &HistoryItem) {
    page.push_str("<details><summary>Details</summary>\n");
    let brain = item.model_output.as_ref().map(|it| it.current_state.clone()).unwrap_or_default();
    let cost = item
        .metadata
        .map(|it| format!("{:.1} s, {} tokens in", it.duration_seconds(), it.input_tokens));
    for (label, text) in [
        ("The model's view of the step before", &brain.evaluation_previous_goal),
        ("Its notes", &brain.memory),
        ("The page before", &item.state.url),
        ("Its title", &item.state.title),
        ("Cost", &cost.unwrap_or_default()),
    ] {
        if !text.is_empty() {
            let _ = writeln!(page, "<p><strong>{label}:</strong> {}</p>", escape(text));
        }
    }
    for (action, element, result) in item.actions() {
        let told = result.iter().flat_map(|it| [Some(it.summary()), it.details.clone()]).flatten();
        let lines: Vec<_> =
            [json::to_text(&discreet(action, element))].into_iter().chain(told).collect();
        let _ = writeln!(page, "<pre>{}</pre>", escape(&lines.join("\n")));
    }
    page.push_str("</details>\n");
}

fn write_picture(page: &mut String, step: &Step<'_>, is_shown_above: bool) {
    let (url, name) = (escape(&place(step.url)), step.number.to_string().to_lowercase());
    let _ = match step.picture {
        Some(_) if is_shown_above => {
            writeln!(page, r#"<p class="soft">The page looks as above.</p>"#)
        }
        Some(picture) => writeln!(
            page,
            r#"<figure><img tabindex="0" alt="The page after {name}" src="data:image/png;base64,{}"><figcaption>Afterwards, at {url}</figcaption></figure>"#,
            escape(picture)
        ),
        None if url.is_empty() => Ok(()),
        None => writeln!(page, r#"<p class="soft">Afterwards, at {url}</p>"#),
    };
}

fn sent_line(Sent { mark, fate, request, answer }: &Sent) -> String {
    format!(
        r#"{fate} <code>{}</code>, <span class="{mark}">{}</span>"#,
        escape(request),
        escape(answer)
    )
}

fn link(place: usize, step: &Step<'_>) -> String {
    format!(r##"<a href="#item-{place}">{}</a>"##, step.number)
}

/// A report gets passed on, and a password need not have been named as a secret.
fn discreet(action: &Action, element: Option<&RecordedElement>) -> Action {
    let kind = element.and_then(|element| element.attributes.get("type"));
    let mut action = action.clone();
    if kind.is_some_and(|kind| kind.eq_ignore_ascii_case("password"))
        && let Some(text) = action.params.get_mut("text")
    {
        *text = "••••••".into();
    }
    action
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
