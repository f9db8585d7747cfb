//! Keeps a connection whose calls a model chooses to its one session.

use serde::Deserialize;
use serde::de::IgnoredAny;
use tabwire_protocol::methods::{self, ConfigureSession, IsolateSession, Method, SetSecrets};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, json};

use super::{ConnectionId, Router};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Isolation {
    cookies_file: Option<IgnoredAny>,
}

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
        let has_no_file = || {
            json::from_str_lossy(params).is_ok_and(|call: Isolation| call.cookies_file.is_none())
        };
        let message = match method {
            _ if methods::named_session(method, params)? != *own => {
                "A model cannot leave its session"
            }
            SetSecrets::NAME => "Only the user can set this session's secrets",
            ConfigureSession::NAME => "Only the user can change this session's settings",
            IsolateSession::NAME if !has_no_file() => {
                "A model cannot read or write a file of cookies"
            }
            _ => return Ok(()),
        };
        Err(RpcError::new(ErrorKind::Blocked, message))
    }
}
