//! The one error that crosses the wire.

use serde::{Deserialize, Serialize};

use crate::limits::{MAX_MESSAGE_BYTES, MIB};

/// The stable, machine-readable cause of an error: `data.kind` on the wire.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The frame is not UTF-8 JSON.
    ParseError,
    /// The frame is JSON, but no JSON-RPC request.
    InvalidRequest,
    /// There is no such method.
    MethodNotFound,
    /// A parameter is missing or wrong.
    InvalidParams,
    /// A stated size or count was exceeded.
    LimitExceeded,
    /// The tab does not exist, or no longer under that id.
    NoSuchTab,
    /// The tab or target belongs to the user or to another session.
    NotInSession,
    /// Chrome lets no extension work in this page.
    PageRestricted,
    /// The tab's renderer has crashed.
    TabCrashed,
    /// A dialog is open, so the page would not get the input.
    DialogOpen,
    /// The debugger is not attached, or was detached during the call.
    Detached,
    /// The user has paused the session or cancelled debugging, or has yet to answer `ask_user`.
    Paused,
    /// The deadline passed. The command may still take effect.
    Timeout,
    /// Chrome answered a CDP command with an error, which is in `message` as JSON text.
    Cdp,
    /// An extension API failed.
    Browser,
    /// A local file cannot be used.
    File,
    /// tabwire cannot do this.
    Unsupported,
    /// The host and the extension are of releases that do not fit. The message says which to update.
    VersionMismatch,
    /// The link broke after the call was sent: it may or may not have taken effect.
    OutcomeUnknown,
    /// A ref's node has gone, or now means something else.
    Stale,
    /// No element matches.
    NotFound,
    /// A rule on sites, writes, files or a model's rights forbids it. The message names the rule.
    Blocked,
    /// The user was asked, and said no.
    Declined,
    /// The user was asked, and did not answer in time.
    Unanswered,
    /// The user has stopped the session.
    Stopped,
    /// The user has taken the tab over, or is typing in it.
    TakenOver,
    /// A kind from a later release, or an error from a server that sends none.
    #[default]
    #[serde(other)]
    Other,
}

/// A JSON-RPC error object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}{}", data.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default())]
pub struct RpcError {
    code: i32,
    message: String,
    #[serde(default)]
    data: ErrorData,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct ErrorData {
    #[serde(default)]
    kind: ErrorKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

impl RpcError {
    /// An error with the JSON-RPC code that belongs to `kind`.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let code = match kind {
            ErrorKind::ParseError => -32700,
            ErrorKind::InvalidRequest => -32600,
            ErrorKind::MethodNotFound => -32601,
            ErrorKind::InvalidParams => -32602,
            _ => -32000,
        };
        Self { code, message: message.into(), data: ErrorData { kind, hint: None } }
    }

    /// Shorthand for [`ErrorKind::InvalidParams`].
    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidParams, message)
    }

    /// The error for a request or reply past the message limit.
    pub fn message_too_large() -> Self {
        let limit = MAX_MESSAGE_BYTES / MIB;
        let message = format!("Message exceeded maximum allowed size of {limit}MiB.");
        Self::new(ErrorKind::LimitExceeded, message).with_hint("send or fetch the data in parts")
    }

    /// The error for a call whose link broke before the reply came.
    pub fn outcome_unknown(cause: &str) -> Self {
        Self::new(ErrorKind::OutcomeUnknown, format!("{cause} during the call: outcome unknown."))
            .with_hint("the call was not sent again; check the tab's state before you repeat it")
    }

    /// Adds the remedy. It travels apart from the message, which existing scripts compare.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.data.hint = Some(hint.into());
        self
    }

    /// The JSON-RPC error code.
    pub fn code(&self) -> i32 {
        self.code
    }

    /// The stable cause.
    pub fn kind(&self) -> ErrorKind {
        self.data.kind
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it, where the message does not say.
    pub fn hint(&self) -> Option<&str> {
        self.data.hint.as_deref()
    }
}
