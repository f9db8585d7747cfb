//! Shows and edits the site policy.

use std::cell::RefCell;

use tabwire_protocol::policy::{Edit, Hook, Pattern, Policy, Switch, Unlisted};
use web_sys::HtmlInputElement;

use super::dom::{self, View, button, checkbox, fold, labelled, local_button, select, text, view};
use super::model::{Request, Status};
use super::writes::level_name;
use super::{listen, redraw, send};

const UNLISTED: [(Option<Unlisted>, &str); 4] = [
    (None, "Open, unless a site is allowed"),
    (Some(Unlisted::Ask), "Ask me"),
    (Some(Unlisted::Deny), "Refuse"),
    (Some(Unlisted::Warn), "Open, with a warning"),
];

thread_local! {
    /// The id of the field whose text is no site, and why.
    static MISTAKE: RefCell<Option<(&'static str, String)>> = RefCell::default();
}

pub fn start() {
    listen("click", "#allow", |_, _| submit("site", Edit::Allow));
    listen("click", "#block", |_, _| submit("site", Edit::Block));
}

pub fn section(status: &Status) -> View {
    let summary = match &status.policy {
        None => String::new(),
        Some(Err(_)) => "closed".to_owned(),
        Some(Ok(policy)) if policy.block.is_empty() && policy.for_unlisted().is_none() => {
            if policy.model_all_sites { "all open" } else { "all open, but a model asks for yours" }
                .into()
        }
        Some(Ok(policy)) => {
            format!("{} allowed, {} blocked", policy.allow.len(), policy.block.len())
        }
    };
    fold("sites", "Sites", summary)
        .holding(status.policy.iter().flatten().map(|policy| editor(status, policy)))
}

/// A field for a site, with its controls beside it and any mistake below.
pub fn site_field(id: &'static str, controls: impl IntoIterator<Item = View>) -> View {
    let field =
        view("input", "").with_id(id).with("aria-label", "Site").with("placeholder", "example.com");
    let mistake = MISTAKE.with_borrow(|mistake| mistake.clone()).filter(|(at, _)| *at == id);
    view("div", "").keyed(id).holding([
        view("div", "row").holding([field]).holding(controls),
        view("div", "")
            .with("role", "alert")
            .holding(mistake.map(|(_, cause)| text("p", "bad", cause))),
    ])
}

/// Makes an edit of the site in a [`site_field`]. A mistake stays there, with its cause.
pub fn submit(id: &'static str, edit: impl FnOnce(Pattern) -> Edit) {
    let Some(field) = dom::find::<HtmlInputElement>(&format!("#{id}")) else { return };
    let site = field.value().parse::<Pattern>();
    MISTAKE.set(site.as_ref().err().map(|cause| (id, cause.to_string())));
    if let Ok(site) = site {
        field.set_value("");
        send(&Request::Edit(edit(site)));
    }
    redraw();
}

/// A line of a list of rules, which `removal` takes back.
pub fn rule(tag: View, name: &str, removal: &Request) -> View {
    let remove = button("link", "Remove", removal).with("aria-label", format!("Remove {name}"));
    view("li", "row").keyed(name).holding([tag, text("span", "name", name), remove])
}

fn editor(status: &Status, policy: &Policy) -> View {
    let rules = |sites: &[Pattern], tone, word, removal: fn(Pattern) -> Edit| -> Vec<_> {
        let line = |site: &Pattern| {
            rule(text("span", tone, word), &site.to_string(), &Request::Edit(removal(site.clone())))
        };
        sites.iter().map(line).collect()
    };
    let for_sessions = status.sessions.iter().flat_map(|session| {
        session.sites.iter().map(move |(site, level)| {
            let name =
                format!("{site}, for {} ({})", session.name, level_name(*level).to_lowercase());
            let removal = Request::RevokeSite(session.id.clone(), site.clone());
            rule(text("span", "tag good", "For now"), &name, &removal)
        })
    });
    let unlisted = select(&UNLISTED, policy.unlisted, |mode| Request::Edit(Edit::Unlisted(mode)));
    view("div", "editor")
        .holding([
            view("ul", "rules")
                .catching_focus()
                .holding(rules(&policy.allow, "tag good", "Allowed", Edit::Remove))
                .holding(rules(&policy.block, "tag bad", "Blocked", Edit::Remove))
                .holding(rules(&policy.model_sites, "tag good", "For models", |site| {
                    Edit::ModelSite(site, false)
                }))
                .holding(for_sessions),
            site_field(
                "site",
                [
                    local_button("", "Allow").with_id("allow"),
                    local_button("", "Block").with_id("block"),
                ],
            ),
            view("label", "row").holding([text("span", "", "Any other site"), unlisted]),
        ])
        .holding(switches(policy))
}

fn switches(policy: &Policy) -> [View; 3] {
    let setting = |name: String, is_on, label, edit: &dyn Fn(bool) -> Edit| {
        labelled(checkbox(&name, is_on, |is_on| Request::Edit(edit(is_on))), label)
    };
    let confirm = |hook: Hook, label| {
        setting(hook.to_string(), policy.confirm.contains(&hook), label, &|on| {
            Edit::Confirm(hook, on)
        })
    };
    let switch = |switch: Switch, label| {
        setting(switch.to_string(), policy.is_on(switch), label, &|on| Edit::Switch(switch, on))
    };
    let for_models = |hook: Hook, label| {
        let is_on = policy.model_allow.contains(&hook);
        setting(format!("model_allow.{hook}"), is_on, label, &|on| Edit::ModelAllow(hook, on))
    };
    let group = |legend| view("fieldset", "").holding([text("legend", "", legend)]);
    [
        group("Ask me before an agent").holding([
            confirm(Hook::Claim, "claims a tab"),
            confirm(Hook::History, "reads history"),
            confirm(Hook::Upload, "uploads a file"),
            confirm(Hook::Clipboard, "reads the clipboard"),
        ]),
        group("Let agents").holding([
            switch(Switch::AllowFileUrls, "open local files"),
            switch(Switch::AllowClearingCookies, "clear all cookies"),
        ]),
        group("Without asking, let a model use").holding([
            switch(Switch::ModelAllSites, "all sites"),
            for_models(Hook::Claim, "my tabs"),
            for_models(Hook::History, "my history"),
            for_models(Hook::Clipboard, "my clipboard"),
        ]),
    ]
}
