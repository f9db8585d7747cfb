//! Routes messages between clients and the extension: a state machine with no I/O and no clock.

mod audit;
mod binding;
mod outbox;
mod pieces;
#[cfg(test)]
mod tests;
mod uplink;
mod vaults;
mod withholding;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexSet;
use serde_json::value::RawValue;
use tabwire_protocol::envelope::{self, Rejection, RequestId};
use tabwire_protocol::link::{
    self, Hello, HostRequest, LINK_VERSION, LocalFile, ToExtension, ToHost, Welcome,
};
use tabwire_protocol::notifications::Notify;
use tabwire_protocol::policy::Edit;
use tabwire_protocol::watch::TabEvent;
use tabwire_protocol::{CallId, ErrorKind, InstanceId, RpcError, SessionId, TabId, VERSION};
use tabwire_secrets::Masker;

use self::audit::AuditQueue;
pub use self::audit::{AuditEvent, Subject};
use self::outbox::Outbox;
use self::pieces::Pieces;
use self::uplink::Uplink;
use self::vaults::{Mask, Vaults};

const MAX_CONNECTIONS: usize = 512;
const MAX_CALLS_IN_FLIGHT: usize = 256;
const MAX_SESSIONS_PER_CONNECTION: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConnectionId(u64);

/// A valid call from a client.
#[derive(Debug)]
pub struct ClientCall<'a> {
    pub method: &'a str,
    pub params: &'a RawValue,
    pub session: Option<SessionId>,
    /// The tab of a CDP command. One connection's commands for one tab keep their order.
    pub tab: Option<TabId>,
    pub files: Vec<LocalFile>,
    /// For the audit log, which has no lines for the host's own calls.
    pub subject: Option<Subject>,
}

/// What a connection's writer does next.
#[derive(Debug)]
pub enum Output {
    Bytes(Rc<Vec<u8>>),
    Nothing,
    /// The client sends no more, and has had all its replies.
    Finished,
}

/// Work that the router cannot do itself.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Introduced(InstanceId),
    EditPolicy(Edit),
    Mask { id: String, session: SessionId, texts: Vec<String> },
    Request(HostRequest),
    ReadFile { call: CallId, file: LocalFile, offset: u64 },
}

#[derive(Debug, Default)]
pub struct Router {
    connections: HashMap<ConnectionId, Connection>,
    calls: HashMap<CallId, Pending>,
    listeners: HashMap<SessionId, HashSet<ConnectionId>>,
    watchers: HashMap<SessionId, Vec<ConnectionId>>,
    /// The prefixes of the events that a session's clients do not get.
    withheld: HashMap<SessionId, Vec<&'static str>>,
    uplink: Uplink,
    pieces: Pieces,
    extension: Extension,
    woken: Vec<ConnectionId>,
    last_id: u64,
    vaults: Vaults,
    audit: AuditQueue,
}

#[derive(Debug, Default)]
enum Extension {
    /// Calls are held until its hello has shown the right link version.
    #[default]
    Awaited,
    Ready,
    Unusable(RpcError),
    Gone,
}

#[derive(Debug, Default)]
struct Connection {
    outbox: Outbox,
    sessions: IndexSet<SessionId>,
    calls: HashSet<CallId>,
    has_ended_input: bool,
    is_over_limit: bool,
    is_watcher: bool,
    /// The only session that it may name.
    bound: Option<SessionId>,
}

#[derive(Debug)]
struct Pending {
    connection: ConnectionId,
    request: Option<RequestId>,
    files: Vec<LocalFile>,
    /// Absent for the host's own calls, whose answers are not masked.
    session: Option<SessionId>,
    subject: Option<Subject>,
}

impl Router {
    pub fn connect(&mut self) -> ConnectionId {
        let id = ConnectionId(self.next_id());
        let is_over_limit =
            self.connections.len() >= MAX_CONNECTIONS + self.watchers.values().flatten().count();
        self.connections.insert(id, Connection { is_over_limit, ..Connection::default() });
        id
    }

