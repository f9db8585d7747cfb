//! The protocol over a command's stdin and stdout, to reach the browser of another machine.
//!
//! The frames are those of the socket. Three more methods, which the relay answers itself, choose
//! the profile and move files.

mod dial;
mod files;
mod serve;
mod store;

use serde::{Deserialize, Serialize};

pub(crate) use self::dial::Relay;
pub(crate) use self::files::request_with_files;
pub use self::serve::serve;
use crate::{DownloadId, InstanceId, SessionId};

/// Raised when the relay's own methods change in a way that the other side cannot follow.
const VERSION: u32 = 1;

/// The most bytes of a file in one message.
const PIECE_BYTES: u64 = 1024 * 1024;

const OPEN: &str = "relay.open";
const WRITE: &str = "relay.write";
const READ: &str = "relay.read";

/// Chooses the profile, by the rules of the relay's machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Open {
    version: u32,
    session_id: SessionId,
    browser: Option<String>,
    profile: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opened {
    instance_id: Option<InstanceId>,
}

/// Adds a piece to a file that is to be uploaded. The result is its path beside the browser.
#[derive(Debug, Serialize, Deserialize)]
struct Write {
    /// A UUID that tells the file from others of its name.
    upload: String,
    name: String,
    offset: u64,
    base64: String,
}

/// Asks for a piece of one of the session's downloads. No other file can be read.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Read {
    download_id: DownloadId,
    offset: u64,
}

#[derive(Debug, Serialize, Deserialize)]
struct Piece {
    name: String,
    /// Of the whole file.
    size: u64,
    base64: String,
}
