//! The request rules that stop what the gate cannot hold: sockets, and the writes of a tab that the
//! debugger does not intercept, of a popup that is not known yet, and of a site's workers.
//!
//! They are made without asking Chrome anything, since a lost attachment is open until they are in.

use serde::Deserialize;
use serde_json::json;
use tabwire_backend::policy::GatedSites;
use tabwire_backend::policy::model::with_parents;
use tabwire_backend::state::Millis;
use tabwire_backend::state::writes::WriteFilter;
use tabwire_backend::{BLOCKED_BY_CLIENT, Lock, Result, Runtime};
use tabwire_protocol::policy::WriteLevel;
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use super::state::{State, backend, read, write};
use crate::chrome;
use crate::state::rules::{self, FIRST_WRITE_RULE, Scope};
use crate::time::Chrome;

/// What Chrome gives a request as its tab, if a shared worker or a service worker makes it.
pub const NO_TAB: TabId = TabId(-1);

const CLOSING_TIME: Millis = 5_000.0;

/// How long after its rule has gone a poisoned request may still come to the gate.
const POISONED_TIME: Millis = 10_000.0;

/// Returns once Chrome has the rules that hold now.
pub async fn update() -> Result<()> {
    if read(pending).is_none() {
        return Ok(());
    }
    let _updating = backend().lock(Lock::Browser("write rules")).await;
    let old = match read(|state| state.browser.write_rules.count) {
        Some(count) => (FIRST_WRITE_RULE..FIRST_WRITE_RULE + count).collect(),
        None => chrome::request_rule_ids(|id| id >= FIRST_WRITE_RULE).await?,
    };
    let Some(desired) = read(pending) else { return Ok(()) };
    write(|state| {
        (state.browser.write_rules.made_for, state.browser.write_rules.count) = (None, None);
        poisoned(&desired).for_each(|tab| state.writes.of(tab).poisoned_until = Millis::INFINITY);
    });
    let rules = rules::against_writes(&desired);
    let change = json!({ "removeRuleIds": old, "addRules": rules });
    chrome::run("declarativeNetRequest.updateSessionRules", (change,)).await.map_err(|cause| {
        let message =
            format!("The limits on writes cannot be enforced, so nothing was done: {cause}");
        RpcError::new(ErrorKind::Blocked, message)
            .with_hint("shorten the lists, or end some sessions")
    })?;
    write(|state| {
        let applied = &mut state.browser.write_rules;
        let before = std::mem::replace(&mut applied.in_force, desired.clone());
        for tab in poisoned(&before).filter(|tab| !poisoned(&desired).any(|other| other == *tab)) {
            let writes = state.writes.get_mut(tab).into_iter();
            writes.for_each(|writes| writes.poisoned_until = Chrome::now() + POISONED_TIME);
        }
        (applied.count, applied.made_for) = (Some(rules.len()), Some(desired));
    });
    Ok(())
}

/// A request that has failed, as `chrome.webRequest` tells of it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Failed {
    tab_id: TabId,
    method: String,
    url: String,
    error: String,
}

/// Nothing else tells of a write that a rule has stopped.
pub fn on_request_failed(Failed { tab_id: tab, method, url, error }: Failed) {
    let covers = |Scope { tab_ids, excluded_tab_ids, .. }: &Scope| match (tab_ids, excluded_tab_ids)
    {
        (Some(tabs), _) => tabs.contains(&tab),
        (None, known) => known.as_ref().is_some_and(|known| !known.contains(&tab)),
    };
    let is_filtered = read(|state| {
        let mut filters = state.browser.write_rules.in_force.iter();
        filters.any(|(scope, filter)| !filter.is_intercepted && covers(scope))
    });
    if is_filtered && tab != NO_TAB && error == BLOCKED_BY_CLIENT {
        Chrome::spawn(backend().report_filtered(tab, method, url));
    }
}

fn poisoned(filters: &[(Scope, WriteFilter)]) -> impl Iterator<Item = TabId> {
    let poisoning = filters.iter().filter(|(_, it)| it.is_intercepted && it.poison.is_some());
    poisoning.flat_map(|(scope, _)| scope.tab_ids.iter().flatten().copied())
}

/// A tab is about to close, or has closed. Its frames and workers run on for a moment, under its id or under none.
pub fn keep_after_closing(tab: TabId) {
    let kept = read(|state| {
        let filter = WriteFilter { is_intercepted: false, ..state.write_filter(tab)? };
        let own = Scope { tab_ids: Some(vec![tab]), ..Scope::default() };
        let hosts = state.pages.get(tab).into_iter().flat_map(|page| page.hosts());
        let workers = tabless(state, hosts, |other| state.write_filter(other).is_some());
        let until = Chrome::now() + CLOSING_TIME;
        Some([own].into_iter().chain(workers).map(move |scope| (until, scope, filter.clone())))
    });
    let Some(kept) = kept else { return };
    write(|state| {
        state.browser.closing_rules.retain(|(until, ..)| *until > Chrome::now());
        state.browser.closing_rules.extend(kept);
    });
}

