//! What a model may not do in its tabs: reach beyond them, mix scripts with secrets, or cost the
//! user what they wrote.

use serde_json::Value;
use tabwire_protocol::cdp::Command;
use tabwire_protocol::cdp::webmcp::InvokeTool;
use tabwire_protocol::methods::ExecuteCdp;
use tabwire_protocol::watch::Entry;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use crate::policy::{cdp, model_cdp};
use crate::state::presence::is_load;
use crate::{Backend, Browser, Draft, Lock, Payload, Result};

impl<B: Browser> Backend<B> {
    /// Comes before each CDP command of a model's session. The agent loop's own are `is_inner`.
    pub(crate) async fn screen_for_model(
        &'static self,
        session: &SessionId,
        call: &ExecuteCdp<B::Payload>,
        is_inner: bool,
    ) -> Result<()> {
        let method = call.method.as_str();
        if method == ExecuteCdp::<()>::GET_TARGETS {
            return Ok(());
        }
        let tab = call.target.as_ref().and_then(|target| target.tab_id).ok_or_else(|| {
            RpcError::invalid_params("A model's CDP command needs target.tabId")
                .with_hint("name one of the session's tabs")
        })?;
        let is_users = self.is_users(session, tab)?;
        if is_inner && !is_users {
            return Ok(());
        }
        // Commands keep their order, though some wait here for the page.
        let _order = self.lock(Lock::Screening(tab)).await;
        let may_type = self.write(|state| state.pages.of(tab).may_type.take());
        let params = || call.command_params.as_ref().map_or(Ok(Value::Null), Payload::read);
        if !is_inner {
            let params = params()?;
            model_cdp::screen(method, &params, self.read(|state| state.pages.site(tab)).as_ref())?;
            if self.read(|state| state.is_gated(tab)) {
                model_cdp::screen_under_gate(method, &params)?;
            }
            if model_cdp::is_scripting(method, &params) {
                return self.admit_to_tab(session, tab, Entry::Command).await;
            }
        }
        // Nothing tells what a page's own tool will do.
        if is_users && method == InvokeTool::METHOD {
            return self.keep_draft(tab, Draft::Leave).await;
        }
        if is_users && (method.starts_with("Page.") || method.starts_with("Input.")) {
            return self.screen_for_drafts(tab, method, &params()?, may_type).await;
        }
        Ok(())
    }

    pub(crate) async fn admit_to_tab(
        &'static self,
        session: &SessionId,
        tab: TabId,
        entry: Entry,
    ) -> Result<()> {
        let is_secret = matches!(entry, Entry::Secret(_));
        // Nothing tells what a script will do.
        if self.is_users(session, tab)? && !is_secret {
            self.keep_draft(tab, Draft::Leave).await?;
        }
        // Chrome would hold the script for the page that comes, which may have our own origin.
        let is_pending = self.read(|state| {
            state.is_model(session)
                && state.attachment(tab).is_some_and(|tab| tab.unanswered_navigations > 0)
        });
        if is_pending && !is_secret {
            let message = format!("Tab {tab} is still waiting for a page, so nothing was run");
            return Err(RpcError::new(ErrorKind::PageRestricted, message)
                .with_hint("try again when it has come, or navigate elsewhere"));
        }
        self.write(|state| state.durable.admit_to_tab(tab, entry, B::now()))?;
        if is_secret { B::save(self).await } else { Ok(()) }
    }

    async fn screen_for_drafts(
        &'static self,
        tab: TabId,
        method: &str,
        params: &Value,
        may_type: Option<bool>,
    ) -> Result<()> {
        let is_key = method == "Input.dispatchKeyEvent";
        let note = |may_type| self.write(|state| state.pages.of(tab).may_type = may_type);
        if is_key && params["type"] == "keyUp" {
            note(may_type);
            return Ok(());
        }
        // A text's keys are sent together, and none may pass once one has been refused.
        if is_key && may_type == Some(false) {
            note(may_type);
            return Err(draft_error(tab, "holds", Draft::Type));
        }
        if is_key && (params["key"] == "Enter" || params["windowsVirtualKeyCode"] == 13) {
            self.keep_draft(tab, Draft::Enter).await?;
        }
        match method {
            // These are refused in any case, and for a better reason.
            _ if is_load(method) && self.read(|state| state.is_taken_over(tab)) => Ok(()),
            _ if is_load(method) => self.keep_draft(tab, Draft::Leave).await,
            cdp::MOUSE_EVENT if params["type"] == "mousePressed" => {
                let [x, y] = ["x", "y"].map(|axis| params[axis].as_f64().unwrap_or_default());
                self.keep_draft(tab, Draft::Click { x, y }).await
            }
            "Page.handleJavaScriptDialog" if params["accept"] != false => {
                let is_leaving = self
                    .read(|state| state.dialog(tab).is_some_and(|dialog| dialog.is_leave_prompt()));
                if is_leaving { Err(draft_error(tab, "holds", Draft::Leave)) } else { Ok(()) }
            }
            _ if cdp::replaces_selection(method, params) => {
                // Typing leaves no selection, so only the first key of a text asks the page.
                let outcome = match may_type {
                    Some(true) => Ok(()),
                    _ => self.keep_draft(tab, Draft::Type).await,
                };
                let may_select = params["commands"].as_array().is_some_and(|all| !all.is_empty());
                note(Some(outcome.is_ok()).filter(|is_ok| !(*is_ok && may_select)));
                outcome
            }
            _ => Ok(()),
        }
    }

    fn is_users(&self, session: &SessionId, tab: TabId) -> Result<bool> {
        self.read(|state| Ok(state.durable.sessions.require(session, tab)?.is_users()))
    }

    async fn keep_draft(&'static self, tab: TabId, action: Draft) -> Result<()> {
        if self.read(|state| state.pages.top(tab) == Some("") || state.crash(tab).is_some()) {
            return Ok(());
        }
        match B::loses_draft(self, tab, action).await {
            Some(false) => Ok(()),
            Some(true) => Err(draft_error(tab, "holds", action)),
            None => Err(draft_error(tab, "does not say whether it holds", action)),
        }
    }
}

fn draft_error(tab: TabId, holds: &str, action: Draft) -> RpcError {
    let message =
        format!("Tab {tab} is the user's and {holds} unsent text, which this could discard");
    RpcError::new(ErrorKind::Blocked, message).with_hint(match action {
        Draft::Type => "add to their text with `type`, or ask the user to clear it",
        Draft::Leave => "do this in a new tab",
        _ => "do this in a new tab, or ask the user to send their text or hand the tab back",
    })
}
