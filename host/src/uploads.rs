//! Checks and reads the local files that a client wants to upload.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, Engine};
use tabwire_files::permission::{self, Process};
use tabwire_protocol::link::{FILE_PIECE_BYTES, LocalFile};
use tabwire_protocol::{ErrorKind, RpcError};

use crate::files::blocking;

const MAX_FILES: usize = 1000;
const MAX_PATH_BYTES: usize = 4096;

/// Chrome takes a missing file for an empty one, so each is tried here first.
pub async fn inspect(paths: Vec<String>) -> Result<Vec<LocalFile>, RpcError> {
    if paths.len() > MAX_FILES || paths.iter().any(|path| path.len() > MAX_PATH_BYTES) {
        let limit =
            format!("at most {MAX_FILES} files, with paths of at most {MAX_PATH_BYTES} bytes");
        return Err(RpcError::new(ErrorKind::LimitExceeded, format!("An upload takes {limit}")));
    }
    let each = |path: &String| describe(path).map_err(|cause| unusable(path, &cause));
    blocking(move || paths.iter().map(each).collect()).await
}

pub async fn read_piece(file: LocalFile, offset: u64) -> Result<String, RpcError> {
    let read = move |file: &LocalFile| {
        let mut source = File::open(&file.path)?;
        source.seek(SeekFrom::Start(offset))?;
        let mut piece = Vec::new();
        source.take(FILE_PIECE_BYTES as u64).read_to_end(&mut piece)?;
        if describe(&file.path)? != *file {
            return Err(io::Error::other("it changed during the upload"));
        }
        Ok(BASE64_STANDARD.encode(piece))
    };
    blocking(move || read(&file).map_err(|cause| unusable(&file.path, &cause))).await
}

fn describe(text: &str) -> io::Result<LocalFile> {
    let path = Path::new(text);
    if !path.is_absolute() {
        return Err(io::Error::other("the path is not absolute"));
    }
    let metadata = fs::metadata(path)?;
    if metadata.is_file() {
        File::open(path)?;
    } else if metadata.is_dir() {
        fs::read_dir(path)?;
    } else {
        return Err(io::Error::other("it is neither a file nor a folder"));
    }
    Ok(LocalFile {
        path: text.to_owned(),
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        mime_type: mime_guess::from_path(path).first_raw().unwrap_or_default().to_owned(),
        size: metadata.len(),
        modified_ms: metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
            as f64,
        is_folder: metadata.is_dir(),
    })
}

fn unusable(path: &str, cause: &io::Error) -> RpcError {
    let hint = permission::hint(cause, Process::Host);
    RpcError::new(ErrorKind::File, format!("Cannot upload {path}: {cause}"))
        .with_hint(hint.as_deref().unwrap_or("put the absolute path of a readable file in files"))
}
