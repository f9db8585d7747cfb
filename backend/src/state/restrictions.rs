//! A session's own limits, and what a model's session may see.

use tabwire_protocol::methods::{RestrictSession, SessionSummary};
use tabwire_protocol::watch::Entry;
use tabwire_protocol::{RpcError, SessionId, TabId};

use super::activity::Activity;
use super::{Durable, Millis};

impl Durable {
    pub fn restrict(
        &mut self,
        session: &SessionId,
        call: &RestrictSession,
        activity: &Activity,
    ) -> Result<(), RpcError> {
        let is_over =
            |other: &SessionId| !activity.is_connected(other) && !self.sessions.has_tabs(other);
        self.limits.narrow(session, &call.allow, &call.block, is_over)?;
        let lifted = call.any_endpoint.filter(|is_on| *is_on).map(|_| None);
        self.limits.narrow_writes(
            session,
            call.writes,
            call.endpoints.clone().map(Some).or(lifted),
        );
        match call.model {
            Some(true) => self.limits.make_model(session, is_over),
            _ => Ok(()),
        }
    }

    /// A session has got its first connection.
    pub fn note_connected(&mut self, session: &SessionId) {
        if !self.sessions.has_tabs(session) {
            self.limits.begin_afresh(session);
        }
    }

    /// Leaves a model only its own session.
    pub fn visible_to(
        &self,
        session: &SessionId,
        mut all: Vec<SessionSummary>,
    ) -> Vec<SessionSummary> {
        all.retain(|other| other.id == *session || !self.limits.is_model(session));
        all
    }

    pub fn admit_to_tab(&mut self, tab: TabId, entry: Entry, now: Millis) -> Result<(), RpcError> {
        self.exposure.admit(&self.sessions, tab, entry, now)
    }
}
