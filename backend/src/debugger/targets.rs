//! CDP's `Target` domain, confined to the session's own tabs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tabwire_protocol::cdp::target::{FilterEntry, GetTargetInfo, SetAutoAttach};
use tabwire_protocol::cdp::{self, page};
use tabwire_protocol::methods::{ExecuteCdp, Target, Timeout};
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, SessionId, TabId, TargetId};
use tokio::sync::OwnedMutexGuard;

use super::Command;
use crate::state::State;
use crate::state::interception::Stage;
use crate::{Backend, Browser, CdpTarget, Payload, Result, TargetInfo};

/// These also serve tabs outside the session.
const SHARED_KINDS: [&str; 4] = ["service_worker", "shared_worker", "browser", "tab"];

/// What is read of any of the domain's commands.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Params {
    target_id: Option<TargetId>,
    session_id: Option<CdpSessionId>,
    url: String,
    auto_attach: Option<bool>,
    wait_for_debugger_on_start: bool,
    filter: Option<Vec<FilterEntry>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    target_infos: Vec<TargetInfo>,
}

/// An auto-attachment of our own. If it `holds_them`, new targets wait until they are told to run.
pub fn auto_attach_to(kinds: &[&str], holds_them: bool) -> SetAutoAttach {
    let filter =
        kinds.iter().map(|kind| FilterEntry { r#type: Some((*kind).to_owned()), exclude: None });
    SetAutoAttach {
        auto_attach: true,
        wait_for_debugger_on_start: holds_them,
        flatten: true,
        filter: Some(filter.collect()),
    }
}

/// The gate's auto-attachment. Chrome would leave a child waiting that a narrower filter leaves out.
pub fn hold_children() -> SetAutoAttach {
    confined(Params { wait_for_debugger_on_start: true, ..Params::default() })
}

impl<B: Browser> Backend<B> {
    /// `Target.getTargets`.
    pub(super) async fn list_targets(
        &'static self,
        session: &SessionId,
        named: Option<Target>,
    ) -> Result<B::Payload> {
        if let Some(tab) = named.and_then(|target| target.tab_id) {
            self.read(|state| state.durable.sessions.require(session, tab).map(drop))?;
        }
        let mut target_infos = B::targets(self).await?;
        self.read(|state| {
            target_infos.retain(|target| {
                locate(state, session, target)
                    .is_some_and(|found| state.off_limits(session, found.tab).is_none())
                    && state.access(session).verdict(&target.url).is_open()
            });
        });
        Ok(Payload::of(&Listing { target_infos }))
    }

    /// For a command that names a `targetId`.
    pub(super) async fn resolve_target(
        &'static self,
        session: &SessionId,
        named: Target,
    ) -> Result<CdpTarget> {
        let found = self.find_target(session, &named.target_id.unwrap_or_default()).await?;
        if named.tab_id.is_some_and(|tab| tab != found.tab) {
            return Err(RpcError::invalid_params(
                "executeCdp received a tabId and a targetId of different tabs",
            ));
        }
        Ok(CdpTarget { tab: found.tab, child: named.session_id.or(found.child) })
    }

    async fn find_target(&'static self, session: &SessionId, id: &TargetId) -> Result<CdpTarget> {
        let found = B::targets(self).await?.into_iter().find(|target| target.id == *id);
        found.and_then(|target| self.read(|state| locate(state, session, &target))).ok_or_else(
            || {
                RpcError::new(
                    ErrorKind::NotInSession,
                    format!("Target {id} is not part of browser session {session}"),
                )
                .with_hint("use a target from Target.getTargets")
            },
        )
    }

    async fn target_of(&'static self, tab: TabId) -> Result<Option<TargetId>> {
        Ok(B::targets(self)
            .await?
            .into_iter()
            .find(|target| target.tab_id == Some(tab))
            .map(|target| target.id))
    }
}

impl<B: Browser> Command<'_, B> {
    pub(super) async fn run_on_targets(&self, order: OwnedMutexGuard<()>) -> Result<B::Payload> {
        let (backend, method) = (self.backend, self.method);
        let unreadable =
            |_| RpcError::invalid_params(format!("{method} received invalid commandParams"));
        let params: Params = self.params.read().map_err(unreadable)?;
        if method == "Target.setAutoAttach" {
            return self.set_auto_attach(params).await;
        }
        drop(order);
        let named = match &params.target_id {
            Some(target) => Some(backend.find_target(self.lease.session, target).await?),
            None => None,
        };
        match (method, named) {
            ("Target.getTargetInfo", None) if self.target.child.is_none() => {
                self.with_opener(self.forward().await?).await
            }
            ("Target.getTargetInfo", None) => self.forward().await,
            ("Target.getTargetInfo", Some(other)) => {
                self.delegate(&other, GetTargetInfo::default()).await
            }
            ("Target.detachFromTarget", _) if self.shares_gate() => Err(self.refusal_under_gate()),
            ("Target.detachFromTarget", _) if params.session_id.is_some() => self.forward().await,
            ("Target.createTarget", _) => self.create(params.url).await,
            ("Target.closeTarget", Some(CdpTarget { tab, child: None })) => {
                self.execute_in(tab, page::Close {}).await?;
                Ok(Payload::of(
                    &json!({ "success": backend.read(|state| state.tab(tab).is_none()) }),
                ))
            }
            ("Target.activateTarget", Some(other)) => {
                self.delegate(&other.tab.into(), page::BringToFront {}).await
            }
            _ => Err(RpcError::new(
                ErrorKind::Unsupported,
                format!("{method} is not available in a session"),
            )
            .with_hint("use createTab, or Target.setAutoAttach with target.sessionId")),
        }
    }

    /// Chrome knows no opener of a tab that we opened for a page, and Playwright's `popup` needs one.
    async fn with_opener(&self, answer: B::Payload) -> Result<B::Payload> {
        let Some(opener) = self.backend.read(|state| state.tab(self.target.tab)?.opener) else {
            return Ok(answer);
        };
        let mut answer: Value = answer.read()?;
        let opener = self.backend.target_of(opener).await?;
        if let (Some(Value::Object(info)), Some(opener)) = (answer.get_mut("targetInfo"), opener) {
            info.entry("openerId").or_insert(opener.0.into());
        }
        Ok(Payload::of(&answer))
    }

    /// Sends another command in this one's place, and passes its answer on unread.
    async fn delegate<C: cdp::Command>(
        &self,
        target: &CdpTarget,
        command: C,
    ) -> Result<B::Payload> {
        let lease = self.backend.lease(self.lease.session, target.tab)?;
        drop(lease.ready().await?);
        B::send_cdp(self.backend, target, C::METHOD, &Payload::of(&command)).await
    }

    /// Runs a command with all the checks that a client's own gets.
    async fn execute_in<C: cdp::Command>(&self, tab: TabId, command: C) -> Result<()> {
        let call = ExecuteCdp {
            target: Some(Target { tab_id: Some(tab), ..Target::default() }),
            method: C::METHOD.to_owned(),
            command_params: Some(Payload::of(&command)),
            timeout_ms: Timeout::default(),
        };
        Box::pin(self.backend.execute(self.lease.session, call, false)).await.map(drop)
    }

    /// Chrome's own would open a tab in front, and outside the session.
    async fn create(&self, url: String) -> Result<B::Payload> {
        let (backend, session) = (self.backend, self.lease.session);
        if !url.is_empty() {
            B::check_destination(&url)?;
        }
        let tab = backend.create_tab(session).await?.id;
        backend.attach(session, tab).await?;
        if !url.is_empty() {
            self.execute_in(tab, page::Navigate { url }).await?;
        }
        let closed = || RpcError::new(ErrorKind::NoSuchTab, "The new tab has closed again");
        Ok(Payload::of(&json!({ "targetId": backend.target_of(tab).await?.ok_or_else(closed)? })))
    }

    async fn set_auto_attach(&self, params: Params) -> Result<B::Payload> {
        let (backend, tab, child) = (self.backend, self.target.tab, self.target.child.as_ref());
        let unsaid = || RpcError::invalid_params("Target.setAutoAttach requires autoAttach");
        let wanted = params.auto_attach.ok_or_else(unsaid)?;
        let (shares_gate, holds) = (self.shares_gate(), params.wait_for_debugger_on_start);
        let ours = if shares_gate { hold_children() } else { auto_attach_to(&["iframe"], false) };
        let record = |wanted| {
            backend.update_attachment(tab, |tab| {
                let settings = tab.client_settings_mut(child);
                settings.map(|it| (it.auto_attach, it.holds_children) = (wanted, wanted && holds))
            });
        };
        if backend
            .read(|state| state.attachment(tab).is_some_and(|tab| tab.clients_auto_attach(child)))
            != wanted
        {
            if shares_gate {
                backend.suspend_gate(tab).await?;
            }
            // Chrome announces a child once, and has done so to us. Letting go of the children
            // first makes it announce them again, to the client.
            backend
                .send(&self.target, SetAutoAttach { flatten: true, ..Default::default() })
                .await?;
        }
        record(wanted);
        let answer = backend
            .send(
                &self.target,
                if wanted && !shares_gate { confined(params) } else { ours.clone() },
            )
            .await;
        if answer.is_err() {
            record(false);
            drop(backend.send(&self.target, ours));
        }
        if shares_gate && answer.is_ok() {
            backend.resume_gate(tab).await?;
        }
        answer.map(|empty| Payload::of(&empty))
    }

    /// Whether the gate needs the tab's children too.
    fn shares_gate(&self) -> bool {
        B::SHARES_INTERCEPTION
            && self.backend.read(|state| state.gate_stage(self.target.tab)) != Stage::Off
    }
}

/// A client's auto-attachment, less the targets that other tabs share.
fn confined(params: Params) -> SetAutoAttach {
    let excluded =
        SHARED_KINDS.map(|kind| FilterEntry { r#type: Some(kind.to_owned()), exclude: Some(true) });
    let asked = params.filter.unwrap_or_else(|| vec![FilterEntry::default()]);
    let filter = Some(excluded.into_iter().chain(asked).collect());
    SetAutoAttach { filter, ..auto_attach_to(&[], params.wait_for_debugger_on_start) }
}

fn locate<S>(state: &State<S>, session: &SessionId, target: &TargetInfo) -> Option<CdpTarget> {
    state.durable.sessions.tabs_of(session).find_map(|(tab, _)| {
        let child = state.attachment(tab).and_then(|tab| tab.child_for(&target.id));
        (child.is_some() || target.tab_id == Some(tab))
            .then(|| CdpTarget { tab, child: child.cloned() })
    })
}
