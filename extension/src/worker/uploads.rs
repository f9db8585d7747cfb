//! File choosers, and getting files into them.

use std::cell::RefCell;
use std::collections::HashSet;

use serde_json::json;
use tabwire_protocol::backend::uploads::{self, InputKind, Listeners, Opened};
use tabwire_protocol::link::{FILE_PIECE_BYTES, LocalFile};
use tabwire_protocol::methods::{FileChooser, Target, Timeout, WaitForFileChooser};
use tabwire_protocol::policy::Hook;
use tabwire_protocol::{CallId, CdpSessionId, ChooserId, ErrorKind, RpcError, SessionId, TabId};

use super::debugger::{self, Use, world};
use super::{approvals, link, until, update, with};
use crate::chrome::debugger::{at, send};
use crate::chrome::scripting::Script;
use crate::chrome::{self, runtime};
use crate::state::choosers::Chooser;
use crate::time;

thread_local! {
    static WAITING: RefCell<HashSet<TabId>> = RefCell::default();
}

/// A tab's one waiter.
struct Waiter(TabId);

impl Drop for Waiter {
    fn drop(&mut self) {
        WAITING.with_borrow_mut(|waiting| waiting.remove(&self.0));
    }
}

pub fn on_opened(tab: TabId, child: Option<&CdpSessionId>, opened: Opened) {
    if let Some(node) = opened.backend_node_id {
        // An input that was never put into the page lives only while something refers to it.
        drop(send(&at(tab, child), "DOM.resolveNode", json!({ "backendNodeId": node })));
    }
    update(|worker| {
        let target = child.and_then(|child| worker.attachment(tab)?.target_of(child).cloned());
        let id = ChooserId(runtime::random_uuid());
        worker.durable.choosers.open(Chooser::new(id, tab, target, opened, time::now()));
    });
}

pub async fn wait(session: &SessionId, call: WaitForFileChooser) -> Result<FileChooser, RpcError> {
    let id = call.tab_id;
    let tab = Use::drive(session, id)?;
    if !WAITING.with_borrow_mut(|waiting| waiting.insert(id)) {
        return Err(RpcError::invalid_params(format!(
            "Already waiting for file chooser in tab {id}"
        )));
    }
    let _waiter = Waiter(id);
    let opened = async {
        loop {
            drop(tab.ready().await?);
            let found = until(|worker| {
                let chooser = worker.durable.choosers.hand_out(id, time::now());
                match worker.attachment(id) {
                    _ if chooser.is_some() => Some(Ok(chooser)),
                    // Attaching again would undo a handoff, or the end of the turn.
                    None => Some(Err(RpcError::new(
                        ErrorKind::Detached,
                        "Detached while waiting for a file chooser.",
                    ))),
                    Some(tab) => (!tab.is_ready() && tab.dialog.is_none()).then_some(Ok(None)),
                }
            });
            if let Some(chooser) = found.await? {
                return Ok(chooser);
            }
        }
    };
    let chooser =
        debugger::supervise(id, call.timeout_ms, opened).await.map_err(uploads::explain_wait)?;
    crate::worker::changed();
    if chooser.node.is_none() {
        let message =
            "The page opened a File System Access picker, which takes no files from an extension";
        return Err(RpcError::new(ErrorKind::Unsupported, message)
            .with_hint("use the page's file input or drop zone, or hand the tab off to the user"));
    }
    Ok(FileChooser { file_chooser_id: chooser.id, is_multiple: chooser.is_multiple })
}

pub async fn answer(
    session: &SessionId,
    call: CallId,
    id: &ChooserId,
    files: &[LocalFile],
    timeout: Timeout,
) -> Result<(), RpcError> {
    let chooser = find(session, id)?;
    if !files.is_empty() {
        let detail = approvals::upload_detail(chooser.tab, files.iter().map(|file| &*file.path));
        approvals::confirm(session, Hook::Upload, detail, timeout).await?;
    }
    let tab = Use::drive(session, chooser.tab)?;
    uploads::require_count(files, chooser.is_multiple)?;
    let has_file_access: bool =
        chrome::call("extension.isAllowedFileSchemeAccess", [(); 0]).await?;
    let input = debugger::supervise(chooser.tab, Timeout::default(), async {
        drop(tab.ready().await?);
        Input::resolve(&chooser).await
    })
    .await?;
    input.check(files, has_file_access).await?;

    // Only now is the id used up, so that a mistake can be corrected.
    find(session, id)?;
    update(|worker| worker.durable.choosers.remove(id));
    if has_file_access {
        input.set_paths(files).await
    } else {
        input.set_contents(call, files).await
    }
}

