//! One `setup` at a time for each data folder, so that it can clear away what a killed one left.

use std::fs::{self, File};
use std::path::PathBuf;

use tabwire_files::{Draft, folder_of};

use crate::error::failed;
use crate::{Error, Installation, extension};

/// Held while an installation is changed. The system releases it when its process ends.
#[derive(Debug)]
pub struct Lock {
    _file: File,
    path: PathBuf,
}

impl Lock {
    /// Waits for any other `setup`, and then removes the drafts in the data folder.
    pub fn take(installation: &Installation) -> Result<Self, Error> {
        let home = installation.home();
        let path = home.join("setup.lock");
        let file = fs::create_dir_all(home)
            .and_then(|()| File::options().write(true).create(true).truncate(false).open(&path))
            .and_then(|file| file.lock().map(|()| file))
            .map_err(failed("write", &path))?;
        remove_drafts(installation);
        Ok(Self { _file: file, path })
    }

    /// Removes the lock's own file, and the data folder if that leaves it empty.
    pub fn remove(self) {
        let Self { _file: file, path } = self;
        drop(file);
        let _ = fs::remove_file(&path).and_then(|()| fs::remove_dir(folder_of(&path)));
    }
}

pub fn remove_drafts(installation: &Installation) {
    let own = [installation.home().to_owned(), folder_of(&installation.host()).to_owned()];
    for folder in own.into_iter().chain(extension::folders(&installation.extension_dir())) {
        Draft::remove_abandoned(&folder);
    }
}
