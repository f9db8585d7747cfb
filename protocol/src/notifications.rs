//! What the server sends without being asked.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::methods::wire;
use crate::{CdpSessionId, DownloadId, TabId};

/// Ties a notification's parameters to its name.
pub trait Notify: Serialize {
    /// The `method` on the wire.
    const NAME: &'static str;
}

/// An event of an attached tab. `P` is the form of its payload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "page", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CdpEvent<P = Value> {
    /// Where it happened.
    pub source: EventSource,
    /// The CDP event's name.
    pub method: String,
    /// The CDP event's parameters.
    pub params: P,
}

impl<P> CdpEvent<P> {
    /// An event from a tab, or from one of its child sessions.
    pub fn new(tab_id: TabId, session_id: Option<CdpSessionId>, method: String, params: P) -> Self {
        Self { source: EventSource { tab_id, session_id }, method, params }
    }
}

impl<P: Serialize> Notify for CdpEvent<P> {
    const NAME: &'static str = "onCDPEvent";
}

wire! {
    /// Where a [`CdpEvent`] happened.
    EventSource {
        /// The tab.
        pub tab_id: TabId,
        /// The child session, such as a cross-site frame.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub session_id: Option<CdpSessionId>,
    }

    /// A download of one of the session's tabs has changed.
    DownloadChange {
        /// The download.
        pub id: DownloadId,
        /// Its absolute path, once Chrome has chosen one.
        pub filename: String,
        /// Its URL, after redirects.
        pub url: String,
        /// How far it is.
        pub status: DownloadStatus,
    }
}

impl Notify for DownloadChange {
    const NAME: &'static str = "onDownloadChange";
}

/// How far a download is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "page", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum DownloadStatus {
    /// It has just begun.
    Started,
    /// It goes on.
    InProgress,
    /// The file is whole.
    Complete,
    /// It broke off.
    Failed,
    /// The user stopped it.
    Canceled,
}

wire! {
    /// The extension is alive. It needs no answer.
    Heartbeat {
        /// The time, in ISO 8601.
        pub at: String,
    }
}

impl Notify for Heartbeat {
    const NAME: &'static str = "heartbeat";
}

wire! {
    /// The connection read too slowly, and lost its oldest notifications.
    EventsDropped {
        /// How many were lost since the last such notice.
        pub count: u64,
    }
}

impl Notify for EventsDropped {
    const NAME: &'static str = "onEventsDropped";
}

wire! {
    /// How far one of the session's `extract` calls is. It comes at most once a second.
    Progress {
        /// The rows so far.
        pub count: u32,
        /// How many the page says that there are.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub total: Option<u32>,
    }
}

impl Notify for Progress {
    const NAME: &'static str = "onProgress";
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let total = self.total.map(|total| format!(" of {total}")).unwrap_or_default();
        write!(formatter, "{}{total} rows", self.count)
    }
}

wire! {
    /// The user has pointed at an element in the side panel.
    UserNote {
        /// The user's own words, which may be none.
        pub note: String,
        /// The element's tab.
        pub tab_id: TabId,
        /// The element's ref.
        pub r#ref: String,
        /// The element as a line of a snapshot. Its quoted text is the page's.
        pub element: String,
    }
}

impl UserNote {
    /// The field of a tool's result that lists the notes since the last result.
    pub const RESULT_FIELD: &str = "userNotes";
}

impl Notify for UserNote {
    const NAME: &'static str = "onUserNote";
}

impl std::fmt::Display for UserNote {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the user points at {} in tab {}", self.element, self.tab_id)?;
        match self.note.as_str() {
            "" => Ok(()),
            note => write!(formatter, ", and says: {note}"),
        }
    }
}
