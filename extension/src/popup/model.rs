//! What the worker and the popup say to each other.

use serde::{Deserialize, Serialize};
use tabwire_protocol::policy::{Edit, LoadedPolicy, WriteLevel};
use tabwire_protocol::{SessionId, TabId};

use tabwire_backend::state::holds::Hold;
use tabwire_backend::state::questions::{Answer, Question, QuestionId};
use tabwire_backend::state::recent::Action;
use tabwire_backend::state::writes::Stopped;

/// What the worker tells the popup.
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
    pub tabs: Vec<Tab>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub id: TabId,
    pub title: String,
    pub url: String,
    pub is_claimed: bool,
    pub is_taken_over: bool,
}

/// What the popup tells the worker.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    PauseAll(bool),
    Hold(SessionId, Option<Hold>),
    /// Shares the tab in front with this session, or else with whichever claims it.
    Share(Option<SessionId>),
    Unshare,
    Show(TabId),
    HandBack(TabId),
    Answer(QuestionId, Answer),
    /// The same, with the level that the user chose for a model on that site.
    AnswerWithLevel(QuestionId, Answer, WriteLevel),
    Edit(Edit),
}
