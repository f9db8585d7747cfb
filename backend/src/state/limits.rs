//! What decides which sites a session may use: the user's policy, its own limits, and approvals.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tabwire_protocol::policy::{
    Allowance, Endpoint, Hook, LoadedPolicy, Narrowing, Pattern, Policy, Site, WriteLevel,
};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::known::Known;
use crate::policy::Access;
use crate::policy::model::{Approved, Model};

const MAX_NARROWED_SESSIONS: usize = 1024;
const MAX_APPROVALS: usize = 256;
const MAX_GRANTS_PER_TAB: usize = 32;

static NO_NARROWING: Narrowing = Narrowing::NONE;
static NO_POLICY: LoadedPolicy = Ok(Policy::OPEN);

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// Each host sends it before its first call.
    #[serde(skip)]
    loaded: Option<LoadedPolicy>,
    /// They outlast `finalizeTabs`, or that would be a way to lift them.
    narrowings: IndexMap<SessionId, Narrowing>,
    grants: HashMap<SessionId, Grants>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    models: IndexMap<SessionId, ModelSession>,
    /// `None` for a browser that is not the user's own.
    #[serde(skip)]
    pub known: Option<Known>,
    /// Grows with each change.
    #[serde(skip)]
    revision: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct ModelSession {
    /// False once a program has begun afresh under the same id.
    is_active: bool,
    approved: Approved,
}

/// The sites that were approved once, each with the tab whose visit keeps it so.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Grants {
    sites: Vec<Pattern>,
    tabs: Vec<TabId>,
}

impl Limits {
    /// Whether there is nothing to store.
    pub fn is_empty(&self) -> bool {
        self.narrowings.is_empty() && self.grants.is_empty() && self.models.is_empty()
    }

