//! What the user sees of the worker: the toolbar badge and the popup.

use std::cell::RefCell;

use serde::Deserialize;
use serde_json::json;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::spawn_local;

use super::{update, warn_on_error, with};
use crate::chrome::runtime::{self, Port, listener};
use crate::chrome::{self, from_js, to_js};
use crate::popup::{LinkStatus, Request, Status};

#[derive(Default)]
struct Shown {
    link: LinkStatus,
    badge: Option<&'static str>,
    popups: Vec<Port>,
}

#[derive(Deserialize)]
struct Sender {
    url: String,
}

thread_local! {
    static SHOWN: RefCell<Shown> = RefCell::default();
}

pub fn set_link(link: LinkStatus) {
    SHOWN.with_borrow_mut(|shown| shown.link = link);
    publish();
}

pub fn on_popup_connected(port: Port) {
    // Resuming is for the user alone, so only the popup is heard.
    if !from_js(port.sender()).is_ok_and(|sender: Sender| sender.url == runtime::url("popup.html"))
    {
        return;
    }
    port.on_message().add_listener(&listener(|request| {
        if let Ok(Request::Resume) = from_js(request) {
            update(|worker| worker.durable.is_paused = false);
        }
    }));
    port.on_disconnect().add_listener(&listener(|closed| {
        SHOWN.with_borrow_mut(|shown| {
            shown.popups.retain(|port| *AsRef::<JsValue>::as_ref(port) != closed)
        });
    }));
    SHOWN.with_borrow_mut(|shown| shown.popups.push(port));
    publish();
}

pub fn publish() {
    SHOWN.with_borrow_mut(|shown| {
        let status = with(|worker| Status {
            link: shown.link.clone(),
            is_paused: worker.durable.is_paused,
            sessions: worker.durable.sessions.ids().count(),
            tabs: worker.durable.sessions.all_tabs().count(),
        });
        shown.popups.retain(|popup| popup.post(&to_js(&status)).is_ok());
        let badge = match status.link {
            LinkStatus::Broken(_) => "!",
            _ if status.is_paused => "II",
            _ => "",
        };
        if shown.badge.replace(badge) != Some(badge) {
            spawn_local(async move {
                warn_on_error(
                    chrome::run("action.setBadgeText", (json!({ "text": badge }),)).await,
                );
            });
        }
    });
}
