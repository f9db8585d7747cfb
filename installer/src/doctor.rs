//! Tries each link from the browser to a page, and names the fix for the ones that are broken.

mod policies;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tabwire_browsers::Profile;
use tabwire_config::Config;
use tabwire_files::permission::{self, Process};
use tabwire_protocol::frame::{self, Frame};
use tabwire_protocol::link::{Hello, LINK_VERSION, ToExtension, ToHost};
use tabwire_protocol::{EXTENSION_ID, ErrorKind, InstanceId, NATIVE_HOST_NAME, VERSION, json};
use tabwire_sdk::{Browser, Client, Options, ProfileError, choose_profile, connected_instances};
use tabwire_socket::FrameReader;
use tabwire_socket::folder::{self, HOME_VARIABLE, SOCKET_DIR_VARIABLE};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::registration::Entry;
use crate::{Installation, Machine, Manifest, Platform, extension, manifest, registration};

const HOST_TIME: Duration = Duration::from_secs(5);
const RUN_SETUP: &str = "Run `tabwire setup`.";

/// The state of one link.
#[derive(Debug, Serialize)]
pub struct Check {
    /// Which link.
    pub link: &'static str,
    /// What was found.
    pub finding: String,
    /// What to do, if it is broken.
    pub fix: Option<String>,
}

struct Broken(String, String);

type Finding<T = ()> = Result<(T, String), Broken>;

#[derive(Default)]
struct Report(Vec<Check>);

impl Report {
    fn add<T>(&mut self, link: &'static str, finding: Finding<T>) -> Option<T> {
        let (found, finding, fix) = match finding {
            Ok((found, finding)) => (Some(found), finding, None),
            Err(Broken(finding, fix)) => (None, finding, Some(fix)),
        };
        self.0.push(Check { link, finding, fix });
        found
    }
}

/// Checks the links in order. Those that a broken one hides are left out.
pub async fn examine(
    machine: &Machine,
    installation: &Installation,
    client: Options,
    socket_dir: Option<&Path>,
) -> Vec<Check> {
    let mut report = Report::default();
    // A browser that `tabwire connect` serves needs nothing installed.
    if let Some((client, name)) = cdp_browser(client.clone()).await {
        let finding = format!("{name} is served by `tabwire connect`; no extension was checked");
        let fix = "Start the browser, or see what `tabwire connect` has printed.";
        let answer = client.ping().await.map_err(|error| Broken(error.to_string(), fix.into()));
        if report.add("browser", answer.map(|_| ((), finding))).is_some() {
            report.add("page", page_answers(client).await);
        }
        return report.0;
    }
    if let Some(host) = report.add("registration", registration(machine, installation)) {
        report.add("host", host_answers(&host).await);
    }
    if Config::file(installation.home()).exists() {
        report.add("config", config(installation));
    }
    let build = report.add("extension files", extension_files(installation));
    let folder = folder::for_clients(socket_dir).map(|_| ((), "private".to_owned()));
    let folder = folder.map_err(|cause| {
        Broken(cause.to_string(), "Set it for the browser and for clients alike.".into())
    });
    if report.add("socket folder", folder).is_none() {
        return report.0;
    }
    if let Some(refusal) = machine.refusal(installation.home()) {
        let fix = format!("To choose profiles by name, {}.", refusal.hint);
        report.add::<()>("profile folder", Err(Broken(refusal.problem, fix)));
    }
    let socket = socket(machine, installation, client).await;
    // A policy in one browser is no fault while another is connected.
    if socket.is_err() {
        for obstacle in policy_obstacles(machine) {
            report.add::<()>("browser policy", Err(obstacle));
        }
    }
    if let Some(client) = report.add("socket", socket)
        && report.add("extension", extension_answers(&client, build).await).is_some()
    {
        report.add("page", page_answers(client).await);
    }
    report.0
}

/// The profile that calls would go to, if `tabwire connect` serves it.
async fn cdp_browser(options: Options) -> Option<(Client, InstanceId)> {
    let chosen = choose_profile(&options).await.ok()??.profile.instance;
    chosen.cdp_name()?;
    Some((Client::connect(options).await.ok()?, chosen))
}

