//! What goes out to the host, in order. Items that are ready together share a native message.

use gloo_timers::callback::Timeout;
use js_sys::{JSON, JsString};
use tabwire_backend::{Payload, Urgency};
use tabwire_protocol::cdp::ChromeError;
use tabwire_protocol::chunk::Chunk;
use tabwire_protocol::limits::MAX_MESSAGE_BYTES;
use tabwire_protocol::link::ToHost;
use tabwire_protocol::notifications::{EventsDropped, Notify};
use tabwire_protocol::{CallId, RpcError};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{MessageChannel, MessagePort};

use super::state::{Outbox, write};
use crate::chrome::runtime::{Port, listener};
use crate::chrome::{Opaque, failure, to_js};

const MAX_BATCH: usize = 128;

/// The longest that an item waits for those behind it.
const HOLD_MS: u32 = 4;

/// A longer result goes in pieces, which Chrome and the host work on while we send the next.
const LONG_RESULT_UNITS: u32 = 512 * 1024;

/// In UTF-16 units. Chrome takes longer over each byte of a larger one.
const PIECE_UNITS: u32 = 60_000;

type Item = ToHost<Opaque>;

pub fn set_port(port: Option<Port>) {
    with_outbox(|outbox| (outbox.port, outbox.queue) = (port, Vec::new()));
}

/// A message costs Chrome about as much as a command, so what can wait a little does.
pub fn send(item: Item, urgency: Urgency) {
    if let ToHost::Result(call, result) = &item
        && let Ok(text) = JSON::stringify(&result.0)
        && text.is_string()
        && text.length() > LONG_RESULT_UNITS
    {
        return send_in_pieces(*call, &text);
    }
    let is_scheduled = with_outbox(|outbox| {
        outbox.queue.push(item);
        outbox.queue.len() < MAX_BATCH && schedule_flush(outbox, urgency)
    });
    if !is_scheduled {
        flush();
    }
}

pub fn send_now(item: Item) {
    send(item, Urgency::Now);
}

fn with_outbox<T>(change: impl FnOnce(&mut Outbox) -> T) -> T {
    write(|state| change(&mut state.browser.outbox))
}

fn schedule_flush(outbox: &mut Outbox, urgency: Urgency) -> bool {
    match urgency {
        Urgency::Now => false,
        Urgency::WithNext => {
            outbox.hold.get_or_insert_with(|| Timeout::new(HOLD_MS, flush));
            true
        }
        Urgency::Soon => {
            outbox.next_task = outbox.next_task.take().or_else(flushing_port);
            std::mem::replace(&mut outbox.is_scheduled, true)
                || outbox
                    .next_task
                    .as_ref()
                    .is_some_and(|port| port.post_message(&JsValue::NULL).is_ok())
        }
    }
}

fn flushing_port() -> Option<MessagePort> {
    let channel = MessageChannel::new().ok()?;
    channel.port1().set_onmessage(Some(listener(|_| flush()).unchecked_ref()));
    Some(channel.port2())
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
    let (port, items) = with_outbox(|outbox| {
        (outbox.hold, outbox.is_scheduled) = (None, false);
        (outbox.port.clone(), std::mem::take(&mut outbox.queue))
    });
    if let Some(port) = port.filter(|_| !items.is_empty()) {
        post(&port, &items);
    }
}

/// Chrome throws on a message past its limit, and the port stays usable.
fn post(port: &Port, items: &[Item]) {
    let Err(thrown) = port.post(&to_js(&items)) else { return };
    if failure(thrown).is(ChromeError::PortClosed) {
        return;
    }
    let stand_in = match items {
        [ToHost::Result(call, _) | ToHost::Error(call, _)] => {
            ToHost::Error(*call, RpcError::message_too_large())
        }
        [ToHost::Event { session, .. }] => ToHost::Event {
            session: session.clone(),
            method: EventsDropped::NAME.to_owned(),
            params: Opaque::of(&EventsDropped { count: 1 }),
        },
        [] | [_] => return,
        _ => return items.chunks(items.len().div_ceil(2)).for_each(|half| post(port, half)),
    };
    let _ = port.post(&to_js(&[stand_in]));
}
