//! Editors of code and of rich text. They never get Enter, which may run a cell or send a message.

use tabwire_secrets::Revealed;

use super::Expected;
use super::compare::{Verdict, compare};
use super::text::{judge, with_unix_lines};
use crate::act::Acting;
use crate::act::input::ReadBack;
use crate::act::keyboard::{MAX_INSERTED_LINES, Pace, stroke};
use crate::check::Check;
use crate::document::Element;
use crate::error::{Error, Obstacle, Result};
use crate::op::{self, Field, FieldKind, Landing, Reading};

/// Each takes a few round trips.
const MAX_SINGLE_LINES: usize = 200;

/// A way to put text in. Each replaces all that an earlier one has left.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Insert,
    Paste,
    /// For an editor that reads pasted text as Markdown.
    LineByLine,
    /// For one that listens only to keys.
    Keys,
}

fn methods(kind: FieldKind, value: &Revealed) -> &'static [Method] {
    let lines = value.text.lines().count();
    match (kind, value.text.contains(['\n', '\r'])) {
        _ if value.text.is_empty() || !value.values.is_empty() => &[Method::Insert],
        (FieldKind::CodeEditor, false) => &[Method::Paste, Method::Insert],
        (_, false) if Pace::Keys.suits(&value.text) => {
            &[Method::Insert, Method::Paste, Method::Keys]
        }
        (_, false) => &[Method::Insert, Method::Paste],
        (FieldKind::Editor, true) if lines <= MAX_SINGLE_LINES => {
            &[Method::Paste, Method::LineByLine]
        }
        (_, true) => &[Method::Paste],
    }
}

