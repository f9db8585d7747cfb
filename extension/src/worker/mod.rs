//! The service worker: calls from the host and events from Chrome, acting on one shared state.

mod approvals;
mod claim;
mod clipboard;
mod close;
mod control;
mod cursor;
mod debugger;
mod dispatch;
mod diversion;
mod downloads;
mod events;
mod finalize;
mod focus;
mod groups;
mod history;
mod idle;
mod link;
mod locks;
mod outbox;
mod persist;
mod policy;
mod popups;
mod presence;
mod status;
mod tabs;
mod takeover;
mod uploads;

use std::cell::RefCell;

use serde_json::json;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use tokio::sync::Notify;
use wasm_bindgen::prelude::*;

use crate::state::Durable;
use crate::state::activity::Activity;
use crate::state::attachment::Attachment;
use crate::state::focus::Focus;
use crate::state::handoffs::Handoffs;
use crate::state::pages::Pages;
use crate::state::presence::Presence;
use crate::state::questions::Questions;
use crate::state::recent::Recent;
use crate::{chrome, time};

/// Starts a stopped worker again. Chrome stretches it to 30 seconds for a packed extension.
const WATCHDOG_MINUTES: f64 = 5.0 / 60.0;

#[derive(Debug, Default)]
struct Worker {
    durable: Durable,
    handoffs: Handoffs,
    activity: Activity,
    focus: Focus,
    pages: Pages,
    presence: Presence,
    questions: Questions,
    recent: Recent,
}

thread_local! {
    static WORKER: RefCell<Worker> = RefCell::default();
}

static CHANGED: Notify = Notify::const_new();

#[wasm_bindgen(js_name = startWorker)]
pub async fn start_worker() {
    with(|worker| worker.activity = Activity::new(time::now()));
    let watchdog = ("watchdog", json!({ "periodInMinutes": WATCHDOG_MINUTES }));
    warn_on_error(chrome::run("alarms.create", watchdog).await);
    let instance = persist::restore().await;
    focus::survey().await;
    presence::sync();
    policy::navigation::survey().await;
    policy::known::restore().await;
    // These run once the events that woke the worker have been handled.
    time::after(0, async {
        wasm_bindgen_futures::spawn_local(tabs::reconcile());
        link::start(instance);
        idle::start();
    });
}

/// Reads the state, or changes it in a way that no one waits for.
fn with<T>(work: impl FnOnce(&mut Worker) -> T) -> T {
    WORKER.with_borrow_mut(work)
}

/// Changes the state, wakes those who wait on it, and has it stored soon.
fn update<T>(work: impl FnOnce(&mut Worker) -> T) -> T {
    let result = with(work);
    changed();
    result
}

fn changed() {
    wake_waiters();
    policy::fence::settle_soon();
    persist::save_soon();
}

fn wake_waiters() {
    CHANGED.notify_waiters();
}

/// Waits until `probe` finds something in the state.
async fn until<T>(mut probe: impl FnMut(&mut Worker) -> Option<T>) -> T {
    loop {
        if let Some(found) = with(&mut probe) {
            return found;
        }
        CHANGED.notified().await;
    }
}

impl Worker {
    fn attachment(&mut self, tab: TabId) -> Option<&mut Attachment> {
        self.durable.attachments.get_mut(&tab)
    }

    fn owner(&self, tab: TabId) -> Option<SessionId> {
        self.durable.sessions.tab(tab).map(|owned| owned.session.clone())
    }

    /// Whether the user lets `session` work at all.
    fn require_active(&self, session: &SessionId) -> Result<(), RpcError> {
        self.durable.holds.require_none(session)?;
        let message = if self.durable.is_paused {
            "The user has paused tabwire, or cancelled debugging. \
             Only the user can resume it, from the tabwire popup in the toolbar."
        } else if self.questions.awaits_help(session) {
            "The session is paused until the user has answered its ask_user."
        } else {
            return Ok(());
        };
        Err(RpcError::new(ErrorKind::Paused, message))
    }

    /// Whether `session` may act on `tab` now.
    fn permit(&self, session: &SessionId, tab: TabId) -> Result<(), RpcError> {
        self.require_active(session)?;
        self.durable.sessions.require(session, tab).map(drop)
    }
}

/// For work that no caller awaits.
fn warn_on_error<T>(outcome: Result<T, RpcError>) {
    if let Err(error) = outcome
        && error.kind() != ErrorKind::NoSuchTab
    {
        web_sys::console::warn_1(&error.to_string().into());
    }
}
