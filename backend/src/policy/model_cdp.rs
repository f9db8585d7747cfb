//! The CDP commands that a model may send by itself. The agent loop's own are not judged here.

use serde_json::Value;
use tabwire_protocol::policy::Site;
use tabwire_protocol::scripts::{IS_LOADED, IS_PARSED, PAGE_INFO, READY_STATE};
use tabwire_protocol::{ErrorKind, RpcError};

use super::cdp::named_origins;

/// The domains whose commands stay within a tab. Chrome adds others with each release.
const DOMAINS: [&str; 20] = [
    "Accessibility",
    "Audits",
    "CSS",
    "Console",
    "DOM",
    "DOMDebugger",
    "DOMSnapshot",
    "Debugger",
    "Emulation",
    "IO",
    "Input",
    "Inspector",
    "Log",
    "Overlay",
    "Page",
    "Performance",
    "Runtime",
    "Target",
    "WebAuthn",
    "WebMCP",
];

/// The commands of other domains that do, or whose results are filtered.
const COMMANDS: [&str; 14] = [
    "Browser.getVersion",
    "Network.disable",
    "Network.emulateNetworkConditions",
    "Network.enable",
    "Network.getAllCookies",
    "Network.getCookies",
    "Network.getRequestPostData",
    "Network.getResponseBody",
    "Network.setBlockedURLs",
    "Network.setBypassServiceWorker",
    "Network.setCacheDisabled",
    "Network.setExtraHTTPHeaders",
    "Network.setUserAgentOverride",
    "Storage.getCookies",
];

/// The commands that do no more than the agent loop's tools.
const PLAIN_COMMANDS: [&str; 14] = [
    "Browser.getVersion",
    "Input.dispatchKeyEvent",
    "Input.dispatchMouseEvent",
    "Input.insertText",
    "Page.bringToFront",
    "Page.close",
    "Page.enable",
    "Page.getLayoutMetrics",
    "Page.getNavigationHistory",
    "Page.handleJavaScriptDialog",
    "Page.navigateToHistoryEntry",
    "Page.stopLoading",
    "Target.closeTarget",
    "Target.getTargetInfo",
];

/// Refuses a command that reaches beyond the tab, or beyond its page. `site` is what the tab shows.
pub fn screen(method: &str, params: &Value, site: Option<&Site>) -> Result<(), RpcError> {
    let (domain, name) = method.split_once('.').unwrap_or_default();
    let is_own = match (domain, name) {
        _ if COMMANDS.contains(&method) => true,
        ("Network" | "Storage", "setCookie" | "setCookies" | "deleteCookies")
        | ("Page", "deleteCookie") => {
            let all = params["cookies"].as_array().filter(|_| name == "setCookies");
            let all = all.map_or(std::slice::from_ref(params), Vec::as_slice);
            all.iter().all(|cookie| site.is_some_and(|site| is_cookie_of(site, cookie)))
        }
        ("Storage" | "CacheStorage", _) => {
            let origins = named_origins(params);
            !name.contains("Cookie")
                && !origins.is_empty()
                && origins.iter().all(|named| site.is_some() && Site::parse(named).as_ref() == site)
        }
        ("Page", "crash" | "setDownloadBehavior") => false,
        _ => DOMAINS.contains(&domain),
    };
    let reason = match is_own {
        false => "it reaches beyond the tab's own site",
        true if leaves_script(method, params) => {
            "its script would run in pages that are yet to come"
        }
        true => return Ok(()),
    };
    Err(RpcError::new(ErrorKind::Blocked, format!("A model cannot send this {method}: {reason}"))
        .with_hint("the user can send it from a program of their own, such as `tabwire cdp`"))
}

/// Such a script runs before any check of the page. Another extension can redirect a navigation to
/// a blank page, to which Chrome gives our own origin.
fn leaves_script(method: &str, params: &Value) -> bool {
    method.starts_with("Page.addScriptToEvaluateOn")
        || ["scriptToEvaluateOnLoad", "condition"].iter().any(|key| params.get(key).is_some())
}

/// Refuses what reaches past the gate's scripts in a page: other worlds, and the debugger's own view.
pub fn screen_under_gate(method: &str, params: &Value) -> Result<(), RpcError> {
    let names_world = ["contextId", "uniqueContextId", "worldName", "includeCommandLineAPI"]
        .iter()
        .any(|key| params.get(key).is_some());
    let reaches_past = match method.split_once('.').unwrap_or_default() {
        ("Runtime", "evaluate") => names_world,
        ("Runtime", name) => !matches!(name, "enable" | "disable"),
        ("Page", name) => {
            matches!(name, "createIsolatedWorld" | "setBypassCSP")
                || name.starts_with("removeScript")
        }
        (domain, _) => matches!(domain, "Debugger" | "DOMDebugger"),
    };
    if !reaches_past {
        return Ok(());
    }
    let message = format!("A model cannot send this {method} while its writes are limited");
    Err(RpcError::new(ErrorKind::Blocked, message)
        .with_hint("use evaluate, or a plain Runtime.evaluate"))
}

/// Whether a command could run the model's code in a page, or read and change it as that could.
pub fn is_scripting(method: &str, params: &Value) -> bool {
    let has_only = |keys: &[&str]| {
        params.as_object().into_iter().flatten().all(|(key, _)| keys.contains(&key.as_str()))
    };
    match method {
        "Runtime.evaluate" => {
            let ours = [PAGE_INFO, READY_STATE, IS_PARSED, IS_LOADED];
            !ours.iter().any(|script| params["expression"] == *script)
                || !has_only(&["expression", "returnByValue", "awaitPromise"])
        }
        "Page.navigate" => {
            let url = params["url"].as_str().and_then(|url| url::Url::parse(url).ok());
            url.is_none_or(|url| url.scheme() == "javascript")
        }
        "Page.reload" => !has_only(&["ignoreCache"]),
        _ => !PLAIN_COMMANDS.contains(&method),
    }
}

fn is_cookie_of(site: &Site, cookie: &Value) -> bool {
    let by_url = cookie.get("url").map(|url| {
        url.as_str().and_then(Site::parse).is_some_and(|other| other.host() == site.host())
    });
    let by_domain = cookie.get("domain").map(|domain| {
        domain.as_str().is_some_and(|domain| domain.trim_start_matches('.') == site.host())
    });
    by_url.or(by_domain).is_some() && ![by_url, by_domain].contains(&Some(false))
}
