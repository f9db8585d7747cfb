//! Searches the text of a page's PDFs.

use std::rc::Rc;

use tabwire_file_text::Failure;
use tabwire_protocol::page::TextMatch;
use unicode_normalization::UnicodeNormalization;

use super::render::name;
use super::{Pdf, Unreadable, load, masked, time_limit};
use crate::check::Answers;
use crate::document::{Document, Element};
use crate::error::{Error, Obstacle, Result};
use crate::line::{clip, is_steering, is_unseen};
use crate::op;
use crate::page::Page;

const CHARACTERS_BEFORE: usize = 60;
const EXCERPT_LENGTH: usize = 200;

#[derive(Default)]
pub struct Found {
    pub matches: Vec<TextMatch>,
    pub total: u32,
    pub warnings: Vec<String>,
    /// The PDFs, each with its name in a warning, and whether it is all that was searched.
    searched: Vec<(Rc<Pdf>, String, bool)>,
}

impl Found {
    /// Fails if the search was in one PDF, and nothing of that could be read.
    pub fn require_readable(&self) -> Result<()> {
        let mut alone = self.searched.iter().filter(|(.., is_alone)| *is_alone);
        alone.try_for_each(|(pdf, ..)| pdf.require_pages())
    }

    /// For a caller that concludes something from what is absent. An embedded file that does not
    /// open shows no text, so it hides none.
    pub fn require_whole(&self) -> Result<()> {
        for (pdf, name, is_alone) in &self.searched {
            let Some(cause) = &pdf.unreadable else { continue };
            match cause {
                Unreadable::Loading | Unreadable::File(Failure::Late) => {}
                _ if *is_alone => return Err(cause.error()),
                Unreadable::File(Failure::Damaged | Failure::Encrypted) => continue,
                _ => {}
            }
            // A wait goes on, as the text may yet appear in the rest of the page.
            let message = format!("not all of {name} could be searched: {cause}");
            return Err(Obstacle::SilentFrame.because(message));
        }
        Ok(())
    }
}

/// Searches those of the documents that are PDFs. An exact match is a whole line or cell.
pub async fn search<T>(
    page: &Page<'_>,
    answers: &Answers<T>,
    text: &str,
    is_exact: bool,
    limit: usize,
) -> Result<Found> {
    let (mut found, end) = (Found::default(), time_limit(page));
    let documents = answers.iter().map(|(document, _)| document).enumerate();
    for (index, document) in documents.filter(|(_, document)| document.is_pdf) {
        let pdf = load(page, document, end).await?;
        let element = element_of(page, document).await?;
        for (number, sheet) in (1..).zip(&pdf.pages) {
            let mut hits = Hits::new(text, is_exact, limit - found.matches.len());
            hits.look_in(&masked(page, &sheet.text));
            if let (0, false, Some(unwrapped)) = (hits.count, is_exact, &sheet.unwrapped) {
                hits.look_in(&masked(page, unwrapped));
            }
            found.total += hits.count;
            found.matches.extend(hits.excerpts.into_iter().map(|text| TextMatch {
                r#ref: page.ref_of(element.clone()),
                role: "pdf".to_owned(),
                text,
                bbox: None,
                clipped: true,
                context: None,
                page: Some(number),
            }));
            // A long file must not hold up other clients.
            tokio::task::yield_now().await;
        }
        let name = name(page, document);
        found.warnings.extend(pdf.warnings(&name));
        found.searched.push((pdf, name, index == 0));
    }
    Ok(found)
}

