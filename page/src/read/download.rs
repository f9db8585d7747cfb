//! The text of a file that the session has downloaded.

use std::io::Read;
use std::path::PathBuf;

use tabwire_config::text;
use tabwire_pdf::MAX_FILE_BYTES;
use tabwire_protocol::{DownloadId, ErrorKind, RpcError};
use tokio::task::spawn_blocking;

use super::pdf;
use crate::error::{Error, Result};
use crate::line::quote;
use crate::page::Page;

const PDF_MARK: &[u8] = b"%PDF-";

/// Returns the first lines of the reading, and the text. It waits for the download to end.
pub async fn read(page: &Page<'_>, id: DownloadId) -> Result<(String, String)> {
    let saved = page.session.backend.download_path(id, page.deadline.rest()).await?;
    let path = PathBuf::from(saved.ok_or_else(|| unreadable("it failed or was cancelled"))?);
    let name = quote(&path.file_name().unwrap_or_default().to_string_lossy());
    let loading = spawn_blocking(move || {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        std::io::Result::Ok(bytes)
    });
    let bytes = loading.await.map_err(unreadable)?.map_err(unreadable)?;
    let (text, warnings) = match bytes.starts_with(PDF_MARK) {
        true => pdf::text_of_file(page, &bytes).await?,
        false => (text::read(bytes.as_slice()).map_err(unreadable)?, Vec::new()),
    };
    let warnings = warnings.into_iter().map(|warning| format!("warning: {warning}\n"));
    Ok((format!("file: {name}\n") + &warnings.collect::<String>(), text))
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    RpcError::new(ErrorKind::File, format!("The download cannot be read: {cause}"))
        .with_hint("read takes text files and PDFs; downloadPath says where any file is")
        .into()
}
