//! The sessions that clients are given: how they begin, and what ends with them.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use tabwire_protocol::cdp::target::{
    AttachedToTarget, DetachedFromTarget, SetAutoAttach, TargetInfoChanged,
};
use tabwire_protocol::methods::Done;
use tabwire_protocol::{CdpSessionId, TabId};

use super::calls::{Call, Then};
use super::downloads::DownloadSettings;
use super::enabled::Enabled;
use super::message::{Caller, Failure, Reply};
use super::targets::{Address, Filter};
use super::traces::Streams;
use super::{ClientId, Emulator, page};

const MAX_SESSIONS: usize = 16_384;

/// A `sessionId`. It looks like one of Chrome's, which some clients shorten for their logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SessionKey(u64);

impl fmt::Display for SessionKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032X}", self.0)
    }
}

impl From<SessionKey> for String {
    fn from(key: SessionKey) -> Self {
        key.to_string()
    }
}

impl TryFrom<String> for SessionKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self).map_err(|_| "No session with given id")
    }
}

/// What a session is with.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Browser,
    /// The target that holds a page, and does nothing else. Puppeteer finds pages through it.
    Tab(TabId),
    Real(Address),
}

impl Scope {
    /// The targets that one real session stands for, outermost first.
    pub fn all_at(address: &Address) -> impl DoubleEndedIterator<Item = Self> + use<> {
        let tab = address.child.is_none().then_some(Self::Tab(address.tab));
        tab.into_iter().chain([Self::Real(address.clone())])
    }

    pub fn address(&self) -> Option<Address> {
        match self {
            Self::Browser => None,
            Self::Tab(tab) => Some((*tab).into()),
            Self::Real(address) => Some(address.clone()),
        }
    }

    pub fn whole_tab(&self) -> Option<TabId> {
        self.address().filter(|address| address.child.is_none()).map(|address| address.tab)
    }
}

#[derive(Debug)]
pub struct AutoAttach {
    pub filter: Filter,
    pub pauses: bool,
}

#[derive(Debug)]
pub struct Session {
    pub client: ClientId,
    /// The session on which it was announced. A client's own connection has none.
    pub parent: Option<SessionKey>,
    pub scope: Scope,
    pub discovers: Option<Filter>,
    /// By context. `None` is the default one.
    pub downloads: HashMap<Option<String>, DownloadSettings>,
    pub streams: Streams,
    pub enabled: Enabled,
    auto_attach: Option<AutoAttach>,
    is_automatic: bool,
    /// Whether its target is paused, and waits for this session to let it run.
    holds_target: bool,
}

impl Session {
    pub fn new(client: ClientId, parent: Option<SessionKey>, scope: Scope) -> Self {
        Self {
            client,
            parent,
            scope,
            discovers: None,
            downloads: HashMap::new(),
            streams: Streams::new(),
            enabled: Enabled::default(),
            auto_attach: None,
            is_automatic: false,
            holds_target: false,
        }
    }

    pub fn is_at(&self, address: &Address) -> bool {
        matches!(&self.scope, Scope::Real(own) if own == address)
    }

    pub fn is_in(&self, tab: TabId) -> bool {
        matches!(&self.scope, Scope::Real(own) if own.tab == tab)
    }

    fn pauses_children(&self) -> bool {
        self.auto_attach.as_ref().is_some_and(|options| options.pauses)
    }
}

impl Emulator {
    pub(super) fn add_session(&mut self, session: Session) -> SessionKey {
        let key = SessionKey(self.next_id());
        self.sessions.insert(key, session);
        key
    }

    pub(super) fn sessions_where(&self, is_wanted: impl Fn(&Session) -> bool) -> Vec<SessionKey> {
        self.sessions
            .iter()
            .filter(|(_, session)| is_wanted(session))
            .map(|(key, _)| *key)
            .collect()
    }

