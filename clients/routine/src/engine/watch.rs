//! Follows one action until the next begins, since its answer may come after its result.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use tabwire_protocol::text::clip;
use tabwire_report::terminal::quote;
use tabwire_sdk::page::{NetworkRead, NetworkRequest, Request};
use tabwire_sdk::{DownloadId, ErrorKind, TabId};
use tokio::time::Instant;

use super::compare::{self, Awaited, Difference};
use super::{Driver, Engine, Kind, Position, Step, step_in_words};
use crate::Error;
use crate::browser::BrowserState;
use crate::effects::{Effects, RecordedRequest};

/// The socket has no event for a change in a tab's log.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Enough for most actions, and then all that a tab keeps.
const LOG_LENGTHS: [u32; 2] = [16, 500];

/// Of a request's two bodies together. A refusal is short, but what was sent comes first.
const BODY_TOKENS: u32 = 50_000;

/// A place in a tab's log of requests.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub tab: TabId,
    pub requests: u64,
}

pub struct Watch<'p, D> {
    engine: &'p Engine<'p, D>,
    at: Position<'p>,
    /// Where the log stood before the action. Without it, only the action's result is compared.
    mark: Option<Mark>,
    /// Where it stood when it was last read.
    latest: Option<Mark>,
    today: Effects,
    ended: Instant,
    warned: HashSet<String>,
    /// For each request whose answer has been read, the refusal in it.
    refusals: HashMap<u64, Option<String>>,
}

impl<D: Driver> Engine<'_, D> {
    /// The end of the current tab's log.
    pub(super) async fn mark(&self, state: &BrowserState) -> Option<Mark> {
        let tab = state.current_tab()?;
        Some(self.requests_since(Mark { tab, requests: u64::MAX }).await.ok()?.1)
    }

    /// A tab's requests from `mark` on, and the mark that follows them.
    async fn requests_since(&self, mark: Mark) -> Result<(Vec<Request>, Mark), tabwire_sdk::Error> {
        let page = self.driver.client().page().in_tab(mark.tab);
        let mut log = Vec::new();
        for length in LOG_LENGTHS {
            log = page.network_read(NetworkRead { limit: Some(length) }).await?.requests;
            if log.first().is_none_or(|first| first.id.saturating_sub(1) <= mark.requests) {
                break;
            }
        }
        let end = Mark { requests: log.last().map_or(0, |last| last.id), ..mark };
        log.retain(|request| request.id > mark.requests);
        Ok((log, end))
    }
}

impl<'p, D: Driver> Watch<'p, D> {
    pub fn new(
        engine: &'p Engine<'p, D>,
        at: Position<'p>,
        mark: Option<Mark>,
        today: Effects,
    ) -> Self {
        Self {
            engine,
            at,
            mark,
            latest: None,
            today,
            ended: Instant::now(),
            warned: HashSet::new(),
            refusals: HashMap::new(),
        }
    }

    /// Compares all that has followed. `before` is the page that the action was aimed at.
    pub async fn review(&mut self, before: &BrowserState) -> Result<(), Error> {
        self.settle(Some(before)).await
    }

    /// Compares the requests again, with those that have been sent or answered since.
    pub async fn review_requests(&mut self) -> Result<(), Error> {
        self.settle(None).await
    }

    /// The downloads that the action began, once they are whole. `known` are all earlier ones.
    pub async fn await_downloads(&self, known: &mut Vec<DownloadId>) -> Result<(), Error> {
        let (engine, step) = (self.engine, self.at.step);
        let client = engine.driver.client();
        let expected = step.effects.as_ref().map_or(0, |effects| effects.downloads.len());
        let start = known.len();
        known.extend(self.today.downloads.iter().cloned());
        while let Some(mark) = self.mark.filter(|_| known.len() - start < expected) {
            match engine.unless_stopped(client.wait_for_download(mark.tab)).await? {
                Ok(id) if known.contains(&id) => {}
                Ok(id) => known.push(id),
                Err(_) => {
                    return Err(step
                        .stop(&format!("{} got a download, and today none began", step.origin())));
                }
            }
        }
        for id in &known[start..] {
            let path = loop {
                match engine.unless_stopped(client.download_path(id)).await? {
                    Err(error) if error.kind() != Some(ErrorKind::Timeout) => Err(error)?,
                    Err(_) if self.ended.elapsed() < engine.options.response_timeout => {}
                    Err(_) => return Err(step.stop("its download has not ended")),
                    Ok(path) => break path.ok_or_else(|| step.stop("its download failed"))?,
                }
            };
            engine.driver.on_download(self.at, path)?;
        }
        Ok(())
    }

