//! The calls to the host: those that wait their turn, and those in flight.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;
use tabwire_protocol::cdp::Command;
use tabwire_protocol::limits::{MAX_MESSAGE_BYTES, MIB};
use tabwire_protocol::methods::{ExecuteCdp, Method, Target};
use tabwire_protocol::{SessionId, TabId, frame, json};

use super::contexts::Disposal;
use super::message::{Caller, Failure};
use super::targets::Address;
use super::{ClientId, page, recovery, tabs};

/// The host reads no further at 256. The rest is kept for the calls that make others end.
const MAX_IN_FLIGHT: usize = 224;
const MAX_UNANSWERED: usize = 16_384;
const MAX_UNANSWERED_BYTES: usize = 256 * MIB;

/// Leaves room for what a call adds to a command's parameters.
pub const MAX_PARAMS_BYTES: usize = MAX_MESSAGE_BYTES - 16 * 1024;

/// CDP has no deadlines: a script may wait for a person to sign in.
pub const NO_DEADLINE_MS: u32 = i32::MAX as u32;

/// What to do with a call's outcome.
#[derive(Debug)]
pub enum Then {
    Nothing,
    Page(Caller, page::Step),
    Tabs(tabs::Step),
    Recovery(TabId, recovery::Step),
    Disposal(Disposal, TabId),
    TraceEnd(Address),
}

/// A call of one of the socket's methods.
#[derive(Clone, Debug)]
pub struct Call {
    method: &'static str,
    /// The members of its parameters, each with a comma before it.
    members: String,
    tab: Option<TabId>,
    is_urgent: bool,
}

impl Call {
    pub fn of<M: Method + serde::Serialize>(params: &M) -> Self {
        let object = serde_json::to_value(params).unwrap_or_default();
        let members = object.as_object().into_iter().flatten();
        let members = members.map(|(key, value)| format!(",{}:{value}", Value::from(&**key)));
        Self { method: M::NAME, members: members.collect(), tab: None, is_urgent: false }
    }

    /// A command of the emulator's own.
    pub fn command<C: Command>(address: &Address, command: &C) -> Self {
        Self::cdp(address, C::METHOD, &json::to_text(command))
    }

    /// A client's command, whose parameters stay the text that they came as.
    pub fn cdp(address: &Address, method: &str, params: &str) -> Self {
        Self::cdp_within(NO_DEADLINE_MS, address, method, params)
    }

    pub fn cdp_within(millis: u32, address: &Address, method: &str, params: &str) -> Self {
        let target = Target {
            tab_id: Some(address.tab),
            session_id: address.child.clone(),
            target_id: None,
        };
        let (target, method) = (json::to_text(&target), json::to_text(&method));
        let members = format!(
            r#","target":{target},"method":{method},"timeoutMs":{millis},"commandParams":{params}"#
        );
        Self { method: ExecuteCdp::<()>::NAME, members, tab: Some(address.tab), is_urgent: false }
    }

    /// It passes the calls that wait, since those in flight may never end without it.
    pub fn urgent(self) -> Self {
        Self { is_urgent: true, ..self }
    }
}

#[derive(Debug, Default)]
pub struct Calls {
    /// The members that name the session.
    scope: String,
    waiting: VecDeque<(Call, Then)>,
    in_flight: HashMap<u64, (usize, Then)>,
    /// The tabs whose calls wait, and for how many reasons.
    held: HashMap<TabId, usize>,
    bytes: usize,
    last_id: u64,
}

