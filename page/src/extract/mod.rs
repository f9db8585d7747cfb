//! `extract`: a table or list as rows. The script decides what the rows are and what leads to more.
//! This side presses for it, follows it from document to document, and keeps the rows.

mod format;
mod repeats;
mod store;

use std::rc::Rc;
use std::time::Duration;

use tabwire_protocol::notifications::Progress;
use tabwire_protocol::page::{Extract, Extracted, PAGE_TIMEOUT, Request, RowSet};
use tokio::time::{Instant, sleep_until};

use self::repeats::Repeats;
use self::store::Store;
use crate::act::pointer::Press;
use crate::act::{Acting, Plan, Style};
use crate::deadline::{Deadline, Wait};
use crate::document::{Document, Element};
use crate::error::{Error, Obstacle, Result, at_most, within};
use crate::journal::{Journal, Load, site_of};
use crate::locate::{Locator, MAX_QUERY_BYTES};
use crate::op::{self, Column, FoundSet, RowBatch, Then};
use crate::page::Page;
use crate::session::Call;
use crate::writes::WriteMark;

const MAX_ROWS: u32 = 10_000_000;
const MAX_OTHERS: usize = 4;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

pub async fn extract(call: &Call<'_>, wanted: Extract) -> Result<Extracted> {
    let locator = Locator::optional(&wanted.target)?;
    let max_rows = within("maxRows", wanted.max_rows, MAX_ROWS, 1..=MAX_ROWS)?;
    at_most("next", wanted.next.as_deref().unwrap_or_default(), MAX_QUERY_BYTES)?;
    let mut page = call.page().await?;
    let store = Store::open(&wanted, page.is_model).await?;
    // A page that hangs must not use up the time that is meant for a thousand of them.
    let (timeout, end) = (page.deadline.timeout(), Instant::now() + page.deadline.left());
    page.deadline = Deadline::new(None, timeout.min(PAGE_TIMEOUT));
    let tab = Rc::clone(&page.tab);
    let turn = tokio::time::timeout(page.deadline.for_command(), tab.turn.lock()).await;
    let _turn =
        turn.map_err(|_| Obstacle::Timeout.because("another action in this tab has not ended"))?;

    let mut result = Extracted::default();
    let (document, state) =
        page.reading(async || choose(&page, locator.as_ref(), &mut result).await).await?;
    let (columns, repeats) = (Vec::new(), Repeats::default());
    let mut run = Run { wanted, max_rows, store, document, state, columns, repeats, result };
    let mut outcome = None;
    let following = Plan::new(call, Style::Passive, "go on").run_in(Ok(page), async |acting| {
        outcome = Some(tokio::select! {
            biased;
            error = acting.until_user_acts() => Err(error),
            () = sleep_until(end) => {
                Err(Obstacle::Timeout.because("the time ran out; give a longer timeoutMs"))
            }
            outcome = run.follow(acting) => outcome,
        });
        let limit = acting.page.deadline.share(Wait::Event);
        // The document may have gone, and then there is nothing to end.
        let _ = tokio::time::timeout(limit, acting.page.run(&run.document, op::EndRows)).await;
        Ok(())
    });
    let warnings = following.await.map(|action| action.warnings).unwrap_or_default();

    let Run { store, columns, mut result, .. } = run;
    result.ok = matches!(outcome, Some(Ok(_)));
    result.reason = match outcome {
        Some(Ok(left_out)) => left_out,
        Some(Err(error)) if error.is(Obstacle::BadSelector) => return Err(error),
        Some(Err(error)) => Some(error.to_string()),
        None => Some("the page opened a dialog; answer it with handle_dialog".to_owned()),
    };
    result.complete = result.reason.is_none();
    result.warnings.extend(warnings);
    store.finish(&columns, result).await
}

