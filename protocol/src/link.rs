//! The private language of the host and the extension.
//!
//! A native message is a JSON array of items, so that all that is ready together travels together.
//! An item is an object with one key, its kind. Each side skips the kinds that it does not know.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chunk::Chunk;
use crate::policy::{Edit, LoadedPolicy, Outcome};
use crate::steps::StepReport;
use crate::{CallId, InstanceId, RpcError, SessionId, TabId};

/// Raised only when a change leaves older peers unable to work. [`Hello`] and [`Welcome`] keep
/// their shape for ever, so that any two releases can tell that they differ.
pub const LINK_VERSION: u32 = 1;

/// The most bytes of a file that one [`FilePiece`] carries.
pub const FILE_PIECE_BYTES: usize = 512 * 1024;

/// An item from the host. `P` is the form of an opaque payload.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToExtension<P> {
    /// The answer to [`Hello`].
    Welcome(Welcome),
    /// The host cannot work, for this reason, and exits.
    Fatal(String),
    /// A client's call, already validated.
    Call(Call<P>),
    /// A piece of an item that is too large for a frame.
    Chunk(Chunk<P>),
    /// The client of this call has left, so nothing may be handed out to it.
    Cancel(CallId),
    /// A session got its first connection, or lost its last.
    Presence {
        /// The session.
        session: SessionId,
        /// Whether any connection has named it.
        connected: bool,
    },
    /// The answer to [`ToHost::ReadFile`].
    FilePiece(FilePiece),
    /// The user's policy. It comes before the first call, and again whenever it changes.
    Policy(LoadedPolicy),
    /// Why a [`ToHost::EditPolicy`] was not carried out.
    EditFailed(String),
    /// The answer to [`ToHost::Mask`], with its id.
    Masked(String, Vec<String>),
    /// A tool of the agent loop has begun, found its target or ended, for the user to see.
    Step(SessionId, StepReport),
    /// The answer to the [`HostRequest`] with this id.
    Reply(String, Result<Value, RpcError>),
}

/// An item from the extension. `P` is the form of an opaque payload.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToHost<P> {
    /// The first item on a port.
    Hello(Hello),
    /// A call succeeded.
    Result(CallId, P),
    /// A piece of the JSON text of a large result. Two results' pieces are never mixed.
    Chunk(Chunk<P>),
    /// A call failed.
    Error(CallId, RpcError),
    /// A notification for the connections of one session, or else for all.
    Event {
        /// Whose it is.
        session: Option<SessionId>,
        /// The notification's name.
        method: String,
        /// Its parameters.
        params: P,
    },
    /// Asks for part of a file that a call in flight has named.
    ReadFile {
        /// That call.
        call: CallId,
        /// An index into its [`Call::files`].
        file: usize,
        /// The first byte wanted.
        offset: u64,
    },
    /// The user has changed the policy in the popup.
    EditPolicy(Edit),
    /// Asks for texts without the session's secrets, which only the host knows.
    Mask {
        /// For the answer.
        id: String,
        /// Whose secrets.
        session: SessionId,
        /// What the user is about to be shown.
        texts: Vec<String>,
    },
    /// The side panel asks something of the host.
    Request(HostRequest),
    /// A session's tab shows another page.
    Site {
        /// The tab.
        tab: TabId,
        /// The page's origin, if it is of the web.
        site: Option<String>,
    },
    /// The policy or the user has decided something that no call's result may show.
    Verdict {
        /// Whom it concerns.
        session: SessionId,
        /// `navigation`, `frame`, `write`, or the name of a hook.
        action: String,
        /// The origin that it was about.
        site: Option<String>,
        /// What was decided.
        verdict: Outcome,
    },
}

/// A call of one of the methods in [`crate::panel`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostRequest {
    /// Random, since several panels may be open.
    pub id: String,
    /// The method's name.
    pub method: String,
    /// Its parameters.
    pub params: Value,
}

/// The extension introduces itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hello {
    /// Its [`LINK_VERSION`].
    pub link: u32,
    /// Its release.
    pub version: String,
    /// Its profile.
    pub instance_id: InstanceId,
}

/// The host introduces itself.
#[derive(Debug, Serialize, Deserialize)]
pub struct Welcome {
    /// Its [`LINK_VERSION`].
    pub link: u32,
    /// Its release.
    pub version: String,
}

/// A call on its way to the extension.
#[derive(Debug, Serialize, Deserialize)]
pub struct Call<P> {
    /// The id to answer under.
    pub id: CallId,
    /// The method's name.
    pub method: String,
    /// Absent for the methods that need none.
    pub session: Option<SessionId>,
    /// The client's parameters, untouched.
    pub params: P,
    /// The local files that the call names, which the host has found readable.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<LocalFile>,
    /// Whether the host makes it, as a part of a client's call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inner: bool,
}

/// A file to upload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LocalFile {
    /// Its absolute path.
    pub path: String,
    /// The last part of the path.
    pub name: String,
    /// Its media type, or nothing if its extension is unknown.
    pub mime_type: String,
    /// Its length in bytes.
    pub size: u64,
    /// When it last changed, in milliseconds since 1970.
    pub modified_ms: f64,
    /// Whether it is a folder.
    pub is_folder: bool,
}

/// Part of a file.
#[derive(Debug, Serialize, Deserialize)]
pub struct FilePiece {
    /// The call that asked.
    pub call: CallId,
    /// [`FILE_PIECE_BYTES`] bytes, or all that are left, as Base64.
    pub base64: Result<String, RpcError>,
}

/// Says which side to update, unless the two can work together.
pub fn mismatch(host: &Welcome, extension: &Hello) -> Option<String> {
    let remedy = match host.link.cmp(&extension.link) {
        std::cmp::Ordering::Equal => return None,
        std::cmp::Ordering::Greater => {
            "Update the extension: run `tabwire setup`, then reload it at chrome://extensions."
        }
        std::cmp::Ordering::Less => {
            "Update the host: install the newer tabwire and run `tabwire setup`."
        }
    };
    let (host, extension) = (&host.version, &extension.version);
    Some(format!("The tabwire host {host} cannot work with the extension {extension}. {remedy}"))
}
