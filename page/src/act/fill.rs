//! Filling fields, and reading them back.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::limits::MIB;
use tabwire_protocol::page::{ActionResult, FieldResolution, Fill, FillFailure, FillForm, Probe};
use tabwire_protocol::secrets::{Revealed, has_placeholder};

use super::keyboard::stroke;
use super::pointer::{Aim, Press};
use super::{Acting, Plan, Style};
use crate::check::Check;
use crate::document::{Element, LocalId};
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::{clip, quote};
use crate::locate::Locator;
use crate::session::Call;

const MAX_VALUE_BYTES: usize = MIB;
const MAX_FIELDS: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    pub id: LocalId,
    pub kind: FieldKind,
    pub role: String,
    pub r#type: String,
    pub is_password: bool,
    pub is_checked: bool,
    pub is_expanded: bool,
    pub is_read_only: bool,
    pub option_index: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FieldKind {
    Text,
    /// A date, time, range or colour, which cannot be typed as text.
    Stepped,
    Toggle,
    DropDown,
    ListBox,
    File,
    Other,
}

/// What a field holds after typing, compared with what was typed.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ReadBack {
    Same,
    /// It went into several boxes, as a one-time code does.
    Spread,
    Formatted,
    Cut,
    Altered,
    /// All of it is there, but out of order or after the old content.
    Jumbled,
    Rejected,
    Diverted,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Prepared {
    is_empty: bool,
    is_multiline: bool,
    is_editor: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SetSilently {
    value: String,
    is_unchanged: bool,
    is_at_top: bool,
}

/// A field that has been filled.
struct Filled {
    field: Element,
    /// The value that was asked for, as a result may show it.
    requested: String,
    /// The same with its secrets in it.
    value: String,
    held: Held,
}

/// What a field was found to hold, and must still hold when the page's work is done.
enum Held {
    Typed,
    Value(String),
    /// The page has changed it, and a warning has said so.
    Unknown,
}

pub async fn fill(call: &Call<'_>, fill: Fill) -> Result<ActionResult> {
    at_most("value", &fill.value, MAX_VALUE_BYTES)?;
    let (plan, locator) = Plan::on(call, "fill", &fill.target)?;
    plan.run(async |acting| {
        let filled = acting.fill(&locator, &fill.value).await?;
        acting.result().action.value = Some(clip(&filled.requested, 200));
        acting.element().value_requested = Some(filled.requested.clone());
        acting.settle_once().await;
        acting.recheck(&filled).await
    })
    .await
}

pub async fn fill_form(call: &Call<'_>, form: FillForm) -> Result<ActionResult> {
    if !(1..=MAX_FIELDS).contains(&form.fields.len()) {
        return Err(Error::invalid(format!("fill_form takes from 1 to {MAX_FIELDS} fields")));
    }
    form.fields.iter().try_for_each(|field| at_most("value", &field.value, MAX_VALUE_BYTES))?;
    let targets = form.fields.iter().map(|field| &field.target).chain(&form.submit);
    let locators = targets.map(Locator::required).collect::<Result<Vec<_>>>()?;
    Plan::new(call, Style::Input, "fill the form")
        .run(async |acting| {
            acting.resolve_all(&locators).await?;
            acting.check_secrets(&form.fields, &locators).await?;
            let (mut filled, mut outcome) = (Vec::new(), Ok(()));
            for (index, (field, locator)) in form.fields.iter().zip(&locators).enumerate() {
                // Said beforehand, as a dialog would end the action before it could be said.
                let skipped = (index as u32 + 1..form.fields.len() as u32).collect();
                acting.result().fill_failure =
                    Some(FillFailure { at_index: index as u32, skipped });
                if index > 0 {
                    acting.page.require_caller()?;
                }
                acting.page.deadline.restart();
                acting.is_last_step.set(index + 1 == locators.len());
                match acting.fill(locator, &field.value).await {
                    Ok(one) => filled.push(one),
                    Err(error) => outcome = Err(about_field(index, locator, error)),
                }
                if outcome.is_err() {
                    break;
                }
            }
            if outcome.is_ok() {
                acting.result().fill_failure = None;
                acting.settle().await;
            }
            let mut probes = Vec::new();
            for (index, one) in filled.iter().enumerate() {
                // A later field may have made the page reset an earlier one.
                if let (Ok(()), Err(error)) = (&outcome, acting.recheck(one).await) {
                    acting.result().fill_failure =
                        Some(FillFailure { at_index: index as u32, skipped: Vec::new() });
                    outcome = Err(about_field(index, &locators[index], error));
                }
                let probe = acting
                    .unless_leaving(async { Ok(acting.probe(&one.field, true).await) })
                    .await?;
                probes.push(Probe {
                    value_requested: Some(one.requested.clone()),
                    ..probe.flatten().unwrap_or_default()
                });
            }
            acting.result().elements = Some(probes);
            acting.subject.replace(None);
            outcome?;
            let Some(submit) = locators.get(form.fields.len()) else { return Ok(()) };
            acting.page.require_caller()?;
            acting.page.deadline.restart();
            acting.is_last_step.set(true);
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

/// Chrome would drop the comma of "1,5", and keep 15.
fn check_number(field: &Field, value: &str) -> Result<()> {
    if field.r#type != "number"
        || value.is_empty()
        || value.trim().parse::<f64>().is_ok_and(f64::is_finite)
    {
        return Ok(());
    }
    Err(Obstacle::BadValue.because("it takes a number, such as -1.5"))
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
    async fn resolve_all(&self, locators: &[Locator]) -> Result<()> {
        let page = &self.page;
        let resolving = page.retry(async |_| {
            let (mut resolutions, mut first_error) = (Vec::new(), None);
            for (index, locator) in locators.iter().enumerate() {
                let found = async {
                    page.ask::<()>(&page.locate(locator).await?, "checkForAction", json!({})).await
                };
                let error = found.await.err();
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

    /// Waits until the field that a target means is there, and no longer disabled or covered.
    pub async fn reach_field(
        &self,
        locator: &Locator,
        fits: impl Fn(&Field) -> Result<()>,
    ) -> Result<(Element, Field)> {
        let page = &self.page;
        let reached = self.reach(locator, async |target, _, turn| {
            let field: Field = page.ask(target, "describeField", json!({})).await?;
            fits(&field)?;
            let element = target.document.element(field.id);
            if element != *target {
                page.ask::<super::TargetKind>(&element, "markTarget", json!({})).await?;
                self.subject.replace(Some(element.clone()));
            }
            self.aim(&element, Aim::FIELD, turn).await?;
            Ok((element, field))
        });
        Ok(reached.await?.1)
    }

    async fn fill(&self, locator: &Locator, value: &str) -> Result<Filled> {
        self.uncommit();
        let fits = |field: &Field| match field.kind {
            FieldKind::File => {
                Err(Obstacle::WrongElement.because("it is a file input; use upload_file"))
            }
            FieldKind::Other => Err(Obstacle::WrongElement.because(format!(
                "it is a {}, and takes no text; use click, press or drag",
                quote(&field.role)
            ))),
            _ if has_placeholder(value) => Ok(()),
            _ => check_number(field, value),
        };
        let (element, field) = self.reach_field(locator, fits).await?;
        let mut requested = clip(value, 2000);
        let revealed = self.page.reveal(&element.document, value).await?;
        let value = revealed.text.as_str();
        at_most("value", value, MAX_VALUE_BYTES)?;
        check_number(&field, value)?;
        if field.is_password {
            self.page.session.secrets.borrow_mut().add_password(value.to_owned());
            requested = if value.is_empty() { "empty" } else { "filled" }.to_owned();
        }
        let held = match field.kind {
            FieldKind::Toggle => {
                Held::Value(self.set_toggle(&element, &field, value).await?.to_string())
            }
            FieldKind::Stepped => Held::Value(self.set_stepped(&element, &field, value).await?),
            FieldKind::Text if self.replace_text(&element, &revealed).await? => Held::Typed,
            FieldKind::Text => Held::Unknown,
            _ => self
                .choose_values(&element, field.kind, &[value.to_owned()], true)
                .await?
                .map_or(Held::Unknown, Held::Value),
        };
        Ok(Filled { field: element, requested, value: revealed.text, held })
    }

    /// Returns whether the field then holds exactly `value`.
    pub async fn replace_text(&self, field: &Element, value: &Revealed) -> Result<bool> {
        let mut read_back = self.type_over(field, value, false).await?;
        // Otherwise nothing is typed twice: a terminal or a tag input takes keys, and keeps no value.
        // A secret went in at once, which a row of boxes may not take.
        if read_back == ReadBack::Jumbled
            || (read_back == ReadBack::Cut && !value.values.is_empty())
        {
            read_back = self.type_over(field, value, true).await?;
        }
        let reference = self.page.ref_of(field.clone());
        let change = match read_back {
            ReadBack::Same => return Ok(true),
            ReadBack::Rejected => {
                return Err(Obstacle::Rejected
                    .because("the keys were sent, but the field did not keep the text"));
            }
            ReadBack::Diverted => {
                return Err(Obstacle::Rejected.because(
                    "the page moved the focus away, and the rest of the text was held back",
                ));
            }
            ReadBack::Spread => "spread the text over several boxes",
            ReadBack::Formatted => "reformatted the value",
            ReadBack::Cut => "cut the value short",
            ReadBack::Altered | ReadBack::Jumbled => "changed the value",
        };
        self.warn(format!("the page {change}: {reference} differs from what was typed"));
        Ok(false)
    }

    async fn type_over(
        &self,
        field: &Element,
        typed: &Revealed,
        is_slow: bool,
    ) -> Result<ReadBack> {
        let (page, value) = (&self.page, &typed.text);
        self.uncommit();
        let Prepared { is_empty, is_multiline, is_editor } =
            page.ask(field, "beginTyping", json!({ "isSlow": is_slow })).await?;
        self.until_focused(field).await?;
        let text = value
            .replace("\r\n", "\n")
            .replace(['\r', '\n'], if is_multiline { "\n" } else { " " });
        // Typing replaces the selection, but a mask has to see its old content go.
        if text.is_empty() && !is_empty {
            self.last_input(stroke("Backspace")?).await?;
        } else if is_slow && !is_empty {
            self.input(stroke("Backspace")?).await?;
            page.run::<()>(&field.document, "nextFrame", json!({})).await?;
        }
        match typed.values.is_empty() {
            true => self.type_text(field, &text, is_editor, is_slow).await?,
            false => self.type_secret(field, &text, &typed.values, is_slow).await?,
        }
        let read_back =
            self.unless_leaving(page.ask(field, "endTyping", json!({ "value": value }))).await;
        match read_back {
            Ok(Some(read_back)) => Ok(read_back),
            Err(error) if !error.is(Obstacle::Stale) => Err(error),
            _ => {
                self.warn("the field went away with the last key, so its value was not read back");
                Ok(ReadBack::Same)
            }
        }
    }

    async fn set_toggle(&self, element: &Element, field: &Field, value: &str) -> Result<bool> {
        let wanted = match value.trim().to_lowercase().as_str() {
            "true" | "on" | "yes" | "checked" | "1" => true,
            "false" | "off" | "no" | "unchecked" | "0" => false,
            _ => {
                return Err(Obstacle::BadValue
                    .because(format!("a {} takes true or false", quote(&field.role))));
            }
        };
        if field.is_checked == wanted {
            return Ok(wanted);
        }
        self.page
            .retry(async |turn| self.click_once(element, Aim::PRESS, &Press::default(), turn).await)
            .await?;
        self.expect_value(element, &wanted.to_string(), "it was clicked, and did not change")
            .await?;
        Ok(wanted)
    }

    /// Typing a date depends on the user's locale. So the value is set in silence, and stepped away
    /// unheard, and the key that steps back makes Chrome announce it.
    async fn set_stepped(&self, element: &Element, field: &Field, value: &str) -> Result<String> {
        let page = &self.page;
        let set: SetSilently = page.ask(element, "setSilently", json!({ "value": value })).await?;
        let holds = async || {
            page.ask::<bool>(element, "hasValue", json!({ "value": set.value, "isOwn": true }))
                .await
        };
        if set.is_unchanged {
            return Ok(set.value);
        }
        self.until_focused(element).await?;
        let mut is_announced = false;
        if field.r#type != "color" && !set.value.is_empty() {
            let [away, back] =
                if set.is_at_top { ["ArrowDown", "ArrowUp"] } else { ["ArrowUp", "ArrowDown"] };
            page.run::<()>(&element.document, "armMuffler", json!({})).await?;
            self.input(stroke(away)?).await?;
            page.run::<serde_json::Value>(&element.document, "takeGuard", json!({})).await?;
            if !holds().await? {
                self.last_input(stroke(back)?).await?;
                is_announced = self.unless_leaving(holds()).await? != Some(false);
            }
        }
        if !is_announced {
            self.warn(UNTRUSTED);
            self.commit();
            page.ask::<()>(element, "setAndAnnounce", json!({ "value": set.value })).await?;
            self.expect_value(element, &set.value, "the page put another value back").await?;
        }
        Ok(set.value)
    }

    /// A page may take a frame or a request to show a change.
    pub async fn expect_value(
        &self,
        element: &Element,
        value: &str,
        complaint: &str,
    ) -> Result<()> {
        let holds = async || match self
            .unless_leaving(self.page.ask(
                element,
                "hasValue",
                json!({ "value": value, "isOwn": true }),
            ))
            .await
        {
            Err(error) if error.is(Obstacle::Stale) => Ok(true),
            outcome => outcome.map(|holds| holds != Some(false)),
        };
        if !holds().await? {
            self.settle().await;
        }
        Check::that(holds().await?, || Obstacle::Rejected.because(complaint)).require()
    }

    /// A controlled field may change its value back a moment later.
    async fn recheck(&self, filled: &Filled) -> Result<()> {
        match &filled.held {
            Held::Typed => {}
            Held::Value(held) => return self.expect_value(&filled.field, held, PUT_BACK).await,
            Held::Unknown => return Ok(()),
        }
        let comparing =
            self.page.ask(&filled.field, "compareTyped", json!({ "value": filled.value }));
        match self.unless_leaving(comparing).await {
            Ok(Some(ReadBack::Rejected)) => {
                Err(Obstacle::Rejected
                    .because("the page emptied the field, or put its old value back"))
            }
            Ok(Some(
                ReadBack::Formatted | ReadBack::Cut | ReadBack::Altered | ReadBack::Jumbled,
            )) => {
                self.warn(format!(
                    "the page changed the value: {} differs from what was typed",
                    self.page.ref_of(filled.field.clone())
                ));
                Ok(())
            }
            Err(error) if !error.is(Obstacle::Stale) => Check::Unknown(error.to_string()).require(),
            _ => Ok(()),
        }
    }
}

pub const PUT_BACK: &str = "the page took the value, and then put another in its place";

pub const UNTRUSTED: &str = "Chrome has no trusted input for this, so the page got script-made events, which some pages ignore";
