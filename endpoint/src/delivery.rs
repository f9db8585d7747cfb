//! Puts a finished download where a client asked for it. An extension cannot make Chrome do that.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// The original stays: the user, or another client of the session, may be waiting for it.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let folder = to.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    // Scripts watch the folder, and take a file that has its name to be whole. The two paths may
    // also be the same file.
    let mut copy = tempfile::Builder::new().suffix(".crdownload").tempfile_in(folder)?;
    let mut original = File::open(from)?;
    io::copy(&mut original, copy.as_file_mut())?;
    copy.as_file().set_permissions(original.metadata()?.permissions())?;
    copy.persist(to).map(drop).map_err(|failure| failure.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_survives_being_delivered_onto_itself() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report.csv");
        fs::write(&path, "a,b").unwrap();
        copy(&path, &path).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "a,b");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
