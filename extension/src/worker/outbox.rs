//! What goes out to the host, in order. Items that are ready together share a native message.

use std::cell::{Cell, RefCell};

use gloo_timers::callback::Timeout;
use js_sys::{JSON, JsString};
use tabwire_protocol::chunk::Chunk;
use tabwire_protocol::limits::MAX_MESSAGE_BYTES;
use tabwire_protocol::link::ToHost;
use tabwire_protocol::notifications::{EventsDropped, Notify};
use tabwire_protocol::{CallId, RpcError, SessionId};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::MessageChannel;

use crate::chrome::runtime::{Port, listener};
use crate::chrome::{Opaque, failure, to_js};

const MAX_BATCH: usize = 128;

/// The longest that a reply waits for those of the calls behind it.
const HOLD_MS: u32 = 4;

/// A longer result goes in pieces, which Chrome and the host work on while we send the next.
const LONG_RESULT_UNITS: u32 = 512 * 1024;

/// In UTF-16 units. Chrome takes longer over each byte of a larger one.
const PIECE_UNITS: u32 = 60_000;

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
    push(item);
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
    if let ToHost::Result(call, result) = &item
        && let Ok(text) = JSON::stringify(&result.0)
        && text.is_string()
        && text.length() > LONG_RESULT_UNITS
    {
        return send_in_pieces(*call, &text);
    }
    QUEUE.with_borrow_mut(|queue| queue.push(item));
    if QUEUE.with_borrow(Vec::len) >= MAX_BATCH {
        flush();
    }
}

fn send_in_pieces(of: CallId, text: &JsString) {
    let length = text.length();
    if length as usize > MAX_MESSAGE_BYTES {
        return send_now(ToHost::Error(of, RpcError::message_too_large()));
    }
    let (mut start, mut index) = (0, 0);
    while start < length {
        let mut end = length.min(start + PIECE_UNITS);
        let splits_a_pair = (0xDC00..=0xDFFF).contains(&(text.char_code_at(end) as u32));
        end -= u32::from(splits_a_pair);
        let text = Opaque(text.slice(start, end).into());
        send_now(ToHost::Chunk(Chunk { of, index, text, last: end == length }));
        (start, index) = (end, index + 1);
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
