//! Opening, listing and closing tabs, and their CDP sessions.
//!
//! A tab has two. The *private* one is ours alone and lasts as long as the tab: it follows pages
//! and dialogs, and holds the policy where no client can lift it. The *shared* one is what
//! `chrome.debugger` is to the extension: clients' commands go through it, and it ends with a turn.

pub mod arrivals;
mod commands;
mod events;
pub mod routes;

use futures_util::future::join_all;
use tabwire_backend::state::attachment::{Attachment, Dialog};
use tabwire_backend::{Result, Runtime, TargetInfo, not_attached};
use tabwire_protocol::cdp::target::{
    AttachToTarget, CloseTarget, CreateTarget, DetachFromTarget, GetTargets,
};
use tabwire_protocol::cdp::{Command, page};
use tabwire_protocol::methods::{Keep, KeepStatus};
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, SessionId, TabId, TargetId};

use self::routes::{Role, Route};
use crate::connection::{Cdp, Connection, State};

/// Chrome gives a hung page about a second, and then closes it all the same.
const CLOSE_MS: u32 = 8_000;
const ATTACH_MS: u32 = 10_000;
const LOAD_MS: u32 = 5_000;

#[derive(Debug, Default)]
pub struct Tab {
    pub target: TargetId,
    pub private: Option<CdpSessionId>,
    pub shared: Option<CdpSessionId>,
    /// The private session hears of it also while no client is attached.
    pub dialog: Option<Dialog>,
    /// How many pages have come.
    pub commits: u32,
    /// Whether its first navigation was under way before we attached, and has not ended.
    pub is_unsettled: bool,
    /// Whether a client, and no page, has begun its latest navigation.
    pub is_navigated_by_client: bool,
    /// How many requests to intercept the browser has yet to take or refuse.
    pub pending_rules: u32,
    /// Why the browser does not hold its requests for us.
    pub fault: Option<RpcError>,
}

impl Connection {
    pub async fn open_tab(self, session: &SessionId) -> Result<TabId> {
        let browser_context_id = self.context_for(session).await?;
        if browser_context_id.is_none() {
            // Another client of the browser may have changed this, if only by leaving.
            self.report_downloads(None).await?;
        }
        self.enrol(
            session,
            self.ask(CreateTarget { browser_context_id, ..blank_tab() }).await?.target_id,
        )
    }

