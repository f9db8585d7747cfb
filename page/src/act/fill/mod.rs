//! Filling a field. Each kind is filled in its own way, and then read back.

mod compare;
mod editor;
pub mod form;
mod number;
pub mod phrase;
mod segments;
mod stepped;
mod terminal;
pub mod text;
pub mod tokens;

use std::rc::Rc;

use tabwire_protocol::ErrorKind;
use tabwire_protocol::limits::MIB;
use tabwire_protocol::page::{ActionResult, Fill};
use tabwire_secrets::has_placeholder;

use self::segments::Part;
use super::choose::Wanted;
use super::pointer::Press;
use super::{Acting, Plan};
use crate::check::Check;
use crate::document::Element;
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::{clip, quote};
use crate::locate::Locator;
use crate::op::{self, Aim, Confirmation, Field, FieldKind};
use crate::session::Call;

const MAX_VALUE_BYTES: usize = MIB;

pub const UNTRUSTED: &str = "Chrome has no trusted input for this, so the page got script-made events, which some pages ignore";

/// A field that has been filled.
pub struct Filled {
    field: Element,
    /// The value that was asked for, as a result may show it.
    requested: String,
    expected: Expected,
    /// Whether its text may only filter a list.
    may_be_search: bool,
}

impl Filled {
    fn text(&self) -> Option<&str> {
        if let Expected::Text(text) = &self.expected { Some(text) } else { None }
    }
}

/// What a field must still hold when the page's work is done.
pub enum Expected {
    Text(String),
    /// With what the editor showed when it was found to hold the text.
    Editor {
        text: String,
        kind: FieldKind,
        shown: String,
    },
    Command(terminal::Typed),
    Segments(Vec<Part>),
    Number(f64),
    Value(String),
    Choice,
}

pub async fn fill(call: &Call<'_>, fill: Fill) -> Result<ActionResult> {
    at_most("value", &fill.value, MAX_VALUE_BYTES)?;
    let (plan, locator) = Plan::on(call, "fill", &fill.target)?;
    plan.run(async |acting| {
        let filled = acting.fill(&locator.for_field(), &fill.value, false).await?;
        acting.settle_once().await;
        acting.check(&filled.field, &filled.expected).await?.require()?;
        if filled.may_be_search {
            let typed = op::OffersTyped { option: fill.value.clone() };
            if acting.page.ask(&filled.field, typed).await.unwrap_or(false) {
                acting.warn(
                    "the text is typed, and its option is not chosen; choose_option does that",
                );
            }
        }
        Ok(())
    })
    .await
}

/// Refuses what a field cannot take, before it has lost its old value.
fn check_fit(field: &Field, value: &str) -> Result<()> {
    let is_number = || value.is_empty() || value.trim().parse::<f64>().is_ok_and(f64::is_finite);
    match field.kind {
        FieldKind::File => Err(Obstacle::WrongElement.because("it is a file input; use upload_file")),
        FieldKind::Other => Err(Obstacle::WrongElement.because(format!(
            "it is a {}, and takes no text; use click, press or drag",
            quote(&field.role)
        ))),
        // Chrome would drop the comma of "1,5", and keep 15.
        _ if field.r#type == "number" && !has_placeholder(value) && !is_number() => {
            Err(Obstacle::BadValue.because("it takes a number, such as -1.5"))
        }
        // Such a widget shows what was typed, and keeps its bound.
        FieldKind::Text if let Some(bound) = passed_bound(field.range, value) => {
            Err(Obstacle::BadValue.because(format!("it takes no value beyond {bound}")))
        }
        FieldKind::Terminal if value.contains(char::is_control) => Err(Obstacle::BadValue
            .because("a terminal would run a line break, or act on a tab; give one line, and then press Enter")),
        FieldKind::Text if !field.is_multiline && value.trim().contains(['\n', '\r']) => {
            Err(Obstacle::BadValue.because("it takes one line"))
        }
        _ => Ok(()),
    }
}

fn passed_bound([least, most]: [Option<f64>; 2], value: &str) -> Option<f64> {
    let number: f64 = value.trim().parse().ok()?;
    least.filter(|least| number < *least).or(most.filter(|most| number > *most))
}

