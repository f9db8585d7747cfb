//! Deadlines that share one timer. Nearly all are dropped long before they are due, and setting and
//! clearing a timer for each would be among the larger costs of a call.

use std::cell::RefCell;
use std::collections::BTreeMap;

use gloo_timers::callback::Timeout;
use tokio::sync::oneshot;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Unlike the date, this never jumps.
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn uptime() -> f64;
}

/// A timer that is set for longer fires at once.
const LONGEST_TIMER_MS: u64 = i32::MAX as u64;

/// When it is due, and a number that tells it from others that are due then.
type Key = (u64, u64);

#[derive(Default)]
struct Deadlines {
    waiting: BTreeMap<Key, oneshot::Sender<()>>,
    last_number: u64,
    /// Due no later than the first that waits.
    timer: Option<(u64, Timeout)>,
}

struct Entry(Key);

thread_local! {
    static DEADLINES: RefCell<Deadlines> = RefCell::default();
}

/// Resolves `millis` after it is first polled.
pub async fn pass(millis: u32) {
    let (sender, passed) = oneshot::channel();
    let _entry = DEADLINES.with_borrow_mut(|deadlines| {
        let now = uptime().ceil() as u64;
        deadlines.last_number += 1;
        let key = (now + u64::from(millis), deadlines.last_number);
        deadlines.waiting.insert(key, sender);
        deadlines.set_timer(now);
        Entry(key)
    });
    let _ = passed.await;
}

impl Deadlines {
    fn set_timer(&mut self, now: u64) {
        if let Some((&(due, _), _)) = self.waiting.first_key_value()
            && self.timer.as_ref().is_none_or(|(set_for, _)| due < *set_for)
        {
            let millis = due.saturating_sub(now).min(LONGEST_TIMER_MS) as u32;
            let expire = || DEADLINES.with_borrow_mut(Self::expire);
            self.timer = Some((due, Timeout::new(millis, expire)));
        }
    }

    fn expire(&mut self) {
        let now = uptime() as u64;
        while let Some(first) = self.waiting.first_entry().filter(|first| first.key().0 <= now) {
            let _ = first.remove().send(());
        }
        self.timer = None;
        self.set_timer(now);
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        DEADLINES.with_borrow_mut(|deadlines| deadlines.waiting.remove(&self.0));
    }
}
