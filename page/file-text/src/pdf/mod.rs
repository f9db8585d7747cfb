//! A PDF as text, page by page.

mod glyphs;
mod layout;
mod lines;
mod table;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::{DecryptionError, LoadPdfError, Pdf, page};

use self::glyphs::Drawing;
use crate::child::report;
use crate::{Failure, Flaw, MAX_FILE_BYTES, Page, Report};

/// A page of pictures with fewer glyphs than this is taken for a stamped scan.
const FEW_GLYPHS: usize = 100;

pub fn report_pages(file: Vec<u8>) -> io::Result<()> {
    let pdf = match open(file) {
        Ok(pdf) => pdf,
        Err(failure) => return report(&Report::Failed(failure)),
    };
    report(&Report::Opened { page_count: pdf.pages().len() })?;
    let cache = InterpreterCache::new();
    for page in pdf.pages().iter() {
        let read = catch_unwind(AssertUnwindSafe(|| read_page(page, &cache)));
        let damaged = Page { flaw: Some(Flaw::Damaged), ..Page::default() };
        report(&Report::Page(read.unwrap_or(damaged)))?;
    }
    Ok(())
}

fn open(file: Vec<u8>) -> Result<Pdf, Failure> {
    if file.len() > MAX_FILE_BYTES {
        return Err(Failure::TooLarge);
    }
    match Pdf::new(file) {
        Ok(pdf) if !pdf.pages().is_empty() => Ok(pdf),
        Ok(_) | Err(LoadPdfError::Invalid) => Err(Failure::Damaged),
        Err(LoadPdfError::Decryption(DecryptionError::PasswordProtected)) => {
            Err(Failure::Encrypted)
        }
        Err(LoadPdfError::Decryption(_)) => Err(Failure::UnsupportedEncryption),
    }
}

fn read_page<'a>(page: &page::Page<'a>, cache: &InterpreterCache<'a>) -> Page {
    let Drawing { glyphs, has_graphics, picture_share } = glyphs::draw(page, cache);
    let glyph_count = glyphs.len();
    let (text, unwrapped) = layout::lay_out(glyphs);
    let flaw = if page.raw().contains_key(b"Contents") && page.page_stream().is_none() {
        Some(Flaw::Damaged)
    } else if text.is_empty() {
        has_graphics.then_some(Flaw::NoTextLayer)
    } else if text.contains(char::REPLACEMENT_CHARACTER) {
        Some(Flaw::UnknownCharacters)
    } else {
        (picture_share > 0.5 && glyph_count < FEW_GLYPHS).then_some(Flaw::MostlyPictures)
    };
    Page { text, unwrapped, flaw }
}
