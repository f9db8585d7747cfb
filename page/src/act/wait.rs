//! Waiting until something appears or disappears, or until the page is quiet.

use std::rc::Rc;

use tabwire_protocol::page::{ActionResult, Presence, Ref, WaitFor};
use tokio::time::timeout;

use super::{Acting, Plan, Style, url_pattern};
use crate::check::{Check, SilentFrames};
use crate::deadline::Deadline;
use crate::document::{Document, Element};
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::{clip, quote};
use crate::locate::{Locator, MAX_QUERY_BYTES};
use crate::op;
use crate::read::find::check_text;
use crate::read::pdf;
use crate::session::{Call, DEFAULT_TIMEOUT};

enum Awaited {
    Element(Locator),
    Text(String),
    Url(String),
    /// With an id, by which each document knows when this wait began.
    Quiet(String),
}

pub async fn wait_for(call: &Call<'_>, wanted: WaitFor) -> Result<ActionResult> {
    let is_wanted = wanted.state != Some(Presence::Hidden);
    let is_quiet = wanted.quiet == Some(true);
    let awaited = match (Locator::optional(&wanted.target)?, wanted.text, wanted.url, is_quiet) {
        (Some(locator), None, None, false) => Awaited::Element(locator),
        (None, Some(text), None, false) => check_text(&text).map(|()| Awaited::Text(text))?,
        (None, None, Some(url), false) => {
            at_most("url", &url, MAX_QUERY_BYTES).map(|()| Awaited::Url(url))?
        }
        (None, None, None, true) if is_wanted => Awaited::Quiet(uuid::Uuid::new_v4().to_string()),
        (None, None, None, true) => return Err(Error::invalid("quiet cannot be hidden")),
        _ => return Err(Error::invalid("wait_for takes one of a target, text, url and quiet")),
    };
    let what = match &awaited {
        Awaited::Element(locator) => locator.summary(),
        Awaited::Text(text) => format!("the text {}", quote(&clip(text, 120))),
        Awaited::Url(url) => format!("the URL {}", quote(&clip(url, 120))),
        Awaited::Quiet(_) => "the page to be quiet".to_owned(),
    };
    let mut plan = Plan::new(call, Style::Passive, format!("wait for {what}"));
    (plan.action.r#ref, plan.action.selector) = (wanted.target.r#ref, wanted.target.selector);
    let mut page = match call.page().await {
        Ok(page) => page,
        Err(error) => return plan.conclude(plan.blank(), Err(error)),
    };
    let tab = Rc::clone(&page.tab);
    if !is_quiet {
        let mut _turn = None;
        let body = async |acting: &Acting<'_>| {
            acting.until_met(&awaited, is_wanted).await?;
            // Reporting what changed saves a snapshot, unless a running action will report it.
            _turn = tab.turn.try_lock().ok().filter(|_| acting.is_brief());
            if _turn.is_some() && acting.poll_quiet("").await.is_err() {
                acting.warn("what changed is unknown; take a snapshot");
            }
            Ok(())
        };
        return plan.run_in(Ok(page), body).await;
    }
    // A wait for quiet is for work that has outlasted an action's shorter timeout.
    if call.options.timeout_ms.is_none() {
        page.deadline = Deadline::new(None, DEFAULT_TIMEOUT);
    }
    // It reads what changed, which an action at the same time would then miss.
    let Ok(_turn) = timeout(page.deadline.for_command(), tab.turn.lock()).await else {
        let error = Obstacle::Timeout.because("an action in this tab has not ended");
        return plan.conclude(plan.blank(), Err(error));
    };
    plan.run_in(Ok(page), async |acting| acting.until_met(&awaited, is_wanted).await).await
}