/// Finds the host that browsers would start.
fn registration(machine: &Machine, installation: &Installation) -> Finding<PathBuf> {
    let browsers = [machine.found(), machine.custom(installation.home())].concat();
    if browsers.is_empty() {
        return Err(Broken(
            "no browser found".into(),
            format!("{}.", machine.platform.how_to_install()),
        ));
    }
    let (mut hosts, mut names) = (Vec::new(), Vec::new());
    for browser in &browsers {
        let Some(file) = manifest_of(machine, installation, browser)? else { continue };
        let problem = match Manifest::read(&file) {
            Some(manifest) if !manifest.admits_our_extension() => {
                "does not admit tabwire's extension"
            }
            Some(manifest) if !manifest.path.is_file() => "names a host that is not there",
            Some(manifest) => {
                hosts.extend(browser.sandbox.is_none().then_some(manifest.path));
                names.push(browser.name.as_str());
                continue;
            }
            None => "is damaged",
        };
        let is_custom = installation.user_data_dirs().contains(&browser.data_dir);
        let fix = if is_custom {
            format!("Run `tabwire setup --user-data-dir {}`.", browser.name)
        } else {
            RUN_SETUP.into()
        };
        return Err(Broken(format!("the manifest {} {problem}", file.display()), fix));
    }
    if names.is_empty() {
        return Err(Broken("no browser has the host's manifest".into(), RUN_SETUP.into()));
    }
    Ok((hosts.pop().unwrap_or_else(|| installation.host()), names.join(", ")))
}

/// The manifest that `browser` would read.
fn manifest_of(
    machine: &Machine,
    installation: &Installation,
    browser: &tabwire_browsers::Browser,
) -> Result<Option<PathBuf>, Broken> {
    if machine.platform == Platform::Windows {
        let Some(Entry { key, manifest }) = registration::look_up(browser) else { return Ok(None) };
        if manifest.is_file() {
            return Ok(Some(manifest));
        }
        let problem = format!("the registry key {key} names {}, which is gone", manifest.display());
        return Err(Broken(problem, RUN_SETUP.into()));
    }
    for file in registration::manifest_files(installation, browser) {
        let Err(cause) = fs::File::open(&file) else { return Ok(Some(file)) };
        if let Some(hint) = permission::hint(&cause, Process::Command) {
            let problem = format!("cannot read {}: {cause}", file.display());
            return Err(Broken(problem, format!("First {hint}.")));
        }
    }
    Ok(None)
}

fn policy_obstacles(machine: &Machine) -> Vec<Broken> {
    let in_one = |browser: tabwire_browsers::Browser| {
        let obstacles = policies::obstacles(machine.platform, &browser);
        let fix = format!(
            "Ask your administrator to allow the host {NATIVE_HOST_NAME} and the unpacked extension {EXTENSION_ID}, or use another browser. `tabwire setup` cannot change a policy."
        );
        let problem = format!("in {}, {}", browser.name, obstacles.join("; "));
        (!obstacles.is_empty()).then_some(Broken(problem, fix))
    };
    machine.found().into_iter().filter_map(in_one).collect()
}

/// Starts the host as a browser would, in folders of its own, and plays the extension to it.
async fn host_answers(host: &Path) -> Finding {
    let greet = async {
        let scratch = tempfile::tempdir()?;
        let mut process = Command::new(host)
            .arg(manifest::origin(EXTENSION_ID))
            .envs([HOME_VARIABLE, SOCKET_DIR_VARIABLE].map(|name| (name, scratch.path().join("s"))))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let (Some(mut input), Some(output)) = (process.stdin.take(), process.stdout.take()) else {
            return Ok(None);
        };
        let hello = Hello {
            link: LINK_VERSION,
            version: VERSION.into(),
            instance_id: InstanceId("doctor".into()),
        };
        let hello = json::to_text(&[ToHost::<()>::Hello(hello)]);
        input.write_all(&frame::encode(&[hello.as_bytes()]).unwrap_or_default()).await?;
        let answer = FrameReader::new(output).next().await?;
        drop(input);
        process.wait().await?;
        let Some(Frame::Body(body)) = answer else { return Ok(None) };
        Ok::<_, std::io::Error>(serde_json::from_slice::<Vec<ToExtension<Value>>>(&body)?.pop())
    };
    let problem = match tokio::time::timeout(HOST_TIME, greet).await {
        Ok(Ok(Some(ToExtension::Welcome(welcome)))) if welcome.version == VERSION => {
            return Ok(((), format!("{} starts and answers", host.display())));
        }
        Ok(Ok(Some(ToExtension::Welcome(welcome)))) => {
            format!("is {}, and this command {VERSION}", welcome.version)
        }
        Ok(Ok(Some(ToExtension::Fatal(cause)))) => format!("stopped: {cause}"),
        Ok(Err(cause)) => format!("does not run: {cause}"),
        _ => "does not answer".to_owned(),
    };
    Err(Broken(format!("{} {problem}", host.display()), RUN_SETUP.into()))
}

