//! The folder of the user's routines.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tabwire_files::{Access, Draft, create_private_dir};

use crate::{Error, Routine};

/// With `routine_` before it, a name must fit that of an MCP tool.
const MAX_NAME_BYTES: usize = 40;

/// A folder with a `NAME.toml` for each routine.
#[derive(Clone, Debug)]
pub struct Store(PathBuf);

impl Store {
    /// `routines` in tabwire's data folder.
    pub fn of_user() -> Result<Self, Error> {
        let home =
            tabwire_socket::folder::home().map_err(|cause| Error::Invalid(cause.to_string()))?;
        Ok(Self::at(home.join("routines")))
    }

    /// Any other folder.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// The routines' names, sorted.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| Error::file(&self.0, cause))?,
        };
        let files = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let names = files.filter_map(|file| Some(file.strip_suffix(".toml")?.to_owned()));
        let mut names: Vec<_> = names.filter(|name| self.path(name).is_ok()).collect();
        names.sort();
        Ok(names)
    }

    /// All routines that have no mistake.
    pub fn usable(&self) -> Vec<Routine> {
        self.names().iter().flatten().filter_map(|name| self.load(name).ok()).collect()
    }

    /// Where the routine of this name is or would be.
    pub fn path(&self, name: &str) -> Result<PathBuf, Error> {
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
        if !is_plain || name.starts_with('-') || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            return Err(Error::Invalid(format!(
                "{name:?} is no name for a routine: use up to {MAX_NAME_BYTES} of a-z, 0-9, - and _"
            )));
        }
        Ok(self.0.join(format!("{name}.toml")))
    }

    /// Where the routine of this name is, if there is one.
    pub fn existing(&self, name: &str) -> Result<PathBuf, Error> {
        let missing = || format!("There is no routine {name}; `tabwire routine list` names them.");
        Some(self.path(name)?).filter(|path| path.exists()).ok_or_else(|| Error::Invalid(missing()))
    }

    /// Where a new routine of this name will be, unless the name is taken.
    pub fn vacant(&self, name: &str) -> Result<PathBuf, Error> {
        let taken =
            || format!("There is a routine {name} already; choose another name, or remove it.");
        Some(self.path(name)?).filter(|path| !path.exists()).ok_or_else(|| Error::Invalid(taken()))
    }

    /// Reads and checks a routine.
    pub fn load(&self, name: &str) -> Result<Routine, Error> {
        Routine::read_file(&self.existing(name)?)
    }

    /// Saves a new routine. It replaces none.
    pub fn save(&self, routine: &Routine) -> Result<PathBuf, Error> {
        let path = self.vacant(&routine.name)?;
        let saving = || {
            create_private_dir(&self.0)?;
            Draft::beside(&path, routine.to_toml().as_bytes(), Access::Private)?.create_new(&path)
        };
        saving().map_err(|cause| Error::file(&path, cause))?;
        Ok(path)
    }

    /// Deletes a routine. Its journal stays, so that one of the same name sends no row twice.
    pub fn remove(&self, name: &str) -> Result<(), Error> {
        let path = self.existing(name)?;
        fs::remove_file(&path).map_err(|cause| Error::file(&path, cause))
    }

    /// The record of the rows that a routine has been run for.
    pub fn journal(&self, routine: &Routine) -> PathBuf {
        self.0.join("journals").join(format!("{}.jsonl", routine.name))
    }

    /// Where the pictures of failed runs go.
    pub fn pictures(&self) -> PathBuf {
        self.0.join("pictures")
    }
}

impl Routine {
    /// Reads and checks a routine's file, wherever that is.
    pub fn read_file(path: &Path) -> Result<Self, Error> {
        let text =
            tabwire_config::text::read_file(path).map_err(|cause| Error::file(path, cause))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::parse(&name, &text).map_err(|cause| Error::file(path, cause))
    }
}
