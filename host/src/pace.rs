//! Lets a burst of calls share a native message, which costs Chrome about as much as a command.
//!
//! Only a frame that comes right behind several unanswered ones waits, so a client that awaits each
//! reply never holds itself up.

use std::cell::Cell;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

/// How long after a frame the next may be held. The timer rounds this up to its next millisecond.
const HOLD: Duration = Duration::from_micros(500);

/// Playwright sends its commands in twos and threes, which lose more by waiting than they gain.
const UNHELD_FRAMES: u32 = 3;

/// Behind a larger frame, such as a piece of a large call, there is nothing to gain.
const SMALL_FRAME_BYTES: usize = 64 * 1024;

#[derive(Debug, Default)]
pub struct Pace {
    held_until: Cell<Option<Instant>>,
    unanswered: Cell<u32>,
    answered: Notify,
    never_holds: bool,
}

impl Pace {
    /// For a peer in this process, where a message costs next to nothing.
    pub fn unheld() -> Self {
        Self { never_holds: true, ..Self::default() }
    }

    pub fn note_frame(&self, bytes: usize) {
        self.unanswered.update(|count| count.saturating_add(1));
        let is_burst = self.unanswered.get() >= UNHELD_FRAMES;
        let holds = is_burst && bytes <= SMALL_FRAME_BYTES && !self.never_holds;
        self.held_until.set(holds.then(|| Instant::now() + HOLD));
    }

    pub fn note_answer(&self) {
        self.held_until.set(None);
        self.unanswered.set(0);
        self.answered.notify_waiters();
    }

    /// Waits until the next frame should go.
    pub async fn until_due(&self) {
        if let Some(end) = self.held_until.get().filter(|end| Instant::now() < *end) {
            let _ = timeout_at(end, self.answered.notified()).await;
        }
    }
}
