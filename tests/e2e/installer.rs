//! `setup`, `uninstall`, `launch`, `doctor` and `demo`, in fake homes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tabwire_installer::{Installation, Machine, Platform, setup};
use tabwire_protocol::EXTENSION_ID;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::prelude::*;

const MANIFEST: &str = "NativeMessagingHosts/dev.tabwire.host.json";

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[tokio::test]
async fn setup_registers_every_linux_browser_and_uninstall_undoes_it() {
    let home = Home::default();
    let native = [
        ".config/google-chrome",
        ".config/BraveSoftware/Brave-Browser",
        ".config/microsoft-edge-beta",
    ];
    let confined =
        ["snap/chromium/common/chromium", ".var/app/com.google.Chrome/config/google-chrome"];
    for folder in native.iter().chain(&confined) {
        home.write(&format!("{folder}/NativeMessagingHosts/other.json"), "{}");
    }
    let settings = home.write("data/config.toml", "# the user's");
    let first = home.tabwire(&["setup"]).await.ok();
    assert!(
        first.contains("Load unpacked")
            && first.contains(home.path("data/extension").to_str().unwrap())
    );
    assert_eq!(home.tabwire(&["setup", "--no-open"]).await.ok(), first);
    assert!(!home.path(".config/vivaldi").exists());

    let printed = home.tabwire(&["manifest"]).await.json();
    assert_eq!(printed["allowed_origins"], json!([format!("chrome-extension://{EXTENSION_ID}/")]));
    assert_eq!(
        (&printed["type"], &printed["path"]),
        (&json!("stdio"), &json!(home.path("data/bin/tabwire")))
    );
    for folder in native {
        assert_eq!(read_json(home.path(folder).join(MANIFEST)), printed);
    }

    // A confined browser starts its own copy, and a client outside finds that copy's socket.
    let mut starters = Vec::new();
    for (folder, sandbox) in
        confined.iter().zip(["snap/chromium/common", ".var/app/com.google.Chrome/data"])
    {
        let starter =
            PathBuf::from(read_json(home.path(folder).join(MANIFEST))["path"].as_str().unwrap());
        assert!(
            starter.starts_with(home.path(sandbox))
                && home.path(sandbox).join("tabwire/extension/manifest.json").exists()
        );
        let mut host = home
            .command(&starter)
            .arg("chrome-extension://x/")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        until("it listens in the sandbox", async || {
            home.path(sandbox).join("tabwire/run/active.json").exists()
        })
        .await;
        assert!(host.wait().await.unwrap().success());
        starters.push(starter);
    }

    home.tabwire(&["setup", "--user-data-dir", "custom"]).await.ok();
    home.tabwire(&["uninstall"]).await.ok();
    for folder in native.iter().chain(&confined) {
        assert_eq!(
            fs::read_dir(home.path(folder).join("NativeMessagingHosts")).unwrap().count(),
            1
        );
    }
    starters.extend(["data/bin", "data/extension"].map(|path| home.path(path)));
    assert!(
        !starters.iter().any(|path| path.exists())
            && !home.path("custom").join(MANIFEST).exists()
            && settings.exists()
    );
    home.tabwire(&["uninstall"]).await.ok();
}

#[tokio::test]
async fn one_profile_or_one_browser_can_be_chosen() {
    let home = Home::default();
    let report = home.tabwire(&["setup", "--user-data-dir", "my profile", "--json"]).await.json();
    assert_eq!(report["extensionDir"], json!(home.path("data/extension")));
    assert!(home.path("my profile").join(MANIFEST).exists() && !home.path(".config").exists());

    let written = home.tabwire(&["install-manifest", "--browser", "Chrome-Beta"]).await.ok();
    assert_eq!(Path::new(written.trim()), home.path(".config/google-chrome-beta").join(MANIFEST));
    let id = "a".repeat(32);
    home.tabwire(&["install-manifest", "--output", "m.json", "--extension-id", &id]).await.ok();
    assert_eq!(
        read_json(home.path("m.json"))["allowed_origins"][0],
        format!("chrome-extension://{id}/")
    );
    assert!(
        home.tabwire(&["setup", "--browser", "firefox"]).await.stderr.contains("chromium, chrome")
    );
    home.write("notes.txt", "notes");
    assert!(home.tabwire(&["setup", "--path", "notes.txt"]).await.stderr.contains("not a program"));
    home.tabwire(&["install-manifest", "--output", "m.json", "--path", "/bin/sh"]).await.ok();
    assert_eq!(read_json(home.path("m.json"))["path"], "/bin/sh");
    // The stable copy can set itself up again while it runs.
    Run::of(home.command(home.path("data/bin/tabwire")).args(["setup", "--browser", "chrome"]))
        .await
        .ok();
}

