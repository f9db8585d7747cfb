//! Hands each call to the code that carries it out.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tabwire_protocol::link::Call;
use tabwire_protocol::methods::{
    AnyCall, Done, DownloadPath, ExecuteCdp, Info, InfoMetadata, Method, SetFileChooserFiles,
    Timeout, WaitForDownload, WaitForFileChooser,
};
use tabwire_protocol::policy::Hook;
use tabwire_protocol::watch::{AdmitToTab, LendTab, ReviewTab, WatchTab};
use tabwire_protocol::{EXTENSION_ID, ErrorKind, NATIVE_HOST_NAME, RpcError, SessionId};

use super::{
    approvals, claim, clipboard, control, cursor, debugger, downloads, finalize, history, idle,
    link, policy, tabs, uploads, with,
};
use crate::chrome::{Opaque, runtime};
use crate::state::holds::Hold;
use crate::time;

/// The name by which Open Browser Use scripts know this kind of back end.
const COMPATIBLE_NAME: &str = "Open Browser Use Chrome";

/// How long a call with no deadline of its own waits for the user's approval.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Patience {
    timeout_ms: Timeout,
}

impl Default for Patience {
    /// Just under the ten seconds after which clients give up without knowing why.
    fn default() -> Self {
        Self { timeout_ms: Duration::from_millis(9_500).into() }
    }
}

/// Waits stop when their client leaves, or they would use up what they wait for.
/// Every other call runs to its end, so that nothing is left half done.
pub fn ends_with_its_client(method: &str) -> bool {
    [
        WaitForFileChooser::NAME,
        SetFileChooserFiles::NAME,
        WaitForDownload::NAME,
        DownloadPath::NAME,
        LendTab::NAME,
    ]
    .contains(&method)
}

pub async fn answer(call: Call<Opaque>) -> Result<Opaque, RpcError> {
    let Call { id, method, session, params, files, inner } = call;
    let session = &session.unwrap_or(SessionId(String::new()));
    match method.as_str() {
        WatchTab::NAME => return value(debugger::watch::watch(session, params.read()?)).await,
        ReviewTab::NAME => return value(policy::navigation::review(session, params.read()?)).await,
        LendTab::NAME => return done(control::lend(session, params.read()?)).await,
        AdmitToTab::NAME => {
            let AdmitToTab { tab_id, entry } = params.read()?;
            return done(policy::models::admit(session, tab_id, entry)).await;
        }
        _ => {}
    }
    let patience = || params.read::<Patience>().unwrap_or_default().timeout_ms;
    let decoded = AnyCall::<Opaque>::decode(
        &method,
        serde_wasm_bindgen::Deserializer::from(params.0.clone()),
    )
    .ok_or_else(|| {
        RpcError::new(ErrorKind::VersionMismatch, format!("The extension is too old for {method}"))
            .with_hint("run `tabwire setup`, then reload the extension at chrome://extensions")
    })?
    .map_err(|cause| RpcError::invalid_params(format!("{method} received {cause}")))?;

    admit(session, &method, &decoded, inner)?;
    let confirm = |hook, detail: String| approvals::confirm(session, hook, detail, patience());

    if with(|worker| worker.durable.limits.is_model(session)) {
        match &decoded {
            AnyCall::ExecuteCdp(call) => {
                Box::pin(policy::models::screen(session, call, inner)).await?
            }
            AnyCall::WriteClipboard(_) | AnyCall::WriteClipboardText(_)
                if with(|worker| worker.gate(session).model_needs(Hook::Clipboard)) =>
            {
                confirm(Hook::Clipboard, "To replace what you copied".to_owned()).await?;
            }
            _ => {}
        }
    }

    match decoded {
        AnyCall::ExecuteCdp(call) => debugger::execute(session, call, inner).await,
        AnyCall::Ping(_) => Ok(Opaque::of(&"pong")),
        AnyCall::GetInfo(_) => Ok(Opaque::of(&Box::pin(info()).await)),
        AnyCall::ListSessions(_) => {
            let all = idle::list_sessions();
            Ok(Opaque::of(&with(|worker| worker.durable.visible_to(session, all))))
        }
        AnyCall::CreateTab(_) => value(tabs::create(session)).await,
        AnyCall::GetTabs(_) => value(tabs::list(session, inner)).await,
        AnyCall::GetUserTabs(_) => value(tabs::list_all(session)).await,
        AnyCall::GetUserHistory(search) => {
            let words = search.query.as_ref().filter(|words| !words.is_empty());
            confirm(
                Hook::History,
                words.map_or("All of it".into(), |words| format!("To look for: {words}")),
            )
            .await?;
            value(history::search(session, search)).await
        }
        AnyCall::RestrictSession(lists) => done(policy::restrict(session, lists)).await,
        AnyCall::ClaimUserTab(call) => value(claim::claim(session, call.tab_id, patience())).await,
        AnyCall::FinalizeTabs(call) => done(finalize::finalize(session, &call.keep)).await,
        AnyCall::NameSession(call) => done(super::groups::rename(session, call.name)).await,
        AnyCall::TurnEnded(_) => done(finalize::end_turn(session)).await,
        AnyCall::IsolateSession(_) | AnyCall::ResetContext(_) => {
            let message = format!("{method} needs a browser context, which no extension can make");
            Err(RpcError::new(ErrorKind::Unsupported, message)
                .with_hint("use a separate browser, through `tabwire connect`"))
        }
        AnyCall::Attach(call) => done(debugger::attach_for(session, call.tab_id)).await,
        AnyCall::Detach(call) => done(debugger::detach_for(session, call.tab_id)).await,
        AnyCall::MoveMouse(call) => done(cursor::move_to(session, call)).await,
        AnyCall::WaitForFileChooser(call) => value(uploads::wait(session, call)).await,
        AnyCall::SetFileChooserFiles(call) => {
            done(uploads::answer(session, id, &call.file_chooser_id, &files, patience())).await
        }
        AnyCall::WaitForDownload(call) => value(downloads::wait(session, call)).await,
        AnyCall::DownloadPath(call) => value(downloads::path(session, call)).await,
        AnyCall::ReadClipboardText(call) => {
            confirm(Hook::Clipboard, String::new()).await?;
            value(clipboard::read_text(session, call.tab_id)).await
        }
        AnyCall::WriteClipboardText(call) => done(clipboard::write_text(session, call)).await,
        AnyCall::ReadClipboard(call) => {
            confirm(Hook::Clipboard, String::new()).await?;
            value(clipboard::read(session, call.tab_id)).await
        }
        AnyCall::WriteClipboard(call) => done(clipboard::write(session, call)).await,
        AnyCall::SetSecrets(_) | AnyCall::ConfigureSession(_) => {
            Err(RpcError::new(ErrorKind::Unsupported, "Only the host keeps secrets and settings"))
        }
        AnyCall::ExecuteUnhandledCommand(call) => {
            let command = call.r#type.as_deref().unwrap_or("undefined");
            let message = format!("{COMPATIBLE_NAME} does not support command \"{command}\"");
            Err(RpcError::new(ErrorKind::Unsupported, message))
        }
    }
}

