//! Filling several fields. Nothing is submitted unless each of them is found to hold its value.

use std::rc::Rc;

use futures_util::future::{LocalBoxFuture, OptionFuture, join_all, try_join_all};
use tabwire_protocol::page::{ActionResult, FieldResolution, Fill, FillFailure, FillForm, Probe};
use tabwire_secrets::has_placeholder;

use super::{Filled, MAX_VALUE_BYTES};
use crate::act::pointer::Press;
use crate::act::{Acting, Plan, Style};
use crate::check::Check;
use crate::error::{Error, Obstacle, Result, at_most};
use crate::locate::Locator;
use crate::op::{self, Aim, Confirmation};
use crate::session::Call;

const MAX_FIELDS: usize = 100;

pub async fn fill_form(call: &Call<'_>, form: FillForm) -> Result<ActionResult> {
    if !(1..=MAX_FIELDS).contains(&form.fields.len()) {
        return Err(Error::invalid(format!("fill_form takes from 1 to {MAX_FIELDS} fields")));
    }
    form.fields.iter().try_for_each(|field| at_most("value", &field.value, MAX_VALUE_BYTES))?;
    let of_field = |field: &Fill| Locator::required(&field.target).map(Locator::for_field);
    let locators =
        form.fields.iter().map(of_field).chain(form.submit.iter().map(Locator::required));
    let locators = locators.collect::<Result<Vec<_>>>()?;
    let (fields, submit) = (&locators[..form.fields.len()], locators.get(form.fields.len()));
    Plan::new(call, Style::Input, "fill the form")
        .run(async |acting| {
            acting.resolve_all(&locators, fields.len()).await?;
            acting.check_secrets(&form.fields, fields).await?;
            acting.is_last_step.set(false);
            let mut filled = Vec::new();
            let mut outcome =
                acting.fill_all(&form.fields, fields, submit.is_some(), &mut filled).await;
            if outcome.is_ok() {
                outcome = acting.check_all(&filled, fields, submit).await;
            }
            acting.report_fields(&filled, outcome.is_ok()).await?;
            outcome?;
            let Some(submit) = submit else { return Ok(()) };
            acting.page.require_caller()?;
            acting.is_last_step.set(true);
            acting.uncommit();
            acting.expect_confirmation(Confirmation::Press);
            let clicked = acting.click(submit, Aim::PRESS, &Press::default()).await;
            clicked.map_err(|error| {
                prefixed("the fields are filled, but submit was not clicked", error)
            })?;
            acting.settle_once().await;
            match acting.form_refusal.take() {
                Some(refusal) => Err(Obstacle::Rejected.because(refusal)),
                None => Ok(()),
            }
        })
        .await
}

fn about_field(index: usize, locator: &Locator, error: Error) -> Error {
    prefixed(&format!("field {index}, {}", locator.summary()), error)
}

fn prefixed(prefix: &str, error: Error) -> Error {
    match error {
        Error::Refused { obstacle, message, cover } => {
            Error::Refused { obstacle, message: format!("{prefix}: {message}"), cover }
        }
        other => other,
    }
}

