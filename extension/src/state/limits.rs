//! What decides which sites a session may use: the user's policy, its own limits, and approvals.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tabwire_protocol::policy::{Gate, Narrowing, Pattern, Policy, Site, Standing};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

const MAX_NARROWED_SESSIONS: usize = 1024;
const MAX_GRANTS_PER_TAB: usize = 32;

static NO_NARROWING: Narrowing = Narrowing::NONE;
static NO_POLICY: Standing = Ok(Policy::OPEN);

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// Each host sends it before its first call.
    #[serde(skip)]
    standing: Option<Standing>,
    /// They outlast `finalizeTabs`, or that would be a way to lift them.
    narrowings: IndexMap<SessionId, Narrowing>,
    grants: HashMap<SessionId, Grants>,
    /// Grows with each change.
    #[serde(skip)]
    revision: u64,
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
        self.narrowings.is_empty() && self.grants.is_empty()
    }

    pub fn gate(&self, session: &SessionId) -> Gate<'_> {
        Gate {
            standing: self.standing.as_ref().unwrap_or(&NO_POLICY),
            narrowing: self.narrowings.get(session).unwrap_or(&NO_NARROWING),
            granted: self.grants.get(session).map_or(&[], |grants| &grants.sites),
        }
    }

    pub fn standing(&self) -> Option<&Standing> {
        self.standing.as_ref()
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn set_standing(&mut self, standing: Standing) {
        self.standing = Some(standing);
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
        let narrowed = self.gate(session).narrowing.narrowed(allow, block)?;
        if self.narrowings.len() >= MAX_NARROWED_SESSIONS && !self.narrowings.contains_key(session)
        {
            let over = self.narrowings.keys().position(is_over).ok_or_else(|| {
                let message = format!("{MAX_NARROWED_SESSIONS} sessions have limits of their own");
                RpcError::new(ErrorKind::LimitExceeded, message).with_hint("finalize some of them")
            })?;
            self.narrowings.shift_remove_index(over);
        }
        self.narrowings.insert(session.clone(), narrowed);
        self.revision += 1;
        Ok(())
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

impl Grants {
    fn release(&mut self, tab: TabId) {
        let mut holders = self.tabs.iter();
        self.sites.retain(|_| holders.next() != Some(&tab));
        self.tabs.retain(|holder| *holder != tab);
    }
}
