//! Two live profiles, Home and Work.

use std::rc::Rc;

use rustix::process::Signal;
use tabwire_installer::{Machine, launch};
use tabwire_sdk::{Error, ProfileError};

use crate::plans::as_people_save;
use crate::prelude::*;

async fn start(home: &Rc<Home>, folder: &'static str, name: &str) -> Rig {
    let state = json!({ "profile": { "info_cache": { "Default": { "name": name, "is_using_default_name": false } } } });
    home.write(&format!("{folder}/Local State"), state.to_string());
    Rig::start_in(Rc::clone(home), Config { profile: folder, ..Config::default() }).await
}

pub async fn two_profiles() -> (Rig, Rig) {
    let home = Rc::default();
    (start(&home, "first", "Home").await, start(&home, "second", "Wörk").await)
}

async fn agent_tabs(rig: &Rig) -> usize {
    rig.strip().await.len() - 1
}

async fn run(rig: &Rig, line: &str) -> Run {
    rig.home.tabwire(&line.split(' ').collect::<Vec<_>>()).await
}

#[track_caller]
fn assert_refused(run: Run, words: &[&str]) {
    assert!(run.code == 1 && words.iter().all(|word| run.stderr.contains(word)), "{run:?}");
}

#[tokio::test]
async fn profiles_are_listed_by_name_and_none_is_guessed() {
    let (home, work) = two_profiles().await;
    let unused = json!({ "profile": { "info_cache": { "Profile 1": { "name": "Shopping" } } } });
    home.home.write(".config/google-chrome/Local State", unused.to_string());
    home.home.write(".config/google-chrome/Profile 1/Preferences", "{}");
    let table = run(&home, "profiles").await.ok();
    let has_row =
        |cells: &[&str]| table.lines().any(|row| cells.iter().all(|cell| row.contains(cell)));
    assert!(has_row(&["chrome:Profile 1", "Google Chrome", "Shopping", "no extension"]), "{table}");
    assert!(has_row(&["Home", "connected"]) && has_row(&["Wörk", "connected"]), "{table}");
    let listed = run(&home, "profiles --json --connected").await.json();
    assert_eq!(
        (&listed[1]["displayName"], &listed[1]["directory"]),
        (&json!("Wörk"), &json!("Default"))
    );

    assert_refused(run(&home, "open-tab").await, &["several profiles", "\"Home\"", "\"Wörk\""]);
    assert_refused(
        run(&home, "open-tab --profile Shopping").await,
        &["No connected profile", "\"Home\""],
    );
    assert_eq!(Mcp::start(&home.home, &[]).call("open_tab", json!({})).await["isError"], true);
    let unnamed = Client::connect(home.home.options()).await;
    assert!(matches!(unnamed, Err(Error::Profile(ProfileError::Several { .. }))));
    let refusal: Value =
        serde_json::from_str(&run(&home, "profiles --choose").await.stdout).unwrap();
    assert_eq!(refusal["error"]["kind"], "several_profiles");
    assert_eq!((agent_tabs(&home).await, agent_tabs(&work).await), (0, 0));
    run(&home, "doctor").await.ok();

    run(&home, "open-tab --profile WO\u{308}RK").await.ok();
    run(&home, &format!("open-tab --browser {}", listed[1]["target"].as_str().unwrap())).await.ok();
    let mut mcp = Mcp::start(&home.home, &["--profile", "home"]);
    mcp.call("open_tab", json!({})).await;
    let client = Client::connect(home.home.options().profile("Wörk")).await.unwrap();
    client.create_tab().await.unwrap();
    assert_eq!((agent_tabs(&home).await, agent_tabs(&work).await), (1, 3));
    let choice = run(&home, "profiles --choose --profile=Home").await.json();
    assert_eq!(
        (&choice["instanceId"], &choice["socketPath"]),
        (&listed[0]["instanceId"], &listed[0]["socketPath"])
    );
}

