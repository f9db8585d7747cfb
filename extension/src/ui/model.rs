//! What the worker and its pages, the popup and the side panel, say to each other.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabwire_protocol::link::HostRequest;
use tabwire_protocol::policy::{Edit, LoadedPolicy, Pattern, WriteLevel};
use tabwire_protocol::{RpcError, SessionId, TabId};

use tabwire_backend::state::holds::Hold;
use tabwire_backend::state::questions::{Answer, Question, QuestionId};
use tabwire_backend::state::recent::Step;
use tabwire_backend::state::writes::Stopped;

/// What the worker tells each page, whenever it changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub link: LinkStatus,
    pub is_paused: bool,
    /// Each with the name of its session.
    pub questions: Vec<(Question, String)>,
    pub sessions: Vec<Session>,
    /// `None` until a host has sent it.
    pub policy: Option<LoadedPolicy>,
    /// The title of the tab that waits for an agent to claim it.
    pub offered: Option<String>,
    /// The writes that no action caused.
    pub stopped: Vec<Stopped>,
    /// Why the user's last request failed.
    pub complaint: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum LinkStatus {
    #[default]
    Connecting,
    Connected,
    /// With the cause and its fix.
    Broken(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    pub name: String,
    pub hold: Option<Hold>,
    pub is_connected: bool,
    pub is_read_only: bool,
    pub tabs: Vec<Tab>,
    /// The tab that it last worked in.
    pub current: Option<TabId>,
    /// The newest first.
    pub steps: Vec<Step>,
    /// Whether it can act on a ref.
    pub uses_tools: bool,
    /// The sites that the user has allowed for this session alone.
    pub sites: Vec<(Pattern, WriteLevel)>,
}

impl Session {
    pub fn current_tab(&self) -> Option<&Tab> {
        self.tabs.iter().find(|tab| Some(tab.id) == self.current)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub id: TabId,
    pub title: String,
    pub url: String,
    pub is_claimed: bool,
    pub is_taken_over: bool,
    /// Whether pictures of it are coming.
    pub is_live: bool,
}

/// What else the worker tells a side panel.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToPanel {
    /// In Base64.
    Picture(TabId, String),
    /// The outcome of the [`Request::CallHost`] with this id.
    Reply(String, Result<Value, RpcError>),
}

/// What a page tells the worker.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    PauseAll(bool),
    Hold(SessionId, Option<Hold>),
    /// Shares the tab in front with this session, or else with whichever claims it.
    Share(Option<SessionId>),
    Unshare,
    Show(TabId),
    /// Pauses the tab's session, and shows the tab.
    TakeOver(TabId),
    HandBack(TabId),
    Answer(QuestionId, Answer),
    /// The same, with the level that the user chose for a model on that site.
    AnswerWithLevel(QuestionId, Answer, WriteLevel),
    Edit(Edit),
    RevokeSite(SessionId, Pattern),
    WatchPictures(bool),
    CallHost(HostRequest),
}
