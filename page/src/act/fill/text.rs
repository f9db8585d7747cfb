//! Native inputs and text areas, and `type`.

use tabwire_protocol::page::{ActionResult, Type};
use tabwire_secrets::Revealed;

use super::compare::{Verdict, compare};
use super::tokens::has_given_away;
use super::{Expected, MAX_VALUE_BYTES, check_fit};
use crate::act::input::ReadBack;
use crate::act::keyboard::{Pace, stroke};
use crate::act::{Acting, Plan};
use crate::check::Check;
use crate::document::Element;
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::clip;
use crate::op::{self, Aim, Confirmation, Field, FieldKind, Format, Prepared, Reading};
use crate::session::Call;

const DIVERTED: &str = "the page moved the focus away, and the rest of the text was held back";

pub async fn type_text(call: &Call<'_>, wanted: Type) -> Result<ActionResult> {
    at_most("text", &wanted.text, MAX_VALUE_BYTES)?;
    if wanted.text.is_empty() {
        return Err(Error::invalid("type needs a text; fill with an empty value clears a field"));
    }
    let (plan, locator) = Plan::on_optional(call, "type in", "type", &wanted.target)?;
    plan.run(async |acting| {
        let page = &acting.page;
        let target = match &locator {
            Some(locator) => {
                let aim =
                    async |element: &Element, _, turn| acting.aim(element, Aim::FIELD, turn).await;
                Some(acting.reach(locator, aim).await?.0)
            }
            None => acting.take_focused_as_subject().await?,
        };
        let target = target.ok_or_else(|| Obstacle::Unfocused.because("nothing has the focus"))?;
        let field = page.ask(&target, op::DescribeField).await?;
        let element = target.document.element(field.id);
        acting.subject.replace(Some(element.clone()));
        let revealed = page.reveal(&element.document, &wanted.text).await?;
        acting.result().action.value =
            Some(if field.is_password { "filled".to_owned() } else { clip(&wanted.text, 200) });
        acting.type_at_caret(&element, &field, &revealed).await
    })
    .await
}

pub fn judge(wanted: &str, reading: &Reading) -> Check {
    let complaint = match compare(wanted, reading) {
        Verdict::Kept => return Check::Holds,
        Verdict::Dropped => "the text was sent, but the field did not keep it",
        Verdict::Cut => "the page cut the value short",
        Verdict::Reindented => "the page changed the indentation",
        Verdict::AwaitsSeparator(_) => "the page made no token of the last part",
        Verdict::Altered => "the page made another value of it",
    };
    Check::Fails(Obstacle::Rejected.because(complaint))
}

pub fn with_unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

