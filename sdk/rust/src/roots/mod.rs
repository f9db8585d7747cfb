//! The folders in which a model may read and write local files.

mod calls;
mod keys;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs, io};

use tabwire_protocol::{ErrorKind, RpcError};
use tabwire_socket::folder;

/// The most entries that a folder may hold to be uploaded, as each is checked.
const MAX_ENTRIES: usize = 20_000;

/// Limits on local files, for a client that a model steers. Symbolic links are followed first.
///
/// Give them to [`Options::file_roots`](crate::Options::file_roots) to confine a client's calls.
#[derive(Clone, Debug)]
pub struct FileRoots {
    roots: Vec<PathBuf>,
    /// The working folder, or what is offered in its place. `None` if the roots were given.
    working: Option<Arc<Mutex<Vec<PathBuf>>>>,
    /// With what each is, for a refusal to say.
    denied: Vec<(PathBuf, &'static str)>,
    /// Where downloads that crossed a relay are, inside the data folder.
    fetched: Option<PathBuf>,
    home: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

impl FileRoots {
    /// These folders, or if there are none, the working folder and the download folder, but
    /// never the home folder. Dotfiles, key files and tabwire's own folders are off limits in any.
    pub fn new(given: &[PathBuf]) -> Result<Self, RpcError> {
        let root = |path: &PathBuf| {
            let found = fs::canonicalize(path).and_then(|path| match path.is_dir() {
                true => Ok(path),
                false => Err(io::Error::other("it is not a folder")),
            });
            found.map_err(|cause| {
                RpcError::new(
                    ErrorKind::File,
                    format!("Cannot use {} as a root: {cause}", path.display()),
                )
            })
        };
        let mut roots = given.iter().map(root).collect::<Result<Vec<_>, _>>()?;
        let home = dirs::home_dir().and_then(|home| resolve(&home).ok());
        if given.is_empty() {
            let downloads = dirs::download_dir().or_else(|| Some(home.as_ref()?.join("Downloads")));
            roots = unchosen(downloads.as_slice(), home.as_deref());
        }
        let working = given.is_empty().then(Arc::default);
        let mut limits = Self { roots, working, denied: Vec::new(), fetched: None, home };
        limits.offer(&[]);
        for sockets in folder::for_clients(None).unwrap_or_default() {
            limits = limits.denying(&sockets, "tabwire's socket folder");
        }
        Ok(folder::home().iter().fold(limits, |limits, data| limits.with_data_dir(data)))
    }

    /// Takes the folders that an MCP client works in, in place of the working folder, for all clones.
    /// Roots that were given stay as they are.
    pub fn offer(&self, folders: &[PathBuf]) {
        let Some(working) = &self.working else { return };
        let current = env::current_dir().ok();
        let folders = if folders.is_empty() { current.as_slice() } else { folders };
        *working.lock().unwrap_or_else(PoisonError::into_inner) =
            unchosen(folders, self.home.as_deref());
    }

    fn working(&self) -> Vec<PathBuf> {
        let each = self.working.iter();
        each.flat_map(|all| all.lock().unwrap_or_else(PoisonError::into_inner).clone()).collect()
    }

    /// Puts a file or folder off limits inside any root, such as the one that holds the secrets.
    #[must_use]
    pub fn deny(self, path: impl AsRef<Path>) -> Self {
        self.denying(path.as_ref(), "kept from the model")
    }

    pub(crate) fn with_data_dir(mut self, data: &Path) -> Self {
        self.fetched = resolve(&data.join("downloads")).ok();
        // It may be a link into a folder of dotfiles.
        self.denying(data, "in tabwire's own data folder")
            .denying(&data.join("config.toml"), "tabwire's own config")
    }

    fn denying(mut self, path: &Path, what: &'static str) -> Self {
        self.denied.extend(resolve(path).map(|path| (path, what)));
        self
    }

    /// The path, made absolute, if the file or all that is in the folder may be read.
    pub fn readable(&self, path: impl AsRef<Path>) -> Result<PathBuf, RpcError> {
        let whole = self.check(path.as_ref(), Access::Read)?;
        let (mut folders, mut count) = (vec![whole.clone()], 0);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                count += 1;
                if count > MAX_ENTRIES {
                    let message =
                        format!("{} holds more than {MAX_ENTRIES} entries", whole.display());
                    return Err(RpcError::new(ErrorKind::LimitExceeded, message));
                }
                folders.push(self.check(&entry.path(), Access::Read)?);
            }
        }
        Ok(whole)
    }

