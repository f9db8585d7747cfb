//! CDP events: noted where they matter to us, then passed to the session that owns the tab.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::backend::navigation::FrameNavigated;
use tabwire_protocol::methods::Target;
use tabwire_protocol::notifications::CdpEvent;
use tabwire_protocol::watch::TabNews;
use tabwire_protocol::{CdpSessionId, RpcError, SessionId, TabId, TargetId};
use wasm_bindgen_futures::spawn_local;

use super::{clear_dialog, wake, watch};
use crate::chrome::Opaque;
use crate::chrome::debugger::{at, send};
use crate::state::attachment::{Attachment, Dialog, Wakefulness};
use crate::state::downloads::Starter;
use crate::time;
use crate::worker::{Worker, focus, outbox, policy, until, update, uploads, with};

/// How long a client has to answer the leave prompt of a claimed tab, before the page stays.
pub const LEAVE_PROMPT_MS: u32 = 2_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChildEvent {
    session_id: CdpSessionId,
    target_info: Option<ChildInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChildInfo {
    target_id: TargetId,
    r#type: String,
}

#[derive(Deserialize)]
struct DialogOpening {
    r#type: String,
}

#[derive(Deserialize)]
struct DownloadWillBegin {
    guid: String,
    url: String,
}

pub fn on_event(source: Target, method: String, params: Opaque) -> Result<(), RpcError> {
    let Some(tab) = source.tab_id else { return Ok(()) };
    let child = source.session_id;
    if crate::worker::diversion::take_event(tab, child.as_ref(), &method, &params)
        || super::opening::take_event(tab, &method, &params)
    {
        return Ok(());
    }
    let found = with(|worker| {
        let owner = worker.owner(tab)?;
        let attachment = worker.attachment(tab)?;
        Some((owner, attachment.is_for_clients(child.as_ref(), &method), attachment.is_watched))
    });
    let Some((session, is_for_clients, is_watched)) = found else { return Ok(()) };
    // Detaching takes a moment, in which nothing more may be heard.
    let is_cut_off = with(|worker| {
        worker.require_active(&session).is_err() || worker.seal(&session, tab).is_some()
    });
    let is_ours_alone = note(&session, tab, child.as_ref(), &method, &params)?;
    if is_cut_off {
        return Ok(());
    }
    let params = policy::screening::filter_event(&session, tab, &method, params);
    if is_for_clients && !is_ours_alone {
        outbox::notify(Some(session), &CdpEvent::new(tab, child, method, params));
    } else if is_watched && !method.starts_with("Page.screencast") {
        watch::tell(&session, &TabNews::Cdp(CdpEvent::new(tab, child, method, params)));
    }
    Ok(())
}

/// Returns whether the event is about something that clients do not know of.
fn note(
    session: &SessionId,
    tab: TabId,
    child: Option<&CdpSessionId>,
    method: &str,
    params: &Opaque,
) -> Result<bool, RpcError> {
    let change = |change: fn(&mut Attachment)| {
        update(|worker| worker.attachment(tab).into_iter().for_each(change))
    };
    match method {
        "Target.attachedToTarget" | "Target.detachedFromTarget" => {
            return Ok(on_child(tab, child, params.read()?));
        }
        "Runtime.executionContextCreated" => super::foreign_frames::on_context(tab, params),
        "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => {
            super::flood::on_line(session, tab, child, method, params)
        }
        "Inspector.detached" => return Ok(child.is_none()),
        "Page.javascriptDialogOpening" => on_dialog(tab, child, params.read()?),
        "Page.javascriptDialogClosed" => change(|tab| tab.dialog = None),
        "Page.fileChooserOpened" => uploads::on_opened(tab, child, params.read()?),
        "Page.downloadWillBegin" => {
            let DownloadWillBegin { guid, url } = params.read()?;
            let starter = Starter { session: session.clone(), tab };
            with(|Worker { durable, activity, focus, .. }| {
                let is_awaited = activity.has_call(tab) || activity.was_acted_on(tab, time::now());
                // In the tab that the user is looking at, what no client asked for is theirs.
                if is_awaited || !focus.is_in_front(tab, None) {
                    durable.downloads.announce(starter, &guid, &url, time::now());
                }
            });
        }
        "Page.frameNavigated" => {
            let FrameNavigated { frame } = params.read()?;
            // `webNavigation` tells of it too, but maybe only after the next command's answer.
            if frame.unreachable_url.is_none() {
                let is_top = child.is_none() && frame.parent_id.is_none();
                with(|worker| match worker.pages.of(tab) {
                    page if is_top => page.show(&frame.url),
                    page => page.add_frame(&frame.url),
                });
                policy::enforce(tab);
            }
            with(|worker| match (child, frame.parent_id) {
                (None, None) => {
                    worker.durable.choosers.forget_tab(tab);
                    worker.attachment(tab).into_iter().for_each(|tab| tab.is_drawn = false);
                }
                _ => worker.durable.choosers.forget_frame(&frame.id),
            });
        }
        "Inspector.targetCrashed" if child.is_none() => change(|tab| {
            (tab.is_crashed, tab.dialog, tab.wakefulness) = (true, None, Wakefulness::Unknown);
        }),
        "Inspector.targetReloadedAfterCrash" if child.is_none() => {
            change(|tab| tab.is_crashed = false)
        }
        _ => {}
    }
    Ok(false)
}

fn on_child(tab: TabId, parent: Option<&CdpSessionId>, event: ChildEvent) -> bool {
    let id = event.session_id;
    let is_frame = event.target_info.as_ref().is_some_and(|info| info.r#type == "iframe");
    let is_hidden = update(|worker| {
        let Some(attachment) = worker.attachment(tab) else { return true };
        let was_hidden = attachment.is_hidden(&id);
        match event.target_info {
            Some(info) => {
                attachment.add_child(parent.cloned(), id.clone(), info.target_id, is_frame)
            }
            None => attachment.remove_child(&id),
        }
        was_hidden || attachment.is_hidden(&id)
    });
    if is_frame {
        wake::set_up_frame(tab, &id);
    }
    is_hidden
}

fn on_dialog(tab: TabId, child: Option<&CdpSessionId>, opening: DialogOpening) {
    let dialog = Dialog { kind: opening.r#type, child: child.cloned() };
    let is_leave_prompt = dialog.is_leave_prompt();
    let (is_by_agent, is_users) = update(|worker| {
        worker.attachment(tab).into_iter().for_each(|tab| tab.dialog = Some(dialog.clone()));
        let owned = worker.durable.sessions.tab(tab);
        let is_driven = owned.is_some_and(|tab| !tab.is_handed_off)
            && (!worker.is_taken_over(tab) || worker.has_client_acted_last(tab));
        (
            is_driven && worker.activity.was_acted_on(tab, time::now()),
            owned.is_none_or(|tab| tab.is_users()),
        )
    });
    if !is_leave_prompt || !is_by_agent {
        return;
    }
    spawn_local(focus::undo_push(tab));
    if !is_users {
        return drop(send(
            &at(tab, child),
            "Page.handleJavaScriptDialog",
            json!({ "accept": true }),
        ));
    }
    // The prompt blocks the user's whole window, and their next Enter would throw their work away.
    spawn_local(async move {
        let answered = until(|worker| {
            worker.attachment(tab).is_none_or(|tab| tab.dialog.is_none()).then_some(())
        });
        if time::within(LEAVE_PROMPT_MS, answered).await.is_none() {
            clear_dialog(tab).await;
        }
    });
}
