//! Keeps the events that a session's settings consume from its clients.

use serde::Deserialize;
use serde_json::value::RawValue;
use tabwire_protocol::SessionId;
use tabwire_secrets::Masker;

use super::Router;

#[derive(Deserialize)]
struct Event<'a> {
    method: &'a str,
}

impl Router {
    pub fn has_clients(&self, session: &SessionId) -> bool {
        self.listeners.contains_key(session)
    }

    /// Keeps the notifications and CDP events with these prefixes from the session's clients.
    pub fn withhold(&mut self, session: &SessionId, prefixes: Vec<&'static str>) {
        match prefixes.is_empty() {
            true => self.withheld.remove(session),
            false => self.withheld.insert(session.clone(), prefixes),
        };
    }

    /// Sends a notification of the host's own, such as in the place of one that was withheld.
    pub fn notify_clients(&mut self, session: &SessionId, method: &str, params: &str) {
        let audience: Vec<_> = self.listeners.get(session).into_iter().flatten().copied().collect();
        let masked = self.vaults.mask(Masker::mask_json, Some(session), params);
        self.broadcast(audience, method, &masked);
    }

    pub(super) fn is_withheld(&self, session: &SessionId, method: &str, params: &RawValue) -> bool {
        let Some(prefixes) = self.withheld.get(session) else { return false };
        let name = serde_json::from_str(params.get()).map_or(method, |Event { method }| method);
        prefixes.iter().any(|prefix| name.starts_with(prefix))
    }
}
