//! File choosers, and getting files into them.

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::cdp::dom::{GetEventListeners, ResolveNode, SetFileInputFiles};
use tabwire_protocol::cdp::page::FileChooserOpened;
use tabwire_protocol::cdp::runtime::CallFunctionOn;
use tabwire_protocol::limits::{MAX_RELAYED_UPLOAD_BYTES, MIB};
use tabwire_protocol::link::{FILE_PIECE_BYTES, LocalFile};
use tabwire_protocol::methods::{FileChooser, Timeout, WaitForFileChooser};
use tabwire_protocol::policy::Hook;
use tabwire_protocol::{CallId, ChooserId, ErrorKind, RpcError, SessionId, TabId};

use crate::debugger::TabLease;
use crate::state::choosers::Chooser;
use crate::{Backend, Browser, CdpTarget, Result, Script, race};

/// A tab's one wait for a chooser.
struct Waiting<B: Browser>(&'static Backend<B>, TabId);

impl<B: Browser> Drop for Waiting<B> {
    fn drop(&mut self) {
        self.0.write(|state| state.chooser_waits.remove(&self.1));
    }
}

/// A file input, as an object in our own world.
struct Input<'a, B: Browser> {
    lease: &'a TabLease<'a, B>,
    target: CdpTarget,
    object: Option<String>,
}

/// What `describeInput` says.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct InputKind {
    takes_folder: bool,
    /// If it is not in the page, its events reach only its own listeners.
    is_connected: bool,
    file_count: usize,
}

impl<B: Browser> Backend<B> {
    pub(crate) fn on_chooser_opened(&'static self, from: &CdpTarget, opened: FileChooserOpened) {
        if let Some(backend_node_id) = opened.backend_node_id {
            // An input that was never put into the page lives only while something refers to it.
            drop(self.send(from, ResolveNode { backend_node_id, ..Default::default() }));
        }
        self.write(|state| {
            let chooser = Chooser {
                id: ChooserId(B::random_id()),
                tab: from.tab,
                target: from
                    .child
                    .as_ref()
                    .and_then(|child| state.attachment(from.tab)?.target_of(child).cloned()),
                frame: opened.frame_id,
                node: opened.backend_node_id,
                is_multiple: opened.mode == "selectMultiple",
                opened_at: B::now(),
                is_handed_out: false,
            };
            state.durable.choosers.open(chooser);
        });
    }

    pub(crate) async fn wait_for_chooser(
        &'static self,
        session: &SessionId,
        call: WaitForFileChooser,
    ) -> Result<FileChooser> {
        let tab = call.tab_id;
        let mut lease = self.lease(session, tab)?;
        lease.drive();
        if !self.write(|state| state.chooser_waits.insert(tab)) {
            return Err(RpcError::invalid_params(format!(
                "Already waiting for file chooser in tab {tab}"
            )));
        }
        let _waiting = Waiting(self, tab);
        let chooser =
            lease.supervise(call.timeout_ms, self.next_chooser(&lease)).await.map_err(|error| {
                match (error.kind(), error.hint()) {
                    (ErrorKind::Timeout, None) => {
                        error.with_hint("the tab opened no file chooser; click a file input")
                    }
                    _ => error,
                }
            })?;
        self.write(|state| state.durable.choosers.hand_out(&chooser.id));
        if chooser.node.is_none() {
            let message =
                "The page opened a File System Access picker, which takes no files through CDP";
            return Err(RpcError::new(ErrorKind::Unsupported, message).with_hint(
                "use the page's file input or drop zone, or hand the tab off to the user",
            ));
        }
        Ok(FileChooser { file_chooser_id: chooser.id, is_multiple: chooser.is_multiple })
    }

