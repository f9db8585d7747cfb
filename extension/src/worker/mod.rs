//! The service worker. Each module uses only those above it in this list.

mod state;

mod write_rules;

mod outbox;
mod pictures;
mod request_rules;
mod status;

mod focus;
mod foreign_frames;
mod host_calls;
mod known;
mod persist;

mod attach;
mod clipboard;
mod close;
mod downloads;
mod groups;
mod history;
mod navigation;

mod new_tabs;

mod opening;

mod diversion;

mod presence;

mod claim;

mod control;
mod link;
mod popups;
mod tabs;

mod browser;
mod events;

use serde_json::json;
use tabwire_backend::Runtime;
use wasm_bindgen::prelude::*;

use self::state::{backend, read};
use crate::time::Chrome;
use crate::{chrome, time};

/// Starts a stopped worker again. Chrome stretches it to 30 seconds for a packed extension.
const WATCHDOG_MINUTES: f64 = 5.0 / 60.0;

#[wasm_bindgen(js_name = startWorker)]
pub async fn start_worker() {
    let watchdog = ("watchdog", json!({ "periodInMinutes": WATCHDOG_MINUTES }));
    Chrome::warn_on_error(chrome::run("alarms.create", watchdog).await);
    persist::restore().await;
    for tab in read(|state| Vec::from_iter(state.durable.attachments.keys().copied())) {
        backend().take_over_requests(tab);
    }
    Chrome::spawn(async {
        loop {
            backend().until_durable_changes().await;
            request_rules::update_soon();
            persist::save_soon();
        }
    });
    focus::survey().await;
    presence::sync();
    navigation::survey().await;
    known::restore().await;
    // These run once the events that woke the worker have been handled.
    time::after(0, async {
        Chrome::spawn(tabs::reconcile());
        link::start();
        backend().keep_sweeping(sweep).await;
    });
}

fn sweep() {
    if read(|state| !state.durable.attachments.is_empty()) {
        Chrome::spawn(focus::check_for_other_program());
    }
    presence::sync();
    diversion::release_held();
    clipboard::forget_ended();
    navigation::settle_new_tabs();
    request_rules::update_soon();
    pictures::sync();
    status::publish();
}
