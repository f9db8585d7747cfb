//! Waits until the work that an action started is done.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::notifications::DownloadStatus;
use tokio::time::{Instant, timeout};

use super::Acting;
use crate::deadline::Wait;
use crate::document::Document;
use crate::journal::{Journal, Load};
use crate::line::{Line, quote};

/// The most redirects and late scripts that are followed.
const MAX_ROUNDS: usize = 6;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settled {
    unfinished: Vec<String>,
    download_count: u64,
    needs_discovery: bool,
    invalid: Option<Invalid>,
}

/// The field for which the browser would not submit a form.
#[derive(Deserialize)]
struct Invalid {
    line: Line,
    message: String,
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
        let mut end = Instant::now() + page.deadline.share(Wait::Work);
        let (mut commits, mut downloads) = (marks.commits, 0);
        let load = page.session.backend.settings().and_then(|settings| settings.page_load);
        let load_time = || match load {
            Some(load) => Duration::from_millis(load.longest_ms().into()).min(page.deadline.rest()),
            None => page.deadline.share(Wait::Load),
        };
        let mut parsed = None;
        for _ in 0..MAX_ROUNDS {
            if !self.until_parsed().await {
                return self.warn("the next page is still loading; use wait_for");
            }
            let now = page.journal().commits;
            let is_new = std::mem::replace(&mut commits, now) != now;
            if is_new {
                parsed = Some(Instant::now());
                end = Instant::now() + load_time();
                let document = async { page.set_up().await.and(page.main_document().await) };
                self.observed.replace(
                    timeout(page.deadline.share(Wait::Report), document)
                        .await
                        .into_iter()
                        .flatten()
                        .collect(),
                );
            }
            downloads += self.settle_documents(end, commits != marks.commits).await;

            let is_fetching = |journal: &Journal| {
                !journal.loads.is_empty()
                    || journal
                        .network
                        .running_since(marks.requests, &["script", "stylesheet"])
                        .next()
                        .is_some()
            };
            let has_left =
                |journal: &Journal| journal.main_load().is_some() || journal.commits != commits;
            let was_fetching = is_fetching(&page.journal());
            let patience =
                end.saturating_duration_since(Instant::now()).min(page.deadline.share(Wait::Frame));
            let has_ended = page
                .waits_for(patience, |journal| has_left(journal) || !is_fetching(journal))
                .await;
            if !(has_left(&page.journal()) || was_fetching && has_ended) {
                break;
            }
        }
        if let Some((load, parsed)) = load.zip(parsed) {
            self.until_loaded(load, parsed).await;
        }
        self.until_announced(downloads).await;
    }

    /// Whether the main frame is not, or no longer, on its way to another document.
    async fn until_parsed(&self) -> bool {
        let page = &self.page;
        if !page
            .waits_for(page.deadline.share(Wait::Event) / 2, |journal| {
                journal.main_load() != Some(Load::Requested)
            })
            .await
        {
            page.tab.journal.borrow_mut().loads.retain(|_, load| *load != Load::Requested);
        }
        page.waits_for(page.deadline.rest(), |journal| journal.main_load().is_none()).await
    }

    /// Returns how many downloads the documents have asked for.
    async fn settle_documents(&self, end: Instant, is_load: bool) -> u64 {
        let page = &self.page;
        let subject = self.subject.borrow().clone();
        let is_involved = |document: &Rc<Document>| {
            let is_it = |other: &Rc<Document>| Rc::ptr_eq(other, document);
            document.owner.is_none()
                || subject.as_ref().is_some_and(|subject| is_it(&subject.document))
        };
        let settle = async |document: &Rc<Document>| {
            let patience = end.saturating_duration_since(Instant::now());
            let limits = json!({ "patienceMs": patience.as_millis() as u64, "isLoad": is_load, "isBystander": !is_involved(document) });
            let leaving = page.until(|journal| journal.is_leaving.then_some(()));
            let settled: Settled = tokio::select! {
                biased;
                settled = timeout(patience + page.deadline.share(Wait::Event) / 2, page.run(document, "settle", limits)) => settled.ok()?.ok()?,
                // Chrome holds our commands back from here until the next page has come.
                () = leaving => return None,
            };
            let may_submit =
                ["click", "press", "fill_form"].contains(&self.result().action.r#type.as_str());
            if let (Some(Invalid { line, message }), true) =
                (&settled.invalid, may_submit && self.has_settled.get())
            {
                let refusal = format!(
                    "the form was not submitted: {} says {}",
                    page.render(document, line),
                    quote(message)
                );
                self.warn(&refusal);
                self.form_refusal.replace(Some(refusal));
            }
            if settled.needs_discovery {
                self.undiscovered.borrow_mut().push(Rc::clone(document));
            }
            Some(settled)
        };
        let (involved, bystanders): (Vec<_>, Vec<_>) =
            self.observed.borrow().iter().cloned().partition(is_involved);
        let mut settled = join_all(involved.iter().map(settle)).await;
        settled.extend(join_all(bystanders.iter().map(settle)).await);
        let settled: Vec<_> = settled.into_iter().flatten().collect();
        if let Some(work) = settled.iter().find_map(|settled| settled.unfinished.first()) {
            self.warn(format!(
                "the page was still waiting for {work}; use wait_for for what follows from it"
            ));
        }
        settled.iter().map(|settled| settled.download_count).sum()
    }

    /// Tabs and downloads are announced by the browser, a little after the page asked for them.
    async fn until_announced(&self, downloads_asked_for: u64) {
        let (page, marks) = (&self.page, self.marks.borrow().clone());
        let downloads = |journal: &Journal| journal.downloads.count() - marks.downloads;
        page.waits_for(page.deadline.share(Wait::Event), |journal| {
            let begun = journal.download_names.count() - marks.download_names;
            journal.opened_tabs.count() - marks.opened_tabs
                >= journal.tabs_asked_for - marks.tabs_asked_for
                && downloads(journal) >= begun.max(downloads_asked_for.min(1))
        })
        .await;
        self.until_tabs_show_pages().await;
        page.waits_for(page.deadline.share(Wait::Event), |journal| {
            let is_running =
                |status| matches!(status, DownloadStatus::Started | DownloadStatus::InProgress);
            !journal.downloads.since(marks.downloads).any(|download| is_running(download.status))
        })
        .await;
    }
}