    /// In the shape that the extension gives them.
    pub async fn describe_targets(self) -> Result<Vec<TargetInfo>> {
        let targets = self.ask(GetTargets {}).await?.target_infos.into_iter().map(|target| {
            let is_named = matches!(&*target.r#type, "page" | "worker");
            let tab_id = self.tab_with(&target.target_id);
            TargetInfo {
                attached: tab_id
                    .is_none_or(|tab| self.read(|state| state.attachment(tab).is_some())),
                r#type: if is_named { target.r#type } else { "other".to_owned() },
                id: target.target_id,
                title: target.title,
                url: target.url,
                tab_id,
            }
        });
        Ok(targets.collect())
    }

    pub async fn open_shared(self, tab: TabId) -> Result<Attachment> {
        let attaching = async {
            // The first session of a tab is taken for its private one.
            let target = self.until(|state| match state.browser.tabs.get(&tab) {
                Some(known) => known.private.as_ref().map(|_| Ok(known.target.clone())),
                None => Some(Err(RpcError::new(
                    ErrorKind::NoSuchTab,
                    format!("No tab with id: {tab}."),
                ))),
            });
            self.ask(AttachToTarget { target_id: target.await?, flatten: true }).await
        };
        let session =
            Cdp::timeout(ATTACH_MS, attaching).await.ok_or_else(|| not_attached(tab))??.session_id;
        let dialog = self.update_tab(tab, |tab| {
            tab.shared = Some(session.clone());
            tab.dialog.clone()
        });
        let mut attachment = Attachment::bare();
        attachment.dialog = dialog.ok_or_else(|| not_attached(tab))?;
        if attachment.dialog.is_some() {
            // The page is not set up while it is open, and clients must hear it close.
            drop(self.send_via(&session, page::Enable {}));
        }
        self.write(|state| {
            state.browser.routes.add(session, Route { tab, role: Role::Shared, parent: None })
        });
        Ok(attachment)
    }

    pub async fn close_shared(self, tab: TabId) {
        if let Some(session_id) = self.forget_shared(tab) {
            let _ = self.ask(DetachFromTarget { session_id }).await;
        }
    }

    pub fn forget_shared(self, tab: TabId) -> Option<CdpSessionId> {
        self.update_tab(tab, |tab| tab.shared.take())?.inspect(|shared| self.forget_session(shared))
    }

    /// Chrome never answers the commands of a session that has ended.
    pub fn forget_session(self, session: &CdpSessionId) {
        let ended = self.write(|state| {
            state.browser.workers.remove(session);
            state.browser.routes.remove(session)
        });
        self.browser.wire.abandon(&ended);
    }

    /// Sends a command that replaces the page, and waits for the new one. A leave prompt is accepted.
    pub async fn load_privately(self, tab: TabId, command: impl Command) -> Result<()> {
        let session = self.private_session(tab)?;
        let commits = |state: &State| state.browser.tabs.get(&tab).map(|tab| tab.commits);
        let before = self.read(commits);
        drop(self.send_via(&session, command));
        let arrival = async {
            loop {
                let next = self.until(|state| {
                    let dialog = state.browser.tabs.get(&tab).and_then(|tab| tab.dialog.clone());
                    (commits(state) != before).then_some(None).or(dialog.map(Some))
                });
                let Some(dialog) = next.await else { return };
                self.update_tab(tab, |tab| tab.dialog = None);
                drop(self.send_via(
                    &session,
                    page::HandleJavaScriptDialog {
                        accept: dialog.is_leave_prompt(),
                        prompt_text: None,
                    },
                ));
            }
        };
        let late =
            || RpcError::new(ErrorKind::Timeout, format!("Tab {tab} did not leave its page"));
        Cdp::timeout(LOAD_MS, arrival).await.ok_or_else(late)
    }

    /// This runs a page's `pagehide`, but not its `beforeunload`.
    pub async fn close(self, tabs: &[TabId]) -> Result<()> {
        join_all(tabs.iter().map(|tab| self.seal(*tab))).await;
        // A browser with a window would exit with its last tab.
        let stays = |target: &TargetInfo| {
            target.r#type == "page" && target.tab_id.is_none_or(|tab| !tabs.contains(&tab))
        };
        if !self.is_headless() && !self.describe_targets().await?.iter().any(stays) {
            self.ask(blank_tab()).await?;
        }
        self.read(|state| {
            for tab in tabs.iter().filter_map(|tab| state.browser.tabs.get(tab)) {
                if let (Some(_), Some(session)) = (&tab.dialog, &tab.private) {
                    drop(self.send_via(session, page::HandleJavaScriptDialog::default()));
                }
                drop(self.ask(CloseTarget { target_id: tab.target.clone() }));
            }
        });
        let gone = self.until(|state| {
            (!tabs.iter().any(|tab| state.browser.tabs.contains_key(tab))).then_some(())
        });
        Cdp::timeout(CLOSE_MS, gone).await.ok_or_else(|| {
            RpcError::new(ErrorKind::Browser, "A tab did not close, and is still in the session")
        })
    }

    /// For a tab that has left its session.
    pub fn leave_open(self, tab: TabId) {
        if let Ok(session_id) = self.private_session(tab) {
            drop(self.ask(DetachFromTarget { session_id }));
        }
        self.forget_tab(tab);
    }

    pub fn forget_tab(self, tab: TabId) {
        self.on_tab_closed(tab);
        if let Some(Tab { private, shared, .. }) =
            self.write(|state| state.browser.tabs.remove(&tab))
        {
            shared.iter().chain(&private).for_each(|session| self.forget_session(session));
        }
    }

    /// For when the process ends. What was handed off stays open, unless its context goes.
    pub async fn end_all_sessions(self) -> Result<()> {
        let sessions: std::collections::HashSet<_> = self.read(|state| {
            state.durable.sessions.ids().chain(state.browser.contexts.keys()).cloned().collect()
        });
        let each = sessions.iter().map(async |session| {
            <Cdp as tabwire_backend::Browser>::require_connection(self.0)?;
            let mut kept = self.read(|state| state.durable.sessions.ids_of(session));
            kept.retain(|tab| {
                !self.is_isolated(session) && !self.read(|state| state.is_driven(*tab))
            });
            let keep: Vec<_> = kept
                .into_iter()
                .map(|tab_id| Keep { tab_id, status: Some(KeepStatus::Handoff) })
                .collect();
            self.finalize(session, &keep).await.and(self.end_context(session).await)
        });
        join_all(each).await.into_iter().collect()
    }
}

pub fn blank_tab() -> CreateTarget {
    CreateTarget { url: "about:blank".to_owned(), background: true, ..Default::default() }
}
