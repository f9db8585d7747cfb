//! Telling one browser where the host is, and taking that back.

use std::path::{Path, PathBuf};

use tabwire_browsers::Browser;
use tabwire_protocol::NATIVE_HOST_NAME;
use tabwire_socket::folder;

use crate::{Error, Installation, Manifest, files};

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
    let key = |vendor| format!(r"Software\{vendor}\NativeMessagingHosts\{NATIVE_HOST_NAME}");
    browser.registry_keys.iter().map(key).collect()
}

pub fn register(
    installation: &Installation,
    browser: &Browser,
    manifest: &Manifest,
) -> Result<(), Error> {
    manifest_files(installation, browser).iter().try_for_each(|file| manifest.write(file))?;
    let file = Manifest::file_in(installation.home());
    registry_keys(browser).iter().try_for_each(|key| set_key(key, Some(&file)))
}

/// Returns the files that it removed.
pub fn unregister(installation: &Installation, browser: &Browser) -> Result<Vec<PathBuf>, Error> {
    let mut removed = Vec::new();
    for file in manifest_files(installation, browser) {
        removed.extend(files::remove(&file)?.then_some(file));
    }
    registry_keys(browser).iter().try_for_each(|key| set_key(key, None)).map(|()| removed)
}

#[cfg(windows)]
fn set_key(key: &str, manifest: Option<&Path>) -> Result<(), Error> {
    let user = winreg::RegKey::predef(winreg::enums::HKEY_CURRENT_USER);
    match manifest {
        Some(file) => {
            user.create_subkey(key).and_then(|(key, _)| key.set_value("", &file.as_os_str()))
        }
        None if user.open_subkey(key).is_ok() => user.delete_subkey(key),
        None => Ok(()),
    }
    .map_err(crate::error::failed("change the registry key", Path::new(key)))
}

#[cfg(not(windows))]
fn set_key(_key: &str, _manifest: Option<&Path>) -> Result<(), Error> {
    Ok(())
}