    /// Whether a request of `bytes` can be taken now. Leaving requests unread bounds the replies.
    pub fn has_room(&self, id: ConnectionId, bytes: usize) -> bool {
        self.connections.get(&id).is_none_or(|connection| {
            connection.calls.len() < MAX_CALLS_IN_FLIGHT
                && !connection.outbox.is_backed_up()
                && self.uplink.has_room(bytes)
        })
    }

    /// Adds a connection of the host's own. It gets all of the session's events, but does
    /// not keep the session's tabs attached as a client does.
    pub fn connect_watcher(&mut self, session: SessionId) -> ConnectionId {
        let id = ConnectionId(self.next_id());
        self.connections.insert(id, Connection { is_watcher: true, ..Connection::default() });
        self.watchers.entry(session).or_default().push(id);
        id
    }

    pub fn call(&mut self, id: ConnectionId, request: Option<RequestId>, mut call: ClientCall<'_>) {
        if let Some(call_id) = self.admit(id, request, call.session.as_ref(), call.subject.take()) {
            let is_inner = self.connections.get(&id).is_some_and(|from| from.is_watcher);
            self.uplink.push_call(call_id, id, &call, is_inner);
            self.calls.entry(call_id).and_modify(|pending| pending.files = call.files);
        }
    }

    /// Takes a call on, unless it has to be refused. One that does not go to the extension is ended
    /// with [`Self::finish`].
    pub fn admit(
        &mut self,
        id: ConnectionId,
        request: Option<RequestId>,
        session: Option<&SessionId>,
        mut subject: Option<Subject>,
    ) -> Option<CallId> {
        let call_id = CallId(self.next_id());
        let connection = self.connections.get_mut(&id)?;
        connection.calls.insert(call_id);
        let refusal = match &self.extension {
            Extension::Unusable(error) => Some(error.clone()),
            Extension::Gone => Some(extension_gone()),
            _ if connection.is_over_limit => Some(too_many_connections()),
            _ => None,
        };
        connection.has_ended_input |= connection.is_over_limit;
        let is_client = !connection.is_watcher;
        subject.iter_mut().for_each(|subject| self.audit.fill_site(subject));
        let own = session.filter(|_| is_client).cloned();
        self.calls.insert(
            call_id,
            Pending { connection: id, request, files: Vec::new(), session: own, subject },
        );
        if let Some(error) = refusal {
            self.finish(call_id, Err(&error));
            return None;
        }
        if let (Some(session), true) = (session, is_client) {
            self.subscribe(id, session);
        }
        Some(call_id)
    }

    /// Whether anyone still waits for a call's answer.
    pub fn is_awaited(&self, call: CallId) -> bool {
        self.calls.contains_key(&call)
    }

    pub fn reject(&mut self, id: ConnectionId, rejection: &Rejection) {
        tracing::info!(kind = %rejection.error.kind(), "rejected a request");
        if let Some(connection) = self.connections.get_mut(&id) {
            connection.outbox.push_reply(envelope::reply(&rejection.id, Err(&rejection.error)));
            self.woken.push(id);
        }
    }

    pub fn end_of_input(&mut self, id: ConnectionId) {
        if let Some(connection) = self.connections.get_mut(&id) {
            connection.has_ended_input = true;
            self.woken.push(id);
        }
    }

    /// The client has left: nothing more is written to it, and nothing is waited for on its behalf.
    pub fn abandon(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.get_mut(&id) else { return };
        connection.outbox.close();
        for call in std::mem::take(&mut connection.calls) {
            if self.calls.get(&call).is_some_and(|pending| pending.request.is_some()) {
                if let Some(Pending { session, subject: Some(subject), .. }) =
                    self.calls.remove(&call)
                {
                    self.record(session, subject, "abandoned".to_owned());
                }
                self.uplink.push(&ToExtension::Cancel(call));
            }
        }
    }

    pub fn disconnect(&mut self, id: ConnectionId) {
        self.abandon(id);
        self.watchers.retain(|_, watchers| {
            watchers.retain(|watcher| *watcher != id);
            !watchers.is_empty()
        });
        for session in self.connections.remove(&id).into_iter().flat_map(|gone| gone.sessions) {
            self.unsubscribe(id, session);
        }
    }

