//! The requests that change something on a server, followed past the result that listed them.

use std::collections::{HashMap, VecDeque};

use url::{Host, Url};

use super::network::{Progress, Record};
use crate::line::quote;

const MAX_OPEN: usize = 100;
const MAX_FAILED: usize = 10;
const MAX_ENDPOINTS: usize = 200;

#[derive(Debug, Default)]
pub struct Writes {
    open: VecDeque<Write>,
    /// Those that no result has reported.
    failed: Vec<Write>,
    left_out: u32,
    /// Whether the latest write to each endpoint of this page has failed.
    is_failing: HashMap<String, bool>,
    /// The number of the first request after this page's latest input.
    latest_input: Option<u64>,
    ended: u64,
}

#[derive(Debug)]
struct Write {
    record: Record,
    /// Its number among the tab's requests.
    number: u64,
    is_same_site: bool,
    follows_input: bool,
    /// Whether a result has said that the page was still waiting, while this was under way.
    is_awaited: bool,
}

impl Write {
    fn endpoint(&self) -> String {
        format!("{} {}", self.record.request.method, quote(&self.record.request.url))
    }

    fn is_unanswered(&self) -> bool {
        self.record.request.status.is_none()
    }
}

impl Writes {
    pub fn note_input(&mut self, number: u64) {
        self.latest_input = Some(number);
    }

    pub fn begin(&mut self, record: Record, number: u64, document_url: &str) {
        if self.open.len() == MAX_OPEN {
            let oldest = self.open.iter().position(|write| !write.is_awaited);
            self.open.remove(oldest.unwrap_or_default());
        }
        self.open.push_back(Write {
            is_same_site: site_of(&record.request.url) == site_of(document_url),
            follows_input: self.latest_input.is_some(),
            is_awaited: false,
            record,
            number,
        });
    }

    /// The gate has stopped it, and says so itself.
    pub fn note_stopped(&mut self, id: &str) {
        self.open.retain(|write| write.record.id != id);
    }

    pub fn note(&mut self, id: &str, progress: &Progress) {
        let Some(index) = self.open.iter().position(|write| write.record.id == id) else { return };
        let record = &mut self.open[index].record;
        record.note(progress);
        if (record.request.ms.is_some() || record.request.failed.is_some())
            && let Some(write) = self.open.remove(index)
        {
            self.ended += 1;
            self.end(write);
        }
    }

    fn end(&mut self, write: Write) {
        let (request, endpoint) = (&write.record.request, write.endpoint());
        // The page itself has aborted it.
        if request.error.as_ref().is_some_and(|error| error.contains("ABORTED")) {
            return;
        }
        if self.is_failing.len() == MAX_ENDPOINTS {
            self.is_failing.clear();
        }
        let was_failing = self.is_failing.insert(endpoint.clone(), request.failed.is_some());
        if request.failed.is_none() {
            // A page renews its token, and sends the same again.
            return self.failed.retain(|failed| {
                failed.record.request.status != Some(401) || failed.endpoint() != endpoint
            });
        }
        // Telemetry fails from the start, or again and again, or is blocked on its way to another site.
        let is_reachable = write.is_same_site || !write.is_unanswered() || was_failing.is_some();
        let is_notable = write.follows_input && was_failing != Some(true) && is_reachable;
        match write.is_awaited || is_notable {
            true if self.failed.len() < MAX_FAILED => self.failed.push(write),
            true => self.left_out += 1,
            false => {}
        }
    }

    /// A result has listed the requests from `mark` on.
    pub fn note_listed(&mut self, mark: u64) {
        self.failed.retain(|write| write.number < mark);
    }

    /// A result has said that the page is waiting for one of the requests from `mark` on.
    pub fn await_since(&mut self, mark: u64) {
        self.open.iter_mut().for_each(|write| write.is_awaited |= write.number >= mark);
    }

    /// How many have ended, in whichever way.
    pub fn ended(&self) -> u64 {
        self.ended
    }

    /// The writes, in words, whose answer a result has left open.
    pub fn awaited(&self) -> impl Iterator<Item = String> {
        let awaited = self.open.iter().filter(|write| write.is_awaited && write.is_unanswered());
        awaited.map(Write::endpoint)
    }

    /// Whether one is under way that may be saving the latest input.
    pub fn is_saving(&self) -> bool {
        let is_recent = |write: &Write| self.latest_input.is_some_and(|mark| write.number >= mark);
        let mut unanswered = self.open.iter().filter(|write| write.is_unanswered());
        unanswered.any(|write| write.is_awaited || (write.is_same_site && is_recent(write)))
    }

    /// Returns the awaited writes that end with the page.
    pub fn leave_page(&mut self) -> Vec<String> {
        let abandoned = self.awaited().collect();
        self.forget_open();
        self.is_failing.clear();
        self.latest_input = None;
        abandoned
    }

    /// For when their events will not come any more.
    pub fn forget_open(&mut self) {
        self.open.clear();
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        let describe = |write: Write| {
            let request = &write.record.request;
            let cause = match (&request.error, request.status) {
                (Some(error), _) => format!("ended with {error}"),
                (None, status) => format!("was answered with HTTP {}", status.unwrap_or_default()),
            };
            format!("an earlier write has failed: {} {cause}", write.endpoint())
        };
        let mut warnings: Vec<_> = self.failed.drain(..).map(describe).collect();
        warnings.dedup();
        if let more @ 1.. = std::mem::take(&mut self.left_out) {
            warnings.push(format!("{more} more writes have failed; see network_read"));
        }
        warnings
    }
}

/// A host less its subdomains. Under a suffix like `co.uk` this takes other sites for the same,
/// which at worst makes a warning too many.
pub fn site_of(url: &str) -> Option<String> {
    match Url::parse(url).ok()?.host()? {
        Host::Domain(name) => Some(name.rsplit('.').take(2).collect::<Vec<_>>().join(".")),
        address => Some(address.to_string()),
    }
}
