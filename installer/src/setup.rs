//! `setup` and `uninstall`. Both can be repeated.

use std::path::PathBuf;

use serde::Serialize;
use tabwire_browsers::Browser;
use tabwire_files::{Draft, folder_of};

use crate::lock::{self, Lock};
use crate::{Error, Installation, Machine, Manifest, alias, files, registration};

/// What to register, and with whom. The default is our own host, with every browser found.
#[derive(Debug, Default)]
pub struct Options {
    /// Only the browser that uses this profile folder.
    pub user_data_dir: Option<PathBuf>,
    /// Only the browser with this id or name.
    pub browser: Option<String>,
    /// Another extension than ours.
    pub extension_id: Option<String>,
    /// The program that browsers start, in place of our stable copy.
    pub host: Option<PathBuf>,
}

/// What was done.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The folder to choose at Load unpacked.
    pub extension_dir: PathBuf,
    /// The program that browsers start.
    pub host: PathBuf,
    /// The browsers that now know the host.
    pub browsers: Vec<Registered>,
}

/// One browser that knows the host.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Registered {
    /// Its name.
    pub name: String,
    /// The folder that it can load the extension from.
    pub extension_dir: PathBuf,
    /// The manifests written for it.
    pub manifests: Vec<PathBuf>,
    /// On Windows, the keys under `HKCU` that name the manifest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registry_keys: Vec<String>,
}

/// Installs the host and the extension, and registers the host.
pub fn setup(
    machine: &Machine,
    installation: &Installation,
    options: &Options,
) -> Result<Report, Error> {
    let browsers = match (&options.user_data_dir, &options.browser) {
        (Some(folder), _) => vec![Browser::custom(machine.platform, files::absolute(folder)?)],
        (None, Some(name)) => named_browsers(machine, name)?,
        (None, None) => machine.found(),
    };
    let extension_id = options.extension_id.as_deref();
    let (manifest, _lock) = install_locked(installation, options)?;

    let mut registered = Vec::new();
    for browser in browsers {
        let reachable = registration::reachable(installation, &browser);
        remove_drafts(installation, &browser);
        let manifest = if browser.sandbox.is_some() {
            reachable.install()?;
            &Manifest::new(&reachable.write_confined_starter()?, extension_id)?
        } else {
            &manifest
        };
        registration::register(installation, &browser, manifest)?;
        if options.user_data_dir.is_some() {
            installation.remember_user_data_dir(&browser.data_dir)?;
        }
        registered.push(Registered {
            extension_dir: reachable.extension_dir(),
            manifests: registration::manifest_files(installation, &browser),
            registry_keys: registration::registry_keys(&browser),
            name: browser.name,
        });
    }
    Ok(Report {
        extension_dir: installation.extension_dir(),
        host: manifest.path,
        browsers: registered,
    })
}

/// Installs the host and the extension, and returns the manifest without registering it.
pub fn install(installation: &Installation, options: &Options) -> Result<Manifest, Error> {
    install_locked(installation, options).map(|(manifest, _lock)| manifest)
}

fn install_locked(
    installation: &Installation,
    options: &Options,
) -> Result<(Manifest, Lock), Error> {
    if let Some(host) = &options.host {
        which::which(files::absolute(host)?).map_err(|_| Error::NotAProgram(host.clone()))?;
    }
    let host = options.host.clone().unwrap_or_else(|| installation.host());
    let manifest = Manifest::new(&host, options.extension_id.as_deref())?;
    let lock = Lock::take(installation)?;
    installation.install().map(|()| (manifest, lock))
}

/// Undoes [`setup`], and returns the files that it removed.
pub fn uninstall(machine: &Machine, installation: &Installation) -> Result<Vec<PathBuf>, Error> {
    let lock = installation.home().exists().then(|| Lock::take(installation)).transpose()?;
    let mut removed = Vec::new();
    for browser in machine.all().chain(machine.custom(installation.home())) {
        let reachable = registration::reachable(installation, &browser);
        remove_drafts(installation, &browser);
        // A manifest that names the host of another data folder is that installation's.
        let is_foreign = |file: &PathBuf| {
            Manifest::read(file).is_some_and(|manifest| {
                manifest.path.exists() && !manifest.path.starts_with(reachable.home())
            })
        };
        if !registration::manifest_files(installation, &browser).iter().any(is_foreign) {
            removed.extend(registration::unregister(installation, &browser)?);
        }
        if browser.sandbox.is_some() {
            removed.extend(reachable.remove()?);
        }
    }
    let ledger = installation.check_ledger();
    removed.extend(alias::remove(machine, installation)?);
    removed.extend(installation.remove()?);
    if let Some(lock) = lock {
        lock.remove();
    }
    ledger.map(|()| removed)
}

/// Removes what a killed `setup` left in the folders of `browser`.
fn remove_drafts(installation: &Installation, browser: &Browser) {
    for file in registration::manifest_files(installation, browser) {
        Draft::remove_abandoned(folder_of(&file));
    }
    if browser.sandbox.is_some() {
        lock::remove_drafts(&registration::reachable(installation, browser));
    }
}

pub(crate) fn named_browsers(machine: &Machine, name: &str) -> Result<Vec<Browser>, Error> {
    let browsers = Some(machine.named(name)).filter(|browsers| !browsers.is_empty());
    browsers.ok_or_else(|| Error::UnknownBrowser { name: name.to_owned() })
}