    async fn next_chooser(&self, lease: &TabLease<'_, B>) -> Result<Chooser> {
        loop {
            drop(lease.ready().await?);
            let found = self.until(|state| {
                let chooser = state.durable.choosers.unclaimed(lease.tab, B::now()).cloned();
                match state.attachment(lease.tab) {
                    _ if chooser.is_some() => Some(Ok(chooser)),
                    // Attaching again would undo a handoff, or the end of the turn.
                    None => Some(Err(RpcError::new(
                        ErrorKind::Detached,
                        "Detached while waiting for a file chooser.",
                    ))),
                    // A client may have switched the interception off, which waking undoes.
                    Some(tab) => (!tab.is_ready() && tab.dialog.is_none()).then_some(Ok(None)),
                }
            });
            if let Some(chooser) = found.await? {
                return Ok(chooser);
            }
        }
    }

    pub(crate) async fn answer_chooser(
        &'static self,
        session: &SessionId,
        call: CallId,
        id: &ChooserId,
        files: &[LocalFile],
        timeout: Timeout,
    ) -> Result<()> {
        let chooser = self.find_chooser(session, id)?;
        if !files.is_empty() {
            let detail = self.upload_detail(chooser.tab, files.iter().map(|file| &*file.path));
            self.confirm(session, Hook::Upload, detail, timeout).await?;
        }
        let mut lease = self.lease(session, chooser.tab)?;
        lease.drive();
        if files.len() > 1 && !chooser.is_multiple {
            return Err(RpcError::invalid_params("File chooser does not accept multiple files")
                .with_hint("pass one path in files"));
        }
        let input =
            lease.supervise(Timeout::default(), Input::check(&lease, &chooser, files)).await?;
        let reads_paths = B::reads_paths(self, files).await? && input.takes_paths(files).await?;

        // Only now is the id used up, so that a mistake can be corrected.
        self.find_chooser(session, id)?;
        self.write(|state| state.durable.choosers.remove(id));
        if reads_paths {
            input.set_paths(files).await
        } else {
            input.set_contents(call, files).await
        }
    }

    fn find_chooser(&self, session: &SessionId, id: &ChooserId) -> Result<Chooser> {
        let found = self.read(|state| {
            let chooser = state.durable.choosers.get(id)?;
            state.durable.sessions.require(session, chooser.tab).ok().map(|_| chooser.clone())
        });
        found.ok_or_else(|| {
            RpcError::invalid_params(format!("Unknown file chooser id \"{id}\"")).with_hint(
                "an id works once, in the session that got it, and not after its page is left; \
                 name that session (--session-id), or open the chooser again",
            )
        })
    }
}

