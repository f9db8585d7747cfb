//! Makes a background tab work like one in front, for as long as it is in use.
//!
//! A plain background tab answers clicks with success and drops them, and screenshots of it hang.
//! Focus emulation and a running screencast together cure both. The screencast costs CPU on an
//! animated page, so it stops soon after the last call. The emulation stays for longer, or the page
//! would see `blur` and close its menus between two calls.

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, join_all};
use serde_json::{Value, json};
use tabwire_protocol::backend::targets::frames_only;
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, TabId};
use wasm_bindgen_futures::spawn_local;

use super::crash_error;
use crate::chrome::debugger::{at, send};
use crate::chrome::scripting::{Script, WORLD};
use crate::chrome::tabs;
use crate::state::attachment::Wakefulness;
use crate::state::strip::ChromeTab;
use crate::time;
use crate::worker::{Worker, diversion, until, update, with};

/// A hung frame, such as an advertisement, must not hold up the whole tab.
const FRAME_SETUP_MS: u32 = 1_000;

type Answer = LocalBoxFuture<'static, Result<(), RpcError>>;

pub async fn wake(tab: TabId, needs_choosers: bool) -> Result<(), RpcError> {
    let has_dialog =
        |worker: &mut Worker| worker.attachment(tab).is_some_and(|tab| tab.dialog.is_some());
    // A page with an open dialog answers nothing, and the command that closes it must get through.
    if with(has_dialog) {
        return Ok(());
    }
    let interrupted =
        until(|worker| crash_error(worker, tab).map(Err).or(has_dialog(worker).then_some(Ok(()))));
    time::race(interrupted, set_up(tab, needs_choosers)).await
}

/// Chrome answers input with success and drops it until a new page is first drawn, which takes half
/// a second if the page has no text or image yet. A screenshot comes back only after that.
pub async fn until_drawn(tab: TabId) {
    if with(|worker| worker.attachment(tab).is_none_or(|tab| tab.is_drawn)) {
        return;
    }
    let drawn = async {
        let probe = json!({ "expression": "performance.getEntriesByName('first-contentful-paint').length" });
        let paints: Value = send(&at(tab, None), "Runtime.evaluate", probe).await?.read()?;
        if paints["result"]["value"] == 1 {
            return Ok(());
        }
        command(tab, None, "Page.captureScreenshot", json!({ "format": "jpeg", "quality": 0 }))
            .await
    };
    // A page that is replaced meanwhile fails the question. The next one is asked afresh.
    if drawn.await.is_ok() {
        with(|worker| worker.attachment(tab).map(|tab| tab.is_drawn = true));
    }
}

pub fn rest(tab: TabId, depth: Wakefulness) {
    let has_client_screencast = with(|worker| {
        let attachment = worker.attachment(tab)?;
        attachment.wakefulness = depth;
        Some(attachment.has_client_screencast)
    });
    if has_client_screencast == Some(false) {
        drop(command(tab, None, "Page.stopScreencast", json!({})));
        if depth == Wakefulness::Asleep {
            drop(emulate_focus(tab, false));
        }
    }
    release_choosers(tab);
    super::foreign_frames::rest(tab);
}

/// For when no gesture of a client can open a picker any more, so that any that opens is the user's.
pub fn release_choosers(tab: TabId) {
    let frames = with(|worker| {
        let attachment = worker.attachment(tab)?;
        attachment.intercepts_choosers = false;
        Some(attachment.frames().cloned().collect::<Vec<_>>())
    });
    for child in frames.iter().flat_map(|frames| frames.iter().map(Some).chain([None])) {
        drop(intercept_choosers(tab, child, false));
    }
}

/// Chrome's request rules see neither a page that a service worker serves, nor what it fetches for it.
pub fn bypass_workers(tab: TabId) {
    let change = with(|worker| {
        let is_fenced = worker.gate(&worker.owner(tab)?).has_lists();
        let attachment = worker.attachment(tab).filter(|tab| tab.bypasses_workers != is_fenced)?;
        attachment.bypasses_workers = is_fenced;
        Some((is_fenced, attachment.frames().cloned().collect::<Vec<_>>()))
    });
    if let Some((bypass, frames)) = change {
        frames.iter().map(Some).chain([None]).for_each(|child| set_bypass(tab, child, bypass));
    }
}

fn set_bypass(tab: TabId, child: Option<&CdpSessionId>, bypass: bool) {
    if bypass {
        drop(command(tab, child, "Network.enable", json!({})));
    }
    drop(command(tab, child, "Network.setBypassServiceWorker", json!({ "bypass": bypass })));
}

/// Each cross-site frame has a CDP session of its own, which needs what the tab's has.
pub fn set_up_frame(tab: TabId, child: &CdpSessionId) {
    let intercepts =
        with(|worker| worker.attachment(tab).is_some_and(|tab| tab.intercepts_choosers));
    if with(|worker| worker.attachment(tab).is_some_and(|tab| tab.bypasses_workers)) {
        set_bypass(tab, Some(child), true);
    }
    let mut answers = prepare(tab, Some(child));
    answers.push(intercept_choosers(tab, Some(child), intercepts));
    track_frames(tab, answers);
}

