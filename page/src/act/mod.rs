//! The tools that act. The page is observed around each, to record what follows from it.

pub mod choose;
pub mod dialog;
pub mod drag;
mod ending;
mod events;
pub mod fill;
mod input;
pub mod keyboard;
mod keys;
mod load;
mod macos;
pub mod navigate;
pub mod page_tool;
pub mod pointer;
mod report;
pub mod scroll;
pub mod secret;
pub mod select;
mod settle;
pub mod tabs;
pub mod upload;
mod url_pattern;
pub mod user;
mod view;
pub mod wait;

use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashMap;
use std::rc::Rc;

use futures_util::future::join;
use tabwire_protocol::json::to_text;
use tabwire_protocol::page::{Action, ActionResult, CallOptions, PageUse, Probe, Ref, Target};
use tokio::time::timeout;

use self::events::Marks;
use self::settle::Unfinished;
use crate::deadline::Wait;
use crate::document::{Document, Element};
use crate::error::{Error, Obstacle, Result};
use crate::line::{clip, tokens};
use crate::locate::Locator;
use crate::op::{self, Confirmation, MarkedTarget, Observing, Probed, TargetKind};
use crate::page::Page;
use crate::session::Call;
use crate::steps::Step;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// It sends input to a page, which has to work for that.
    Input,
    /// It must also get away from a page that hangs, has crashed or cannot be attached to.
    Navigation,
    /// It lets an action go on that a dialog had interrupted.
    Resumption,
    /// It only looks, so it neither waits its turn nor reads what changed.
    Passive,
}

/// An action, before it has begun.
pub struct Plan<'c, 's> {
    call: &'c Call<'s>,
    style: Style,
    action: Action,
    /// What an error says could not be done, such as `click e6`.
    purpose: String,
    /// Whether it is a navigation that replaces the document, if it does anything.
    is_departure: bool,
    /// What it reaches for before it does anything else.
    first_target: Option<Ref>,
}

/// An action under way.
pub struct Acting<'s> {
    pub page: Page<'s>,
    step: &'s Step<'s>,
    options: CallOptions,
    page_use: PageUse,
    result: RefCell<ActionResult>,
    marks: RefCell<Marks>,
    /// The documents whose changes are being recorded, parents first.
    observed: RefCell<Vec<Rc<Document>>>,
    subject: RefCell<Option<Element>>,
    /// The answers to `markTarget` that were fetched ahead, each for one use.
    marked: RefCell<HashMap<Element, Result<MarkedTarget>>>,
    /// Whether the last of its input has left, so that a dialog is its effect and no obstacle.
    is_committed: Cell<bool>,
    /// False while an action of several steps has more to come, however complete this one is.
    is_last_step: Cell<bool>,
    /// The confirmation that shows the action done, and how many of them there were before.
    awaited: Cell<Option<(Confirmation, u64)>>,
    has_settled: Cell<bool>,
    unfinished: Cell<Unfinished>,
    misses: Cell<u32>,
    /// Whether the next target may be one that shows only under the pointer.
    may_hover: Cell<bool>,
    /// Why the browser would not submit a form.
    form_refusal: RefCell<Option<String>>,
    /// The observed documents with elements that the host has not looked at.
    undiscovered: RefCell<Vec<Rc<Document>>>,
}

