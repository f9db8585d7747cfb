//! Has a child process turn a PDF or a workbook into text.

use tabwire_file_text::{Extraction, Failure, Format, Limits, Text, own_program};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::error::Result;
use crate::page::Page;

/// Each child may take its whole memory limit.
static CHILDREN: Semaphore = Semaphore::const_new(2);

/// When the work on a call's files must end, so that there is time left for the rest of the page.
pub fn time_limit(page: &Page<'_>) -> Instant {
    Instant::now() + page.deadline.rest().mul_f64(0.75)
}

pub async fn parse(
    format: Format,
    copy: impl AsyncFnOnce(&mut Extraction) -> Result<()>,
    end: Instant,
) -> Result<Text> {
    let limits = Limits::default();
    let failed = |failure| Ok(Text { failure: Some(failure), ..Text::default() });
    let Ok(_permit) = timeout_at(end, CHILDREN.acquire()).await else {
        return failed(Failure::Late);
    };
    let mut extraction = match own_program().and_then(|it| Extraction::start(&it, format, limits)) {
        Ok(extraction) => extraction,
        Err(failure) => return failed(failure),
    };
    match timeout_at(end, copy(&mut extraction)).await {
        Ok(copied) => copied?,
        Err(_) => return failed(Failure::Late),
    }
    let mut text = extraction.finish(end.saturating_duration_since(Instant::now())).await;
    if matches!(text.failure, Some(Failure::OutOfTime(time)) if time < limits.time) {
        text.failure = Some(Failure::Late);
    }
    Ok(text)
}

pub async fn parse_bytes(page: &Page<'_>, format: Format, bytes: &[u8]) -> Result<Text> {
    let copy = async |extraction: &mut Extraction| {
        extraction.write(bytes).await;
        Ok(())
    };
    parse(format, copy, time_limit(page)).await
}