    pub fn receive(&mut self, item: ToHost<&RawValue>) -> Option<Effect> {
        match item {
            ToHost::Hello(hello) => return Some(self.on_hello(hello)),
            ToHost::Result(call, result) => self.finish(call, Ok(result.get())),
            ToHost::Chunk(piece) => {
                if let Some(outcome) = self.pieces.add(&piece) {
                    self.finish(piece.of, outcome.as_deref());
                }
            }
            ToHost::Error(call, error) => self.finish(call, Err(&error)),
            ToHost::Event { session, method, params } => self.notify(session, &method, params),
            ToHost::EditPolicy(edit) => return Some(Effect::EditPolicy(edit)),
            ToHost::Mask { id, session, texts } => {
                return Some(Effect::Mask { id, session, texts });
            }
            ToHost::Request(request) => return Some(Effect::Request(request)),
            ToHost::Site { tab, site } => self.audit.note_site(tab, site),
            ToHost::Verdict { session, action, site, verdict } => {
                let subject = Subject { site, ..Subject::of(&format!("policy.{action}")) };
                self.record(Some(session), subject, verdict.to_string());
            }
            ToHost::ReadFile { call, file, offset } => {
                let file = self.calls.get(&call)?.files.get(file)?.clone();
                return Some(Effect::ReadFile { call, file, offset });
            }
        }
        None
    }

    /// The item goes ahead of every later call.
    pub fn send_to_extension(&mut self, item: &ToExtension<()>) {
        self.uplink.push(item);
    }

    pub fn give_up_on_hello(&mut self) {
        if matches!(self.extension, Extension::Awaited) {
            let message = format!(
                "The extension did not answer the tabwire host {VERSION}. Update it: \
                 run `tabwire setup`, then reload it at chrome://extensions."
            );
            self.refuse_all(RpcError::new(ErrorKind::VersionMismatch, message));
        }
    }

    /// The extension has gone: fails what is in flight, and lets each connection end.
    pub fn shut_down(&mut self) {
        self.extension = Extension::Gone;
        self.fail_calls(&extension_gone());
        let ids: Vec<_> = self.connections.keys().copied().collect();
        ids.into_iter().for_each(|id| self.end_of_input(id));
    }

    pub fn has_no_connections(&self) -> bool {
        self.connections.is_empty()
    }

    /// The connections that have been given output since the last time.
    pub fn take_woken(&mut self) -> impl Iterator<Item = ConnectionId> {
        self.woken.drain(..)
    }

    pub fn take_output(&mut self, id: ConnectionId) -> Output {
        let Some(connection) = self.connections.get_mut(&id) else { return Output::Finished };
        match connection.outbox.take() {
            Some(bytes) => Output::Bytes(bytes),
            None if connection.has_ended_input && connection.calls.is_empty() => Output::Finished,
            None => Output::Nothing,
        }
    }

    pub fn has_frame_for_extension(&self) -> bool {
        !matches!(self.extension, Extension::Awaited) && !self.uplink.is_empty()
    }

    pub fn take_frame_for_extension(&mut self) -> Option<Vec<u8>> {
        self.has_frame_for_extension().then(|| self.uplink.take_frame())
    }

    fn on_hello(&mut self, hello: Hello) -> Effect {
        let welcome = Welcome { link: LINK_VERSION, version: VERSION.to_owned() };
        tracing::info!(version = ?hello.version, link = hello.link, "met the extension");
        match link::mismatch(&welcome, &hello) {
            Some(advice) => self.refuse_all(RpcError::new(ErrorKind::VersionMismatch, advice)),
            None => self.extension = Extension::Ready,
        }
        self.uplink.push(&ToExtension::Welcome(welcome));
        Effect::Introduced(hello.instance_id)
    }

    fn refuse_all(&mut self, error: RpcError) {
        tracing::warn!(%error, "refusing all calls");
        self.uplink = Uplink::default();
        self.fail_calls(&error);
        self.extension = Extension::Unusable(error);
    }

    fn fail_calls(&mut self, error: &RpcError) {
        let calls: Vec<_> = self.calls.keys().copied().collect();
        calls.into_iter().for_each(|call| self.finish(call, Err(error)));
    }

