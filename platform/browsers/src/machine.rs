//! The Chromium browsers, and where each keeps its things on each platform.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tabwire_socket::folder::FolderError;

use crate::ledger;

/// An operating system's way of laying out files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform {
    /// Linux and the BSDs.
    Linux,
    /// macOS.
    MacOs,
    /// Windows.
    Windows,
}

impl Platform {
    /// The one that this program was built for.
    pub fn current() -> Self {
        match env::consts::OS {
            "macos" => Self::MacOs,
            "windows" => Self::Windows,
            _ => Self::Linux,
        }
    }

    /// How to get a browser.
    pub fn how_to_install(self) -> &'static str {
        match self {
            Self::Linux => {
                "Install one with `sudo apt-get install chromium` or `sudo dnf install chromium`, or set TABWIRE_BROWSER to its path"
            }
            Self::MacOs => {
                "Install one with `brew install --cask google-chrome`, or set TABWIRE_BROWSER to its path"
            }
            Self::Windows => {
                "Install one with `winget install Google.Chrome`, or set TABWIRE_BROWSER to its path"
            }
        }
    }
}

/// Where to look for browsers.
#[derive(Clone, Debug)]
pub struct Machine {
    /// Whose layout to follow.
    pub platform: Platform,
    /// The user's home folder.
    pub home: PathBuf,
    /// The folder in which browsers keep their data folders.
    pub data_root: PathBuf,
    /// On Windows, the roaming counterpart of `data_root`.
    pub roaming_root: PathBuf,
    /// The search path for commands.
    pub path: Option<OsString>,
    /// The folders that hold applications, on macOS and Windows.
    pub program_dirs: Vec<PathBuf>,
}

/// One way in which a browser is installed.
#[derive(Clone, Debug)]
pub struct Browser {
    /// Such as `chrome`.
    pub id: &'static str,
    /// Its display name.
    pub name: String,
    /// What tells it from the usual installation: `Snap`, `Flatpak` or its folder.
    pub instance: Option<String>,
    /// Its profiles are here.
    pub data_dir: PathBuf,
    /// It may look for host manifests in any of these data folders.
    pub manifest_dirs: Vec<PathBuf>,
    /// On Windows it looks under these keys in `HKCU\Software` instead.
    pub registry_keys: &'static [&'static str],
    /// For a Snap or a Flatpak, the folder that it may read and write.
    pub sandbox: Option<PathBuf>,
    /// The program, if it was found.
    pub program: Option<PathBuf>,
}

struct Brand {
    id: &'static str,
    name: &'static str,
    linux: Linux,
    /// Its own data folder comes first.
    mac_dirs: &'static [&'static str],
    mac_app: &'static str,
    /// The folder that holds `User Data` and `Application`, and the program's name.
    windows: (&'static str, &'static str),
    registry_keys: &'static [&'static str],
}

struct Linux {
    dir: &'static str,
    commands: &'static [&'static str],
    flatpak: &'static str,
    /// The snap's name, and its data folder inside `~/snap/<name>`.
    snap: Option<(&'static str, &'static str)>,
}

/// The registry key that every browser falls back to.
pub const CHROME_KEY: &str = r"Google\Chrome";
const EDGE_KEY: &str = r"Microsoft\Edge";

