//! Screenshots and PDFs.

use std::path::Path;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::{join, join_all};
use tabwire_files::permission::{self, Process};
use tabwire_files::save::{self, Existing};
use tabwire_protocol::cdp::page::{CaptureScreenshot, PrintToPdf};
use tabwire_protocol::page::{Capture, ImageFormat, Pdf, Screenshot};
use tabwire_protocol::{ErrorKind, RpcError};

use super::framing::{Framing, MAX_SIDE};
use crate::document::Document;
use crate::error::{Error, Obstacle, Result, within};
use crate::line::UNTRUSTED_NOTE;
use crate::locate::Locator;
use crate::op;
use crate::page::Page;
use crate::session::Call;

/// How often a picture is taken again to get it under `maxBytes`.
const MAX_RETAKES: usize = 5;

#[derive(Clone, Copy)]
struct Encoding {
    format: ImageFormat,
    quality: u32,
    max_bytes: u32,
}

pub async fn screenshot(call: &Call<'_>, wanted: Screenshot) -> Result<Capture> {
    let locator = Locator::optional(&wanted.target)?;
    let full_page = wanted.full_page == Some(true);
    if full_page && locator.is_some() {
        return Err(Error::invalid("screenshot takes a target or fullPage, not both"));
    }
    let quality = within("quality", wanted.quality.map(u32::from), 80, 0..=100)?;
    within("maxSide", wanted.max_side, MAX_SIDE, 100..=MAX_SIDE)?;
    let max_bytes = within("maxBytes", wanted.max_bytes, u32::MAX, 10_000..=u32::MAX)?;
    check_path(wanted.path.as_deref())?;
    let names_jpeg = wanted
        .path
        .as_ref()
        .is_some_and(|path| [".jpg", ".jpeg"].iter().any(|end| path.to_lowercase().ends_with(end)));
    let format =
        wanted.format.unwrap_or(if names_jpeg { ImageFormat::Jpeg } else { ImageFormat::Png });
    let page = call.page().await?;
    let capture = page.reading(async || {
        let mut warnings = Vec::new();
        // Scrolling may bring more to cover, and covers may move what is to be measured.
        if let Some(locator) = &locator {
            page.ask(&page.locate(locator).await?, op::ShowWhole).await?;
        }
        let (mut marked, mut legend) = Default::default();
        let picture = page.with_secrets_covered(async || {
            let framing = Framing::of(&page, locator.as_ref(), &wanted, &mut warnings).await?;
            if framing.view().beyond_viewport {
                warnings.extend(warn_of_undrawn_frames(&page).await?);
            }
            if wanted.annotate == Some(true) {
                (marked, legend) = draw_marks(&page, full_page).await?;
            }
            take_picture(&page, framing, Encoding { format, quality, max_bytes }).await
        });
        let picture = picture.await;
        let removing = join_all(marked.iter().map(|document| page.run(document, op::RemoveMarks)));
        let locating = async {
            if wanted.describe != Some(true) && wanted.annotate != Some(true) {
                return Ok(None);
            }
            page.run_in_main(op::Location).await.map(Some)
        };
        let (_, location) = join(removing, locating).await;
        let picture = picture?;
        let caption = location?.map(|it| page.heading(&it) + UNTRUSTED_NOTE + &legend);
        Ok(Capture { full_page, caption, warnings, ..picture })
    });
    deliver(&page, capture.await?, wanted.path).await
}

/// Chrome stops drawing a cross-site frame while it is off screen.
async fn warn_of_undrawn_frames(page: &Page<'_>) -> Result<Option<String>> {
    if page.journal().children.is_empty() {
        return Ok(None);
    }
    let (documents, _) = page.run_everywhere(None, |_| op::Location).await?.partial();
    let mut refs = Vec::new();
    for (document, _) in documents {
        let is_cross_site = page.journal().children.contains_key(&document.frame);
        if let Some(outermost) = document.owners().last().filter(|_| is_cross_site)
            && page.ask(outermost, op::FrameGeometry).await?.visible.is_none()
        {
            refs.push(page.ref_of(outermost.clone()).to_string());
        }
    }
    refs.dedup();
    Ok((!refs.is_empty()).then(|| {
        let refs = refs.join(", ");
        format!(
            "off-screen frames from other sites may be blank; take a screenshot of each: {refs}"
        )
    }))
}

