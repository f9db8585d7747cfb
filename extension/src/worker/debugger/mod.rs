//! The debugger, which we and the clients share: one attachment for each tab.

mod attach;
mod commands;
pub mod commits;
mod events;
mod flood;
mod foreign_frames;
pub mod opening;
mod targets;
mod wake;
pub mod watch;
pub mod world;

use tabwire_protocol::methods::Timeout;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

pub use self::attach::{
    attach_bare, clear_dialog, cut_off, detach, detach_all, detach_for, on_detach, on_lost,
};
pub use self::commands::{Command, check_destination, execute};
pub use self::events::on_event;
pub use self::wake::{bypass_workers, release_choosers, rest};
use super::locks::{self, Key, Turn};
use super::{Worker, changed, policy, until, with};
use crate::time;

/// A call's hold on a tab of its session. The tab stays awake for as long as there is one.
#[derive(Debug)]
pub struct Use<'a> {
    session: &'a SessionId,
    tab: TabId,
    is_driving: bool,
}

impl<'a> Use<'a> {
    /// For a call that only looks. A tab that was handed off stays the user's to work in.
    pub fn begin(session: &'a SessionId, tab: TabId) -> Result<Self, RpcError> {
        with(|worker| worker.permit(session, tab).map(|()| worker.activity.begin_call(tab)))?;
        Ok(Self { session, tab, is_driving: false })
    }

    /// For a call that acts as the user would. It ends a handoff, and a file chooser that the page
    /// opens because of it comes to us.
    pub fn drive(session: &'a SessionId, tab: TabId) -> Result<Self, RpcError> {
        let mut used = Self::begin(session, tab)?;
        used.is_driving = true;
        with(|worker| worker.activity.note_gesture(tab, time::now()));
        if with(|worker| worker.durable.take_back(tab)) {
            changed();
        }
        Ok(used)
    }

    /// Attaches and wakes the tab if need be. Later commands wait until the turn is dropped.
    pub async fn ready(&self) -> Result<Turn, RpcError> {
        let turn = locks::take(Key::Commands(self.tab)).await;
        let is_fenced = with(|worker| worker.gate(self.session).is_fenced());
        if is_fenced {
            Box::pin(policy::prepare(self.tab)).await?;
        }
        let is_ready = with(|worker| {
            worker
                .attachment(self.tab)
                .is_some_and(|tab| tab.is_ready() && (tab.intercepts_choosers || !self.is_driving))
        });
        if !is_ready {
            Box::pin(self.get_ready()).await?;
        }
        if is_fenced {
            wake::bypass_workers(self.tab);
        }
        self.permit().map(|()| turn)
    }

    /// Attaches, for a command that needs no answer from the page.
    pub async fn attach(&self) -> Result<(), RpcError> {
        attach::attach(self.session, self.tab).await?;
        self.permit()
    }

    fn permit(&self) -> Result<(), RpcError> {
        with(|worker| {
            worker.permit(self.session, self.tab)?;
            worker.require_unsealed(self.session, self.tab)
        })
    }

    /// Our own set-up is safe to repeat, so a detachment in the middle of it gets more tries.
    async fn get_ready(&self) -> Result<(), RpcError> {
        let attempt = async || {
            attach::attach(self.session, self.tab).await?;
            let woken = wake::wake(self.tab, self.is_driving).await;
            if woken.as_ref().is_err_and(crate::chrome::debugger::was_not_attached) {
                on_lost(self.tab, "target_closed");
            }
            woken
        };
        let is_final = |outcome: &Result<(), RpcError>| {
            !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Detached)
        };
        time::retry(attach::RECOVERY_MS, attempt, is_final).await
    }
}

impl Drop for Use<'_> {
    fn drop(&mut self) {
        with(|worker| worker.activity.end_call(self.tab, time::now()));
    }
}

pub async fn attach_for(session: &SessionId, tab: TabId) -> Result<(), RpcError> {
    let used = Use::begin(session, tab)?;
    attach::attach(session, tab).await?;
    // A crashed or busy page is attached all the same, and a client needs that to revive it.
    time::within(commands::RESCUE_WAIT_MS, used.ready()).await;
    used.permit()
}

/// Runs work that waits on a page, and ends it if the time is up, the page has crashed or is
/// sealed, or the user has paused the session.
pub async fn supervise<T>(
    tab: TabId,
    timeout: Timeout,
    work: impl Future<Output = Result<T, RpcError>>,
) -> Result<T, RpcError> {
    let owner = with(|worker| worker.owner(tab));
    let interruption = until(|worker| {
        crash_error(worker, tab).or_else(|| {
            let session = owner.as_ref()?;
            let permitted = worker.require_active(session);
            permitted.and_then(|()| worker.require_unsealed(session, tab)).err()
        })
    });
    with_deadline(tab, timeout, time::race(async { Err(interruption.await) }, work)).await
}

async fn with_deadline<T>(
    tab: TabId,
    timeout: Timeout,
    work: impl Future<Output = Result<T, RpcError>>,
) -> Result<T, RpcError> {
    time::within(timeout.millis(), work).await.unwrap_or_else(|| {
        let message = format!("Timed out after {}ms waiting for CDP command.", timeout.millis());
        let error = RpcError::new(ErrorKind::Timeout, message);
        Err(match with(|worker| obstacle(worker, tab)) {
            Some(obstacle) => error.with_hint(obstacle),
            None => error,
        })
    })
}

fn crash_error(worker: &mut Worker, tab: TabId) -> Option<RpcError> {
    worker.attachment(tab)?.is_crashed.then(|| {
        RpcError::new(ErrorKind::TabCrashed, format!("The page in tab {tab} has crashed"))
            .with_hint("Page.reload or Page.navigate brings it back")
    })
}

fn open_dialog(worker: &mut Worker, tab: TabId) -> Option<String> {
    let kind = &worker.attachment(tab)?.dialog.as_ref()?.kind;
    Some(format!("the page's {kind} dialog is open; answer it with Page.handleJavaScriptDialog"))
}

fn obstacle(worker: &mut Worker, tab: TabId) -> Option<String> {
    let advice = "the page does not respond: it is busy, or shows a dialog that opened before \
                  tabwire attached, which only the user can answer";
    let is_ready = worker.attachment(tab)?.is_ready();
    open_dialog(worker, tab).or_else(|| (!is_ready).then(|| advice.to_owned()))
}
