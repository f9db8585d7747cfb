//! Carries the state across restarts of the worker, and across upgrades of the extension.

use std::cell::Cell;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use tabwire_protocol::{InstanceId, RpcError, TabId};

use super::{debugger, link, status, warn_on_error, with};
use crate::chrome::storage::Slot;
use crate::chrome::{runtime, tabs};
use crate::state::{Durable, Millis};
use crate::time;

const STATE: Slot = Slot::until_restart("state");
const INSTANCE: Slot = Slot::on_disk("instance");
const HANDOFFS: Slot = Slot::on_disk("handoffs");
const UPGRADE: Slot = Slot::on_disk("upgrade");

const SAVE_DELAY_MS: u32 = 20;
const LULL_MS: u32 = 3_000;
const UPGRADE_TIME: Millis = 15_000.0;

/// A reload clears session storage, so the state waits on disk for those moments.
#[derive(Serialize, Deserialize)]
struct Upgrade {
    at: Millis,
    durable: serde_json::Value,
    /// If the browser itself restarted in between, the same ids name other tabs, which this shows.
    last_accessed: HashMap<TabId, Option<Millis>>,
}

thread_local! {
    static IS_DIRTY: Cell<bool> = const { Cell::new(false) };
}

pub async fn restore() -> InstanceId {
    let durable = match STATE.load().await {
        Some(durable) => durable,
        None => after_upgrade().await.unwrap_or_default(),
    };
    let handoffs = HANDOFFS.load().await.unwrap_or_default();
    with(|worker| (worker.durable, worker.handoffs) = (durable, handoffs));
    warn_on_error(save().await);
    if let Some(instance) = INSTANCE.load().await {
        return instance;
    }
    let instance = InstanceId(runtime::random_uuid());
    warn_on_error(INSTANCE.save(&instance).await);
    instance
}

/// For changes of ownership, which must be stored before a client hears of them.
pub async fn save() -> Result<(), RpcError> {
    IS_DIRTY.set(false);
    status::publish();
    with(|worker| STATE.save(&worker.durable)).await
}

pub fn save_soon() {
    if !IS_DIRTY.replace(true) {
        let save_if_dirty = async {
            if IS_DIRTY.get() {
                warn_on_error(save().await);
            }
        };
        time::after(SAVE_DELAY_MS, save_if_dirty);
    }
}

pub async fn save_handoffs() -> Result<(), RpcError> {
    with(|worker| HANDOFFS.save(&worker.handoffs)).await
}

/// Starts the code that `tabwire setup` has put into our folder, once no call is in flight.
pub async fn reload_if_upgraded() {
    let is_upgraded =
        runtime::build_on_disk().await.is_some_and(|build| build != runtime::running_build());
    if !is_upgraded || !time::retry(LULL_MS, async || link::is_idle(), |is_idle| *is_idle).await {
        return;
    }
    let attached = with(|worker| worker.durable.attachments.keys().copied().collect());
    warn_on_error(debugger::detach_all(attached).await);
    let (at, last_accessed) = (time::now(), last_accessed().await);
    let stored = with(|worker| {
        UPGRADE.save(&Upgrade { at, durable: serde_json::json!(worker.durable), last_accessed })
    });
    warn_on_error(stored.await);
    runtime::reload();
}

async fn after_upgrade() -> Option<Durable> {
    let upgrade: Upgrade = UPGRADE.load().await?;
    warn_on_error(UPGRADE.clear().await);
    let now = last_accessed().await;
    let is_same_tab = |(id, then): (&TabId, &Option<Millis>)| {
        now.get(id)
            .copied()
            .flatten()
            .zip(*then)
            .is_some_and(|(now, then)| (now - then).abs() < 5.0)
    };
    let is_same_browser = upgrade.last_accessed.iter().any(is_same_tab);
    let durable = serde_json::from_value(upgrade.durable).ok()?;
    (is_same_browser && time::now() - upgrade.at < UPGRADE_TIME)
        .then(|| Durable { attachments: HashMap::new(), ..durable })
}

async fn last_accessed() -> HashMap<TabId, Option<Millis>> {
    tabs::all().await.unwrap_or_default().iter().map(|tab| (tab.id, tab.last_accessed)).collect()
}
