//! The worker's one state: the back end's, and what only the extension knows.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gloo_timers::callback::Timeout;
use tabwire_backend::Backend;
use tabwire_backend::state::Millis;
use tabwire_backend::state::writes::WriteFilter;
use tabwire_protocol::chunk::Assembler;
use tabwire_protocol::link::ToHost;
use tabwire_protocol::{InstanceId, SessionId, TabId};
use web_sys::MessagePort;

use crate::chrome::Opaque;
use crate::chrome::runtime::Port;
use crate::state::focus::Focus;
use crate::state::handoffs::Handoffs;
use crate::state::rules::Scope;
use crate::time::Chrome;
use crate::ui::model::{LinkStatus, Status};

pub type State = tabwire_backend::state::State<Local>;

thread_local! {
    static BACKEND: &'static Backend<Chrome> = Backend::start(Chrome, Local::default());
}

pub fn backend() -> &'static Backend<Chrome> {
    BACKEND.with(|backend| *backend)
}

pub fn read<T>(look: impl FnOnce(&State) -> T) -> T {
    backend().read(look)
}

pub fn write<T>(change: impl FnOnce(&mut State) -> T) -> T {
    backend().write(change)
}

#[derive(Default)]
pub struct Local {
    pub instance: InstanceId,
    pub link: Link,
    pub outbox: Outbox,
    pub shown: Shown,
    pub pictures: Pictures,
    pub focus: Focus,
    pub handoffs: Handoffs,
    pub rules: AppliedRules,
    pub write_rules: AppliedWriteRules,
    /// The rules of gated tabs that are closing, each with the time until which it stays.
    pub closing_rules: Vec<(Millis, Scope, WriteFilter)>,
    /// The text that storage has of the durable state.
    pub saved: String,
    pub is_save_due: bool,
    /// When the profile's cookies and history were last read.
    pub surveyed_at: Option<Millis>,
    pub listens_for_cookies: bool,
    pub are_hosts_unsaved: bool,
    /// The tabs in which another extension has been seen. No other tab pays for the script.
    pub frame_guards: HashMap<TabId, FrameGuard>,
    pub opening: HashMap<TabId, Opening>,
    /// Those of them that wait on our page until the CDP endpoint's clients have set them up.
    pub paused_openings: BTreeSet<TabId>,
    /// Since when each tab has held a window back.
    pub held_windows: HashMap<TabId, Millis>,
    pub is_releasing_window: bool,
    /// What each session's pages last copied.
    pub copies: HashMap<SessionId, String>,
}

#[derive(Default)]
pub struct Link {
    pub failures: usize,
    pub assembler: Assembler<Opaque>,
    /// Why the host said that it would exit.
    pub fatal: Option<String>,
}

#[derive(Default)]
pub struct Outbox {
    pub port: Option<Port>,
    pub queue: Vec<ToHost<Opaque>>,
    pub hold: Option<Timeout>,
    pub is_scheduled: bool,
    /// A message to this runs a flush after the tasks that are already waiting. A timer would add
    /// a millisecond.
    pub next_task: Option<MessagePort>,
}

/// What the toolbar and the popups show.
#[derive(Default)]
pub struct Shown {
    pub link: LinkStatus,
    pub complaint: Option<String>,
    pub badge: Option<(String, &'static str)>,
    pub has_questions: bool,
    pub popups: Vec<Port>,
    pub sent: Option<Status>,
    /// The panel that waits for each reply of the host.
    pub callers: HashMap<String, Port>,
    /// The tabs whose sessions were paused by Take over, which Hand back undoes.
    pub paused_for: BTreeSet<TabId>,
}

#[derive(Default)]
pub struct Pictures {
    /// The side panels that can be seen.
    pub viewers: Vec<Port>,
    /// The last frame of each tab with a preview.
    pub last: HashMap<TabId, Opaque>,
    pub unsent: BTreeSet<TabId>,
}

#[derive(Default)]
pub struct AppliedRules {
    pub made_for: Option<DesiredRules>,
    pub count: Option<usize>,
    /// Grows each time that a new tab turns out to be the user's or a session's.
    pub known_tabs: u64,
    pub is_due: bool,
}

#[derive(Default)]
pub struct AppliedWriteRules {
    pub made_for: Option<Vec<(Scope, WriteFilter)>>,
    /// The same, but it stays until Chrome has taken the next.
    pub in_force: Vec<(Scope, WriteFilter)>,
    pub count: Option<usize>,
}

/// All that the request rules depend on.
#[derive(Default, PartialEq)]
pub struct DesiredRules {
    pub sessions: BTreeMap<SessionId, RuleScope>,
    pub revision: u64,
    pub known_tabs: u64,
}

#[derive(Default, PartialEq)]
pub struct RuleScope {
    pub tabs: Vec<TabId>,
    pub openers: BTreeSet<String>,
    /// Chrome cannot tell a popup of a page with no host from a tab that the user opens.
    pub has_hostless_opener: bool,
}

/// The script that holds other extensions' frames back.
#[derive(Clone, Copy, PartialEq)]
pub enum FrameGuard {
    InPlace,
    Resting,
    /// Chrome has ended the attachment, and the page has its frames back.
    Lost,
    Coming,
    /// It is on its way, and a document has come that it may miss.
    Outdated,
}

/// How far a tab is that we open for a link or a form.
#[derive(Clone, Debug, PartialEq)]
pub enum Opening {
    Blank,
    /// The request for our page waits under this id.
    Asked(String),
    Shown,
    /// Our page has loaded, and waits to be told to go on.
    Paused,
    Leaving,
    Arrived,
    Downloading,
    /// It got no page: the answer was empty, or a download.
    Empty,
}
