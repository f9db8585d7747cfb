//! The local files that settings name.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use tabwire_config::save::{self, Kind, has_first_key};
use tabwire_protocol::methods::Settings;
use tabwire_protocol::{ErrorKind, RpcError};
use tempfile::NamedTempFile;

const MAX_NAMESAKES: u32 = 10_000;

pub const HAR: Kind = Kind { name: "a HAR", starts: |start| has_first_key(start, "log") };
pub const TRACE: Kind =
    Kind { name: "a trace", starts: |start| has_first_key(start, "traceEvents") };

/// Runs work on files away from the thread that routes.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RpcError> + Send + 'static,
) -> Result<T, RpcError> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|cause| Err(RpcError::new(ErrorKind::File, cause.to_string())))
}

/// Finds out now, and not when the work is done, that something cannot be saved.
pub fn check_paths(settings: &Settings) -> Result<(), RpcError> {
    if settings.har_path.is_some() && settings.har_path == settings.trace_path {
        return Err(RpcError::invalid_params("harPath and tracePath name the same file"));
    }
    let files = [(&settings.har_path, Some(HAR)), (&settings.trace_path, Some(TRACE))];
    let folders = [&settings.downloads_dir, &settings.recording_dir].map(|path| (path, None));
    for (path, kind) in files.into_iter().chain(folders) {
        let Some(path) = path.as_deref().map(Path::new) else { continue };
        if !path.is_absolute() {
            let message =
                format!("A setting's path must be absolute, and {} is not", path.display());
            return Err(RpcError::invalid_params(message));
        }
        let probe = match kind {
            Some(kind) => save::check(path, kind),
            None => draft_in(path).map(drop),
        };
        probe.map_err(cannot_write(path))?;
    }
    Ok(())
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