fn config(installation: &Installation) -> Finding {
    match Config::load(installation.home()) {
        Ok(_) => Ok(((), Config::file(installation.home()).display().to_string())),
        Err(error) => Err(Broken(error.to_string(), "Correct the file.".into())),
    }
}

fn extension_files(installation: &Installation) -> Finding<String> {
    let folder = installation.extension_dir();
    match extension::unpacked_build(&folder) {
        Some(build) => Ok((build, folder.display().to_string())),
        None => {
            Err(Broken(format!("{} is missing or incomplete", folder.display()), RUN_SETUP.into()))
        }
    }
}

async fn socket(
    machine: &Machine,
    installation: &Installation,
    options: Options,
) -> Finding<Client> {
    let client = connect(options).await.map_err(|error| {
        let fix = match machine.profiles(installation.home()).into_iter().find(Profile::has_extension) {
            Some(profile) if installation.user_data_dirs().contains(&profile.browser.data_dir) => format!(
                "Start the browser that uses {0}, as with `tabwire launch --user-data-dir {0}`.",
                profile.browser.name
            ),
            Some(profile) => format!(
                "Start {} (profile {}). If it is running, check at chrome://extensions that Developer mode and tabwire are both on. Its popup says what is wrong, and chrome://policy what an administrator forbids.",
                profile.browser.name, profile.directory
            ),
            None if machine.refusal(installation.home()).is_some() => "Start your browser, and check at chrome://extensions that tabwire is loaded, and that it and Developer mode are on.".to_owned(),
            None => format!(
                "Start your browser, open chrome://extensions, turn on Developer mode, click Load unpacked and choose {}.",
                installation.extension_dir().display()
            ),
        };
        match error {
            tabwire_sdk::Error::NoBrowser(cause) => Broken(format!("no browser is connected: {cause}"), fix),
            tabwire_sdk::Error::Profile(_) | tabwire_sdk::Error::Config(_) => Broken(error.to_string(), "`tabwire profiles` lists the names.".into()),
            other => Broken(other.to_string(), fix),
        }
    })?;
    // The host answers an unknown method itself.
    match client.request("", json!({})).await {
        Err(error) if error.kind() != Some(ErrorKind::MethodNotFound) => {
            Err(Broken(format!("the host does not answer: {error}"), "Restart the browser.".into()))
        }
        _ => Ok((client, "the running host answers".into())),
    }
}

/// The check touches no account, so of several profiles the newest will do.
async fn connect(options: Options) -> Result<Client, tabwire_sdk::Error> {
    match Client::connect(options.clone()).await {
        Err(several @ tabwire_sdk::Error::Profile(ProfileError::Several { asked: None, .. })) => {
            let mut all = connected_instances(&options).await?.into_iter();
            let newest = all.find(|instance| instance.cdp_name().is_none()).ok_or(several)?;
            Client::connect(options.instance(newest)).await
        }
        connected => connected,
    }
}

async fn extension_answers(client: &Client, installed: Option<String>) -> Finding {
    let reload = || "Reload tabwire at chrome://extensions.".to_owned();
    let info = client.get_info().await.map_err(|error| Broken(error.to_string(), reload()))?;
    match installed.filter(|installed| *installed != info.metadata.build) {
        Some(installed) => Err(Broken(
            format!("build {} runs, but {installed} is installed", info.metadata.build),
            reload(),
        )),
        None => Ok(((), format!("{} answers", info.version))),
    }
}

async fn page_answers(client: Client) -> Finding {
    let browser = Browser::from(client);
    let sum = async { browser.new_tab().await?.evaluate("20 + 22").await }.await;
    let closed = browser.client().finalize_tabs(&[]).await;
    match sum.and_then(|sum| closed.map(|()| sum)) {
        Ok(sum) if sum == 42 => Ok(((), "a background tab opened, ran a script and closed".into())),
        Ok(sum) => {
            Err(Broken(format!("a script gave {sum} for 20 + 22"), "Restart the browser.".into()))
        }
        Err(error) if error.kind() == Some(ErrorKind::Paused) => {
            Err(Broken(error.to_string(), "Click Resume in the tabwire popup.".into()))
        }
        Err(error) => Err(Broken(
            error.to_string(),
            "See whether chrome://policy turns developer tools off.".into(),
        )),
    }
}
