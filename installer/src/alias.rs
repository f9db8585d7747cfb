//! Open Browser Use's command names, for the scripts that call them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde::Serialize;

use crate::error::failed;
use crate::{Error, Installation, Machine, files};

const NAMES: [&str; 2] = ["obu", "open-browser-use"];
const BIN_DIR_VARIABLE: &str = "TABWIRE_BIN_DIR";
/// A script on Windows cannot pass its own name on in any other way.
const NAME_VARIABLE: &str = "TABWIRE_ALIAS";

/// One of the names.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Alias {
    /// The command.
    pub name: &'static str,
    /// Its file.
    pub path: PathBuf,
    /// False if another program already had the name, and was left as it is.
    pub is_ours: bool,
    /// Whether a shell finds it.
    pub is_on_path: bool,
}

/// Whether this process was started under one of the names.
pub fn is_in_use() -> bool {
    let program =
        PathBuf::from(env::var_os(NAME_VARIABLE).or(env::args_os().next()).unwrap_or_default());
    NAMES.iter().any(|name| program.file_stem().is_some_and(|stem| stem == *name))
}

/// Adds each name that no other command has, in that folder or anywhere on `PATH`.
pub fn add(machine: &Machine, installation: &Installation) -> Result<Vec<Alias>, Error> {
    let host = installation.host();
    let add_one = |name| {
        let on_path = || which::which_in(name, machine.path.as_ref(), &machine.home).ok();
        let path = on_path().unwrap_or_else(|| file(machine, name));
        if path.symlink_metadata().is_err() {
            let folder = path.parent().unwrap_or(&path);
            fs::create_dir_all(folder)
                .and_then(|()| link(&path, &host))
                .map_err(failed("write", &path))?;
        }
        Ok(Alias { name, is_ours: leads_to(&path, &host), is_on_path: on_path().is_some(), path })
    };
    NAMES.into_iter().map(add_one).collect()
}

/// Removes those that lead to this installation, and returns them.
pub(crate) fn remove(
    machine: &Machine,
    installation: &Installation,
) -> Result<Vec<PathBuf>, Error> {
    let paths = NAMES.into_iter().map(|name| file(machine, name));
    let ours = paths.filter(|path| leads_to(path, &installation.host()));
    ours.map(|path| files::remove(&path).map(|_| path)).collect()
}

fn file(machine: &Machine, name: &str) -> PathBuf {
    let chosen = env::var_os(BIN_DIR_VARIABLE).filter(|folder| !folder.is_empty());
    let folder = chosen.map_or_else(|| machine.home.join(".local").join("bin"), PathBuf::from);
    folder.join(name).with_extension(if cfg!(windows) { "cmd" } else { "" })
}

#[cfg(unix)]
fn link(path: &Path, host: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(host, path)
}

#[cfg(unix)]
fn leads_to(path: &Path, host: &Path) -> bool {
    fs::read_link(path).is_ok_and(|target| target == host)
}

/// A symlink would need an administrator.
#[cfg(windows)]
fn link(path: &Path, host: &Path) -> io::Result<()> {
    let text = format!("@setlocal\r\n@set {NAME_VARIABLE}=%~n0\r\n{}", script(host));
    io::Write::write_all(&mut fs::File::create_new(path)?, text.as_bytes())
}

#[cfg(windows)]
fn leads_to(path: &Path, host: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|found| found.ends_with(&script(host)))
}

#[cfg(windows)]
fn script(host: &Path) -> String {
    format!("@\"{}\" %*\r\n", host.display())
}
