//! Starts a separate browser with the extension loaded.

mod loader;
mod proxy;
mod registration;
mod settings;

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs};

use tabwire_browsers::Browser;
use tabwire_sdk::{InstanceId, connected_instances};
use tabwire_socket::folder::{self, HOME_VARIABLE, SOCKET_DIR_VARIABLE};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use self::loader::Loader;
pub use self::proxy::Proxy;
use self::registration::Registration;
pub use self::settings::Settings;
use crate::error::failed;
use crate::files::{self, Kind};
use crate::{Error, Installation, Machine, Platform, setup};

/// The variable that names the browser to launch.
const BROWSER_VARIABLE: &str = "TABWIRE_BROWSER";

const START_TIME: Duration = Duration::from_secs(40);
const CLOSE_TIME: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Keeps a browser that is only there for automation from calling home.
const QUIET_FLAGS: [&str; 6] = [
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
];

/// Windows and macOS guard the Developer mode setting, so [`seed_profile`] has no effect there.
/// This keeps an extension on that reloads itself without it.
const KEEP_UNPACKED_FLAG: &str = "--disable-features=ExtensionDisableUnsupportedDeveloper";

/// Edge may otherwise start itself again, and end the process that was started.
const NO_RELAUNCH_FLAG: &str = "--edge-skip-compat-layer-relaunch";

/// How to launch.
#[derive(Debug)]
pub struct Options {
    /// With no window. This is also the fallback where there is no display.
    pub headless: bool,
    /// The browser with this id or name, in place of the first one found.
    pub browser: Option<String>,
    /// The profile folder.
    pub user_data_dir: PathBuf,
    /// The socket folder, in place of the usual one.
    pub socket_dir: Option<PathBuf>,
    /// All else.
    pub settings: Settings,
}

/// A browser that runs until it is closed or this is dropped.
#[derive(Debug)]
pub struct Launched {
    /// Its program.
    pub program: PathBuf,
    /// Whether it has no window.
    pub is_headless: bool,
    /// The extension in it.
    pub instance: InstanceId,
    process: Child,
    loader: Loader,
    registration: Registration,
}

/// The browser that `launch` would start.
pub fn find_program(machine: &Machine, name: Option<&str>) -> Result<PathBuf, Error> {
    if let Some(name) = name {
        settings::require_chromium(name)?;
        let missing = Error::Launch(format!("--browser {name} is not installed"));
        return first_usable(machine, setup::named_browsers(machine, name)?, missing);
    }
    let chosen = env::var_os(BROWSER_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen.map_or_else(|| first_usable(machine, machine.found(), Error::NoBrowser), Ok)
}

fn first_usable(
    machine: &Machine,
    browsers: Vec<Browser>,
    mut failure: Error,
) -> Result<PathBuf, Error> {
    for browser in browsers {
        let Some(program) = browser.program else { continue };
        let is_branded =
            matches!(browser.id, "chrome" | "chrome-beta" | "chrome-dev" | "chrome-canary");
        let obstacle = if browser.sandbox.is_some() {
            "cannot read tabwire's folders"
        } else if is_branded && machine.platform == Platform::Windows {
            "ignores --load-extension"
        } else {
            return Ok(program);
        };
        failure = Error::Launch(format!(
            "{} {obstacle}. Load the extension in it by hand, as `tabwire setup` says, or set {BROWSER_VARIABLE} to Edge or Chrome for Testing",
            browser.name
        ));
    }
    Err(failure)
}

/// A command for the browser, with the flags that every launch needs.
pub fn command(program: &Path, user_data_dir: &Path) -> Command {
    let mut command = Command::new(program);
    command.arg(flag("--user-data-dir=", user_data_dir)).args(QUIET_FLAGS);
    // Chromium refuses to start as root with its sandbox on.
    #[cfg(unix)]
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.stdin(Stdio::null()).stdout(Stdio::null()).kill_on_drop(true);
    command
}

/// Turns Developer mode on in a new profile. Without it, Chrome disables an unpacked extension
/// that reloads itself after an upgrade.
pub fn seed_profile(user_data_dir: &Path) -> Result<(), Error> {
    let preferences = user_data_dir.join("Default").join("Preferences");
    if preferences.exists() {
        return Ok(());
    }
    files::replace(&preferences, br#"{"extensions":{"ui":{"developer_mode":true}}}"#, Kind::Data)
}

/// Starts the browser, and returns once its extension is connected.
pub async fn launch(
    machine: &Machine,
    installation: &Installation,
    options: Options,
) -> Result<Launched, Error> {
    let program = match &options.settings.binary {
        Some(binary) => binary.clone(),
        None => find_program(machine, options.browser.as_deref())?,
    };
    settings::require_chromium(&program.file_name().unwrap_or_default().to_string_lossy())?;
    let profile = files::absolute(&options.user_data_dir)?;
    let flags = options.settings.flags(machine, &profile)?;
    // A second start on a profile in use would only open a window in that browser.
    if is_in_use(&profile) {
        let advice = "close that browser, or choose another --user-data-dir";
        return Err(Error::Launch(format!("{} is in use; {advice}", profile.display())));
    }
    let registration = Registration::new(machine, installation, &program, &profile)?;
    seed_profile(&profile)?;

    let mut client = tabwire_sdk::Options::default();
    let mut command = command(&program, &profile);
    command.env(HOME_VARIABLE, installation.home());
    // The host runs in another working folder, so the path must be absolute.
    if let Some(folder) = folder::chosen_socket_dir(options.socket_dir.as_deref()) {
        command.env(SOCKET_DIR_VARIABLE, &folder);
        client = client.socket_dir(folder);
    }
    let has_display = machine.platform != Platform::Linux
        || ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()));
    let is_headless = options.headless || !has_display;
    command.args((machine.platform != Platform::Linux).then_some(KEEP_UNPACKED_FLAG));
    command.args((machine.platform == Platform::Windows).then_some(NO_RELAUNCH_FLAG));
    command.args(is_headless.then_some("--headless")).args(flags);

    let already_connected = connected_instances(&client).await?;
    let start = || -> io::Result<_> {
        let log = tempfile::tempfile()?;
        let loader = Loader::prepare(&mut command, &installation.extension_dir())?;
        let process = command.arg("about:blank").stderr(log.try_clone()?).spawn()?;
        drop(command);
        Ok((process, loader, log))
    };
    let (mut process, mut loader, log) = start().map_err(failed("start", &program))?;

    let connected = async {
        loader.load().await.map_err(|cause| format!("it did not load the extension ({cause})"))?;
        #[cfg(unix)]
        if let Some(login) = options.settings.proxy.and_then(|proxy| proxy.login) {
            loader
                .log_in(login)
                .await
                .map_err(|cause| format!("it takes no proxy login ({cause})"))?;
        }
        loop {
            let instances =
                connected_instances(&client).await.map_err(|cause| cause.to_string())?;
            let mut extensions = instances.into_iter().filter(|id| id.cdp_name().is_none());
            match extensions.find(|instance| !already_connected.contains(instance)) {
                Some(instance) => return Ok(instance),
                None => sleep(POLL_INTERVAL).await,
            }
        }
    };
    let outcome = tokio::select! {
        connected = timeout(START_TIME, connected) => connected.unwrap_or_else(|_| Err(Loader::NOT_CONNECTED.to_owned())),
        _ = process.wait() => Err("it exited".to_owned()),
    };
    let instance =
        outcome.map_err(|cause| Error::Launch(format!("{cause}{}", last_log_line(log))))?;
    Ok(Launched { program, is_headless, instance, process, loader, registration })
}