impl Acting<'_> {
    /// The submit button is marked only when its turn comes, as the fields change what is around it.
    async fn resolve_all(&self, locators: &[Locator], field_count: usize) -> Result<()> {
        let page = &self.page;
        let resolving = page.retry(async |_| {
            let (mut resolutions, mut first_error) = (Vec::new(), None);
            let located = join_all(locators.iter().map(|it| self.locate_one(it))).await;
            let fields = located.iter().take(field_count).flatten();
            let mut marks = page.ask_each(fields, op::MarkTarget).into_iter();
            let found = join_all(located.into_iter().map(|element| {
                let mark = element.as_ref().ok().and_then(|_| marks.next());
                async {
                    let element = element?;
                    let Some(mark) = mark else {
                        return page.ask(&element, op::Check { is_for_action: true }).await;
                    };
                    let marked = mark.await?;
                    self.marked.borrow_mut().insert(element, Ok(marked));
                    Ok(())
                }
            }))
            .await;
            for (index, (locator, found)) in locators.iter().zip(found).enumerate() {
                let error = found.err();
                let (target_summary, ok) = (locator.summary(), error.is_none());
                resolutions.push(FieldResolution {
                    index: index as u32,
                    target_summary,
                    ok,
                    error: error.as_ref().map(Error::to_string),
                });
                first_error = first_error.or(error.map(|error| {
                    prefixed(&format!("nothing was typed, because of {}", locator.summary()), error)
                }));
            }
            self.result().field_resolution = first_error.is_some().then_some(resolutions);
            first_error.map_or(Ok(()), Err)
        });
        resolving.await
    }

    /// A form with one secret that is not for its frame gets nothing at all.
    async fn check_secrets(&self, fields: &[Fill], locators: &[Locator]) -> Result<()> {
        for (index, (field, locator)) in fields.iter().zip(locators).enumerate() {
            if has_placeholder(&field.value) {
                let document = self.page.locate(locator).await?.document;
                let revealed = self.page.reveal(&document, &field.value).await;
                revealed.map_err(|error| about_field(index, locator, error))?;
            }
        }
        Ok(())
    }

    async fn fill_all(
        &self,
        fields: &[Fill],
        locators: &[Locator],
        submits: bool,
        filled: &mut Vec<Filled>,
    ) -> Result<()> {
        for (index, (field, locator)) in fields.iter().zip(locators).enumerate() {
            // Recorded first, as a dialog may end the action at any point.
            self.stop_at(index, fields.len());
            if index > 0 {
                self.page.require_caller()?;
            }
            self.page.deadline.restart();
            self.is_last_step.set(!submits && fields.len() == 1);
            let one = self.fill(locator, &field.value, true).await;
            filled.push(one.map_err(|error| about_field(index, locator, error))?);
        }
        Ok(())
    }

    /// A field may change when it is left, and a later one may make the page reset an earlier one.
    async fn check_all(
        &self,
        filled: &[Filled],
        locators: &[Locator],
        submit: Option<&Locator>,
    ) -> Result<()> {
        let page = &self.page;
        let Some(last) = filled.last() else { return Ok(()) };
        page.deadline.restart();
        let leaving = async {
            // The click on submit reports any error with that target.
            let next = OptionFuture::from(submit.map(|submit| page.locate(submit)))
                .await
                .and_then(Result::ok);
            let next = next.filter(|next| Rc::ptr_eq(&next.document, &last.field.document));
            let next = next.map(|next| next.id);
            page.ask(&last.field, op::LeaveField { next, stays_away: false }).await
        };
        let is_there = self.read_back(leaving).await?.is(|()| true);
        self.settle().await;
        // The last field's value has been seen, and the page has gone on without a submit.
        let is_over = self.is_confirmed() == Some(true) && !is_there && submit.is_none();
        // The last field's confirmation does not cover the others.
        self.awaited.set(None);
        // Checking a text waits for nothing, so a form of nothing else is read in one round trip.
        let texts: Option<Vec<_>> = filled.iter().map(Filled::text).collect();
        let readings = page.ask_each(filled.iter().map(|one| &one.field), op::ReadField);
        let checks = readings.into_iter().zip(texts.unwrap_or_default());
        let checks = checks.map(|(reading, text)| self.check_text(reading, text));
        let mut read = join_all(checks).await.into_iter();
        for (index, (one, locator)) in filled.iter().zip(locators).enumerate() {
            self.stop_at(index, 0);
            let verdict = match read.next() {
                Some(verdict) => verdict,
                None => self.check(&one.field, &one.expected).await,
            };
            match verdict {
                Ok(Check::Unknown(_)) if is_over => {}
                check => check
                    .and_then(Check::require)
                    .map_err(|error| about_field(index, locator, error))?,
            }
        }
        self.result().fill_failure = None;
        Ok(())
    }

    fn stop_at(&self, index: usize, count: usize) {
        let skipped = (index as u32 + 1..count as u32).collect();
        self.result().fill_failure = Some(FillFailure { at_index: index as u32, skipped });
    }

    /// A field that failed while it was filled stays the result's `element`.
    async fn report_fields(&self, filled: &[Filled], has_succeeded: bool) -> Result<()> {
        let fields = filled.iter().map(|one| &one.field);
        let answers = self.page.ask_each(fields, op::Probe { is_own: true });
        let probe = async |(one, answer): (&Filled, LocalBoxFuture<'_, _>)| {
            let probing = async { Ok(self.probed(&one.field, answer.await, true)) };
            let probe = self.unless_leaving(probing).await?;
            let value_requested = Some(one.requested.clone());
            Ok::<_, Error>(Probe { value_requested, ..probe.flatten().unwrap_or_default() })
        };
        let probes = try_join_all(filled.iter().zip(answers).map(probe)).await?;
        self.result().elements = Some(probes);
        self.result().element = None;
        let is_listed =
            |subject: &mut _| has_succeeded || filled.iter().any(|one| one.field == *subject);
        self.subject.borrow_mut().take_if(is_listed);
        Ok(())
    }
}
