//! The end of a turn, and the end of a task.

use futures_util::future::join_all;
use tabwire_protocol::methods::Keep;
use tabwire_protocol::{ErrorKind, SessionId, TabId};

use crate::state::Durable;
use crate::state::sessions::Disposition;
use crate::{Backend, Browser, Ending, Result};

/// Closing pages may open more. This many generations are followed.
const MAX_ROUNDS: usize = 4;

impl<B: Browser> Backend<B> {
    pub(crate) async fn end_turn(&'static self, session: &SessionId) -> Result<()> {
        let _layout = self.lock_layout(session).await;
        let tabs = self.write(|state| {
            state.durable.sessions.set_current(session, None);
            state.durable.sessions.ids_of(session)
        });
        let detached = self.detach_all(tabs).await;
        detached.and(B::on_ended(self, session, Ending::Turn).await).and(B::save(self).await)
    }

    pub async fn finalize(&'static self, session: &SessionId, keep: &[Keep]) -> Result<()> {
        let _layout = self.lock_layout(session).await;
        let in_front = B::before_finalize(self, session, keep).await?;
        let had_tabs = self.read(|state| state.durable.sessions.has_tabs(session));
        let outcome = self.dispose_of_tabs(session, keep, &in_front).await?;
        outcome.and(self.end_task(session, had_tabs).await)
    }

    /// For when the user stops a session. No tab closes: they may want what is in it.
    pub async fn release_all(&'static self, session: &SessionId) -> Result<()> {
        let _layout = self.lock_layout(session).await;
        let tabs = self.read(|state| state.durable.sessions.ids_of(session));
        let plan: Vec<_> = tabs.into_iter().rev().map(|tab| (tab, Disposition::GiveBack)).collect();
        self.carry_out(session, &plan).await.and(self.end_task(session, true).await)
    }

    /// The outer error means that nothing was changed. The layout lock must be held.
    pub async fn dispose_of_tabs(
        &'static self,
        session: &SessionId,
        keep: &[Keep],
        in_front: &[TabId],
    ) -> Result<Result<()>> {
        let (mut outcome, mut done) = (Ok(()), Vec::new());
        for round in 0..MAX_ROUNDS {
            let plan = self.read(|state| {
                let keep = if round == 0 { keep } else { &[] };
                let mut plan = state.durable.sessions.plan(session, keep, in_front)?;
                // Chrome may have given a tab a new id since an earlier round kept it.
                plan.retain(|(tab, _)| {
                    round == 0 || (!done.contains(tab) && state.is_driven(*tab))
                });
                for (tab, disposition) in
                    plan.iter_mut().filter(|(_, disposition)| *disposition == Disposition::Close)
                {
                    if state.presence.get(*tab).is_some_and(|tab| tab.may_hold_input) {
                        *disposition = Disposition::GiveBack;
                    }
                }
                Result::<_>::Ok(plan)
            })?;
            if plan.is_empty() {
                break;
            }
            done.extend(plan.iter().map(|(tab, _)| *tab));
            outcome = outcome.and(self.carry_out(session, &plan).await);
        }
        Ok(outcome)
    }

    async fn end_task(&'static self, session: &SessionId, had_tabs: bool) -> Result<()> {
        self.write(|state| {
            state.questions.withdraw(|open| open.session == *session);
            state.writes.forget_stopped(|stopped| stopped.session == *session);
            state.durable.writes.forget_sockets(session);
            let Durable { sessions, limits, .. } = &mut *state.durable;
            limits.release_grants(|holder, tab| {
                holder == session && sessions.require(session, tab).is_err()
            });
            sessions.end_if_empty(session);
        });
        B::on_ended(self, session, Ending::Task { had_tabs }).await.and(B::save(self).await)
    }

    /// One tab's failure does not stop the others. A tab that the user has closed is no failure.
    async fn carry_out(
        &'static self,
        session: &SessionId,
        plan: &[(TabId, Disposition)],
    ) -> Result<()> {
        let tabs_to = |wanted| {
            plan.iter().filter(move |(_, disposition)| *disposition == wanted).map(|(tab, _)| *tab)
        };
        let closing: Vec<_> = tabs_to(Disposition::Close).collect();
        let mut outcomes = Vec::new();
        if !closing.is_empty() {
            outcomes = B::close_tabs(self, session, closing).await;
        }
        outcomes.extend(
            join_all(tabs_to(Disposition::HandOff).map(|tab| self.hand_off(session, tab))).await,
        );
        let delivered = tabs_to(Disposition::Deliver).rev().map(|tab| (tab, Disposition::Deliver));
        for (tab, disposition) in
            delivered.chain(tabs_to(Disposition::GiveBack).map(|tab| (tab, Disposition::GiveBack)))
        {
            if let Some(owned) = self.read(|state| state.tab(tab).cloned()) {
                outcomes.push(
                    self.let_go(tab).await.and(B::put_away(self, tab, owned, disposition).await),
                );
            }
        }
        let mut failures = outcomes.into_iter().filter_map(Result::err);
        failures.find(|error| error.kind() != ErrorKind::NoSuchTab).map_or(Ok(()), Err)
    }

    /// Detaching is the one sure way to end all interception, a client's own included.
    async fn hand_off(&'static self, session: &SessionId, tab: TabId) -> Result<()> {
        let was_attached = self.write(|state| {
            if let Some(owned) = state.durable.sessions.tab_mut(tab) {
                owned.is_handed_off = true;
            }
            state.attachment(tab).is_some()
        });
        self.detach(tab).await?;
        if was_attached {
            // Scripts expect to find it attached. If the page forbids that, the next call says so.
            let _ = self.attach_bare(session, tab).await;
        }
        Ok(())
    }
}