/// Refuses what a paused session, or any under a broken config, may not do, and notes the rest.
fn admit(
    session: &SessionId,
    method: &str,
    call: &AnyCall<Opaque>,
    is_inner: bool,
) -> Result<(), RpcError> {
    with(|worker| {
        match call {
            AnyCall::Ping(_) | AnyCall::GetInfo(_) | AnyCall::ListSessions(_) => return Ok(()),
            // These only give something up.
            AnyCall::RestrictSession(_) | AnyCall::TurnEnded(_) | AnyCall::Detach(_) => {}
            // A stopped session has no tabs left. A paused one's may have the user in them.
            AnyCall::FinalizeTabs(_) => {
                if worker.durable.holds.get(session) != Some(Hold::Stopped) {
                    worker.require_active(session)?;
                }
            }
            _ => {
                worker.require_active(session)?;
                worker.gate(session).policy()?;
            }
        }
        if !is_inner {
            let name = if let AnyCall::ExecuteCdp(call) = call { &call.method } else { method };
            // The CDP endpoint asks this twice a second, which would crowd out the actions.
            if name != ExecuteCdp::<()>::GET_TARGETS {
                worker.recent.note(session, name, time::now());
            }
        }
        Ok(())
    })
}

/// Boxed, so that the future of every `executeCdp` is not as large as that of the largest method.
fn value<'a, T: Serialize>(
    work: impl Future<Output = Result<T, RpcError>> + 'a,
) -> impl Future<Output = Result<Opaque, RpcError>> + 'a {
    Box::pin(async { work.await.map(|result| Opaque::of(&result)) })
}

fn done<'a>(
    work: impl Future<Output = Result<(), RpcError>> + 'a,
) -> impl Future<Output = Result<Opaque, RpcError>> + 'a {
    value(async { work.await.map(|()| Done {}) })
}

async fn info() -> Info {
    let hello = link::hello();
    Info {
        name: COMPATIBLE_NAME.to_owned(),
        version: hello.version,
        r#type: "extension".to_owned(),
        metadata: InfoMetadata {
            extension_id: EXTENSION_ID.to_owned(),
            extension_instance_id: hello.instance_id,
            native_host_name: NATIVE_HOST_NAME.to_owned(),
            build: runtime::running_build(),
            user_agent: runtime::user_agent(),
            browser_version: runtime::browser_version().await.unwrap_or_default(),
        },
    }
}