/// The frame of the first PDF that has the text. "None" needs all of each to have been read.
pub async fn first_with_text<T>(
    page: &Page<'_>,
    answers: &Answers<T>,
    text: &str,
) -> Result<Option<Element>> {
    let found = search(page, answers, text, false, 1).await?;
    match found.matches.first() {
        Some(first) => page.scope(Some(first.r#ref)),
        None => found.require_whole().map(|()| None),
    }
}

async fn element_of(page: &Page<'_>, document: &Rc<Document>) -> Result<Element> {
    if let Some(owner) = &document.owner {
        return Ok(owner.clone());
    }
    let frame = page.run(document, op::PdfFrame).await?;
    Ok(document.element(frame.viewer.or(frame.root).ok_or(Error::Gone)?))
}

/// The matches on one page.
struct Hits {
    wanted: String,
    is_exact: bool,
    room: usize,
    count: u32,
    excerpts: Vec<String>,
}

impl Hits {
    fn new(wanted: &str, is_exact: bool, room: usize) -> Self {
        let wanted = plain(&wanted.nfc().collect::<String>().replace('\n', " "));
        Self { wanted, is_exact, room, count: 0, excerpts: Vec::new() }
    }

    fn look_in(&mut self, text: &str) {
        if self.is_exact {
            for line in text.lines() {
                let cells = line.strip_prefix("| ").and_then(|row| row.strip_suffix(" |"));
                let cells = cells.unwrap_or(line).split(" | ");
                let count =
                    cells.filter(|cell| plain(&cell.replace("\\|", "|")) == self.wanted).count();
                (0..count).for_each(|_| self.add(line));
            }
            return;
        }
        let (wanted, _) = fold(&self.wanted);
        let (folded, places) = fold(text);
        for (at, _) in folded.match_indices(&wanted).filter(|_| !wanted.is_empty()) {
            let (start, end) = (places[at], places[at + wanted.len() - 1]);
            let before = text[..start].char_indices().rev().take(CHARACTERS_BEFORE);
            let from = before.take_while(|(_, it)| *it != '\n').last().map_or(start, |(at, _)| at);
            let after = text[end..].char_indices().take(EXCERPT_LENGTH + 1);
            let to = after.take_while(|(_, it)| *it != '\n').last();
            self.add(&text[from..to.map_or(end, |(at, last)| end + at + last.len_utf8())]);
        }
    }

    fn add(&mut self, excerpt: &str) {
        self.count += 1;
        if self.excerpts.len() < self.room {
            self.excerpts.push(clip(&plain(excerpt), EXCERPT_LENGTH));
        }
    }
}

fn plain(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    words.replace(|it| is_steering(it) || is_unseen(it) || it == '\u{ad}', "")
}

/// The text as it is compared, and for each of its bytes the place in `text` that it came from.
/// Case, the bars of a table and the breaks of lines make no difference. Hyphens between letters
/// are dropped, since one at the end of a line may or may not belong to the word.
fn fold(text: &str) -> (String, Vec<usize>) {
    let (mut folded, mut places) = (String::new(), Vec::new());
    let (mut has_gap, mut is_joined) = (false, false);
    for (at, character) in text.char_indices() {
        let last = folded.chars().next_back();
        let next = || text[at + character.len_utf8()..].trim_start_matches('\n').chars().next();
        let is_hyphen = matches!(character, '-' | '\u{2010}')
            && !has_gap
            && last.is_some_and(char::is_alphabetic)
            && next().is_some_and(char::is_alphabetic);
        if is_hyphen || character == '\u{ad}' {
            is_joined = true;
        } else if character.is_whitespace() || character == '|' {
            has_gap |= !(is_joined && character == '\n');
        } else if !is_unseen(character) {
            if has_gap && last.is_some_and(|last| uses_spaces(last) && uses_spaces(character)) {
                folded.push(' ');
            }
            folded.extend(character.to_lowercase());
            places.resize(folded.len(), at);
            (has_gap, is_joined) = (false, false);
        }
    }
    (folded, places)
}

/// Thai, Chinese and Japanese break a line anywhere, with no space.
fn uses_spaces(character: char) -> bool {
    !matches!(character, '\u{e00}'..='\u{eff}' | '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_may_cross_lines_and_cells() {
        let page = "An inter-\nnational well-\nknown İ Firm\n\n| Total due | -12 |\n請求\n書 3-4";
        for (wanted, is_exact, excerpts) in [
            ("international", false, &["An inter- national well-"][..]),
            ("WELL-KNOWN", false, &["national well- known İ Firm"]),
            ("due -12", false, &["| Total due | -12 |"]),
            ("請求書", false, &["請求 書 3-4"]),
            ("firm", false, &["known İ Firm"]),
            ("Total due", true, &["| Total due | -12 |"]),
            ("Total", true, &[]),
            ("due 12", false, &[]),
            ("34", false, &[]),
            ("|", false, &[]),
        ] {
            let mut hits = Hits::new(wanted, is_exact, 5);
            hits.look_in(page);
            assert_eq!(hits.excerpts, excerpts, "{wanted}");
        }
    }
}
