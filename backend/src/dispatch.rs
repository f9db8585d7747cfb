//! Admits each call, and hands it to the code that carries it out.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tabwire_protocol::link::Call;
use tabwire_protocol::methods::{
    Access, AnyCall, Backends, Done, ExecuteCdp, Facts, Method, Timeout,
};
use tabwire_protocol::policy::Hook;
use tabwire_protocol::watch::{AdmitToTab, CheckUrl, LendTab, ReviewTab, WatchTab};
use tabwire_protocol::{ErrorKind, RpcError, SessionId};

use crate::browser::unsupported;
use crate::state::holds::Hold;
use crate::{Backend, Browser, Payload, Result};

/// Just under the ten seconds after which clients give up without knowing why.
const APPROVAL_TIMEOUT: Duration = Duration::from_millis(9_500);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Timed {
    timeout_ms: Timeout,
}

impl<B: Browser> Backend<B> {
    /// `facts` is `None` for a call of the host's own, and for one of a later release.
    pub(crate) async fn answer(
        &'static self,
        call: Call<B::Payload>,
        facts: Option<&Facts>,
    ) -> Result<B::Payload> {
        let Call { id, method, session, params, files, inner } = call;
        let session = &session.unwrap_or_default();
        let (Some(facts), Some(decoded)) = (facts, params.decode(&method)) else {
            return Box::pin(self.answer_host(session, &method, &params)).await;
        };
        let call = decoded
            .map_err(|cause| RpcError::invalid_params(format!("{method} received {cause}")))?;
        if facts.access != Access::Always {
            self.admit(session, facts.access, &call).await?;
            let name = if let AnyCall::ExecuteCdp(call) = &call { &call.method } else { &method };
            // The CDP endpoint asks for the targets twice a second, which would crowd out the actions.
            if !inner && name != ExecuteCdp::<()>::GET_TARGETS {
                self.write(|state| state.recent.note(session, name, B::now()));
            }
        }
        let timeout =
            || params.read().map_or(APPROVAL_TIMEOUT.into(), |Timed { timeout_ms }| timeout_ms);
        match call {
            AnyCall::ExecuteCdp(call) => {
                if self.read(|state| state.is_model(session)) {
                    Box::pin(self.screen_for_model(session, &call, inner)).await?;
                }
                self.execute(session, call, inner).await
            }
            AnyCall::ListSessions(_) => Ok(Payload::of(&self.list_sessions(session))),
            AnyCall::CreateTab(_) => value(self.create_tab(session)).await,
            AnyCall::GetTabs(_) => value(self.list_tabs(session, inner)).await,
            AnyCall::RestrictSession(lists) => done(self.restrict(session, lists)).await,
            AnyCall::FinalizeTabs(call) => done(self.finalize(session, &call.keep)).await,
            AnyCall::NameSession(call) => done(self.rename(session, call.name)).await,
            AnyCall::TurnEnded(_) => done(self.end_turn(session)).await,
            AnyCall::Attach(call) => done(self.attach_for(session, call.tab_id)).await,
            AnyCall::Detach(call) => done(self.detach_for(session, call.tab_id)).await,
            AnyCall::MoveMouse(call) => done(self.move_cursor(session, call)).await,
            AnyCall::WaitForFileChooser(call) => value(self.wait_for_chooser(session, call)).await,
            AnyCall::SetFileChooserFiles(call) => {
                done(self.answer_chooser(session, id, &call.file_chooser_id, &files, timeout()))
                    .await
            }
            AnyCall::WaitForDownload(call) => value(self.wait_for_download(session, call)).await,
            AnyCall::DownloadPath(call) => value(self.download_path(session, call)).await,
            call => Box::pin(self.answer_in_browser(session, facts, call, timeout())).await,
        }
    }

    /// Refuses what a paused session, or any under a broken config, may not do.
    async fn admit(
        &'static self,
        session: &SessionId,
        access: Access,
        call: &AnyCall<B::Payload>,
    ) -> Result<()> {
        // A session can narrow its limits while the browser is away.
        if !matches!(call, AnyCall::RestrictSession(_)) {
            B::connect_on_demand(self).await;
            B::require_connection(self)?;
        }
        self.read(|state| match access {
            Access::Always | Access::Release => Ok(()),
            // A stopped session has no tabs left. A paused one's may have the user in them.
            Access::Finalize if state.durable.holds.get(session) == Some(Hold::Stopped) => Ok(()),
            Access::Finalize => state.require_active(session),
            Access::Active => state
                .require_active(session)
                .and_then(|()| state.access(session).policy().map(drop)),
        })
    }

    async fn answer_in_browser(
        &'static self,
        session: &SessionId,
        facts: &Facts,
        call: AnyCall<B::Payload>,
        timeout: Timeout,
    ) -> Result<B::Payload> {
        let lacking = || unsupported(facts.name, facts.backends);
        if ![Backends::Both, B::KIND].contains(&facts.backends) {
            return Err(lacking());
        }
        let approval = match &call {
            AnyCall::GetUserHistory(search) => {
                let searches = Vec::from_iter(search.searches());
                let detail = match searches.iter().any(|words| words.trim().is_empty()) {
                    true => "All of it".to_owned(),
                    false => format!("To look for: {}", searches.join("; ")),
                };
                facts.approval.map(|hook| (hook, detail))
            }
            AnyCall::WriteClipboard(_) | AnyCall::WriteClipboardText(_) => self
                .read(|state| state.access(session).model_needs(Hook::Clipboard))
                .then(|| (Hook::Clipboard, "To replace what you copied".to_owned())),
            _ => facts.approval.map(|hook| (hook, String::new())),
        };
        if let Some((hook, detail)) = approval {
            self.confirm(session, hook, detail, timeout).await?;
        }
        B::answer(self, session, call, timeout).await?.ok_or_else(lacking)
    }

    async fn answer_host(
        &'static self,
        session: &SessionId,
        method: &str,
        params: &B::Payload,
    ) -> Result<B::Payload> {
        B::connect_on_demand(self).await;
        B::require_connection(self)?;
        match method {
            WatchTab::NAME => value(self.watch(session, params.read()?)).await,
            ReviewTab::NAME => value(self.review(session, params.read()?)).await,
            LendTab::NAME => done(B::lend_tab(self, session, params.read()?)).await,
            CheckUrl::NAME => {
                let CheckUrl { url } = params.read()?;
                self.read(|state| state.access(session).verdict(&url)).without_asking()?;
                Ok(Payload::of(&Done {}))
            }
            AdmitToTab::NAME => {
                let AdmitToTab { tab_id, entry } = params.read()?;
                done(self.admit_to_tab(session, tab_id, entry)).await
            }
            _ => Err(RpcError::new(
                ErrorKind::VersionMismatch,
                format!("The extension is too old for {method}"),
            )
            .with_hint("run `tabwire setup`, then reload the extension at chrome://extensions")),
        }
    }
}

/// Boxed, so that the future of every `executeCdp` is not as large as that of the largest method.
fn value<'a, T: Serialize, P: Payload>(
    work: impl Future<Output = Result<T>> + 'a,
) -> impl Future<Output = Result<P>> + 'a {
    Box::pin(async { work.await.map(|result| P::of(&result)) })
}

fn done<'a, P: Payload>(
    work: impl Future<Output = Result<()>> + 'a,
) -> impl Future<Output = Result<P>> + 'a {
    value(async { work.await.map(|()| Done {}) })
}
