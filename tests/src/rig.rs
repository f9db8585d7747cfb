//! One browser, with the user's tab in front, and a way to act as that user.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::rc::Rc;
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tabwire_installer::pipe::Pipe;
use tabwire_installer::{Machine, launch};
use tabwire_protocol::EXTENSION_ID;
use tabwire_sdk::{Browser, Client, LoadState, Tab, TabId, connected_instances};
use tokio::process::Child;
use tokio::sync::Mutex;

use crate::{Display, Home, Site, Stage, TIMEOUT, eventually, until};

pub(crate) const LOOPBACK_ONLY: &str = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost";

/// Preloading the address bar's own pages is half of the work of starting Chromium.
pub(crate) const NO_PRELOADING: &str = "--disable-features=PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton";

/// With no GPU, the tab strip's animations cost as much as a small test. Pages keep their own.
pub(crate) const NO_UI_ANIMATIONS: &str = "--animation-duration-scale=0";

#[derive(Clone)]
pub struct Config {
    pub profile: &'static str,
    pub flags: Vec<&'static str>,
    pub env: Vec<(&'static str, &'static str)>,
}

impl Default for Config {
    fn default() -> Self {
        Self { profile: "profile", flags: Vec::new(), env: Vec::new() }
    }
}

pub struct Rig {
    pub(crate) process: Arc<Process>,
    pub display: Arc<Display>,
    pub home: Rc<Home>,
    pub site: Site,
    /// The tab that the user is looking at.
    pub users_tab: TabId,
    pub(crate) access: Access,
    /// How many times a tab had come to the front before this test began.
    pub(crate) earlier_activations: u64,
}

/// Who else uses the browser, which limits what a test may do to it.
pub(crate) enum Access {
    /// Other tests do, at the same time.
    Shared,
    /// Other tests do, before and after this one.
    Exclusive,
    /// No other test does.
    Private(Config),
}

pub(crate) struct Process {
    child: Child,
    pid: u32,
    pipe: Mutex<Pipe>,
    user_session: String,
}

impl Drop for Process {
    fn drop(&mut self) {
        let group = Pid::from_raw(self.pid as i32).unwrap();
        if kill_process_group(group, Signal::KILL).is_ok() {
            // Its files can be removed only once it has stopped writing them.
            let _ = rustix::process::waitpid(Some(group), rustix::process::WaitOptions::empty());
        }
    }
}

impl Rig {
    pub async fn start() -> Self {
        Self::start_in(Rc::default(), Config::default()).await
    }

    pub async fn start_in(home: Rc<Home>, config: Config) -> Self {
        let profile = home.path(config.profile);
        home.tabwire(&["setup", "--json", "--user-data-dir", profile.to_str().unwrap()])
            .await
            .json();
        let preferences = json!({
            "extensions": { "ui": { "developer_mode": true } },
            "download": { "default_directory": home.path("downloads") },
            "session": { "restore_on_startup": 1 },
        });
        home.write(&format!("{}/Default/Preferences", config.profile), preferences.to_string());
        let (display, site) = (Arc::new(Display::start(&home).await), Site::start().await);
        let page = site.page_on("user.test", "<title>The user's page</title><input autofocus>");
        let process = Arc::new(Process::start(&home, &display, &config, Some(&page)).await);
        let (users_tab, access) = (TabId(0), Access::Private(config));
        let mut rig =
            Self { process, display, home, site, users_tab, access, earlier_activations: 0 };
        rig.users_tab = rig.active_tab().await;
        until("the user's page has the focus", async || {
            rig.display.focused_title().await.contains("user's page")
        })
        .await;
        rig
    }

    /// Closes the browser as the user would.
    pub async fn quit(&mut self) {
        let process = Arc::get_mut(&mut self.process).expect("the browser is private");
        process.pipe.lock().await.send(None, "Browser.close", json!({})).await.unwrap();
        tokio::time::timeout(TIMEOUT, process.child.wait()).await.expect("it exits").unwrap();
    }

    /// Starts the browser again after [`Rig::quit`]. It restores its tabs.
    pub async fn reopen(&mut self) {
        let config = self.assert_private();
        self.process = Arc::new(Process::start(&self.home, &self.display, config, None).await);
    }

    /// For the steps of a test on both back ends that need the extension, or a user.
    pub fn with_extension(&self) -> Option<&Self> {
        Some(self)
    }

    pub fn pid(&self) -> u32 {
        self.process.pid
    }

    pub fn host_pid(&self) -> u32 {
        self.assert_exclusive();
        self.home.active().expect("a host").pid
    }

    pub async fn client(&self, session: &str) -> Client {
        self.home.client(session).await
    }

    /// A new session's background tab that shows `html`.
    pub async fn open(&self, session: &str, html: &str) -> (Client, Tab) {
        let client = self.client(session).await;
        let tab = self.open_in(&client, html).await;
        (client, tab)
    }

