//! Carries the side panel's calls to the host, and the replies back.

use serde_json::Value;
use tabwire_backend::Result;
use tabwire_protocol::link::{HostRequest, ToHost};
use tabwire_protocol::{ErrorKind, RpcError};

use super::outbox;
use super::state::{read, write};
use crate::chrome::runtime::Port;
use crate::chrome::to_js;
use crate::ui::model::{LinkStatus, ToPanel};

pub fn begin(caller: &Port, request: HostRequest) {
    write(|state| state.browser.shown.callers.insert(request.id.clone(), caller.clone()));
    match read(|state| state.browser.shown.link == LinkStatus::Connected) {
        true => outbox::send_now(ToHost::Request(request)),
        false => finish(request.id, Err(RpcError::new(ErrorKind::Browser, "There is no host."))),
    }
}

pub fn finish(id: String, outcome: Result<Value>) {
    let caller = write(|state| state.browser.shown.callers.remove(&id));
    caller.map(|caller| caller.post(&to_js(&ToPanel::Reply(id, outcome))));
}

pub fn on_host_lost() {
    for id in read(|state| Vec::from_iter(state.browser.shown.callers.keys().cloned())) {
        finish(id, Err(RpcError::outcome_unknown("The host went away")));
    }
}