impl Acting<'_> {
    /// Waits until the field that a target means is there, and no longer disabled or covered.
    pub async fn reach_field(
        &self,
        locator: &Locator,
        fits: impl Fn(&Field) -> Result<()>,
    ) -> Result<(Element, Field)> {
        let page = &self.page;
        let reached = self.reach(locator, async |target, _, turn| {
            let mut field = page.ask(target, op::DescribeField).await?;
            let mut document = Rc::clone(&target.document);
            if let Some(frame) = field.frame {
                let inner = page.inner_document(&document.element(frame)).await?;
                if let Some(body) = page.run(&inner, op::EditableRoot).await? {
                    field = page.ask(&inner.element(body), op::DescribeField).await?;
                    document = inner;
                }
            }
            fits(&field)?;
            let element = document.element(field.id);
            if element != *target {
                page.ask(&element, op::MarkTarget).await?;
                self.subject.replace(Some(element.clone()));
            }
            // A list that is open may lie over its own control.
            let aim = Aim { ignores_cover: field.is_expanded, ..Aim::FIELD };
            if !field.is_in_reach {
                self.aim(&element, aim, turn).await?;
            }
            Ok((element, field))
        });
        Ok(reached.await?.1)
    }

    /// With `takes_option`, a text that a combobox offers as an option is also chosen.
    async fn fill(&self, locator: &Locator, value: &str, takes_option: bool) -> Result<Filled> {
        let commits = self.page.journal().commits;
        let outcome = self.fill_once(locator, value, takes_option).await;
        // The focus brings a password manager's menu, on which Chrome detaches. By now the field
        // has the focus, so a second try brings none.
        let is_cut_off = outcome.as_ref().is_err_and(|error| {
            matches!(error, Error::Gone)
                || error.is_kind(ErrorKind::Detached)
                || error.is_kind(ErrorKind::PageRestricted)
        });
        let is_same_page = || {
            let journal = self.page.journal();
            journal.commits == commits && !journal.is_leaving
        };
        if is_cut_off && is_same_page() && self.page.reattach().await && is_same_page() {
            return Box::pin(self.fill_once(locator, value, takes_option)).await;
        }
        outcome
    }

    async fn fill_once(
        &self,
        locator: &Locator,
        value: &str,
        takes_option: bool,
    ) -> Result<Filled> {
        self.uncommit();
        let (element, field) = self.reach_field(locator, |field| check_fit(field, value)).await?;
        let mut requested = clip(value, 2000);
        let revealed = self.page.reveal(&element.document, value).await?;
        let value = revealed.text.as_str();
        at_most("value", value, MAX_VALUE_BYTES)?;
        check_fit(&field, value)?;
        if field.is_password {
            self.page.session.secrets.borrow_mut().add_password(value.to_owned());
            requested = if value.is_empty() { "empty" } else { "filled" }.to_owned();
        }
        if !takes_option {
            self.result().action.value = Some(clip(&requested, 200));
            self.element().value_requested = Some(requested.clone());
        }
        let is_secret = !revealed.values.is_empty();
        let wanted = Wanted { option: value, is_exact: true };
        self.expect_confirmation(Confirmation::Value);
        let expected = match field.kind {
            FieldKind::Text
                if takes_option && field.has_popup && !is_secret && !value.is_empty() =>
            {
                self.fill_or_choose(&element, wanted).await?
            }
            FieldKind::Text => self.replace_text(&element, &revealed).await?,
            FieldKind::Editor | FieldKind::CodeEditor => {
                self.fill_editor(&element, &field, &revealed).await?
            }
            FieldKind::Terminal => self.fill_terminal(&element, &revealed).await?,
            FieldKind::Toggle => self.set_toggle(&element, &field, value).await?,
            FieldKind::Stepped => self.set_stepped(&element, &field, value).await?,
            FieldKind::DropDown | FieldKind::ListBox => {
                self.choose_values(&element, field.kind, &[value.to_owned()], true).await?
            }
            _ if is_secret => {
                return Err(Obstacle::Secret
                    .because("it takes only real keys, which another frame could catch"));
            }
            FieldKind::Segments => self.fill_segments(&element, value).await?,
            FieldKind::Slider => self.set_slider(&element, value).await?,
            _ => self.choose_custom(&element, &field, wanted).await?,
        };
        let may_be_search = field.kind == FieldKind::Text && field.has_popup && !is_secret;
        Ok(Filled { field: element, requested, expected, may_be_search })
    }

    async fn set_toggle(&self, element: &Element, field: &Field, value: &str) -> Result<Expected> {
        let wanted = match value.trim().to_lowercase().as_str() {
            "true" | "on" | "yes" | "checked" | "1" => true,
            "false" | "off" | "no" | "unchecked" | "0" => false,
            _ => {
                return Err(Obstacle::BadValue
                    .because(format!("a {} takes true or false", quote(&field.role))));
            }
        };
        let value = wanted.to_string();
        if field.is_checked != wanted {
            self.page.ask(element, op::ExpectValue { value: value.clone() }).await?;
            self.click_element(element, &Press::default()).await?;
            self.check_value(element, &value, "it was clicked, and did not change")
                .await?
                .require()?;
        }
        Ok(Expected::Value(value))
    }

    /// For a field that was found to hold its value, and draws more or less than that.
    fn report_as_requested(&self) {
        let element = &mut *self.element();
        element.value.clone_from(&element.value_requested);
    }

    /// Whether a field holds what it was given. A page may change that a moment later.
    pub async fn check(&self, field: &Element, expected: &Expected) -> Result<Check> {
        match expected {
            Expected::Text(text) => {
                self.check_text(self.page.ask(field, op::ReadField), text).await
            }
            Expected::Editor { text, kind, shown } => {
                self.recheck_editor(field, *kind, text, shown).await
            }
            Expected::Command(typed) => self.check_terminal(field, typed).await,
            Expected::Segments(parts) => self.check_segments(field, parts).await,
            Expected::Number(number) => self.check_slider(field, *number).await,
            Expected::Value(value) => {
                let complaint = "the page took the value, and then put another in its place";
                self.check_value(field, value, complaint).await
            }
            Expected::Choice => self.check_choice(field).await,
        }
    }

    /// A page may take a frame or a request to show a change.
    pub async fn check_value(
        &self,
        field: &Element,
        value: &str,
        complaint: &str,
    ) -> Result<Check> {
        let look = async || {
            let asking = self.page.ask(field, op::HasValue { value: value.into(), is_own: true });
            let judge = |holds| Check::that(holds, || Obstacle::Rejected.because(complaint));
            Ok::<_, Error>(self.read_back(asking).await?.judge(judge))
        };
        match look().await? {
            Check::Fails(_) => self.settle().await,
            check => return Ok(check),
        }
        look().await
    }
}
