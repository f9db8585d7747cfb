//! Which files a chooser can be given, and why not.

use serde::Deserialize;

use crate::limits::{MAX_RELAYED_UPLOAD_BYTES, MIB};
use crate::link::LocalFile;
use crate::{ChooserId, ErrorKind, RpcError};

/// `Page.fileChooserOpened`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    /// The frame that opened it.
    pub frame_id: String,
    /// The `<input>`. The File System Access pickers have none.
    pub backend_node_id: Option<i64>,
    mode: String,
}

impl Opened {
    /// Whether it takes several files.
    pub fn is_multiple(&self) -> bool {
        self.mode == "selectMultiple"
    }
}

/// What the page script `describeInput` says of a file input.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InputKind {
    /// Whether it takes a folder, and no files.
    pub takes_folder: bool,
    /// Whether it is in the page. If not, its events reach only its own [`Listeners`].
    pub is_connected: bool,
}

impl InputKind {
    /// Refuses a folder in place of files, and the reverse.
    pub fn require_fit(&self, files: &[LocalFile]) -> Result<(), RpcError> {
        let Some(misfit) = files.iter().find(|file| file.is_folder != self.takes_folder) else {
            return Ok(());
        };
        let wanted = if self.takes_folder { "a folder" } else { "files, not folders" };
        let message = format!("Cannot upload {}: this chooser takes {wanted}", misfit.path);
        Err(RpcError::new(ErrorKind::File, message))
    }
}

/// The answer to `DOMDebugger.getEventListeners`.
#[derive(Debug, Deserialize)]
pub struct Listeners {
    listeners: Vec<Listener>,
}

#[derive(Debug, Deserialize)]
struct Listener {
    r#type: String,
}

impl Listeners {
    /// Refuses an input that is not in the page, unless one of these would hear of its files.
    pub fn require_change(&self) -> Result<(), RpcError> {
        if self.listeners.iter().any(|listener| matches!(&*listener.r#type, "change" | "input")) {
            return Ok(());
        }
        let message = "The page has replaced the file input, and would not see the files";
        Err(RpcError::new(ErrorKind::Detached, message).with_hint("open the chooser again"))
    }
}

/// Refuses several files for a chooser of one.
pub fn require_count(files: &[LocalFile], is_multiple: bool) -> Result<(), RpcError> {
    if files.len() <= 1 || is_multiple {
        return Ok(());
    }
    Err(RpcError::invalid_params("File chooser does not accept multiple files")
        .with_hint("pass one path in files"))
}

/// What of an upload cannot be sent as bytes, in place of paths.
pub fn beyond_relay(files: &[LocalFile], is_folder: bool) -> Option<(ErrorKind, String)> {
    if is_folder {
        return Some((ErrorKind::Unsupported, "a folder".to_owned()));
    }
    let size = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
    let limit = MAX_RELAYED_UPLOAD_BYTES / MIB as u64;
    (size > MAX_RELAYED_UPLOAD_BYTES)
        .then(|| (ErrorKind::LimitExceeded, format!("more than {limit} MiB")))
}

/// Gives a wait for a chooser that ran out its remedy, unless a better one is known.
pub fn explain_wait(error: RpcError) -> RpcError {
    match error.kind() {
        ErrorKind::Timeout if error.hint().is_none() => {
            error.with_hint("the tab opened no file chooser; click a file input")
        }
        _ => error,
    }
}

/// For an id that is used up, or is another session's.
pub fn unknown_chooser(id: &ChooserId) -> RpcError {
    RpcError::invalid_params(format!("Unknown file chooser id \"{id}\""))
        .with_hint("an id works once, and not after its page is left; open the chooser again")
}

/// For a chooser whose cross-site frame is no longer attached.
pub fn frame_gone() -> RpcError {
    RpcError::new(ErrorKind::Detached, "The file chooser's frame has gone")
}
