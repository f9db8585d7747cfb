//! What goes out to the host, in order. Items that are ready together share a native message.

use std::cell::RefCell;

use tabwire_protocol::link::ToHost;
use tabwire_protocol::notifications::{EventsDropped, Notify};
use tabwire_protocol::{RpcError, SessionId};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::MessageChannel;

use crate::chrome::runtime::{Port, listener};
use crate::chrome::{Opaque, failure, to_js};

const MAX_BATCH: usize = 128;

type Item = ToHost<Opaque>;

thread_local! {
    static PORT: RefCell<Option<Port>> = RefCell::default();
    static QUEUE: RefCell<Vec<Item>> = RefCell::default();

    /// Runs a flush after the tasks that are already waiting. A timer would add a millisecond.
    static NEXT_TASK: Option<MessageChannel> = MessageChannel::new().ok().inspect(|channel| {
        channel.port1().set_onmessage(Some(listener(|_| flush()).unchecked_ref()));
    });
}

pub fn set_port(port: Option<Port>) {
    PORT.set(port);
    QUEUE.take();
}

pub fn send_now(item: Item) {
    QUEUE.with_borrow_mut(|queue| queue.push(item));
    flush();
}

pub fn send_soon(item: Item) {
    let queued = QUEUE.with_borrow_mut(|queue| {
        queue.push(item);
        queue.len()
    });
    let schedule = |channel: &Option<MessageChannel>| {
        channel.as_ref()?.port2().post_message(&JsValue::NULL).ok()
    };
    if queued >= MAX_BATCH || (queued == 1 && NEXT_TASK.with(schedule).is_none()) {
        flush();
    }
}

/// Tells the connections of one session, or else all.
pub fn notify<N: Notify>(session: Option<SessionId>, params: &N) {
    send_soon(event(session, params));
}

fn event<N: Notify>(session: Option<SessionId>, params: &N) -> Item {
    ToHost::Event { session, method: N::NAME.to_owned(), params: Opaque::of(params) }
}

fn flush() {
    let items = QUEUE.take();
    if let (Some(port), false) = (PORT.with_borrow(Clone::clone), items.is_empty()) {
        post(&port, &items);
    }
}

/// Chrome throws on a message past its limit, and the port stays usable.
fn post(port: &Port, items: &[Item]) {
    let Err(thrown) = port.post(&to_js(&items)) else { return };
    if failure(thrown).message().contains("disconnected port") {
        return;
    }
    let stand_in = match items {
        [ToHost::Result(call, _) | ToHost::Error(call, _)] => {
            ToHost::Error(*call, RpcError::message_too_large())
        }
        [ToHost::Event { session, .. }] => event(session.clone(), &EventsDropped { count: 1 }),
        [] | [_] => return,
        _ => return items.chunks(items.len().div_ceil(2)).for_each(|half| post(port, half)),
    };
    let _ = port.post(&to_js(&[stand_in]));
}
