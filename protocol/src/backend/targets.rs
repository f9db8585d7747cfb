//! CDP's `Target` domain, confined to a session's own tabs.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{CdpSessionId, ErrorKind, RpcError, SessionId, TabId, TargetId};

/// These also serve tabs outside the session.
const SHARED_KINDS: [&str; 4] = ["service_worker", "shared_worker", "browser", "tab"];

/// What is read of any of the domain's commands.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Params {
    /// The target that it is about.
    pub target_id: Option<TargetId>,
    /// Of `Target.detachFromTarget`.
    pub session_id: Option<CdpSessionId>,
    /// Of `Target.createTarget`.
    pub url: String,
    auto_attach: Option<bool>,
    wait_for_debugger_on_start: bool,
    filter: Option<Vec<Value>>,
}

impl Params {
    /// For a client's `Target.setAutoAttach`: whether it wants children, and what to send for it.
    pub fn into_auto_attach(self) -> Result<(bool, Value), RpcError> {
        let unsaid = || RpcError::invalid_params("Target.setAutoAttach requires autoAttach");
        if !self.auto_attach.ok_or_else(unsaid)? {
            return Ok((false, frames_only(false)));
        }
        let excluded = SHARED_KINDS.map(|kind| json!({ "type": kind, "exclude": true }));
        let asked = self.filter.unwrap_or_else(|| vec![json!({})]);
        let mut options = frames_only(self.wait_for_debugger_on_start);
        options["filter"] = excluded.into_iter().chain(asked).collect();
        Ok((true, options))
    }
}

/// Our own auto-attachment, which finds the cross-site frames.
pub fn frames_only(holds_them: bool) -> Value {
    let filter = [json!({ "type": "iframe" })];
    json!({ "autoAttach": true, "waitForDebuggerOnStart": holds_them, "flatten": true, "filter": filter })
}

/// Chrome announces a child once, and has done so to us. Letting go of the children first makes it
/// announce them again, to the client.
pub fn no_children() -> Value {
    json!({ "autoAttach": false, "waitForDebuggerOnStart": false, "flatten": true })
}

/// Refuses a `tabId` beside a `targetId` that was `found` in another tab.
pub fn require_same_tab(named: Option<TabId>, found: TabId) -> Result<(), RpcError> {
    if named.is_none_or(|named| named == found) {
        return Ok(());
    }
    Err(RpcError::invalid_params("executeCdp received a tabId and a targetId of different tabs"))
}

/// For a target of another session, of the user, or of no one.
pub fn not_in_session(id: &TargetId, session: &SessionId) -> RpcError {
    let message = format!("Target {id} is not part of browser session {session}");
    RpcError::new(ErrorKind::NotInSession, message).with_hint("use a target from Target.getTargets")
}

/// For a command that would reach beyond the session.
pub fn unavailable(method: &str) -> RpcError {
    RpcError::new(ErrorKind::Unsupported, format!("{method} is not available in a session"))
        .with_hint("use createTab, or Target.setAutoAttach with target.sessionId")
}

/// For what is not [`Params`].
pub fn unreadable(method: &str) -> RpcError {
    RpcError::invalid_params(format!("{method} received invalid commandParams"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clients_filter_cannot_let_shared_workers_in() {
        let sent = |asked| Params::deserialize(asked).unwrap().into_auto_attach();
        let worker = json!({ "type": "service_worker" });
        let (_, options) = sent(json!({ "autoAttach": true, "filter": [worker] })).unwrap();
        assert_eq!(options["filter"][0], json!({ "type": "service_worker", "exclude": true }));
        assert_eq!(options["filter"][SHARED_KINDS.len()], worker);
        let off = json!({ "autoAttach": false, "waitForDebuggerOnStart": true });
        assert_eq!(sent(off).unwrap(), (false, frames_only(false)));
        assert!(sent(json!({})).is_err());
    }
}
