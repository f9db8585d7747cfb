//! Telling one browser where the host is, and taking that back.

use std::path::PathBuf;

use tabwire_browsers::{Browser, CHROME_KEY};
use tabwire_protocol::NATIVE_HOST_NAME;
use tabwire_socket::folder;

use crate::windows_registry::{Hive, default_value, set_default_value};
use crate::{Error, Installation, Manifest, files};

/// A registry key, and the manifest that it names.
pub struct Entry {
    pub key: String,
    pub manifest: PathBuf,
}

/// The installation that `browser` can reach: a Snap or a Flatpak needs a copy of its own.
pub fn reachable(installation: &Installation, browser: &Browser) -> Installation {
    let confined = browser.sandbox.as_deref().map(folder::confined_home);
    confined.map_or_else(|| installation.clone(), Installation::at)
}

/// Where the manifests for `browser` go.
pub fn manifest_files(installation: &Installation, browser: &Browser) -> Vec<PathBuf> {
    let in_registry =
        (!browser.registry_keys.is_empty()).then(|| Manifest::file_in(installation.home()));
    browser
        .manifest_dirs
        .iter()
        .map(|folder| Manifest::file_in(folder))
        .chain(in_registry)
        .collect()
}

/// The keys under `HKCU` whose default value names the manifest.
pub fn registry_keys(browser: &Browser) -> Vec<String> {
    browser.registry_keys.iter().copied().map(key_of).collect()
}

pub fn key_of(vendor: &str) -> String {
    format!(r"Software\{vendor}\NativeMessagingHosts\{NATIVE_HOST_NAME}")
}

/// What `browser` finds in the registry. It stops at the first key, even if that leads nowhere.
pub fn look_up(browser: &Browser) -> Option<Entry> {
    [Hive::User, Hive::Machine].into_iter().find_map(|hive| {
        let mut keys = registry_keys(browser).into_iter().chain([key_of(CHROME_KEY)]);
        keys.find_map(|key| Some(Entry { manifest: default_value(hive, &key)?, key }))
    })
}

pub fn register(
    installation: &Installation,
    browser: &Browser,
    manifest: &Manifest,
) -> Result<(), Error> {
    manifest_files(installation, browser).iter().try_for_each(|file| manifest.write(file))?;
    let file = Manifest::file_in(installation.home());
    registry_keys(browser).iter().try_for_each(|key| set_default_value(key, Some(&file)))
}

/// Returns the files that it removed.
pub fn unregister(installation: &Installation, browser: &Browser) -> Result<Vec<PathBuf>, Error> {
    let mut removed = Vec::new();
    for file in manifest_files(installation, browser) {
        removed.extend(files::remove(&file)?.then_some(file));
    }
    // A key that names another data folder's manifest is that installation's.
    let is_ours = |file: PathBuf| file.starts_with(installation.home()) || !file.exists();
    for key in registry_keys(browser) {
        if default_value(Hive::User, &key).is_some_and(is_ours) {
            set_default_value(&key, None)?;
        }
    }
    Ok(removed)
}
