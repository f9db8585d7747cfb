//! Pressing keys, and typing.

use tabwire_protocol::cdp::input::InsertText;
use tabwire_protocol::page::{ActionResult, Press};
use tabwire_secrets::has_placeholder;

use super::input::Input;
pub use super::keys::stroke;
use super::keys::{self, Key, System, release, typing};
use super::{Acting, Plan, macos};
use crate::document::Element;
use crate::error::{Obstacle, Result, at_most};
use crate::line::{clip, quote};
use crate::op;
use crate::session::Call;

/// A longer text is put in at once, and only its end is typed.
const MAX_TYPED_CHARACTERS: usize = 120;
pub const MAX_INSERTED_LINES: usize = 1000;
const MAX_KEY_BYTES: usize = 4096;
const FOREIGN_SHORTCUT: &str = "the browser runs on macOS, where Control does not select all, \
    copy, paste, undo or format; for that, press ControlOrMeta with the key";

/// How text is typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Keys,
    /// A word's keys go together, if the page has done all its work for the first one at once.
    Words,
    /// With a frame between keys, in which a mask can put the caret where it wants it.
    SlowKeys,
    /// As an input method commits it, which no editor indents or closes.
    AtOnce,
}

impl Pace {
    /// Whether all of a text can go in at this pace.
    pub fn suits(self, text: &str) -> bool {
        self == Self::AtOnce
            || (text.chars().count() <= MAX_TYPED_CHARACTERS && !text.contains('\n'))
    }
}

pub async fn press(call: &Call<'_>, press: Press) -> Result<ActionResult> {
    let chord = match has_placeholder(&press.key) {
        true => at_most("key", &press.key, MAX_KEY_BYTES).map(|()| None)?,
        false => Some(keys::chord(&press.key)?),
    };
    let verb = format!("press {}", quote(&clip(&press.key, 40)));
    let (plan, locator) = Plan::on_optional(call, &format!("{verb} in"), &verb, &press.target)?;
    plan.with_value(&press.key)
        .run(async |acting| {
            match &locator {
                Some(locator) => {
                    let (element, ()) = acting
                        .reach(locator, async |element, _, _| {
                            acting.page.ask(element, op::FocusForKey).await
                        })
                        .await?;
                    acting.until_focused(&element).await?;
                }
                None => drop(acting.take_focused_as_subject().await?),
            }
            match chord {
                Some(chord) => {
                    let system = acting.system_for(&chord.held).await?;
                    let held = keys::mask(&keys::on_system(&chord.held, system));
                    if system == System::Mac && macos::is_foreign_shortcut(held, &chord.key.code) {
                        acting.warn(FOREIGN_SHORTCUT);
                    }
                    acting.last_input(keys::events(&chord, system)).await
                }
                None => acting.append_secret(&press.key).await,
            }
        })
        .await
}

impl Acting<'_> {
    /// The browser's system, which matters only while a modifier is held.
    pub async fn system_for(&self, held: &[Key]) -> Result<System> {
        let is_mac = !held.is_empty() && self.page.run_in_main(op::IsMac).await?;
        Ok(if is_mac { System::Mac } else { System::Other })
    }

    pub async fn select_all(&self) -> Result<()> {
        let chord = keys::chord("ControlOrMeta+A")?;
        self.input(keys::events(&chord, self.system_for(&chord.held).await?)).await
    }

    pub async fn take_focused_as_subject(&self) -> Result<Option<Element>> {
        let page = &self.page;
        let mut document = page.main_document().await?;
        while let Some(id) = page.run(&document, op::FocusedId).await? {
            let element = document.element(id);
            let op::MarkedTarget { kind, name } = page.ask(&element, op::MarkTarget).await?;
            self.subject.replace(Some(element.clone()));
            match kind.is_frame {
                true => document = page.inner_document(&element).await?,
                false => {
                    self.step.note_target(name);
                    return Ok(Some(element));
                }
            }
        }
        Ok(None)
    }

    /// The focus crosses from one process to another a moment after a script has moved it. Keys
    /// sent before that would go to the field that had it.
    pub async fn until_focused(&self, element: &Element) -> Result<()> {
        let page = &self.page;
        if page.journal().children.is_empty() {
            return Ok(());
        }
        let outermost = element.document.owners().last();
        page.run(&outermost.unwrap_or(element).document, op::NextFrame).await?;
        let Some(outermost) = outermost else { return Ok(()) };
        page.retry(async |_| {
            let focused = page.run(&outermost.document, op::FocusedId).await?;
            match focused == Some(outermost.id) {
                true => Ok(()),
                false => Err(Obstacle::Moving.because("its frame does not take the focus")),
            }
        })
        .await
    }

    /// Types into what has the focus.
    pub async fn type_text(&self, field: &Element, text: &str, pace: Pace) -> Result<()> {
        let Some((last_at, last)) = text.char_indices().next_back() else { return Ok(()) };
        let is_long = text.chars().count() > MAX_TYPED_CHARACTERS;
        let (mut bulk, typed) = text.split_at(if is_long { last_at } else { 0 });
        if pace == Pace::AtOnce {
            // Some pages look at a field only when a key comes up.
            return self
                .last_input([insertion(text)].into_iter().chain(release(last)).collect())
                .await;
        }
        if bulk.lines().nth(MAX_INSERTED_LINES).is_some() {
            self.page.ask(field, op::PutBulk { text: std::mem::take(&mut bulk).into() }).await?;
        }
        // As keys, a line break would send a chat's message and a tab would leave the field.
        let stroke = |character: char| match character.is_control() {
            true => vec![insertion(&character.to_string())],
            false => typing(character),
        };
        let bulk = (!bulk.is_empty()).then(|| (vec![insertion(bulk)], false));
        let typed = typed.chars().map(|character| (stroke(character), character.is_alphanumeric()));
        let mut strokes = bulk.into_iter().chain(typed).peekable();
        let (mut unsent, mut is_first, mut joins) = (Vec::new(), true, false);
        while let Some((stroke, is_in_word)) = strokes.next() {
            unsent.extend(stroke);
            if strokes.peek().is_none() {
                return self.last_input(unsent).await;
            }
            if joins && is_in_word {
                continue;
            }
            self.input(std::mem::take(&mut unsent)).await?;
            if pace == Pace::SlowKeys {
                self.page.run(&field.document, op::NextFrame).await?;
            }
            if std::mem::take(&mut is_first) && pace == Pace::Words {
                let asking = self.page.run(&field.document, op::TakesKeysAtOnce);
                joins = self.unless_leaving(asking).await? == Some(true);
            }
        }
        Ok(())
    }
}

fn insertion(text: &str) -> Input {
    Input::Text(InsertText { text: text.into() })
}