impl Launched {
    /// Waits until the user has closed the browser.
    pub async fn wait(&mut self) {
        let _ = self.process.wait().await;
    }

    /// Closes the browser, and waits until it has let go of its profile.
    pub async fn close(mut self) {
        if !self.loader.ask_to_close().await
            || timeout(CLOSE_TIME, self.process.wait()).await.is_err()
        {
            let _ = self.process.kill().await;
        }
        let host_has_exited = async {
            while self.registration.is_host_locked() {
                sleep(POLL_INTERVAL).await;
            }
        };
        let _ = timeout(CLOSE_TIME, host_has_exited).await;
    }
}

/// On Unix, a running browser keeps a socket in its profile that a second start talks to.
fn is_in_use(profile: &Path) -> bool {
    #[cfg(unix)]
    return fs::read_link(profile.join("SingletonSocket"))
        .and_then(std::os::unix::net::UnixStream::connect)
        .is_ok();
    #[cfg(windows)]
    return fs::exists(profile.join("lockfile")).unwrap_or_default();
}

fn flag(name: &str, path: &Path) -> std::ffi::OsString {
    let mut flag = std::ffi::OsString::from(name);
    flag.push(path);
    flag
}

fn last_log_line(mut log: fs::File) -> String {
    let mut bytes = Vec::new();
    let _ = log.rewind().and_then(|()| log.take(64 * 1024).read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    text.lines().last().map(|line| format!(". Its last words: {line}")).unwrap_or_default()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_that_cannot_take_the_extension_is_passed_over() {
        let root = tempfile::tempdir().unwrap();
        let install = |path: &str, content: &str| {
            let path = root.path().join(path);
            files::replace(&path, content.as_bytes(), Kind::Program).map(|()| path).unwrap()
        };
        let choose = |platform| {
            let mut machine = Machine::with_home(platform, root.path().to_owned());
            machine.path = Some(root.path().join("bin").into());
            first_usable(&machine, machine.found(), Error::NoBrowser).map_err(|it| it.to_string())
        };

        install("bin/chromium-browser", "#!/bin/sh\nexec /snap/bin/chromium");
        std::os::unix::fs::symlink(install("snap", ""), root.path().join("bin/chromium")).unwrap();
        assert!(choose(Platform::Linux).unwrap_err().contains("Chromium (Snap) cannot read"));
        let chrome = install("bin/google-chrome", "");
        assert_eq!(choose(Platform::Linux), Ok(chrome));

        install("AppData/Local/Google/Chrome/Application/chrome.exe", "");
        assert!(choose(Platform::Windows).unwrap_err().contains("ignores --load-extension"));
        let opera = install("AppData/Local/Programs/Opera/opera.exe", "");
        assert_eq!(choose(Platform::Windows), Ok(opera));
    }
}