    pub fn access(&self, session: &SessionId) -> Access<'_> {
        Access {
            loaded: self.loaded.as_ref().unwrap_or(&NO_POLICY),
            narrowing: self.narrowings.get(session).unwrap_or(&NO_NARROWING),
            granted: self.grants.get(session).map_or(&[], |grants| &grants.sites),
            model: self.models.get(session).filter(|model| model.is_active).map(|model| Model {
                approved: &model.approved,
                known: self.known.as_ref().map(Known::sites),
            }),
        }
    }

    pub fn is_model(&self, session: &SessionId) -> bool {
        self.models.get(session).is_some_and(|model| model.is_active)
    }

    /// At the limit, the oldest session that `is_over` makes room.
    pub fn make_model(
        &mut self,
        session: &SessionId,
        is_over: impl Fn(&SessionId) -> bool,
    ) -> Result<(), RpcError> {
        make_room(&mut self.models, session, is_over)?;
        self.models.entry(session.clone()).or_default().is_active = true;
        self.revision += 1;
        Ok(())
    }

    /// For a session with no tabs that gets its first connection. A model's client says so again.
    pub fn begin_afresh(&mut self, session: &SessionId) {
        self.models.get_mut(session).into_iter().for_each(|model| model.is_active = false);
    }

    /// Takes the user's yes to a site: for a model's whole session, or else as [`Self::grant`] does.
    pub fn approve_site(&mut self, session: &SessionId, tab: TabId, site: Pattern) {
        match self.access(session).guarded() {
            Some(_) => self.approve(session, |all| &mut all.sites, site.on_any_port()),
            None => self.grant(session, tab, site),
        }
    }

    /// Takes the level that the user chose for a model, with their yes to a site.
    pub fn choose_level(&mut self, session: &SessionId, site: &Pattern, level: WriteLevel) {
        let Some(ModelSession { approved, .. }) = self.models.get_mut(session) else { return };
        let site = site.on_any_port();
        approved.levels.retain(|(other, _)| *other != site);
        approved.levels.push((site, level));
        if approved.levels.len() > MAX_APPROVALS {
            // A site that stayed approved without its level would be at full.
            let (oldest, _) = approved.levels.remove(0);
            approved.sites.retain(|site| *site != oldest);
        }
        self.revision += 1;
    }

    /// Sets the level that the user chose with their yes to a claim, and returns the one before.
    pub fn swap_claim_level(
        &mut self,
        session: &SessionId,
        level: Option<WriteLevel>,
    ) -> Option<WriteLevel> {
        std::mem::replace(&mut self.models.get_mut(session)?.approved.claim_level, level)
    }

    /// The sites that a model may use for this session, each with the level that the user chose.
    pub fn approved_sites(&self, session: &SessionId) -> Vec<(Pattern, WriteLevel)> {
        let Some(ModelSession { approved, .. }) = self.models.get(session) else {
            return Vec::new();
        };
        let level =
            |site| approved.levels.iter().find(|(other, _)| other == site).map(|(_, level)| *level);
        approved
            .sites
            .iter()
            .map(|site| (site.clone(), level(site).unwrap_or(WriteLevel::Allow)))
            .collect()
    }

    /// The site's level stays, for as long as a tab still shows it.
    pub fn revoke_site(&mut self, session: &SessionId, site: &Pattern) {
        if let Some(model) = self.models.get_mut(session) {
            model.approved.sites.retain(|other| other != site);
            self.revision += 1;
        }
    }

    pub fn approve_hook(&mut self, session: &SessionId, hook: Hook) {
        self.approve(session, |all| &mut all.hooks, hook);
    }

    pub fn approve_tab(&mut self, session: &SessionId, tab: TabId) {
        self.approve(session, |all| &mut all.tabs, tab);
    }

    fn approve<T: PartialEq>(
        &mut self,
        session: &SessionId,
        list: fn(&mut Approved) -> &mut Vec<T>,
        item: T,
    ) {
        let Some(model) = self.models.get_mut(session) else { return };
        let list = list(&mut model.approved);
        if !list.contains(&item) {
            list.push(item);
            list.drain(..list.len().saturating_sub(MAX_APPROVALS));
            self.revision += 1;
        }
    }

    pub fn policy(&self) -> Option<&LoadedPolicy> {
        self.loaded.as_ref()
    }

    /// Whether the user's policy, or any session's own limits, has a block list.
    pub fn blocks_any_site(&self) -> bool {
        let anyone = SessionId::default();
        self.narrowings
            .keys()
            .chain([&anyone])
            .any(|session| !self.access(session).site_filter().block.is_empty())
    }

    /// Whether any session's writes are limited, or would be.
    pub fn gates_any_writes(&self) -> bool {
        let anyone = SessionId::default();
        let mut sessions = self.narrowings.keys().chain(self.models.keys()).chain([&anyone]);
        sessions.any(|session| self.access(session).gates_writes())
    }

    pub fn revision(&self) -> u64 {
        self.revision + self.known.as_ref().map_or(0, Known::revision)
    }

    pub fn set_policy(&mut self, loaded: LoadedPolicy) {
        self.loaded = Some(loaded);
        self.revision += 1;
    }

    /// At the limit, the oldest session that `is_over` makes room.
    pub fn narrow(
        &mut self,
        session: &SessionId,
        allow: &[Pattern],
        block: &[Pattern],
        is_over: impl Fn(&SessionId) -> bool,
    ) -> Result<(), RpcError> {
        let narrowed = self.access(session).narrowing.narrowed(allow, block)?;
        make_room(&mut self.narrowings, session, is_over)?;
        self.narrowings.insert(session.clone(), narrowed);
        self.revision += 1;
        Ok(())
    }

    /// Lowers the level of a session that has been narrowed, and with `Some` replaces its list.
    pub fn narrow_writes(
        &mut self,
        session: &SessionId,
        level: Option<WriteLevel>,
        endpoints: Option<Option<Vec<Allowance>>>,
    ) {
        if let Some(own) = self.narrowings.get_mut(session) {
            own.writes = own.writes.into_iter().chain(level).min();
            own.endpoints = endpoints.unwrap_or(own.endpoints.take());
        }
    }

    /// Counts a write against the session's list.
    pub fn spend(&mut self, session: &SessionId, write: &Endpoint) {
        let list = self.narrowings.get_mut(session).and_then(|own| own.endpoints.as_mut());
        let mut entries = list.into_iter().flatten();
        if let Some(entry) = entries.find(|entry| entry.count > 0 && entry.endpoint.covers(write)) {
            entry.count -= 1;
        }
    }

    /// Opens a site to the session until `tab` has left it.
    pub fn grant(&mut self, session: &SessionId, tab: TabId, site: Pattern) {
        let grants = self.grants.entry(session.clone()).or_default();
        if grants.tabs.iter().filter(|holder| **holder == tab).count() >= MAX_GRANTS_PER_TAB {
            grants.release(tab);
        }
        grants.sites.push(site);
        grants.tabs.push(tab);
        self.revision += 1;
    }

    /// The tab now shows `site`, or has left its session. It holds the grant for that site alone.
    pub fn note_visit(&mut self, session: &SessionId, tab: TabId, site: Option<&Site>) {
        let Some(grants) = self.grants.get_mut(session) else { return };
        let kept = site.and_then(|site| grants.sites.iter().find(|held| held.holds(site)).cloned());
        grants.release(tab);
        if grants.tabs.is_empty() {
            self.grants.remove(session);
        }
        kept.into_iter().for_each(|site| self.grant(session, tab, site));
        self.revision += 1;
    }

    /// A tab that the user approved for a claim may never join the session, and so never leave it.
    pub fn release_grants(&mut self, is_meant: impl Fn(&SessionId, TabId) -> bool) {
        self.grants.retain(|session, grants| {
            let mut meant = grants.tabs.clone();
            meant.retain(|tab| is_meant(session, *tab));
            self.revision += meant.len() as u64;
            meant.into_iter().for_each(|tab| grants.release(tab));
            !grants.tabs.is_empty()
        });
    }
}

fn make_room<T>(
    table: &mut IndexMap<SessionId, T>,
    session: &SessionId,
    is_over: impl Fn(&SessionId) -> bool,
) -> Result<(), RpcError> {
    if table.len() >= MAX_NARROWED_SESSIONS && !table.contains_key(session) {
        let over = table.keys().position(is_over).ok_or_else(|| {
            let message = format!("{MAX_NARROWED_SESSIONS} sessions have limits of their own");
            RpcError::new(ErrorKind::LimitExceeded, message).with_hint("finalize some of them")
        })?;
        table.shift_remove_index(over);
    }
    Ok(())
}

impl Grants {
    fn release(&mut self, tab: TabId) {
        let mut holders = self.tabs.iter();
        self.sites.retain(|_| holders.next() != Some(&tab));
        self.tabs.retain(|holder| *holder != tab);
    }
}