/// In the order in which `launch` prefers them.
#[rustfmt::skip]
const BRANDS: &[Brand] = &[
    Brand { id: "chromium", name: "Chromium", mac_dirs: &["Chromium"], mac_app: "Chromium",
        linux: Linux { dir: "chromium", commands: &["chromium", "chromium-browser"], flatpak: "org.chromium.Chromium", snap: Some(("chromium", "common/chromium")) },
        windows: ("Chromium", "chrome.exe"), registry_keys: &["Chromium"] },
    Brand { id: "chrome", name: "Google Chrome", mac_dirs: &["Google/Chrome"], mac_app: "Google Chrome",
        linux: Linux { dir: "google-chrome", commands: &["google-chrome", "google-chrome-stable"], flatpak: "com.google.Chrome", snap: None },
        windows: ("Google/Chrome", "chrome.exe"), registry_keys: &[CHROME_KEY] },
    Brand { id: "chrome-beta", name: "Google Chrome Beta", mac_dirs: &["Google/Chrome Beta"], mac_app: "Google Chrome Beta",
        linux: Linux { dir: "google-chrome-beta", commands: &["google-chrome-beta"], flatpak: "", snap: None },
        windows: ("Google/Chrome Beta", "chrome.exe"), registry_keys: &[CHROME_KEY] },
    Brand { id: "chrome-dev", name: "Google Chrome Dev", mac_dirs: &["Google/Chrome Dev"], mac_app: "Google Chrome Dev",
        linux: Linux { dir: "google-chrome-unstable", commands: &["google-chrome-unstable"], flatpak: "com.google.ChromeDev", snap: None },
        windows: ("Google/Chrome Dev", "chrome.exe"), registry_keys: &[CHROME_KEY] },
    Brand { id: "chrome-canary", name: "Google Chrome Canary", mac_dirs: &["Google/Chrome Canary"], mac_app: "Google Chrome Canary",
        linux: Linux { dir: "google-chrome-canary", commands: &["google-chrome-canary"], flatpak: "", snap: None },
        windows: ("Google/Chrome SxS", "chrome.exe"), registry_keys: &[CHROME_KEY] },
    Brand { id: "chrome-for-testing", name: "Chrome for Testing", mac_dirs: &["Google/Chrome for Testing", "Google/ChromeForTesting"], mac_app: "Google Chrome for Testing",
        linux: Linux { dir: "google-chrome-for-testing", commands: &[], flatpak: "", snap: None },
        windows: ("Google/Chrome for Testing", "chrome.exe"), registry_keys: &[CHROME_KEY] },
    Brand { id: "edge", name: "Microsoft Edge", mac_dirs: &["Microsoft Edge"], mac_app: "Microsoft Edge",
        linux: Linux { dir: "microsoft-edge", commands: &["microsoft-edge", "microsoft-edge-stable"], flatpak: "com.microsoft.Edge", snap: None },
        windows: ("Microsoft/Edge", "msedge.exe"), registry_keys: &[EDGE_KEY] },
    Brand { id: "edge-beta", name: "Microsoft Edge Beta", mac_dirs: &["Microsoft Edge Beta"], mac_app: "Microsoft Edge Beta",
        linux: Linux { dir: "microsoft-edge-beta", commands: &["microsoft-edge-beta"], flatpak: "", snap: None },
        windows: ("Microsoft/Edge Beta", "msedge.exe"), registry_keys: &[EDGE_KEY] },
    Brand { id: "edge-dev", name: "Microsoft Edge Dev", mac_dirs: &["Microsoft Edge Dev"], mac_app: "Microsoft Edge Dev",
        linux: Linux { dir: "microsoft-edge-dev", commands: &["microsoft-edge-dev"], flatpak: "", snap: None },
        windows: ("Microsoft/Edge Dev", "msedge.exe"), registry_keys: &[EDGE_KEY] },
    Brand { id: "edge-canary", name: "Microsoft Edge Canary", mac_dirs: &["Microsoft Edge Canary"], mac_app: "Microsoft Edge Canary",
        linux: Linux { dir: "", commands: &[], flatpak: "", snap: None },
        windows: ("Microsoft/Edge SxS", "msedge.exe"), registry_keys: &[EDGE_KEY] },
    Brand { id: "brave", name: "Brave", mac_dirs: &["BraveSoftware/Brave-Browser", "Google/Chrome"], mac_app: "Brave Browser",
        linux: Linux { dir: "BraveSoftware/Brave-Browser", commands: &["brave-browser", "brave"], flatpak: "com.brave.Browser", snap: Some(("brave", "current/.config/BraveSoftware/Brave-Browser")) },
        windows: ("BraveSoftware/Brave-Browser", "brave.exe"), registry_keys: &[r"BraveSoftware\Brave-Browser", CHROME_KEY] },
    Brand { id: "vivaldi", name: "Vivaldi", mac_dirs: &["Vivaldi"], mac_app: "Vivaldi",
        linux: Linux { dir: "vivaldi", commands: &["vivaldi", "vivaldi-stable"], flatpak: "com.vivaldi.Vivaldi", snap: None },
        windows: ("Vivaldi", "vivaldi.exe"), registry_keys: &["Vivaldi", CHROME_KEY] },
    Brand { id: "opera", name: "Opera", mac_dirs: &["com.operasoftware.Opera", "Google/Chrome"], mac_app: "Opera",
        linux: Linux { dir: "opera", commands: &["opera"], flatpak: "com.opera.Opera", snap: None },
        windows: ("Opera Software/Opera Stable", "opera.exe"), registry_keys: &[CHROME_KEY] },
    Brand { id: "arc", name: "Arc", mac_dirs: &["Arc/User Data"], mac_app: "Arc",
        linux: Linux { dir: "", commands: &[], flatpak: "", snap: None },
        windows: ("Packages/TheBrowserCompany.Arc_ttt1ap7aakyb4/LocalCache/Local/Arc", "Arc.exe"), registry_keys: &[r"ArcBrowser\Arc"] },
];

