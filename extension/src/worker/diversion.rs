//! Answers `static/page/diversion.js`, which asks before a page takes the keyboard or the clipboard.

use serde::Deserialize;
use tabwire_backend::state::Millis;
use tabwire_backend::state::pages::TOP;
use tabwire_backend::{CdpTarget, Payload, Runtime, Script, WORLD};
use tabwire_protocol::cdp::page::{
    AddScriptToEvaluateOnNewDocument, GetFrameTree, HandleJavaScriptDialog,
};
use tabwire_protocol::cdp::runtime::CallFunctionOn;
use tabwire_protocol::json::to_text;
use tabwire_protocol::{RpcError, TabId};

use super::state::{backend, read, write};
use super::{clipboard, opening, request_rules};
use crate::chrome::scripting::ContentScript;
use crate::chrome::{self, Opaque, runtime, tabs};
use crate::time::Chrome;

/// The shortest time without input that `chrome.idle` can tell of.
const IDLE_SECONDS: u32 = 15;

/// How long a window is held back before it is given up.
const HOLD_TIME: Millis = 300_000.0;

const PROBE_MS: u32 = 500;
const OPEN_MS: u32 = 5_000;
const MAX_FRAMES: usize = 200;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Request {
    /// To show `html` in a background tab, which goes on to `target`. If it is `paused`, it first
    /// waits for the CDP endpoint.
    Open {
        html: String,
        target: String,
        #[serde(default)]
        paused: bool,
    },
    /// To let a new window wait for the CDP endpoint, which never sees one of the user's.
    Pause,
    /// To hold a new window back while the user is busy.
    Hold,
    /// To keep a copy from the user's clipboard.
    Copy { text: String },
    /// A client's keys have replaced the user's clipboard.
    Replace,
    /// To cancel a request for a passkey.
    Passkey,
}

/// The opening of a dialog, or its closing.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Dialog {
    url: String,
    message: String,
    default_prompt: String,
    user_input: String,
}

pub fn scripts() -> Vec<AddScriptToEvaluateOnNewDocument> {
    vec![
        Script(&ContentScript::Divert.source()).in_each_document(Some(WORLD), &to_text(&token())),
        Script(&ContentScript::WrapForDiversion.source()).in_each_document(None, ""),
    ]
}

/// What marks a prompt as ours. It outlasts the worker, as the scripts do.
fn token() -> String {
    read(|state| format!("tabwire {}", state.browser.instance))
}

pub fn needs_origin(request: &Request) -> bool {
    matches!(request, Request::Open { .. })
}

/// Answers our own prompts. Returns whether the event is about one.
pub fn take_event(from: &CdpTarget, method: &str, params: &Opaque) -> bool {
    if !method.starts_with("Page.javascriptDialog") {
        return false;
    }
    let (dialog, token): (Dialog, _) = (params.read().unwrap_or_default(), token());
    if dialog.message != token {
        return dialog.user_input.starts_with(&token);
    }
    let (target, tab) = (from.clone(), from.tab);
    Chrome::spawn(async move {
        let request = serde_json::from_str(&dialog.default_prompt).ok();
        let is_taken = match request {
            Some(request) if takes_on(tab, &request).await => {
                carry_out(tab, &dialog.url, request);
                true
            }
            _ => false,
        };
        let text = format!("{token} {}", if is_taken { "yes" } else { "no" });
        drop(
            backend()
                .send(&target, HandleJavaScriptDialog { accept: true, prompt_text: Some(text) }),
        );
    });
    true
}

async fn takes_on(tab: TabId, request: &Request) -> bool {
    let (is_driven, has_gesture) = read(|state| {
        let owned = state.tab(tab).filter(|owned| !owned.is_handed_off);
        let is_driven = owned.is_some_and(|owned| state.require_active(&owned.session).is_ok());
        let has_gesture = state.has_client_acted_last(tab, Chrome::now());
        (is_driven && (has_gesture || !state.presence.is_active(tab)), has_gesture)
    });
    is_driven
        && match request {
            Request::Open { .. } | Request::Pause => has_gesture,
            Request::Hold => has_gesture && is_user_busy().await,
            Request::Copy { .. } | Request::Replace | Request::Passkey => true,
        }
}

