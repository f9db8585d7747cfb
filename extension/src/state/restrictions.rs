//! A session's own limits and a model's rights, as both back ends apply them.

use serde_json::Value;
use tabwire_protocol::methods::{RestrictSession, SessionSummary, Target};
use tabwire_protocol::policy::{Site, model_cdp};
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
        let is_over = |other: &SessionId| {
            !activity.is_connected(other) && self.sessions.tabs_of(other).next().is_none()
        };
        self.limits.narrow(session, &call.allow, &call.block, is_over)?;
        match call.model {
            Some(true) => self.limits.make_model(session, is_over),
            _ => Ok(()),
        }
    }

    /// A session has got its first connection.
    pub fn note_connected(&mut self, session: &SessionId) {
        if self.sessions.tabs_of(session).next().is_none() {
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

    /// Judges a CDP command that a model sent by itself. Returns whether it counts as a script.
    pub fn screen_models_command(
        &self,
        session: &SessionId,
        tab: TabId,
        site: Option<&Site>,
        method: &str,
        params: &Value,
    ) -> Result<bool, RpcError> {
        self.sessions.require(session, tab)?;
        model_cdp::screen(method, params, site)?;
        Ok(model_cdp::is_scripting(method, params))
    }

    pub fn admit_to_tab(&mut self, tab: TabId, entry: Entry, now: Millis) -> Result<(), RpcError> {
        self.exposure.admit(&self.sessions, tab, entry, now)
    }
}

/// The tab that a model's command is for.
pub fn named_tab(target: Option<&Target>) -> Result<TabId, RpcError> {
    target.and_then(|target| target.tab_id).ok_or_else(|| {
        RpcError::invalid_params("A model's CDP command needs target.tabId")
            .with_hint("name one of the session's tabs")
    })
}