    pub(super) fn sessions_at(&self, address: &Address) -> impl Iterator<Item = &Session> {
        self.sessions.values().filter(|session| session.is_at(address))
    }

    pub(super) fn attach_for(&mut self, caller: Caller, scope: Scope) -> Result<(), Failure> {
        if self.sessions.len() >= MAX_SESSIONS {
            return Err(Failure::refused(format!(
                "{MAX_SESSIONS} sessions are open. Detach some."
            )));
        }
        let key = self.attach(Session::new(caller.client, Some(caller.session), scope));
        self.reply(caller, &Reply::SessionId(key));
        Ok(())
    }

    pub(super) fn detach_for(
        &mut self,
        caller: Caller,
        key: Option<SessionKey>,
        target: Option<&Scope>,
    ) -> Result<(), Failure> {
        let is_meant = |(own, session): &(&SessionKey, &Session)| match key {
            Some(key) => {
                **own == key && session.client == caller.client && session.parent.is_some()
            }
            None => session.parent == Some(caller.session) && Some(&session.scope) == target,
        };
        let found = self.sessions.iter().find(is_meant);
        self.end_session(*found.ok_or_else(|| Failure::invalid("No session with given id"))?.0);
        self.reply(caller, &Done {});
        Ok(())
    }

    pub(super) fn set_auto_attach(
        &mut self,
        caller: Caller,
        scope: &Scope,
        options: Option<AutoAttach>,
    ) {
        let key = caller.session;
        if options.is_none() {
            let children = self.sessions_where(|own| own.parent == Some(key) && own.is_automatic);
            children.into_iter().for_each(|child| self.end_session(child));
        }
        let Some(session) = self.sessions.get_mut(&key) else { return };
        session.auto_attach = options;
        match scope {
            // The reply comes after those of earlier commands, and so must the children.
            Scope::Real(address) => {
                self.report_children(address, Then::Page(caller, page::Step::AutoAttach));
            }
            _ => {
                self.attach_existing(key);
                self.reply(caller, &Done {});
            }
        }
    }

    /// Gives a session the targets that it asked for, and does not have yet.
    pub(super) fn attach_existing(&mut self, key: SessionKey) {
        let addresses: Vec<_> = self.targets.keys().cloned().collect();
        addresses.iter().for_each(|address| self.offer(key, address));
    }

    /// Gives a new target to the sessions that asked for its kind.
    pub(super) fn attach_automatically(&mut self, address: &Address) {
        for key in self.sessions_where(|session| session.auto_attach.is_some()) {
            self.offer(key, address);
        }
        self.run_unless_held(address);
    }

    /// Starts a real session's reports of its children. They are wanted even if no client has asked,
    /// since `Target.getTargets` lists them.
    pub(super) fn open(&mut self, address: &Address) {
        let Some(target) = self.targets.get_mut(address).filter(|target| !target.is_open) else {
            return;
        };
        (target.is_open, target.is_attached) = (true, true);
        if address.child.is_none() {
            self.reset_children(address.tab);
        }
        self.report_children(address, Then::Nothing);
    }

    /// Returns whether the target may run, as no other session holds it.
    pub(super) fn let_run(&mut self, key: SessionKey, address: &Address) -> bool {
        self.sessions.entry(key).and_modify(|session| session.holds_target = false);
        let is_free = !self.sessions_at(address).any(|session| session.holds_target);
        self.targets.entry(address.clone()).and_modify(|target| target.is_paused &= !is_free);
        is_free
    }

    pub(super) fn end_session(&mut self, key: SessionKey) {
        let mut ended = Vec::new();
        self.remove_session(key, &mut ended);
        self.clean_up_after(ended);
    }

    /// There is nothing to undo in a target that has gone.
    pub(super) fn end_sessions_of_departed(&mut self, scope: &Scope) {
        let mut ended = Vec::new();
        for key in self.sessions_where(|session| session.scope == *scope) {
            self.remove_session(key, &mut ended);
        }
        let orphans: Vec<_> =
            ended.iter().filter(|own| own.parent.is_none()).map(|own| own.client).collect();
        ended.retain(|session| session.scope != *scope);
        self.clean_up_after(ended);
        orphans.into_iter().for_each(|client| self.dismiss(client, "The page has closed"));
    }

