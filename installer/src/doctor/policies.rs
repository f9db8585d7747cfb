//! An administrator's browser policies that keep tabwire from working. Those that come from a
//! cloud console are not in these places, and only `chrome://policy` shows them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use jsonc_parser::cst::CstRootNode;
use serde_json::{Map, Value};
use tabwire_browsers::Browser;
use tabwire_protocol::{EXTENSION_ID, NATIVE_HOST_NAME};

use crate::Platform;
use crate::windows_registry::{self, Hive};

/// By the start of a browser's id: its key under `Software\Policies`, its folder under `/etc`,
/// and its preference domain on macOS.
const PLACES: [(&str, &str, &str, &str); 4] = [
    ("chromium", "Chromium", "chromium", "org.chromium.Chromium"),
    ("chrome", r"Google\Chrome", "opt/chrome", "com.google.Chrome"),
    ("edge", r"Microsoft\Edge", "opt/edge", "com.microsoft.Edge"),
    ("brave", r"BraveSoftware\Brave", "brave", "com.brave.Browser"),
];

/// Each policy that is in the way in `browser`, with its effect.
pub fn obstacles(platform: Platform, browser: &Browser) -> Vec<&'static str> {
    let Some((_, key, folder, domain)) = PLACES.iter().find(|it| browser.id.starts_with(it.0))
    else {
        return Vec::new();
    };
    let policies = match platform {
        Platform::Windows => {
            let key = format!(r"Software\Policies\{key}");
            let hives = [Hive::Machine, Hive::User];
            return judge(|name| {
                hives.iter().find_map(|hive| windows_registry::read(*hive, &key, name))
            });
        }
        Platform::Linux => in_folder(&Path::new("/etc").join(folder).join("policies/managed")),
        Platform::MacOs => managed_preferences(domain),
    };
    judge(|name| policies.get(name).cloned())
}

fn judge(policy: impl Fn(&str) -> Option<Value>) -> Vec<&'static str> {
    // The registry has numbers for booleans.
    let is = |name: &str, wanted: u64| {
        policy(name).and_then(|it| it.as_u64().or(it.as_bool().map(u64::from))) == Some(wanted)
    };
    let lists = |name: &str, entry: &str| {
        policy(name).is_some_and(|it| it.as_array().is_some_and(|all| all.contains(&entry.into())))
    };
    let blocks = |list: &str, entry: &str, exceptions: &str| {
        (lists(list, "*") || lists(list, entry)) && !lists(exceptions, entry)
    };
    let verdicts = [
        (
            is("NativeMessagingUserLevelHosts", 0),
            "NativeMessagingUserLevelHosts forbids a host that a user has registered",
        ),
        (
            blocks("NativeMessagingBlocklist", NATIVE_HOST_NAME, "NativeMessagingAllowlist"),
            "NativeMessagingBlocklist blocks the host",
        ),
        (
            // `*` turns Load unpacked off, whatever the allow list says.
            lists("ExtensionInstallBlocklist", "*")
                || blocks("ExtensionInstallBlocklist", EXTENSION_ID, "ExtensionInstallAllowlist"),
            "ExtensionInstallBlocklist blocks the extension",
        ),
        (
            is("ExtensionDeveloperModeSettings", 1),
            "ExtensionDeveloperModeSettings forbids Developer mode",
        ),
        (is("DeveloperToolsAvailability", 2), "DeveloperToolsAvailability forbids the debugger"),
    ];
    verdicts.into_iter().filter_map(|(holds, effect)| holds.then_some(effect)).collect()
}

/// Of two files that set a policy, the one with the later name wins.
fn in_folder(folder: &Path) -> Map<String, Value> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.sort();
    let parse = |file: PathBuf| -> Option<Map<String, Value>> {
        let text = fs::read_to_string(file).ok()?;
        let text = text.trim_start_matches('\u{feff}');
        let root = CstRootNode::parse(text, &Default::default()).ok()?;
        serde_json::from_value(root.to_serde_value()?).ok()
    };
    files.into_iter().filter_map(parse).flatten().collect()
}

fn managed_preferences(domain: &str) -> Map<String, Value> {
    let root = Path::new("/Library/Managed Preferences");
    let parse = |folder: PathBuf| -> Option<Map<String, Value>> {
        let mut plutil = Command::new("/usr/bin/plutil");
        plutil.args(["-convert", "json", "-o", "-"]).arg(folder.join(format!("{domain}.plist")));
        serde_json::from_slice(&plutil.output().ok()?.stdout).ok()
    };
    let folders = [root.to_owned(), root.join(env::var_os("USER").unwrap_or_default())];
    folders.into_iter().filter_map(parse).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_policy_that_is_in_the_way_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let blocked = "\u{feff}// IT\r\n{\"NativeMessagingBlocklist\": [\"*\"],}";
        fs::write(folder.path().join("a.json"), blocked).unwrap();
        let allowed = r#""NativeMessagingAllowlist": ["dev.tabwire.host"]"#;
        for (more, expected) in [
            (String::new(), "NativeMessagingBlocklist"),
            (format!(r#"{allowed}, "DeveloperToolsAvailability": 1"#), ""),
            (
                format!(r#"{allowed}, "NativeMessagingUserLevelHosts": false"#),
                "NativeMessagingUserLevelHosts",
            ),
            (
                r#""NativeMessagingBlocklist": [], "ExtensionDeveloperModeSettings": 1"#.into(),
                "ExtensionDeveloperModeSettings",
            ),
        ] {
            fs::write(folder.path().join("b.json"), format!("{{{more}}}")).unwrap();
            let policies = in_folder(folder.path());
            let found = judge(|name| policies.get(name).cloned());
            let names: String = found.iter().filter_map(|it| it.split(' ').next()).collect();
            assert_eq!(names, expected);
        }
    }
}
