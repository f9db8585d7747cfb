//! The clipboard, reached through an offscreen document, so that no page has a say or sees it.

use serde_json::json;
use tabwire_backend::{Lock, Payload, Runtime};
use tabwire_protocol::cdp::Command;
use tabwire_protocol::cdp::emulation::SetFocusEmulationEnabled;
use tabwire_protocol::methods::{
    ClipboardEntry, ClipboardItem, ClipboardItems, ClipboardText, Target, WriteClipboard,
    WriteClipboardText,
};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::state::{self, backend};
use crate::chrome::{self, Opaque, debugger, runtime};
use crate::offscreen::{PLAIN_TEXT, Request, text_of};
use crate::time::Chrome;

const DOCUMENT: &str = "offscreen.html";
const FOCUS_MS: u32 = 2_000;
const MAX_COPY_BYTES: usize = 4 << 20;

/// What a page copies stands in for the user's clipboard in its session. `None` lets the session
/// see the user's again.
pub fn keep_copy(session: &SessionId, text: Option<String>) {
    state::write(|state| {
        state.durable.sessions.set_has_copy(session, text.is_some());
        match text.filter(|text| text.len() <= MAX_COPY_BYTES) {
            Some(text) => state.browser.copies.insert(session.clone(), text),
            None => state.browser.copies.remove(session),
        }
    });
}

/// A copy that has been lost is an error, as the user's clipboard must not take its place.
pub fn copy_of(session: &SessionId) -> Option<Result<String, RpcError>> {
    let lost = || {
        let message =
            "What the page copied is gone: it was over 4 MiB, or the extension has restarted";
        RpcError::new(ErrorKind::Browser, message).with_hint("copy it again")
    };
    state::read(|state| {
        state
            .durable
            .sessions
            .has_copy(session)
            .then(|| state.browser.copies.get(session).cloned().ok_or_else(lost))
    })
}

pub fn forget_ended() {
    let mut ended: Vec<_> = state::read(|state| state.browser.copies.keys().cloned().collect());
    ended.retain(|session| state::read(|state| !state.durable.sessions.has_tabs(session)));
    ended.iter().for_each(|session| keep_copy(session, None));
}

pub async fn read_text(session: &SessionId, tab: TabId) -> Result<ClipboardText, RpcError> {
    let items = ask(session, tab, Request::Read { only: Some(PLAIN_TEXT.to_owned()) }).await?;
    Ok(ClipboardText { text: text_of(items) })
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
    let _using = backend().lock(Lock::Browser("clipboard")).await;
    state::read(|state| state.permit(session, tab))?;
    if let (Request::Read { .. }, Some(text)) = (&request, copy_of(session)) {
        return text.map(plain);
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
    state::read(|state| state.require_active(session))?;
    debugger::attach(&target).await?;
    let params = Opaque::of(&SetFocusEmulationEnabled { enabled: true });
    let focusing = debugger::send(&target, SetFocusEmulationEnabled::METHOD, &params);
    let late = || RpcError::new(ErrorKind::Timeout, "The clipboard's document did not answer");
    Chrome::timeout(FOCUS_MS, focusing).await.ok_or_else(late)?.map(drop)
}
