//! A client's own `Fetch`, which works beside the gate and cannot lift it.
//!
//! The client sees a request first, and may answer or fail it. What it lets go on comes to the
//! gate as the client has changed it.

use serde::Deserialize;
use tabwire_protocol::cdp::fetch::{self, ContinueChanged, PostDataEntry};
use tabwire_protocol::cdp::{CdpError, Empty};
use tabwire_protocol::{ErrorKind, RpcError};

use crate::debugger::Command;
use crate::state::interception::{Paused, Stage, intercept_writes};
use crate::{Backend, Browser, CdpTarget, Payload, Result};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Params {
    request_id: String,
    bypass: bool,
}

/// Whether a command could change which requests come to the gate, or let one go.
pub fn is_interception(method: &str) -> bool {
    method.starts_with("Fetch.")
        || matches!(method, "Network.setRequestInterception" | "Network.setBypassServiceWorker")
}

impl<B: Browser> Backend<B> {
    /// A write is parked meanwhile, or a detach would send it.
    pub(super) fn give_to_client(&'static self, request: Paused) {
        if self.needs_parking(&request) && self.park(&request).is_err() {
            return B::spawn(async move { self.fail(&request).await });
        }
        let (tab, id) = (request.target.tab, request.event.request_id.clone());
        self.write(|state| state.writes.of(tab).requests.give_to_client(id, Some(request)));
    }

    /// Chrome would send all that the client still holds.
    fn take_from_client(&'static self, target: &CdpTarget) {
        let held = self
            .write(|state| std::mem::take(&mut state.writes.of(target.tab).requests.with_client));
        for (request_id, request) in held {
            match request {
                Some(request) if request.target == *target => self.decide(request),
                Some(elsewhere) => self.give_to_client(elsewhere),
                None => drop(self.send(target, fetch::ContinueRequest { request_id })),
            }
        }
    }
}

impl<B: Browser> Command<'_, B> {
    /// Runs a command for which [`is_interception`] holds.
    pub(crate) async fn run_beside_gate(&self) -> Result<B::Payload> {
        let (backend, tab) = (self.backend, self.target.tab);
        let is_gated = backend.read(|state| state.gate_stage(tab)) != Stage::Off;
        let is_shared = is_gated && B::SHARES_INTERCEPTION;
        match self.method {
            "Fetch.enable" => self.set_interception(Some(self.params.read()?), is_shared).await,
            "Fetch.disable" => self.set_interception(None, is_shared).await,
            _ if !is_gated => self.forward().await,
            "Network.setBypassServiceWorker" if self.params.read::<Params>()?.bypass => {
                self.forward().await
            }
            name if name.starts_with("Network.") => Err(self.refusal_under_gate()),
            _ if is_shared => self.answer_request().await,
            _ => self.forward().await,
        }
    }

    pub(crate) fn refusal_under_gate(&self) -> RpcError {
        let message = format!(
            "{} could let a write pass unseen, so it is refused while writes are limited",
            self.method
        );
        RpcError::new(ErrorKind::Blocked, message).with_hint("`tabwire policy` shows the levels")
    }

    async fn set_interception(
        &self,
        wanted: Option<fetch::Enable>,
        is_shared: bool,
    ) -> Result<B::Payload> {
        let (backend, target) = (self.backend, &self.target);
        let before = backend.clients_interception(target);
        let record = |wanted| {
            backend.update_attachment(target.tab, |tab| {
                tab.interception.set_client(target.child.as_ref(), wanted)
            });
        };
        record(wanted.clone());
        let answer = match is_shared {
            true => {
                if wanted.is_none() {
                    backend.take_from_client(target);
                }
                let sent = backend.send(target, intercept_writes(wanted.as_ref()));
                sent.await.map(|empty| Payload::of(&empty))
            }
            false => self.forward().await,
        };
        answer.inspect_err(|_| record(before))
    }

    async fn answer_request(&self) -> Result<B::Payload> {
        let (backend, tab) = (self.backend, self.target.tab);
        let id = self.params.read::<Params>()?.request_id;
        backend.until_parked(tab, &id).await;
        let held = backend.write(|state| {
            let requests = &mut state.writes.of(tab).requests;
            // A redirect that a client makes up needs a verdict of its own.
            if self.method != "Fetch.continueRequest" {
                requests.sent.retain(|(sent, _)| *sent != id);
            }
            requests.with_client.get(&id).cloned()
        });
        let forget =
            || backend.write(|state| state.writes.of(tab).requests.with_client.shift_remove(&id));
        match (self.method, held) {
            ("Fetch.continueRequest", Some(Some(request))) => {
                let changes = self.params.read()?;
                forget();
                backend.decide(changed(request, changes));
                Ok(Payload::of(&Empty {}))
            }
            ("Fetch.fulfillRequest" | "Fetch.failRequest", Some(_)) => {
                let answer = self.forward().await?;
                forget();
                backend.forget_parked(tab, &id);
                Ok(answer)
            }
            // With a URL, Chrome would turn the server's redirect there.
            ("Fetch.continueRequest", Some(None)) => {
                forget();
                let sent = backend.send(&self.target, fetch::ContinueRequest { request_id: id });
                sent.await.map(|empty| Payload::of(&empty))
            }
            (name, Some(None)) => {
                if name.starts_with("Fetch.continue") {
                    forget();
                }
                self.forward().await
            }
            // In Chrome's own words. The gate's requests are not a client's to answer.
            _ => Err(CdpError { code: -32602, message: "Invalid InterceptionId.".into() }.into()),
        }
    }
}

/// The request as it would leave.
fn changed(mut request: Paused, changes: ContinueChanged) -> Paused {
    let sent = &mut request.event.request;
    if let Some(headers) = &changes.headers {
        sent.headers = headers.iter().map(|it| (it.name.clone(), it.value.clone())).collect();
    }
    if let Some(body) = &changes.post_data {
        sent.post_data_entries = Some(vec![PostDataEntry { bytes: Some(body.clone()) }]);
    }
    sent.method = changes.method.clone().unwrap_or(std::mem::take(&mut sent.method));
    Paused { changes, ..request }
}
