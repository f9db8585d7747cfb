//! Attaching and detaching, and what to do when Chrome refuses or ends an attachment.

use futures_util::future::join_all;
use serde_json::json;
use tabwire_protocol::backend::commands::not_attached;
use tabwire_protocol::methods::Target;
use tabwire_protocol::notifications::CdpEvent;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use tokio::sync::oneshot;
use wasm_bindgen_futures::spawn_local;

use super::foreign_frames;
use crate::chrome::debugger::{self, at, send};
use crate::chrome::scripting::{Script, WORLD};
use crate::chrome::{self, runtime, tabs};
use crate::state::attachment::Attachment;
use crate::state::strip::ChromeTab;
use crate::time;
use crate::worker::locks::{self, Key};
use crate::worker::{outbox, policy, update, warn_on_error, with};

/// How long a passing obstacle, such as a PDF that is loading, gets to go away.
pub const RECOVERY_MS: u32 = 2_000;

const LOAD_MS: u32 = 5_000;

/// How long a page gets to answer while we leave it.
const FAREWELL_MS: u32 = 400;

/// Attaches unless we are attached. It runs to its end even if the caller stops waiting, since an
/// attachment that is not on record would never be ended.
pub async fn attach(session: &SessionId, tab: TabId) -> Result<(), RpcError> {
    let (sender, outcome) = oneshot::channel();
    let session = session.clone();
    spawn_local(async move { drop(sender.send(attach_with_recovery(&session, tab).await)) });
    outcome.await.unwrap_or_else(|_| Err(not_attached(tab)))
}

/// Attaches, touching nothing in the page.
pub async fn attach_bare(session: &SessionId, tab: TabId) -> Result<(), RpcError> {
    let _turn = locks::take(Key::Attachment(tab)).await;
    let permit = || with(|worker| worker.permit(session, tab));
    permit()?;
    if with(|worker| worker.attachment(tab).is_some()) {
        return Ok(());
    }

    debugger::attach(&at(tab, None)).await?;
    if let Err(refusal) = permit() {
        let _ = debugger::detach(&at(tab, None)).await;
        return Err(refusal);
    }
    update(|worker| worker.durable.attachments.insert(tab, Attachment::bare()));
    Ok(())
}

pub async fn detach_for(session: &SessionId, tab: TabId) -> Result<(), RpcError> {
    with(|worker| {
        worker.durable.sessions.require(session, tab)?;
        worker.attachment(tab).map(drop).ok_or_else(|| not_attached(tab))
    })?;
    detach_all(vec![tab]).await
}

/// Detaches from tabs that stay in their session.
pub async fn detach_all(tabs: Vec<TabId>) -> Result<(), RpcError> {
    let each = tabs.into_iter().map(async |tab| {
        // After a new attachment, no client could answer it. In the user's own tab, the user can.
        if with(|worker| worker.durable.sessions.tab(tab).is_some_and(|tab| !tab.is_users())) {
            clear_dialog(tab).await;
        }
        detach(tab).await
    });
    join_all(each).await.into_iter().collect()
}

/// Detaches if we are attached, and leaves nothing of ours in the page.
pub async fn detach(tab: TabId) -> Result<(), RpcError> {
    let _turn = locks::take(Key::Attachment(tab)).await;
    let Some(attachment) = update(|worker| worker.durable.forget_attachment(tab)) else {
        return Ok(());
    };
    // A leave prompt blocks the user's whole window. Staying on the page loses nothing.
    if let Some(prompt) = attachment.dialog.as_ref().filter(|dialog| dialog.is_leave_prompt()) {
        drop(send(
            &at(tab, prompt.child.as_ref()),
            "Page.handleJavaScriptDialog",
            json!({ "accept": false }),
        ));
    }
    if (foreign_frames::forget(tab) || attachment.is_prepared) && !attachment.is_crashed {
        let script =
            json!({ "source": Script::Release.call(), "worldName": WORLD, "runImmediately": true });
        let frames = attachment.frames().map(Some).chain([None]);
        let released = frames.map(|child| {
            send(&at(tab, child), "Page.addScriptToEvaluateOnNewDocument", script.clone())
        });
        if time::within(FAREWELL_MS, join_all(released)).await.is_none() {
            release_later(tab);
        }
    }
    end(tab).await
}

/// On a certificate warning Chrome refuses even to detach, and a client's interception would stay
/// for ever. The warning holds nothing to lose, so the tab steps off it for a moment.
async fn end(tab: TabId) -> Result<(), RpcError> {
    let mut outcome = debugger::detach(&at(tab, None)).await;
    if outcome
        .as_ref()
        .is_err_and(|error| error.message().starts_with("Cannot attach to this target"))
    {
        let url = tabs::get(tab).await?.url;
        leave_restricted_page(tab).await?;
        outcome = debugger::detach(&at(tab, None)).await;
        tabs::update(tab, json!({ "url": url })).await?;
    }
    outcome.or_else(|error| match error.kind() {
        // On the other restricted pages, Chrome has already ended the attachment.
        ErrorKind::Detached | ErrorKind::NoSuchTab | ErrorKind::PageRestricted => Ok(()),
        _ => Err(error),
    })
}

