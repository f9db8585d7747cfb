//! `executeCdp`. Most commands pass straight through; this sorts out the ones that cannot.

use futures_lite::future::poll_once;
use serde::Deserialize;
use tabwire_protocol::cdp::{ChromeError, Empty, page};
use tabwire_protocol::methods::{ExecuteCdp, Target, Timeout};
use tabwire_protocol::{ErrorKind, RpcError, SessionId};

use super::Script;
use super::lease::{TabLease, dialog_advice};
use super::rescue::{is_release, is_rescue};
use crate::gate::is_interception;
use crate::policy::cdp;
use crate::state::attachment::Wakefulness;
use crate::state::interception::Stage;
use crate::{Backend, Browser, CdpTarget, Payload, Result, race};

/// A client's command, with its target resolved.
pub struct Command<'a, B: Browser> {
    pub backend: &'static Backend<B>,
    pub lease: TabLease<'a, B>,
    pub target: CdpTarget,
    pub method: &'a str,
    pub params: B::Payload,
    /// Whether one of the host's tools sends it.
    pub is_inner: bool,
    /// Whether the page takes it for something that the user did.
    is_gesture: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scripting {
    user_gesture: Option<bool>,
}

/// Whether a command runs a client's script in the page, or one of the page's own for it.
pub fn is_script(method: &str) -> bool {
    matches!(method, "Runtime.evaluate" | "Runtime.callFunctionOn" | "WebMCP.invokeTool")
}

impl<B: Browser> Backend<B> {
    pub(crate) async fn execute(
        &'static self,
        session: &SessionId,
        call: ExecuteCdp<B::Payload>,
        is_inner: bool,
    ) -> Result<B::Payload> {
        let method = call.method.as_str();
        if method == ExecuteCdp::<()>::GET_TARGETS {
            return Box::pin(self.list_targets(session, call.target)).await;
        }
        let target = match call.target.unwrap_or_default() {
            Target { tab_id: Some(tab), session_id, target_id: None } => {
                CdpTarget { tab, child: session_id }
            }
            named => Box::pin(self.resolve_target(session, named)).await?,
        };
        let params = call.command_params.unwrap_or_else(|| Payload::of(&Empty {}));
        let is_gesture = method.starts_with("Input.")
            || is_rescue(method)
            || (is_script(method)
                && params.read().is_ok_and(|it: Scripting| it.user_gesture == Some(true)));
        let lease = self.lease(session, target.tab)?;
        let mut command =
            Command { backend: self, lease, target, method, params, is_inner, is_gesture };
        command.require_not_taken_over()?;
        command.note_action();
        let _step =
            self.read(|state| state.is_gated(command.target.tab)).then(|| command.begin_step());
        let is_models = || self.read(|state| state.is_model(session));
        if cdp::is_screened(method) || (method == cdp::MOUSE_EVENT && is_models()) {
            return Box::pin(command.carry_out_screened(call.timeout_ms)).await;
        }
        command.carry_out(call.timeout_ms).await
    }
}

