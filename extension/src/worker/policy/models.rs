//! What a model may not do in its tabs: reach beyond them, mix scripts with secrets, or cost the
//! user a tab or what they wrote in it.

use serde_json::{Value, json};
use tabwire_protocol::methods::ExecuteCdp;
use tabwire_protocol::policy::model::{bare_title, bare_url};
use tabwire_protocol::policy::{Site, cdp};
use tabwire_protocol::watch::Entry;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use crate::chrome::Opaque;
use crate::chrome::scripting::Script;
use crate::state::restrictions::named_tab;
use crate::state::strip::ChromeTab;
use crate::time;
use crate::worker::locks::{self, Key};
use crate::worker::{persist, with};

/// How long a page gets to say whether it holds a draft.
const ANSWER_MS: u32 = 3_000;

/// Comes before each CDP command of a model's session. The agent loop's own are `is_inner`.
pub async fn screen(
    session: &SessionId,
    call: &ExecuteCdp<Opaque>,
    is_inner: bool,
) -> Result<(), RpcError> {
    let method = call.method.as_str();
    if method == ExecuteCdp::<()>::GET_TARGETS {
        return Ok(());
    }
    let tab = named_tab(call.target.as_ref())?;
    let is_claimed = is_claimed(session, tab)?;
    if is_inner && !is_claimed {
        return Ok(());
    }
    // Commands keep their order, though some wait here for the page.
    let _turn = locks::take(Key::Screening(tab)).await;
    let params = || call.command_params.as_ref().and_then(|params| params.read().ok());
    if !is_inner {
        let params: Value = params().unwrap_or_default();
        let is_scripting = with(|worker| {
            let site = worker.pages.get(tab).and_then(|page| Site::parse(page.top.as_ref()?));
            worker.durable.screen_models_command(session, tab, site.as_ref(), method, &params)
        })?;
        if is_scripting {
            return admit(session, tab, Entry::Command).await;
        }
    }
    if !is_claimed || !(method.starts_with("Page.") || method.starts_with("Input.")) {
        return Ok(());
    }
    let params = params().unwrap_or_default();
    let is_enter = params["key"] == "Enter" || params["windowsVirtualKeyCode"] == 13;
    let action = match method {
        "Page.navigate" | "Page.reload" | "Page.navigateToHistoryEntry" => json!({}),
        cdp::MOUSE_EVENT if params["type"] == "mousePressed" => {
            json!({ "x": params["x"], "y": params["y"] })
        }
        "Input.dispatchKeyEvent" if is_enter && params["type"] != "keyUp" => {
            json!({ "isKey": true })
        }
        "Page.handleJavaScriptDialog" if params["accept"] != false => {
            let is_leaving =
                with(|worker| Some(worker.attachment(tab)?.dialog.as_ref()?.is_leave_prompt()));
            return if is_leaving == Some(true) { Err(draft_error(tab, "holds")) } else { Ok(()) };
        }
        _ => return Ok(()),
    };
    keep_draft(tab, action).await
}

pub async fn admit(session: &SessionId, tab: TabId, entry: Entry) -> Result<(), RpcError> {
    // Nothing tells what a script will do.
    if is_claimed(session, tab)? && !matches!(entry, Entry::Secret(_)) {
        keep_draft(tab, json!({})).await?;
    }
    with(|worker| worker.durable.admit_to_tab(tab, entry, time::now()))?;
    if matches!(entry, Entry::Secret(_)) {
        return persist::save().await;
    }
    persist::save_soon();
    Ok(())
}

pub fn require_closable(session: &SessionId, tab: TabId) -> Result<(), RpcError> {
    if !with(|worker| worker.durable.limits.is_model(session)) || !is_claimed(session, tab)? {
        return Ok(());
    }
    let message = format!("Tab {tab} is the user's, and a model never closes one of theirs");
    Err(RpcError::new(ErrorKind::Blocked, message).with_hint("finalizeTabs gives it back"))
}

/// A title and a URL of the user's, as this session may see them in a list.
pub fn listed(session: &SessionId, title: String, url: String) -> (String, String) {
    match with(|worker| worker.durable.limits.is_model(session)) {
        true => (bare_title(&title, &url), bare_url(&url)),
        false => (title, url),
    }
}

pub fn listed_tab(session: &SessionId, mut tab: ChromeTab) -> ChromeTab {
    (tab.title, tab.url) = listed(session, tab.title, tab.url);
    tab
}

fn is_claimed(session: &SessionId, tab: TabId) -> Result<bool, RpcError> {
    with(|worker| Ok(worker.durable.sessions.require(session, tab)?.is_claimed()))
}

async fn keep_draft(tab: TabId, action: Value) -> Result<(), RpcError> {
    let has_no_page = with(|worker| {
        let top = worker.pages.get(tab).and_then(|page| page.top.as_ref());
        top.is_some_and(String::is_empty)
            || worker.attachment(tab).is_some_and(|tab| tab.is_crashed)
    });
    if has_no_page {
        return Ok(());
    }
    match time::within(ANSWER_MS, Script::LosesDraft.holds_anywhere(tab, action)).await {
        Some(Ok(false)) => Ok(()),
        Some(Err(error)) if error.message().contains("error page") => Ok(()),
        Some(Ok(true)) => Err(draft_error(tab, "holds")),
        _ => Err(draft_error(tab, "does not say whether it holds")),
    }
}

fn draft_error(tab: TabId, holds: &str) -> RpcError {
    let message =
        format!("Tab {tab} is the user's and {holds} unsent text, which this could discard");
    RpcError::new(ErrorKind::Blocked, message).with_hint("do this in a new tab")
}
