//! Applies the user's policy and a session's own limits to the tabs that are open.

use tabwire_protocol::link::ToHost;
use tabwire_protocol::methods::RestrictSession;
use tabwire_protocol::policy::{LoadedPolicy, Outcome, Pattern};
use tabwire_protocol::{SessionId, TabId};

use crate::policy::Verdict;
use crate::state::State;
use crate::state::known::Known;
use crate::state::questions::Subject;
use crate::{Backend, Browser, Result, Urgency};

impl<B: Browser> Backend<B> {
    pub fn set_policy(&'static self, policy: LoadedPolicy) {
        self.write(|State { durable, questions, writes, .. }| {
            let allowed = policy.as_ref().map_or(&[][..], |policy| &policy.endpoints);
            writes.forget_stopped(|stopped| {
                allowed.iter().any(|entry| entry.covers(&stopped.endpoint))
            });
            durable.limits.set_policy(policy);
            // "Always allow" on a stale question would undo the block.
            questions.withdraw(|open| {
                let Subject::Visit(_, site) = &open.subject else { return false };
                let access = durable.limits.access(&open.session);
                access.policy().is_ok()
                    && matches!(access.verdict(&site.to_string()), Verdict::Deny(_))
            });
        });
        B::spawn(async move { B::warn_on_error(self.apply_limits().await) });
    }

    /// Takes back the user's yes to a site for a model's session.
    pub fn revoke_site(&'static self, session: &SessionId, site: &Pattern) {
        self.write(|state| state.durable.limits.revoke_site(session, site));
        B::spawn(async move { B::warn_on_error(self.apply_limits().await) });
    }

    pub(crate) async fn restrict(
        &'static self,
        session: &SessionId,
        lists: RestrictSession,
    ) -> Result<()> {
        if lists.model == Some(true) {
            B::find_users_sites(self).await;
        }
        self.write(|state| {
            let was_model = state.is_model(session);
            state.durable.restrict(session, &lists, &state.activity)?;
            if !was_model {
                // The user's own program has put these into the session.
                for tab in state.durable.sessions.ids_of(session) {
                    state.approve_shown(session, tab);
                }
            }
            Result::<()>::Ok(())
        })?;
        self.apply_limits().await.and(B::save(self).await)
    }

    /// Comes before a command leaves. It costs nothing for a session that may use any site.
    pub(crate) async fn enforce_policy(
        &'static self,
        session: &SessionId,
        tab: TabId,
    ) -> Result<()> {
        if !self.read(|state| {
            state.access(session).limits_sites()
                || state.is_gated(tab)
                || state.off_limits(session, tab).is_some()
        }) {
            return Ok(());
        }
        self.settle_known_sites();
        B::enforce_policy(self, tab).await
    }

    /// For before a verdict.
    pub(super) fn settle_known_sites(&self) {
        if !self.read(|state| state.durable.limits.known.as_ref().is_none_or(Known::is_settled)) {
            self.write(|state| {
                state.durable.limits.known.as_mut().map(|known| known.settle(B::now()))
            });
        }
    }

    /// Lets go of a tab at once if it has come to show what its session may not use.
    pub fn cut_off_if_blocked(&'static self, tab: TabId) {
        let is_blocked = self.read(|state| {
            let attached = state.tab(tab).filter(|_| state.attachment(tab).is_some());
            attached.is_some_and(|owned| state.off_limits(&owned.session, tab).is_some())
        });
        if is_blocked {
            B::spawn(self.cut_off(tab, "blocked"));
        }
    }

    pub fn audit(&self, session: &SessionId, action: &str, site: Option<String>, verdict: Outcome) {
        let (session, action) = (session.clone(), action.to_owned());
        self.browser
            .send_to_host(ToHost::Verdict { session, action, site, verdict }, Urgency::Soon);
    }

    /// Tells the audit log whose page a session's tab shows.
    pub fn announce_site(&self, tab: TabId) {
        let site = self.read(|state| state.pages.site(tab)).map(|site| site.to_string());
        self.browser.send_to_host(ToHost::Site { tab, site }, Urgency::Soon);
    }

    async fn apply_limits(&'static self) -> Result<()> {
        let tabs: Vec<_> = self.read(|state| {
            state
                .durable
                .sessions
                .all_tabs()
                .map(|(tab, owned)| (tab, owned.session.clone()))
                .collect()
        });
        let updated = B::update_request_rules(self).await;
        for (tab, session) in tabs {
            B::warn_on_error(self.enforce_policy(&session, tab).await);
            self.cut_off_if_blocked(tab);
            self.announce_site(tab);
            self.bypass_workers(tab);
            self.update_gate_soon(tab);
        }
        updated
    }
}
