//! What the gate knows of each tab: whose turn it is, what clients have just done, and what it stopped.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};
use tabwire_protocol::policy::request::{self, Change};
use tabwire_protocol::policy::{Endpoint, Pattern, Site, WriteLevel};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::interception::{Exemption, Requests, Stage};
use super::{Millis, State, push_bounded};
use crate::policy::{GatedSites, Ruling};

/// How long after a client's last step a write is taken for its effect.
const RECENT: Millis = 2_000.0;

/// The same after its last input, since a page may save only once the typing has paused.
const AFTER_INPUT: Millis = 4_000.0;

/// The same for an endpoint that the page also writes to by itself.
const DIRECT: Millis = 700.0;

/// How long a page counts as starting in any case.
const OPENING: Millis = 15_000.0;

const MAX_ASKED_ON_OPENING: usize = 6;
const MAX_STOPPED: usize = 200;
const MAX_SOCKETS: usize = 256;

/// How close a request came to a client's action.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Timing {
    Unprompted,
    Recent,
    Direct,
}

/// Writes to one endpoint that no action caused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stopped {
    pub session: SessionId,
    pub endpoint: Endpoint,
    pub count: u32,
}

#[derive(Debug, Default)]
pub struct Writes {
    tabs: HashMap<TabId, TabWrites>,
    stopped: VecDeque<Stopped>,
    /// The texts that the host has been asked to mask, and then its answers.
    pub(crate) masking: HashMap<String, Option<Vec<String>>>,
    /// The sockets that the user is being asked about.
    pub(crate) asked_sockets: HashSet<(SessionId, Endpoint)>,
}

#[derive(Debug, Default)]
pub struct TabWrites {
    /// A client's latest action, in words. It is empty until there has been one.
    pub action: String,
    /// Whether `action` is the typing that is going on, so that not every key asks the page.
    pub is_typing: bool,
    pub cause: Cause,
    pub top_frame: Option<String>,
    /// Whether the page has run while its sockets were not blocked.
    pub may_have_sockets: bool,
    pub requests: Requests,
    /// Whether it is a popup whose first request was stopped unseen, and is on its way to the gate.
    pub is_repeating: bool,
    /// Until when a request may come that the browser's filter has poisoned.
    pub poisoned_until: Millis,
}

#[derive(Debug, Default)]
pub struct Cause {
    /// Counts the tab's pages, since what a new one does by itself is no action's doing.
    pub page: u32,
    pub tool: Tool,
    pub running: u32,
    last_step: Millis,
    last_direct: Millis,
    last_input: Millis,
    page_came: Millis,
    /// The endpoints that this page has asked about as it opened.
    asked_on_opening: Vec<Endpoint>,
}

/// The kind of the host's latest tool, if it is one that acts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tool {
    #[default]
    None,
    /// It gives input. Its own scripts only look, and wait for what follows.
    Input,
    /// Its script is what acts.
    Script,
}

/// The part that outlives the extension's worker.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DurableWrites {
    /// The gated tabs in which the user has acted since any client did.
    pub users_turn: BTreeSet<TabId>,
    /// The tabs whose page has run a client's script under the gate.
    pub scripted: BTreeSet<TabId>,
    /// The models' sessions that have run a script under the gate. It may live on in any of their tabs.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub scripting_models: BTreeSet<SessionId>,
    /// The sockets that the user has allowed for a session.
    sockets: VecDeque<(SessionId, Endpoint)>,
    /// What the names of the events for our page scripts begin with.
    pub key: String,
}

/// What the browser's own request filter must stop in a tab.
#[derive(Clone, Debug, PartialEq)]
pub struct WriteFilter {
    pub sites: GatedSites,
    /// The sites to which sockets may be opened all the same.
    pub open_sockets: Vec<Pattern>,
    /// Whether the debugger holds the tab's writes, so that only its sockets are left to stop.
    pub is_intercepted: bool,
    /// If the writes that pass the debugger are to be poisoned, the exemptions from that.
    pub poison: Option<Vec<Exemption>>,
}

impl Cause {
    pub fn note_step(&mut self, is_direct: bool, now: Millis) {
        self.last_step = now;
        if is_direct {
            self.last_direct = now;
        }
    }

