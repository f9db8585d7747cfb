//! The one state, and the only ways to it. Each write wakes whoever waits, so none can forget to.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use tabwire_protocol::cdp::Command;
use tabwire_protocol::link::ToHost;
use tabwire_protocol::notifications::Notify as Notification;
use tabwire_protocol::{SessionId, TabId};
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};

use crate::state::State;
use crate::state::attachment::Attachment;
use crate::{Browser, CdpTarget, Payload, Result, Urgency};

pub struct Backend<B: Browser> {
    pub browser: B,
    state: RefCell<State<B::State>>,
    changed: Notify,
    /// Apart from `changed`, or each of many calls in flight would wake all the others.
    interrupted: Notify,
    durable_changed: Notify,
    locks: RefCell<HashMap<Lock, Arc<Mutex<()>>>>,
}

/// What takes several steps, and is done first come, first served.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Lock {
    /// Adding, moving and removing a session's tabs.
    Layout(SessionId),
    /// Sending to a tab. It is never held while a client's command awaits its answer.
    Commands(TabId),
    /// Attaching to and detaching from a tab.
    Attachment(TabId),
    /// Judging a model's commands for a tab.
    Screening(TabId),
    /// Something of the browser's own, by name.
    Browser(&'static str),
}

impl<B: Browser> Backend<B> {
    /// A process has one back end, which lives as long as it does.
    pub fn start(browser: B, state: B::State) -> &'static Self {
        Box::leak(Box::new(Self {
            browser,
            state: RefCell::new(State::new(state, B::now())),
            changed: Notify::new(),
            interrupted: Notify::new(),
            durable_changed: Notify::new(),
            locks: RefCell::default(),
        }))
    }

    pub fn read<T>(&self, look: impl FnOnce(&State<B::State>) -> T) -> T {
        look(&self.state.borrow())
    }

    /// `change` must not come back to the back end.
    pub fn write<T>(&self, change: impl FnOnce(&mut State<B::State>) -> T) -> T {
        let mut state = self.state.borrow_mut();
        let result = change(&mut state);
        self.changed.notify_waiters();
        if state.activity.busy_tabs().any(|tab| state.is_interrupted(tab)) {
            self.interrupted.notify_waiters();
        }
        if state.durable.take_changed() {
            self.durable_changed.notify_one();
        }
        result
    }

    /// Changes a tab's attachment, if it has one.
    pub fn update_attachment<T>(
        &self,
        tab: TabId,
        change: impl FnOnce(&mut Attachment) -> T,
    ) -> Option<T> {
        self.write(|state| state.durable.attachments.get_mut(&tab).map(change))
    }

    /// Waits until `probe` finds something in the state.
    pub async fn until<T>(&self, probe: impl Fn(&State<B::State>) -> Option<T>) -> T {
        self.wait(&self.changed, probe).await
    }

    /// [`Self::until`], for a probe that finds nothing unless a busy tab is interrupted.
    pub(crate) async fn until_interrupted<T>(
        &self,
        probe: impl Fn(&State<B::State>) -> Option<T>,
    ) -> T {
        self.wait(&self.interrupted, probe).await
    }

    /// For the one task that stores the durable state. It misses no change.
    pub async fn until_durable_changes(&self) {
        self.durable_changed.notified().await;
    }

    async fn wait<T>(&self, signal: &Notify, probe: impl Fn(&State<B::State>) -> Option<T>) -> T {
        loop {
            if let Some(found) = self.read(&probe) {
                return found;
            }
            signal.notified().await;
        }
    }

    pub async fn lock(&self, lock: Lock) -> OwnedMutexGuard<()> {
        let mutex = Arc::clone(self.locks.borrow_mut().entry(lock).or_default());
        mutex.lock_owned().await
    }

    pub async fn lock_layout(&self, session: &SessionId) -> OwnedMutexGuard<()> {
        self.lock(Lock::Layout(session.clone())).await
    }

    pub(crate) fn forget_unused_locks(&self) {
        self.locks.borrow_mut().retain(|_, lock| Arc::strong_count(lock) > 1);
    }

    /// Sends a command of our own at once. Dropping the answer does not take it back.
    pub fn send<C: Command>(
        &'static self,
        target: &CdpTarget,
        command: C,
    ) -> impl Future<Output = Result<C::Reply>> + use<B, C> {
        let answer = B::send_cdp(self, target, C::METHOD, &Payload::of(&command));
        async { answer.await?.read() }
    }

    /// Tells the connections of one session, or else all.
    pub fn notify<N: Notification>(&self, session: Option<SessionId>, params: &N) {
        self.notify_by(Urgency::Soon, session, params);
    }

    pub(crate) fn notify_by<N: Notification>(
        &self,
        urgency: Urgency,
        session: Option<SessionId>,
        params: &N,
    ) {
        let (method, params) = (N::NAME.to_owned(), Payload::of(params));
        self.browser.send_to_host(ToHost::Event { session, method, params }, urgency);
    }
}
