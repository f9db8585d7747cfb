//! Keeps Chrome's request rules in step with the policy. They hold whether or not the debugger is
//! attached, and even while this worker is stopped.
//!
//! A popup makes its first request before anyone can know its tab id. So there is a second set of
//! rules, for tabs that are not known yet and that a page of the sessions' sites has opened.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::policy::Fence;
use tabwire_protocol::policy::model::KnownSites;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use wasm_bindgen_futures::spawn_local;

use crate::chrome::{self, tabs};
use crate::state::known::Known;
use crate::state::rules::{self, Rule, Scope};
use crate::worker::locks::{self, Key};
use crate::worker::{Worker, warn_on_error, with};

/// All that the rules depend on.
#[derive(Default, PartialEq)]
struct Wish {
    sessions: BTreeMap<SessionId, Reach>,
    revision: u64,
    known_tabs: u64,
}

#[derive(Default, PartialEq)]
struct Reach {
    tabs: Vec<TabId>,
    openers: BTreeSet<String>,
    /// Chrome cannot tell a popup of a page with no host from a tab that the user opens.
    has_hostless_opener: bool,
}

#[derive(Default)]
struct Applied {
    wish: Option<Wish>,
    rule_count: Option<usize>,
    /// Grows each time that a new tab turns out to be the user's or a session's.
    known_tabs: u64,
    is_due: bool,
}

#[derive(Deserialize)]
struct Numbered {
    id: usize,
}

thread_local! {
    static APPLIED: RefCell<Applied> = RefCell::default();
}

/// Returns once Chrome has the rules that hold now.
pub async fn settle() -> Result<(), RpcError> {
    if pending().is_none() {
        return Ok(());
    }
    let _turn = locks::take(Key::Fence).await;
    let Some(wish) = pending() else { return Ok(()) };
    APPLIED.with_borrow_mut(|applied| applied.wish = None);
    replace_rules(&wish).await.map_err(|cause| {
        let message = format!("The site policy cannot be enforced, so nothing was done: {cause}");
        RpcError::new(ErrorKind::Blocked, message)
            .with_hint("shorten the lists, or end some sessions")
    })?;
    APPLIED.with_borrow_mut(|applied| applied.wish = Some(wish));
    Ok(())
}

pub fn settle_soon() {
    if !APPLIED.with_borrow_mut(|applied| std::mem::replace(&mut applied.is_due, true)) {
        spawn_local(async {
            APPLIED.with_borrow_mut(|applied| applied.is_due = false);
            warn_on_error(settle().await);
        });
    }
}

pub fn note_known_tab() {
    APPLIED.with_borrow_mut(|applied| applied.known_tabs += 1);
    settle_soon();
}

/// What the rules should be, unless they are that. An earlier worker's stay until the policy is known.
fn pending() -> Option<Wish> {
    let wish = with(|worker| worker.durable.limits.standing().is_some().then(|| wish(worker)))?;
    APPLIED.with_borrow(|applied| applied.wish.as_ref() != Some(&wish)).then_some(wish)
}

fn wish(worker: &Worker) -> Wish {
    let mut sessions: BTreeMap<_, Reach> = BTreeMap::new();
    for (tab, owned) in worker.durable.sessions.all_tabs() {
        if !worker.gate(&owned.session).is_fenced() {
            continue;
        }
        let is_driven = worker.activity.has_call(tab)
            || (worker.durable.attachments.contains_key(&tab) && !owned.is_handed_off);
        // Chrome brings a popup forward by itself, before the debugger is attached to it.
        let is_opening = worker.pages.get(tab).is_some_and(|page| page.is_opening);
        let is_pushed = (is_opening || worker.focus.was_raised_by_client(tab))
            && !owned.is_handed_off
            && worker.require_active(&owned.session).is_ok();
        // The user is looking at a tab that no agent is working in, and may go where they like.
        let is_resting = !worker.gate(&owned.session).has_lists()
            && !worker.activity.has_call(tab)
            && !worker.activity.was_acted_on(tab, crate::time::now());
        if (!is_driven || is_resting) && !is_pushed && worker.focus.is_in_front(tab, None) {
            continue;
        }
        let reach = sessions.entry(owned.session.clone()).or_default();
        reach.tabs.push(tab);
        if let Some(page) = worker.pages.get(tab).filter(|_| is_driven) {
            reach.openers.extend(page.hosts());
            reach.has_hostless_opener |= page.has_gesture && page.hosts().next().is_none();
        }
    }
    if sessions.is_empty() {
        return Wish::default();
    }
    let known_tabs = APPLIED.with_borrow(|applied| applied.known_tabs);
    Wish { sessions, revision: worker.durable.limits.revision(), known_tabs }
}

async fn replace_rules(wish: &Wish) -> Result<(), RpcError> {
    let old: Vec<_> = match APPLIED.with_borrow(|applied| applied.rule_count) {
        Some(count) => (1..=count).collect(),
        None => {
            let found =
                chrome::call::<Vec<Numbered>>("declarativeNetRequest.getSessionRules", [(); 0]);
            found.await?.iter().map(|rule| rule.id).collect()
        }
    };
    let open = if wish.sessions.is_empty() { Vec::new() } else { tabs::all().await? };
    let rules = with(|worker| {
        let is_known =
            |tab: &TabId| worker.pages.get(*tab).is_none_or(|page| page.newborn_since.is_none());
        write(worker, wish, open.iter().map(|tab| tab.id).filter(is_known).collect())
    });
    APPLIED.with_borrow_mut(|applied| applied.rule_count = None);
    let change = json!({ "removeRuleIds": old, "addRules": rules });
    chrome::run("declarativeNetRequest.updateSessionRules", (change,)).await?;
    APPLIED.with_borrow_mut(|applied| applied.rule_count = Some(rules.len()));
    Ok(())
}

fn write(worker: &Worker, wish: &Wish, mut known: Vec<TabId>) -> Vec<Rule> {
    // Sessions with the same limits share their rules, of which Chrome allows only so many.
    let mut fences: Vec<(Fence, Vec<TabId>)> = Vec::new();
    // Nothing tells whose a popup is yet, so it has to pass the fences of all who could open one.
    let (mut for_popups, mut openers, mut has_hostless_opener) =
        (Fence::default(), BTreeSet::new(), false);
    for (session, reach) in &wish.sessions {
        let fence = worker.gate(session).fence();
        if reach.has_hostless_opener || !reach.openers.is_empty() {
            for_popups = for_popups.and(&fence);
            openers.extend(reach.openers.iter().cloned());
            has_hostless_opener |= reach.has_hostless_opener;
        }
        match fences.iter_mut().find(|(other, _)| *other == fence) {
            Some((_, tabs)) => tabs.extend(&reach.tabs),
            None => fences.push((fence, reach.tabs.clone())),
        }
        known.extend(&reach.tabs);
    }
    known.push(TabId(-1));
    let sites = worker.durable.limits.known.as_ref().map_or(&KnownSites::Any, Known::sites);
    let mut written = Vec::new();
    for (fence, tabs) in fences {
        rules::write(
            &fence,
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