    pub async fn open_in(&self, client: &Client, html: &str) -> Tab {
        let tab = Browser::from(client.clone()).new_tab().await.unwrap();
        tab.goto(&self.site.page(html), LoadState::Load).await.unwrap();
        tab
    }

    /// Evaluates in the extension that plays the user.
    pub async fn user(&self, script: &str) -> Value {
        self.process.as_user(script).await
    }

    /// The user opens a tab in the background.
    pub async fn user_opens(&self, html: &str) -> TabId {
        self.user_goes_to(&self.site.page_on("user.test", html)).await
    }

    pub async fn user_goes_to(&self, url: &str) -> TabId {
        let tab = self.user(&format!("chrome.tabs.create({{url: '{url}', active: false}})")).await;
        let id = TabId(tab["id"].as_i64().unwrap() as i32);
        until("the user's tab has loaded", async || {
            self.chrome_tab(id).await["status"] == "complete"
        })
        .await;
        id
    }

    /// The tab as Chrome describes it, or null if it has gone.
    pub async fn chrome_tab(&self, tab: TabId) -> Value {
        self.user(&format!("chrome.tabs.get({tab}).catch(() => null)")).await
    }

    /// Every tab's id, window, pin, activity and group, in order.
    pub async fn strip(&self) -> Vec<Value> {
        serde_json::from_value(self.user("strip()").await).unwrap()
    }

    /// The `title/colour` of a tab's group, or null.
    pub async fn group_of(&self, tab: TabId) -> Value {
        self.strip().await.iter().find(|found| found["id"] == tab.0).expect("the tab is open")["group"].clone()
    }

    pub async fn active_tab(&self) -> TabId {
        let tabs = self.user("chrome.tabs.query({active: true, windowType: 'normal'})").await;
        TabId(tabs[0]["id"].as_i64().unwrap() as i32)
    }

    pub async fn is_attached(&self, tab: TabId) -> bool {
        self.user(&format!("isAttached({tab})")).await == true
    }

    /// Checks that no other tab has been in front, even for a moment.
    pub async fn assert_user_was_left_alone(&self) {
        assert_eq!(self.user(&self.activations_script()).await, json!([]));
        assert!(self.display.focused_title().await.contains("user's page"));
    }

    /// Lists the tabs, other than the user's, that have been in front during this test.
    pub(crate) fn activations_script(&self) -> String {
        format!(
            "activations.slice({}).filter(id => id != {})",
            self.earlier_activations, self.users_tab
        )
    }

    #[track_caller]
    fn assert_exclusive(&self) {
        let is_shared = matches!(self.access, Access::Shared);
        assert!(!is_shared, "this would disturb other tests; use `SharedRig::start_exclusive`");
    }

    #[track_caller]
    fn assert_private(&self) -> &Config {
        match &self.access {
            Access::Private(config) => config,
            _ => panic!("this would disturb other tests; use `Rig::start`"),
        }
    }

    /// Sends a command straight to the browser.
    pub async fn cdp(&self, session: Option<&str>, method: &str, params: Value) -> Value {
        call(&self.process.pipe, session, method, params).await
    }

    pub fn pipe(&self) -> &Mutex<Pipe> {
        &self.process.pipe
    }

    /// A direct CDP session with the target whose URL ends like this.
    pub async fn attach_to(&self, url_end: &str) -> String {
        attach_to(&self.process.pipe, url_end).await
    }

    pub async fn evaluate_in(&self, session: &str, script: &str) -> Value {
        evaluate(&self.process.pipe, session, script).await
    }

    /// Evaluates in tabwire's own service worker.
    pub async fn worker(&self, script: &str) -> Value {
        self.assert_private();
        let session = self.attach_to(&format!("{EXTENSION_ID}/worker.js")).await;
        let value = self.evaluate_in(&session, script).await;
        self.cdp(None, "Target.detachFromTarget", json!({ "sessionId": session })).await;
        value
    }

    pub async fn stop_worker(&self) {
        self.assert_private();
        let target = find_target(&self.process.pipe, &format!("{EXTENSION_ID}/worker.js")).await;
        self.cdp(None, "Target.closeTarget", json!({ "targetId": target })).await;
    }

    /// Opens tabwire's popup in a background tab, and returns a direct session with it.
    pub async fn open_popup(&self) -> String {
        self.assert_exclusive();
        let url = format!("chrome-extension://{EXTENSION_ID}/popup.html");
        self.cdp(None, "Target.createTarget", json!({ "url": url, "background": true })).await;
        self.attach_to("/popup.html").await
    }

