//! What comes in from the host, and the calls in flight.

use std::collections::HashMap;

use futures_util::future::{AbortHandle, Abortable};
use tabwire_protocol::link::{Call, ToExtension, ToHost};
use tabwire_protocol::methods::{self, Method};
use tabwire_protocol::watch::LendTab;
use tabwire_protocol::{CallId, ErrorKind, RpcError, SessionId};
use tokio::sync::oneshot;

use crate::state::questions::Subject;
use crate::{Backend, Browser, Result, Urgency};

#[derive(Default)]
pub struct Calls {
    /// Counts hosts. Each numbers its calls afresh, so an old reply must not reach a new one.
    generation: u64,
    in_flight: HashMap<CallId, InFlight>,
    /// The latest call in flight of each session.
    latest: HashMap<Option<SessionId>, CallId>,
}

struct InFlight {
    task: AbortHandle,
    ends_with_client: bool,
    file_piece: Option<oneshot::Sender<Result<String>>>,
}

impl InFlight {
    fn cancel(&self) {
        if self.ends_with_client {
            self.task.abort();
        }
    }
}

impl Calls {
    /// Says how soon the reply must go, unless no one waits for it any more.
    fn end(&mut self, generation: u64, id: CallId, session: &Option<SessionId>) -> Option<Urgency> {
        (self.generation == generation).then(|| self.in_flight.remove(&id))??;
        if self.latest.get(session) == Some(&id) {
            self.latest.remove(session);
        }
        Some(match self.in_flight.len() {
            0 => Urgency::Now,
            _ if self.latest.contains_key(session) => Urgency::WithNext,
            _ => Urgency::Soon,
        })
    }

    fn take_all(&mut self) -> HashMap<CallId, InFlight> {
        std::mem::replace(self, Self { generation: self.generation + 1, ..Self::default() })
            .in_flight
    }
}

impl<B: Browser> Backend<B> {
    /// Takes an item from the host. Those about the link itself are for the link's own code.
    pub fn receive(&'static self, item: ToExtension<B::Payload>) {
        match item {
            ToExtension::Call(call) => self.begin(call),
            ToExtension::Cancel(call) => {
                _ = self.read(|state| state.calls.in_flight.get(&call).map(InFlight::cancel))
            }
            ToExtension::Presence { session, connected } => self.write(|state| {
                if connected {
                    state.durable.note_connected(&session);
                }
                state.activity.set_connected(session, connected, B::now());
            }),
            ToExtension::FilePiece(piece) => {
                let reader = self
                    .write(|state| state.calls.in_flight.get_mut(&piece.call)?.file_piece.take());
                reader.map(|reader| reader.send(piece.base64));
            }
            ToExtension::Policy(policy) => self.set_policy(policy),
            ToExtension::Masked(id, texts) => {
                _ = self
                    .write(|state| state.writes.masking.get_mut(&id).map(|it| *it = Some(texts)))
            }
            ToExtension::Step(session, step) => {
                self.write(|state| state.recent.report(&session, &step, B::now()))
            }
            ToExtension::Welcome(_)
            | ToExtension::Fatal(_)
            | ToExtension::Chunk(_)
            | ToExtension::Reply(..)
            | ToExtension::EditFailed(_) => {}
        }
    }

    pub fn is_idle(&self) -> bool {
        self.read(|state| state.calls.in_flight.is_empty())
    }

    /// The host has gone, and with it every client.
    pub fn on_host_lost(&self) {
        self.write(|state| {
            state.activity.disconnect_all(B::now());
            // No one is left to hear what became of them.
            state.questions.withdraw(|open| matches!(open.subject, Subject::Write(..)));
            state.writes.masking.clear();
            state.recent.interrupt_all();
            state.calls.take_all().values().for_each(InFlight::cancel);
        });
    }

    /// Ends every call in flight with `error`.
    pub fn fail_calls(&self, error: &RpcError) {
        for (id, call) in self.write(|state| state.calls.take_all()) {
            call.task.abort();
            self.browser.send_to_host(ToHost::Error(id, error.clone()), Urgency::Soon);
        }
    }

    /// Fetches part of one of a call's files from the host, as Base64.
    pub(crate) async fn read_file(&self, call: CallId, file: usize, offset: u64) -> Result<String> {
        let (sender, piece) = oneshot::channel();
        self.write(|state| {
            state.calls.in_flight.get_mut(&call).map(|call| call.file_piece = Some(sender))
        });
        self.browser.send_to_host(ToHost::ReadFile { call, file, offset }, Urgency::Now);
        piece.await.unwrap_or_else(|_| Err(RpcError::new(ErrorKind::File, "The host went away")))
    }

    fn begin(&'static self, call: Call<B::Payload>) {
        let (id, session) = (call.id, call.session.clone());
        let (task, registration) = AbortHandle::new_pair();
        let facts = methods::facts(&call.method);
        let ends_with_client =
            facts.map_or(call.method == LendTab::NAME, |facts| facts.ends_with_client);
        let generation = self.write(|state| {
            state.calls.in_flight.insert(id, InFlight { task, ends_with_client, file_piece: None });
            state.calls.latest.insert(session.clone(), id);
            state.calls.generation
        });
        B::spawn(async move {
            let outcome = Abortable::new(self.answer(call, facts), registration).await;
            let urgency = self.write(|state| state.calls.end(generation, id, &session));
            let (Some(urgency), Ok(outcome)) = (urgency, outcome) else { return };
            let reply = outcome
                .map_or_else(|error| ToHost::Error(id, error), |result| ToHost::Result(id, result));
            self.browser.send_to_host(reply, urgency);
        });
    }
}
