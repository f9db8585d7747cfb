//! CDP's `Target` domain, confined to the session's own tabs.

use serde::Serialize;
use serde_json::{Value, json};
use tabwire_protocol::backend::targets::{self, Params};
use tabwire_protocol::methods::{ExecuteCdp, Target, Timeout};
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, SessionId, TabId, TargetId};

use super::commands::{Command, check_destination};
use super::{Use, attach};
use crate::chrome::Opaque;
use crate::chrome::debugger::{self, TargetInfo, at, send};
use crate::time;
use crate::worker::locks::Turn;
use crate::worker::{tabs, update, with};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    target_infos: Vec<TargetInfo>,
}

/// `Target.getTargets`, in the extension API's shape, as existing scripts expect.
pub async fn list(session: &SessionId, named: Option<Target>) -> Result<Opaque, RpcError> {
    if let Some(tab) = named.and_then(|target| target.tab_id) {
        with(|worker| worker.durable.sessions.require(session, tab).map(drop))?;
    }
    let opening: Vec<_> = with(|worker| {
        let own = worker.durable.sessions.tabs_of(session).map(|(tab, _)| tab);
        own.filter(|tab| super::opening::is_opening(*tab)).collect()
    });
    let mut target_infos = debugger::targets().await?;
    target_infos.retain(|target| {
        locate(session, target).is_some_and(|(tab, _)| {
            with(|worker| {
                worker.seal(session, tab).is_none()
                    && !(opening.contains(&tab) || super::opening::is_opening(tab))
                    && worker.gate(session).verdict(&target.url).is_open()
            })
        })
    });
    Ok(Opaque::of(&Listing { target_infos }))
}

/// The tab and child session that a `targetId` stands for.
pub async fn resolve(
    session: &SessionId,
    target: Target,
) -> Result<(TabId, Option<CdpSessionId>), RpcError> {
    let (tab, child) = find(session, &target.target_id.unwrap_or(TargetId(String::new()))).await?;
    targets::require_same_tab(target.tab_id, tab)?;
    Ok((tab, target.session_id.or(child)))
}

pub async fn run(command: &Command<'_>, turn: Turn) -> Result<Opaque, RpcError> {
    let params: Params = if command.params.0.is_object() {
        command.params.read().map_err(|_| targets::unreadable(command.method))?
    } else {
        Params::default()
    };
    if command.method == "Target.setAutoAttach" {
        return set_auto_attach(command, params).await;
    }
    drop(turn);
    let named = match &params.target_id {
        Some(target) => Some(find(command.session, target).await?),
        None => None,
    };
    match (command.method, named) {
        ("Target.getTargetInfo", None) if command.child.is_none() => {
            with_opener(command.tab, command.forward().await?).await
        }
        ("Target.getTargetInfo", None) => command.forward().await,
        ("Target.detachFromTarget", _) if params.session_id.is_some() => command.forward().await,
        ("Target.createTarget", _) => create(command.session, &params.url).await,
        ("Target.getTargetInfo", Some((tab, child))) => {
            delegate(command.session, tab, child, "Target.getTargetInfo", json!({})).await
        }
        ("Target.closeTarget", Some((tab, None))) => {
            let target = Some(at(tab, None));
            let close = ExecuteCdp {
                target,
                method: "Page.close".into(),
                command_params: None,
                timeout_ms: Timeout::default(),
            };
            Box::pin(super::execute(command.session, close, false)).await?;
            Ok(Opaque::of(&json!({ "success": with(|worker| worker.owner(tab).is_none()) })))
        }
        ("Target.activateTarget", Some((tab, _))) => {
            with(|worker| worker.focus.note_wish(tab, time::now()));
            delegate(command.session, tab, None, "Page.bringToFront", json!({})).await
        }
        (method, _) => Err(targets::unavailable(method)),
    }
}

/// Chrome knows no opener of a tab that we opened for a page, and Playwright's `popup` needs one.
async fn with_opener(tab: TabId, answer: Opaque) -> Result<Opaque, RpcError> {
    let Some(opener) = with(|worker| worker.durable.sessions.tab(tab)?.opener) else {
        return Ok(answer);
    };
    let mut answer: Value = answer.read()?;
    let found = debugger::targets().await?.into_iter().find(|it| it.tab_id == Some(opener));
    let info = answer.get_mut("targetInfo").and_then(Value::as_object_mut);
    if let (Some(info), Some(opener)) = (info, found) {
        info.entry("openerId").or_insert(json!(opener.id));
    }
    Ok(Opaque::of(&answer))
}

async fn find(
    session: &SessionId,
    id: &TargetId,
) -> Result<(TabId, Option<CdpSessionId>), RpcError> {
    let targets = debugger::targets().await?;
    let found =
        targets.iter().find(|target| target.id == *id).and_then(|target| locate(session, target));
    found.ok_or_else(|| targets::not_in_session(id, session))
}

fn locate(session: &SessionId, target: &TargetInfo) -> Option<(TabId, Option<CdpSessionId>)> {
    with(|worker| {
        worker.durable.sessions.tabs_of(session).find_map(|(tab, _)| {
            let child =
                worker.durable.attachments.get(&tab).and_then(|tab| tab.child_for(&target.id));
            (child.is_some() || target.tab_id == Some(tab)).then(|| (tab, child.cloned()))
        })
    })
}

async fn delegate(
    session: &SessionId,
    tab: TabId,
    child: Option<CdpSessionId>,
    method: &str,
    params: Value,
) -> Result<Opaque, RpcError> {
    let used = Use::begin(session, tab)?;
    drop(used.ready().await?);
    send(&at(tab, child.as_ref()), method, params).await
}

/// Chrome's own would open a tab in front, and outside the session.
async fn create(session: &SessionId, url: &str) -> Result<Opaque, RpcError> {
    check_destination(url)?;
    let tab = tabs::create(session).await?.id;
    attach::attach(session, tab).await?;
    if !url.is_empty() {
        let navigate = ExecuteCdp {
            target: Some(at(tab, None)),
            method: "Page.navigate".into(),
            command_params: Some(Opaque::of(&json!({ "url": url }))),
            timeout_ms: Timeout::default(),
        };
        Box::pin(super::execute(session, navigate, false)).await?;
    }
    let target = debugger::targets().await?.into_iter().find(|target| target.tab_id == Some(tab));
    let closed = || RpcError::new(ErrorKind::NoSuchTab, "The new tab has closed again");
    Ok(Opaque::of(&json!({ "targetId": target.ok_or_else(closed)?.id })))
}

async fn set_auto_attach(command: &Command<'_>, params: Params) -> Result<Opaque, RpcError> {
    let (wanted, options) = params.into_auto_attach()?;
    let (target, child) = (command.target(), command.child.as_ref());
    let record = |wanted| {
        update(|worker| {
            Some(std::mem::replace(
                &mut worker.attachment(command.tab)?.wishes(child)?.auto_attach,
                wanted,
            ))
        })
    };
    let was_wanted = with(|worker| {
        worker.attachment(command.tab)?.wishes(child).map(|wishes| wishes.auto_attach)
    });
    if was_wanted != Some(wanted) {
        send(&target, "Target.setAutoAttach", targets::no_children()).await?;
    }
    record(wanted);
    let answer = send(&target, "Target.setAutoAttach", options).await;
    if answer.is_err() {
        record(false);
        drop(send(&target, "Target.setAutoAttach", targets::frames_only(false)));
    }
    answer
}
