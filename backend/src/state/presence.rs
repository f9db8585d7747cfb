//! When the user is at work in a session's tab.
//!
//! A page cannot tell CDP's input from the user's: both are trusted. But we know what clients have
//! sent, so a key or a press that none of their commands accounts for is the user's.

use std::collections::{HashMap, VecDeque};

use serde::Deserialize;
use tabwire_protocol::TabId;

use super::{Millis, WindowId, push_bounded};

/// How long after their last key or click the user counts as typing.
pub const PAUSE: Millis = 2_000.0;

/// Chrome answers most input once the page has had it, but touches and gestures a little before.
const LATE_KEY: Millis = 250.0;
const LATE_GESTURE: Millis = 1_500.0;

/// The page's clock and ours are rounded apart.
const EARLY: Millis = 5.0;

/// A page that hangs gets its input when it is done, long after the call has ended.
const UNANSWERED: Millis = 120_000.0;

/// How long a page's report may be on its way.
const REPORT_TIME: Millis = 30_000.0;

/// Keys that were typed just before a change of tab are reported after it.
const LINGER: Millis = 1_000.0;

const MAX_SENT: usize = 8192;

/// What a page reports.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    Key,
    Press,
    /// Text that came with no key, as from dictation or a drop.
    Edit,
}

/// What a client's command makes a page report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    One(Input),
    Presses,
}

impl Expected {
    /// `kind` is the command's `type`.
    pub fn of(method: &str, kind: &str) -> Option<Self> {
        match (method.strip_prefix("Input.")?, kind) {
            ("dispatchKeyEvent", "keyDown" | "rawKeyDown") => Some(Self::One(Input::Key)),
            ("dispatchMouseEvent", "mousePressed") => Some(Self::One(Input::Press)),
            ("dispatchTouchEvent" | "emulateTouchFromMouseEvent", _) => Some(Self::Presses),
            (name, _) => name.starts_with("synthesize").then_some(Self::Presses),
        }
    }
}

#[derive(Debug)]
struct Sent {
    id: u64,
    expected: Expected,
    from: Millis,
    until: Millis,
}

#[derive(Debug, Default)]
pub struct Presence {
    /// The active tab of each window, whoever brought it there.
    active: HashMap<WindowId, TabId>,
    tabs: HashMap<TabId, TabPresence>,
}

#[derive(Debug, Default)]
pub struct TabPresence {
    /// Since when there has been no reason to watch it.
    unwanted_since: Option<Millis>,
    /// Whether our script in its pages reports input.
    pub is_watched: bool,
    /// How many times that script is on its way in.
    pub injections: u32,
    /// Whether the user has looked at a page whose input we cannot hear, such as a PDF's form.
    pub may_hold_input: bool,
    /// The user's latest input.
    pub last_input: Option<Millis>,
    /// When the script was told that a client acts, unless it has been told otherwise since.
    pub acting_since: Option<Millis>,
    sent: VecDeque<Sent>,
    sent_count: u64,
}

impl Presence {
    pub fn activate(&mut self, window: WindowId, tab: TabId) {
        self.active.retain(|_, other| *other != tab);
        self.active.insert(window, tab);
    }

    pub fn is_active(&self, tab: TabId) -> bool {
        self.active.values().any(|active| *active == tab)
    }

    pub fn get(&self, tab: TabId) -> Option<&TabPresence> {
        self.tabs.get(&tab)
    }

    pub fn of(&mut self, tab: TabId) -> &mut TabPresence {
        self.tabs.entry(tab).or_default()
    }

    pub fn last_input(&self, tab: TabId) -> Option<Millis> {
        self.get(tab)?.last_input
    }

    pub fn is_watched(&self, tab: TabId) -> bool {
        self.get(tab).is_some_and(|tab| tab.is_watched)
    }

    pub fn watched(&self) -> impl Iterator<Item = TabId> {
        self.tabs.iter().filter(|(_, tab)| tab.is_watched).map(|(id, _)| *id)
    }

    pub fn forget(&mut self, tab: TabId) {
        self.tabs.remove(&tab);
    }

    pub fn forget_closed(&mut self, tab: TabId) {
        self.active.retain(|_, other| *other != tab);
        self.forget(tab);
    }
}

impl TabPresence {
    /// Returns the new value of `is_watched`, if it has changed.
    pub fn want(&mut self, is_wanted: bool, now: Millis) -> Option<bool> {
        self.unwanted_since = (!is_wanted).then(|| self.unwanted_since.unwrap_or(now));
        let lingers = self.is_watched && self.unwanted_since.is_some_and(|at| now - at < LINGER);
        let is_watched = is_wanted || lingers;
        (std::mem::replace(&mut self.is_watched, is_watched) != is_watched).then_some(is_watched)
    }

