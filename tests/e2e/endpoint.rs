//! `tabwire serve-cdp`, with the real clients. The checks are in `tests/cdp-clients`.

use std::process::Stdio;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::timeout;

use crate::policy::{Popup, set_policy};
use crate::prelude::*;

const SESSION: &str = "cdp";

/// Runs a client's script, and does for it what only the user or the rig can.
struct ClientRun<'a> {
    rig: &'a Rig,
    client: Client,
    windows: Value,
    users_other_tab: TabId,
    popup: Option<Popup<'a>>,
}

impl<'a> ClientRun<'a> {
    async fn run(rig: &'a Rig, endpoint: &Endpoint, script: &str) {
        rig.user("activations.length = 0").await;
        let (client, windows) = (rig.client(SESSION).await, windows(rig).await);
        let mut stage = Self { rig, client, windows, users_other_tab: TabId(0), popup: None };
        let mut node = endpoint.script(&rig.home, script).await;
        let mut node = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut answers = node.stdin.take().unwrap();
        let mut requests = BufReader::new(node.stdout.take().unwrap()).lines();
        while let Some(request) =
            timeout(TIMEOUT * 4, requests.next_line()).await.expect(script).unwrap()
        {
            let words: Vec<String> = serde_json::from_str(&request).unwrap();
            let answer = stage.answer(&words[0], words.last().unwrap()).await;
            answers.write_all(format!("{answer}\n").as_bytes()).await.unwrap();
        }
        assert!(node.wait().await.unwrap().success(), "{script}");
    }

    async fn answer(&mut self, request: &str, argument: &str) -> Value {
        let rig = self.rig;
        match request {
            "version" => {
                let version = rig.cdp(None, "Browser.getVersion", json!({})).await;
                return json!(version["product"].as_str().unwrap().split('/').next_back());
            }
            "pixel" => return json!(png_pixel(argument, 5, 5)),
            "openUsersTab" => {
                let tab = rig.user_opens("<title>Private</title>").await;
                self.users_other_tab = tab;
                let find = format!("all => all.find(target => target.tabId == {tab}).id");
                return rig.user(&format!("chrome.debugger.getTargets().then({find})")).await;
            }
            "claim" => drop(self.client.claim_user_tab(self.users_other_tab).await.unwrap()),
            "dragOut" => {
                drop(rig.user(&format!("chrome.tabs.ungroup({})", self.users_other_tab)).await)
            }
            "offerPassword" => {
                drop(
                    rig.user(&format!("void offerPassword({})", tab_ids(&self.client).await[0]))
                        .await,
                );
            }
            "killHost" => {
                let host = rig.host_pid();
                signal(host, Signal::KILL);
                rig.until_new_host(host).await;
            }
            "policy" => set_policy(rig, argument),
            "press" => {
                if self.popup.is_none() {
                    self.popup = Some(Popup::open(rig).await);
                }
                self.popup.as_ref().unwrap().press("", argument).await;
            }
            "quit" => {
                rig.pipe().lock().await.send(None, "Browser.close", json!({})).await.unwrap();
            }
            "userIsBack" => {
                until("the user's tab and window are back", async || {
                    rig.active_tab().await == rig.users_tab
                        && rig.display.focused_title().await.contains("user's page")
                })
                .await;
            }
            "leftAlone" => {
                rig.assert_user_was_left_alone().await;
                assert_eq!(windows(rig).await, self.windows);
            }
            other => panic!("no such request: {other}"),
        }
        Value::Null
    }
}

async fn windows(rig: &Rig) -> Value {
    rig.user("chrome.windows.getAll()").await
}

#[tokio::test]
async fn playwright_works_unmodified() {
    let rig = SharedRig::start_exclusive().await;
    let endpoint =
        Endpoint::start(&rig.home, &["--session-id", &rig.home.session_id(SESSION)]).await;
    ClientRun::run(&rig, &endpoint, "playwright.js").await;
    endpoint.stop().await;
    let endpoint = Endpoint::start(&rig.home, &["--shared-contexts"]).await;
    ClientRun::run(&rig, &endpoint, "contexts.js").await;
    endpoint.stop().await;
}

#[tokio::test]
async fn the_user_stays_in_charge() {
    let rig = Rig::start().await;
    let endpoint =
        Endpoint::start(&rig.home, &["--session-id", &rig.home.session_id(SESSION)]).await;
    ClientRun::run(&rig, &endpoint, "user.js").await;
    endpoint.stop().await;
}

#[tokio::test]
async fn puppeteer_works_unmodified() {
    let rig = SharedRig::start_exclusive().await;
    let endpoint =
        Endpoint::start(&rig.home, &["--session-id", &rig.home.session_id(SESSION)]).await;
    // With a list, commands and events take the longer way through the extension.
    set_policy(&rig, "allow = ['main.test', 'other.test', 'third.test']");
    ClientRun::run(&rig, &endpoint, "puppeteer.js").await;
    endpoint.stop().await;
}

#[tokio::test]
async fn clients_work_beside_each_other() {
    let rig = SharedRig::start_exclusive().await;
    let endpoint =
        Endpoint::start(&rig.home, &["--session-id", &rig.home.session_id(SESSION)]).await;
    ClientRun::run(&rig, &endpoint, "together.js").await;
    endpoint.stop().await;
}

#[tokio::test]
async fn a_port_is_used_once_and_a_named_session_outlives_its_endpoint() {
    let rig = SharedRig::start_exclusive().await;
    let endpoint =
        Endpoint::start(&rig.home, &["--session-id", &rig.home.session_id(SESSION)]).await;
    let port = endpoint.url.split([':', '/']).nth(4).unwrap().to_owned();
    let second = rig.home.tabwire(&["serve-cdp", "--port", &port]).await;
    assert!(second.code == 1 && second.stderr.contains("Choose another --port"), "{second:?}");

    let tab = rig.client(SESSION).await.create_tab().await.unwrap();
    endpoint.stop().await;
    assert!(!rig.chrome_tab(tab.id).await.is_null(), "a named session outlives the endpoint");

    let again = Endpoint::start(&rig.home, &["--port", &port]).await;
    assert!(again.url.starts_with(&format!("ws://127.0.0.1:{port}/")), "{}", again.url);
    again.stop().await;
}

#[tokio::test]
async fn browser_use_reads_clicks_types_and_answers_a_dialog() {
    let rig = SharedRig::start_exclusive().await;
    let endpoint = Endpoint::start(&rig.home, &[]).await;
    let site = Site::folder("main.test", fixture("cdp-clients/site")).await;
    let python = fixture("../target/browser-use/bin/python");
    assert!(python.exists(), "tests/run.sh installs browser-use");
    let mut script = rig.home.command(python);
    script.arg(fixture("python/browser_use_agent.py")).args([&endpoint.url, &site]);
    assert_eq!(Run::of(&mut script).await.ok().lines().last(), Some("Hello Ada S true"));
    rig.assert_user_was_left_alone().await;

    endpoint.stop().await;
    assert_eq!(rig.strip().await.len(), 1, "the endpoint's own session ends with it");
}
