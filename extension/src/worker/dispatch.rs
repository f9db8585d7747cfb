//! Hands each call to the code that carries it out.

use serde::Serialize;
use tabwire_protocol::link::Call;
use tabwire_protocol::methods::{
    AnyCall, Done, DownloadPath, Info, InfoMetadata, Method, SetFileChooserFiles, WaitForDownload,
    WaitForFileChooser,
};
use tabwire_protocol::watch::WatchTab;
use tabwire_protocol::{EXTENSION_ID, ErrorKind, NATIVE_HOST_NAME, RpcError, SessionId};

use super::{
    claim, clipboard, cursor, debugger, downloads, finalize, history, idle, link, tabs, uploads,
};
use crate::chrome::{Opaque, runtime};

/// The name by which Open Browser Use scripts know this kind of back end.
const COMPATIBLE_NAME: &str = "Open Browser Use Chrome";

/// Waits stop when their client leaves, or they would use up what they wait for.
/// Every other call runs to its end, so that nothing is left half done.
pub fn ends_with_its_client(method: &str) -> bool {
    [WaitForFileChooser::NAME, SetFileChooserFiles::NAME, WaitForDownload::NAME, DownloadPath::NAME]
        .contains(&method)
}

pub async fn answer(call: Call<Opaque>) -> Result<Opaque, RpcError> {
    let Call { id, method, session, params, files } = call;
    let session = &session.unwrap_or(SessionId(String::new()));
    if method == WatchTab::NAME {
        return value(debugger::watch::watch(session, params.read()?)).await;
    }
    let decoded =
        AnyCall::<Opaque>::decode(&method, serde_wasm_bindgen::Deserializer::from(params.0))
            .ok_or_else(|| {
                RpcError::new(
                    ErrorKind::VersionMismatch,
                    format!("The extension is too old for {method}"),
                )
                .with_hint("run `tabwire setup`, then reload the extension at chrome://extensions")
            })?
            .map_err(|cause| RpcError::invalid_params(format!("{method} received {cause}")))?;

    match decoded {
        AnyCall::ExecuteCdp(call) => debugger::execute(session, call).await,
        AnyCall::Ping(_) => Ok(Opaque::of(&"pong")),
        AnyCall::GetInfo(_) => Ok(Opaque::of(&info())),
        AnyCall::ListSessions(_) => Ok(Opaque::of(&idle::list_sessions())),
        AnyCall::CreateTab(_) => value(tabs::create(session)).await,
        AnyCall::GetTabs(_) => value(tabs::list(session)).await,
        AnyCall::GetUserTabs(_) => value(tabs::list_all()).await,
        AnyCall::GetUserHistory(search) => value(history::search(search)).await,
        AnyCall::ClaimUserTab(call) => value(claim::claim(session, call.tab_id)).await,
        AnyCall::FinalizeTabs(call) => done(finalize::finalize(session, &call.keep)).await,
        AnyCall::NameSession(call) => done(super::groups::rename(session, call.name)).await,
        AnyCall::TurnEnded(_) => done(finalize::end_turn(session)).await,
        AnyCall::Attach(call) => done(debugger::attach_for(session, call.tab_id)).await,
        AnyCall::Detach(call) => done(debugger::detach_for(session, call.tab_id)).await,
        AnyCall::MoveMouse(call) => done(cursor::move_to(session, call)).await,
        AnyCall::WaitForFileChooser(call) => value(uploads::wait(session, call)).await,
        AnyCall::SetFileChooserFiles(call) => {
            done(uploads::answer(session, id, &call.file_chooser_id, &files)).await
        }
        AnyCall::WaitForDownload(call) => value(downloads::wait(session, call)).await,
        AnyCall::DownloadPath(call) => value(downloads::path(session, call)).await,
        AnyCall::ReadClipboardText(call) => value(clipboard::read_text(session, call.tab_id)).await,
        AnyCall::WriteClipboardText(call) => done(clipboard::write_text(session, call)).await,
        AnyCall::ReadClipboard(call) => value(clipboard::read(session, call.tab_id)).await,
        AnyCall::WriteClipboard(call) => done(clipboard::write(session, call)).await,
        AnyCall::ExecuteUnhandledCommand(call) => {
            let command = call.r#type.as_deref().unwrap_or("undefined");
            let message = format!("{COMPATIBLE_NAME} does not support command \"{command}\"");
            Err(RpcError::new(ErrorKind::Unsupported, message))
        }
    }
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

fn info() -> Info {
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
        },
    }
}
