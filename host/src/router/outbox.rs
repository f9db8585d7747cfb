//! What waits to be written to one client.

use std::collections::VecDeque;
use std::rc::Rc;

use tabwire_protocol::limits::MIB;
use tabwire_protocol::notifications::{EventsDropped, Notify};
use tabwire_protocol::{envelope, json};

pub const MAX_EVENTS: usize = 16_384;
const MAX_EVENT_BYTES: usize = 16 * MIB;

/// Past either, the client's requests stay unread until it has taken some replies.
const REPLY_BACKLOG: usize = 65_536;
const REPLY_BACKLOG_BYTES: usize = 32 * MIB;

/// Smaller frames are joined into one write.
const WRITE_BYTES: usize = 64 * 1024;

/// Keeps replies and events in the order in which they came, but drops only events.
#[derive(Debug, Default)]
pub struct Outbox {
    replies: Queue,
    events: Queue,
    arrivals: u64,
    dropped: u64,
    has_replied: bool,
    is_closed: bool,
}

#[derive(Debug, Default)]
struct Queue {
    frames: VecDeque<(u64, Rc<Vec<u8>>)>,
    bytes: usize,
}

impl Queue {
    fn push(&mut self, arrival: u64, frame: Rc<Vec<u8>>) {
        self.bytes += frame.len();
        self.frames.push_back((arrival, frame));
    }

    fn pop(&mut self) -> Option<Rc<Vec<u8>>> {
        let (_, frame) = self.frames.pop_front()?;
        self.bytes -= frame.len();
        Some(frame)
    }

    fn next_arrival(&self) -> u64 {
        self.frames.front().map_or(u64::MAX, |(arrival, _)| *arrival)
    }
}

impl Outbox {
    pub fn push_reply(&mut self, frame: Vec<u8>) {
        if !self.is_closed {
            self.arrivals += 1;
            self.replies.push(self.arrivals, Rc::new(frame));
        }
    }

    /// `None` stands for an event that is too large to send, and counts as dropped.
    pub fn push_event(&mut self, frame: Option<Rc<Vec<u8>>>) {
        let Some(frame) = frame.filter(|_| !self.is_closed) else {
            self.dropped += 1;
            return;
        };
        while (self.events.frames.len() >= MAX_EVENTS || self.events.bytes > MAX_EVENT_BYTES)
            && self.events.pop().is_some()
        {
            self.dropped += 1;
        }
        self.arrivals += 1;
        self.events.push(self.arrivals, frame);
    }

    pub fn is_backed_up(&self) -> bool {
        self.replies.frames.len() >= REPLY_BACKLOG || self.replies.bytes >= REPLY_BACKLOG_BYTES
    }

    pub fn close(&mut self) {
        *self = Self { is_closed: true, ..Self::default() };
    }

    /// The next bytes to write: one or more whole frames.
    pub fn take(&mut self) -> Option<Rc<Vec<u8>>> {
        let mut bytes = self.take_frame()?;
        while bytes.len() < WRITE_BYTES
            && self.next_queue().frames.front().is_some_and(|(_, next)| next.len() < WRITE_BYTES)
            && let Some(next) = self.take_frame()
        {
            Rc::make_mut(&mut bytes).extend_from_slice(&next);
        }
        Some(bytes)
    }

    fn take_frame(&mut self) -> Option<Rc<Vec<u8>>> {
        // Some clients take the first frame for their reply, whatever it is.
        if !self.has_replied {
            return self.replies.pop().inspect(|_| self.has_replied = true);
        }
        if self.dropped > 0 {
            let notice = json::to_text(&EventsDropped { count: std::mem::take(&mut self.dropped) });
            return envelope::notification(EventsDropped::NAME, &notice).ok().map(Rc::new);
        }
        self.next_queue().pop()
    }

    fn next_queue(&mut self) -> &mut Queue {
        if self.events.next_arrival() < self.replies.next_arrival() {
            &mut self.events
        } else {
            &mut self.replies
        }
    }
}
