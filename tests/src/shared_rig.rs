//! One browser window for all the tests that do not need one of their own.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Stdio;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::thread;

use serde_json::json;
use tabwire_sdk::{Client, Options, TabId};
use tokio::process::{Child, Command};
use tokio::runtime::{Builder, Handle};
use tokio::sync::{OnceCell, oneshot};

use crate::rig::Process;
use crate::{Config, Display, Home, Rig, Site, Stage, unique_prefix};

/// A static is never dropped, so this script cleans up. Its stdin closes when the test process
/// ends, however that happens.
const CLEAN_UP: &str = r#"read -r _; kill -KILL -"$1"; kill "$2"; rm -rf "$3" || rm -rf "$3""#;

const NO_POPUPS: &str = "a tab came to the front of the shared window. The test that opened it must \
    use `start_private`, and those that ran beside it may fail with it";

/// A test's share of the window. It is used as a [`Rig`].
///
/// The test's session ids and `.test` host names get a prefix of their own, so it shares no tab,
/// renderer, cookie or zoom with another test. Its tabs close when this is dropped.
pub struct SharedRig {
    rig: Rig,
    /// `None` in a private browser.
    window: Option<&'static Window>,
}

/// The parts of the shared browser's [`Rig`] that can cross threads.
struct Window {
    process: Arc<Process>,
    display: Arc<Display>,
    socket_dir: PathBuf,
    users_tab: TabId,
    /// Each test's runtime ends with that test, so the browser's pipe needs one that lasts.
    runtime: Handle,
}

impl SharedRig {
    pub async fn start() -> Self {
        let (window, prefix) = (Window::get().await, unique_prefix());
        let mut rig = Rig {
            process: Arc::clone(&window.process),
            display: Arc::clone(&window.display),
            home: Rc::new(Home::with_shared_host(&window.socket_dir, &prefix)),
            site: Site::start().await.with_host_prefix(&prefix),
            users_tab: window.users_tab,
            config: None,
            earlier_activations: 0,
        };
        rig.earlier_activations = rig.user("activations.length").await.as_u64().unwrap();
        Self { rig, window: Some(window) }
    }

    /// A browser of the test's own, for one that opens a popup, uses the clipboard or stops the host.
    pub async fn start_private() -> Self {
        Self { rig: Rig::start().await, window: None }
    }

    /// A browser of the test's own, with other flags or files.
    pub async fn start_in(home: Rc<Home>, config: Config) -> Self {
        Self { rig: Rig::start_in(home, config).await, window: None }
    }
}

impl Deref for SharedRig {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl Stage for SharedRig {
    fn home(&self) -> &Home {
        &self.rig.home
    }

    fn site(&self) -> &Site {
        &self.rig.site
    }
}

impl Drop for SharedRig {
    fn drop(&mut self) {
        let Some(window) = self.window else { return };
        let (options, prefix) = (self.home.options(), self.home.session_id(""));
        let origin_end = format!(":{}/", self.site.port());
        let (script, (sender, receiver)) = (self.activations_script(), mpsc::channel());
        window.runtime.spawn(async move {
            end_sessions(options, &prefix).await;
            // What is left are the tabs that the test opened as the user, or delivered.
            window.process.close_pages(&origin_end).await;
            let activations = window.process.as_user(&script).await;
            let restore = format!("chrome.tabs.update({}, {{active: true}})", window.users_tab);
            if activations != json!([]) {
                window.process.as_user(&restore).await;
            }
            sender.send(activations)
        });
        let activations = receiver.recv();
        if !thread::panicking() {
            assert_eq!(activations.expect("the test's tabs close"), json!([]), "{NO_POPUPS}");
        }
    }
}

impl Window {
    async fn get() -> &'static Self {
        static WINDOW: OnceCell<Window> = OnceCell::const_new();
        WINDOW.get_or_init(Self::start).await
    }

    async fn start() -> Self {
        let (sender, receiver) = oneshot::channel();
        let run = async move || {
            let rig = Rig::start().await;
            let _cleaner = spawn_cleaner(&rig);
            let _ = sender.send(Self {
                process: Arc::clone(&rig.process),
                display: Arc::clone(&rig.display),
                socket_dir: rig.home.socket_dir(),
                users_tab: rig.users_tab,
                runtime: Handle::current(),
            });
            std::future::pending::<()>().await;
        };
        thread::spawn(|| {
            Builder::new_current_thread().enable_all().build().unwrap().block_on(run())
        });
        receiver.await.expect("the shared browser starts")
    }
}

async fn end_sessions(options: Options, prefix: &str) {
    let client = Client::connect(options).await.unwrap();
    for session in client.list_sessions().await.unwrap() {
        if session.id.0.starts_with(prefix) {
            let params = json!({ "session_id": session.id, "keep": [] });
            client.request("finalizeTabs", params).await.unwrap();
        }
    }
}

fn spawn_cleaner(rig: &Rig) -> Child {
    Command::new("sh")
        .args(["-c", CLEAN_UP, "sh", &rig.pid().to_string(), &rig.display.pid().to_string()])
        .arg(rig.home.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // Ctrl-C must end the tests and not this.
        .process_group(0)
        .spawn()
        .unwrap()
}