    async fn settle(&mut self, before: Option<&BrowserState>) -> Result<(), Error> {
        loop {
            let found = self.differences(before).await?;
            let (open, settled): (Vec<_>, Vec<_>) =
                found.into_iter().partition(|it| self.ended.elapsed() < self.grace_period(it));
            if let Some(fatal) = settled.iter().find(|difference| difference.is_fatal) {
                return Err(self.at.step.stop(&fatal.cause));
            }
            if open.is_empty() {
                settled.into_iter().for_each(|difference| self.warn(difference.cause));
                return Ok(());
            }
            self.engine.sleep(POLL_INTERVAL).await?;
        }
    }

    async fn differences(
        &mut self,
        before: Option<&BrowserState>,
    ) -> Result<Vec<Difference>, Error> {
        let (engine, at) = (self.engine, self.at);
        if let Some(mark) = self.mark {
            match engine.unless_stopped(engine.requests_since(mark)).await? {
                Ok((mut log, end)) => {
                    engine.unless_stopped(self.note_refusals(mark.tab, &mut log)).await?;
                    (self.today.requests, self.latest) = (RecordedRequest::all_of(&log), Some(end));
                }
                // The tab has closed, and its log has gone with it.
                Err(_) => (self.mark, self.latest) = (None, None),
            }
        }
        let mut found = match at.step.is_exact {
            true => compare::shown::requests(at, &self.today),
            false => compare::requests::differences(at, &self.today),
        };
        if let Some(before) = before {
            found.extend(compare::page::outcome(at, &self.today));
            if self.today.open_dialog().is_none() {
                let now = engine.read(false).await?;
                found.extend(compare::shown::invalid_field(at, before, &now));
                found.extend(compare::shown::message(at, &now));
                found.extend(compare::page::destination(at, &now));
                found.extend(compare::page::alerts(at, &before.element_tree, &now.element_tree));
                found.extend(compare::shown::new_alert(at, before, &now));
            }
        }
        Ok(found)
    }

    /// Makes it the error of a routine's write if its answer refuses it under a good status.
    async fn note_refusals(&mut self, tab: TabId, log: &mut [Request]) {
        let (step, page) = (self.at.step, self.engine.driver.client().page().in_tab(tab));
        for request in log.iter_mut().filter(|it| step.is_exact && it.r#type != "document") {
            let recorded = RecordedRequest::all_of(std::slice::from_ref(request));
            let is_answered = request.ms.is_some() && request.failed.is_none();
            if !is_answered || !recorded.iter().any(|it| compare::shown::is_required(step, it)) {
                continue;
            }
            if let Entry::Vacant(unread) = self.refusals.entry(request.id) {
                let wanted =
                    NetworkRequest { id: request.id, max_tokens: Some(BODY_TOKENS), cursor: None };
                let body = page.network_request(wanted).await.ok().and_then(|it| it.response_body);
                unread.insert(body.filter(|body| compare::answer::is_refusal(body)));
            }
            let refusal = self.refusals.get(&request.id).and_then(Option::as_ref);
            request.error = refusal.map(|body| format!("the answer {}", quote(clip(body, 200))));
        }
    }

    fn grace_period(&self, difference: &Difference) -> Duration {
        let options = &self.engine.options;
        let retries = u32::try_from(options.max_retries.saturating_sub(1)).unwrap_or(u32::MAX);
        match difference.awaits {
            Some(Awaited::Response) if self.mark.is_some() => options.response_timeout,
            Some(Awaited::Page) => options.retry_delay.saturating_mul(retries),
            _ => Duration::ZERO,
        }
    }

    fn warn(&mut self, cause: String) {
        let warning = format!("warning: {}: {cause}", step_in_words(self.at.step.number));
        if self.warned.insert(cause) {
            self.engine.driver.on_warning(&warning);
        }
    }

    /// Where the requests of the next step begin, if that is known without asking.
    pub fn mark_for(&self, next: &Step, state: &BrowserState) -> Option<Mark> {
        let own = self.at.step;
        // A person's click takes the focus from a field, where `fill` does so by itself.
        let may_send_early = next.is_exact
            && own.kind == Kind::Entry
            && compare::shown::required(own).next().is_none();
        let is_current = |mark: &Mark| Some(mark.tab) == state.current_tab();
        match next.kind {
            // Requests that a dialog has blocked are sent once it is answered.
            Kind::Answer => self.mark,
            _ if may_send_early => self.mark.filter(is_current),
            _ => self.latest.filter(is_current),
        }
    }
}
