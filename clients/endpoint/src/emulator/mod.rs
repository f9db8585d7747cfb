//! Emulates the browser's side of CDP over `chrome.debugger`'s one session for each tab: a state
//! machine with no I/O and no clock.
//!
//! Clients get sessions of their own, and any number of those share the real one of a target.

mod browser;
mod calls;
mod contexts;
mod downloads;
mod enabled;
mod events;
mod joining;
mod message;
mod page;
mod popups;
mod recovery;
mod sessions;
mod tabs;
mod targets;
#[cfg(test)]
mod tests;
mod traces;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tabwire_protocol::cdp::Event;
use tabwire_protocol::notifications::{CdpEvent, DownloadChange, EventsDropped, Notify};
use tabwire_protocol::{RpcError, SessionId, TargetId, envelope, json};

pub use self::browser::Version;
use self::calls::{Calls, Then};
pub use self::contexts::ContextMode;
use self::contexts::Contexts;
pub use self::downloads::Delivery;
use self::downloads::Downloads;
use self::joining::FirstTab;
use self::message::{Caller, Command, Failure, NOTHING};
use self::sessions::{Scope, Session, SessionKey};
pub use self::tabs::Listing;
use self::tabs::{TabList, Waiter};
use self::targets::{Address, Target};

const MAX_CLIENTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientId(u64);

impl ClientId {
    pub fn new() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Ordering::Relaxed))
    }
}

/// Work that the emulator cannot do itself.
#[derive(Debug)]
pub enum Effect {
    ToHost(Vec<u8>),
    ToClient(ClientId, String),
    /// The client may begin.
    Admit(ClientId),
    Dismiss(ClientId, String),
    Deliver(Delivery),
    Warn(String),
}

#[derive(Debug, Default)]
pub struct Emulator {
    version: Version,
    browser_session: Option<SessionId>,
    /// The session that each client's commands go to when they name none.
    clients: HashMap<ClientId, SessionKey>,
    /// Parents stand before their children, here and in `targets`.
    sessions: BTreeMap<SessionKey, Session>,
    targets: IndexMap<Address, Target>,
    tab_list: TabList,
    first_tab: FirstTab,
    contexts: Contexts,
    downloads: Downloads,
    calls: Calls,
    effects: VecDeque<Effect>,
    last_id: u64,
}

/// A reply or a notification.
#[derive(Deserialize)]
struct FromHost<'a> {
    id: Option<u64>,
    #[serde(default, borrow, deserialize_with = "envelope::present")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

/// What the host answered: a result as JSON text, or an error.
type Outcome<'a> = Result<&'a str, &'a RpcError>;

impl Emulator {
    pub fn new(session: &SessionId, mode: ContextMode) -> Self {
        Self {
            contexts: Contexts::new(mode),
            browser_session: Some(session.clone()),
            calls: Calls::new(session),
            ..Self::default()
        }
    }

    /// A client wants the browser, or one `page`. It is admitted once the tabs are known.
    pub fn join(&mut self, client: ClientId, version: Version, page: Option<TargetId>) {
        if self.clients.len() >= MAX_CLIENTS {
            return self
                .dismiss(client, &format!("The endpoint serves at most {MAX_CLIENTS} clients."));
        }
        self.version = version;
        let root = self.add_session(Session::new(client, None, Scope::Browser));
        self.clients.insert(client, root);
        self.poll(Some(Waiter::Joining(client, page)));
    }

    /// The client's tabs stay open, and what it had switched on in them ends.
    pub fn leave(&mut self, client: ClientId) {
        if let Some(root) = self.clients.remove(&client) {
            self.calls.forget_unsent_of(client);
            self.dispose_contexts_of(client);
            self.end_session(root);
            self.release_tabs_if_no_clients();
        }
    }

    pub fn dismiss(&mut self, client: ClientId, reason: &str) {
        self.effects.push_back(Effect::Dismiss(client, reason.to_owned()));
        self.leave(client);
    }

    pub fn dismiss_all(&mut self, reason: &str) {
        let clients: Vec<_> = self.clients.keys().copied().collect();
        clients.into_iter().for_each(|client| self.dismiss(client, reason));
    }

    pub fn receive_from_client(&mut self, client: ClientId, text: &str) {
        let Some(&root) = self.clients.get(&client) else { return };
        let command = match Command::parse(text, client, root) {
            Ok(command) => command,
            Err(reply) => return self.effects.push_back(Effect::ToClient(client, reply)),
        };
        if let Err(failure) = self.run(&command) {
            self.fail(command.caller, &failure);
        }
    }

