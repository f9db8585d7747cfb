//! When tabs and sessions were last in use, and so when they may rest.

use std::collections::{HashMap, HashSet};

use tabwire_protocol::{SessionId, TabId};

use super::Millis;
use super::attachment::Wakefulness;

/// A page may act on a click for five seconds, such as by opening a file chooser or a popup.
const GESTURE_LIFETIME: Millis = 5_000.0;
const DOZE_AFTER: Millis = GESTURE_LIFETIME + 500.0;

/// A page that never stops loading still dozes off.
const LONGEST_LOAD: Millis = 30_000.0;

/// Long enough for a model to think: the page notices this, and may close its menus.
const SLEEP_AFTER: Millis = 60_000.0;

#[derive(Debug, Default)]
pub struct Activity {
    /// What nothing is known about counts as last used then.
    since: Millis,
    tabs: HashMap<TabId, TabUse>,
    /// How many calls are at work in each tab that has any.
    calls: HashMap<TabId, u32>,
    sessions: HashMap<SessionId, Millis>,
    connected: HashSet<SessionId>,
}

#[derive(Debug, Default)]
struct TabUse {
    last_call: Millis,
    last_action: Millis,
    last_gesture: Millis,
    is_loading: bool,
    last_load: Millis,
}

impl Activity {
    pub fn new(now: Millis) -> Self {
        Self { since: now, ..Self::default() }
    }

    pub fn begin_call(&mut self, tab: TabId) {
        *self.calls.entry(tab).or_default() += 1;
    }

    pub fn end_call(&mut self, tab: TabId, now: Millis) {
        self.tabs.entry(tab).or_default().last_call = now;
        match self.calls.get_mut(&tab) {
            Some(calls @ 2..) => *calls -= 1,
            _ => _ = self.calls.remove(&tab),
        }
    }

    pub fn busy_tabs(&self) -> impl Iterator<Item = TabId> {
        self.calls.keys().copied()
    }

    /// A client has sent something that can make the page act.
    pub fn note_action(&mut self, tab: TabId, now: Millis) {
        self.tabs.entry(tab).or_default().last_action = now;
    }

    /// Whether what the page does now may come from a client, and not from the user.
    pub fn was_acted_on(&self, tab: TabId, now: Millis) -> bool {
        self.tabs.get(&tab).is_some_and(|tab| now - tab.last_action < GESTURE_LIFETIME)
    }

    /// A client has sent input, or something else that a page takes for the user's doing.
    pub fn note_gesture(&mut self, tab: TabId, now: Millis) {
        let tab = self.tabs.entry(tab).or_default();
        (tab.last_action, tab.last_gesture) = (now, now);
    }

    pub fn time_since_gesture(&self, tab: TabId, now: Millis) -> Millis {
        self.tabs.get(&tab).map_or(Millis::INFINITY, |tab| now - tab.last_gesture)
    }

    /// Whether a client's gesture can still make the page open something.
    pub fn has_gesture(&self, tab: TabId, now: Millis) -> bool {
        self.time_since_gesture(tab, now) < DOZE_AFTER
    }

    /// When a call was last at work in the tab.
    pub fn last_call(&self, tab: TabId) -> Millis {
        let last = self.tabs.get(&tab).map_or(0.0, |tab| tab.last_call);
        if self.has_call(tab) { Millis::INFINITY } else { last }
    }

    pub fn has_call(&self, tab: TabId) -> bool {
        self.calls.contains_key(&tab)
    }

    pub fn set_loading(&mut self, tab: TabId, is_loading: bool, now: Millis) {
        let tab = self.tabs.entry(tab).or_default();
        (tab.is_loading, tab.last_load) = (is_loading, now);
    }

    /// How deeply the tab may rest by now, if at all.
    pub fn rest_due(&self, tab: TabId, now: Millis) -> Option<Wakefulness> {
        let (unknown, is_busy) = (TabUse::default(), self.has_call(tab));
        let tab = self.tabs.get(&tab).unwrap_or(&unknown);
        let quiet = now - tab.last_call.max(self.since);
        let has_settled = !tab.is_loading && now - tab.last_load >= DOZE_AFTER;
        match quiet {
            _ if is_busy => None,
            SLEEP_AFTER.. => Some(Wakefulness::Asleep),
            LONGEST_LOAD.. => Some(Wakefulness::Dozing),
            DOZE_AFTER.. if has_settled => Some(Wakefulness::Dozing),
            _ => None,
        }
    }

    pub fn set_connected(&mut self, session: SessionId, is_connected: bool, now: Millis) {
        self.sessions.insert(session.clone(), now);
        if is_connected {
            self.connected.insert(session);
        } else {
            self.connected.remove(&session);
        }
    }

    pub fn disconnect_all(&mut self, now: Millis) {
        self.sessions.extend(self.connected.drain().map(|session| (session, now)));
    }

    pub fn is_connected(&self, session: &SessionId) -> bool {
        self.connected.contains(session)
    }

    /// How long the session has had no connection.
    pub fn idle_time(&self, session: &SessionId, now: Millis) -> Millis {
        let last_seen = self.sessions.get(session).copied().unwrap_or(self.since);
        if self.is_connected(session) { 0.0 } else { (now - last_seen).max(0.0) }
    }

    pub fn may_detach(&self, session: &SessionId, tab: TabId, now: Millis) -> bool {
        self.idle_time(session, now) >= SLEEP_AFTER && self.rest_due(tab, now).is_some()
    }

    /// Forgets the tabs and sessions that no longer exist.
    pub fn retain(&mut self, tab: impl Fn(TabId) -> bool, session: impl Fn(&SessionId) -> bool) {
        self.tabs.retain(|id, _| self.calls.contains_key(id) || tab(*id));
        self.sessions.retain(|id, _| session(id));
    }
}