/// `url` is that of the frame that asks.
pub fn carry_out(tab: TabId, url: &str, request: Request) {
    let Some(session) = read(|state| state.owner(tab)) else { return };
    match request {
        Request::Open { html, target, paused } => {
            opening::open(session, tab, url, html, &target, paused)
        }
        Request::Hold => _ = write(|state| state.browser.held_windows.insert(tab, Chrome::now())),
        Request::Copy { text } => clipboard::keep_copy(&session, Some(text)),
        Request::Replace => clipboard::keep_copy(&session, None),
        Request::Passkey | Request::Pause => {}
    }
}

/// Whether a window that took the focus now might cost the user keys. What is unknown counts as yes.
pub async fn is_user_busy() -> bool {
    if runtime::user_agent().contains("Headless") {
        return false;
    }
    let state = chrome::call::<String>("idle.queryState", (IDLE_SECONDS,)).await;
    if state.is_ok_and(|state| state != "active") {
        return false;
    }
    // In Chrome, the page in front can tell typing from a moving mouse. In another program, nothing can.
    let window = tabs::windows().await.unwrap_or_default().into_iter().find(|it| it.focused);
    let Some(front) = window.and_then(|window| window.tabs.into_iter().find(|tab| tab.active))
    else {
        return true;
    };
    let known = read(|state| {
        let watched = state.presence.get(front.id).filter(|tab| tab.is_watched)?;
        Some(watched.typing_left(Chrome::now()).is_some())
    });
    if let Some(is_typing) = known {
        return is_typing;
    }
    let asking = ContentScript::IsInUse.run::<bool>(front.id, Some(TOP), "");
    match Chrome::timeout(PROBE_MS, asking).await {
        Some(Ok(answers)) => answers.contains(&true),
        _ => front.url != "about:blank",
    }
}

/// Lets a window open that was held back, once the user has paused.
pub fn release_held() {
    let now = Chrome::now();
    let next = write(|state| {
        let local = &mut state.browser;
        local.held_windows.retain(|tab, since| {
            now - *since < HOLD_TIME && state.durable.attachments.contains_key(tab)
        });
        let next = local.held_windows.keys().next().copied().filter(|_| !local.is_releasing_window);
        local.is_releasing_window |= next.is_some();
        next
    });
    let Some(tab) = next else { return };
    Chrome::spawn(async move {
        if !is_user_busy().await {
            Chrome::timeout(OPEN_MS, open_held(tab)).await;
        }
        write(|state| state.browser.is_releasing_window = false);
    });
}

async fn open_held(tab: TabId) {
    let targets = write(|state| {
        state.browser.held_windows.remove(&tab);
        state.activity.note_gesture(tab, Chrome::now());
        state.cdp_targets(tab)
    });
    if request_rules::update().await.is_err() {
        return;
    }
    for target in targets {
        Chrome::warn_on_error(open_held_in(&target).await);
    }
}

async fn open_held_in(target: &CdpTarget) -> Result<(), RpcError> {
    let source = ContentScript::OpenHeldWindow.source();
    let mut nodes = vec![backend().send(target, GetFrameTree {}).await?.frame_tree];
    for _ in 0..MAX_FRAMES {
        let Some(node) = nodes.pop() else { break };
        nodes.extend(node.child_frames);
        let Ok(context) = backend().enter_world(target, node.frame.id).await else { continue };
        // The click that asked for the window is too old by now, so only that frame gets another.
        for opens in [false, true] {
            let call = Script(&source).call([opens.into()]);
            let call = CallFunctionOn {
                execution_context_id: Some(context),
                user_gesture: Some(opens),
                ..call
            };
            if !backend().call_script(target, call).await.is_ok_and(|holds| holds == true) {
                break;
            }
        }
    }
    Ok(())
}
