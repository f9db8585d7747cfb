//! A call's hold on a tab, and its deadline.

use futures_util::FutureExt;
use tabwire_protocol::cdp::ChromeError;
use tabwire_protocol::methods::Timeout;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use tokio::sync::OwnedMutexGuard;

use crate::state::State;
use crate::{Backend, Browser, Lock, Result, race};

/// How long a detachment in the middle of our set-up gets to pass, as while a PDF loads.
const SETUP_RETRY_MS: u32 = 2_000;

/// How long a call that can revive a stuck page waits for that page to be set up.
pub const RESCUE_WAIT_MS: u32 = 1_000;

/// The tab stays awake for as long as there is one.
pub struct TabLease<'a, B: Browser> {
    pub backend: &'static Backend<B>,
    pub session: &'a SessionId,
    pub tab: TabId,
    is_driving: bool,
}

impl<B: Browser> Backend<B> {
    /// For a call that only looks. A tab that was handed off stays the user's to work in.
    pub(crate) fn lease<'a>(
        &'static self,
        session: &'a SessionId,
        tab: TabId,
    ) -> Result<TabLease<'a, B>> {
        self.write(|state| state.permit(session, tab).map(|()| state.activity.begin_call(tab)))?;
        Ok(TabLease { backend: self, session, tab, is_driving: false })
    }

    /// Attaches to a tab and wakes it. A crashed or busy page is attached all the same, since a
    /// client needs that to revive it.
    pub async fn attach_for(&'static self, session: &SessionId, tab: TabId) -> Result<()> {
        let lease = self.lease(session, tab)?;
        self.attach(session, tab).await?;
        B::timeout(RESCUE_WAIT_MS, lease.ready()).await;
        lease.permit()
    }
}

impl<B: Browser> TabLease<'_, B> {
    /// For a call that acts as the user would. It ends a handoff, and a file chooser that the page
    /// opens because of it comes to us.
    pub fn drive(&mut self) {
        self.is_driving = true;
        self.backend.write(|state| {
            state.activity.note_gesture(self.tab, B::now());
            if !state.is_driven(self.tab) {
                state.durable.take_back(self.tab);
            }
        });
    }

    /// Attaches and wakes the tab if need be. Later commands wait until the guard is dropped.
    pub async fn ready(&self) -> Result<OwnedMutexGuard<()>> {
        let Self { backend, session, tab, is_driving } = *self;
        let order = backend.lock(Lock::Commands(tab)).await;
        // Chrome would hand the command to the page that is on its way in, whose origin is not known yet.
        if B::LENDS_ORIGIN && backend.expects_page(tab) {
            Box::pin(backend.until_committed(tab)).await;
        }
        let is_limited =
            backend.read(|state| state.access(session).limits_sites() || state.is_gated(tab));
        if is_limited {
            Box::pin(backend.enforce_policy(session, tab)).await?;
        }
        let is_ready = backend.read(|state| {
            state
                .attachment(tab)
                .is_some_and(|tab| tab.is_ready() && (tab.intercepts_choosers || !is_driving))
        });
        if !is_ready || !backend.is_gate_in_order(tab) {
            Box::pin(self.get_ready()).await?;
        }
        if is_limited {
            backend.bypass_workers(tab);
        }
        self.permit().map(|()| order)
    }

    pub fn permit(&self) -> Result<()> {
        self.backend.read(|state| state.permit_page(self.session, self.tab))
    }

    /// Runs work that waits on the page, and ends it if the time is up, the page has crashed or is
    /// off limits, or the user has paused the session.
    pub fn supervise<T>(
        &self,
        timeout: Timeout,
        work: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        let interruption =
            self.backend.until_interrupted(|state| state.interruption(self.session, self.tab));
        self.with_deadline(timeout, race(interruption.map(Err), work))
    }

    pub fn with_deadline<T>(
        &self,
        timeout: Timeout,
        work: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        B::timeout(timeout.millis(), work).map(move |outcome| {
            if let Some(outcome) = outcome {
                return outcome;
            }
            let message =
                format!("Timed out after {}ms waiting for CDP command.", timeout.millis());
            let error = RpcError::new(ErrorKind::Timeout, message);
            Err(match self.backend.read(|state| obstacle(state, self.tab)) {
                Some(obstacle) => error.with_hint(obstacle),
                None => error,
            })
        })
    }

    /// Our own set-up is safe to repeat, so a detachment in the middle of it gets more tries.
    async fn get_ready(&self) -> Result<()> {
        let attempt = async || {
            self.backend.attach(self.session, self.tab).await?;
            let woken = self.backend.wake(self.tab, self.is_driving).await;
            if woken.as_ref().is_err_and(|error| error.is(ChromeError::NotAttached)) {
                self.backend.on_attachment_lost(self.tab, "target_closed");
            }
            woken
        };
        let is_final = |outcome: &Result<()>| {
            !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Detached)
        };
        B::retry(SETUP_RETRY_MS, attempt, is_final).await
    }
}

impl<B: Browser> Drop for TabLease<'_, B> {
    fn drop(&mut self) {
        self.backend.write(|state| state.activity.end_call(self.tab, B::now()));
    }
}

/// What to say of the tab's open dialog.
pub fn dialog_advice<S>(state: &State<S>, tab: TabId) -> Option<String> {
    let kind = &state.dialog(tab)?.kind;
    Some(format!("the page's {kind} dialog is open; answer it with Page.handleJavaScriptDialog"))
}

fn obstacle<S>(state: &State<S>, tab: TabId) -> Option<String> {
    let advice = "the page does not respond: it is busy, or shows a dialog that opened before \
                  tabwire attached, which only the user can answer";
    let is_ready = state.attachment(tab)?.is_ready();
    dialog_advice(state, tab).or_else(|| (!is_ready).then(|| advice.to_owned()))
}
