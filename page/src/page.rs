//! One call's access to one tab: its commands, its deadline, and the dialogs that come between.

use std::cell::{Cell, Ref as Borrowed, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::{join, join_all};
use futures_util::{FutureExt, TryFutureExt};
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;
use tabwire_protocol::cdp::page::{
    AddScriptToEvaluateOnNewDocument, GetFrameTree, HandleJavaScriptDialog,
};
use tabwire_protocol::cdp::{Command, Empty, log, network, runtime, webmcp};
use tabwire_protocol::methods::Target;
use tabwire_protocol::page::{Dialog, DialogPolicy};
use tabwire_protocol::watch::{Entry, MAY_MUTE, WatchTab, Watched};
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, TabId};
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, sleep, timeout};

use crate::backend::Reply;
use crate::deadline::{Deadline, Wait};
use crate::document::{Document, register_script};
use crate::error::{Error, Obstacle, Result};
use crate::journal::{BINDING, FrameId, Journal, OpenDialog};
use crate::session::Session;

/// The name of the events between our two scripts, which a page cannot guess.
pub static CHANNEL: LazyLock<String> = LazyLock::new(|| uuid::Uuid::new_v4().simple().to_string());

const HOOK: &str = include_str!("../generated/hook.js");

/// The world that our script runs in.
pub const WORLD_NAME: &str = "tabwire-page";

/// What is kept of a tab between calls.
#[derive(Default)]
pub struct Tab {
    pub journal: RefCell<Journal>,
    pub documents: RefCell<HashMap<FrameId, Rc<Document>>>,
    pub changed: Notify,
    /// Actions on one tab take turns, or their results would mix.
    pub turn: Mutex<()>,
    /// The documents of an action that a dialog interrupted.
    pub interrupted: RefCell<Vec<Rc<Document>>>,
    pub reported_dialogs: Cell<u64>,
    /// A key for each menu of the page that was outlined last.
    pub menus: RefCell<Vec<i32>>,

    set_up: RefCell<HashSet<Option<CdpSessionId>>>,
}

impl Tab {
    /// Catches up with the browser, whose events may not all have come here.
    pub fn reconcile(&self, watched: &Watched) {
        let journal = &mut *self.journal.borrow_mut();
        journal.children = watched.frames.iter().cloned().collect();
        let mut set_up = self.set_up.borrow_mut();
        set_up.retain(|child| {
            !watched.is_fresh
                && child
                    .as_ref()
                    .is_none_or(|child| journal.children.values().any(|live| live == child))
        });
        // An answer that failed after its call had ended has left the dialog open.
        if let Some(open) = &mut journal.open_dialog {
            open.is_answered &= watched.dialog.is_none();
        }
        if !watched.is_fresh {
            return;
        }
        journal.forget_loads();
        journal.console.expect_repeats();
        journal.tools.forget();
        journal.network.writes.forget_open();
        let known = journal.open_dialog.take();
        journal.open_dialog = watched.dialog.clone().map(|kind| {
            known.unwrap_or(OpenDialog {
                dialog: Dialog { kind, ..Dialog::default() },
                child: None,
                url: String::new(),
                is_answered: false,
            })
        });
    }
}

pub struct Page<'s> {
    pub session: &'s Session,
    pub id: TabId,
    pub tab: Rc<Tab>,
    /// Why the tab cannot be attached to.
    pub obstacle: RefCell<Option<RpcError>>,
    /// Whether a site policy applies.
    pub is_restricted: bool,
    pub is_model: bool,
    /// Whether the gate judges its writes.
    pub is_gated: bool,
    pub deadline: Deadline,
    pub has_left: &'s dyn Fn() -> bool,
}

impl<'s> Page<'s> {
    pub fn new(
        session: &'s Session,
        watched: Watched,
        tab: Rc<Tab>,
        deadline: Deadline,
        has_left: &'s dyn Fn() -> bool,
    ) -> Self {
        Self {
            session,
            id: watched.tab_id,
            tab,
            obstacle: RefCell::new(watched.obstacle),
            is_restricted: watched.is_restricted,
            is_model: watched.is_model,
            is_gated: watched.is_gated,
            deadline,
            has_left,
        }
    }

    pub fn require_caller(&self) -> Result<()> {
        if (self.has_left)() {
            Err(Obstacle::Failed.because("the caller has left"))
        } else {
            Ok(())
        }
    }

