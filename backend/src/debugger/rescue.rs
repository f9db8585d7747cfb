//! The commands that must get through to a page that has crashed, hangs or is off limits.

use tabwire_protocol::cdp::{CdpError, ChromeError, Empty};
use tabwire_protocol::{ErrorKind, RpcError};

use super::Command;
use super::blank::Destination;
use super::events::LEAVE_PROMPT_MS;
use super::lease::RESCUE_WAIT_MS;
use crate::gate::is_interception;
use crate::state::pages::OffLimits;
use crate::state::presence::is_departure;
use crate::{Browser, Payload, Result};

pub fn is_rescue(method: &str) -> bool {
    matches!(
        method,
        "Page.navigate"
            | "Page.reload"
            | "Page.navigateToHistoryEntry"
            | "Page.stopLoading"
            | "Page.close"
            | "Page.handleJavaScriptDialog"
    )
}

/// Whether it lets go a page that the client itself holds, and that cannot wake until then.
pub fn is_release(method: &str) -> bool {
    matches!(method.split_once('.'), Some(("Fetch" | "Debugger", name)) if name != "enable")
        || method == "Runtime.runIfWaitingForDebugger"
}

impl<B: Browser> Command<'_, B> {
    pub(super) async fn rescue(&self) -> Result<B::Payload> {
        let (backend, tab) = (self.backend, self.target.tab);
        let done = || Payload::of(&Empty {});
        if is_departure(self.method) {
            backend.until_free_to_leave(tab).await?;
        }
        if self.method == "Page.close" {
            return self.close().await.map(|()| done());
        }
        let mut url = String::new();
        if self.method == "Page.navigate" {
            let invalid = |_| CdpError {
                code: -32602,
                message: "Invalid parameters: url must be a string".into(),
            };
            url = self.params.read::<Destination>().map_err(invalid)?.url;
            B::check_destination(&url)?;
        }
        if self.leave_blocked_page(&url).await? {
            return Ok(done());
        }
        match self.force_through().await {
            Err(error) if error.kind() == ErrorKind::Detached && url.starts_with("chrome:") => {
                let message = format!("The tab went to {url}, where Chrome lets no extension work");
                return Err(RpcError::new(ErrorKind::PageRestricted, message)
                    .with_hint("Page.navigate leaves it"));
            }
            Err(error) if error.is(ChromeError::NotAttached) => {
                backend.on_attachment_lost(tab, "target_closed")
            }
            // That the page is off limits may have shown only now.
            Err(error) if error.kind() == ErrorKind::Blocked => {
                if self.leave_blocked_page(&url).await? {
                    return Ok(done());
                }
            }
            Err(error)
                if self.method == "Page.navigate" && error.kind() == ErrorKind::PageRestricted =>
            {
                self.lease.permit()?;
                B::leave_page(backend, tab).await?;
            }
            outcome => return outcome,
        }
        self.force_through().await
    }

    /// Sends the command even if the page cannot be woken.
    pub(super) async fn force_through(&self) -> Result<B::Payload> {
        let (backend, session, tab) = (self.backend, self.lease.session, self.target.tab);
        let order = B::timeout(RESCUE_WAIT_MS, self.lease.ready()).await;
        if !matches!(order, Some(Ok(_))) {
            backend.enforce_policy(session, tab).await?;
            backend.attach(session, tab).await?;
        }
        let is_navigation = self.target.child.is_none() && self.method.starts_with("Page.navigate");
        let commits = if is_navigation { backend.until_committed(tab).await } else { None };
        self.lease.permit()?;
        self.require_not_taken_over()?;
        backend.bypass_workers(tab);
        if is_interception(self.method) {
            drop(order);
            return self.run_beside_gate().await;
        }
        if let Some(blank) = self.blank_destination() {
            drop(order);
            return Box::pin(self.go_blank(blank, commits)).await;
        }
        let answer = self.forward();
        drop(order);
        match is_navigation {
            true => backend.follow_navigation(tab, commits, answer).await,
            false => answer.await,
        }
    }

    /// Takes a tab off a page that is off limits, without the debugger, unless that page is the
    /// user's own business. Returns whether that was all that the command asked for.
    async fn leave_blocked_page(&self, url: &str) -> Result<bool> {
        let (backend, session, tab) = (self.backend, self.lease.session, self.target.tab);
        let off_limits = || backend.read(|state| state.off_limits(session, tab));
        if off_limits().is_some() {
            backend.enforce_policy(session, tab).await?;
        }
        let Some(blocked) = off_limits() else { return Ok(false) };
        let is_users = backend
            .read(|state| state.tab(tab).is_none_or(|tab| tab.is_claimed() || tab.is_handed_off));
        let is_frame = matches!(blocked, OffLimits::Frame(_));
        let is_reload = self.method == "Page.reload" && is_frame;
        let is_leaving = !url.is_empty() && self.target.child.is_none() && (is_frame || !is_users);
        if !is_reload && !is_leaving {
            return self.lease.permit().map(|()| false);
        }
        backend.cut_off(tab, "blocked").await;
        if is_reload {
            B::reload(backend, tab).await?;
        } else {
            B::leave_page(backend, tab).await?;
            backend.write(|state| {
                let page = state.pages.of(tab);
                (page.top, page.is_surveyed) = (Some(String::new()), false);
            });
        }
        backend.enforce_policy(session, tab).await.map(|()| is_reload)
    }

    /// Chrome answers `Page.close` before it has asked the page, so success waits for the tab to go.
    async fn close(&self) -> Result<()> {
        let (backend, session, tab) = (self.backend, self.lease.session, self.target.tab);
        if backend.read(|state| state.tab(tab).is_some_and(|tab| !tab.is_claimed())) {
            return B::close_tabs(backend, session, vec![tab]).await.into_iter().collect();
        }
        if backend.read(|state| state.is_model(session)) {
            let message =
                format!("Tab {tab} is the user's, and a model never closes one of theirs");
            return Err(
                RpcError::new(ErrorKind::Blocked, message).with_hint("finalizeTabs gives it back")
            );
        }
        match self.force_through().await {
            Err(error) if error.kind() != ErrorKind::Detached => return Err(error),
            _ => {}
        }
        let gone = backend.until(|state| state.tab(tab).is_none().then_some(()));
        B::timeout(LEAVE_PROMPT_MS + RESCUE_WAIT_MS, gone).await.ok_or_else(|| {
            RpcError::new(
                ErrorKind::Browser,
                format!("Tab {tab} is the user's, and its page asked to stay open"),
            )
            .with_hint("it may hold unsaved work; finalizeTabs gives it back")
        })
    }
}
