//! Write, then rename: a reader sees the old content or the new, never a part.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Access, Numbering, folder_of};

const PREFIX: &str = ".tmp";
/// Tells our drafts from other programs' temporary files.
const SUFFIX: &str = ".tabwire";

/// Replaces whatever is at `path`, a link included, in one step.
pub fn write(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    Draft::beside(path, bytes, access)?.replace(path)
}

/// Replaces the content of a file that a person keeps. A link stays a link, the permissions stay,
/// and a read-only file is refused. A new file is private.
pub fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let draft = Draft::beside(&path, bytes, Access::Private)?;
    if let Ok(old) = fs::metadata(&path) {
        if old.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        draft.file().set_permissions(old.permissions())?;
    }
    draft.file().sync_all()?;
    draft.replace(&path)
}

/// A file that gets its name only once it is whole. It is deleted if it is dropped before that.
#[derive(Debug)]
pub struct Draft(NamedTempFile);

impl Draft {
    /// An empty one in `folder`, whose temporary name ends with `suffix`.
    pub fn new_in(folder: &Path, suffix: &str, access: Access) -> io::Result<Self> {
        let create = |name: &Path| access.options().write(true).create_new(true).open(name);
        tempfile::Builder::new().prefix(PREFIX).suffix(suffix).make_in(folder, create).map(Self)
    }

    /// One that holds `bytes`, in the folder of `path`.
    pub fn beside(path: &Path, bytes: &[u8], access: Access) -> io::Result<Self> {
        let draft = Self::new_in(folder_of(path), SUFFIX, access)?;
        draft.file().write_all(bytes).map(|()| draft)
    }

    /// Deletes those that a killed process made with [`Self::beside`] in `folder`. The caller sees
    /// to it that none is being written.
    pub fn remove_abandoned(folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_draft = |name: &str| name.starts_with(PREFIX) && name.ends_with(SUFFIX);
            if entry.file_name().to_str().is_some_and(is_draft) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// The open file.
    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    /// Names it `path`, in place of whatever has that name.
    pub fn replace(self, path: &Path) -> io::Result<()> {
        // It is closed first, since a program that is open for writing cannot be started.
        let mut draft = self.0.into_temp_path();
        // Unlike `persist`, this also replaces a file that a reader has open on Windows.
        fs::rename(&draft, path).map(|()| draft.disable_cleanup(true))
    }

    /// Names it `path`, unless that name is taken.
    pub fn create_new(self, path: &Path) -> io::Result<()> {
        self.0.persist_noclobber(path).map(drop).map_err(io::Error::from)
    }

    /// Names it `wanted`, with a number if that name is taken. Returns the name.
    pub fn create_numbered(self, wanted: &Path, numbering: Numbering) -> io::Result<PathBuf> {
        let mut draft = self.0;
        for path in numbering.names(wanted) {
            match draft.persist_noclobber(&path) {
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                    draft = taken.file;
                }
                named => return named.map(|_| path).map_err(io::Error::from),
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_private_write_does_not_follow_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [link, file] = ["link", "file"].map(|name| folder.path().join(name));
        fs::write(&file, "old").and_then(|()| symlink(&file, &link)).unwrap();
        write(&link, b"new", Access::Private).unwrap();
        assert_eq!((link.is_symlink(), mode(&link)), (false, 0o600));
        assert_eq!(fs::read_to_string(file).unwrap(), "old");
    }

    #[test]
    fn a_persons_file_keeps_its_link_and_its_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let [link, file] = ["link", "file"].map(|name| folder.path().join(name));
        overwrite(&file, b"old").and_then(|()| symlink(&file, &link)).unwrap();
        assert_eq!(mode(&file), 0o600);
        for (permissions, content) in [(0o640, "new"), (0o440, "refused")] {
            fs::set_permissions(&file, fs::Permissions::from_mode(permissions)).unwrap();
            assert_eq!(overwrite(&link, content.as_bytes()).is_ok(), content == "new");
            assert_eq!((link.is_symlink(), mode(&file)), (true, permissions));
            assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "a draft was left");
    }
}
