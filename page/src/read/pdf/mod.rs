//! The text of the PDFs that a tab shows.

mod file;
mod render;
mod search;

use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use tabwire_pdf::{Extraction, Failure, Format, Limits, Text, own_program};
use tabwire_protocol::{ErrorKind, RpcError};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use self::file::File;
pub use self::render::{fill_in, text_of_file, text_of_spreadsheet};
pub use self::search::{first_with_text, search};
use crate::document::Document;
use crate::error::{Error, Result};
use crate::page::Page;

const KEPT_FILES: usize = 16;
const KEPT_BYTES: usize = 8 << 20;

/// Each child may take its whole memory limit.
static CHILDREN: Semaphore = Semaphore::const_new(2);

/// A session's latest PDFs, so that a search after a reading does not parse the file again.
#[derive(Default)]
pub struct Cache(VecDeque<(Weak<Document>, Rc<Pdf>)>);

#[derive(Default)]
struct Pdf {
    /// Those that could be read, from the first on.
    pages: Vec<tabwire_pdf::Page>,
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
    #[error("the call's time ran out")]
    Late,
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

/// When the work on a call's PDFs must end, so that there is time left for the rest of the page.
fn time_limit(page: &Page<'_>) -> Instant {
    Instant::now() + page.deadline.rest().mul_f64(0.75)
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
            Pdf {
                is_refetched,
                ..extract(Format::Pdf, async move |to| file.copy_to(to).await, end).await?
            }
        }
        Err(unreadable) => unreadable.into(),
    });
    let may_pass = matches!(
        pdf.unreadable,
        Some(Unreadable::Loading | Unreadable::Late | Unreadable::File(Failure::NotStarted(_)))
    );
    if !may_pass {
        page.session.pdfs.borrow_mut().keep(document, &pdf);
    }
    Ok(pdf)
}

async fn extract(
    format: Format,
    copy: impl AsyncFnOnce(&mut Extraction) -> Result<()>,
    end: Instant,
) -> Result<Pdf> {
    let limits = Limits::default();
    let Ok(_permit) = timeout_at(end, CHILDREN.acquire()).await else {
        return Ok(Unreadable::Late.into());
    };
    let mut extraction = match own_program().and_then(|it| Extraction::start(&it, format, limits)) {
        Ok(extraction) => extraction,
        Err(failure) => return Ok(Unreadable::File(failure).into()),
    };
    match timeout_at(end, copy(&mut extraction)).await {
        Ok(copied) => copied?,
        Err(_) => return Ok(Unreadable::Late.into()),
    }
    let Text { pages, page_count, failure } =
        extraction.finish(end.saturating_duration_since(Instant::now())).await;
    let unreadable = failure.map(|failure| match failure {
        Failure::OutOfTime(time) if time < limits.time => Unreadable::Late,
        failure => Unreadable::File(failure),
    });
    Ok(Pdf { pages, page_count, unreadable, is_refetched: false })
}

/// Masks a text before it is searched or cut, which could break a secret up.
fn masked(page: &Page<'_>, text: &str) -> String {
    page.session.secrets.borrow().mask_text(text)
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
        let size = |page: &tabwire_pdf::Page| {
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
            Self::Loading | Self::Late => {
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
