//! What sessions wait for the user to answer.

use serde::{Deserialize, Serialize};
use tabwire_protocol::policy::{Endpoint, Hook, Pattern, WriteField};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::Millis;

const MAX_PER_SESSION: usize = 8;
const MAX_IN_ALL: usize = 64;

/// A question outlasts its call by this much, so that a slow answer serves the next try.
const LIFETIME: Millis = 300_000.0;

/// Random, so that a popup's answer cannot land on a later worker's question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuestionId(pub String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    /// May the tab open this site?
    Visit(TabId, Pattern),
    /// May the session do this? The text says exactly what.
    Hook(Hook, String),
    /// The tab needs the user, for what the text says.
    Help(TabId, String),
    /// May the tab send this request?
    Write(TabId, Box<WriteQuestion>),
}

/// What is about to be sent. All of it is a page's text, with the secrets hidden.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WriteQuestion {
    /// Keeps two requests that look the same from sharing one answer.
    pub id: String,
    /// What caused it, such as `click "Send" in "New message"`.
    pub action: String,
    pub method: String,
    /// Without its query, which is among the fields.
    pub url: String,
    pub endpoint: Endpoint,
    pub fields: Vec<WriteField>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Once,
    Always,
    No,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: QuestionId,
    pub session: SessionId,
    pub subject: Subject,
    /// Whether it is asked only because the session is a model's. A yes then lasts for the session.
    pub is_for_model: bool,
}

#[derive(Debug)]
struct Entry {
    question: Question,
    answer: Option<Answer>,
    waiters: u32,
    last_awaited: Millis,
}

#[derive(Debug, Default)]
pub struct Questions(Vec<Entry>);

impl Questions {
    /// Joins the same question if it is there, and else adds this one. Each call needs a [`Self::leave`].
    pub fn join(&mut self, new: Question, now: Millis) -> Result<QuestionId, RpcError> {
        let is_same = |entry: &&mut Entry| {
            (&entry.question.session, &entry.question.subject) == (&new.session, &new.subject)
                && (entry.answer.is_none() || entry.waiters == 0)
        };
        if let Some(entry) = self.0.iter_mut().find(is_same) {
            entry.waiters += 1;
            return Ok(entry.question.id.clone());
        }
        let own = self.open().filter(|open| open.session == new.session).count();
        if own >= MAX_PER_SESSION || self.0.len() >= MAX_IN_ALL {
            let message = "Too many questions are waiting for the user already";
            return Err(RpcError::new(ErrorKind::LimitExceeded, message)
                .with_hint("ask the user to answer them in the tabwire popup"));
        }
        let id = new.id.clone();
        self.0.push(Entry { question: new, answer: None, waiters: 1, last_awaited: now });
        Ok(id)
    }

    pub fn leave(&mut self, id: &QuestionId, now: Millis) {
        self.0.retain_mut(|entry| {
            if entry.question.id != *id {
                return true;
            }
            (entry.waiters, entry.last_awaited) = (entry.waiters.saturating_sub(1), now);
            let is_for_now =
                matches!(entry.question.subject, Subject::Help(..) | Subject::Write(..));
            entry.waiters > 0 || (entry.answer.is_none() && !is_for_now)
        });
    }

    /// Records the first answer to a question, and returns that question.
    pub fn answer(&mut self, id: &QuestionId, answer: Answer) -> Option<Question> {
        let index =
            self.0.iter().position(|entry| entry.question.id == *id && entry.answer.is_none())?;
        let entry = self.0.get_mut(index)?;
        entry.answer = Some(answer);
        let question = entry.question.clone();
        // A visit's approval is kept as a grant. A hook's waits here for the call to be made again.
        let is_for_later = answer == Answer::Once && matches!(question.subject, Subject::Hook(..));
        if entry.waiters == 0 && !is_for_later {
            self.0.remove(index);
        }
        Some(question)
    }

    /// `None` while it is open, and `Some(None)` once it has been withdrawn.
    pub fn outcome(&self, id: &QuestionId) -> Option<Option<Answer>> {
        let entry = self.0.iter().find(|entry| entry.question.id == *id);
        entry.map_or(Some(None), |entry| entry.answer.map(Some))
    }

    pub fn open(&self) -> impl Iterator<Item = &Question> {
        self.0.iter().filter(|entry| entry.answer.is_none()).map(|entry| &entry.question)
    }

    /// Whether the session has left a tab to the user.
    pub fn awaits_help(&self, session: &SessionId) -> bool {
        self.open()
            .any(|open| open.session == *session && matches!(open.subject, Subject::Help(..)))
    }

    pub fn withdraw(&mut self, is_meant: impl Fn(&Question) -> bool) {
        self.0.retain(|entry| {
            entry.answer.is_some() && entry.waiters > 0 || !is_meant(&entry.question)
        });
    }

    pub fn expire(&mut self, now: Millis) {
        self.0.retain(|entry| entry.waiters > 0 || now - entry.last_awaited < LIFETIME);
    }
}

impl Question {
    /// Whether a yes comes with a level for the site's writes.
    pub fn offers_levels(&self) -> bool {
        self.is_for_model
            && matches!(self.subject, Subject::Visit(..) | Subject::Hook(Hook::Claim, _))
    }
}

impl Subject {
    pub fn tab(&self) -> Option<TabId> {
        match self {
            Self::Visit(tab, _) | Self::Help(tab, _) | Self::Write(tab, _) => Some(*tab),
            Self::Hook(..) => None,
        }
    }

    /// What it is about, after "to".
    pub fn purpose(&self) -> String {
        match self {
            Self::Visit(_, site) => format!("open {site}"),
            Self::Hook(Hook::Claim, _) => "work in one of their tabs".to_owned(),
            Self::Hook(Hook::History, _) => "read their history".to_owned(),
            Self::Hook(Hook::Clipboard, _) => "use their clipboard".to_owned(),
            Self::Hook(Hook::Upload, _) => "upload their files".to_owned(),
            Self::Help(tab, _) => format!("get their help in tab {tab}"),
            Self::Write(_, write) => format!("send {}", write.endpoint),
        }
    }
}
