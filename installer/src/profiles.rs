//! Which browser profile a connected extension lives in.
//!
//! An extension is not told its profile. It stores its instance id, so the profile is the one
//! whose files hold that id.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tabwire_protocol::EXTENSION_ID;
use tabwire_sdk::InstanceId;

use crate::browsers::Browser;
use crate::setup::custom_browsers;
use crate::{Error, Installation, Machine};

/// A profile in which the extension has run.
#[derive(Debug)]
pub(crate) struct Profile {
    pub browser: Browser,
    pub directory: String,
    display_name: Option<String>,
    storage: PathBuf,
}

/// The one connected instance that `browser` and `profile` select. Case is ignored.
pub fn select(
    machine: &Machine,
    installation: &Installation,
    connected: &[InstanceId],
    browser: Option<&str>,
    profile: Option<&str>,
) -> Result<InstanceId, Error> {
    let profiles = with_extension(machine, installation);
    let located: Vec<_> =
        connected.iter().map(|id| (id, profiles.iter().find(|found| found.holds(id)))).collect();
    let is_selected = |(id, found): &&(&InstanceId, Option<&Profile>)| {
        browser.is_none_or(|name| found.is_some_and(|found| found.is_in(name)))
            && profile.is_none_or(|name| {
                id.0.eq_ignore_ascii_case(name) || found.is_some_and(|found| found.is_called(name))
            })
    };
    let selected: Vec<_> = located.iter().filter(is_selected).collect();
    if let [(id, _)] = selected[..] {
        return Ok((*id).clone());
    }
    let describe = |(id, found): &(&InstanceId, Option<&Profile>)| match found {
        Some(found) => format!("{} ({id})", found.target()),
        None => id.to_string(),
    };
    let choices: Vec<_> = located.iter().map(describe).collect();
    Err(Error::Profile(match (selected.len(), choices.is_empty()) {
        (_, true) => {
            "No browser is connected. Start your browser, or run `tabwire doctor` to see why."
                .to_owned()
        }
        (0, _) => format!(
            "--browser and --profile match none of the connected profiles: {}",
            choices.join(", ")
        ),
        _ => format!(
            "--browser and --profile match several profiles; choose one of {}",
            choices.join(", ")
        ),
    }))
}

pub(crate) fn with_extension(machine: &Machine, installation: &Installation) -> Vec<Profile> {
    let mut profiles = Vec::new();
    for browser in machine.found().into_iter().chain(custom_browsers(machine, installation)) {
        let state = fs::read(browser.data_dir.join("Local State")).unwrap_or_default();
        let state: Value = serde_json::from_slice(&state).unwrap_or_default();
        for entry in fs::read_dir(&browser.data_dir).into_iter().flatten().flatten() {
            let storage = entry.path().join("Local Extension Settings").join(EXTENSION_ID);
            let directory = entry.file_name().to_string_lossy().into_owned();
            if storage.is_dir() {
                let display_name =
                    state["profile"]["info_cache"][&directory]["name"].as_str().map(str::to_owned);
                profiles.push(Profile {
                    browser: browser.clone(),
                    directory,
                    display_name,
                    storage,
                });
            }
        }
    }
    profiles
}

impl Profile {
    fn target(&self) -> String {
        format!("{}:{}", self.browser.id, self.directory)
    }

    fn is_in(&self, browser: &str) -> bool {
        self.browser.is_called(browser) || self.target().eq_ignore_ascii_case(browser)
    }

    fn is_called(&self, name: &str) -> bool {
        let mut names = [&self.directory].into_iter().chain(&self.display_name);
        names.any(|known| known.to_lowercase() == name.to_lowercase())
    }

    fn holds(&self, instance: &InstanceId) -> bool {
        let files = fs::read_dir(&self.storage).into_iter().flatten().flatten();
        let mut contents = files.filter_map(|file| fs::read(file.path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(&instance.0))
    }
}
