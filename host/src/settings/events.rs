//! What a session's settings do about the events of its tabs.

use std::rc::Rc;

use serde_json::{Value, json};
use tabwire_protocol::CdpSessionId;
use tabwire_protocol::notifications::{CdpEvent, DownloadChange, EventsDropped, Notify};
use tabwire_protocol::watch::TabNews;
use tokio::task::spawn_local;

use super::commands::basic_token;
use super::stage::{Place, Stage};

impl Stage {
    pub fn hear(self: &Rc<Self>, method: &str, params: Value) {
        if method == CdpEvent::<()>::NAME {
            serde_json::from_value(params).into_iter().for_each(|event| self.hear_cdp(event));
        } else if method == DownloadChange::NAME && self.settings.downloads_dir.is_some() {
            self.pass_on_download(params);
        } else if method == EventsDropped::NAME {
            self.warn("events came too fast and were lost, so the recordings have gaps");
        } else if method == TabNews::<()>::NAME {
            match serde_json::from_value(params) {
                Ok(TabNews::Cdp(event)) => self.hear_cdp(event),
                Ok(TabNews::Opened { tab, .. }) => {
                    let stage = Rc::clone(self);
                    spawn_local(async move { stage.apply_to(tab).await });
                }
                _ => {}
            }
        }
    }

    fn hear_cdp(self: &Rc<Self>, event: CdpEvent) {
        let (tab, params) = (event.source.tab_id, event.params);
        let place = (tab, event.source.session_id);
        let frame = || (tab, params["sessionId"].as_str().map(|id| CdpSessionId(id.to_owned())));
        match event.method.as_str() {
            "Inspector.detached" if place.1.is_none() => self.doubt(tab),
            "Target.attachedToTarget" if params["targetInfo"]["type"] == "iframe" => {
                self.switch_on_frame(frame());
            }
            "Target.detachedFromTarget" => self.forget_frame(&frame()),
            "Fetch.requestPaused" => self.sign(&place, &params),
            method => self.record(&place, method, params),
        }
    }

    /// Chrome drops such a header at a redirect, and asks again if that leads to the same origin.
    fn sign(&self, place: &Place, paused: &Value) {
        let Some(login) = &self.settings.http_credentials else { return };
        let (request, mut answer) =
            (&paused["request"], json!({ "requestId": paused["requestId"] }));
        let origin = login.parsed_origin().map(|origin| origin + "/");
        let is_for_it = request["url"]
            .as_str()
            .zip(origin)
            .is_some_and(|(url, origin)| url.starts_with(&origin));
        let headers = || request["headers"].as_object().into_iter().flatten();
        if is_for_it && headers().all(|(name, _)| !name.eq_ignore_ascii_case("authorization")) {
            let own = json!({ "name": "Authorization", "value": format!("Basic {}", basic_token(login)) });
            let given = headers().map(|(name, value)| json!({ "name": name, "value": value }));
            answer["headers"] = given.chain([own]).collect();
        }
        drop(self.send(place, "Fetch.continueRequest", answer));
    }
}
