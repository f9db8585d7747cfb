//! Why a tool could not do its work.

use serde::Deserialize;
use tabwire_protocol::cdp::CdpError;
use tabwire_protocol::page::{Failure, Node, Source};
use tabwire_protocol::{ErrorKind, RpcError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", plain_message(.0))]
    Rpc(#[from] RpcError),
    /// The document that a step ran in was replaced meanwhile.
    #[error("the page was replaced meanwhile")]
    Gone,
    #[error("the page's {0} dialog is open")]
    DialogOpen(String),
    #[error("{message}")]
    Refused { obstacle: Obstacle, message: String, cover: Option<Node> },
}

/// What stood in the way. Its word is `failure.kind`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Obstacle {
    NotFound,
    Stale,
    Hidden,
    Disabled,
    Moving,
    Covered,
    OffScreen,
    ReadOnly,
    Unfocused,
    WrongElement,
    BadSelector,
    BadValue,
    NoOption,
    Rejected,
    Unconfirmed,
    SilentFrame,
    Ambiguous,
    NoDialog,
    Secret,
    Navigation,
    LoginRequired,
    Timeout,
    Failed,
}

impl Obstacle {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error::Refused { obstacle: self, message: message.into(), cover: None }
    }

    fn advice(self) -> (Source, &'static str) {
        use Source::{App, Tabwire, Unknown};
        match self {
            Self::NotFound => (Unknown, "use snapshot or find to see what is there"),
            Self::Stale => (App, "take a new snapshot, and use a ref from it"),
            Self::Hidden => (App, "open or hover over what holds it first"),
            Self::Disabled => (App, "do first what the page requires"),
            Self::Moving => (App, "wait until it is still, or click with force"),
            Self::Covered => (App, "close or answer what covers it first"),
            Self::OffScreen => (App, "open what holds it first"),
            Self::ReadOnly => (App, "the page sets it; look for a picker or an edit button"),
            Self::Unfocused => (App, "click it first, or close what holds the focus"),
            Self::WrongElement => (Tabwire, "use the tool that fits the element"),
            Self::BadSelector => {
                (Tabwire, "use CSS, role=button[name=\"Save\"], text=Save or xpath=…")
            }
            Self::BadValue | Self::NoOption => (Tabwire, "give a value that it takes"),
            Self::Rejected => (App, "look at what the page says, and at the format that it wants"),
            Self::Unconfirmed => (Unknown, "look at the page before you try again"),
            Self::SilentFrame => (App, "try again, or give a longer timeoutMs"),
            Self::Ambiguous => (Tabwire, "use one of the refs, or end the selector with >> nth=0"),
            Self::NoDialog => (Tabwire, "an action's result lists the dialog that it opened"),
            Self::Secret => (Tabwire, "only the user can give a secret, or another site for one"),
            Self::Navigation => (Unknown, "check the URL and the network"),
            Self::LoginRequired => {
                (App, "give the session httpCredentials, or use ask_user so that the user signs in")
            }
            Self::Timeout => (Unknown, "look at the page, or give a longer timeoutMs"),
            Self::Failed => (Unknown, "take a new snapshot, and try again"),
        }
    }
}

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        RpcError::invalid_params(message).into()
    }

    pub fn is(&self, wanted: Obstacle) -> bool {
        matches!(self, Self::Refused { obstacle, .. } if *obstacle == wanted)
    }

    pub fn is_kind(&self, kind: ErrorKind) -> bool {
        matches!(self, Self::Rpc(error) if error.kind() == kind)
    }

    /// Whether a retry may succeed.
    pub fn is_retryable(&self) -> bool {
        use Obstacle::{Covered, Disabled, Hidden, Moving, NotFound, OffScreen, SilentFrame};
        matches!(self, Self::Gone)
            || [NotFound, Hidden, Disabled, Moving, Covered, OffScreen, SilentFrame]
                .iter()
                .any(|kind| self.is(*kind))
    }

    /// Whether the call itself was wrong or not allowed, which even an action answers with an error.
    pub fn is_rpc_error(&self) -> bool {
        use ErrorKind::{
            InvalidParams, LimitExceeded, NotInSession, OutcomeUnknown, Paused, Stopped,
            VersionMismatch,
        };
        [
            InvalidParams,
            LimitExceeded,
            NotInSession,
            OutcomeUnknown,
            Paused,
            Stopped,
            VersionMismatch,
        ]
        .iter()
        .any(|kind| self.is_kind(*kind))
    }

    pub fn failure(&self) -> Failure {
        let (source, kind, hint) = match self {
            Self::Rpc(error) => {
                let hint = match error.kind() {
                    ErrorKind::TabCrashed => "reload or navigate brings it back",
                    ErrorKind::PageRestricted => "navigate leaves it",
                    _ => error.hint().unwrap_or(Obstacle::Unconfirmed.advice().1),
                };
                let is_refusal = matches!(error.kind(), ErrorKind::Blocked | ErrorKind::TakenOver);
                (
                    if is_refusal { Source::Tabwire } else { Source::Unknown },
                    error.kind().to_string(),
                    hint,
                )
            }
            Self::Gone => (Source::App, Obstacle::Stale.to_string(), Obstacle::Stale.advice().1),
            Self::DialogOpen(_) => {
                (Source::App, ErrorKind::DialogOpen.to_string(), "answer it with handle_dialog")
            }
            Self::Refused { obstacle, .. } => {
                (obstacle.advice().0, obstacle.to_string(), obstacle.advice().1)
            }
        };
        let covered_by = if let Self::Refused { cover, .. } = self { cover.clone() } else { None };
        Failure { source, kind, hint: hint.to_owned(), covered_by }
    }

    /// For a result that has no `failure`.
    pub fn with_advice(&self) -> String {
        format!("{self}; {}", self.failure().hint)
    }

    /// For a tool that has no `ok` to report it in.
    pub fn into_rpc(self, tool: &str) -> RpcError {
        let kind = match self {
            Self::Rpc(error) => return error,
            Self::DialogOpen(_) => ErrorKind::DialogOpen,
            Self::Gone | Self::Refused { obstacle: Obstacle::Stale, .. } => ErrorKind::Stale,
            Self::Refused { obstacle: Obstacle::BadSelector | Obstacle::BadValue, .. } => {
                ErrorKind::InvalidParams
            }
            Self::Refused { obstacle: Obstacle::NotFound | Obstacle::Hidden, .. } => {
                ErrorKind::NotFound
            }
            Self::Refused { obstacle: Obstacle::Timeout | Obstacle::SilentFrame, .. } => {
                ErrorKind::Timeout
            }
            Self::Refused { .. } => ErrorKind::Browser,
        };
        RpcError::new(kind, format!("{tool} failed: {self}")).with_hint(self.failure().hint)
    }
}

/// Chrome wraps the message of a CDP error in JSON.
fn plain_message(error: &RpcError) -> String {
    CdpError::of(error).map_or_else(|| error.message().to_owned(), |error| error.message)
}

/// Checks a number against its stated range.
pub fn within(
    name: &str,
    given: Option<u32>,
    usual: u32,
    range: std::ops::RangeInclusive<u32>,
) -> Result<u32> {
    let value = given.unwrap_or(usual);
    if range.contains(&value) {
        return Ok(value);
    }
    Err(Error::invalid(format!("{name} must be from {} to {}", range.start(), range.end())))
}

/// Refuses a text past its stated length, before any work is done on it.
pub fn at_most(name: &str, text: &str, limit: usize) -> Result<()> {
    if text.len() <= limit {
        return Ok(());
    }
    let message = format!("{name} is longer than the limit of {limit} bytes");
    Err(RpcError::new(ErrorKind::LimitExceeded, message).into())
}
