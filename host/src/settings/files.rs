//! The local files that settings name.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tabwire_protocol::methods::Settings;
use tabwire_protocol::{ErrorKind, RpcError};
use tempfile::NamedTempFile;

const MAX_NAMESAKES: u32 = 10_000;

/// Runs work on files away from the thread that routes.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RpcError> + Send + 'static,
) -> Result<T, RpcError> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|cause| Err(RpcError::new(ErrorKind::File, cause.to_string())))
}

/// Finds out now, and not when the work is done, that something cannot be saved.
pub fn check_paths(settings: &Settings) -> Result<(), RpcError> {
    let files = [&settings.har_path, &settings.trace_path].map(|path| (path, true));
    let folders = [&settings.downloads_dir, &settings.recording_dir].map(|path| (path, false));
    for (path, is_file) in files.into_iter().chain(folders) {
        let Some(path) = path.as_deref().map(Path::new) else { continue };
        if !path.is_absolute() {
            let message =
                format!("A setting's path must be absolute, and {} is not", path.display());
            return Err(RpcError::invalid_params(message));
        }
        let probe = match is_file {
            true if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            true => draft_in(folder_of(path)),
            false => draft_in(path),
        };
        probe.map_err(cannot_write(path))?;
    }
    Ok(())
}

/// Writes a whole file, which only the user can read.
pub fn replace(path: &Path, text: &str) -> Result<(), RpcError> {
    let write = || {
        let mut draft = draft_in(folder_of(path))?;
        draft.write_all(text.as_bytes())?;
        draft.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(cannot_write(path))
}

/// Makes a new file, with a number in its name if that is taken.
pub fn create_beside(wanted: &Path, mut options: OpenOptions) -> Result<(PathBuf, File), RpcError> {
    fs::create_dir_all(folder_of(wanted)).map_err(cannot_write(wanted))?;
    let stem = wanted.file_stem().unwrap_or_default().display();
    let ending =
        wanted.extension().map(|ending| format!(".{}", ending.display())).unwrap_or_default();
    let numbered = (1..MAX_NAMESAKES)
        .map(|number| wanted.with_file_name(format!("{stem} ({number}){ending}")));
    for path in [wanted.to_owned()].into_iter().chain(numbered) {
        match options.write(true).create_new(true).open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            opened => return opened.map(|file| (path, file)).map_err(cannot_write(wanted)),
        }
    }
    Err(cannot_write(wanted)(io::ErrorKind::AlreadyExists.into()))
}

pub fn private() -> OpenOptions {
    #[cfg_attr(windows, expect(unused_mut))]
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

pub fn cannot_write(path: &Path) -> impl Fn(io::Error) -> RpcError {
    move |cause| RpcError::new(ErrorKind::File, format!("Cannot write {}: {cause}", path.display()))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder))
}
