//! `chrome.debugger`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabwire_protocol::methods::Target;
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, TabId, TargetId};
use wasm_bindgen::prelude::*;

use super::{Opaque, call, run, settle, to_js};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["chrome", "debugger"], js_name = sendCommand)]
    fn send_command(target: &JsValue, method: &str, params: &JsValue) -> Result<JsValue, JsValue>;
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetInfo {
    pub id: TargetId,
    pub r#type: String,
    pub title: String,
    pub url: String,
    pub attached: bool,
    pub tab_id: Option<TabId>,
}

/// A tab's own CDP session, or one of its children.
pub fn at(tab: TabId, child: Option<&CdpSessionId>) -> Target {
    Target { tab_id: Some(tab), session_id: child.cloned(), target_id: None }
}

/// Attaching twice is no error: an attachment outlives the worker that made it.
pub async fn attach(target: &Target) -> Result<(), RpcError> {
    match run("debugger.attach", (target, "1.3")).await {
        Err(error) if error.message().starts_with("Another debugger is already attached") => Ok(()),
        outcome => outcome.map_err(classify),
    }
}

pub async fn detach(target: &Target) -> Result<(), RpcError> {
    run("debugger.detach", (target,)).await.map_err(classify)
}

pub async fn targets() -> Result<Vec<TargetInfo>, RpcError> {
    call("debugger.getTargets", [(); 0]).await
}

/// Sends at once, not when first polled, so that commands leave in the order of these calls.
/// The answer has no deadline of its own.
pub fn relay(
    target: &Target,
    method: &str,
    params: &Opaque,
) -> impl Future<Output = Result<Opaque, RpcError>> + use<> {
    let answer = settle(send_command(&to_js(target), method, &params.0));
    async { answer.await.map(Opaque).map_err(classify) }
}

/// [`relay`], for a command of our own.
pub fn send(
    target: &Target,
    method: &str,
    params: Value,
) -> impl Future<Output = Result<Opaque, RpcError>> + use<> {
    relay(target, method, &Opaque::of(&params))
}

/// Whether a command was refused unsent, because the attachment had gone.
pub fn was_not_attached(error: &RpcError) -> bool {
    error.message().starts_with("Debugger is not attached")
}

/// Whether another extension's frame stands in the way.
pub fn is_blocked_by_extension(error: &RpcError) -> bool {
    error.message().contains("URL of different extension")
}

fn classify(error: RpcError) -> RpcError {
    let message = error.message();
    let (kind, hint) = if message.starts_with('{') {
        return RpcError::new(ErrorKind::Cdp, message);
    } else if message.starts_with("Detached while") {
        (
            ErrorKind::Detached,
            "the command may have taken effect; the tab closed, or now shows a PDF, a browser page \
             or another extension's frame, or the user cancelled debugging",
        )
    } else if was_not_attached(&error) {
        (ErrorKind::Detached, "the next call attaches again")
    } else if message.starts_with("Cannot attach to this target") {
        (
            ErrorKind::PageRestricted,
            "the tab shows a certificate or safety warning, which only the user may pass; \
             Page.navigate leaves it",
        )
    } else if is_blocked_by_extension(&error) {
        (
            ErrorKind::PageRestricted,
            "another extension, such as a password manager, has a frame in this page; \
             turn it off for this site, or leave with Page.navigate",
        )
    } else if message.contains("policy") {
        (ErrorKind::PageRestricted, "the browser's administrator forbids this; see chrome://policy")
    } else if message.starts_with("Cannot access") || message.contains("cannot be scripted") {
        (ErrorKind::PageRestricted, "Chrome lets no extension work there; Page.navigate leaves it")
    } else {
        return error;
    };
    RpcError::new(kind, message).with_hint(hint)
}
