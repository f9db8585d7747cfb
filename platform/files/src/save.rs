//! Saving a file at a path that a person has named. What is there is replaced only if it is of the
//! same kind, and only once the new file is whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crate::numbered::with_stem_suffix;
use crate::{Access, Draft, Numbering, create_numbered, folder_of, overwrite};

const START_BYTES: u64 = 4096;
const KEPT_FROM_MODEL: &str = "it exists already, and a model replaces no file";

/// How PNG, JPEG and PDF files begin.
const CAPTURE_SIGNATURES: [&[u8]; 3] = [b"\x89PNG", b"\xff\xd8\xff", b"%PDF"];

/// What may become of a file that has a capture's name already.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existing {
    /// It stays, and nothing is saved.
    Keep,
    /// It is replaced if it is empty or of the same format.
    ReplaceSameKind,
}

/// A kind of file.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// Such as "a HAR".
    pub name: &'static str,
    /// Tells it by its first few kilobytes.
    pub starts: fn(&str) -> bool,
}

/// Whether there is something at `path` that saving would replace. It is an error if that is of
/// another kind.
pub fn is_taken(path: &Path, kind: Kind) -> io::Result<bool> {
    if path.is_dir() {
        return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder; name a file"));
    }
    if is_stream(path) || !path.exists() {
        return Ok(false);
    }
    let start = read_start(path)?;
    let start = String::from_utf8_lossy(&start);
    if start.is_empty() || (kind.starts)(start.trim_start_matches('\u{feff}')) {
        return Ok(!start.is_empty());
    }
    Err(taken(&format!(
        "it is there already, and is not {}; remove it, or name another",
        kind.name
    )))
}

/// Finds out now, and not when the work is done, that [`write()`] would fail.
pub fn check(path: &Path, kind: Kind) -> io::Result<()> {
    is_taken(path, kind)?;
    if is_stream(path) { Ok(()) } else { private_draft(&resolve(path), &[]).map(drop) }
}

/// Writes a whole file, which only its owner can read. A link to it stays a link.
pub fn write(path: &Path, kind: Kind, bytes: &[u8]) -> io::Result<()> {
    is_taken(path, kind)?;
    if is_stream(path) {
        return write_stream(path, bytes);
    }
    let path = resolve(path);
    private_draft(&path, bytes)?.replace(&path)
}

/// Saves a screenshot or a PDF, in a folder that exists. A file that it replaces keeps its permissions.
pub fn capture(path: &Path, bytes: &[u8], existing: Existing) -> io::Result<()> {
    if path.symlink_metadata().is_err() {
        return Draft::beside(path, bytes, Access::Umask)?.create_new(path);
    }
    if existing == Existing::Keep {
        return Err(taken(KEPT_FROM_MODEL));
    }
    if is_stream(path) {
        return write_stream(path, bytes);
    }
    let start = read_start(path)?;
    let is_shared =
        |signature: &&[u8]| start.starts_with(signature) && bytes.starts_with(signature);
    if !start.is_empty() && !CAPTURE_SIGNATURES.iter().any(is_shared) {
        return Err(taken("it exists already, and is a file of another kind"));
    }
    overwrite(path, bytes)
}

/// Finds out now, and not when the work is done, that no new file can be made at `path`.
pub fn check_new(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(_) => Err(taken("it exists already")),
        Err(_) => Draft::beside(path, &[], Access::Umask).map(drop),
    }
}

/// The same for [`export`], which may replace what is there.
pub fn check_export(path: &Path, existing: Existing) -> io::Result<()> {
    if path.symlink_metadata().is_err() {
        return check_new(path);
    }
    if existing == Existing::Keep {
        return Err(taken(KEPT_FROM_MODEL));
    }
    if !path.is_file() || read_start(path)?.contains(&0) {
        return Err(taken("it exists already, and is no text file"));
    }
    match path.metadata()?.permissions().readonly() {
        true => Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only")),
        false => Ok(()),
    }
}

/// Where the export of a run that broke off goes, so that it replaces no earlier one.
pub fn partial_path(path: &str) -> String {
    match Path::new(path).exists() {
        true => with_stem_suffix(Path::new(path), ".partial").display().to_string(),
        false => path.to_owned(),
    }
}

/// Saves the text that `fill` writes, in a folder that exists. A file that it replaces keeps its
/// permissions, and a link to that stays a link.
pub fn export(
    path: &Path,
    existing: Existing,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    check_export(path, existing)?;
    let old = path.metadata().ok().filter(|_| existing != Existing::Keep);
    let path = if old.is_some() { resolve(path) } else { path.to_owned() };
    let draft = Draft::new_in(folder_of(&path), "", Access::Umask)?;
    if let Some(old) = &old {
        draft.file().set_permissions(old.permissions())?;
    }
    let mut out = BufWriter::new(draft.file());
    fill(&mut out)?;
    out.into_inner()?.sync_all()?;
    if old.is_some() { draft.replace(&path) } else { draft.create_new(&path) }
}