impl<'c, 's> Plan<'c, 's> {
    pub fn new(call: &'c Call<'s>, style: Style, purpose: impl Into<String>) -> Self {
        let action = Action { r#type: call.tool.to_owned(), ..Action::default() };
        Self {
            call,
            style,
            action,
            purpose: purpose.into(),
            is_departure: false,
            first_target: None,
        }
    }

    /// For input to a target. `verb` is what is done to it.
    pub fn on(call: &'c Call<'s>, verb: &str, target: &Target) -> Result<(Self, Locator)> {
        let locator = Locator::required(target)?;
        let mut plan = Self::new(call, Style::Input, format!("{verb} {}", locator.summary()));
        (plan.action.r#ref, plan.action.selector) = (target.r#ref, target.selector.clone());
        Ok((plan, locator))
    }

    /// The same for a target that may be left out. `bare` is the purpose without one.
    pub fn on_optional(
        call: &'c Call<'s>,
        verb: &str,
        bare: &str,
        target: &Target,
    ) -> Result<(Self, Option<Locator>)> {
        match Locator::optional(target)? {
            Some(locator) => Ok((Self::on(call, verb, target)?.0, Some(locator))),
            None => Ok((Self::new(call, Style::Input, bare), None)),
        }
    }

    pub fn with_value(mut self, value: &str) -> Self {
        self.action.value = Some(clip(value, 200));
        self
    }

    pub async fn run(
        self,
        body: impl AsyncFnOnce(&Acting<'s>) -> Result<()>,
    ) -> Result<ActionResult> {
        let page = self.call.page().await;
        self.run_in(page, body).await
    }

    pub async fn run_in(
        self,
        page: Result<Page<'s>>,
        body: impl AsyncFnOnce(&Acting<'s>) -> Result<()>,
    ) -> Result<ActionResult> {
        let page = match page {
            Ok(page) => page,
            Err(error) => return self.conclude(self.blank(), Err(error)),
        };
        let tab = Rc::clone(&page.tab);
        let _turn = match self.style {
            Style::Passive => None,
            _ => timeout(page.deadline.for_command(), tab.turn.lock()).await.ok(),
        };
        if _turn.is_none() && self.style != Style::Passive {
            let error = Obstacle::Timeout.because("another action in this tab has not ended");
            return self.conclude(self.blank(), Err(error));
        }
        let marks = RefCell::new(Marks::of(&page.journal()));
        let acting = Acting {
            step: self.call.step(),
            page_use: self.call.info.page_use,
            result: RefCell::new(ActionResult { tab_id: Some(page.id), ..self.blank() }),
            options: self.call.options.clone(),
            page,
            marks,
            observed: RefCell::default(),
            subject: RefCell::default(),
            marked: RefCell::default(),
            is_committed: Cell::new(false),
            is_last_step: Cell::new(true),
            awaited: Cell::default(),
            has_settled: Cell::new(false),
            unfinished: Cell::default(),
            misses: Cell::new(0),
            may_hover: Cell::new(false),
            form_refusal: RefCell::default(),
            undiscovered: RefCell::default(),
        };
        let outcome = acting.execute(&self, body).await;
        self.conclude(acting.result.into_inner(), outcome)
    }

    pub fn blank(&self) -> ActionResult {
        ActionResult { action: self.action.clone(), ..ActionResult::default() }
    }

    pub fn conclude(&self, mut result: ActionResult, outcome: Result<()>) -> Result<ActionResult> {
        match outcome {
            Ok(()) => result.ok = true,
            Err(error) if error.is_rpc_error() => return Err(error),
            Err(error) => {
                result.error = Some(format!("Cannot {}: {error}", self.purpose));
                result.failure = Some(error.failure());
            }
        }
        result.tokens_estimate = tokens(&to_text(&result));
        Ok(result)
    }
}

impl<'s> Acting<'s> {
    async fn execute(
        &self,
        plan: &Plan<'_, 's>,
        body: impl AsyncFnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let (page, style) = (&self.page, plan.style);
        let acting = async {
            self.begin_observing(plan).await?;
            body(self).await
        };
        let blocked = async {
            if style == Style::Resumption {
                page.until(|journal| {
                    journal.open_dialog.as_ref().is_none_or(|open| open.is_answered).then_some(())
                })
                .await;
            }
            page.until_blocked().await
        };
        let outcome = tokio::select! {
            biased;
            error = blocked => {
                let is_done = self.is_committed.get() && self.is_confirmed() != Some(false);
                if is_done && self.is_last_step.get() { Ok(()) } else { Err(error) }
            }
            error = self.until_user_acts(), if style == Style::Input => Err(error),
            outcome = acting => outcome,
        };
        let (mut verdict, mut page_tools) = (Ok(()), None);
        let following = async {
            if style != Style::Passive && (outcome.is_ok() || self.is_committed.get()) {
                self.settle_once().await;
                verdict = self.follow_approvals().await;
            }
            // A heavy page makes a result later, for as long as the call has time.
            let spare = if outcome.is_ok() { page.deadline.left() } else { Default::default() };
            let limit = page.deadline.share(Wait::Report).max(spare);
            if timeout(limit, self.report_page(style, outcome.is_ok())).await.is_err() {
                self.warn("the page is too busy to say what changed; take a snapshot");
            }
            let requests = self.marks.borrow().requests;
            page.learn_reasons(requests).await;
            page_tools = self.count_page_tools().await;
        };
        tokio::select! {
            biased;
            _ = page.until_blocked() => if style != Style::Passive && !self.observed.borrow().is_empty() {
                page.tab.interrupted.replace(self.observed.take());
            },
            () = following => {}
        }
        // What else went wrong may follow from a write that was not sent.
        let written = match style {
            Style::Passive => Ok(()),
            _ => page.check_writes(self.marks.borrow().writes),
        };
        let outcome = written.and(outcome).and(verdict).and_then(|()| self.check_not_kept(style));
        self.report_events();
        self.result().navigation.page_tools = page_tools;
        self.check_ending(style, outcome)
    }

    async fn begin_observing(&self, plan: &Plan<'_, 's>) -> Result<()> {
        let (page, style) = (&self.page, plan.style);
        if style == Style::Resumption {
            self.observed.replace(page.tab.interrupted.take());
            return Ok(());
        }
        let opening = page.retry(async |_| {
            page.set_up().await?;
            self.marks.replace(Marks::of(&page.journal()));
            if style == Style::Input
                || (style == Style::Navigation && self.is_worth_observing(plan).await?)
            {
                self.observe(plan.first_target).await?;
            }
            Ok(())
        });
        if style == Style::Navigation {
            let _ = timeout(page.deadline.share(Wait::Frame), opening).await;
        } else {
            opening.await?;
        }
        if style != Style::Passive {
            page.tab.journal.borrow_mut().forget_loads();
        }
        Ok(())
    }

    /// A page that was never read has no changes worth the cost of reading it, and neither has one
    /// that is only partly read and about to go.
    async fn is_worth_observing(&self, navigation: &Plan<'_, 's>) -> Result<bool> {
        let page = &self.page;
        let is_entered = !page.tab.documents.borrow().is_empty();
        if is_entered && navigation.is_departure {
            return page.run_in_main(op::IsOnRecord).await;
        }
        Ok(is_entered)
    }

    async fn observe(&self, target: Option<Ref>) -> Result<()> {
        let page = &self.page;
        // `reach` reports any error with the ref.
        let target = page.scope(target).unwrap_or_default();
        let open = async |document: &Rc<Document>| {
            let target = target.clone().filter(|target| Rc::ptr_eq(&target.document, document));
            let id = target.as_ref().map(|target| target.id);
            let begin = |is_discovered| {
                page.run(document, op::BeginObserving { target: id, is_discovered })
            };
            let mut observing = begin(false).await?;
            if observing.is_none() {
                page.discover(document).await?;
                observing = begin(true).await?;
            }
            let Observing { frames, marked } = observing.unwrap_or_default();
            if let Some((target, answer)) = target.zip(marked) {
                self.marked.borrow_mut().insert(target, page.parse_answer(document, &answer));
            }
            Ok(((), frames))
        };
        let (opened, silent) =
            page.each_document(page.main_document().await?, open).await?.partial();
        silent.warning().into_iter().for_each(|warning| self.warn(warning));
        self.observed.replace(opened.into_iter().map(|(document, ())| document).collect());
        Ok(())
    }

    /// Waits until the target is there and `prepare` has succeeded with it. That must send no input
    /// that could not be sent again. The target becomes the result's `element`.
    pub async fn reach<T>(
        &self,
        locator: &Locator,
        mut prepare: impl AsyncFnMut(&Element, TargetKind, u32) -> Result<T>,
    ) -> Result<(Element, T)> {
        let page = &self.page;
        let is_described = matches!(locator, Locator::Selector { within: None, .. });
        let place = self.result().targets.as_ref().map_or(0, Vec::len);
        let mut attempt = async |turn| {
            let element = self.locate_one(locator).await?;
            let prepared = async {
                let marked = self.marked.borrow_mut().remove(&element);
                let MarkedTarget { kind, name } = match marked {
                    Some(answer) => answer?,
                    None => page.ask(&element, op::MarkTarget).await?,
                };
                self.step.note_target(name);
                self.subject.replace(Some(element.clone()));
                join(self.note_target(&element, place), prepare(&element, kind, turn)).await.1
            };
            match prepared.await {
                // What a selector found a moment ago was replaced, and it finds the successor.
                Err(error) if is_described && error.is(Obstacle::Stale) => {
                    Err(Obstacle::Moving.because("the page keeps replacing it"))
                }
                outcome => Ok((element.clone(), outcome?)),
            }
        };
        let mut may_hover = self.may_hover.take();
        page.retry(async |turn| {
            let outcome = attempt(turn).await;
            let unseen =
                [Obstacle::Hidden, Obstacle::NotFound, Obstacle::Stale, Obstacle::OffScreen];
            let is_unseen =
                outcome.as_ref().is_err_and(|error| unseen.iter().any(|kind| error.is(*kind)));
            // If the hovering fails, what was wrong with the target still is.
            if is_unseen
                && std::mem::take(&mut may_hover)
                && matches!(self.hover_around(locator).await, Ok(true))
            {
                return attempt(turn).await;
            }
            outcome
        })
        .await
    }

    /// For a caller that may make a routine of its actions. A page that does not say gives no nodes.
    async fn note_target(&self, element: &Element, place: usize) {
        if self.options.with_targets != Some(true) {
            return;
        }
        let nodes = self.page.run(&element.document, op::LookAlikes { id: element.id }).await;
        let mut nodes = nodes.unwrap_or_default();
        let frame = element.document.owner.as_ref().map(|_| Ref(u64::MAX));
        nodes.iter_mut().for_each(|node| node.frame = frame);
        let mut result = self.result();
        let targets = result.targets.get_or_insert_default();
        targets.truncate(place);
        targets.push(nodes);
    }

    /// The same, for a target that may show only under the pointer.
    pub async fn reach_by_pointer<T>(
        &self,
        locator: &Locator,
        prepare: impl AsyncFnMut(&Element, TargetKind, u32) -> Result<T>,
    ) -> Result<(Element, T)> {
        self.may_hover.set(true);
        self.reach(locator, prepare).await
    }

    pub async fn locate_one(&self, locator: &Locator) -> Result<Element> {
        let (element, silent) = self.page.locate_one(locator).await?;
        if silent.0 > 0 {
            self.warn(format!("{silent}, so the selector may fit more there"));
        }
        Ok(element)
    }

    pub fn commit(&self) {
        self.is_committed.set(true);
    }

    /// For an action with more input to come.
    pub fn uncommit(&self) {
        self.is_committed.set(false);
    }

    pub fn warn(&self, warning: impl Into<String>) {
        let (warning, warnings) = (warning.into(), &mut self.result().warnings);
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn result(&self) -> RefMut<'_, ActionResult> {
        self.result.borrow_mut()
    }

    /// What the result says of the target, beside what is read from the page in the end.
    pub fn element(&self) -> RefMut<'_, Probe> {
        RefMut::map(self.result(), |result| {
            result.element.get_or_insert(Probe { still_attached: true, ..Probe::default() })
        })
    }

    /// `None`, with a warning, if the page does not say.
    pub fn probed(
        &self,
        element: &Element,
        answer: Result<Probed>,
        is_changed_by_us: bool,
    ) -> Option<Probe> {
        let reference = self.page.ref_of(element.clone());
        let Probed { state, is_untoggled } = match unless_gone(answer) {
            Ok(probed) => probed.unwrap_or_default(),
            Err(error) => {
                self.warn(format!("the state of {reference} is unknown: {error}"));
                return None;
            }
        };
        if is_untoggled && is_changed_by_us && self.result().action.r#type == "click" {
            self.warn(format!("{reference} was clicked, and is checked or unchecked as before"));
        }
        Some(Probe { r#ref: Some(reference), ..state })
    }

    /// Reads the subject into the result's `element`, beside what the action has put there.
    pub async fn report_subject(&self, has_succeeded: bool) {
        let Some(subject) = self.subject.borrow().clone() else { return };
        let is_changed_by_us = has_succeeded && self.is_committed.get();
        let answer = self.page.ask(&subject, op::Probe { is_own: is_changed_by_us }).await;
        let Some(found) = self.probed(&subject, answer, is_changed_by_us) else { return };
        let Probe { value, value_requested, hit, scroll, moved, .. } =
            self.result().element.take().unwrap_or_default();
        let value = value.or(found.value);
        self.result().element = Some(Probe { value, value_requested, hit, scroll, moved, ..found });
    }
}

/// After its input, an action's page may well be gone. That is an effect, and no failure.
fn unless_gone<T>(outcome: Result<T>) -> Result<Option<T>> {
    use tabwire_protocol::ErrorKind::{NoSuchTab, NotInSession};
    match outcome {
        Err(Error::Gone) => Ok(None),
        Err(error) if error.is_kind(NoSuchTab) || error.is_kind(NotInSession) => Ok(None),
        outcome => outcome.map(Some),
    }
}
