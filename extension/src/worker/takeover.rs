//! What a client may still do in a tab that the user is working in, or has taken over.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::backend::commands::is_script;
use tabwire_protocol::watch::Intent;
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use super::debugger::Command;
use super::{presence, until, update, with};
use crate::chrome::Opaque;
use crate::chrome::debugger::send;
use crate::state::Millis;
use crate::state::presence::{Expected, PAUSE, is_departure};
use crate::time;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    r#type: String,
    accept: bool,
}

/// Refuses a command that would take the user's page from them, or answer in their place.
pub fn admit(command: &Command<'_>) -> Result<(), RpcError> {
    let tab = command.tab;
    if !with(|worker| worker.is_taken_over(tab)) {
        return Ok(());
    }
    let is_users_answer = command.method == "Page.handleJavaScriptDialog"
        && with(|worker| {
            let is_ours = worker.has_client_acted_last(tab);
            let dialog = worker.attachment(tab).and_then(|tab| tab.dialog.as_ref());
            dialog.is_some_and(|dialog| {
                !is_ours || (dialog.is_leave_prompt() && params(command).accept)
            })
        });
    if is_departure(command.method) || is_users_answer { Err(taken_over(tab)) } else { Ok(()) }
}

/// Lets a tool begin, once the user has paused. It waits `millis` at most.
pub async fn admit_tool(tab: TabId, intent: Intent, millis: u32) -> Result<(), RpcError> {
    if !with(|worker| worker.presence.is_watched(tab)) {
        return Ok(());
    }
    match intent {
        Intent::Other => {}
        Intent::Read => {
            if has_moved(tab) {
                update(|worker| {
                    worker.durable.sessions.tab_mut(tab).map(|it| it.has_moved = false)
                });
            }
        }
        Intent::Leave => until_free_to_leave(tab).await?,
        Intent::Act => {
            until_injected(tab).await;
            let paused = time::within(millis, until_paused(tab, Millis::INFINITY)).await;
            paused.unwrap_or_else(|| Err(typing(tab)))?;
            require_same_page(tab)?;
            presence::announce_action(tab).await;
        }
    }
    Ok(())
}

/// A tab that has only just been claimed may turn out to be one that the user is typing in.
pub async fn until_free_to_leave(tab: TabId) -> Result<(), RpcError> {
    if with(|worker| worker.presence.is_watched(tab) && !worker.is_taken_over(tab)) {
        until_injected(tab).await;
        let _ = until_paused(tab, time::now()).await;
    }
    if with(|worker| worker.is_taken_over(tab)) { Err(taken_over(tab)) } else { Ok(()) }
}

/// Waits out the user's last input. Any that they give after `arrival` refuses the command, so
/// that of several commands that were sent together, none passes once one has failed.
pub async fn admit_input(command: &Command<'_>, arrival: Millis) -> Result<(), RpcError> {
    let tab = command.tab;
    // A button or key that stayed down would be worse.
    if !with(|worker| worker.presence.is_watched(tab))
        || ["keyUp", "mouseReleased"].contains(&&*params(command).r#type)
    {
        return Ok(());
    }
    until_injected(tab).await;
    until_paused(tab, arrival).await?;
    require_same_page(tab)?;
    presence::announce_action(tab).await;
    until_paused(tab, arrival).await
}

/// Sends a command at once, and has it on record as a client's.
pub fn forward(command: &Command<'_>) -> impl Future<Output = Result<Opaque, RpcError>> + use<> {
    let (tab, method) = (command.tab, command.method);
    let expected =
        method.starts_with("Input.").then(|| Expected::of(method, &params(command).r#type));
    let sent = expected
        .flatten()
        .map(|expected| with(|worker| worker.presence.of(tab).note_sent(expected, time::now())));
    // A client's own script may only look, so it is let through, between two marks for the guard.
    let is_marked = !command.is_inner
        && (is_script(method) || method == "DOM.focus")
        && with(|worker| worker.is_taken_over(tab));
    let mark = |name: &str| {
        let expression = format!("void dispatchEvent(new Event('tabwire:script-{name}'))");
        drop(send(&command.target(), "Runtime.evaluate", json!({ "expression": expression })));
    };
    if is_marked {
        mark("begins");
    }
    let answer = command.forward();
    if is_marked {
        mark("ends");
    }
    async move {
        let answer = answer.await;
        if let Some(id) = sent {
            with(|worker| worker.presence.of(tab).note_answered(id, time::now()));
        }
        answer
    }
}

pub fn taken_over(tab: TabId) -> RpcError {
    let message = format!("The user has taken tab {tab} over, so its page stays as it is");
    RpcError::new(ErrorKind::TakenOver, message)
        .with_hint("work in a new tab, or ask the user to press Hand back in the tabwire popup")
}

fn typing(tab: TabId) -> RpcError {
    RpcError::new(ErrorKind::TakenOver, format!("The user is typing or clicking in tab {tab}"))
        .with_hint("this input was not sent; try again when they have paused, or work in a new tab")
}

fn has_moved(tab: TabId) -> bool {
    with(|worker| worker.durable.sessions.tab(tab).is_some_and(|owned| owned.has_moved))
}

fn require_same_page(tab: TabId) -> Result<(), RpcError> {
    if !has_moved(tab) {
        return Ok(());
    }
    let message = format!("The user has taken tab {tab} to another page");
    Err(RpcError::new(ErrorKind::TakenOver, message)
        .with_hint("take a snapshot to see that page, or work in a new tab"))
}

async fn until_injected(tab: TabId) {
    until(|worker| (worker.presence.of(tab).injections == 0).then_some(())).await;
}

/// Fails if the user gives input after `since`.
async fn until_paused(tab: TabId, since: Millis) -> Result<(), RpcError> {
    loop {
        let (last, left, is_theirs) = with(|worker| {
            let is_theirs = worker.is_taken_over(tab);
            let state = worker.presence.of(tab);
            (state.last_input, state.typing_left(time::now()), is_theirs)
        });
        if is_theirs && last.is_some_and(|at| at > since) {
            return Err(typing(tab));
        }
        let Some(left) = left else { return Ok(()) };
        let next = until(|worker| (worker.presence.of(tab).last_input != last).then_some(()));
        time::within(left.min(PAUSE).ceil() as u32, next).await;
    }
}

fn params(command: &Command<'_>) -> Params {
    command.params.read().unwrap_or_default()
}