/// Switches on what we need in a CDP session for as long as it lasts.
pub fn prepare(tab: TabId, child: Option<&CdpSessionId>) -> Vec<Answer> {
    let mut answers = vec![command(tab, child, "Page.enable", json!({}))];
    let (is_ours, is_driven, clients_attach) = with(|worker| {
        let driven = worker.durable.sessions.tab(tab).filter(|tab| !tab.is_handed_off);
        (
            driven.is_some_and(|tab| !tab.is_users()),
            driven.is_some(),
            worker
                .attachment(tab)
                .and_then(|tab| tab.wishes(child))
                .is_some_and(|wishes| wishes.auto_attach),
        )
    });
    if !clients_attach {
        answers.push(command(tab, child, "Target.setAutoAttach", frames_only(false)));
    }
    if is_ours {
        answers.push(install_script(tab, child, Script::SuppressLeavePrompt));
    }
    if is_driven {
        let source = format!("({})({})", Script::Divert.declaration(), json!(diversion::token()));
        let scripts = [
            json!({ "source": source, "worldName": WORLD, "runImmediately": true }),
            json!({ "source": Script::WrapForDiversion.call(), "runImmediately": true }),
        ];
        let install = |it| command(tab, child, "Page.addScriptToEvaluateOnNewDocument", it);
        answers.extend(scripts.map(install));
    }
    answers
}

/// Runs a script in each document that is there, and in each that comes.
pub fn install_script(tab: TabId, child: Option<&CdpSessionId>, script: Script) -> Answer {
    let params = json!({ "source": script.call(), "worldName": WORLD, "runImmediately": true });
    command(tab, child, "Page.addScriptToEvaluateOnNewDocument", params)
}

async fn set_up(tab: TabId, needs_choosers: bool) -> Result<(), RpcError> {
    let plan = with(|worker| {
        let attachment = worker.attachment(tab)?;
        attachment.wakefulness = Wakefulness::Unknown;
        attachment.intercepts_choosers |= needs_choosers;
        let frames: Vec<_> = attachment.frames().cloned().collect();
        Some((
            attachment.is_prepared,
            attachment.has_client_screencast,
            attachment.intercepts_choosers,
            frames,
        ))
    });
    let detached = || RpcError::new(ErrorKind::Detached, "Detached while handling command.");
    let (is_prepared, has_client_screencast, intercepts, frames) = plan.ok_or_else(detached)?;

    let mut answers = Vec::new();
    if !is_prepared {
        // This reports a crash from before the attachment.
        answers.push(command(tab, None, "Inspector.enable", json!({})));
        answers.extend(prepare(tab, None));
        track_frames(tab, frames.iter().flat_map(|child| prepare(tab, Some(child))).collect());
    }

    answers.push(intercept_choosers(tab, None, intercepts));
    track_frames(
        tab,
        frames.iter().map(|child| intercept_choosers(tab, Some(child), intercepts)).collect(),
    );
    join_all(answers).await.into_iter().collect::<Result<(), _>>()?;
    if !is_prepared {
        update(|worker| worker.attachment(tab).map(|tab| tab.is_prepared = true));
    }
    settle(tab).await?;
    super::foreign_frames::wake(tab).await;
    emulate_focus(tab, true).await?;
    if !has_client_screencast {
        keep_painting(tab).await?;
    }
    until(|worker| worker.attachment(tab).is_none_or(|tab| tab.frames_in_setup == 0).then_some(()))
        .await;
    with(|worker| worker.attachment(tab).map(|tab| tab.wakefulness = Wakefulness::Awake))
        .ok_or_else(detached)
}

/// Chrome holds commands back while a page is being replaced, unless we attached in the middle of
/// that, as we do to popups. Focus emulation that reaches the outgoing page then crashes its
/// process, and with it the opener.
async fn settle(tab: TabId) -> Result<(), RpcError> {
    if with(|worker| worker.attachment(tab).is_some_and(|tab| tab.has_settled)) {
        return Ok(());
    }
    let is_over = |found: &Result<ChromeTab, RpcError>| {
        !found.as_ref().is_ok_and(ChromeTab::is_between_pages)
    };
    // The caller's own deadline ends this.
    time::retry(u32::MAX, async || tabs::get(tab).await, is_over).await?;
    with(|worker| worker.attachment(tab).map(|tab| tab.has_settled = true));
    Ok(())
}

/// A screencast that sends no frames.
async fn keep_painting(tab: TabId) -> Result<(), RpcError> {
    let options = json!({ "format": "jpeg", "quality": 1, "maxWidth": 16, "maxHeight": 16, "everyNthFrame": 1_000_000 });
    let start = async || match command(tab, None, "Page.startScreencast", options.clone()).await {
        Err(error) if error.message().contains("already active") => Ok(()),
        outcome => outcome,
    };
    // Chrome refuses it for a moment while one document gives way to the next.
    let is_final = |outcome: &Result<(), RpcError>| {
        !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cdp)
    };
    time::retry(FRAME_SETUP_MS, start, is_final).await
}

fn track_frames(tab: TabId, answers: Vec<Answer>) {
    if answers.is_empty() {
        return;
    }
    with(|worker| worker.attachment(tab).map(|tab| tab.frames_in_setup += 1));
    spawn_local(async move {
        time::within(FRAME_SETUP_MS, join_all(answers)).await;
        with(|worker| {
            worker
                .attachment(tab)
                .map(|tab| tab.frames_in_setup = tab.frames_in_setup.saturating_sub(1))
        });
        crate::worker::wake_waiters();
    });
}

fn emulate_focus(tab: TabId, enabled: bool) -> Answer {
    command(tab, None, "Emulation.setFocusEmulationEnabled", json!({ "enabled": enabled }))
}

fn intercept_choosers(tab: TabId, child: Option<&CdpSessionId>, enabled: bool) -> Answer {
    command(tab, child, "Page.setInterceptFileChooserDialog", json!({ "enabled": enabled }))
}

fn command(tab: TabId, child: Option<&CdpSessionId>, method: &str, params: Value) -> Answer {
    send(&at(tab, child), method, params).map(|answer| answer.map(drop)).boxed_local()
}
