//! Awaits promises through two shared callbacks. `JsFuture` makes two closures for each promise,
//! and registers both with the garbage collector.

use std::cell::RefCell;
use std::collections::BTreeMap;

use tokio::sync::oneshot;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    type Promise;
    #[wasm_bindgen(static_method_of = Promise)]
    fn resolve(value: JsValue) -> Promise;
    #[wasm_bindgen(method)]
    fn then(promise: &Promise, fulfilled: JsValue, rejected: JsValue);

    type Callback;
    #[wasm_bindgen(method)]
    fn bind(callback: &Callback, this: JsValue, ticket: f64) -> JsValue;
}

type Outcome = Result<JsValue, JsValue>;

#[derive(Default)]
struct Watched {
    senders: BTreeMap<u64, oneshot::Sender<Outcome>>,
    last_ticket: u64,
}

struct Ticket(u64);

thread_local! {
    static WATCHED: RefCell<Watched> = RefCell::default();
    static FULFILLED: Callback = callback(Ok);
    static REJECTED: Callback = callback(Err);
}

/// Watches at once, not when first polled: a rejection that no one handles would be logged as an
/// error of the extension.
pub fn watch(promise: JsValue) -> impl Future<Output = Outcome> {
    let (sender, outcome) = oneshot::channel();
    let ticket = WATCHED.with_borrow_mut(|watched| {
        watched.last_ticket += 1;
        watched.senders.insert(watched.last_ticket, sender);
        Ticket(watched.last_ticket)
    });
    let bind = |callback: &Callback| callback.bind(JsValue::NULL, ticket.0 as f64);
    Promise::resolve(promise).then(FULFILLED.with(bind), REJECTED.with(bind));
    async move {
        let _ticket = ticket;
        outcome.await.unwrap_or(Err(JsValue::UNDEFINED))
    }
}

fn callback(outcome: fn(JsValue) -> Outcome) -> Callback {
    let settle = move |ticket: f64, value| {
        if let Some(sender) = take(ticket as u64) {
            let _ = sender.send(outcome(value));
        }
    };
    Closure::<dyn Fn(f64, JsValue)>::new(settle).into_js_value().unchecked_into()
}

fn take(ticket: u64) -> Option<oneshot::Sender<Outcome>> {
    WATCHED.with_borrow_mut(|watched| watched.senders.remove(&ticket))
}

/// A hung page's promise may never settle.
impl Drop for Ticket {
    fn drop(&mut self) {
        take(self.0);
    }
}
