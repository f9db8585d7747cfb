//! A PDF as paged text, and the warnings that say what the text lacks.

use std::fmt::Write;
use std::rc::Rc;

use tabwire_file_text::{Flaw, Format};

use super::{Pdf, load, masked, time_limit};
use crate::check::Answers;
use crate::document::Document;
use crate::error::Result;
use crate::page::Page;
use crate::read::parsing::parse_bytes;

/// A warning names this many runs of pages, and counts the rest.
const MAX_RANGES: usize = 8;

/// The text of one reading's PDFs ends after the file that takes it past this.
const MAX_READING_BYTES: usize = 8 << 20;

const FLAWS: [(Flaw, &str); 4] = [
    (Flaw::NoTextLayer, "has no text layer"),
    (Flaw::MostlyPictures, "is mostly pictures, whose words are not read,"),
    (Flaw::UnknownCharacters, "has glyphs that its fonts give no characters for"),
    (Flaw::Damaged, "is damaged"),
];

/// Gives `put` the text of each document that is a PDF, and returns the warnings. It fails if the
/// first document is a PDF of which nothing can be read.
pub async fn fill_in<T>(
    page: &Page<'_>,
    answers: &mut Answers<T>,
    put: impl Fn(&mut T, String),
) -> Result<Vec<String>> {
    let (mut warnings, mut bytes, end) = (Vec::new(), 0, time_limit(page));
    for (index, (document, answer)) in answers.iter_mut().enumerate() {
        if !document.is_pdf {
            continue;
        }
        if bytes > MAX_READING_BYTES {
            put(answer, String::new());
            warnings.push(format!("{} is left out; read it as a scope", name(page, document)));
            continue;
        }
        let pdf = load(page, document, end).await?;
        if index == 0 {
            pdf.require_pages()?;
        }
        let text = match document.owner {
            None => pdf.text(),
            Some(_) => format!("\n\n{}\n\n--- end of {} ---\n\n", pdf.text(), name(page, document)),
        };
        bytes += text.len();
        put(answer, masked(page, &text));
        warnings.extend(pdf.warnings(&name(page, document)));
    }
    Ok(warnings)
}

/// The text of a PDF that is in no tab, and the warnings.
pub async fn text_of_file(page: &Page<'_>, bytes: &[u8]) -> Result<(String, Vec<String>)> {
    let pdf = Pdf::from(parse_bytes(page, Format::Pdf, bytes).await?);
    pdf.require_pages()?;
    Ok((pdf.text(), pdf.warnings("the PDF")))
}

pub(super) fn name(page: &Page<'_>, document: &Rc<Document>) -> String {
    match &document.owner {
        Some(owner) => format!("the PDF in {}", page.ref_of(owner.clone())),
        None => "the PDF".to_owned(),
    }
}

impl Pdf {
    fn text(&self) -> String {
        let mut text = String::new();
        for (number, page) in (1..).zip(&self.pages) {
            let remark = match page.flaw {
                Some(Flaw::NoTextLayer) => ": no text layer",
                Some(Flaw::Damaged) => ": damaged",
                None if page.text.is_empty() => ": blank",
                _ => "",
            };
            let _ = writeln!(text, "--- PDF page {number} of {}{remark} ---", self.page_count);
            text.extend([page.text.as_str(), if page.text.is_empty() { "\n" } else { "\n\n" }]);
        }
        text.truncate(text.trim_end().len());
        text
    }

    pub(super) fn warnings(&self, name: &str) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(cause) = &self.unreadable {
            warnings.push(match self.pages.len() {
                0 => format!("{name} cannot be read: {cause}"),
                read => {
                    format!("{name} is read only to page {read} of {}: {cause}", self.page_count)
                }
            });
        }
        for (flaw, words) in FLAWS {
            let flawed = (1..).zip(&self.pages).filter(|(_, page)| page.flaw == Some(flaw));
            let numbers: Vec<usize> = flawed.map(|(number, _)| number).collect();
            let place = match numbers.len() {
                0 => continue,
                all if all == self.page_count && flaw == Flaw::NoTextLayer => String::new(),
                1 => format!(" on page {}", numbers[0]),
                _ => format!(" on pages {}", ranges(&numbers)),
            };
            warnings.push(format!("{name} {words}{place}; screenshot shows it"));
        }
        if self.is_refetched {
            warnings.push(format!("{name} was fetched again, and may differ from what is shown"));
        }
        warnings
    }
}

fn ranges(numbers: &[usize]) -> String {
    let mut runs = numbers.chunk_by(|one, next| one + 1 == *next);
    let named = runs.by_ref().take(MAX_RANGES).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let named = named.collect::<Vec<_>>().join(", ");
    match runs.map(<[_]>::len).sum::<usize>() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::super::Unreadable;
    use super::*;

    #[test]
    fn each_missing_page_is_accounted_for() {
        let page =
            |text: &str, flaw| tabwire_file_text::Page { text: text.into(), unwrapped: None, flaw };
        let scan = || page("", Some(Flaw::NoTextLayer));
        let pages = vec![scan(), scan(), page("Total", None), scan(), page("", None)];
        let pdf = Pdf {
            pages,
            page_count: 9,
            ..Unreadable::File(tabwire_file_text::Failure::Late).into()
        };
        assert_eq!(
            pdf.warnings("it"),
            [
                "it is read only to page 5 of 9: the call's time ran out",
                "it has no text layer on pages 1-2, 4; screenshot shows it"
            ]
        );
        assert!(pdf.text().contains("3 of 9 ---\nTotal\n\n--- PDF page 4 of 9: no text layer"));
        assert!(ranges(&Vec::from_iter((1..40).step_by(2))).ends_with("13, 15 and 12 more"));
    }
}
