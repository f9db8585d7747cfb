//! CDP's `Target` domain, confined to the session's own tabs.

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::methods::Target;
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, SessionId, TargetId};

use super::commands::{Command, check_destination};
use super::wake::frames_only;
use crate::backend::{Backend, Place, State, Turn};
use crate::cdp::wire::{Raw, raw, read};

/// Service workers and shared workers also serve tabs outside the session.
const SHARED_KINDS: [&str; 4] = ["service_worker", "shared_worker", "browser", "tab"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Params {
    target_id: Option<TargetId>,
    session_id: Option<CdpSessionId>,
    url: String,
    auto_attach: Option<bool>,
    wait_for_debugger_on_start: bool,
    filter: Option<Vec<Value>>,
}

impl State {
    pub fn resolve(&self, session: &SessionId, target: Target) -> Result<Place, RpcError> {
        let place = match (target.tab_id, &target.target_id) {
            (Some(tab), None) => tab.into(),
            (_, id) => self.locate(session, &id.clone().unwrap_or_default())?,
        };
        if target.tab_id.is_some_and(|named| named != place.tab) {
            return Err(RpcError::invalid_params(
                "executeCdp received a tabId and a targetId of different tabs",
            ));
        }
        Ok(Place { child: target.session_id.or(place.child), ..place })
    }

    fn locate(&self, session: &SessionId, id: &TargetId) -> Result<Place, RpcError> {
        let found = self.tabs_of(session).into_iter().find_map(|tab| {
            let child =
                self.records.attachments.get(&tab).and_then(|tab| tab.child_for(id)).cloned();
            (child.is_some() || self.target_of(tab).is_ok_and(|own| own == *id))
                .then_some(Place { tab, child })
        });
        found.ok_or_else(|| {
            let message = format!("Target {id} is not part of browser session {session}");
            RpcError::new(ErrorKind::NotInSession, message)
                .with_hint("use a target from Target.getTargets")
        })
    }
}

impl Backend {
    /// `Target.getTargets`, in the shape that the extension gives it.
    pub async fn list_targets(
        &self,
        session: &SessionId,
        named: Option<Target>,
    ) -> Result<Raw, RpcError> {
        let named = named.and_then(|target| target.tab_id);
        named.map_or(Ok(()), |tab| self.with(|state| state.permit(session, tab)))?;
        let listed = self.visible_targets(session).await?.into_iter().map(|(tab, target)| {
            let is_page = target.r#type == "page";
            json!({
                "id": target.target_id,
                "type": if is_page || target.r#type == "worker" { &target.r#type } else { "other" },
                "title": target.title,
                "url": target.url,
                "attached": self.with(|state| state.attachment(tab).is_some()),
                "tabId": is_page.then_some(tab),
            })
        });
        Ok(raw(&json!({ "targetInfos": listed.collect::<Value>() })))
    }
}

impl Command<'_> {
    pub async fn run_on_targets(&self, turn: Option<Turn>) -> Result<Raw, RpcError> {
        let (backend, session) = (self.used.backend, self.used.session);
        let params: Params = read(&self.params).map_err(|_| {
            RpcError::invalid_params(format!("{} received invalid commandParams", self.method))
        })?;
        if self.method == "Target.setAutoAttach" {
            return self.set_auto_attach(params).await;
        }
        drop(turn);
        let named =
            params.target_id.as_ref().map(|id| backend.with(|state| state.locate(session, id)));
        match (self.method, named.transpose()?) {
            ("Target.getTargetInfo", named) => {
                named.map_or(Ok(()), |place| {
                    backend.begin_use(session, place.tab)?.require_open()
                })?;
                self.forward().raw().await
            }
            ("Target.detachFromTarget", _) if params.session_id.is_some() => {
                self.forward().raw().await
            }
            ("Target.createTarget", _) => self.create(&params.url).await,
            ("Target.closeTarget", Some(Place { tab, child: None })) => {
                backend.close(&[tab]).await.map(|()| raw(&json!({ "success": true })))
            }
            ("Target.activateTarget", Some(Place { tab, .. })) => {
                backend.send_privately(tab, "Page.bringToFront", json!({})).raw().await
            }
            (method, _) => {
                let message = format!("{method} is not available in a session");
                Err(RpcError::new(ErrorKind::Unsupported, message)
                    .with_hint("use createTab, or Target.setAutoAttach with target.sessionId"))
            }
        }
    }

    async fn create(&self, url: &str) -> Result<Raw, RpcError> {
        let (backend, session) = (self.used.backend, self.used.session);
        let url = Some(url).filter(|url| !url.is_empty());
        url.map_or(Ok(()), check_destination)?;
        let tab = backend.create_tab(session).await?.id;
        drop(backend.begin_use(session, tab)?.ready().await?);
        if let Some(url) = url {
            backend.send(&tab.into(), "Page.navigate", json!({ "url": url })).done().await?;
        }
        Ok(raw(&json!({ "targetId": backend.with(|state| state.target_of(tab))? })))
    }

    /// Chrome announces a child only once, and has done so to us. So we let the children go first.
    async fn set_auto_attach(&self, params: Params) -> Result<Raw, RpcError> {
        let wanted = params
            .auto_attach
            .ok_or_else(|| RpcError::invalid_params("Target.setAutoAttach requires autoAttach"))?;
        let child = self.place.child.as_ref();
        let set =
            |options: Value| self.used.backend.send(&self.place, "Target.setAutoAttach", options);
        let record =
            |wanted| self.attachment(|tab| tab.wishes(child).map(|own| own.auto_attach = wanted));
        if self.attachment(|tab| tab.wishes(child).map(|own| own.auto_attach)).flatten()
            != Some(wanted)
        {
            set(json!({ "autoAttach": false, "waitForDebuggerOnStart": false, "flatten": true }))
                .done()
                .await?;
        }
        record(wanted);
        let mut options = frames_only(wanted && params.wait_for_debugger_on_start);
        if wanted {
            let excluded = SHARED_KINDS.map(|kind| json!({ "type": kind, "exclude": true }));
            options["filter"] =
                excluded.into_iter().chain(params.filter.unwrap_or(vec![json!({})])).collect();
        }
        set(options).raw().await.inspect_err(|_| {
            record(false);
            set(frames_only(false));
        })
    }
}