impl Acting<'_> {
    async fn until_met(&self, awaited: &Awaited, is_wanted: bool) -> Result<()> {
        let page = &self.page;
        let looking = page.retry(async |_| self.is_met(awaited, is_wanted).await?.require());
        looking.await.map_err(|error| {
            let millis = page.deadline.timeout().as_millis();
            match error.is_retryable() && !error.is(Obstacle::SilentFrame) {
                true => Obstacle::Timeout.because(format!("after {millis} ms, {error}")),
                false => error,
            }
        })
    }

    async fn is_met(&self, awaited: &Awaited, is_wanted: bool) -> Result<Check> {
        let page = &self.page;
        if page.journal().is_closed {
            return Ok(Check::Unknown("the tab has closed".to_owned()));
        }
        page.set_up().await?;
        // While a page is being parsed, an absent element or a matching URL proves nothing.
        let needs_whole_page = match awaited {
            Awaited::Url(_) => is_wanted,
            Awaited::Quiet(_) => true,
            _ => !is_wanted,
        };
        if needs_whole_page && page.journal().main_load().is_some() {
            return Ok(not_yet("the next page was still loading"));
        }
        let is_there = match awaited {
            Awaited::Quiet(id) => return self.is_quiet(id).await,
            Awaited::Url(pattern) => url_pattern::fits(pattern, &page.journal().url),
            Awaited::Text(text) => {
                let first_with_text = |_| op::FirstWithText { text: text.clone() };
                let (found, silent) = page.run_everywhere(None, first_with_text).await?.partial();
                let mut first =
                    found.iter().find_map(|(document, it)| Some(document.element(it.id?)));
                if first.is_none() {
                    first = pdf::first_with_text(page, &found, text).await?;
                }
                let is_there = self.take_as_subject(first, silent)?;
                if !is_there && is_wanted && found.iter().any(|(_, it)| it.is_typed) {
                    return Ok(not_yet("it was only in the field that it was typed into"));
                }
                is_there
            }
            Awaited::Element(Locator::Selector { selector, within, .. }) => {
                let scope = page.scope(*within)?;
                let first_shown = |scope| op::FirstShown { selector: selector.clone(), scope };
                let (found, silent) =
                    page.run_everywhere(scope.as_ref(), first_shown).await?.partial();
                let first = found.iter().find_map(|(document, id)| Some(document.element((*id)?)));
                self.take_as_subject(first, silent)?
            }
            Awaited::Element(locator) => match self.is_visible(locator).await {
                Err(error) if error.is(Obstacle::NotFound) => false,
                Err(error) if error.is(Obstacle::Stale) && !is_wanted => {
                    return Ok(self.has_gone(locator, error));
                }
                outcome => outcome?,
            },
        };
        Ok(match (is_there, is_wanted) {
            (false, true) => not_yet("it had not appeared"),
            (true, false) => not_yet("it had not gone"),
            _ => Check::Holds,
        })
    }

    /// Returns whether there is one. "No" needs an answer from every frame.
    fn take_as_subject(&self, found: Option<Element>, silent: SilentFrames) -> Result<bool> {
        let is_there = found.is_some();
        self.subject.replace(found);
        if is_there { Ok(true) } else { silent.require_none().map(|()| false) }
    }

    async fn is_visible(&self, locator: &Locator) -> Result<bool> {
        let element = self.page.locate(locator).await?;
        let is_visible = self.page.ask(&element, op::IsVisible).await?;
        self.subject.replace(Some(element));
        Ok(is_visible)
    }

    /// A ref is also stale if it was never given out, is another tab's, or went with the debugger.
    fn has_gone(&self, locator: &Locator, stale: Error) -> Check {
        let (page, marks) = (&self.page, self.marks.borrow());
        let (refs, journal) = (page.session.refs.borrow(), page.journal());
        let is_ours = |reference: Ref| {
            refs.get(reference).is_ok_and(|element| element.document.tab == page.id)
        };
        let is_known = match locator {
            Locator::Ref(reference) => is_ours(*reference),
            Locator::Named(name) => refs.named(name).is_ok_and(is_ours),
            _ => true,
        };
        if journal.detachments != marks.detachments && journal.commits == marks.commits {
            return Check::Unknown("the debugger was detached, which ended the ref".to_owned());
        }
        Check::that(is_known, || stale)
    }

    /// Returns the first reason that a document gives. Their changes go into the result.
    async fn poll_quiet(&self, id: &str) -> Result<(Option<String>, SilentFrames)> {
        let page = &self.page;
        let look = async |document: &Rc<Document>| {
            let state = page.run(document, op::PollQuiet { watch_id: id.into() }).await?;
            if state.needs_discovery {
                page.discover(document).await?;
            }
            Ok((state.reason, state.frames))
        };
        let (looks, silent) =
            page.each_document(page.main_document().await?, look).await?.partial();
        self.observed.replace(looks.iter().map(|(document, _)| Rc::clone(document)).collect());
        Ok((looks.into_iter().find_map(|(_, reason)| reason), silent))
    }

    async fn is_quiet(&self, id: &str) -> Result<Check> {
        let page = &self.page;
        let (reason, silent) = self.poll_quiet(id).await?;
        let write = page.journal().network.writes.awaited().next();
        let awaited = write.or_else(|| self.missing_part().map(str::to_owned));
        let waiting = awaited.map(|awaited| format!("was still waiting for {awaited}"));
        if let Some(reason) = waiting.or(reason) {
            return Ok(not_yet(&format!("it {reason}")));
        }
        silent.require_none().map(|()| Check::Holds)
    }
}

/// A failure that is retried.
fn not_yet(why: &str) -> Check {
    Check::Fails(Obstacle::NotFound.because(why))
}