/// The ids of all browsers.
pub fn ids() -> Vec<&'static str> {
    BRANDS.iter().map(|brand| brand.id).collect()
}

impl Machine {
    /// This machine, as its environment describes it.
    pub fn current() -> Result<Self, FolderError> {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let mut machine =
            Self::with_home(Platform::current(), dirs::home_dir().ok_or(FolderError::NoHome)?);
        machine.path = env::var_os("PATH");
        let (root, programs) = match machine.platform {
            Platform::Linux => {
                (variable("CHROME_CONFIG_HOME").or(variable("XDG_CONFIG_HOME")), vec![])
            }
            Platform::MacOs => (None, vec![Some("/Applications".into())]),
            Platform::Windows => (
                variable("LOCALAPPDATA"),
                vec![variable("ProgramFiles"), variable("ProgramFiles(x86)")],
            ),
        };
        machine.data_root = root.unwrap_or(machine.data_root);
        machine.roaming_root = variable("APPDATA").unwrap_or(machine.roaming_root);
        machine.program_dirs.extend(programs.into_iter().flatten());
        Ok(machine)
    }

    /// A machine that has nothing outside this home folder.
    pub fn with_home(platform: Platform, home: PathBuf) -> Self {
        let (data_root, programs) = match platform {
            Platform::Linux => (".config", ".local/bin"),
            Platform::MacOs => ("Library/Application Support", "Applications"),
            Platform::Windows => ("AppData/Local", "AppData/Local"),
        };
        Self {
            platform,
            data_root: home.join(data_root),
            roaming_root: home.join("AppData/Roaming"),
            program_dirs: vec![home.join(programs)],
            path: None,
            home,
        }
    }

    /// The browsers that are installed or have been used.
    pub fn found(&self) -> Vec<Browser> {
        self.all().filter(Browser::is_present).collect()
    }

    /// Those with this id or display name. If none is found, the usual installation.
    pub fn named(&self, name: &str) -> Vec<Browser> {
        let (found, absent): (Vec<_>, Vec<_>) =
            self.all().filter(|browser| browser.is_called(name)).partition(Browser::is_present);
        if found.is_empty() { absent.into_iter().take(1).collect() } else { found }
    }

    /// Those whose folders the data folder `home` has on record.
    pub fn custom(&self, home: &Path) -> Vec<Browser> {
        let folders = ledger::read(home).unwrap_or_default().into_iter();
        let folders = folders.filter(|folder| folder.try_exists().unwrap_or(true));
        folders.map(|folder| Browser::custom(self.platform, folder)).collect()
    }

    /// Every browser that could be installed.
    pub fn all(&self) -> impl Iterator<Item = Browser> {
        BRANDS.iter().flat_map(|brand| match self.platform {
            Platform::Linux => self.on_linux(brand),
            Platform::MacOs => vec![self.on_macos(brand)],
            Platform::Windows => vec![self.on_windows(brand)],
        })
    }