impl<B: Browser> Command<'_, B> {
    pub fn forward(&self) -> impl Future<Output = Result<B::Payload>> + use<B> {
        B::send_cdp(self.backend, &self.target, self.method, &self.params)
    }

    pub async fn carry_out(&self, timeout: Timeout) -> Result<B::Payload> {
        if is_rescue(self.method) {
            Box::pin(self.lease.with_deadline(timeout, self.rescue())).await
        } else {
            self.lease.supervise(timeout, self.run()).await
        }
    }

    fn note_action(&mut self) {
        let (backend, tab) = (self.backend, self.target.tab);
        if is_script(self.method) {
            backend.write(|state| state.activity.note_action(tab, B::now()));
            // Playwright marks each of its scripts as a gesture, also those that only look.
            self.is_gesture &= !backend.read(|state| state.is_taken_over(tab));
        }
        if self.is_gesture {
            self.lease.drive();
            if !is_rescue(self.method) {
                backend.write(|state| state.pages.of(tab).has_gesture = true);
            }
        }
    }

    async fn run(&self) -> Result<B::Payload> {
        if is_release(self.method) {
            return Box::pin(self.force_through()).await;
        }
        match self.run_once().await {
            // Chrome had dropped the attachment, so the command never left.
            Err(error)
                if error.is(ChromeError::NotAttached) || error.is(ChromeError::ForeignFrame) =>
            {
                self.backend.on_attachment_lost(self.target.tab, "target_closed");
                Box::pin(self.run_once()).await
            }
            outcome => outcome,
        }
    }

    async fn run_once(&self) -> Result<B::Payload> {
        let (backend, tab) = (self.backend, self.target.tab);
        let arrival = self.method.starts_with("Input.").then(B::now);
        let order = self.lease.ready().await?;
        if let Some(arrival) = arrival {
            Box::pin(self.until_it_takes_input()).await?;
            Box::pin(self.admit_input(arrival)).await?;
        } else if self.is_gesture
            && backend.read(|state| state.presence.is_watched(tab) && !state.is_taken_over(tab))
        {
            Box::pin(B::before_input(backend, tab)).await;
        }
        if backend.read(|state| state.is_gated(tab)) {
            Box::pin(self.admit_step()).await?;
        }
        match self.method {
            name if is_interception(name) => {
                // Its answer may wait for a page that only a later command lets go.
                let mut answer = Box::pin(self.run_beside_gate());
                let early = poll_once(&mut answer).await;
                drop(order);
                return if let Some(early) = early { early } else { answer.await };
            }
            name if name.starts_with("Target.") => {
                return Box::pin(self.run_on_targets(order)).await;
            }
            "Page.enable"
            | "Page.disable"
            | "Page.startScreencast"
            | "Page.stopScreencast"
            | "Page.setInterceptFileChooserDialog"
            | "Emulation.setFocusEmulationEnabled"
            | "DOM.setFileInputFiles" => return Box::pin(self.run_beside_our_setup()).await,
            "Runtime.disable" | "Network.disable" | "Log.disable" => {
                backend.update_attachment(tab, |tab| tab.is_watched = false);
            }
            "Runtime.enable" | "Log.enable" => self.note_console_enabled(),
            "WebAuthn.addVirtualAuthenticator" => {
                drop(backend.install_script(&self.target, Script::ANNOUNCE_AUTHENTICATOR))
            }
            _ => {}
        }
        let answer = self.forward_as_clients();
        if self.method == "Network.disable" {
            backend.update_attachment(tab, |tab| tab.bypasses_workers = false);
            backend.bypass_workers(tab);
        }
        drop(order);
        answer.await
    }

    /// Where a page cannot take input, Chrome answers with success and drops it.
    async fn until_it_takes_input(&self) -> Result<()> {
        let blocked = async {
            let advice = self.backend.until(|state| dialog_advice(state, self.target.tab)).await;
            Err(RpcError::new(ErrorKind::DialogOpen, format!("No input was sent: {advice}")))
        };
        let drawn = async {
            self.backend.until_drawn(self.target.tab).await;
            self.lease.permit()
        };
        race(blocked, drawn).await
    }

    /// The client gets what it asked for, and whatever of ours that undoes is put back.
    async fn run_beside_our_setup(&self) -> Result<B::Payload> {
        let (backend, tab, child) = (self.backend, self.target.tab, self.target.child.as_ref());
        let record_screencast = |is_running| {
            backend.update_attachment(tab, |tab| {
                child.is_none().then(|| tab.has_client_screencast = is_running)
            });
        };
        let record_page_disabled = |is_disabled| {
            backend.update_attachment(tab, |tab| {
                tab.client_settings_mut(child).map(|it| it.has_disabled_page = is_disabled)
            });
        };
        let is_recording = backend
            .read(|state| state.attachment(tab).is_some_and(|tab| tab.has_client_screencast));
        let takes_over = self.method == "Page.startScreencast" && child.is_none() && !is_recording;
        if takes_over {
            backend.send(&self.target, page::StopScreencast {}).await?;
            record_screencast(true);
        }
        let answer = self.forward().await;
        match (self.method, answer.is_ok()) {
            ("Page.enable", _) => {
                record_page_disabled(false);
                return answer;
            }
            ("DOM.setFileInputFiles", true) => {
                backend.write(|state| state.durable.choosers.forget_unclaimed(tab));
                return answer;
            }
            ("Page.startScreencast", false) if takes_over => record_screencast(false),
            ("Page.stopScreencast", true) => record_screencast(false),
            ("Page.disable", true) => {
                record_screencast(false);
                record_page_disabled(true);
                drop(backend.prepare(&self.target));
                if backend.read(|state| state.gate_stage(tab)) != Stage::Off {
                    drop(backend.gate_target(&self.target));
                }
            }
            _ => {}
        }
        backend.update_attachment(tab, |tab| tab.wakefulness = Wakefulness::Unknown);
        answer
    }
}
