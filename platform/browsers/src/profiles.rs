//! A browser's profiles, and which of them a connected extension lives in.
//!
//! An extension is not told its profile. It stores its instance id, so the profile is the one
//! whose files hold that id.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde_json::Value;
use tabwire_files::permission::{self, Process};
use tabwire_protocol::{EXTENSION_ID, InstanceId};
use unicode_normalization::UnicodeNormalization;

use crate::{Browser, Machine};

/// One profile of one browser.
#[derive(Clone, Debug)]
pub struct Profile {
    /// Its browser.
    pub browser: Browser,
    /// Its folder's name, such as `Profile 1`.
    pub directory: String,
    /// The name that the browser shows.
    pub display_name: Option<String>,
}

/// A browser's folder that the system does not let us read, as macOS does with Chrome's.
#[derive(Debug)]
pub struct Refusal {
    /// Which folder, and what the system said.
    pub problem: String,
    /// The permission to give.
    pub hint: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; {}", self.problem, self.hint)
    }
}

impl Machine {
    /// Why [`Self::profiles`] leaves some out, if it does.
    pub fn refusal(&self, home: &Path) -> Option<Refusal> {
        self.found().into_iter().chain(self.custom(home)).find_map(|browser| {
            let state = fs::File::open(browser.data_dir.join("Local State")).map(drop);
            let cause: io::Error = fs::read_dir(&browser.data_dir).and(state).err()?;
            let hint = permission::hint(&cause, Process::Command)?;
            let folder = browser.data_dir.display();
            Some(Refusal {
                problem: format!("cannot read the profiles in {folder}: {cause}"),
                hint,
            })
        })
    }

    /// The profiles of all browsers, with those that the data folder `home` has on record.
    pub fn profiles(&self, home: &Path) -> Vec<Profile> {
        self.found().into_iter().chain(self.custom(home)).flat_map(profiles_of).collect()
    }
}

fn profiles_of(browser: Browser) -> Vec<Profile> {
    let state = read_json(&browser.data_dir.join("Local State"));
    let mut profiles = Vec::new();
    for entry in fs::read_dir(&browser.data_dir).into_iter().flatten().flatten() {
        let directory = entry.file_name().to_string_lossy().into_owned();
        let listed = state["profile"]["info_cache"][&directory]["name"].as_str().map(str::to_owned);
        let mut profile = Profile { browser: browser.clone(), directory, display_name: listed };
        // The browser lists a new profile only after some seconds.
        if profile.display_name.is_none() && profile.has_extension() {
            let preferences = read_json(&entry.path().join("Preferences"));
            profile.display_name = preferences["profile"]["name"].as_str().map(str::to_owned);
        }
        if profile.display_name.is_some() || profile.has_extension() {
            profiles.push(profile);
        }
    }
    profiles.sort_by(|a, b| a.directory.cmp(&b.directory));
    profiles
}

/// A name that was pasted may have another form of `ë`, or a no-break space.
fn folded(name: &str) -> String {
    name.nfkc().collect::<String>().to_lowercase()
}

fn read_json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}

impl Profile {
    /// Its display name, or else its folder's.
    pub fn name(&self) -> &str {
        self.display_name.as_ref().unwrap_or(&self.directory)
    }

    /// A name that no other profile has, such as `chrome:Profile 1`.
    pub fn target(&self) -> String {
        let parts =
            [Some(self.browser.id), self.browser.instance.as_deref(), Some(&self.directory)];
        parts.into_iter().flatten().collect::<Vec<_>>().join(":")
    }

    /// Whether `browser` names its browser, or the profile itself. Case is ignored.
    pub fn is_in(&self, browser: &str) -> bool {
        self.browser.is_called(browser) || self.is_target(browser)
    }

    /// Whether this is its folder, its display name or its target. Case is ignored.
    pub fn is_called(&self, name: &str) -> bool {
        let mut names = [&self.directory].into_iter().chain(&self.display_name);
        names.any(|known| folded(known) == folded(name)) || self.is_target(name)
    }

    /// Whether tabwire's extension has run in it.
    pub fn has_extension(&self) -> bool {
        self.storage().is_dir()
    }

    /// Whether this installation of the extension is the one in it.
    pub fn holds(&self, instance: &InstanceId) -> bool {
        let files = fs::read_dir(self.storage()).into_iter().flatten().flatten();
        let mut contents = files.filter_map(|file| fs::read(file.path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(&instance.0))
    }

    fn is_target(&self, name: &str) -> bool {
        let short = format!("{}:{}", self.browser.id, self.directory);
        [short, self.target()].iter().any(|target| folded(target) == folded(name))
    }

    fn storage(&self) -> PathBuf {
        let folder = self.browser.data_dir.join(&self.directory);
        folder.join("Local Extension Settings").join(EXTENSION_ID)
    }
}
