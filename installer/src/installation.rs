//! tabwire's data folder: the host's stable copy, the extension, and what has been registered.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tabwire_browsers::ledger;
use tabwire_socket::folder::{self, HOME_VARIABLE, SOCKET_DIR_VARIABLE};

use crate::error::{Error, failed};
use crate::extension;
use crate::files::{self, Kind};

/// One data folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Installation {
    home: PathBuf,
}

impl Installation {
    /// The user's own.
    pub fn of_user() -> Result<Self, Error> {
        Ok(Self::at(folder::home()?))
    }

    /// The one in `home`.
    pub fn at(home: PathBuf) -> Self {
        Self { home }
    }

    /// The folder itself.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The copy of the binary that browsers start. It stays put when the original moves.
    pub fn host(&self) -> PathBuf {
        self.home.join("bin").join("tabwire").with_extension(env::consts::EXE_EXTENSION)
    }

    /// The folder to choose at Load unpacked.
    pub fn extension_dir(&self) -> PathBuf {
        self.home.join("extension")
    }

    /// The version in the manifest of the unpacked extension, if it is whole.
    pub fn extension_build(&self) -> Option<String> {
        extension::unpacked_build(&self.extension_dir())
    }

    /// Copies the running binary in as the host, and unpacks the extension.
    pub(crate) fn install(&self) -> Result<(), Error> {
        if extension::is_foreign(&self.extension_dir()) {
            return Err(Error::ForeignFolder(self.extension_dir()));
        }
        let binary = env::current_exe()
            .and_then(fs::read)
            .map_err(failed("read", Path::new("the tabwire binary")))?;
        files::replace(&self.host(), &binary, Kind::Program)?;
        extension::unpack(&self.extension_dir(), &extension::build_of(&binary))
    }

    /// Writes the script through which a Snap or Flatpak browser starts this host. It names a
    /// socket folder that can be seen from outside the sandbox.
    pub(crate) fn write_confined_starter(&self) -> Result<PathBuf, Error> {
        let quote = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
        let script = format!(
            "#!/bin/sh\n{HOME_VARIABLE}={} {SOCKET_DIR_VARIABLE}={} exec {} \"$@\"\n",
            quote(&self.home),
            quote(&folder::private_socket_dir(&self.home)),
            quote(&self.host()),
        );
        let path = self.starter();
        files::replace(&path, script.as_bytes(), Kind::Program).map(|()| path)
    }

    pub(crate) fn user_data_dirs(&self) -> BTreeSet<PathBuf> {
        ledger::read(&self.home).unwrap_or_default()
    }

    pub(crate) fn remember_user_data_dir(&self, folder: &Path) -> Result<(), Error> {
        if ledger::read(&self.home).is_err() {
            let file = ledger::file(&self.home);
            fs::rename(&file, self.damaged_ledger()).map_err(failed("replace", &file))?;
        }
        let mut user_data_dirs = self.user_data_dirs();
        user_data_dirs.retain(|known| known.try_exists().unwrap_or(true));
        user_data_dirs.insert(folder.to_owned());
        let ledger = ledger::encode(user_data_dirs);
        let ledger = ledger.map_err(|cause| failed("record", folder)(cause.into()))?;
        files::replace(&ledger::file(&self.home), &ledger, Kind::Data)
    }

    /// Removes what was installed, and returns it. The user's settings and profiles stay.
    pub(crate) fn remove(&self) -> Result<Vec<PathBuf>, Error> {
        let mut removed =
            Vec::from_iter(extension::remove(&self.extension_dir())?.then(|| self.extension_dir()));
        removed.extend(files::remove_program(&self.host())?.then(|| self.host()));
        for path in [self.starter(), ledger::file(&self.home), self.damaged_ledger()] {
            removed.extend(files::remove(&path)?.then_some(path));
        }
        // These go only if they are empty: the home may be a folder with other uses.
        let _ = fs::remove_dir(self.home.join("bin"));
        let _ = fs::remove_dir(&self.home);
        Ok(removed)
    }

    /// Fails if the record of profile folders is damaged, or has been.
    pub(crate) fn check_ledger(&self) -> Result<(), Error> {
        if self.damaged_ledger().exists() || ledger::read(&self.home).is_err() {
            return Err(Error::DamagedLedger(ledger::file(&self.home)));
        }
        Ok(())
    }

    /// A damaged ledger is kept under this name, so that `uninstall` knows of the loss.
    fn damaged_ledger(&self) -> PathBuf {
        ledger::file(&self.home).with_added_extension("damaged")
    }

    fn starter(&self) -> PathBuf {
        self.home.join("bin").join("tabwire-confined")
    }
}