    pub fn journal(&self) -> Borrowed<'_, Journal> {
        self.tab.journal.borrow()
    }

    /// What no result has reported yet, for a reading that has its warnings in its text.
    pub fn take_warnings(&self) -> Vec<String> {
        self.tab.journal.borrow_mut().take_warnings(&self.session.secrets.borrow())
    }

    /// The command is sent at once, and not only when its reply is awaited.
    pub fn send_to<C: Command>(&self, child: Option<CdpSessionId>, command: C) -> Reply<C::Reply> {
        let target = Target { tab_id: Some(self.id), session_id: child, target_id: None };
        let (params, limit) = (crate::to_value(command), self.deadline.for_command());
        read_reply(C::METHOD, self.session.backend.send(target, C::METHOD, params, limit))
    }

    pub fn send<C: Command>(&self, command: C) -> Reply<C::Reply> {
        self.send_to(None, command)
    }

    /// Waits, with no deadline of its own, until the journal shows something.
    pub async fn until<T>(&self, look: impl Fn(&Journal) -> Option<T>) -> T {
        loop {
            if let Some(found) = look(&self.journal()) {
                return found;
            }
            self.tab.changed.notified().await;
        }
    }

    /// Whether `holds` came true within `limit`.
    pub async fn waits_for(&self, limit: Duration, holds: impl Fn(&Journal) -> bool) -> bool {
        timeout(limit, self.until(|journal| holds(journal).then_some(()))).await.is_ok()
    }

    /// Retries until the deadline while the error is retryable, and returns the last outcome.
    pub async fn retry<T>(&self, mut attempt: impl AsyncFnMut(u32) -> Result<T>) -> Result<T> {
        let mut turn = 0;
        loop {
            let began = Instant::now();
            match attempt(turn).await {
                Err(error) if error.is_retryable() && !self.deadline.has_passed() => {
                    // A slow look at a large page must leave the page time for its own work.
                    let pause = Duration::from_millis(10) * turn.min(8)
                        + began.elapsed().min(Duration::from_millis(300)) / 2;
                    sleep(pause.min(self.deadline.left())).await;
                    self.require_caller()?;
                    turn += 1;
                }
                outcome => return outcome,
            }
        }
    }

    /// Runs a tool that only reads. It starts again if the page is replaced under it, or if its
    /// answer depends on a frame that gave none.
    pub async fn reading<T>(&self, mut read: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        let whole = self.retry(async |_| {
            let outcome = async {
                self.set_up().await?;
                read().await
            };
            match outcome.await {
                Err(error) if matches!(error, Error::Gone) || error.is(Obstacle::SilentFrame) => {
                    Err(error)
                }
                outcome => Ok(outcome),
            }
        });
        tokio::select! {
            biased;
            error = self.until_blocked() => Err(error),
            outcome = whole => outcome?,
        }
    }

    /// Answers dialogs as the policy says, until one comes that it leaves open.
    pub async fn until_blocked(&self) -> Error {
        loop {
            let open = self
                .until(|journal| journal.open_dialog.clone().filter(|open| !open.is_answered))
                .await;
            let (policy, text) = self.session.dialog_policy.borrow().clone();
            let accept = match policy {
                _ if open.dialog.kind == "alert" => true,
                DialogPolicy::Raise => return Error::DialogOpen(open.dialog.kind),
                DialogPolicy::Dismiss => false,
                DialogPolicy::Accept | DialogPolicy::AcceptPromptWith => true,
            };
            match self.reveal_answer(&open, text.filter(|_| accept)).await {
                Ok(text) => {
                    let kind = open.dialog.kind.clone();
                    let answered = self.answer_dialog(open, accept, text).await;
                    if answered.is_err() && self.journal().open_dialog.is_some() {
                        return Error::DialogOpen(kind);
                    }
                }
                // The prompt stays open, and answering it by hand gives the reason.
                Err(_) => return Error::DialogOpen(open.dialog.kind),
            }
        }
    }

    /// The answer to a prompt, with its secrets in it.
    pub async fn reveal_answer(
        &self,
        open: &OpenDialog,
        text: Option<String>,
    ) -> Result<Option<String>> {
        let Some(text) = text.filter(|_| open.dialog.kind == "prompt") else { return Ok(None) };
        let revealed = self.session.secrets.borrow().named.reveal(&text, &open.url)?;
        if !revealed.values.is_empty() {
            self.admit(Entry::Secret(None)).await?;
        }
        Ok(Some(revealed.text))
    }

    pub fn answer_dialog(
        &self,
        open: OpenDialog,
        accept: bool,
        text: Option<String>,
    ) -> Reply<Empty> {
        if let Some(open) = &mut self.tab.journal.borrow_mut().open_dialog {
            open.is_answered = true;
        }
        let prompt_text = Some(text.or(open.dialog.default_value).unwrap_or_default());
        let (tab, closed) = (Rc::clone(&self.tab), self.journal().closed_dialogs.count());
        let reopen = move |_: &RpcError| {
            let journal = &mut *tab.journal.borrow_mut();
            if let Some(open) = &mut journal.open_dialog {
                open.is_answered &= journal.closed_dialogs.count() != closed;
            }
        };
        self.send_to(open.child, HandleJavaScriptDialog { accept, prompt_text })
            .inspect_err(reopen)
            .boxed_local()
    }

    /// Enables what the journal needs, in the tab and in each cross-site frame that lacks it.
    pub async fn set_up(&self) -> Result<()> {
        if let Some(obstacle) = self.obstacle.borrow().clone() {
            return Err(obstacle.into());
        }
        let children: Vec<_> = self.journal().children.values().cloned().collect();
        self.unmute_console();
        let mut frames = Vec::new();
        for child in children {
            if self.tab.set_up.borrow_mut().insert(Some(child.clone())) {
                frames.extend(self.enable_domains(Some(child)));
            }
        }
        let root = async {
            if self.is_set_up() {
                return Ok(());
            }
            let answers = join_all(self.enable_domains(None));
            drop(self.send(register_script()));
            let tree = self.send(GetFrameTree {}).await?.frame_tree;
            self.tab.journal.borrow_mut().set_main_frame(tree.frame);
            // An older Chrome has no such domain.
            drop(self.send(webmcp::Enable {}));
            answers.await.into_iter().collect::<Result<Vec<_>, _>>()?;
            self.tab.set_up.borrow_mut().insert(None);
            Ok(())
        };
        join(root, timeout(self.deadline.share(Wait::Frame), join_all(frames))).await.0
    }

    /// Whether the debugger had lost the tab, and now has it again, with all enabled.
    pub async fn reattach(&self) -> bool {
        let watch = WatchTab { tab_id: Some(self.id), ..WatchTab::default() };
        let Ok(Some(watched)) = self.session.backend.watch(watch).await else { return false };
        self.tab.reconcile(&watched);
        watched.is_fresh && watched.obstacle.is_none() && self.set_up().await.is_ok()
    }

    pub fn is_set_up(&self) -> bool {
        self.tab.set_up.borrow().contains(&None)
    }

    /// Chrome's stored messages are cleared first, as their replay would be another flood.
    fn unmute_console(&self) {
        let muted = self.tab.journal.borrow_mut().console.take_muted();
        for (child, domain) in muted {
            if domain == "Log" {
                drop(self.send_to(child.clone(), log::Clear {}));
                drop(self.send_to(child, MayMute(log::Enable {})));
            } else {
                drop(self.send_to(child.clone(), runtime::DiscardConsoleEntries {}));
                drop(self.send_to(child.clone(), MayMute(runtime::Enable {})));
                drop(self.send_to(child, binding()));
            }
        }
    }

    fn enable_domains(&self, child: Option<CdpSessionId>) -> [Reply<Empty>; 5] {
        let source = format!("{HOOK}('{}')", *CHANNEL);
        let hook =
            AddScriptToEvaluateOnNewDocument { source, world_name: None, run_immediately: true };
        // A write's body may say which operation of a shared URL it is.
        let network = network::Enable { max_post_data_size: Some(32 << 10), ..Default::default() };
        [
            self.send_to(child.clone(), hook).map_ok(|_| Empty {}).boxed_local(),
            self.send_to(child.clone(), MayMute(runtime::Enable {})),
            self.send_to(child.clone(), binding()),
            self.send_to(child.clone(), MayMute(log::Enable {})),
            self.send_to(child, network),
        ]
    }
}

fn binding() -> runtime::AddBinding {
    runtime::AddBinding { name: BINDING.into(), execution_context_name: Some(WORLD_NAME.into()) }
}

/// A domain's `enable`, which the back end may take back in a flood.
struct MayMute<C>(C);

impl<C> Serialize for MayMute<C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([(MAY_MUTE, true)])
    }
}

impl<C: Command> Command for MayMute<C> {
    const METHOD: &'static str = C::METHOD;
    type Reply = C::Reply;
}

fn read_reply<R: DeserializeOwned + 'static>(
    method: &'static str,
    reply: Reply<Value>,
) -> Reply<R> {
    let unreadable = move |cause| {
        RpcError::new(ErrorKind::Browser, format!("The reply to {method} cannot be read: {cause}"))
    };
    reply.map(move |reply| serde_json::from_value(reply?).map_err(unreadable)).boxed_local()
}
