//! Serves `page.*`. Each session's agent loop is a client of the router like any other, so
//! whatever holds for a client's calls holds for its own.

mod bridge;
mod ref_numbers;
mod webmcp;

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::Value;
use tabwire_page::{Backend, Session};
use tabwire_protocol::envelope::Request;
use tabwire_protocol::methods::{FinalizeTabs, Finalized, Keep};
use tabwire_protocol::page::{PREFIX, ToolInfo};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, json, methods};
use tabwire_secrets::Masker;
use tokio::task::{AbortHandle, spawn_local};

pub use self::bridge::{Bridge, CdpTarget, Notification, decode};
use self::webmcp::WebMcpMethod;
use crate::hub::Hub;
use crate::router::ConnectionId;
use crate::settings::Answer;

/// Past this, the session that has been idle for longest loses its refs and logs.
const MAX_SESSIONS: usize = 256;

/// The sessions that have used the agent loop, the most recent last.
#[derive(Default)]
pub struct Pages(RefCell<IndexMap<SessionId, Rc<AgentLoop>>>);

struct AgentLoop {
    session: Rc<Session>,
    bridge: Bridge,
    listening: AbortHandle,
}

impl AgentLoop {
    fn open(hub: &Rc<Hub>, id: &SessionId) -> Rc<Self> {
        let bridge = Bridge::open(hub, id);
        let session = Rc::new(Session::new(Box::new(bridge.clone())));
        let listening =
            spawn_local(bridge.clone().forward_events(Rc::clone(&session))).abort_handle();
        Rc::new(Self { session, bridge, listening })
    }
}

/// Warnings about unsaved work in the tabs that `finalizeTabs` is about to close.
pub struct FinalizeWarnings {
    warnings: Vec<String>,
    agent: Rc<AgentLoop>,
}

impl FinalizeWarnings {
    /// Makes the call in its client's place, to add the warnings to its result.
    pub fn finalize(self, call: FinalizeTabs) -> Answer {
        let finalizing = self.agent.bridge.call(call);
        Box::pin(async move {
            let Self { warnings, agent: _open_until_then } = self;
            finalizing.await.map(|_| json::to_text(&Finalized { warnings: Some(warnings) }))
        })
    }
}

impl Drop for AgentLoop {
    fn drop(&mut self) {
        self.listening.abort();
        self.bridge.close();
    }
}

/// The tool that serves a method, if one does.
pub fn tool_of(method: &str) -> Option<&str> {
    method.strip_prefix(PREFIX).or_else(|| WebMcpMethod::named(method).map(WebMcpMethod::tool))
}

impl Pages {
    /// Starts a call of the tool `name`, which answers its client by itself.
    pub fn start(
        &self,
        hub: &Rc<Hub>,
        client: ConnectionId,
        request: &Request<'_>,
        name: &str,
    ) -> Result<(), RpcError> {
        let id = methods::named_session(&request.method, request.params.get())?;
        let mut params: Value = json::from_str_lossy(request.params.get())
            .map_err(|cause| RpcError::invalid_params(format!("{name} received {cause}")))?;
        let adapter = WebMcpMethod::named(&request.method);
        if let Some(adapter) = adapter {
            params = adapter.params(&request.method, params)?;
        }
        let agent = self.of(hub, &id)?;
        // The agent loop writes its own lines in the audit log, one for each step.
        let admitted = hub.update(|router| {
            router.set_over(&id, false);
            router.admit(client, request.id.clone(), Some(&id), None)
        });
        let Some(call) = admitted else { return Ok(()) };
        let tool = ToolInfo::named(name).ok();
        let (hub, name) = (Rc::clone(hub), name.to_owned());
        spawn_local(async move {
            let has_left = || !hub.read(|router| router.is_awaited(call));
            let outcome = tokio::select! {
                biased;
                outcome = agent.session.call(&name, &params, &has_left) => outcome,
                () = hub.until(|router| !router.is_awaited(call)), if tool.is_some_and(|tool| tool.ends_with_client) => return,
            };
            let outcome = match adapter {
                Some(adapter) => outcome.and_then(|result| adapter.result(result)),
                None if has_left() => outcome,
                None => outcome.map(|mut result| {
                    agent.session.deliver_user_notes(&mut result);
                    result
                }),
            };
            let outcome = outcome.map(|result| result.to_string());
            hub.update(|router| {
                router.finish_with(Masker::mask_tool_result, call, outcome.as_deref())
            });
        });
        Ok(())
    }