/// Picks the set, and names it and its rivals in `result`.
async fn choose(
    page: &Page<'_>,
    locator: Option<&Locator>,
    result: &mut Extracted,
) -> Result<(Rc<Document>, String)> {
    let scope = match locator {
        Some(locator) => Some(page.locate_one(locator).await?.0),
        None => None,
    };
    let finding = page.run_everywhere(scope.as_ref(), |scope| op::FindRowSets { scope });
    let (found, silent) = finding.await?.partial();
    let mut sets: Vec<_> = found
        .into_iter()
        .flat_map(|(document, sets)| sets.into_iter().map(move |set| (Rc::clone(&document), set)))
        .collect();
    sets.sort_by(|(_, one), (_, other)| other.score.total_cmp(&one.score));
    let mut sets = sets.into_iter();
    let Some((document, best)) = sets.next() else {
        silent.require_none()?;
        let place = if scope.is_some() { "the target" } else { "the page" };
        return Err(Obstacle::NotFound.because(format!("{place} shows no table, grid or list")));
    };
    let describe = |(document, set): (Rc<Document>, FoundSet)| RowSet {
        node: page.node(&document, &set.line),
        count: set.count,
    };
    result.source = page.node(&document, &best.line);
    result.others = sets.take(MAX_OTHERS).map(describe).collect();
    result.warnings.extend(silent.warning());
    Ok((document, best.state))
}

struct Run {
    wanted: Extract,
    max_rows: u32,
    store: Store,
    document: Rc<Document>,
    state: String,
    columns: Vec<Column>,
    repeats: Repeats,
    result: Extracted,
}

impl Run {
    /// Succeeds only if the rows that were asked for are in the store. Says why if there are more.
    async fn follow(&mut self, acting: &Acting<'_>) -> Result<Option<String>> {
        let page = &acting.page;
        // The requests from here on may be those that were to bring the next rows.
        let mut mark = page.journal().network.count();
        let mut reported: Option<Instant> = None;
        loop {
            page.require_caller()?;
            page.deadline.restart();
            let before = page.journal().network.count();
            let batch = self.take(acting, mark).await?;
            let failure = || failed_request(&page.journal(), mark);
            let hidden_failure = batch.needs_network.then(failure).flatten();
            self.repeats.note(batch.pages, &batch.identities);
            let is_plain_link = batch.is_plain_link;
            let RowBatch { rows, columns, total, pages, state, then, control, reason, .. } = batch;
            let reason = reason.map(|reason| match failure() {
                Some(failure) => format!("{failure}, and {reason}"),
                None => reason,
            });
            if !rows.is_empty() {
                (mark, self.result.pages) = (before, pages);
            }
            (self.state, self.result.total) = (state, total);
            let is_cut = rows.len() > (self.max_rows - self.result.count) as usize;
            self.keep(page, rows, columns).await?;
            if let Some(failure) = hidden_failure {
                return Err(stop(failure));
            }
            let goes_on = matches!(then, Then::Continue | Then::Press);
            if goes_on && reported.is_none_or(|at| at.elapsed() >= PROGRESS_INTERVAL) {
                reported = Some(Instant::now());
                page.session.backend.progress(Progress { count: self.result.count, total });
            }
            let is_full = is_cut || (then == Then::Press && self.result.count == self.max_rows);
            let left_out = match (then, control) {
                (Then::Enough, _) if !is_full => reason,
                _ if goes_on && is_full && reason.is_some() => {
                    return Err(stop(reason.unwrap_or_default()));
                }
                _ if is_full => Some(format!("maxRows is {}, and there are more", self.max_rows)),
                (Then::Complete, _) => None,
                (Then::Continue, _) => continue,
                (Then::Press, Some(control)) => {
                    mark = page.journal().network.count();
                    press(acting, &self.document.element(control), is_plain_link).await?;
                    continue;
                }
                _ => return Err(stop(reason.unwrap_or_default())),
            };
            return self.repeats.reason().map_or(Ok(left_out), |reason| Err(stop(reason)));
        }
    }

    /// Asks the script for the next rows, in whichever document the frame has by then.
    async fn take(&mut self, acting: &Acting<'_>, mark: u64) -> Result<RowBatch> {
        let page = &acting.page;
        let frame = self.document.frame.clone();
        let is_loading = |journal: &Journal| journal.loads.contains_key(&frame);
        while !page.deadline.has_passed() {
            until_parsed(page, &self.document).await?;
            if !page.tab.documents.borrow().values().any(|it| Rc::ptr_eq(it, &self.document)) {
                if let Some(failure) = failed_document(&page.journal(), mark, &self.document) {
                    return Err(stop(failure));
                }
                match enter(page, self.document.owner.as_ref()).await {
                    Err(Error::Gone) if self.document.owner.is_none() => continue,
                    document => self.document = document?,
                }
            }
            let take = op::TakeRows {
                state: self.state.clone(),
                is_all: self.wanted.all == Some(true),
                next: self.wanted.next.clone(),
                timeout_ms: (page.deadline.left() * 3 / 4).as_millis() as u64,
            };
            match page.run(&self.document, take).await {
                Err(Error::Gone) => page.require_caller()?,
                // The old page has not changed because the new one is still on its way.
                Ok(batch) if batch.rows.is_empty() && is_loading(&page.journal()) => {}
                outcome => return outcome,
            }
        }
        Err(stop("the next page did not come in time"))
    }

