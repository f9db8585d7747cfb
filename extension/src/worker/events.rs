//! Hands each of Chrome's events to the code that it concerns.

use serde::Deserialize;
use tabwire_backend::state::pages::TOP;
use tabwire_backend::{CdpTarget, Runtime};
use tabwire_protocol::RpcError;
use tabwire_protocol::methods::Target;
use wasm_bindgen::prelude::*;

use super::state::{backend, write};
use super::{
    control, diversion, downloads, focus, foreign_frames, known, navigation, opening, persist,
    pictures, popups, presence, request_rules, tabs, write_rules,
};
use crate::chrome::web_navigation::Navigation;
use crate::chrome::{self, Opaque, from_js};
use crate::time::Chrome;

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
    RequestFailed,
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
    Chrome::warn_on_error(from_js(name).and_then(|event| route(event, first, second, third)));
}

fn route(event: Event, first: JsValue, second: JsValue, third: JsValue) -> Result<(), RpcError> {
    match event {
        Event::Cdp => on_cdp(from_js(first)?, from_js(second)?, Opaque(third))?,
        Event::DebuggerDetached => {
            let (source, reason): (Target, String) = (from_js(first)?, from_js(second)?);
            if reason == "canceled_by_user" {
                write(|state| state.durable.is_paused = true);
            }
            source.tab_id.inspect(|tab| backend().on_attachment_lost(*tab, &reason));
        }
        Event::DownloadCreated => downloads::on_created(from_js(first)?),
        Event::DownloadChanged => downloads::on_changed(from_js(first)?),
        Event::NavigationStarted => {
            let started: Navigation = from_js(first)?;
            navigation::settle_owner(started.tab_id);
            known::on_started(&started);
            if started.frame_id == TOP {
                write(|state| {
                    state.durable.downloads.popup_heads_for(started.tab_id, &started.url)
                });
            }
        }
        Event::NavigationCommitted => {
            let committed = from_js(first)?;
            known::on_committed(&committed);
            navigation::on_committed(&committed);
            presence::on_committed(&committed);
        }
        Event::NavigationFailed => {
            let failed = from_js(first)?;
            known::on_failed(&failed);
            navigation::on_failed(&failed);
        }
        Event::NotificationClicked => {
            Chrome::spawn(async {
                Chrome::warn_on_error(chrome::run("action.openPopup", [(); 0]).await)
            });
        }
        Event::TabCreated => navigation::on_tab_created(&from_js(first)?),
        Event::TabOpenedByPage => popups::on_opened(from_js(first)?),
        Event::TabActivated => {
            focus::on_tab_activated(from_js(first)?);
            tabs::free_scripted_in_front();
            presence::sync();
            request_rules::update_soon();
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
        Event::PopupConnected => control::on_popup_connected(first.unchecked_into()),
        Event::RequestFailed => write_rules::on_request_failed(from_js(first)?),
        Event::Alarm => Chrome::spawn(persist::reload_if_upgraded()),
        // Listening for it is what makes Chrome start the worker with the browser.
        Event::Startup => {}
    }
    Ok(())
}

fn on_cdp(source: Target, method: String, params: Opaque) -> Result<(), RpcError> {
    let Some(tab) = source.tab_id else { return Ok(()) };
    let from = CdpTarget { tab, child: source.session_id };
    if pictures::take_event(&from, &method, &params)
        || diversion::take_event(&from, &method, &params)
        || opening::take_event(tab, &method, &params)?
    {
        return Ok(());
    }
    match method.as_str() {
        "Runtime.executionContextCreated" => foreign_frames::on_context_created(tab, &params),
        "Network.requestWillBeSent" => known::on_request(tab, &params),
        _ => {}
    }
    backend().on_cdp_event(from, method, params)
}