    pub fn finish(&mut self, call: CallId, outcome: Result<&str, &RpcError>) {
        self.finish_with(Masker::mask_json, call, outcome);
    }

    /// `mask` hides the session's secrets in a result.
    pub fn finish_with(&mut self, mask: Mask, call: CallId, outcome: Result<&str, &RpcError>) {
        let Some(pending) = self.calls.remove(&call) else { return };
        let session = pending.session.as_ref();
        if let Some(subject) = pending.subject {
            if let Some(session) = session.filter(|_| subject.ends_session && outcome.is_ok()) {
                self.set_over(session, true);
            }
            let verdict =
                outcome.map_or_else(|error| error.kind().to_string(), |_| "ok".to_owned());
            self.record(session.cloned(), subject, verdict);
        }
        let reply = pending.request.map(|request| match outcome {
            Ok(result) => envelope::reply(&request, Ok(&self.vaults.mask(mask, session, result))),
            Err(error) => envelope::reply(&request, Err(&self.mask_error(session, error))),
        });
        let Some(connection) = self.connections.get_mut(&pending.connection) else { return };
        connection.calls.remove(&call);
        if let Some(reply) = reply {
            connection.outbox.push_reply(reply);
        }
        self.woken.push(pending.connection);
    }

    fn notify(&mut self, session: Option<SessionId>, method: &str, params: &RawValue) {
        let mut audience: Vec<_> = match &session {
            Some(_) if method == TabEvent::<()>::NAME => Vec::new(),
            Some(session) if self.is_withheld(session, method, params) => Vec::new(),
            Some(session) => self.listeners.get(session).into_iter().flatten().copied().collect(),
            None => self.connections.keys().copied().collect(),
        };
        let watchers = session.as_ref().and_then(|session| self.watchers.get(session));
        let mut watchers = watchers.cloned().unwrap_or_default();
        if !audience.is_empty() {
            let masked = self.vaults.mask(Masker::mask_json, session.as_ref(), params.get());
            if matches!(masked, Cow::Borrowed(_)) {
                audience.append(&mut watchers);
            }
            self.broadcast(audience, method, &masked);
        }
        if !watchers.is_empty() {
            self.broadcast(watchers, method, params.get());
        }
    }

    fn broadcast(
        &mut self,
        audience: impl IntoIterator<Item = ConnectionId>,
        method: &str,
        params: &str,
    ) {
        let frame = envelope::notification(method, params).ok().map(Rc::new);
        for id in audience {
            if let Some(connection) = self.connections.get_mut(&id) {
                connection.outbox.push_event(frame.clone());
                self.woken.push(id);
            }
        }
    }

    fn subscribe(&mut self, id: ConnectionId, session: &SessionId) {
        let Some(connection) = self.connections.get_mut(&id) else { return };
        let sessions = &mut connection.sessions;
        if let Some(index) = sessions.get_index_of(session) {
            return sessions.move_index(index, sessions.len() - 1);
        }
        sessions.insert(session.clone());
        if sessions.len() > MAX_SESSIONS_PER_CONNECTION
            && let Some(least_recent) = sessions.shift_remove_index(0)
        {
            self.unsubscribe(id, least_recent);
        }
        let listeners = self.listeners.entry(session.clone()).or_default();
        listeners.insert(id);
        if listeners.len() == 1 {
            self.uplink.push(&ToExtension::Presence { session: session.clone(), connected: true });
        }
    }

    fn unsubscribe(&mut self, id: ConnectionId, session: SessionId) {
        let Some(listeners) = self.listeners.get_mut(&session) else { return };
        listeners.remove(&id);
        if listeners.is_empty() {
            self.listeners.remove(&session);
            self.vaults.on_last_client_left(&session);
            self.uplink.push(&ToExtension::Presence { session, connected: false });
        }
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

pub fn extension_gone() -> RpcError {
    RpcError::outcome_unknown("The extension went away")
}

fn too_many_connections() -> RpcError {
    let message = format!("The host has reached its limit of {MAX_CONNECTIONS} connections.");
    RpcError::new(ErrorKind::LimitExceeded, message).with_hint("close some, or share one")
}