#[tokio::test]
async fn a_session_stays_with_the_profile_where_it_began() {
    let (home, mut work) = two_profiles().await;
    let mut raw = work.home.raw("raw").await;
    raw.call("createTab", json!({})).await;
    run(&home, "open-tab --session-id raw").await.ok();
    run(&home, "open-tab --session-id s --profile Wörk").await.ok();
    run(&home, "open-tab --session-id s").await.ok();
    assert_refused(
        run(&home, "open-tab --session-id s --profile Home").await,
        &["began in \"Wörk\""],
    );
    signal(work.host_pid(), Signal::KILL);
    run(&home, "open-tab --session-id s --timeout 30s").await.ok();
    assert_eq!(agent_tabs(&work).await, 5);

    work.quit().await;
    assert_refused(
        run(&home, "open-tab --session-id s").await,
        &["began in \"Wörk\"", "not connected"],
    );
    work.reopen().await;
    run(&home, "open-tab --session-id s").await.ok();
    run(&home, "open-tab --session-id t --profile Wörk").await.ok();
    assert_eq!(agent_tabs(&home).await, 0);
    run(&home, "open-tab --session-id u --profile Wörk").await.ok();
    assert!(run(&home, "sessions --close u").await.ok().starts_with("Closed u"));
    assert_eq!(run(&home, "sessions --close u --profile Wörk").await.code, 1);

    run(&home, "finalize-tabs --session-id s").await.ok();
    assert_refused(run(&home, "open-tab --session-id s").await, &["several profiles"]);
    run(&home, "open-tab --session-id s --profile Home").await.ok();
    assert_eq!(agent_tabs(&home).await, 1);
}

#[tokio::test]
async fn two_profiles_of_one_browser_are_told_apart() {
    let rig = Rig::start().await;
    let program = launch::find_program(&Machine::current().unwrap(), None).unwrap();
    let mut second_start = launch::command(&program, &rig.home.path("profile"));
    rig.home
        .enter(&mut second_start)
        .env("DISPLAY", &rig.display.name)
        .arg("--profile-directory=Other");
    Run::of(&mut second_start).await;
    until("both are connected", async || {
        run(&rig, "profiles --connected --json").await.json().as_array().unwrap().len() == 2
    })
    .await;
    assert_refused(run(&rig, "open-tab").await, &["several profiles", ":Default", ":Other"]);
    run(&rig, "open-tab --profile other").await.ok();
    assert_eq!(agent_tabs(&rig).await, 0);
    run(&rig, "open-tab --profile default").await.ok();
    assert_eq!(agent_tabs(&rig).await, 1);
    // The shared session is now open in both.
    assert_refused(run(&rig, "finalize-tabs").await, &["several profiles"]);
}

#[tokio::test]
async fn the_config_names_the_profile_however_it_is_saved() {
    let (home, mut work) = two_profiles().await;
    for bytes in as_people_save("# Mine\nversion = 1\nprofile = \"Wörk\"\n") {
        home.home.write("data/config.toml", bytes);
        assert!(home.home.tabwire(&[]).await.ok().contains("profile \"Wörk\""));
    }
    run(&home, "open-tab --session-id named --profile Home").await.ok();
    run(&home, "open-tab --session-id named").await.ok();
    run(&home, "open-tab --session-id new").await.ok();
    assert_eq!((agent_tabs(&home).await, agent_tabs(&work).await), (2, 1));

    work.quit().await;
    assert_refused(run(&home, "open-tab").await, &["\"Wörk\" in config.toml", "\"Home\""]);
    for (line, cause) in
        [("profile = “Home”", "curly quotes"), (r#"browser = "C:\Users\ada""#, "Windows path")]
    {
        home.home.write("data/config.toml", format!("\n{line}"));
        assert_refused(run(&home, "open-tab").await, &["config.toml: line 2", cause]);
    }
    assert_eq!(agent_tabs(&home).await, 2);
}
