//! Hands each of Chrome's events to the code that it concerns.

use serde::Deserialize;
use tabwire_protocol::RpcError;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::policy::{fence, known, navigation};
use super::{debugger, downloads, focus, persist, popups, presence, status, tabs, warn_on_error};
use crate::chrome::{Opaque, from_js};

/// The keys of the table in `worker.js`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Event {
    Alarm,
    Cdp,
    DebuggerDetached,
    DownloadChanged,
    DownloadCreated,
    NavigationCommitted,
    NavigationFailed,
    NavigationStarted,
    NotificationClicked,
    PageReported,
    PopupConnected,
    Startup,
    TabActivated,
    TabCreated,
    TabOpenedByPage,
    TabRemoved,
    TabReplaced,
    TabUpdated,
    WindowFocused,
}

#[wasm_bindgen(js_name = onEvent)]
pub fn on_event(name: JsValue, first: JsValue, second: JsValue, third: JsValue) {
    warn_on_error(from_js(name).and_then(|event| route(event, first, second, third)));
}

fn route(event: Event, first: JsValue, second: JsValue, third: JsValue) -> Result<(), RpcError> {
    match event {
        Event::Cdp => debugger::on_event(from_js(first)?, from_js(second)?, Opaque(third))?,
        Event::DebuggerDetached => {
            debugger::on_detach(from_js(first)?, &from_js::<String>(second)?)
        }
        Event::DownloadCreated => downloads::on_created(from_js(first)?),
        Event::DownloadChanged => downloads::on_changed(from_js(first)?),
        Event::NavigationStarted => {
            let started = from_js(first)?;
            navigation::on_started(&started);
            known::on_started(&started);
            downloads::on_navigation_started(&started);
        }
        Event::NavigationCommitted => {
            let committed = from_js(first)?;
            known::on_committed(&committed);
            navigation::on_committed(&committed);
            presence::on_committed(&committed);
            debugger::commits::on_navigation_ended(&committed);
            downloads::on_navigation_committed(&committed);
        }
        Event::NavigationFailed => {
            let failed = from_js(first)?;
            debugger::commits::on_navigation_ended(&failed);
            known::on_failed(&failed);
            navigation::on_failed(failed);
        }
        Event::NotificationClicked => spawn_local(status::open_popup()),
        Event::TabCreated => navigation::on_tab_created(&from_js(first)?),
        Event::TabOpenedByPage => popups::on_opened(from_js(first)?),
        Event::TabActivated => {
            focus::on_tab_activated(from_js(first)?);
            presence::sync();
            fence::settle_soon();
        }
        Event::WindowFocused => focus::on_window_focused(from_js(first)?),
        Event::TabRemoved => {
            let tab = from_js(first)?;
            known::note_users_tab(tab);
            tabs::on_removed(tab);
        }
        Event::TabReplaced => tabs::on_replaced(from_js(second)?, from_js(first)?),
        Event::TabUpdated => tabs::on_updated(from_js(first)?, from_js(second)?),
        Event::PageReported => presence::on_report(from_js(first)?, from_js(second)?),
        Event::PopupConnected => status::on_popup_connected(first.unchecked_into()),
        Event::Alarm => spawn_local(persist::reload_if_upgraded()),
        // Listening for it is what makes Chrome start the worker with the browser.
        Event::Startup => {}
    }
    Ok(())
}