    pub fn note_input(&mut self, now: Millis) {
        self.last_input = now;
    }

    pub fn has_fresh_input(&self, now: Millis) -> bool {
        now - self.last_input < DIRECT
    }

    pub fn timing(&self, now: Millis) -> Timing {
        if now - self.last_direct < DIRECT {
            Timing::Direct
        } else if self.running > 0
            || now - self.last_step < RECENT
            || now - self.last_input < AFTER_INPUT
        {
            Timing::Recent
        } else {
            Timing::Unprompted
        }
    }

    pub fn begin_page(&mut self, now: Millis) {
        *self = Self { page: self.page.wrapping_add(1), page_came: now, ..Self::default() };
    }

    /// Whether the page is still starting, and may ask about this write. A slow one
    /// counts as starting for as long as a client `is_waiting` to give it its first input.
    pub fn may_ask_on_opening(&self, change: &Change, is_waiting: bool, now: Millis) -> bool {
        (now - self.page_came < OPENING || (is_waiting && self.last_input < self.page_came))
            && self.asked_on_opening.len() < MAX_ASKED_ON_OPENING
            // A POST that comes again is polling, but a PATCH sets the next property.
            && (change.method == "PATCH" || !self.asked_on_opening.contains(&change.endpoint))
    }

    pub fn note_asked_on_opening(&mut self, endpoint: &Endpoint) {
        self.asked_on_opening.push(endpoint.clone());
    }
}

impl Writes {
    pub fn get(&self, tab: TabId) -> Option<&TabWrites> {
        self.tabs.get(&tab)
    }

    pub fn get_mut(&mut self, tab: TabId) -> Option<&mut TabWrites> {
        self.tabs.get_mut(&tab)
    }

    pub fn of(&mut self, tab: TabId) -> &mut TabWrites {
        self.tabs.entry(tab).or_default()
    }

    pub fn forget(&mut self, tab: TabId) {
        self.tabs.remove(&tab);
    }

    pub fn stopped(&self) -> impl Iterator<Item = &Stopped> {
        self.stopped.iter()
    }

    pub fn has_stopped(&self, endpoint: &Endpoint) -> bool {
        self.stopped.iter().any(|stopped| stopped.endpoint == *endpoint)
    }

    pub fn count_stopped(&mut self, session: &SessionId, endpoint: &Endpoint) {
        let is_same = |it: &&mut Stopped| (&it.session, &it.endpoint) == (session, endpoint);
        match self.stopped.iter_mut().find(is_same) {
            Some(known) => known.count = known.count.saturating_add(1),
            None => {
                let first =
                    Stopped { session: session.clone(), endpoint: endpoint.clone(), count: 1 };
                push_bounded(&mut self.stopped, MAX_STOPPED, first);
            }
        }
    }

    pub fn forget_stopped(&mut self, is_meant: impl Fn(&Stopped) -> bool) {
        self.stopped.retain(|stopped| !is_meant(stopped));
    }
}

impl DurableWrites {
    pub fn is_empty(&self) -> bool {
        self.users_turn.is_empty()
            && self.scripted.is_empty()
            && self.scripting_models.is_empty()
            && self.sockets.is_empty()
            && self.key.is_empty()
    }

    pub fn allow_socket(&mut self, session: &SessionId, endpoint: &Endpoint) {
        let entry = (session.clone(), endpoint.clone());
        if !self.sockets.contains(&entry) {
            push_bounded(&mut self.sockets, MAX_SOCKETS, entry);
        }
    }

    pub fn forget_sockets(&mut self, session: &SessionId) {
        self.sockets.retain(|(holder, _)| holder != session);
    }

    fn sockets_of<'a>(&'a self, session: &'a SessionId) -> impl Iterator<Item = &'a Endpoint> {
        self.sockets.iter().filter(move |(holder, _)| holder == session).map(|(_, socket)| socket)
    }
}

impl<S> State<S> {
    /// Whether the tab's session has any limit on its writes.
    pub fn is_gated(&self, tab: TabId) -> bool {
        self.tab(tab).is_some_and(|owned| self.access(&owned.session).gates_writes())
    }

