//! `chrome.debugger`.

use tabwire_backend::{CdpTarget, TargetInfo};
use tabwire_protocol::cdp::{CdpError, ChromeError};
use tabwire_protocol::methods::Target;
use tabwire_protocol::{ErrorKind, RpcError};
use wasm_bindgen::prelude::*;

use super::{Opaque, call, run, settle, to_js};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["chrome", "debugger"], js_name = sendCommand)]
    fn send_command(target: &JsValue, method: &str, params: &JsValue) -> Result<JsValue, JsValue>;
}

pub fn debuggee(target: &CdpTarget) -> Target {
    Target { tab_id: Some(target.tab), session_id: target.child.clone(), target_id: None }
}

/// Attaching twice is no error: an attachment outlives the worker that made it.
pub async fn attach(target: &Target) -> Result<(), RpcError> {
    match run("debugger.attach", (target, "1.3")).await {
        Err(error) if error.is(ChromeError::AlreadyAttached) => Ok(()),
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
pub fn send(
    target: &Target,
    method: &str,
    params: &Opaque,
) -> impl Future<Output = Result<Opaque, RpcError>> + use<> {
    let answer = settle(send_command(&to_js(target), method, &params.0));
    async { answer.await.map(Opaque).map_err(classify) }
}

/// Gives an error its kind and its remedy.
fn classify(error: RpcError) -> RpcError {
    let (kind, hint) = match ChromeError::of(&error) {
        _ if CdpError::of(&error).is_some() => {
            return RpcError::new(ErrorKind::Cdp, error.message());
        }
        Some(ChromeError::DetachedMidCommand) => (
            ErrorKind::Detached,
            "the command may have taken effect; the tab closed, or now shows a PDF, a browser page \
             or another extension's frame, or the user cancelled debugging",
        ),
        Some(ChromeError::NotAttached) => (ErrorKind::Detached, "the next call attaches again"),
        Some(ChromeError::Interstitial) => (
            ErrorKind::PageRestricted,
            "the tab shows a certificate or safety warning, which only the user may pass; or a site \
             that the administrator keeps from extensions (chrome://policy), a file without \
             \"Allow access to file URLs\", or a frame of the browser's own; Page.navigate leaves it",
        ),
        Some(ChromeError::ForeignFrame) => (
            ErrorKind::PageRestricted,
            "another extension, such as a password manager, has a frame in this page; \
             turn it off for this site, or leave with Page.navigate",
        ),
        Some(ChromeError::EnterprisePolicy) => (
            ErrorKind::PageRestricted,
            "the browser's administrator forbids this; see chrome://policy",
        ),
        Some(ChromeError::RestrictedPage) => (
            ErrorKind::PageRestricted,
            "Chrome lets no extension work there; Page.navigate leaves it",
        ),
        _ => return error,
    };
    RpcError::new(kind, error.message()).with_hint(hint)
}