#[test]
fn macos_and_windows_layouts_are_followed() {
    let set_up = |platform, present: &[&str]| {
        let home = Home::default();
        present.iter().for_each(|path| drop(home.write(path, "")));
        let options = setup::Options::default();
        let report = setup::setup(
            &Machine::with_home(platform, home.path("")),
            &Installation::at(home.path("data")),
            &options,
        )
        .unwrap();
        let relative = |path: &PathBuf| {
            assert!(path.exists());
            path.strip_prefix(home.path("")).unwrap().display().to_string()
        };
        let places = |browser: setup::Registered| {
            (
                browser.name,
                browser
                    .manifests
                    .iter()
                    .map(relative)
                    .chain(browser.registry_keys)
                    .collect::<Vec<_>>(),
            )
        };
        json!(report.browsers.into_iter().map(places).collect::<Vec<_>>())
    };
    let mac = |folder| format!("Library/Application Support/{folder}/{MANIFEST}");
    let present = [
        "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "Library/Application Support/BraveSoftware/Brave-Browser/Local State",
    ];
    let expected = json!([
        ["Google Chrome", [mac("Google/Chrome")]],
        ["Brave", [mac("BraveSoftware/Brave-Browser"), mac("Google/Chrome")]]
    ]);
    assert_eq!(set_up(Platform::MacOs, &present), expected);

    let key = |vendor| format!(r"Software\{vendor}\NativeMessagingHosts\dev.tabwire.host");
    let file = format!("data/{MANIFEST}");
    let present = [
        "AppData/Local/Google/Chrome/Application/chrome.exe",
        "AppData/Local/Microsoft/Edge/User Data/Local State",
    ];
    let expected = json!([
        ["Google Chrome", [file, key(r"Google\Chrome")]],
        ["Microsoft Edge", [file, key(r"Microsoft\Edge")]]
    ]);
    assert_eq!(set_up(Platform::Windows, &present), expected);
}

