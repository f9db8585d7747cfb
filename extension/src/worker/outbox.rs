//! What goes out to the host, in order. Items that are ready together share a native message.

use std::cell::{Cell, RefCell};

use gloo_timers::callback::Timeout;
use tabwire_protocol::link::ToHost;
use tabwire_protocol::notifications::{EventsDropped, Notify};
use tabwire_protocol::{RpcError, SessionId};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::MessageChannel;

use crate::chrome::runtime::{Port, listener};
use crate::chrome::{Opaque, failure, to_js};

const MAX_BATCH: usize = 128;

/// The longest that a reply waits for those of the calls behind it.
const HOLD_MS: u32 = 4;

type Item = ToHost<Opaque>;

thread_local! {
    static PORT: RefCell<Option<Port>> = RefCell::default();
    static QUEUE: RefCell<Vec<Item>> = RefCell::default();
    static HOLD: RefCell<Option<Timeout>> = RefCell::default();
    static IS_SCHEDULED: Cell<bool> = const { Cell::new(false) };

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
    push(item);
    let schedule = |channel: &Option<MessageChannel>| {
        channel.as_ref()?.port2().post_message(&JsValue::NULL).ok()
    };
    if !IS_SCHEDULED.replace(true) && NEXT_TASK.with(schedule).is_none() {
        flush();
    }
}

/// For a reply that others are about to follow. A message costs Chrome about as much as a command.
pub fn send_with_next(item: Item) {
    HOLD.with_borrow_mut(|hold| {
        hold.get_or_insert_with(|| Timeout::new(HOLD_MS, flush));
    });
    push(item);
}

/// Tells the connections of one session, or else all.
pub fn notify<N: Notify>(session: Option<SessionId>, params: &N) {
    send_soon(event(session, params));
}

fn event<N: Notify>(session: Option<SessionId>, params: &N) -> Item {
    ToHost::Event { session, method: N::NAME.to_owned(), params: Opaque::of(params) }
}

fn push(item: Item) {
    QUEUE.with_borrow_mut(|queue| queue.push(item));
    if QUEUE.with_borrow(Vec::len) >= MAX_BATCH {
        flush();
    }
}

fn flush() {
    HOLD.take();
    IS_SCHEDULED.set(false);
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
