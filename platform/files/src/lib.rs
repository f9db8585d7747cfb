//! Writes, names, moves and rotates files. It must not know what is in them.

mod draft;
pub mod log;
mod numbered;
pub mod permission;
pub mod save;

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

pub use self::draft::{Draft, overwrite, write};
pub use self::numbered::{Numbering, create_numbered};

/// Who may read a new file. On Windows its folder decides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// Only its owner.
    Private,
    /// Whoever the umask allows.
    Umask,
}

impl Access {
    /// Options that create a file with this access.
    pub fn options(self) -> OpenOptions {
        #[cfg_attr(windows, expect(unused_mut))]
        let mut options = File::options();
        #[cfg(unix)]
        if self == Self::Private {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        options
    }
}

/// Makes a folder, and any above it, that only its owner can enter.
pub fn create_private_dir(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Moves a file, also to another file system. It replaces `to`.
pub fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).or_else(|_| fs::copy(from, to).map(|_| drop(fs::remove_file(from))))
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}
