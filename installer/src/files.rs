//! Replacing and removing files while a browser may be reading or running them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tabwire_files::{Access, Draft, Numbering, create_numbered, folder_of};

use crate::error::{Error, failed};

/// How the name of a program that was moved out of the way begins.
const RETIRED: &str = "tabwire-retired";

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Data,
    Program,
}

/// Puts `content` at `path` in one step, unless it is already there.
pub fn replace(path: &Path, content: &[u8], kind: Kind) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        if fs::read(path).is_ok_and(|present| present == content) {
            return set_mode(&fs::File::open(path)?, kind);
        }
        fs::create_dir_all(folder_of(path))?;
        let draft = Draft::beside(path, content, Access::Private)?;
        set_mode(draft.file(), kind)?;
        if !(cfg!(windows) && matches!(kind, Kind::Program) && path.exists()) {
            return draft.replace(path);
        }
        let old = retire(path, folder_of(path))?;
        draft.replace(path).inspect_err(|_| drop(fs::rename(old, path)))?;
        retired_in(folder_of(path)).for_each(|old| drop(fs::remove_file(old)));
        Ok(())
    };
    write().map_err(failed("write", path))
}

/// Removes a file, and says whether it was there.
pub fn remove(path: &Path) -> Result<bool, Error> {
    if path.symlink_metadata().is_err_and(|cause| cause.kind() != io::ErrorKind::PermissionDenied) {
        return Ok(false);
    }
    fs::remove_file(path).map(|()| true).map_err(failed("remove", path))
}

/// [`remove`] for a program and its earlier versions. On Windows, those that still run are moved to
/// the folder for temporary files.
pub fn remove_program(path: &Path) -> Result<bool, Error> {
    if !cfg!(windows) {
        return remove(path);
    }
    let temporary = env::temp_dir();
    retired_in(&temporary).for_each(|old| drop(fs::remove_file(old)));
    let remove_or_retire = |path: &Path| {
        remove(path).or_else(|refusal| retire(path, &temporary).map(|_| true).map_err(|_| refusal))
    };
    retired_in(folder_of(path)).try_for_each(|old| remove_or_retire(&old).map(drop))?;
    remove_or_retire(path)
}

/// Windows can neither replace nor delete a program that runs, but can rename it. Each gets a name
/// of its own, since the one before it may still run too.
fn retire(program: &Path, folder: &Path) -> io::Result<PathBuf> {
    let wanted = folder.join(RETIRED).with_extension("old");
    let (name, _) = create_numbered(&wanted, Numbering::Dash, Access::Private)?;
    fs::rename(program, &name).inspect_err(|_| drop(fs::remove_file(&name)))?;
    Ok(name)
}

fn retired_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    // 0.1.0 had the one name `tabwire.exe.old`.
    let is_retired = |name: &str| {
        name.starts_with(RETIRED) && name.ends_with(".old") || name == "tabwire.exe.old"
    };
    entries
        .filter(move |entry| is_retired(&entry.file_name().to_string_lossy()))
        .map(|it| it.path())
}

pub fn absolute(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).map_err(failed("find", path))
}

#[cfg(unix)]
fn set_mode(file: &fs::File, kind: Kind) -> io::Result<()> {
    let mode = match kind {
        Kind::Data => 0o644,
        Kind::Program => 0o755,
    };
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(windows)]
fn set_mode(_file: &fs::File, _kind: Kind) -> io::Result<()> {
    Ok(())
}