    pub fn receive_from_host(&mut self, body: &[u8]) {
        let Ok(message) = serde_json::from_slice::<FromHost<'_>>(body) else { return };
        if let Some(then) = message.id.and_then(|id| self.calls.finish(id)) {
            return match message.error {
                None => self.resume(then, Ok(message.result.map_or(NOTHING, RawValue::get))),
                Some(error) => {
                    let unreadable =
                        |_| RpcError::outcome_unknown("The host's reply was unreadable");
                    let error = json::from_str_lossy(error.get()).unwrap_or_else(unreadable);
                    self.resume(then, Err(&error));
                }
            };
        }
        let params = message.params.map_or(NOTHING, RawValue::get);
        match message.method.unwrap_or_default() {
            CdpEvent::<()>::NAME if let Ok(event) = serde_json::from_str(params) => {
                self.on_event(event)
            }
            DownloadChange::NAME if let Some(change) = read(params) => {
                self.on_download_change(change)
            }
            EventsDropped::NAME => {
                let traces = self.targets.values_mut().filter_map(|target| target.trace.as_mut());
                traces.for_each(|trace| trace.has_gaps = true);
                self.warn("Some events were lost: they were too many or too large.".to_owned());
            }
            _ => {}
        }
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front().or_else(|| self.calls.next_frame().map(Effect::ToHost))
    }

    pub fn is_waiting_for_host(&self) -> bool {
        !self.calls.is_empty()
    }

    fn run(&mut self, command: &Command<'_>) -> Result<(), Failure> {
        let Caller { client, session, .. } = command.caller;
        let session = self.sessions.get(&session).filter(|session| session.client == client);
        let scope = session.ok_or_else(Failure::no_session)?.scope.clone();
        self.calls.require_room()?;
        browser::screen(command)?;
        match (command.domain(), scope) {
            ("Target", scope) => self.run_target_command(command, &scope),
            ("Browser", _) => self.run_browser_command(command),
            (_, Scope::Real(address)) => self.run_page_command(command, &address),
            _ => self.run_browser_command(command),
        }
    }

    /// Goes on with the work that a call to the host was a step of.
    fn resume(&mut self, then: Then, outcome: Outcome<'_>) {
        match then {
            Then::Nothing => {}
            Then::Page(caller, step) => self.resume_page_command(caller, step, outcome),
            Then::Tabs(step) => self.resume_tabs(step, outcome),
            Then::Disposal(disposal, tab) => self.resume_disposal(disposal, tab, outcome),
            Then::TraceEnd(address) if outcome.is_err() => self.drop_trace(&address),
            Then::TraceEnd(_) => {}
            Then::Recovery(tab, step) => self.resume_recovery(tab, step, outcome),
        }
    }

    fn reply(&mut self, caller: Caller, result: &impl Serialize) {
        self.relay_reply(caller, Ok(&json::to_text(result)));
    }

    fn relay_reply(&mut self, caller: Caller, outcome: Outcome<'_>) {
        match outcome {
            // Some clients stop reading at a reply that has no object in it.
            Ok(result) if !result.starts_with('{') => self.relay_reply(caller, Ok(NOTHING)),
            Ok(result) => self.send(caller.client, caller.reply("result", result)),
            Err(error) => self.fail(caller, &error.into()),
        }
    }

    fn fail(&mut self, caller: Caller, failure: &Failure) {
        self.send(caller.client, caller.reply("error", &json::to_text(failure)));
    }

    fn emit<E: Event + Serialize>(&mut self, key: SessionKey, event: &E) {
        self.relay_event(key, E::METHOD, &json::to_text(event));
    }

    fn relay_event(&mut self, key: SessionKey, method: &str, params: &str) {
        if let Some(session) = self.sessions.get(&key) {
            let named = session.parent.map(|_| key);
            self.send(session.client, message::event(named, method, params));
        }
    }

    fn send(&mut self, client: ClientId, message: String) {
        if self.clients.contains_key(&client) {
            self.effects.push_back(Effect::ToClient(client, message));
        }
    }

    fn warn(&mut self, warning: String) {
        self.effects.push_back(Effect::Warn(warning));
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

/// Reads the fields that `T` declares from what the browser sent.
fn read<T: serde::de::DeserializeOwned>(text: &str) -> Option<T> {
    json::from_str_lossy(text).ok()
}