fn find(session: &SessionId, id: &ChooserId) -> Result<Chooser, RpcError> {
    let found = with(|worker| {
        let chooser = worker.durable.choosers.get(id)?;
        worker.durable.sessions.require(session, chooser.tab).ok().map(|_| chooser.clone())
    });
    found.ok_or_else(|| uploads::unknown_chooser(id))
}

/// A file input, as an object in our own world.
struct Input {
    tab: TabId,
    target: Target,
    object: String,
    node: i64,
}

impl Input {
    async fn resolve(chooser: &Chooser) -> Result<Self, RpcError> {
        let child = chooser.target.as_ref().map(|target| {
            with(|worker| worker.attachment(chooser.tab)?.child_for(target).cloned())
                .ok_or_else(uploads::frame_gone)
        });
        let target = at(chooser.tab, child.transpose()?.as_ref());
        let context = world::enter(&target, &chooser.frame).await?;
        let node = chooser.node.unwrap_or_default();
        let object = world::resolve(&target, Some(context), node).await?;
        Ok(Self { tab: chooser.tab, target, object, node })
    }

    async fn check(&self, files: &[LocalFile], has_file_access: bool) -> Result<(), RpcError> {
        let kind: InputKind = self.call(Script::DescribeInput, &[]).await?.read()?;
        if !kind.is_connected {
            let found = debugger::supervise(self.tab, Timeout::default(), self.listeners()).await?;
            found.require_change()?;
        }
        kind.require_fit(files)?;
        let excess = uploads::beyond_relay(files, kind.takes_folder).filter(|_| !has_file_access);
        let Some((kind, what)) = excess else { return Ok(()) };
        Err(RpcError::new(kind, format!("Uploading {what} needs access to file URLs"))
            .with_hint("turn on \"Allow access to file URLs\" for tabwire at chrome://extensions"))
    }

    async fn listeners(&self) -> Result<Listeners, RpcError> {
        let in_page = json!({ "objectId": world::resolve(&self.target, None, self.node).await? });
        send(&self.target, "DOMDebugger.getEventListeners", in_page).await?.read()
    }

    /// The page's handler runs inside this step, so a dialog that it opens shows that the files arrived.
    async fn hand_over(
        &self,
        step: impl Future<Output = Result<chrome::Opaque, RpcError>>,
    ) -> Result<(), RpcError> {
        let dialog = until(|worker| worker.attachment(self.tab)?.dialog.as_ref().map(|_| Ok(())));
        let step = time::race(async { step.await.map(drop) }, dialog);
        debugger::supervise(self.tab, Timeout::default(), step).await
    }

    async fn set_paths(&self, files: &[LocalFile]) -> Result<(), RpcError> {
        let paths: Vec<_> = files.iter().map(|file| &file.path).collect();
        let params = json!({ "objectId": self.object, "files": paths });
        self.hand_over(send(&self.target, "DOM.setFileInputFiles", params)).await
    }

    /// Without access to file URLs Chrome refuses paths, so the files are built in the page.
    async fn set_contents(&self, call: CallId, files: &[LocalFile]) -> Result<(), RpcError> {
        for (index, file) in files.iter().enumerate() {
            for offset in (0..file.size).step_by(FILE_PIECE_BYTES) {
                let reading = link::read_file(call, index, offset);
                let base64 = debugger::supervise(self.tab, Timeout::default(), reading).await?;
                self.call(Script::AppendFilePiece, &[json!(index), json!(base64)]).await?;
            }
        }
        self.hand_over(self.call(Script::DeliverFiles, &[json!(files)])).await
    }

    async fn call(
        &self,
        script: Script,
        arguments: &[serde_json::Value],
    ) -> Result<chrome::Opaque, RpcError> {
        let call =
            world::call(&self.target, script, json!({ "objectId": self.object }), arguments, false);
        debugger::supervise(self.tab, Timeout::default(), call).await
    }
}
