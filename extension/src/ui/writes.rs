//! Shows and edits what sessions may send, and lists what was stopped in the background.

use tabwire_backend::state::writes::Stopped;
use tabwire_protocol::policy::{Edit, Pattern, Policy, WriteLevel};

use super::dom::{View, button, fold, local_button, select, text, view};
use super::model::{Request, Status};
use super::sites::{rule, site_field, submit};
use super::{count, listen};

pub const LEVELS: [(WriteLevel, &str); 3] = [
    (WriteLevel::Deny, "Read only"),
    (WriteLevel::Ask, "Ask before changes"),
    (WriteLevel::Allow, "Full"),
];

pub fn start() {
    listen("click", ".set-level", |button, _| {
        let level = button.get_attribute("value").and_then(|level| level.parse().ok());
        submit("level-site", |site| Edit::SiteWrites(site, level));
    });
}

pub fn level_name(level: WriteLevel) -> &'static str {
    LEVELS.iter().find(|(other, _)| *other == level).map_or("", |(_, name)| name)
}

pub fn section(status: &Status) -> Option<View> {
    let policy = status.policy.as_ref()?.as_ref().ok()?;
    let level = policy.writes.unwrap_or(WriteLevel::Allow);
    let exceptions = policy.site_writes.len() + policy.model_writes.len() + policy.endpoints.len();
    let summary = match exceptions {
        0 => level_name(level).to_lowercase(),
        _ => {
            format!("{}, with {}", level_name(level).to_lowercase(), count(exceptions, "exception"))
        }
    };
    let for_all = select(&LEVELS, level, |level| Request::Edit(Edit::Writes(Some(level))));
    let set = |label, level: WriteLevel| {
        local_button("set-level", label).with("value", level.to_string())
    };
    let setters = [
        set("Read only", WriteLevel::Deny),
        set("Ask", WriteLevel::Ask),
        set("Full", WriteLevel::Allow),
    ];
    let editor = view("div", "editor").holding([
        view("label", "row").holding([text("span", "", "All sites"), for_all]),
        levels(policy),
        site_field("level-site", setters),
        text("p", "quiet", "Endpoints that need no question, unless their site is read only:"),
        endpoints(policy),
    ]);
    Some(fold("changes", "Changes", summary).holding([editor]))
}

pub fn stopped(status: &Status) -> Option<View> {
    let total: usize = status.stopped.iter().map(|stopped| stopped.count as usize).sum();
    let line = |Stopped { session, endpoint, count }: &Stopped| {
        let allow = button("link", "Allow", &Request::Edit(Edit::Endpoint(endpoint.clone(), true)));
        view("li", "row").keyed(format!("{} {endpoint}", session.0)).holding([
            text("span", "tag warn", format!("×{count}")),
            text("span", "name", endpoint.to_string()),
            allow.with("aria-label", format!("Allow {endpoint}")),
        ])
    };
    let editor = view("div", "editor").holding([
        text("p", "quiet", "Pages tried to send these by themselves, with no step of an agent's."),
        view("ul", "rules").holding(status.stopped.iter().map(line)),
    ]);
    (total > 0).then(|| {
        fold("stopped", "Stopped in the background", count(total, "request")).holding([editor])
    })
}

fn levels(policy: &Policy) -> View {
    let line =
        |name: String, site: &Pattern, level, edit: fn(Pattern, Option<WriteLevel>) -> Edit| {
            let request = |level| Request::Edit(edit(site.clone(), level));
            let choice = select(&LEVELS, level, |level| request(Some(level)));
            rule(choice.with("aria-label", format!("Changes on {name}")), &name, &request(None))
        };
    let for_all = (policy.site_writes.iter())
        .map(|(site, level)| line(site.to_string(), site, *level, Edit::SiteWrites));
    let for_models = (policy.model_writes.iter())
        .map(|(site, level)| line(format!("{site}, for models"), site, *level, Edit::ModelWrites));
    view("ul", "rules").keyed("levels").catching_focus().holding(for_all).holding(for_models)
}

fn endpoints(policy: &Policy) -> View {
    let lines = policy.endpoints.iter().map(|endpoint| {
        let removal = Request::Edit(Edit::Endpoint(endpoint.clone(), false));
        rule(text("span", "tag good", "Allowed"), &endpoint.to_string(), &removal)
    });
    let none = policy.endpoints.is_empty().then(|| text("li", "", "None"));
    view("ul", "rules").keyed("endpoints").catching_focus().holding(lines).holding(none)
}
