//! The clipboard, reached through an offscreen document, so that no page has a say or sees it.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::json;
use tabwire_protocol::methods::{
    ClipboardEntry, ClipboardItem, ClipboardItems, ClipboardText, Target, WriteClipboard,
    WriteClipboardText,
};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::locks::{self, Key};
use super::with;
use crate::chrome::{self, debugger, runtime};
use crate::offscreen::Request;
use crate::time;

const DOCUMENT: &str = "offscreen.html";
const PLAIN_TEXT: &str = "text/plain";
const FOCUS_MS: u32 = 2_000;
const MAX_COPY_BYTES: usize = 4 << 20;

thread_local! {
    /// What each session's pages last copied. It stands in for the user's clipboard in that session.
    static COPIES: RefCell<HashMap<SessionId, String>> = RefCell::default();
}

/// `None` lets the session see the user's clipboard again. A copy past the limit counts as empty.
pub fn keep_copy(session: &SessionId, text: Option<String>) {
    let text = text.map(|text| if text.len() > MAX_COPY_BYTES { String::new() } else { text });
    COPIES.with_borrow_mut(|copies| {
        copies.remove(session);
        copies.extend(text.map(|text| (session.clone(), text)));
    });
}

pub fn copy_of(session: &SessionId) -> Option<String> {
    COPIES.with_borrow(|copies| copies.get(session).cloned())
}

pub fn forget_ended() {
    let has_tabs = |id: &SessionId| with(|it| it.durable.sessions.tabs_of(id).next().is_some());
    COPIES.with_borrow_mut(|copies| copies.retain(|session, _| has_tabs(session)));
}

pub async fn read_text(session: &SessionId, tab: TabId) -> Result<ClipboardText, RpcError> {
    let items = ask(session, tab, Request::Read { only: Some(PLAIN_TEXT.to_owned()) }).await?;
    let text = items.into_iter().flat_map(|item| item.entries).find_map(|entry| entry.text);
    Ok(ClipboardText { text: text.unwrap_or_default() })
}

pub async fn read(session: &SessionId, tab: TabId) -> Result<ClipboardItems, RpcError> {
    Ok(ClipboardItems { items: ask(session, tab, Request::Read { only: None }).await? })
}

pub async fn write_text(session: &SessionId, call: WriteClipboardText) -> Result<(), RpcError> {
    write(session, WriteClipboard { tab_id: call.tab_id, items: plain(call.text) }).await
}

fn plain(text: String) -> Vec<ClipboardItem> {
    let entry = ClipboardEntry { mime_type: PLAIN_TEXT.to_owned(), text: Some(text), base64: None };
    vec![ClipboardItem { entries: vec![entry], presentation_style: None }]
}

pub async fn write(session: &SessionId, call: WriteClipboard) -> Result<(), RpcError> {
    ask(session, call.tab_id, Request::Write(call.items)).await.map(|_| keep_copy(session, None))
}

async fn ask(
    session: &SessionId,
    tab: TabId,
    request: Request,
) -> Result<Vec<ClipboardItem>, RpcError> {
    let _turn = locks::take(Key::Clipboard).await;
    with(|worker| worker.permit(session, tab))?;
    if let (Request::Read { .. }, Some(text)) = (&request, copy_of(session)) {
        return Ok(plain(text));
    }
    let outcome = async {
        open_focused(session).await?;
        chrome::call("runtime.sendMessage", (request,)).await?
    }
    .await;
    // Closing it ends the attachment too.
    let _ = chrome::run("offscreen.closeDocument", [(); 0]).await;
    outcome
}

/// `navigator.clipboard` works only in a focused document, and the debugger can say that it is.
async fn open_focused(session: &SessionId) -> Result<(), RpcError> {
    let options = json!({
        "url": DOCUMENT,
        "reasons": ["CLIPBOARD"],
        "justification": "Reads and writes the clipboard for a tabwire session.",
    });
    // It is still there if the worker was stopped in the middle of a call.
    let created = chrome::run("offscreen.createDocument", (options,)).await;
    let url = runtime::url(DOCUMENT);
    let Some(document) = debugger::targets().await?.into_iter().find(|target| target.url == url)
    else {
        return created
            .and(Err(RpcError::new(ErrorKind::Browser, "The clipboard's document did not open")));
    };
    let target = Target { target_id: Some(document.id), ..Target::default() };
    with(|worker| worker.require_active(session))?;
    debugger::attach(&target).await?;
    let focusing =
        debugger::send(&target, "Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
    let late = || RpcError::new(ErrorKind::Timeout, "The clipboard's document did not answer");
    time::within(FOCUS_MS, focusing).await.ok_or_else(late)?.map(drop)
}
