//! Keeps Chrome's request rules in step with the policy. They hold whether or not the debugger is
//! attached, and even while this worker is stopped.
//!
//! A popup makes its first request before anyone can know its tab id. So there is a second set of
//! rules, for tabs that are not known yet and that a page of the sessions' sites has opened.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use tabwire_backend::policy::SiteFilter;
use tabwire_backend::policy::model::KnownSites;
use tabwire_backend::state::known::Known;
use tabwire_backend::{Lock, Result, Runtime};
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use super::state::{DesiredRules, RuleScope, State, backend, read, write};
use super::write_rules;
use crate::chrome::{self, tabs};
use crate::state::rules::{self, Rule, Scope};
use crate::time::Chrome;

/// Returns once Chrome has the rules that hold now.
pub async fn update() -> Result<()> {
    let for_writes = write_rules::update().await;
    update_for_sites().await.and(for_writes)
}

async fn update_for_sites() -> Result<()> {
    if read(pending).is_none() {
        return Ok(());
    }
    let _updating = backend().lock(Lock::Browser("request rules")).await;
    let Some(desired) = read(pending) else { return Ok(()) };
    write(|state| state.browser.rules.made_for = None);
    replace_rules(&desired).await.map_err(|cause| {
        let message = format!("The site policy cannot be enforced, so nothing was done: {cause}");
        RpcError::new(ErrorKind::Blocked, message)
            .with_hint("shorten the lists, or end some sessions")
    })?;
    write(|state| state.browser.rules.made_for = Some(desired));
    Ok(())
}

pub fn update_soon() {
    if !write(|state| std::mem::replace(&mut state.browser.rules.is_due, true)) {
        Chrome::spawn(async {
            write(|state| state.browser.rules.is_due = false);
            Chrome::warn_on_error(update().await);
        });
    }
}

/// What the rules should be, unless they are that. An earlier worker's stay until the policy is known.
fn pending(state: &State) -> Option<DesiredRules> {
    let desired = state.durable.limits.policy().map(|_| desired(state))?;
    (state.browser.rules.made_for.as_ref() != Some(&desired)).then_some(desired)
}

fn desired(state: &State) -> DesiredRules {
    let (focus, activity) = (&state.browser.focus, &state.activity);
    let mut sessions: BTreeMap<_, RuleScope> = BTreeMap::new();
    for (tab, owned) in state.durable.sessions.all_tabs() {
        let (access, page) = (state.access(&owned.session), state.pages.get(tab));
        if !access.limits_sites() {
            continue;
        }
        let is_driven =
            activity.has_call(tab) || (state.attachment(tab).is_some() && !owned.is_handed_off);
        // Chrome brings a popup forward by itself, before the debugger is attached to it.
        let is_pushed = (page.is_some_and(|page| page.is_opening)
            || focus.was_raised_by_client(tab))
            && !owned.is_handed_off
            && state.require_active(&owned.session).is_ok();
        // The user is looking at a tab that no agent is working in, and may go where they like.
        let is_resting = !access.has_lists()
            && !activity.has_call(tab)
            && !activity.was_acted_on(tab, Chrome::now());
        if (!is_driven || is_resting) && !is_pushed && focus.is_in_front(tab, None) {
            continue;
        }
        let scope = sessions.entry(owned.session.clone()).or_default();
        scope.tabs.push(tab);
        if let Some(page) = page.filter(|_| is_driven) {
            scope.openers.extend(page.hosts());
            scope.has_hostless_opener |= page.has_gesture && page.hosts().next().is_none();
        }
    }
    if sessions.is_empty() {
        return DesiredRules::default();
    }
    DesiredRules {
        sessions,
        revision: state.durable.limits.revision(),
        known_tabs: state.browser.rules.known_tabs,
    }
}

async fn replace_rules(desired: &DesiredRules) -> Result<()> {
    let old: Vec<_> = match write(|state| state.browser.rules.count.take()) {
        Some(count) => (1..=count).collect(),
        None => chrome::request_rule_ids(|id| id < rules::FIRST_WRITE_RULE).await?,
    };
    let open = if desired.sessions.is_empty() { Vec::new() } else { tabs::all().await? };
    let rules = read(|state| {
        let is_known =
            |tab: &TabId| state.pages.get(*tab).is_none_or(|page| page.unowned_since.is_none());
        rules_for(state, desired, open.iter().map(|tab| tab.id).filter(is_known).collect())
    });
    let change = json!({ "removeRuleIds": old, "addRules": rules });
    chrome::run("declarativeNetRequest.updateSessionRules", (change,)).await?;
    write(|state| state.browser.rules.count = Some(rules.len()));
    Ok(())
}

fn rules_for(state: &State, desired: &DesiredRules, mut known: Vec<TabId>) -> Vec<Rule> {
    // Sessions with the same limits share their rules, of which Chrome allows only so many.
    let mut filters: Vec<(SiteFilter, Vec<TabId>)> = Vec::new();
    // Nothing tells whose a popup is yet, so it has to pass the filters of all who could open one.
    let (mut for_popups, mut openers, mut has_hostless_opener) =
        (SiteFilter::default(), BTreeSet::new(), false);
    for (session, scope) in &desired.sessions {
        let filter = state.access(session).site_filter();
        if scope.has_hostless_opener || !scope.openers.is_empty() {
            for_popups = for_popups.and(&filter);
            openers.extend(scope.openers.iter().cloned());
            has_hostless_opener |= scope.has_hostless_opener;
        }
        match filters.iter_mut().find(|(other, _)| *other == filter) {
            Some((_, tabs)) => tabs.extend(&scope.tabs),
            None => filters.push((filter, scope.tabs.clone())),
        }
        known.extend(&scope.tabs);
    }
    known.push(write_rules::NO_TAB);
    let sites = state.durable.limits.known.as_ref().map_or(&KnownSites::Any, Known::sites);
    let mut written = Vec::new();
    for (filter, tabs) in filters {
        rules::write(
            &filter,
            sites,
            &Scope { tab_ids: Some(tabs), ..Scope::default() },
            &mut written,
        );
    }
    let initiator_domains = (!has_hostless_opener).then(|| openers.into_iter().collect());
    let popups = Scope { tab_ids: None, excluded_tab_ids: Some(known), initiator_domains };
    rules::write(&for_popups, sites, &popups, &mut written);
    written
}
