//! The kinds of CDP command that cannot simply wait their turn.

use crate::{ErrorKind, RpcError, TabId};

/// Whether it must get through to a page that has crashed, hangs or is off limits.
pub fn is_rescue(method: &str) -> bool {
    matches!(
        method,
        "Page.navigate"
            | "Page.reload"
            | "Page.navigateToHistoryEntry"
            | "Page.stopLoading"
            | "Page.close"
            | "Page.handleJavaScriptDialog"
    )
}

/// Whether it lets go a page that the client itself holds, and that cannot wake until then.
pub fn is_release(method: &str) -> bool {
    matches!(method.split_once('.'), Some(("Fetch" | "Debugger", name)) if name != "enable")
        || method == "Runtime.runIfWaitingForDebugger"
}

/// Whether it runs a client's script in the page.
pub fn is_script(method: &str) -> bool {
    matches!(method, "Runtime.evaluate" | "Runtime.callFunctionOn")
}

/// Whether it gives a tab an authenticator that needs no person.
pub fn adds_authenticator(method: &str) -> bool {
    method == "WebAuthn.addVirtualAuthenticator"
}

/// In Chrome's own words, which existing scripts match.
pub fn not_attached(tab: TabId) -> RpcError {
    let message = format!("Debugger is not attached to the tab with id: {tab}.");
    RpcError::new(ErrorKind::Detached, message)
}
