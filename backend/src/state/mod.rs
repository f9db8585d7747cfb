//! What the back end knows, as plain data. Time is an argument, and nothing here calls a browser.

pub mod activity;
pub mod attachment;
pub mod choosers;
pub mod console;
pub mod downloads;
mod durable;
pub mod exposure;
pub mod holds;
pub mod interception;
pub mod known;
pub mod limits;
pub mod pages;
mod permissions;
pub mod presence;
pub mod questions;
pub mod recent;
mod restrictions;
pub mod sessions;
pub mod strip;
pub mod writes;

use std::collections::{HashSet, VecDeque};
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use tabwire_protocol::{SessionId, TabId};

use self::attachment::{Attachment, Dialog};
pub use self::durable::Durable;
use self::sessions::OwnedTab;
use crate::CdpTarget;
use crate::calls::Calls;
use crate::policy::Access;

/// Milliseconds since 1970.
pub type Millis = f64;

/// Chrome's id for a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WindowId(pub i32);

/// Chrome's id for a tab group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GroupId(pub i32);

pub struct State<S> {
    pub durable: Tracked<Durable>,
    pub activity: activity::Activity,
    pub pages: pages::Pages,
    pub presence: presence::Presence,
    pub questions: questions::Questions,
    pub recent: recent::Recent,
    pub writes: writes::Writes,
    /// What only the browser's own code knows.
    pub browser: S,
    pub(crate) calls: Calls,
    /// The tabs in which a call waits for a file chooser.
    pub(crate) chooser_waits: HashSet<TabId>,
}

/// A value that notes each mutable borrow, so that no change can go unsaved.
#[derive(Default)]
pub struct Tracked<T> {
    value: T,
    is_changed: bool,
}

impl<S> State<S> {
    pub(crate) fn new(browser: S, now: Millis) -> Self {
        Self {
            durable: Tracked::default(),
            activity: activity::Activity::new(now),
            pages: Default::default(),
            presence: Default::default(),
            questions: Default::default(),
            recent: Default::default(),
            writes: Default::default(),
            browser,
            calls: Calls::default(),
            chooser_waits: HashSet::new(),
        }
    }

    /// The tab's record, if a session has it.
    pub fn tab(&self, tab: TabId) -> Option<&OwnedTab> {
        self.durable.sessions.tab(tab)
    }

    pub fn owner(&self, tab: TabId) -> Option<SessionId> {
        self.tab(tab).map(|owned| owned.session.clone())
    }

    /// Whether a session has the tab, and has not handed it off.
    pub fn is_driven(&self, tab: TabId) -> bool {
        self.tab(tab).is_some_and(|owned| !owned.is_handed_off)
    }

    pub fn is_taken_over(&self, tab: TabId) -> bool {
        self.tab(tab).is_some_and(|owned| owned.is_taken_over)
    }

    pub fn is_model(&self, session: &SessionId) -> bool {
        self.durable.limits.is_model(session)
    }

    pub fn is_models_tab(&self, tab: TabId) -> bool {
        self.tab(tab).is_some_and(|owned| self.is_model(&owned.session))
    }

    pub fn access(&self, session: &SessionId) -> Access<'_> {
        self.durable.limits.access(session)
    }

    pub fn attachment(&self, tab: TabId) -> Option<&Attachment> {
        self.durable.attachments.get(&tab)
    }

    pub fn dialog(&self, tab: TabId) -> Option<&Dialog> {
        self.attachment(tab)?.dialog.as_ref()
    }

    /// The tab's own CDP session and then those of its cross-site frames, if it is attached.
    pub fn cdp_targets(&self, tab: TabId) -> Vec<CdpTarget> {
        self.attachment(tab).map(|attachment| attachment.targets(tab)).unwrap_or_default()
    }

    /// Whether a client has given the tab input since the user last did, and only just.
    pub fn has_client_acted_last(&self, tab: TabId, now: Millis) -> bool {
        let users = self.presence.last_input(tab);
        self.activity.has_gesture(tab, now)
            && users.is_none_or(|at| self.activity.time_since_gesture(tab, now) < now - at)
    }
}

impl<T> Tracked<T> {
    pub(crate) fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.is_changed)
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Tracked<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.is_changed = true;
        &mut self.value
    }
}

/// Appends `item`, dropping the oldest once there are `limit`.
pub fn push_bounded<T>(queue: &mut VecDeque<T>, limit: usize, item: T) {
    if queue.len() >= limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