/// One that is too large is taken again as a JPEG, and then smaller.
async fn take_picture(
    page: &Page<'_>,
    mut framing: Framing,
    Encoding { mut format, quality, max_bytes }: Encoding,
) -> Result<Capture> {
    for _ in 0..=MAX_RETAKES {
        let command = CaptureScreenshot {
            format: format.to_string(),
            quality: (format == ImageFormat::Jpeg).then_some(quality),
            ..framing.command(page).await?
        };
        let data = page.send(command).await?.data;
        let excess = data.len() as f64 * 0.75 / f64::from(max_bytes);
        if excess <= 1.0 {
            return Ok(Capture {
                data: Some(data),
                format: format.to_string(),
                mime_type: format!("image/{format}"),
                view: Some(framing.view()),
                ..Capture::default()
            });
        }
        if format == ImageFormat::Jpeg {
            // The size falls about as the area does.
            framing.scale_down(0.9 / excess.sqrt());
        }
        format = ImageFormat::Jpeg;
    }
    Err(Error::invalid(format!("the picture does not fit in {max_bytes} bytes")))
}

/// Returns the documents that were drawn in, and a line for each ref.
async fn draw_marks(page: &Page<'_>, is_whole_page: bool) -> Result<(Vec<Rc<Document>>, String)> {
    let (found, silent) =
        page.run_everywhere(None, |_| op::Markable { is_whole_page }).await?.partial();
    let mut legend =
        silent.warning().map(|warning| format!("\nwarning: {warning}")).unwrap_or_default();
    for (document, lines) in &found {
        legend.extend(lines.iter().map(|line| format!("\n{}", page.render(document, line))));
        let marks: Vec<_> =
            lines.iter().map(|line| (line.id, page.ref_of(document.element(line.id)))).collect();
        page.run(document, op::DrawMarks { marks }).await?;
    }
    Ok((found.into_iter().map(|(document, _)| document).collect(), legend))
}

pub async fn pdf(call: &Call<'_>, wanted: Pdf) -> Result<Capture> {
    check_path(wanted.path.as_deref())?;
    let page = call.page().await?;
    let command = PrintToPdf { landscape: wanted.landscape == Some(true), print_background: true };
    let print = async || Ok(page.send(command.clone()).await?);
    let printed = page.reading(async || page.with_secrets_covered(print).await).await?;
    let capture = Capture {
        data: Some(printed.data),
        format: "pdf".to_owned(),
        mime_type: "application/pdf".to_owned(),
        full_page: true,
        ..Capture::default()
    };
    deliver(&page, capture, wanted.path).await
}

fn check_path(path: Option<&str>) -> Result<()> {
    match path {
        Some(path) if !Path::new(path).is_absolute() => {
            Err(Error::invalid("path must be absolute"))
        }
        _ => Ok(()),
    }
}

async fn deliver(page: &Page<'_>, mut capture: Capture, path: Option<String>) -> Result<Capture> {
    let bytes = capture
        .data
        .as_ref()
        .and_then(|data| BASE64_STANDARD.decode(data).ok())
        .filter(|bytes| !bytes.is_empty());
    let bytes = bytes.ok_or_else(|| Obstacle::Failed.because("Chrome drew nothing"))?;
    (capture.ok, capture.bytes) = (true, bytes.len() as u64);
    let Some(path) = path else { return Ok(capture) };
    let destination = path.clone();
    let existing = if page.is_model { Existing::Keep } else { Existing::ReplaceSameKind };
    let saving = move || save::capture(Path::new(&destination), &bytes, existing);
    let written = tokio::task::spawn_blocking(saving).await;
    written.unwrap_or_else(|cause| Err(cause.into())).map_err(|cause| {
        let hint = permission::hint(&cause, Process::Host);
        RpcError::new(ErrorKind::File, format!("Cannot write {path}: {cause}"))
            .with_hint(hint.as_deref().unwrap_or("give a new name, in a folder that exists"))
    })?;
    Ok(Capture { data: None, path: Some(path), ..capture })
}