/// Whether the rules may have stopped the first request of a new tab.
pub fn watches_popups() -> bool {
    read(|state| {
        let mut scopes = state.browser.write_rules.made_for.iter().flatten();
        scopes.any(|(scope, _)| scope.excluded_tab_ids.is_some())
    })
}

/// An earlier worker's rules stay until the policy is known.
fn pending(state: &State) -> Option<Vec<(Scope, WriteFilter)>> {
    let desired = state.durable.limits.policy().map(|_| desired(state))?;
    (state.browser.write_rules.made_for.as_ref() != Some(&desired)).then_some(desired)
}

fn desired(state: &State) -> Vec<(Scope, WriteFilter)> {
    let tabs = state.durable.sessions.all_tabs();
    let gated: Vec<_> = tabs.filter_map(|(tab, _)| Some((tab, state.write_filter(tab)?))).collect();
    // A script that a client left in a page would run on, once the tab has left its session.
    let left = state.durable.writes.scripted.iter().filter(|tab| state.tab(**tab).is_none());
    let everything = WriteFilter {
        sites: GatedSites { is_all: true, ..GatedSites::default() },
        open_sockets: Vec::new(),
        is_intercepted: false,
        poison: None,
    };
    // Tabs with the same filter share their rules, of which Chrome allows only so many.
    let mut scopes: Vec<(Scope, WriteFilter)> = Vec::new();
    for (tab, filter) in gated.iter().cloned().chain(left.map(|tab| (*tab, everything.clone()))) {
        match scopes.iter_mut().find(|(_, other)| *other == filter) {
            Some((scope, _)) => scope.tab_ids.get_or_insert_default().push(tab),
            None => scopes.push((Scope { tab_ids: Some(vec![tab]), ..Scope::default() }, filter)),
        }
    }
    let is_gated = |tab| gated.iter().any(|(other, _)| *other == tab);
    for (tab, filter) in &gated {
        let filter = WriteFilter { is_intercepted: false, ..filter.clone() };
        for scope in popups_of(state, *tab).into_iter().chain(workers_of(state, *tab, is_gated)) {
            let entry = (scope, filter.clone());
            scopes.extend((!scopes.contains(&entry)).then_some(entry));
        }
    }
    let closing = state.browser.closing_rules.iter().filter(|(until, ..)| *until > Chrome::now());
    scopes.extend(closing.map(|(_, scope, filter)| (scope.clone(), filter.clone())));
    scopes
}

/// The tabs that no one knows yet, for as long as a client's action could open one.
fn popups_of(state: &State, tab: TabId) -> Option<Scope> {
    let (activity, now) = (&state.activity, Chrome::now());
    let may_open = activity.has_gesture(tab, now) || activity.was_acted_on(tab, now);
    let hosts: Vec<_> = state.pages.get(tab).filter(|_| may_open)?.hosts().collect();
    let known = state.pages.all().filter(|(_, page)| page.unowned_since.is_none());
    let mut known: Vec<_> = known.map(|(tab, _)| tab).chain([NO_TAB]).collect();
    known.sort();
    let scope =
        Scope { tab_ids: None, excluded_tab_ids: Some(known), initiator_domains: Some(hosts) };
    Some(scope).filter(|scope| scope.initiator_domains.iter().flatten().next().is_some())
}

/// The workers of a gated site.
fn workers_of(state: &State, tab: TabId, is_gated: impl Fn(TabId) -> bool) -> Option<Scope> {
    let (site, session) = (state.pages.site(tab)?, state.owner(tab)?);
    let access = state.access(&session);
    let is_limited =
        access.write_level(Some(&site)) < WriteLevel::Allow || access.narrowing.endpoints.is_some();
    tabless(state, is_limited.then(|| site.host().to_owned()), is_gated)
}

/// What these hosts send under no tab. A host that is also open in an ungated tab is left out.
fn tabless(
    state: &State,
    hosts: impl IntoIterator<Item = String>,
    is_gated: impl Fn(TabId) -> bool,
) -> Option<Scope> {
    let is_shared = |own: &String| {
        let others = state.pages.all().filter(|(other, _)| !is_gated(*other));
        let mut hosts = others.flat_map(|(_, page)| page.hosts());
        hosts.any(|host| with_parents(&host).any(|name| name == own))
    };
    let hosts: Vec<_> = hosts.into_iter().filter(|host| !is_shared(host)).collect();
    (!hosts.is_empty()).then(|| Scope {
        tab_ids: Some(vec![NO_TAB]),
        excluded_tab_ids: None,
        initiator_domains: Some(hosts),
    })
}