    /// The opener of a popup in which no client has acted yet, if a session still has it.
    pub fn opener_of_untouched(&self, tab: TabId) -> Option<TabId> {
        let is_untouched = self.writes.get(tab).is_none_or(|tab| tab.action.is_empty());
        self.tab(tab)?.opener.filter(|it| is_untouched && self.tab(*it).is_some())
    }

    /// Whether the tab's session is a model's that has run a script under the gate.
    pub fn needs_poison(&self, tab: TabId) -> bool {
        let models = &self.durable.writes.scripting_models;
        self.tab(tab).is_some_and(|owned| models.contains(&owned.session))
    }

    /// Whether what the tab sends now is the user's own doing.
    pub fn is_users_turn(&self, tab: TabId) -> bool {
        let is_looked_at = self.presence.is_active(tab) && !self.is_driven(tab);
        (is_looked_at || self.durable.writes.users_turn.contains(&tab))
            && self.writes.get(tab).is_none_or(|tab| tab.cause.running == 0)
    }

    /// The verdict on a write from a session's tab. `origin` is the site of the frame that makes it.
    pub fn rule_on(
        &self,
        tab: TabId,
        change: &Change,
        origin: Option<&Site>,
        is_background: bool,
    ) -> Ruling {
        let closed = |why| Ruling::Stop(RpcError::new(ErrorKind::Blocked, why));
        let Some(session) = self.owner(tab) else { return closed("its tab has left the session") };
        if self.durable.limits.policy().is_none() {
            return closed("tabwire was starting, and did not know the policy yet");
        }
        let (access, target, page) =
            (self.access(&session), Site::of(&change.url), self.pages.site(tab));
        let sites = target.iter().chain(&page).chain(origin);
        let level = sites.map(|site| access.write_level(Some(site))).min();
        match access.rule_on(change, level.unwrap_or(WriteLevel::Deny), is_background) {
            Ruling::Ask
                if self.durable.writes.sockets_of(&session).any(|it| *it == change.endpoint) =>
            {
                Ruling::Send
            }
            ruling => ruling,
        }
    }

    /// `None` if nothing needs stopping.
    pub fn write_filter(&self, tab: TabId) -> Option<WriteFilter> {
        let session = &self.tab(tab)?.session;
        let access = self.access(session);
        if !access.gates_writes() || self.is_users_turn(tab) {
            return None;
        }
        let allowed = access.loaded.iter().flat_map(|policy| &policy.endpoints);
        let listed = access.narrowing.endpoints.iter().flatten().map(|entry| &entry.endpoint);
        let sockets = allowed.chain(listed).chain(self.durable.writes.sockets_of(session));
        let is_open = |site: &Pattern| {
            let socket = request::socket(&site.to_string());
            socket.is_some_and(|socket| self.rule_on(tab, &socket, None, true) == Ruling::Send)
        };
        let sockets = sockets.filter(|it| it.is_socket()).map(|it| it.site().clone());
        let exemptions = || self.writes.get(tab).map(|tab| tab.requests.exemptions.clone());
        Some(WriteFilter {
            poison: self.needs_poison(tab).then(|| exemptions().unwrap_or_default()),
            sites: access.gated_sites(self.pages.site(tab).as_ref()),
            open_sockets: sockets.filter(is_open).collect(),
            is_intercepted: self.gate_stage(tab) == Stage::On,
        })
    }

    /// A client runs a script of its own in the tab.
    pub fn note_script(&mut self, tab: TabId) {
        if !self.durable.writes.scripted.contains(&tab)
            && self.write_filter(tab).is_some_and(|filter| filter.sites.is_all)
        {
            self.durable.writes.scripted.insert(tab);
        }
        let (sessions, models) = (&self.durable.sessions, &self.durable.writes.scripting_models);
        if let Some(model) = self.owner(tab).filter(|it| self.is_model(it) && !models.contains(it))
        {
            let others = models.iter().filter(|other| sessions.has_tabs(other));
            self.durable.writes.scripting_models = others.cloned().chain([model]).collect();
        }
    }

    pub fn gate_stage(&self, tab: TabId) -> Stage {
        self.attachment(tab).map_or(Stage::Off, |attachment| attachment.interception.stage)
    }
}