impl<'a, B: Browser> Input<'a, B> {
    /// The chooser's input, if it can still take these files.
    async fn check(
        lease: &'a TabLease<'a, B>,
        chooser: &Chooser,
        files: &[LocalFile],
    ) -> Result<Self> {
        let backend = lease.backend;
        drop(lease.ready().await?);
        let child = chooser.target.as_ref().map(|target| {
            let child =
                backend.read(|state| state.attachment(chooser.tab)?.child_for(target).cloned());
            child.ok_or_else(|| {
                RpcError::new(ErrorKind::Detached, "The file chooser's frame has gone")
            })
        });
        let target = CdpTarget { tab: chooser.tab, child: child.transpose()? };
        let resolve = async |execution_context_id| {
            let node = ResolveNode {
                backend_node_id: chooser.node.unwrap_or_default(),
                execution_context_id,
                ..Default::default()
            };
            backend.send(&target, node).await.map(|resolved| resolved.object.object_id)
        };
        let object =
            resolve(Some(backend.enter_world(&target, chooser.frame.clone()).await?)).await?;
        let input = Self { lease, target: target.clone(), object };
        let kind = InputKind::deserialize(input.call(Script::DESCRIBE_INPUT, []).await?)
            .unwrap_or_default();
        if !kind.is_connected {
            let in_page = GetEventListeners {
                object_id: resolve(None).await?.unwrap_or_default(),
                ..Default::default()
            };
            let listeners = backend.send(&target, in_page).await?.listeners;
            if !listeners.iter().any(|listener| matches!(&*listener.r#type, "change" | "input")) {
                let message = "The page has replaced the file input, and would not see the files";
                return Err(
                    RpcError::new(ErrorKind::Detached, message).with_hint("open the chooser again")
                );
            }
        }
        if let Some(misfit) = files.iter().find(|file| file.is_folder != kind.takes_folder) {
            let wanted = if kind.takes_folder { "a folder" } else { "files, not folders" };
            let message = format!("Cannot upload {}: this chooser takes {wanted}", misfit.path);
            return Err(RpcError::new(ErrorKind::File, message));
        }
        Ok(input)
    }

    /// In a locale that is not UTF-8, Chrome silently drops a path that is not ASCII. The page may
    /// clear its own input at once, so a spare one is tried first.
    async fn takes_paths(&self, files: &[LocalFile]) -> Result<bool> {
        if files.iter().all(|file| file.path.is_ascii()) {
            return Ok(true);
        }
        let making = CallFunctionOn {
            object_id: self.object.clone(),
            return_by_value: None,
            ..Script::SPARE_INPUT.call([])
        };
        let made = self.lease.backend.send(&self.target, making);
        let object = self.lease.supervise(Timeout::default(), made).await?.result.object_id;
        let spare = Self { lease: self.lease, target: self.target.clone(), object };
        spare.set_paths(files).await?;
        let kind = InputKind::deserialize(spare.call(Script::DESCRIBE_INPUT, []).await?);
        let has_all = kind.is_ok_and(|kind| kind.file_count == files.len());
        match beyond_relay(files).filter(|_| !has_all) {
            None => Ok(has_all),
            Some((kind, what)) => Err(RpcError::new(
                kind,
                format!("Cannot upload {what} from a path that the browser's locale cannot spell"),
            )
            .with_hint("use a path in ASCII, or start the browser in a UTF-8 locale")),
        }
    }

    async fn set_paths(&self, files: &[LocalFile]) -> Result<()> {
        let files = files.iter().map(|file| file.path.clone()).collect();
        let setting =
            SetFileInputFiles { files, object_id: self.object.clone(), ..Default::default() };
        self.hand_over(self.lease.backend.send(&self.target, setting)).await
    }

    /// Builds the files in the page, for a browser that cannot read them.
    async fn set_contents(&self, call: CallId, files: &[LocalFile]) -> Result<()> {
        for (index, file) in files.iter().enumerate() {
            for offset in (0..file.size).step_by(FILE_PIECE_BYTES) {
                let reading = self.lease.backend.read_file(call, index, offset);
                let base64 = self.lease.supervise(Timeout::default(), reading).await?;
                self.call(Script::APPEND_FILE_PIECE, [index.into(), base64.into()]).await?;
            }
        }
        // The page has no business with this machine's paths.
        let described: Vec<_> =
            files.iter().map(|file| LocalFile { path: String::new(), ..file.clone() }).collect();
        self.hand_over(self.call(Script::DELIVER_FILES, [json!(described)])).await
    }

    /// The page's handler runs inside this step, so a dialog that it opens shows that the files arrived.
    async fn hand_over<T>(&self, step: impl Future<Output = Result<T>>) -> Result<()> {
        let dialog =
            self.lease.backend.until(|state| state.dialog(self.target.tab).map(|_| Ok(())));
        self.lease.supervise(Timeout::default(), race(async { step.await.map(drop) }, dialog)).await
    }

    async fn call(
        &self,
        script: Script<'_>,
        arguments: impl IntoIterator<Item = Value>,
    ) -> Result<Value> {
        let call = CallFunctionOn { object_id: self.object.clone(), ..script.call(arguments) };
        self.lease
            .supervise(Timeout::default(), self.lease.backend.call_script(&self.target, call))
            .await
    }
}

/// What of an upload cannot be sent as bytes, in place of paths.
pub fn beyond_relay(files: &[LocalFile]) -> Option<(ErrorKind, String)> {
    if files.iter().any(|file| file.is_folder) {
        return Some((ErrorKind::Unsupported, "a folder".to_owned()));
    }
    let size = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
    let limit = MAX_RELAYED_UPLOAD_BYTES / MIB as u64;
    (size > MAX_RELAYED_UPLOAD_BYTES)
        .then(|| (ErrorKind::LimitExceeded, format!("more than {limit} MiB")))
}