#[tokio::test]
async fn doctor_names_the_broken_link_until_a_launched_browser_mends_the_last() {
    let home = Home::default();
    let first_broken = async || {
        let run = home.tabwire(&["doctor", "--json"]).await;
        assert_eq!(run.code, 1, "{run:?}");
        let checks: Vec<Value> = serde_json::from_str(&run.stdout).unwrap();
        let broken = checks.iter().find(|check| check["fix"].is_string()).unwrap();
        format!("{}: {}", broken["link"].as_str().unwrap(), broken["fix"].as_str().unwrap())
    };
    assert_eq!(first_broken().await, "registration: Run `tabwire setup`.");
    home.tabwire(&["setup"]).await.ok();
    assert!(
        first_broken().await.starts_with("socket: Start your browser, open chrome://extensions")
    );
    let config = home.write("data/config.toml", "[policy]\nblock = 7");
    assert!(first_broken().await.starts_with("config: "));
    fs::remove_file(config).unwrap();
    std::os::unix::fs::symlink(home.path("data"), home.socket_dir()).unwrap();
    assert!(first_broken().await.starts_with("socket folder: "));
    fs::remove_file(home.socket_dir()).unwrap();
    fs::remove_file(home.path("data/extension/tabwire_bg.wasm")).unwrap();
    assert_eq!(first_broken().await, "extension files: Run `tabwire setup`.");
    home.write("data/bin/tabwire", "#!/bin/sh\n");
    assert_eq!(first_broken().await, "host: Run `tabwire setup`.");

    let mut launch = home
        .command(Home::binary())
        .args(["launch", "--headless", "--socket-dir", "run"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(launch.stdout.take().unwrap()).lines();
    assert!(lines.next_line().await.unwrap().unwrap().contains("tabwire is connected"));
    assert!(home.tabwire(&["doctor"]).await.ok().contains("a background tab opened"));
    assert!(home.tabwire(&["launch", "--headless"]).await.stderr.contains("is in use"));
    signal(launch.id().unwrap(), rustix::process::Signal::INT);
    assert!(launch.wait().await.unwrap().success());
    assert!(first_broken().await.contains("tabwire launch --user-data-dir"));
}

#[tokio::test]
async fn the_demo_launches_a_throwaway_browser_and_leaves_nothing() {
    let home = Home::default();
    let display = Display::start(&home).await;
    // The archive's test runs it headless.
    let steps =
        Run::of(home.command(Home::binary()).arg("demo").env("DISPLAY", &display.name)).await.ok();
    assert!(steps.contains("throwaway") && steps.contains("Signed by Ada Lovelace"), "{steps}");
    assert!(
        !fs::read_dir(home.path(""))
            .unwrap()
            .flatten()
            .any(|entry| entry.file_name().to_string_lossy().starts_with("tabwire-"))
    );
    assert!(!home.path("data").exists());
    let without_browser = Run::of(
        home.command(Home::binary()).arg("demo").env("PATH", "").env_remove("TABWIRE_BROWSER"),
    )
    .await;
    assert!(
        without_browser.code == 1 && without_browser.stderr.contains("apt-get install chromium")
    );
}

#[tokio::test]
async fn uninstall_admits_that_a_damaged_ledger_hid_manifests() {
    let home = Home::default();
    for is_set_up_again in [false, true] {
        home.write("data/registrations.json", "{");
        if is_set_up_again {
            home.tabwire(&["setup", "--user-data-dir", "custom"]).await.ok();
        }
        let run = home.tabwire(&["uninstall"]).await;
        assert!(run.code == 1 && run.stderr.contains("manifests may be left"), "{run:?}");
        assert!(!home.path("data").exists() && !home.path("custom").join(MANIFEST).exists());
    }
}

#[tokio::test]
async fn a_browser_folder_that_the_system_refuses_is_an_error_that_names_the_permission() {
    let home = Home::default();
    home.write(".config/google-chrome/Local State", "{}");
    home.tabwire(&["setup", "--browser", "chrome"]).await.ok();
    let set_mode = |path, mode| {
        fs::set_permissions(home.path(path), fs::Permissions::from_mode(mode)).unwrap();
    };
    set_mode("", 0o755);
    set_mode(".config/google-chrome", 0);
    for command in ["profiles", "doctor"] {
        let mut tabwire = home.command(home.path("data/bin/tabwire"));
        // Nothing is refused to root.
        if rustix::process::geteuid().is_root() {
            tabwire.uid(65534);
        }
        let run = Run::of(tabwire.arg(command)).await;
        let said = format!("{}{}", run.stdout, run.stderr);
        assert!(run.code == 1 && said.contains("cannot read the profiles in"), "{run:?}");
        assert!(said.contains("check your permission"), "{run:?}");
        assert!(!said.contains("No profiles") && !said.contains("Load unpacked"), "{run:?}");
    }
    set_mode(".config/google-chrome", 0o755);
}

#[tokio::test]
async fn someone_elses_extension_folder_is_left_alone() {
    let home = Home::default();
    let theirs = home.write("data/extension/manifest.json", r#"{"version": "1"}"#);
    assert!(home.tabwire(&["setup"]).await.stderr.contains("not tabwire's"));
    home.tabwire(&["uninstall"]).await.ok();
    assert_eq!(read_json(theirs), json!({"version": "1"}));
}
