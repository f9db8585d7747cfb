//! A page's port to the worker, and its calls to the host.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;
use tabwire_backend::{Result, Runtime};
use tabwire_protocol::link::HostRequest;
use tabwire_protocol::methods::Method;
use tabwire_protocol::{ErrorKind, RpcError, json};
use tokio::sync::oneshot;

use super::Surface;
use super::model::{Request, ToPanel};
use crate::chrome::runtime::{self, Port, listener};
use crate::chrome::{from_js, to_js};
use crate::time::Chrome;

thread_local! {
    static PORT: RefCell<Option<Port>> = RefCell::default();
    static CALLS: RefCell<HashMap<String, oneshot::Sender<Result<Value>>>> = RefCell::default();
}

pub fn send(request: &Request) {
    PORT.with_borrow(|port| port.as_ref().map(|port| port.post(&to_js(request))));
}

/// Calls one of the methods in [`tabwire_protocol::panel`].
pub async fn call_host<M: Method + Serialize>(params: M) -> Result<M::Output> {
    let (id, (sender, reply)) = (Chrome::random_id(), oneshot::channel());
    CALLS.with_borrow_mut(|calls| calls.insert(id.clone(), sender));
    let (method, params) = (M::NAME.to_owned(), json::to_value(&params));
    send(&Request::CallHost(HostRequest { id, method, params }));
    let result =
        reply.await.map_err(|_| RpcError::outcome_unknown("The extension restarted"))??;
    serde_json::from_value(result)
        .map_err(|cause| RpcError::new(ErrorKind::VersionMismatch, cause.to_string()))
}

pub(super) fn connect(surface: Surface) {
    let port = runtime::connect();
    port.on_message().add_listener(&listener(move |message| match from_js(message.clone()) {
        Ok(ToPanel::Picture(tab, base64)) => (surface.on_picture)(tab, &base64),
        Ok(ToPanel::Reply(id, outcome)) => {
            CALLS.with_borrow_mut(|calls| calls.remove(&id)).map(|call| call.send(outcome));
        }
        Err(_) => Chrome::warn_on_error(from_js(message).map(super::show)),
    }));
    // A stopped worker is started again by the next connection.
    port.on_disconnect().add_listener(&listener(move |_| {
        CALLS.take();
        if runtime::last_error().is_none() {
            connect(surface);
        }
    }));
    PORT.set(Some(port));
    (surface.on_connected)();
}
