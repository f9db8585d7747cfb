//! Answers `static/page/diversion.js`, which asks before a page takes the keyboard or the clipboard.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::methods::Target;
use tabwire_protocol::{CdpSessionId, RpcError, TabId};
use wasm_bindgen_futures::spawn_local;

use super::debugger::{self, world};
use super::{clipboard, link, warn_on_error, with};
use crate::chrome::debugger::{at, send};
use crate::chrome::scripting::Script;
use crate::chrome::{self, Opaque, runtime, tabs};
use crate::state::Millis;
use crate::state::pages::TOP;
use crate::time;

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
    /// To show `html` in a background tab, which goes on to `target`.
    Open { html: String, target: String },
    /// To hold a new window back while the user is busy.
    Hold,
    /// To keep a copy from the user's clipboard.
    Copy { text: String },
    /// A client's keys have replaced the user's clipboard.
    Replace,
    /// To cancel a request for a passkey.
    Passkey,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Dialog {
    url: String,
    message: String,
    default_prompt: String,
    user_input: String,
}

#[derive(Default)]
struct Held {
    since: HashMap<TabId, Millis>,
    is_checking: bool,
}

thread_local! {
    static HELD: RefCell<Held> = RefCell::default();
}

/// What marks a prompt as ours. It outlasts the worker, as the scripts do.
pub fn token() -> String {
    format!("tabwire {}", link::hello().instance_id.0)
}

pub fn needs_origin(request: &Request) -> bool {
    matches!(request, Request::Open { .. })
}

/// Answers our own prompts. Returns whether the event is about one.
pub fn take_event(tab: TabId, child: Option<&CdpSessionId>, method: &str, params: &Opaque) -> bool {
    if !method.starts_with("Page.javascriptDialog") {
        return false;
    }
    let (dialog, token): (Dialog, _) = (params.read().unwrap_or_default(), token());
    if dialog.message != token {
        return dialog.user_input.starts_with(&token);
    }
    let target = at(tab, child);
    spawn_local(async move {
        let request = serde_json::from_str(&dialog.default_prompt).ok();
        let is_taken = match request {
            Some(request) if takes_on(tab, &request).await => {
                carry_out(tab, &dialog.url, request);
                true
            }
            _ => false,
        };
        let text = format!("{token} {}", if is_taken { "yes" } else { "no" });
        let answer = json!({ "accept": true, "promptText": text });
        drop(send(&target, "Page.handleJavaScriptDialog", answer));
    });
    true
}

async fn takes_on(tab: TabId, request: &Request) -> bool {
    let (is_driven, has_gesture) = with(|worker| {
        let owned = worker.durable.sessions.tab(tab).filter(|owned| !owned.is_handed_off);
        let is_driven = owned.is_some_and(|owned| worker.require_active(&owned.session).is_ok());
        let has_gesture = worker.has_client_acted_last(tab);
        (is_driven && (has_gesture || !worker.presence.is_active(tab)), has_gesture)
    });
    is_driven
        && match request {
            Request::Open { .. } => has_gesture,
            Request::Hold => has_gesture && is_user_busy().await,
            Request::Copy { .. } | Request::Replace | Request::Passkey => true,
        }
}

/// `url` is that of the frame that asks.
pub fn carry_out(tab: TabId, url: &str, request: Request) {
    let Some(session) = with(|worker| worker.owner(tab)) else { return };
    match request {
        Request::Open { html, target } => debugger::opening::open(session, tab, url, html, &target),
        Request::Hold => HELD.with_borrow_mut(|held| _ = held.since.insert(tab, time::now())),
        Request::Copy { text } => clipboard::keep_copy(&session, Some(text)),
        Request::Replace => clipboard::keep_copy(&session, None),
        Request::Passkey => {}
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
    let known = with(|worker| {
        let state = worker.presence.get(front.id).filter(|state| state.is_watched)?;
        Some(state.typing_left(time::now()).is_some())
    });
    if let Some(is_typing) = known {
        return is_typing;
    }
    let asking = Script::IsInUse.run::<bool>(front.id, Some(TOP), Vec::new());
    match time::within(PROBE_MS, asking).await {
        Some(Ok(answers)) => answers.contains(&true),
        _ => front.url != "about:blank",
    }
}

/// Lets a window open that was held back, once the user has paused.
pub fn release_held() {
    let now = time::now();
    let next = HELD.with_borrow_mut(|held| {
        let is_attached = |tab| with(|worker| worker.attachment(tab).is_some());
        held.since.retain(|tab, since| now - *since < HOLD_TIME && is_attached(*tab));
        let next = held.since.keys().next().copied().filter(|_| !held.is_checking);
        held.is_checking |= next.is_some();
        next
    });
    let Some(tab) = next else { return };
    spawn_local(async move {
        if !is_user_busy().await {
            HELD.with_borrow_mut(|held| held.since.remove(&tab));
            time::within(OPEN_MS, open_held(tab)).await;
        }
        HELD.with_borrow_mut(|held| held.is_checking = false);
    });
}

async fn open_held(tab: TabId) {
    let children: Vec<_> = with(|worker| {
        worker.activity.note_gesture(tab, time::now());
        worker.attachment(tab).into_iter().flat_map(|tab| tab.frames().cloned()).collect()
    });
    for child in [None].into_iter().chain(children.iter().map(Some)) {
        warn_on_error(open_held_in(&at(tab, child)).await);
    }
}

async fn open_held_in(target: &Target) -> Result<(), RpcError> {
    let tree: Value = send(target, "Page.getFrameTree", json!({})).await?.read()?;
    let mut nodes = vec![&tree["frameTree"]];
    for _ in 0..MAX_FRAMES {
        let Some(node) = nodes.pop() else { break };
        nodes.extend(node["childFrames"].as_array().into_iter().flatten());
        let frame = node["frame"]["id"].as_str().unwrap_or_default();
        let Ok(context) = world::enter(target, frame).await else { continue };
        // The click that asked for the window is too old by now, so only that frame gets another.
        for opens in [false, true] {
            let this = json!({ "executionContextId": context, "userGesture": opens });
            let holds =
                world::call(target, Script::OpenHeldWindow, this, &[json!(opens)], false).await;
            if !holds.is_ok_and(|holds| holds.0.is_truthy()) {
                break;
            }
        }
    }
    Ok(())
}
