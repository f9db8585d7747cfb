//! The clock, and deadlines.

mod deadline;

use std::pin::pin;

use futures_util::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use js_sys::Date;

use crate::state::Millis;

const POLL_MS: u32 = 25;

pub fn now() -> Millis {
    Date::now()
}

pub fn iso(time: Millis) -> Option<String> {
    let date = Date::new(&time.into());
    date.get_time().is_finite().then(|| date.to_iso_string().into())
}

/// Runs `work` after `millis`. A timer callback that is forgotten instead would never be freed.
pub fn after(millis: u32, work: impl Future<Output = ()> + 'static) {
    let due = TimeoutFuture::new(millis);
    wasm_bindgen_futures::spawn_local(async {
        due.await;
        work.await;
    });
}

/// The output of whichever finishes first. The other is dropped.
pub async fn race<T>(first: impl Future<Output = T>, second: impl Future<Output = T>) -> T {
    match select(pin!(first), pin!(second)).await {
        Either::Left((output, _)) | Either::Right((output, _)) => output,
    }
}

/// The output of `work`, unless it takes longer than `millis`.
pub async fn within<T>(millis: u32, work: impl Future<Output = T>) -> Option<T> {
    let expiry = async {
        deadline::pass(millis).await;
        None
    };
    race(async { Some(work.await) }, expiry).await
}

/// Repeats `attempt` until it is `settled` or `millis` have passed, where Chrome has no event.
pub async fn retry<T>(
    millis: u32,
    attempt: impl AsyncFn() -> T,
    settled: impl Fn(&T) -> bool,
) -> T {
    let deadline = now() + f64::from(millis);
    loop {
        let outcome = attempt().await;
        if settled(&outcome) || now() >= deadline {
            return outcome;
        }
        TimeoutFuture::new(POLL_MS).await;
    }
}
