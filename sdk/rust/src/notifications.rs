//! What the browser tells a client without being asked.

use serde_json::{Value, json};
use tabwire_protocol::json::{from_str_lossy, to_value};
use tabwire_protocol::notifications::{
    CdpEvent, DownloadChange, EventsDropped, Heartbeat, Notify, Progress, UserNote,
};
use tokio::sync::broadcast::{self, error::RecvError};

/// Only a relay sends this: it has reconnected to its host.
const RECONNECTED: &str = "relay.reconnected";

/// A message about the client's session.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Notification {
    /// An event of an attached tab.
    Cdp(CdpEvent),
    /// A download has changed.
    Download(DownloadChange),
    /// How far an `extract` call is.
    Progress(Progress),
    /// The user has pointed at an element in the side panel.
    UserNote(UserNote),
    /// The extension is alive.
    Heartbeat,
    /// This many notifications were lost because they were read too slowly.
    Dropped(u64),
    /// The connection broke and is back. Notifications in between were lost.
    Reconnected,
    /// One that this release does not know.
    Other {
        /// Its name.
        method: String,
        /// Its parameters.
        params: Value,
    },
}

impl Notification {
    pub(crate) fn parse(method: String, params: &str) -> Self {
        let known = match method.as_str() {
            CdpEvent::<Value>::NAME => from_str_lossy(params).map(Self::Cdp).ok(),
            DownloadChange::NAME => from_str_lossy(params).map(Self::Download).ok(),
            Progress::NAME => from_str_lossy(params).map(Self::Progress).ok(),
            UserNote::NAME => from_str_lossy(params).map(Self::UserNote).ok(),
            Heartbeat::NAME => Some(Self::Heartbeat),
            EventsDropped::NAME => {
                from_str_lossy(params).map(|lost: EventsDropped| Self::Dropped(lost.count)).ok()
            }
            RECONNECTED => Some(Self::Reconnected),
            _ => None,
        };
        known.unwrap_or_else(|| Self::Other {
            method,
            params: from_str_lossy(params).unwrap_or_default(),
        })
    }

    /// Its name and its parameters.
    pub(crate) fn into_wire(self) -> (String, Value) {
        let (name, params) = match self {
            Self::Cdp(event) => (CdpEvent::<Value>::NAME, to_value(&event)),
            Self::Download(change) => (DownloadChange::NAME, to_value(&change)),
            Self::Progress(progress) => (Progress::NAME, to_value(&progress)),
            Self::UserNote(note) => (UserNote::NAME, to_value(&note)),
            Self::Heartbeat => {
                (Heartbeat::NAME, to_value(&Heartbeat { at: jiff::Timestamp::now().to_string() }))
            }
            Self::Dropped(count) => (EventsDropped::NAME, to_value(&EventsDropped { count })),
            Self::Reconnected => (RECONNECTED, json!({})),
            Self::Other { method, params } => return (method, params),
        };
        (name.to_owned(), params)
    }
}

/// The notifications that have arrived since [`Client::notifications`](crate::Client::notifications).
#[derive(Debug)]
pub struct Notifications(pub(crate) broadcast::Receiver<Notification>);

impl Notifications {
    /// Waits for the next one. `None` means that the client has been dropped.
    pub async fn next(&mut self) -> Option<Notification> {
        match self.0.recv().await {
            Ok(notification) => Some(notification),
            Err(RecvError::Lagged(count)) => Some(Notification::Dropped(count)),
            Err(RecvError::Closed) => None,
        }
    }
}