impl Acting<'_> {
    pub async fn replace_text(&self, field: &Element, value: &Revealed) -> Result<Expected> {
        let expected = Expected::Text(value.text.clone());
        if value.values.is_empty() && self.add_tokens_apart(field, &value.text).await? {
            return Ok(expected);
        }
        let mut reading = self.type_over(field, value, Pace::Words).await?;
        if reading.is(|reading| compare(&value.text, reading) != Verdict::Kept) {
            // A mask or a list of tokens may need a moment.
            self.settle().await;
            reading = self.read_back(self.page.ask(field, op::ReadField)).await?;
        }
        let ReadBack::Read(found) = &reading else {
            return reading.judge(|_| Check::Holds).require().map(|()| expected);
        };
        let is_suggested = found.suggestion_start == Some(value.text.encode_utf16().count());
        reading = match compare(&value.text, found) {
            Verdict::Kept => {
                if found.is_unseen && value.values.is_empty() {
                    self.report_as_requested();
                }
                return Ok(expected);
            }
            Verdict::AwaitsSeparator(separator) if !found.is_unseen => {
                self.type_more(field, &separator.to_string()).await?
            }
            // A second try would add to the text of the first.
            _ if found.is_unseen || has_given_away(&value.text, found) && !is_suggested => reading,
            Verdict::Altered if is_suggested => self.type_more(field, "Delete").await?,
            // A text area closes brackets on their keys.
            Verdict::Altered | Verdict::Reindented if found.format == Format::Lines => {
                self.type_over(field, value, Pace::AtOnce).await?
            }
            // A mask may move the caret a frame late, or not see a selection.
            Verdict::Altered => self.type_over(field, value, Pace::SlowKeys).await?,
            // A secret went in at once, which a row of boxes may not take.
            Verdict::Cut if !value.values.is_empty() => {
                self.type_over(field, value, Pace::SlowKeys).await?
            }
            _ => reading,
        };
        reading.judge(|reading| judge(&value.text, &reading)).require()?;
        Ok(expected)
    }

    /// Types over a field's content. A slow pace, or none, is for a second try.
    pub async fn type_over(
        &self,
        field: &Element,
        typed: &Revealed,
        pace: Pace,
    ) -> Result<ReadBack<Reading>> {
        let page = &self.page;
        let mut text = with_unix_lines(&typed.text);
        self.uncommit();
        let begin = op::BeginTyping {
            value: text.clone(),
            is_retry: matches!(pace, Pace::SlowKeys | Pace::AtOnce),
        };
        let Prepared { is_empty, is_one_line, needs_keys } = page.ask(field, begin).await?;
        if is_one_line {
            // Chrome would take a line break for Enter, and submit the form.
            text = text.trim_matches('\n').replace('\n', " ");
        }
        let is_unheard = !needs_keys && pace == Pace::Words && pace.suits(&text);
        let pace = if is_unheard { Pace::AtOnce } else { pace };
        self.until_focused(field).await?;
        // Typing replaces the selection, but a mask has to see its old content go.
        if text.is_empty() && !is_empty {
            self.last_input(stroke("Backspace")?).await?;
        } else if pace == Pace::SlowKeys && !is_empty {
            self.input(stroke("Backspace")?).await?;
            page.run(&field.document, op::NextFrame).await?;
        }
        match typed.values.is_empty() {
            true => self.type_text(field, &text, pace).await?,
            false => self.type_secret(field, &text, &typed.values, pace == Pace::SlowKeys).await?,
        }
        self.end_typing(field, typed.values.is_empty().then_some(text)).await
    }

    async fn type_more(&self, field: &Element, key: &str) -> Result<ReadBack<Reading>> {
        self.page.ask(field, op::ResumeTyping).await?;
        self.last_input(stroke(key)?).await?;
        self.settle().await;
        self.end_typing(field, None).await
    }

    pub async fn end_typing(
        &self,
        field: &Element,
        plain_value: Option<String>,
    ) -> Result<ReadBack<Reading>> {
        let ending = async {
            let reading = self.page.ask(field, op::EndTyping { plain_value }).await?;
            reading.ok_or_else(|| Obstacle::Rejected.because(DIVERTED))
        };
        self.read_back(ending).await
    }

    pub async fn check_text(
        &self,
        reading: impl Future<Output = Result<Reading>>,
        text: &str,
    ) -> Result<Check> {
        Ok(self.read_back(reading).await?.judge(|reading| judge(text, &reading)))
    }

    async fn type_at_caret(
        &self,
        element: &Element,
        field: &Field,
        typed: &Revealed,
    ) -> Result<()> {
        let (page, text) = (&self.page, with_unix_lines(&typed.text));
        let is_editor = matches!(field.kind, FieldKind::Editor | FieldKind::CodeEditor);
        let takes_lines = field.is_multiline && (is_editor || field.kind == FieldKind::Text);
        if field.kind == FieldKind::Terminal {
            check_fit(field, &text)?;
        } else if text.contains('\n') && !takes_lines {
            return Err(Obstacle::BadValue.because("it takes one line; use press for Enter"));
        }
        let around = page.ask(element, op::BeginInserting).await?;
        let whole = around.map(|[before, after]| before + &text + &after);
        if field.is_password {
            page.session.secrets.borrow_mut().add_password(whole.clone().unwrap_or(text.clone()));
        }
        self.until_focused(element).await?;
        self.expect_confirmation(Confirmation::Value);
        if let Some(whole) = &whole {
            page.ask(element, op::ExpectValue { value: whole.clone() }).await?;
        }
        if !typed.values.is_empty() {
            self.type_secret(element, &text, &typed.values, false).await?;
        } else if is_editor && !Pace::Keys.suits(&text) {
            self.paste(element, field.kind, &text).await?;
        } else {
            self.type_text(element, &text, Pace::Keys).await?;
        }
        // Typing may have made the page replace its field, as "# " makes a heading in some editors.
        let ended = self.end_typing(element, None).await?;
        self.settle_once().await;
        if field.kind != FieldKind::Text && field.kind != FieldKind::Editor {
            return Ok(());
        }
        let reading = self.read_back(page.ask(element, op::ReadField)).await?;
        match (whole, reading) {
            // A mask's own pattern is part of what stood around the caret.
            (_, ReadBack::Read(reading))
                if compare(&text, &reading) == Verdict::Kept && reading.value != reading.before =>
            {
                Ok(())
            }
            (Some(whole), reading) => reading.judge(|reading| judge(&whole, &reading)).require(),
            (None, ReadBack::Read(reading))
                if reading.value == reading.before
                    && !reading.value.contains(&text)
                    && reading.nearby == reading.nearby_before =>
            {
                Err(Obstacle::Rejected.because("the keys were sent, but the field did not change"))
            }
            (None, ReadBack::Unread(_)) => ended.judge(|_| Check::Holds).require(),
            _ => Ok(()),
        }
    }
}
