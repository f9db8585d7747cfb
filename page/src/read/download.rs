//! The text of a file that the session has downloaded.

use std::io::Read;
use std::path::{Path, PathBuf};

use tabwire_config::text::{self, TextError};
use tabwire_file_text::{Failure, Format, MAX_FILE_BYTES, Text};
use tabwire_protocol::{DownloadId, ErrorKind, RpcError};
use tokio::task::spawn_blocking;

use super::parsing::parse_bytes;
use super::{encoding, pdf};
use crate::error::{Error, Result};
use crate::line::quote;
use crate::page::Page;

const PDF_MARK: &[u8] = b"%PDF-";

/// A ZIP archive, as xlsx and ods are, and the container of xls and of encrypted workbooks.
const SPREADSHEET_MARKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// Returns the first lines of the reading, and the text. It waits for the download to end.
pub async fn read(page: &Page<'_>, id: DownloadId) -> Result<(String, String)> {
    let saved = page.session.backend.download_path(id, page.deadline.rest()).await?;
    let path = PathBuf::from(saved.ok_or_else(|| unreadable("it failed or was cancelled"))?);
    let name = quote(&path.file_name().unwrap_or_default().to_string_lossy());
    let loading = spawn_blocking(move || load(&path));
    let bytes = loading.await.map_err(unreadable)?.map_err(unreadable)?;
    // A server may call any file anything, so its content decides.
    let (text, warnings) = if bytes.starts_with(PDF_MARK) {
        pdf::text_of_file(page, &bytes).await?
    } else if SPREADSHEET_MARKS.iter().any(|mark| bytes.starts_with(mark)) {
        spreadsheet_text(page, &bytes).await?
    } else {
        plain_text(&bytes)?
    };
    let warnings = warnings.into_iter().map(|warning| format!("warning: {warning}\n"));
    let text = page.session.secrets.borrow().mask_text(&text);
    Ok((format!("file: {name}\n") + &warnings.collect::<String>(), text))
}

fn load(path: &Path) -> std::io::Result<Vec<u8>> {
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_FILE_BYTES as u64 {
        return Err(std::io::Error::other(Failure::TooLarge));
    }
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

async fn spreadsheet_text(page: &Page<'_>, bytes: &[u8]) -> Result<(String, Vec<String>)> {
    let Text { pages, failure, .. } = parse_bytes(page, Format::Spreadsheet, bytes).await?;
    let text: String = pages.into_iter().map(|run| run.text).collect();
    let warning = |cause| format!("only the start of the spreadsheet is read: {cause}");
    match failure {
        Some(cause) if text.is_empty() => Err(unreadable(cause)),
        cause => Ok((text, cause.map(warning).into_iter().collect())),
    }
}

fn plain_text(bytes: &[u8]) -> Result<(String, Vec<String>)> {
    match text::read(bytes) {
        Ok(text) => Ok((text, Vec::new())),
        Err(TextError::Encoding(_)) => encoding::guess(bytes)
            .map(|(text, warning)| (text::clean(&text), vec![warning]))
            .ok_or_else(|| {
                unreadable("it is neither text, a PDF nor a spreadsheet, or is damaged")
            }),
        Err(cause) => Err(unreadable(cause)),
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    RpcError::new(ErrorKind::File, format!("The download cannot be read: {cause}"))
        .with_hint("read takes text, PDFs and spreadsheets; downloadPath says where any file is")
        .into()
}
