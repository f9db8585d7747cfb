//! The router's part in a session's settings.

use serde::Deserialize;
use serde_json::value::RawValue;
use tabwire_protocol::SessionId;

use super::Router;

#[derive(Deserialize)]
struct Event<'a> {
    method: &'a str,
}

impl Router {
    pub fn has_clients(&self, session: &SessionId) -> bool {
        self.listeners.contains_key(session)
    }

    /// Keeps the notifications and CDP events whose names begin so from the session's clients.
    pub fn withhold(&mut self, session: &SessionId, beginnings: Vec<&'static str>) {
        match beginnings.is_empty() {
            true => self.withheld.remove(session),
            false => self.withheld.insert(session.clone(), beginnings),
        };
    }

    /// Sends a notification in the place of one that was withheld.
    pub fn tell_clients(&mut self, session: &SessionId, method: &str, params: &str) {
        let audience: Vec<_> = self.listeners.get(session).into_iter().flatten().copied().collect();
        let masked = self.vaults.mask_json(Some(session), params);
        self.tell(audience, method, &masked);
    }

    pub(super) fn is_withheld(&self, session: &SessionId, method: &str, params: &RawValue) -> bool {
        let Some(beginnings) = self.withheld.get(session) else { return false };
        let name = serde_json::from_str(params.get()).map_or(method, |Event { method }| method);
        beginnings.iter().any(|beginning| name.starts_with(beginning))
    }
}