    fn on_linux(&self, brand: &Brand) -> Vec<Browser> {
        let Linux { dir, commands, flatpak, snap } = brand.linux;
        let confined = |kind: &str, data_dir: PathBuf, sandbox: PathBuf| Browser {
            name: format!("{} ({kind})", brand.name),
            instance: Some(kind.to_owned()),
            sandbox: Some(sandbox),
            ..Browser::new(brand, data_dir)
        };
        let (snaps, programs): (Vec<_>, Vec<_>) = commands
            .iter()
            .filter_map(|name| which::which_in(name, self.path.as_ref(), &self.home).ok())
            .partition(|program| starts_a_snap(program));
        let mut browsers = Vec::new();
        if !dir.is_empty() {
            let program = programs.into_iter().next();
            browsers.push(Browser { program, ..Browser::new(brand, self.data_root.join(dir)) });
        }
        if let Some((name, data_dir)) = snap {
            let root = self.home.join("snap").join(name);
            let browser = confined("Snap", root.join(data_dir), root.join("common"));
            // snapd makes `current` as a link on the first start, so setup must not come before it.
            let can_register = data_dir.starts_with("common") || root.join("current").exists();
            let program = snaps.into_iter().next().filter(|_| can_register);
            browsers.push(Browser { program, ..browser });
        }
        if !flatpak.is_empty() {
            let root = self.home.join(".var/app").join(flatpak);
            browsers.push(confined("Flatpak", root.join("config").join(dir), root.join("data")));
        }
        browsers
    }

    fn on_macos(&self, brand: &Brand) -> Browser {
        let manifest_dirs: Vec<_> =
            brand.mac_dirs.iter().map(|dir| self.data_root.join(dir)).collect();
        let data_dir = manifest_dirs.first().cloned().unwrap_or_default();
        let program =
            self.find_program(Path::new(&format!("{0}.app/Contents/MacOS/{0}", brand.mac_app)));
        Browser { manifest_dirs, program, ..Browser::new(brand, data_dir) }
    }

    fn on_windows(&self, brand: &Brand) -> Browser {
        let (folder, program) = brand.windows;
        let folder: PathBuf = folder.split('/').collect();
        let (program, data_dir) = if brand.id == "opera" {
            let installed = |parent: &str| self.find_program(&Path::new(parent).join(program));
            (
                installed("Programs/Opera").or_else(|| installed("Opera")),
                self.roaming_root.join(folder),
            )
        } else {
            let program = self.find_program(&folder.join("Application").join(program));
            (program, self.data_root.join(folder).join("User Data"))
        };
        Browser {
            manifest_dirs: Vec::new(),
            registry_keys: brand.registry_keys,
            program,
            ..Browser::new(brand, data_dir)
        }
    }

    fn find_program(&self, relative: &Path) -> Option<PathBuf> {
        self.program_dirs.iter().map(|folder| folder.join(relative)).find(|path| path.is_file())
    }
}

/// A snap's command is a link to `snap`. Ubuntu's `chromium-browser` is a script that runs one.
fn starts_a_snap(program: &Path) -> bool {
    const MAX_SCRIPT_BYTES: u64 = 16 * 1024;
    let is_small = program.metadata().is_ok_and(|found| found.len() <= MAX_SCRIPT_BYTES);
    fs::canonicalize(program).is_ok_and(|real| real.ends_with("snap"))
        || is_small && fs::read_to_string(program).is_ok_and(|text| text.contains("/snap/bin/"))
}

impl Browser {
    /// Whichever browser is started with this `--user-data-dir`. Windows has no manifest for one
    /// profile folder alone, so there it is registered under the key that all of them read.
    pub fn custom(platform: Platform, data_dir: PathBuf) -> Self {
        Self {
            id: "custom",
            name: data_dir.display().to_string(),
            instance: Some(data_dir.display().to_string()),
            manifest_dirs: vec![data_dir.clone()],
            registry_keys: if platform == Platform::Windows { &[CHROME_KEY] } else { &[] },
            data_dir,
            sandbox: None,
            program: None,
        }
    }

    /// Whether this is its id or its display name. Case is ignored.
    pub fn is_called(&self, name: &str) -> bool {
        self.id.eq_ignore_ascii_case(name) || self.name.eq_ignore_ascii_case(name)
    }

    fn new(brand: &Brand, data_dir: PathBuf) -> Self {
        Self {
            id: brand.id,
            name: brand.name.to_owned(),
            instance: None,
            ..Self::custom(Platform::Linux, data_dir)
        }
    }

    fn is_present(&self) -> bool {
        self.program.is_some() || self.data_dir.is_dir()
    }
}