    /// The path, made absolute, if it may be written. It need not exist.
    pub fn writable(&self, path: impl AsRef<Path>) -> Result<PathBuf, RpcError> {
        self.check(path.as_ref(), Access::Write)
    }

    fn check(&self, path: &Path, access: Access) -> Result<PathBuf, RpcError> {
        let verb = if access == Access::Read { "read" } else { "write" };
        let refusal = |kind, reason: String| {
            RpcError::new(kind, format!("Cannot {verb} {}: {reason}", path.display()))
        };
        let unusable = |cause: io::Error| refusal(ErrorKind::File, cause.to_string());
        let blocked =
            |reason, remedy: &str| Err(refusal(ErrorKind::Blocked, reason).with_hint(remedy));
        let working = self.working();
        let absolute = std::path::absolute(path).map_err(unusable)?;
        let real = resolve(&absolute).map_err(unusable)?;
        if access == Access::Read
            && self.fetched.as_ref().is_some_and(|fetched| real.starts_with(fetched))
        {
            return Ok(absolute);
        }
        if let Some((_, what)) = self.denied.iter().find(|(denied, _)| is_within(&real, denied)) {
            return blocked(format!("it is {what}"), "no --root opens it; use another path");
        }
        let remedy = "the user can add a folder with --root DIR";
        let all = || working.iter().chain(&self.roots);
        let Some(root) = all().filter(|root| real.starts_with(root)).max() else {
            let roots: Vec<_> = all().map(|root| root.display().to_string()).collect();
            let link = if real == absolute { "is" } else { "leads" };
            return blocked(
                format!("it {link} outside the file roots, which are {}", roots.join(", ")),
                remedy,
            );
        };
        let mut below = real.iter().skip(root.iter().count());
        if below.any(|name| name.as_encoded_bytes().starts_with(b".")) || keys::is_key_file(&real) {
            let reason = "dotfiles and key files are closed under every root".to_owned();
            return blocked(reason, "the user can do this with a command of their own");
        }
        // Browser profiles live there.
        let own = self
            .home
            .as_ref()
            .and_then(|home| Some((home, real.strip_prefix(home).ok()?.iter().next()?)));
        match own.filter(|(home, _)| home.starts_with(root)).map(|(_, name)| name.to_string_lossy())
        {
            Some(name) if ["Library", "AppData"].contains(&&*name) => blocked(
                format!("a root that holds the home folder does not open its {name}"),
                remedy,
            ),
            _ => Ok(absolute),
        }
    }
}

/// The folders that may be roots though nobody named them. Programs start their servers at home or
/// in /, which no one chose as a place to work.
fn unchosen(folders: &[PathBuf], home: Option<&Path>) -> Vec<PathBuf> {
    let is_narrow = |folder: &PathBuf| {
        folder.parent().is_some() && !home.is_some_and(|home| home.starts_with(folder))
    };
    folders.iter().filter_map(|folder| resolve(folder).ok()).filter(is_narrow).collect()
}

/// Where a path really leads, even if its last parts do not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(&path);
    // This fails for a link to nothing, through which a write would make a file elsewhere.
    let mut real = fs::canonicalize(existing)?;
    for part in path.components().skip(existing.components().count()) {
        match part {
            Component::Normal(name) => real.push(name),
            _ => return Err(io::ErrorKind::NotFound.into()),
        }
    }
    Ok(real)
}

/// Some file systems ignore case, and a file that does not exist yet has no true spelling.
fn is_within(path: &Path, folder: &Path) -> bool {
    let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    lower(path).starts_with(lower(folder))
}