    /// Unpacked extensions start with "Allow access to file URLs" on, unlike those from a store.
    pub async fn forbid_file_access(&self) {
        let host = self.host_pid();
        let params = json!({ "url": "chrome://extensions/", "background": true });
        let page = self.cdp(None, "Target.createTarget", params).await;
        let session = self.attach_to("chrome://extensions/").await;
        until("the page has its API", async || {
            self.evaluate_in(&session, "!!globalThis.chrome?.developerPrivate").await == true
        })
        .await;
        let change = format!("{{extensionId: '{EXTENSION_ID}', fileAccess: false}}");
        self.evaluate_in(
            &session,
            &format!("chrome.developerPrivate.updateExtensionConfiguration({change})"),
        )
        .await;
        self.cdp(None, "Target.closeTarget", page).await;
        self.until_new_host(host).await;
        assert_eq!(self.worker("chrome.extension.isAllowedFileSchemeAccess()").await, false);
    }

    pub async fn until_new_host(&self, old: u32) {
        until("a new host runs", async || self.home.active().is_some_and(|host| host.pid != old))
            .await;
        self.client("probe").await.ping().await.unwrap();
    }
}

impl Stage for Rig {
    fn home(&self) -> &Home {
        &self.home
    }

    fn site(&self) -> &Site {
        &self.site
    }
}

impl Process {
    async fn start(home: &Home, display: &Display, config: &Config, url: Option<&str>) -> Self {
        let others = connected_instances(&home.options()).await.unwrap().len();
        let user_extension = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/user-extension");
        let extensions = [home.path("data/extension"), user_extension]
            .map(|path: PathBuf| path.display().to_string());
        let program = launch::find_program(&Machine::current().unwrap(), None).unwrap();
        let mut command = launch::command(&program, &home.path(config.profile));
        home.enter(&mut command)
            .env("DISPLAY", &display.name)
            .arg(format!("--load-extension={}", extensions.join(",")))
            .args([LOOPBACK_ONLY, NO_PRELOADING, NO_UI_ANIMATIONS])
            // --test-type hides the bar about unsupported flags, which would shift the page.
            .args(["--disable-gpu", "--test-type", "--password-store=basic", "--start-maximized"])
            .args(&config.flags)
            .envs(config.env.iter().copied())
            .stderr(Stdio::null())
            .process_group(0);
        let pipe = Mutex::new(Pipe::connect_to(&mut command).unwrap());
        let child = command.args(url).spawn().unwrap();
        drop(command);
        let mut process =
            Self { pid: child.id().unwrap(), child, pipe, user_session: String::new() };
        process.user_session = attach_to(&process.pipe, "/user.js").await;
        until("the user's extension runs", async || {
            evaluate(&process.pipe, &process.user_session, "'offerPassword' in globalThis").await
                == true
        })
        .await;
        until("tabwire is connected", async || {
            connected_instances(&home.options()).await.unwrap().len() > others
        })
        .await;
        process
    }

    pub(crate) async fn as_user(&self, script: &str) -> Value {
        evaluate(&self.pipe, &self.user_session, script).await
    }

    /// Closes the tabs with such a URL, even those that would ask before they are left.
    pub(crate) async fn close_pages(&self, should_close: impl Fn(&str) -> bool) {
        let targets = call(&self.pipe, None, "Target.getTargets", json!({})).await;
        for target in targets["targetInfos"].as_array().unwrap() {
            if target["type"] == "page" && should_close(target["url"].as_str().unwrap()) {
                let params = json!({ "targetId": target["targetId"] });
                // It fails for a tab that was closing already.
                let _ = self.pipe.lock().await.call(None, "Target.closeTarget", params).await;
            }
        }
    }
}

async fn call(pipe: &Mutex<Pipe>, session: Option<&str>, method: &str, params: Value) -> Value {
    let mut pipe = pipe.lock().await;
    let answer = tokio::time::timeout(TIMEOUT, pipe.call(session, method, params.clone())).await;
    answer
        .unwrap_or_else(|_| panic!("{method} {params} hangs"))
        .unwrap_or_else(|error| panic!("{method} {params}: {error}"))
}

async fn find_target(pipe: &Mutex<Pipe>, url_end: &str) -> Value {
    eventually(&format!("{url_end} is a target"), async || {
        let targets = call(pipe, None, "Target.getTargets", json!({})).await;
        let mut targets = targets["targetInfos"].as_array()?.iter();
        let found =
            targets.find(|target| target["url"].as_str().is_some_and(|url| url.ends_with(url_end)));
        Some(found?["targetId"].clone())
    })
    .await
}

async fn attach_to(pipe: &Mutex<Pipe>, url_end: &str) -> String {
    let params = json!({ "targetId": find_target(pipe, url_end).await, "flatten": true });
    call(pipe, None, "Target.attachToTarget", params).await["sessionId"]
        .as_str()
        .unwrap()
        .to_owned()
}

async fn evaluate(pipe: &Mutex<Pipe>, session: &str, script: &str) -> Value {
    let params = json!({ "expression": script, "awaitPromise": true, "returnByValue": true });
    let mut answer = call(pipe, Some(session), "Runtime.evaluate", params).await;
    assert!(answer.get("exceptionDetails").is_none(), "{script}: {answer}");
    answer["result"]["value"].take()
}
