//! Lets a launched browser find a host, without taking the user's browsers away from theirs.
//!
//! Most browsers look in the profile's own folder. Brave, and every browser on Windows, look in one
//! place for all profiles. A host that is registered there serves the launched browser too, since
//! it takes its folders from that browser's environment.

use std::fs;
use std::path::{Path, PathBuf};

use tabwire_browsers::{Browser, CHROME_KEY};

use crate::windows_registry::{self, Hive};
use crate::{Error, Installation, Machine, Manifest, Platform, registration, setup};

/// When this is dropped, it takes back what leads to a throwaway installation.
#[derive(Debug)]
pub struct Registration {
    installation: Installation,
    is_throwaway: bool,
    files: Vec<PathBuf>,
    key: Option<String>,
}

impl Registration {
    pub fn new(
        machine: &Machine,
        installation: &Installation,
        program: &Path,
        profile: &Path,
    ) -> Result<Self, Error> {
        // With Windows's layout, `setup` would also take Chrome's registry key.
        let files_only = Machine { platform: Platform::Linux, ..machine.clone() };
        let options = setup::Options { user_data_dir: Some(profile.into()), ..Default::default() };
        let manifest =
            Manifest::new(&setup::setup(&files_only, installation, &options)?.host, None)?;
        let mut added = Self {
            installation: installation.clone(),
            is_throwaway: Installation::of_user().ok().as_ref() != Some(installation),
            files: Vec::new(),
            key: None,
        };
        if machine.platform == Platform::Windows {
            let browser = machine.all().find(|it| it.program.as_deref() == Some(program));
            let browser =
                browser.unwrap_or_else(|| Browser::custom(machine.platform, profile.to_owned()));
            added.add_key(&browser, &manifest)?;
        } else if is_brave(program) {
            let brave = machine.all().find(|browser| browser.id == "brave");
            let files = brave.iter().flat_map(|it| registration::manifest_files(installation, it));
            for file in files.filter(|file| !leads_to_a_host(file)) {
                manifest.write(&file)?;
                added.files.push(file);
            }
        }
        Ok(added)
    }

    /// Whether the throwaway host still runs on Windows, where its folder cannot be deleted then.
    pub fn is_host_locked(&self) -> bool {
        let open = || fs::File::options().write(true).open(self.installation.host());
        cfg!(windows) && self.is_throwaway && open().is_err()
    }

    fn add_key(&mut self, browser: &Browser, manifest: &Manifest) -> Result<(), Error> {
        let key = match registration::look_up(browser) {
            Some(found) if leads_to_a_host(&found.manifest) => return Ok(()),
            Some(found) => found.key,
            None => registration::key_of(CHROME_KEY),
        };
        let file = Manifest::file_in(self.installation.home());
        manifest.write(&file)?;
        windows_registry::set_default_value(self.key.insert(key), Some(&file))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if !self.is_throwaway {
            return;
        }
        // `setup` may have run meanwhile, and what it wrote stays.
        let is_ours = |path: PathBuf| path.starts_with(self.installation.home());
        for file in &self.files {
            if Manifest::read(file).is_some_and(|manifest| is_ours(manifest.path)) {
                let _ = fs::remove_file(file);
            }
        }
        if let Some(key) = &self.key
            && windows_registry::default_value(Hive::User, key).is_some_and(is_ours)
        {
            let _ = windows_registry::set_default_value(key, None);
        }
    }
}

fn leads_to_a_host(manifest: &Path) -> bool {
    Manifest::read(manifest).is_some_and(|manifest| manifest.path.is_file())
}

fn is_brave(program: &Path) -> bool {
    program.file_name().unwrap_or_default().to_string_lossy().to_lowercase().contains("brave")
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn brave_gets_a_manifest_in_its_fixed_folder_only_while_it_has_none() {
        let root = tempfile::tempdir().unwrap();
        let machine = Machine::with_home(Platform::Linux, root.path().to_owned());
        let throwaway = Installation::at(root.path().join("throwaway"));
        let profile = root.path().join("profile");
        let register =
            || Registration::new(&machine, &throwaway, Path::new("brave-browser"), &profile);
        let fixed = Manifest::file_in(&machine.data_root.join("BraveSoftware/Brave-Browser"));

        let registration = register().unwrap();
        assert_eq!(Manifest::read(&fixed).unwrap().path, throwaway.host());
        drop(registration);
        assert!(!fixed.exists());

        let users = Manifest::new(Path::new("/bin/sh"), None).unwrap();
        users.write(&fixed).unwrap();
        drop(register().unwrap());
        assert_eq!(Manifest::read(&fixed), Some(users));
    }
}