    /// Masks a session's named secrets, and the passwords that its agent loop has seen.
    pub fn mask(&self, hub: &Hub, id: &SessionId, texts: Vec<String>) -> Vec<String> {
        let vault = hub.read(|router| router.secrets(id)).unwrap_or_default();
        let agent = self.0.borrow().get(id).cloned();
        let mask = |text: String| {
            let text = vault.masker().mask(&text).into_owned();
            agent.as_ref().map(|agent| agent.session.mask(&text)).unwrap_or(text)
        };
        texts.into_iter().map(mask).collect()
    }

    /// For before `finalizeTabs`: lets the pages that it will close finish saving.
    pub async fn finalize_warnings(
        &self,
        hub: &Rc<Hub>,
        id: &SessionId,
        keep: &[Keep],
    ) -> Option<FinalizeWarnings> {
        let known = self.0.borrow().get(id).cloned();
        let agent = known.unwrap_or_else(|| AgentLoop::open(hub, id));
        let tabs = async { agent.bridge.session_tabs().await.ok() };
        let warnings = agent.session.prepare_to_finalize(tabs, keep).await;
        (!warnings.is_empty()).then_some(FinalizeWarnings { warnings, agent })
    }

    /// For after `finalizeTabs`: drops what is kept of the tabs that it takes away. A session that
    /// is left with none starts afresh, so that one task's dialog policy does not reach the next.
    pub fn tidy(self: &Rc<Self>, id: SessionId) {
        let Some(agent) = self.0.borrow().get(&id).cloned() else { return };
        let (pages, listing) = (Rc::clone(self), agent.bridge.tabs());
        // The next task may begin before it is known that no tab is left.
        let restore_policy = agent.session.suspend_dialog_policy();
        spawn_local(async move {
            let tabs = listing.await;
            if !tabs.as_ref().is_ok_and(Vec::is_empty) {
                restore_policy(&agent.session);
            }
            let Ok(tabs) = tabs else { return };
            agent.session.keep_tabs(&tabs.iter().map(|tab| tab.id).collect::<Vec<_>>());
            // The table and this task hold it. Any other holder is a call that has begun since.
            if tabs.is_empty() && Rc::strong_count(&agent) == 2 {
                pages.0.borrow_mut().shift_remove(&id);
            }
        });
    }

    /// The agent loop of a session that has called a tool.
    pub fn known(&self, id: &SessionId) -> Result<Rc<Session>, RpcError> {
        let session = self.0.borrow().get(id).map(|agent| Rc::clone(&agent.session));
        session.ok_or_else(|| {
            RpcError::new(ErrorKind::Unsupported, "This session uses no tool that takes a ref.")
        })
    }

    fn of(&self, hub: &Rc<Hub>, id: &SessionId) -> Result<Rc<AgentLoop>, RpcError> {
        let mut loops = self.0.borrow_mut();
        let known = loops.shift_remove(id);
        if loops.len() >= MAX_SESSIONS {
            let idle =
                loops.values().position(|agent| Rc::strong_count(agent) == 1).ok_or_else(|| {
                    let message = format!(
                        "The limit of {MAX_SESSIONS} sessions with page calls under way is reached."
                    );
                    RpcError::new(ErrorKind::LimitExceeded, message)
                })?;
            loops.shift_remove_index(idle);
        }
        let agent = known.unwrap_or_else(|| AgentLoop::open(hub, id));
        loops.insert(id.clone(), Rc::clone(&agent));
        Ok(agent)
    }
}
