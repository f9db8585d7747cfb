//! Waits until the work that an action started is done.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use tabwire_protocol::page::ActionResult;
use tokio::time::{Instant, timeout};

use super::Acting;
use crate::deadline::Wait;
use crate::document::{Document, Element};
use crate::error::Error;
use crate::journal::{Journal, Load, site_of};
use crate::line::quote;
use crate::op::{self, InvalidField};

/// The most redirects and late scripts that are followed.
const MAX_ROUNDS: usize = 6;

/// The types of the requests that a page cannot work without.
const PARTS: [&str; 2] = ["script", "stylesheet"];

/// What the latest wait has left undone.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unfinished {
    #[default]
    Nothing,
    Work,
    /// The page did not answer.
    Unknown,
}

impl Acting<'_> {
    /// For after the last input.
    pub async fn settle_once(&self) {
        if !self.has_settled.replace(true) {
            self.settle().await;
        }
    }

    pub async fn settle(&self) {
        let page = &self.page;
        let marks = self.marks.borrow().clone();
        let mut time = page.deadline.share(Wait::Work);
        if !self.has_settled.get() {
            // The action has more to do, and a request that never ends must leave it the time.
            time = time.min(page.deadline.rest() / 2);
        }
        let mut end = Instant::now() + time;
        let (mut commits, mut downloads) = (marks.commits, 0);
        let load = page.session.backend.settings().and_then(|settings| settings.page_load);
        let load_time = || match load {
            Some(load) => Duration::from_millis(load.longest_ms().into()).min(page.deadline.rest()),
            None => page.deadline.share(Wait::Load),
        };
        let mut parsed = None;
        for _ in 0..MAX_ROUNDS {
            self.unfinished.take();
            if !self.until_parsed().await {
                return;
            }
            if page.journal().is_over() {
                break;
            }
            let now = page.journal().commits;
            let is_new = std::mem::replace(&mut commits, now) != now;
            if is_new {
                parsed = Some(Instant::now());
                end = Instant::now() + load_time();
                let document = async { page.set_up().await.and(page.main_document().await) };
                let limit = page.deadline.share(Wait::Report).max(page.deadline.left());
                let entered = timeout(limit, document).await;
                // The result says so if the new page cannot be read.
                self.observed.replace(entered.into_iter().flatten().collect());
            }
            downloads += self.settle_documents(end, commits != marks.commits).await;

            let is_fetching = |journal: &Journal| {
                let mut parts = journal.network.running_since(marks.requests, &PARTS);
                !journal.loads.is_empty() || parts.next().is_some()
            };
            let has_left =
                |journal: &Journal| journal.main_load().is_some() || journal.commits != commits;
            let was_fetching = is_fetching(&page.journal());
            let time_left =
                end.saturating_duration_since(Instant::now()).min(page.deadline.share(Wait::Frame));
            let has_ended = page
                .waits_for(time_left, |journal| {
                    has_left(journal) || journal.is_over() || !is_fetching(journal)
                })
                .await;
            if !has_ended {
                self.note_unfinished(Unfinished::Work);
            }
            if !(has_left(&page.journal()) || was_fetching && has_ended) {
                break;
            }
        }
        if page.journal().detachments != marks.detachments {
            self.until_over().await;
        }
        if let Some((load, parsed)) = load.zip(parsed).filter(|_| !page.journal().is_over()) {
            self.until_loaded(load, parsed).await;
        }
        self.until_announced(downloads).await;
    }

    /// Whether the main frame is not, or no longer, on its way to another document.
    async fn until_parsed(&self) -> bool {
        let page = &self.page;
        let limit = page.deadline.share(Wait::Event) / 2;
        if !page.waits_for(limit, |journal| journal.main_load() != Some(Load::Requested)).await {
            page.tab.journal.borrow_mut().loads.retain(|_, load| *load != Load::Requested);
        }
        page.waits_for(page.deadline.rest(), |journal| journal.main_load().is_none()).await
    }

    /// Returns how many downloads the documents have asked for.
    async fn settle_documents(&self, end: Instant, is_load: bool) -> u64 {
        let (involved, bystanders): (Vec<_>, Vec<_>) =
            self.observed.borrow().iter().cloned().partition(|document| self.is_involved(document));
        let mut downloads = 0;
        for documents in [involved, bystanders] {
            let each =
                documents.iter().map(|document| self.settle_document(document, end, is_load));
            downloads += join_all(each).await.into_iter().sum::<u64>();
        }
        downloads
    }

    fn is_involved(&self, document: &Rc<Document>) -> bool {
        let subject = self.subject.borrow();
        document.owner.is_none()
            || subject.as_ref().is_some_and(|subject| Rc::ptr_eq(&subject.document, document))
    }

    async fn settle_document(&self, document: &Rc<Document>, end: Instant, is_load: bool) -> u64 {
        let (page, is_involved) = (&self.page, self.is_involved(document));
        let time_left = end.saturating_duration_since(Instant::now());
        let timeout_ms = time_left.as_millis() as u64;
        let settle = op::Settle { timeout_ms, is_load, is_bystander: !is_involved };
        let mut limit = time_left + page.deadline.share(Wait::Event) / 2;
        // A long script makes the answer late, which is no reason to go on without it.
        if is_involved {
            limit = limit.max(page.deadline.left());
        }
        let answer = tokio::select! {
            biased;
            answer = timeout(limit, page.run(document, settle)) => answer,
            // Chrome holds our commands back from here until the next page has come.
            () = page.until(|journal| (journal.is_leaving || journal.is_over()).then_some(())) => return 0,
        };
        let settled = match answer {
            Ok(Ok(settled)) => settled,
            Ok(Err(Error::Gone)) => return 0,
            _ => {
                let unfinished = if is_involved { Unfinished::Unknown } else { Unfinished::Work };
                self.note_unfinished(unfinished);
                return 0;
            }
        };
        if settled.is_unfinished {
            self.note_unfinished(Unfinished::Work);
        }
        if settled.is_closing {
            page.waits_for(page.deadline.share(Wait::Frame), |journal| journal.is_closed).await;
        }
        let may_submit = self.page_use == super::PageUse::Submits;
        if let (Some(InvalidField { line, message }), true) =
            (&settled.invalid, may_submit && self.has_settled.get())
        {
            let refusal = format!(
                "{}: {} says {}",
                ActionResult::FORM_REFUSAL,
                page.render(document, line),
                quote(message)
            );
            self.warn(&refusal);
            self.form_refusal.replace(Some(refusal));
        }
        if settled.needs_discovery {
            self.undiscovered.borrow_mut().push(Rc::clone(document));
        }
        settled.download_count
    }

    fn note_unfinished(&self, unfinished: Unfinished) {
        self.unfinished.set(self.unfinished.get().max(unfinished));
    }

    /// What the page lacks of its own parts. Those of other sites are mostly advertisements.
    pub(super) fn missing_part(&self) -> Option<&'static str> {
        let (journal, mark) = (self.page.journal(), self.marks.borrow().requests);
        let site = site_of(&journal.url);
        let lacks = |types: &[&str]| {
            journal.network.running_since(mark, types).any(|request| site_of(&request.url) == site)
        };
        let subject = self.subject.borrow();
        let is_loading = |subject: &Element| journal.loads.contains_key(&subject.document.frame);
        if lacks(&PARTS) {
            return Some("a script or a style sheet");
        }
        let lacks_frame = !journal.loads.is_empty() && lacks(&["document"]);
        (lacks_frame || subject.as_ref().is_some_and(is_loading)).then_some("a frame's page")
    }
}
