//! The waits for a new page that a session's settings ask for.

use std::time::Duration;

use tabwire_protocol::methods::PageLoad;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Acting;
use crate::journal::Journal;

/// Sockets, event streams and media stay open for as long as the page does.
const ENDING_REQUESTS: [&str; 7] =
    ["document", "script", "stylesheet", "image", "font", "fetch", "xhr"];

impl Acting<'_> {
    /// `parsed` is when the new page had been parsed.
    pub(super) async fn until_loaded(&self, load: PageLoad, parsed: Instant) {
        let page = &self.page;
        let after = |millis: u32| {
            (parsed + Duration::from_millis(millis.into()))
                .min(Instant::now() + page.deadline.left())
        };
        let (least, most) = (after(load.minimum_ms.unwrap_or_default()), after(load.longest_ms()));
        if let Some(quiet) = load.network_idle_ms {
            let mark = self.marks.borrow().requests;
            let is_idle = |journal: &Journal| {
                journal.network.running_since(mark, &ENDING_REQUESTS).next().is_none()
            };
            let idling = async {
                loop {
                    let count = page
                        .until(|journal| is_idle(journal).then(|| journal.network.count()))
                        .await;
                    let quiet = Duration::from_millis(quiet.into());
                    if !page.waits_for(quiet, |journal| journal.network.count() != count).await {
                        return;
                    }
                }
            };
            if timeout_at(most, idling).await.is_err() {
                self.warn("the network had not come to rest in time; use wait_for");
            }
        }
        sleep_until(least).await;
    }
}