    async fn keep(
        &mut self,
        page: &Page<'_>,
        mut rows: Vec<Vec<String>>,
        mut columns: Vec<Column>,
    ) -> Result<()> {
        rows.truncate((self.max_rows - self.result.count) as usize);
        {
            let secrets = page.session.secrets.borrow();
            let names = columns.iter_mut().map(|column| &mut column.name);
            rows.iter_mut().flatten().chain(names).for_each(|text| secrets.mask_value(text));
        }
        self.columns = columns;
        self.store.add(rows, &mut self.result.count).await
    }
}

fn stop(reason: impl Into<String>) -> Error {
    Obstacle::Failed.because(reason)
}

async fn press(acting: &Acting<'_>, control: &Element, is_plain_link: bool) -> Result<()> {
    acting.page.deadline.restart();
    acting.page.tab.journal.borrow_mut().forget_loads();
    let mark = WriteMark::of(&acting.page.journal());
    // The pointer needs the page scrolled and drawn, which takes about as long as loading it.
    let clicked = match is_plain_link {
        true => acting.unless_leaving(acting.page.ask(control, op::Activate)).await.map(drop),
        false => acting.click_element(control, &Press::default()).await,
    };
    // A page may leave before it confirms the click. The rows that follow show what that did.
    if let Some(error) = clicked.err().filter(|error| !error.is(Obstacle::Unconfirmed)) {
        return Err(stop(format!("the paging control cannot be pressed: {error}")));
    }
    // A page that the policy refuses may leave the old one in place.
    until_parsed(&acting.page, &control.document).await?;
    acting.follow_approvals().await?;
    acting.page.check_writes(mark)
}

async fn enter(page: &Page<'_>, owner: Option<&Element>) -> Result<Rc<Document>> {
    page.set_up().await?;
    match owner {
        Some(owner) => page.inner_document(owner).await,
        None => page.main_document().await,
    }
}

/// Waits while the document's frame is on its way to another.
async fn until_parsed(page: &Page<'_>, document: &Document) -> Result<()> {
    let load = |journal: &Journal| journal.loads.get(&document.frame).copied();
    let limit = page.deadline.share(Wait::Event);
    if !page.waits_for(limit, |journal| load(journal) != Some(Load::Requested)).await {
        page.tab.journal.borrow_mut().loads.remove(&document.frame);
    }
    match page.waits_for(page.deadline.rest(), |journal| load(journal).is_none()).await {
        true => Ok(()),
        false => Err(stop("the next page did not come in time")),
    }
}

fn failed_document(journal: &Journal, mark: u64, document: &Document) -> Option<String> {
    let request = journal.network.document_since(mark, &document.frame);
    request.filter(|request| request.failed.is_some()).map(describe_failure)
}

/// One that may have been for rows. Those that never reach another site are mostly blocked trackers.
fn failed_request(journal: &Journal, mark: u64) -> Option<String> {
    let site = site_of(&journal.url);
    let has_failed = |request: &&Request| match (request.status, request.error.as_deref()) {
        (Some(400..), _) => true,
        (_, Some(error)) => {
            let is_blocked = error.contains("BLOCKED") && site_of(&request.url) != site;
            !error.contains("ABORTED") && !is_blocked
        }
        // A login that has run out sends a script to the sign-in page.
        (status, None) => matches!(status, Some(302 | 303)),
    };
    let requests = journal.network.since(mark);
    let mut for_data = requests.filter(|request| matches!(&*request.r#type, "fetch" | "xhr"));
    for_data.rfind(has_failed).map(describe_failure)
}

fn describe_failure(Request { url, status, error, .. }: &Request) -> String {
    match (status, error) {
        (Some(status @ (302 | 303 | 401 | 403)), _) => {
            format!("{url} answered with HTTP {status}, so the login may have run out")
        }
        (Some(status @ 400..), _) => format!("{url} answered with HTTP {status}"),
        (_, error) => format!("{url} failed with {}", error.as_deref().unwrap_or_default()),
    }
}
