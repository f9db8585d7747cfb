//! Attaching and detaching, and what to do when the browser ends an attachment.

use futures_util::future::join_all;
use serde_json::json;
use tabwire_protocol::cdp::Empty;
use tabwire_protocol::cdp::page::HandleJavaScriptDialog;
use tabwire_protocol::notifications::CdpEvent;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use tokio::sync::oneshot;

use super::Script;
use crate::state::attachment::Dialog;
use crate::{Backend, Browser, CdpTarget, Lock, Result};

/// How long a page gets to answer while we leave it.
const DETACH_WAIT_MS: u32 = 400;

impl<B: Browser> Backend<B> {
    /// Attaches unless we are attached. It runs to its end even if the caller stops waiting, since an
    /// attachment that is not on record would never be ended.
    pub async fn attach(&'static self, session: &SessionId, tab: TabId) -> Result<()> {
        let (sender, outcome) = oneshot::channel();
        let session = session.clone();
        B::spawn(async move { drop(sender.send(self.attach_if_allowed(&session, tab).await)) });
        outcome.await.unwrap_or_else(|_| Err(not_attached(tab)))
    }

    async fn attach_if_allowed(&'static self, session: &SessionId, tab: TabId) -> Result<()> {
        if self.read(|state| state.attachment(tab).is_none()) {
            self.read(|state| state.permit(session, tab))?;
            self.enforce_policy(session, tab).await?;
            self.read(|state| state.require_allowed_page(session, tab))?;
        }
        B::attach_with_recovery(self, session, tab).await
    }

    /// Attaches, touching nothing in the page.
    pub async fn attach_bare(&'static self, session: &SessionId, tab: TabId) -> Result<()> {
        let _attaching = self.lock(Lock::Attachment(tab)).await;
        let permit = || self.read(|state| state.permit(session, tab));
        permit()?;
        if self.read(|state| state.attachment(tab).is_some()) {
            return Ok(());
        }
        let attachment = B::attach(self, tab).await?;
        if let Err(refusal) = permit() {
            let _ = B::detach(self, tab).await;
            return Err(refusal);
        }
        self.write(|state| state.durable.attachments.insert(tab, attachment));
        Ok(())
    }

    pub(crate) async fn detach_for(&'static self, session: &SessionId, tab: TabId) -> Result<()> {
        self.read(|state| {
            state.durable.sessions.require(session, tab)?;
            state.attachment(tab).map(drop).ok_or_else(|| not_attached(tab))
        })?;
        self.detach_all(vec![tab]).await
    }

    /// Detaches from tabs that stay in their session.
    pub async fn detach_all(&'static self, tabs: Vec<TabId>) -> Result<()> {
        let each = tabs.into_iter().map(async |tab| {
            // After a new attachment, no client could answer it. In the user's own tab, the user can.
            if self.read(|state| state.tab(tab).is_some_and(|tab| !tab.is_users())) {
                self.clear_dialog(tab).await;
            }
            self.detach(tab).await
        });
        join_all(each).await.into_iter().collect()
    }

    /// Detaches if we are attached, and leaves nothing of ours in the page.
    pub(crate) async fn detach(&'static self, tab: TabId) -> Result<()> {
        let _attaching = self.lock(Lock::Attachment(tab)).await;
        self.close_gate(tab).await;
        self.forget_requests(tab);
        let Some(attachment) = self.write(|state| state.durable.forget_attachment(tab)) else {
            return Ok(());
        };
        // A leave prompt blocks the user's whole window. Staying on the page loses nothing.
        if let Some(prompt) = attachment.dialog.clone().filter(Dialog::is_leave_prompt) {
            drop(self.answer_dialog(&CdpTarget { tab, child: prompt.child }, false));
        }
        let mut has_leftovers = false;
        if attachment.is_prepared && !attachment.is_crashed {
            let targets = attachment.targets(tab);
            let released =
                targets.iter().map(|target| self.install_script(target, Script::RELEASE));
            has_leftovers = B::timeout(DETACH_WAIT_MS, join_all(released)).await.is_none();
        }
        let outcome = B::detach(self, tab).await;
        B::on_detached(self, tab, false, has_leftovers);
        outcome
    }

    /// Dismisses the tab's open dialog, if it has one that we know of.
    pub async fn clear_dialog(&'static self, tab: TabId) {
        if let Some(dialog) = self.update_attachment(tab, |tab| tab.dialog.take()).flatten() {
            B::timeout(
                DETACH_WAIT_MS,
                self.answer_dialog(&CdpTarget { tab, child: dialog.child }, false),
            )
            .await;
        }
    }

    pub(crate) fn answer_dialog(
        &'static self,
        target: &CdpTarget,
        accept: bool,
    ) -> impl Future<Output = Result<Empty>> + use<B> {
        self.send(target, HandleJavaScriptDialog { accept, prompt_text: None })
    }

    /// The browser has ended the attachment. Clients must hear, as their domains went with it.
    pub fn on_attachment_lost(&'static self, tab: TabId, reason: &str) {
        if let Some(attachment) = self.write(|state| state.durable.forget_attachment(tab)) {
            self.forget_requests(tab);
            self.announce_detachment(tab, reason);
            B::on_detached(self, tab, true, attachment.is_prepared);
        }
    }

    /// Detaches without the client's asking, and tells it so.
    pub async fn cut_off(&'static self, tab: TabId, reason: &str) {
        if self.read(|state| state.attachment(tab).is_some()) {
            self.announce_detachment(tab, reason);
            B::warn_on_error(self.detach(tab).await);
        }
    }

    fn announce_detachment(&self, tab: TabId, reason: &str) {
        if let Some(session) = self.read(|state| state.owner(tab)) {
            let event =
                CdpEvent::new(tab, None, "Inspector.detached".into(), json!({ "reason": reason }));
            self.notify(Some(session), &event);
        }
    }
}

/// In Chrome's own words, which existing scripts match.
pub fn not_attached(tab: TabId) -> RpcError {
    let message = format!("Debugger is not attached to the tab with id: {tab}.");
    RpcError::new(ErrorKind::Detached, message)
}