impl Acting<'_> {
    pub async fn fill_editor(
        &self,
        editor: &Element,
        field: &Field,
        value: &Revealed,
    ) -> Result<Expected> {
        let (kind, text) = (field.kind, with_unix_lines(&value.text));
        if kind == FieldKind::CodeEditor && !field.says_multiline && text.contains('\n') {
            // An undeclared terminal would run each line. It fails a trial of one, by showing a prompt.
            let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or("x");
            let trial = Revealed { text: first.to_owned(), values: value.values.clone() };
            Box::pin(self.fill_editor(editor, field, &trial)).await?;
        }
        let mut outcome = Check::Unknown(String::new());
        for (turn, method) in methods(kind, value).iter().enumerate() {
            self.put_in_editor(editor, kind, value, *method, turn > 0).await?;
            self.settle().await;
            let mut found = self.read_editor(editor, kind, &text).await?;
            if let ReadBack::Read((reading, _)) = &found
                && let Verdict::AwaitsSeparator(separator) = compare(&text, reading)
            {
                self.last_input(stroke(&separator.to_string())?).await?;
                self.settle().await;
                found = self.read_editor(editor, kind, &text).await?;
            }
            // What has become tokens or other blocks would be doubled by another try.
            let is_spent = found.is(|(reading, _)| {
                reading.has_spread
                    || (reading.value.is_empty() && reading.nearby != reading.nearby_before)
            });
            let mut shown = String::new();
            outcome = found.judge(|(reading, drawn)| {
                shown = drawn;
                judge(&text, &reading)
            });
            match outcome {
                Check::Holds => return Ok(Expected::Editor { text, kind, shown }),
                Check::Fails(_) if !is_spent && !self.page.deadline.has_passed() => {}
                _ => break,
            }
        }
        outcome.require().map(|()| Expected::Text(text))
    }

    async fn put_in_editor(
        &self,
        editor: &Element,
        kind: FieldKind,
        value: &Revealed,
        method: Method,
        is_retry: bool,
    ) -> Result<()> {
        let (page, text) = (&self.page, with_unix_lines(&value.text));
        self.uncommit();
        let is_empty =
            page.ask(editor, op::BeginEditing { value: text.clone(), is_retry }).await?.is_empty;
        self.until_focused(editor).await?;
        if kind == FieldKind::CodeEditor {
            self.select_all().await?;
        }
        // In an empty block, Backspace would remove the block.
        if (text.is_empty() || is_retry) && !is_empty {
            self.input(stroke("Backspace")?).await?;
            page.run(&editor.document, op::NextFrame).await?;
        }
        match method {
            _ if !value.values.is_empty() => {
                self.type_secret(editor, &text, &value.values, false).await?
            }
            Method::Insert => self.type_text(editor, &text, Pace::AtOnce).await?,
            Method::Keys => self.type_text(editor, &text, Pace::Keys).await?,
            Method::Paste => self.paste(editor, kind, &text).await?,
            Method::LineByLine => {
                for (index, line) in text.split('\n').enumerate() {
                    if index > 0 {
                        self.paste(editor, kind, "\n").await?;
                    }
                    self.type_text(editor, line, Pace::AtOnce).await?;
                    page.run(&editor.document, op::NextFrame).await?;
                }
            }
        }
        self.commit();
        self.unless_leaving(page.run(&editor.document, op::TakeGuard)).await.map(drop)
    }

    /// Puts text at the selection. An element with no paste handler gets it from Chrome.
    pub async fn paste(&self, editor: &Element, kind: FieldKind, text: &str) -> Result<()> {
        let (page, document) = (&self.page, &editor.document);
        if page.run(document, op::PasteText { text: text.into() }).await? {
            self.commit();
            return Ok(());
        }
        if kind == FieldKind::Editor && text.lines().nth(MAX_INSERTED_LINES).is_some() {
            page.run(document, op::InsertLines { text: text.into() }).await?;
            self.commit();
            return Ok(());
        }
        self.type_text(editor, text, Pace::AtOnce).await
    }

    /// The whole text, and the part of it that is drawn.
    async fn read_editor(
        &self,
        editor: &Element,
        kind: FieldKind,
        wanted: &str,
    ) -> Result<ReadBack<(Reading, String)>> {
        let page = &self.page;
        let reading = async {
            let mut reading = page.ask(editor, op::ReadEditor).await?;
            let mut shown = reading.value.clone();
            let is_settled =
                matches!(compare(wanted, &reading), Verdict::Kept | Verdict::AwaitsSeparator(_));
            // A code editor draws only the lines in view, and wraps them.
            if kind == FieldKind::CodeEditor
                || !(is_settled || reading.has_spread || shown.is_empty())
            {
                reading.value = self.copy_all(editor, kind).await?.unwrap_or(reading.value);
                shown = page.ask(editor, op::ReadEditor).await?.value;
                if compare(wanted, &reading) == Verdict::Kept {
                    self.report_as_requested();
                }
            }
            Ok::<_, Error>((reading, shown))
        };
        self.read_back(reading).await
    }

    /// Leaves the caret at the end.
    async fn copy_all(&self, editor: &Element, kind: FieldKind) -> Result<Option<String>> {
        let (page, document) = (&self.page, &editor.document);
        page.ask(editor, op::SelectEditor).await?;
        if kind != FieldKind::CodeEditor {
            let copied = page.run(document, op::CopiedText).await?;
            page.run(document, op::CollapseSelection).await?;
            return Ok(copied);
        }
        page.ask(editor, op::ResumeTyping).await?;
        self.select_all().await?;
        let copied = page.run(document, op::CopiedText).await?;
        self.last_input(stroke("ArrowRight")?).await?;
        page.run(document, op::NextFrame).await?;
        match page.run(document, op::TakeGuard).await? {
            Landing::Missed => Err(Obstacle::Unfocused.because("the page moved the focus away")),
            _ => Ok(copied),
        }
    }

    /// An editor that shows what it did needs no focus to be checked again.
    pub async fn recheck_editor(
        &self,
        editor: &Element,
        kind: FieldKind,
        text: &str,
        shown: &str,
    ) -> Result<Check> {
        let now = self.read_back(self.page.ask(editor, op::ReadEditor)).await?;
        if !now
            .is(|reading| reading.value != shown || shown.is_empty() && kind == FieldKind::Editor)
        {
            return Ok(now.judge(|_| Check::Holds));
        }
        Ok(self.read_editor(editor, kind, text).await?.judge(|(reading, _)| judge(text, &reading)))
    }
}