    fn offer(&mut self, key: SessionKey, address: &Address) {
        let (Some(parent), Some(target)) = (self.sessions.get(&key), self.targets.get(address))
        else {
            return;
        };
        let is_below = match &parent.scope {
            Scope::Browser => target.parent.is_none() && !target.is_hidden,
            Scope::Tab(tab) => *address == Address::from(*tab),
            Scope::Real(own) => target.parent.as_ref() == Some(own),
        };
        let Some(options) = parent.auto_attach.as_ref().filter(|_| is_below) else { return };
        let is_wanted =
            |scope: &Scope| *scope != parent.scope && options.filter.admits(self.kind_of(scope));
        let Some(scope) = Scope::all_at(address).find(is_wanted) else { return };
        let is_same =
            |own: &Session| own.parent == Some(key) && own.is_automatic && own.scope == scope;
        if !self.sessions.values().any(is_same) {
            let holds_target = target.is_paused && options.pauses;
            let session = Session::new(parent.client, Some(key), scope);
            self.attach(Session { is_automatic: true, holds_target, ..session });
        }
    }

    fn attach(&mut self, session: Session) -> SessionKey {
        let (parent, scope, waiting_for_debugger) =
            (session.parent, session.scope.clone(), session.holds_target);
        let is_first = !self.sessions.values().any(|other| other.scope == scope);
        let key = self.add_session(session);
        if is_first {
            self.emit_discovery(&scope, |target_info| TargetInfoChanged { target_info });
        }
        if let Scope::Real(address) = &scope {
            self.open(address);
        }
        if let Some((parent, target_info)) = parent.zip(self.describe(&scope)) {
            let session_id = CdpSessionId(key.into());
            self.emit(parent, &AttachedToTarget { session_id, target_info, waiting_for_debugger });
        }
        key
    }

    fn report_children(&mut self, address: &Address, then: Then) {
        let pauses = self.sessions_at(address).any(Session::pauses_children);
        if pauses {
            self.ask_for_paused_popups(address);
        }
        self.calls.push(Call::command(address, &auto_attach(true, pauses)), then);
    }

    fn run_unless_held(&mut self, address: &Address) {
        let is_held = self.sessions_at(address).any(|session| session.holds_target);
        if let Some(target) = self.targets.get_mut(address).filter(|own| own.is_paused && !is_held)
        {
            target.is_paused = false;
            self.run_target(address);
        }
    }

    fn remove_session(&mut self, key: SessionKey, ended: &mut Vec<Session>) {
        for child in self.sessions_where(|session| session.parent == Some(key)) {
            self.remove_session(child, ended);
        }
        let Some(session) = self.sessions.remove(&key) else { return };
        if let Some(parent) = session.parent {
            let (session_id, target_id) = (CdpSessionId(key.into()), self.id_of(&session.scope));
            self.emit(parent, &DetachedFromTarget { session_id, target_id });
        }
        ended.push(session);
    }

    /// Detaching undoes everything. Where other sessions remain, each thing is undone by itself.
    fn clean_up_after(&mut self, ended: Vec<Session>) {
        for session in ended {
            let Scope::Real(address) = &session.scope else { continue };
            if self.sessions.values().any(|other| other.is_in(address.tab)) {
                self.undo(&session.enabled, address);
                self.stop_orphaned_trace(address);
                self.run_unless_held(address);
            } else {
                self.release_tab(address.tab);
            }
        }
    }
}

pub fn auto_attach(auto_attach: bool, wait_for_debugger_on_start: bool) -> SetAutoAttach {
    SetAutoAttach { auto_attach, wait_for_debugger_on_start, flatten: true, filter: None }
}
