//! Keeps a connection whose calls a model chooses to its one session.

use serde_json::Value;
use tabwire_protocol::arguments::{FileArgument, NO_COOKIE_FILES};
use tabwire_protocol::methods::{self, Facts, SessionUse};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, json};

use super::{ConnectionId, Router};

impl Router {
    pub fn bind(&mut self, id: ConnectionId, session: &SessionId) {
        if let Some(connection) = self.connections.get_mut(&id) {
            connection.bound.get_or_insert_with(|| session.clone());
        }
    }

    /// Refuses what a bound connection may not ask for.
    pub fn check_binding(
        &self,
        id: ConnectionId,
        method: &str,
        params: &str,
    ) -> Result<(), RpcError> {
        let Some(own) = self.connections.get(&id).and_then(|from| from.bound.as_ref()) else {
            return Ok(());
        };
        let names_file = |file: &FileArgument| {
            let is_given =
                |call: Value| call.pointer(file.pointer()).is_some_and(|it| !it.is_null());
            matches!(file, FileArgument::OfBrowser(_))
                && json::from_str_lossy(params).map_or(true, is_given)
        };
        let message = match methods::facts(method) {
            _ if methods::named_session(method, params)? != *own => {
                "A model cannot leave its session"
            }
            Some(&Facts { session: SessionUse::Sets { refusal, .. }, .. }) => refusal,
            Some(facts) if facts.files.iter().any(names_file) => NO_COOKIE_FILES,
            _ => return Ok(()),
        };
        Err(RpcError::new(ErrorKind::Blocked, message))
    }
}