/// Makes an empty file beside `path`: `run.old.json` for the label `old`, then `run.old-2.json`.
pub fn reserve_beside(path: &Path, label: &str) -> io::Result<PathBuf> {
    let wanted = with_stem_suffix(path, &format!(".{label}"));
    create_numbered(&wanted, Numbering::Dash, Access::Private).map(|(path, _)| path)
}

/// Copies a file that is about to be replaced, and returns where the copy is.
pub fn back_up(path: &Path) -> io::Result<PathBuf> {
    let copy = reserve_beside(path, "old")?;
    fs::copy(path, &copy).inspect_err(|_| drop(fs::remove_file(&copy)))?;
    Ok(copy)
}

/// The file that `path` leads to, whether or not it is there yet.
pub fn resolve(path: &Path) -> PathBuf {
    let target = fs::read_link(path).map_or(path.to_owned(), |link| folder_of(path).join(link));
    let in_folder = || Some(fs::canonicalize(folder_of(&target)).ok()?.join(target.file_name()?));
    fs::canonicalize(path).ok().or_else(in_folder).unwrap_or(target)
}

/// Whether a text begins like a JSON object with this key first.
pub fn has_first_key(start: &str, key: &str) -> bool {
    let inside = start.trim_start().strip_prefix('{').unwrap_or_default();
    inside.trim_start().starts_with(&format!("\"{key}\""))
}

/// A pipe or a device must stay what it is, and so must the file behind `/dev/stdout`.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    is_descriptor.iter().any(|start| path.starts_with(start))
        || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

fn write_stream(path: &Path, bytes: &[u8]) -> io::Result<()> {
    File::options().append(true).open(path)?.write_all(bytes)
}

fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?.take(START_BYTES).read_to_end(&mut start).map(|_| start)
}

fn private_draft(path: &Path, bytes: &[u8]) -> io::Result<Draft> {
    let draft = fs::create_dir_all(folder_of(path));
    let draft = draft.and_then(|()| Draft::beside(path, bytes, Access::Private));
    draft.map_err(|cause| io::Error::new(cause.kind(), format!("it cannot be written: {cause}")))
}

fn taken(message: &str) -> io::Error {
    io::Error::new(io::ErrorKind::AlreadyExists, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HAR: Kind = Kind { name: "a HAR", starts: |start| has_first_key(start, "log") };

    #[test]
    fn only_a_file_of_the_same_kind_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.har");
        for (old, is_replaced) in [("", true), ("\u{feff} {\n \"log\": 1}", true), ("notes", false)]
        {
            fs::write(&path, old).unwrap();
            assert_eq!(check(&path, HAR).is_ok(), is_replaced);
            assert_eq!(write(&path, HAR, b"new").is_ok(), is_replaced);
            assert_eq!(fs::read_to_string(&path).unwrap(), if is_replaced { "new" } else { old });
        }
        let names = [(); 2].map(|()| reserve_beside(&path, "old").unwrap());
        assert_eq!(names, ["a.old.har", "a.old-2.har"].map(|name| folder.path().join(name)));
    }

    #[test]
    fn only_the_users_command_replaces_a_capture_and_only_one_of_its_kind() {
        let (folder, new) = (tempfile::tempdir().unwrap(), b"%PDF new");
        let path = folder.path().join("a.pdf");
        for (old, existing, is_replaced) in [
            (&b"%PDF old"[..], Existing::Keep, false),
            (b"", Existing::Keep, false),
            (b"%PDF old", Existing::ReplaceSameKind, true),
            (b"", Existing::ReplaceSameKind, true),
            (b"\x89PNG old", Existing::ReplaceSameKind, false),
            (b"notes", Existing::ReplaceSameKind, false),
        ] {
            fs::write(&path, old).unwrap();
            assert_eq!(capture(&path, new, existing).is_ok(), is_replaced);
            assert_eq!(fs::read(&path).unwrap(), if is_replaced { new } else { old });
        }
        capture(&folder.path().join("b.pdf"), new, Existing::Keep).unwrap();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "a draft was left");
    }

    #[cfg(unix)]
    #[test]
    fn a_link_stays_and_hides_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (link, file) = (folder.path().join("link"), folder.path().join("file"));
        std::os::unix::fs::symlink("file", &link).unwrap();
        write(&link, HAR, b"notes").unwrap();
        assert!(write(&link, HAR, b"new").is_err() && link.is_symlink());
        assert_eq!(fs::read_to_string(file).unwrap(), "notes");
    }
}