    /// A client's command leaves now. Returns its number, for [`Self::note_answered`].
    pub fn note_sent(&mut self, expected: Expected, now: Millis) -> u64 {
        while self.sent.pop_front_if(|sent| now - sent.until > REPORT_TIME).is_some() {}
        self.sent_count += 1;
        let sent =
            Sent { id: self.sent_count, expected, from: now - EARLY, until: now + UNANSWERED };
        push_bounded(&mut self.sent, MAX_SENT, sent);
        self.sent_count
    }

    pub fn note_answered(&mut self, id: u64, now: Millis) {
        if let Some(sent) = self.sent.iter_mut().rfind(|sent| sent.id == id) {
            sent.until =
                now + if sent.expected == Expected::Presses { LATE_GESTURE } else { LATE_KEY };
        }
    }

    /// Whether a client's command accounts for what the page got at `at`. Each does so once.
    pub fn take_sent(&mut self, input: Input, at: Millis) -> bool {
        let is_due = |sent: &Sent| (sent.from..=sent.until).contains(&at);
        let is_same = |sent: &Sent| is_due(sent) && sent.expected == Expected::One(input);
        if let Some(index) = self.sent.iter().position(is_same) {
            return self.sent.remove(index).is_some();
        }
        input == Input::Press
            && self.sent.iter().any(|sent| is_due(sent) && sent.expected == Expected::Presses)
    }

    /// How much longer the user counts as typing.
    pub fn typing_left(&self, now: Millis) -> Option<Millis> {
        Some(PAUSE - (now - self.last_input?).max(0.0)).filter(|left| *left > 0.0)
    }
}

/// Whether a CDP command loads a page.
pub fn is_load(method: &str) -> bool {
    matches!(method, "Page.navigate" | "Page.reload" | "Page.navigateToHistoryEntry")
}

/// Whether a CDP command closes a tab, or replaces its page.
pub fn is_departure(method: &str) -> bool {
    is_load(method)
        || matches!(
            method,
            "Page.stopLoading"
                | "Page.close"
                | "Page.crash"
                | "Page.setDocumentContent"
                | "Page.resetNavigationHistory"
        )
}

/// Whether `webNavigation` describes a navigation that only the browser's own controls begin.
pub fn is_users_transition(kind: &str, qualifiers: &[String], has_client_gesture: bool) -> bool {
    let has = |wanted| qualifiers.iter().any(|qualifier| qualifier == wanted);
    // A move through the history repeats how its entry was first reached.
    if has("forward_back") {
        return !has_client_gesture;
    }
    kind != "reload" && (has("from_address_bar") || ["auto_bookmark", "generated"].contains(&kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: Expected = Expected::One(Input::Key);

    #[test]
    fn a_command_accounts_for_one_event_of_its_kind_and_time() {
        let mut tab = TabPresence::default();
        let id = tab.note_sent(KEY, 1000.0);
        tab.note_answered(id, 1020.0);
        assert!(!tab.take_sent(Input::Key, 900.0));
        assert!(!tab.take_sent(Input::Key, 2000.0));
        assert!(!tab.take_sent(Input::Press, 1010.0));
        assert!(tab.take_sent(Input::Key, 1010.0));
        assert!(!tab.take_sent(Input::Key, 1011.0));
    }

    #[test]
    fn a_hung_page_may_get_its_key_late_and_a_gesture_may_press_twice() {
        let mut tab = TabPresence::default();
        tab.note_sent(KEY, 0.0);
        tab.note_sent(Expected::of("Input.synthesizeTapGesture", "").unwrap(), 0.0);
        assert!(tab.take_sent(Input::Key, 40_000.0));
        assert!(tab.take_sent(Input::Press, 10.0) && tab.take_sent(Input::Press, 20.0));
        assert_eq!(Expected::of("Input.dispatchMouseEvent", "mouseMoved"), None);
    }

    #[test]
    fn a_tab_is_watched_a_little_longer_than_it_is_in_front() {
        let mut tab = TabPresence::default();
        let steps = [(false, 0.0), (true, 10.0), (false, 20.0), (false, 900.0), (false, 1100.0)];
        let changes = steps.map(|(is_wanted, now)| tab.want(is_wanted, now));
        assert_eq!(changes, [None, Some(true), None, None, Some(false)]);
    }

    #[test]
    fn only_the_browsers_own_controls_are_the_users() {
        let judge = |kind, qualifiers: &[&str], has_gesture| {
            let qualifiers: Vec<_> = qualifiers.iter().map(ToString::to_string).collect();
            is_users_transition(kind, &qualifiers, has_gesture)
        };
        assert!(judge("typed", &["from_address_bar"], true));
        assert!(judge("link", &["forward_back"], false));
        assert!(!judge("typed", &[], false));
        assert!(!judge("typed", &["forward_back", "from_address_bar"], true));
        assert!(!judge("reload", &["from_address_bar"], false));
    }
}