impl Calls {
    pub fn new(session: &SessionId) -> Self {
        let scope = format!(r#""session_id":{},"turn_id":"cdp""#, json::to_text(session));
        Self { scope, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.in_flight.is_empty()
    }

    pub fn require_room(&self) -> Result<(), Failure> {
        let count = self.waiting.len() + self.in_flight.len();
        if count < MAX_UNANSWERED && self.bytes < MAX_UNANSWERED_BYTES {
            return Ok(());
        }
        let limit = format!("{MAX_UNANSWERED} commands or {} MiB", MAX_UNANSWERED_BYTES / MIB);
        Err(Failure::refused(format!("{limit} are unanswered. Await some before you send more.")))
    }

    pub fn push(&mut self, call: Call, then: Then) {
        self.bytes += call.members.len();
        match call.is_urgent {
            true => {
                let place = self.waiting.iter().take_while(|(call, _)| call.is_urgent).count();
                self.waiting.insert(place, (call, then));
            }
            false => self.waiting.push_back((call, then)),
        }
    }

    /// Queues a command whose reply does not matter.
    pub fn post(&mut self, address: &Address, command: &impl Command) {
        self.push(Call::command(address, command), Then::Nothing);
    }

    /// Keeps back a tab's commands, urgent ones aside, until [`Self::release`].
    pub fn hold(&mut self, tab: TabId) {
        *self.held.entry(tab).or_default() += 1;
    }

    pub fn release(&mut self, tab: TabId) {
        self.held.entry(tab).and_modify(|reasons| *reasons -= 1);
        self.held.retain(|_, reasons| *reasons > 0);
    }

    pub fn is_held(&self, tab: TabId) -> bool {
        self.held.contains_key(&tab)
    }

    /// Takes the waiting calls out, so that others can go before them.
    pub fn set_aside(&mut self) -> VecDeque<(Call, Then)> {
        let urgent = self.waiting.iter().take_while(|(call, _)| call.is_urgent).count();
        self.waiting.split_off(urgent)
    }

    pub fn put_back(&mut self, calls: VecDeque<(Call, Then)>) {
        self.waiting.extend(calls);
    }

    pub fn next_frame(&mut self) -> Option<Vec<u8>> {
        let place = match self.waiting.front()? {
            (call, _) if call.is_urgent => 0,
            _ if self.in_flight.len() >= MAX_IN_FLIGHT => return None,
            _ => (self.waiting.iter())
                .position(|(call, _)| !call.tab.is_some_and(|tab| self.is_held(tab)))?,
        };
        let (Call { method, members, .. }, then) = self.waiting.remove(place)?;
        self.last_id += 1;
        let (id, scope) = (self.last_id, &self.scope);
        self.in_flight.insert(id, (members.len(), then));
        let head = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{{scope}"#);
        frame::encode(&[head.as_bytes(), members.as_bytes(), b"}}"]).ok()
    }

    /// Whether a client's `Page.navigate` has been sent, and has no answer yet.
    pub fn is_navigating(&self, tab: TabId) -> bool {
        let mut steps = self.in_flight.values().map(|(_, then)| then);
        steps.any(|then| matches!(then, Then::Page(_, page::Step::Navigate(own)) if *own == tab))
    }

    pub fn finish(&mut self, id: u64) -> Option<Then> {
        let (bytes, then) = self.in_flight.remove(&id)?;
        self.bytes -= bytes;
        Some(then)
    }

    /// Gives up one of the calls, whether it has been sent or not.
    pub fn abandon_next(&mut self) -> Option<Then> {
        if let Some(&id) = self.in_flight.keys().min() {
            return self.finish(id);
        }
        let (call, then) = self.waiting.pop_front()?;
        self.bytes -= call.members.len();
        Some(then)
    }

    pub fn forget_unsent_of(&mut self, client: ClientId) {
        self.take_unsent(
            |_, then| matches!(then, Then::Page(caller, _) if caller.client == client),
        );
    }

    pub fn take_unsent_for(&mut self, tab: TabId) -> Vec<Then> {
        self.take_unsent(|call, _| call.tab == Some(tab) && !call.is_urgent)
    }

    fn take_unsent(&mut self, is_taken: impl Fn(&Call, &Then) -> bool) -> Vec<Then> {
        let (taken, left): (VecDeque<_>, _) =
            self.waiting.drain(..).partition(|(call, then)| is_taken(call, then));
        self.waiting = left;
        self.bytes -= taken.iter().map(|(call, _)| call.members.len()).sum::<usize>();
        taken.into_iter().map(|(_, then)| then).collect()
    }
}
