//! The text of the PDFs that a tab shows.

mod file;
mod render;
mod search;

use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use tabwire_file_text::{Failure, Format, Text};
use tabwire_protocol::{ErrorKind, RpcError};
use tokio::time::{Instant, timeout_at};

use self::file::File;
pub use self::render::{fill_in, text_of_file};
pub use self::search::{first_with_text, search};
use super::parsing::{parse, time_limit};
use crate::document::Document;
use crate::error::{Error, Result};
use crate::page::Page;

const KEPT_FILES: usize = 16;
const KEPT_BYTES: usize = 8 << 20;

/// A session's latest PDFs, so that a search after a reading does not parse the file again.
#[derive(Default)]
pub struct Cache(VecDeque<(Weak<Document>, Rc<Pdf>)>);

#[derive(Default)]
struct Pdf {
    /// Those that could be read, from the first on.
    pages: Vec<tabwire_file_text::Page>,
    page_count: usize,
    /// Why the others could not.
    unreadable: Option<Unreadable>,
    is_refetched: bool,
}

#[derive(Debug, thiserror::Error)]
enum Unreadable {
    #[error(transparent)]
    File(Failure),
    #[error("it was still loading when the call's time ran out")]
    Loading,
    #[error("this browser's viewer does not give it out, and a new request for it failed")]
    Withheld,
    #[error(
        "this browser's viewer does not give it out, and it is not requested again because it may have come from a POST"
    )]
    NotRepeatable,
}

/// Whether it is the browser's own toolbar around a PDF, whose words are not the page's.
pub fn is_viewer(document: &Document) -> bool {
    document.owners().any(|owner| owner.document.is_pdf)
}

async fn load(page: &Page<'_>, document: &Rc<Document>, end: Instant) -> Result<Rc<Pdf>> {
    if let Some(known) = page.session.pdfs.borrow().get(document) {
        return Ok(known);
    }
    let file = match timeout_at(end, File::open(page, document)).await {
        Ok(opened) => opened?,
        Err(_) => Err(Unreadable::Loading),
    };
    let pdf = Rc::new(match file {
        Ok(file) => {
            let is_refetched = file.is_refetched;
            let text = parse(Format::Pdf, async move |to| file.copy_to(to).await, end).await?;
            Pdf { is_refetched, ..text.into() }
        }
        Err(unreadable) => unreadable.into(),
    });
    let may_pass = matches!(
        pdf.unreadable,
        Some(Unreadable::Loading | Unreadable::File(Failure::Late | Failure::NotStarted(_)))
    );
    if !may_pass {
        page.session.pdfs.borrow_mut().keep(document, &pdf);
    }
    Ok(pdf)
}

/// Masks a text before it is searched or cut, which could break a secret up.
fn masked(page: &Page<'_>, text: &str) -> String {
    page.session.secrets.borrow().mask_text(text)
}

impl From<Text> for Pdf {
    fn from(Text { pages, page_count, failure }: Text) -> Self {
        Self { pages, page_count, unreadable: failure.map(Unreadable::File), is_refetched: false }
    }
}

impl From<Unreadable> for Pdf {
    fn from(unreadable: Unreadable) -> Self {
        Self { unreadable: Some(unreadable), ..Self::default() }
    }
}

impl Pdf {
    /// The error of a call that is about this file alone, if nothing of it could be read.
    fn require_pages(&self) -> Result<()> {
        match &self.unreadable {
            Some(unreadable) if self.pages.is_empty() => Err(unreadable.error()),
            _ => Ok(()),
        }
    }

    fn bytes(&self) -> usize {
        let size = |page: &tabwire_file_text::Page| {
            size_of_val(page) + page.text.len() + page.unwrapped.as_ref().map_or(0, String::len)
        };
        self.pages.iter().map(size).sum()
    }
}

impl Unreadable {
    fn error(&self) -> Error {
        use Failure::{Damaged, Encrypted, OutOfMemory, OutOfTime, TooLarge, TooMuchText};
        const LOOK: &str = "screenshot shows what the viewer shows";
        let (kind, hint) = match self {
            Self::Loading | Self::File(Failure::Late) => {
                (ErrorKind::Timeout, "try again, or give a longer timeoutMs")
            }
            Self::File(TooLarge | TooMuchText | OutOfMemory(_) | OutOfTime(_)) => {
                (ErrorKind::LimitExceeded, LOOK)
            }
            Self::File(Encrypted) => {
                (ErrorKind::File, "once its password is given in the viewer, screenshot shows it")
            }
            Self::File(Damaged) => (ErrorKind::File, "check the URL, and get the file anew"),
            Self::File(_) => (ErrorKind::File, LOOK),
            Self::Withheld | Self::NotRepeatable => (ErrorKind::Browser, LOOK),
        };
        RpcError::new(kind, format!("The PDF cannot be read: {self}")).with_hint(hint).into()
    }
}

impl Cache {
    fn get(&self, document: &Rc<Document>) -> Option<Rc<Pdf>> {
        let found = self.0.iter().find(|(known, _)| known.as_ptr() == Rc::as_ptr(document));
        found.map(|(_, pdf)| Rc::clone(pdf))
    }

    fn keep(&mut self, document: &Rc<Document>, pdf: &Rc<Pdf>) {
        self.0.retain(|(known, _)| known.strong_count() > 0);
        self.0.push_front((Rc::downgrade(document), Rc::clone(pdf)));
        let mut bytes = 0;
        let fitting = self.0.iter().take_while(|(_, pdf)| {
            bytes += pdf.bytes();
            bytes <= KEPT_BYTES
        });
        let count = fitting.count().clamp(1, KEPT_FILES);
        self.0.truncate(count);
    }
}