/// Dismisses the tab's open dialog, if it has one that we know of.
pub async fn clear_dialog(tab: TabId) {
    if let Some(dialog) = with(|worker| worker.attachment(tab)?.dialog.take()) {
        let answer = send(
            &at(tab, dialog.child.as_ref()),
            "Page.handleJavaScriptDialog",
            json!({ "accept": false }),
        );
        time::within(FAREWELL_MS, answer).await;
    }
}

pub fn on_detach(target: Target, reason: &str) {
    if reason == "canceled_by_user" {
        update(|worker| worker.durable.is_paused = true);
    }
    if let Some(tab) = target.tab_id {
        on_lost(tab, reason);
    }
}

/// Chrome has ended the attachment. Clients must hear, as the domains they enabled went with it.
pub fn on_lost(tab: TabId, reason: &str) {
    if with(|worker| worker.attachment(tab).is_none()) {
        return;
    }
    let attachment = update(|worker| worker.durable.forget_attachment(tab));
    announce_detachment(tab, reason);
    if foreign_frames::on_lost(tab) || attachment.is_some_and(|attachment| attachment.is_prepared) {
        release_later(tab);
    }
}

/// Detaches without the client's wish, and tells it so.
pub async fn cut_off(tab: TabId, reason: &str) {
    if with(|worker| worker.attachment(tab).is_some()) {
        announce_detachment(tab, reason);
        warn_on_error(detach(tab).await);
    }
}

fn announce_detachment(tab: TabId, reason: &str) {
    if let Some(session) = with(|worker| worker.owner(tab)) {
        let event =
            CdpEvent::new(tab, None, "Inspector.detached".into(), json!({ "reason": reason }));
        outbox::notify(Some(session), &event);
    }
}

/// Takes a tab off a page where the debugger cannot work.
pub async fn leave_restricted_page(tab: TabId) -> Result<(), RpcError> {
    tabs::update(tab, json!({ "url": "about:blank" })).await?;
    wait_for(tab, |tab| tab.url == "about:blank" && tab.is_loaded()).await
}

/// Loads a tab's page again, without the debugger.
pub async fn reload(tab: TabId) -> Result<(), RpcError> {
    chrome::run("tabs.reload", (tab,)).await?;
    wait_for(tab, ChromeTab::is_loaded).await
}

async fn attach_with_recovery(session: &SessionId, tab: TabId) -> Result<(), RpcError> {
    if with(|worker| worker.attachment(tab).is_none()) {
        let found = tabs::get(tab).await?;
        with(|worker| worker.permit(session, tab))?;
        if with(|worker| worker.gate(session).is_fenced()) {
            policy::prepare(tab).await?;
        }
        with(|worker| worker.require_unsealed(session, tab))?;
        if found.url.starts_with(&runtime::url("")) {
            return Err(super::commands::own_page_error());
        }
        // A discarded tab accepts the debugger, and then never answers.
        if found.discarded || found.status.as_deref() == Some("unloaded") {
            reload(tab).await?;
        }
    }
    if foreign_frames::was_lost(tab) {
        foreign_frames::clear(tab).await;
    }
    let attempt = async || {
        let attached = attach_bare(session, tab).await;
        if attached.as_ref().is_err_and(debugger::is_blocked_by_extension) {
            foreign_frames::clear(tab).await;
            return attach_bare(session, tab).await;
        }
        attached
    };
    let is_final = |outcome: &Result<(), RpcError>| {
        !outcome.as_ref().is_err_and(debugger::is_blocked_by_extension)
    };
    let outcome = time::retry(RECOVERY_MS, attempt, is_final).await;
    if with(|worker| worker.attachment(tab).is_none()) && foreign_frames::forget(tab) {
        release_later(tab);
    }
    outcome
}

/// A page that is slow to load can still be worked with, so only a tab that has gone is an error.
async fn wait_for(tab: TabId, condition: impl Fn(&ChromeTab) -> bool) -> Result<(), RpcError> {
    let is_over = |found: &Result<ChromeTab, RpcError>| found.as_ref().map_or(true, &condition);
    time::retry(LOAD_MS, async || tabs::get(tab).await, is_over).await.map(drop)
}

/// Without the debugger, and as soon as the page can run a script.
fn release_later(tab: TabId) {
    spawn_local(async move { drop(Script::Release.inject(tab).await) });
}
