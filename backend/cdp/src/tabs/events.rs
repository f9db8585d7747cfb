//! Sorts the connection's events: the browser's own, a private session's, and a shared one's.

use tabwire_backend::state::attachment::Dialog;
use tabwire_backend::state::pages::{SUBFRAME, TOP};
use tabwire_backend::{CdpTarget, Payload, Result, Runtime};
use tabwire_protocol::cdp::network::WebSocketCreated;
use tabwire_protocol::cdp::page::{
    self, Frame, FrameNavigated, FrameRequestedNavigation, JavascriptDialogOpening,
};
use tabwire_protocol::cdp::runtime::RunIfWaitingForDebugger;
use tabwire_protocol::cdp::target::{AttachedToTarget, DetachedFromTarget};
use tabwire_protocol::{CdpSessionId, TabId};

use super::routes::{Role, Route};
use crate::cdp::wire::{Event, Raw};
use crate::connection::{Cdp, Connection};

impl Connection {
    pub fn on_event(self, Event { session, method, params }: Event<'_>) {
        Cdp::warn_on_error(match session {
            Some(session) => self.on_session_event(&session, method, params),
            None => self.on_browser_event(method, &params),
        });
    }

    fn on_browser_event(self, method: &str, params: &Raw) -> Result<()> {
        match method {
            "Target.attachedToTarget" => self.on_attached(params.read()?),
            "Target.detachedFromTarget" => {
                let DetachedFromTarget { session_id, .. } = params.read()?;
                match self.read(|state| state.browser.routes.get(&session_id).cloned()) {
                    Some(Route { tab, role: Role::Private, .. }) => self.forget_tab(tab),
                    Some(Route { tab, .. }) => self.lose_shared(tab, "target_closed"),
                    None => self.forget_session(&session_id),
                }
            }
            "Fetch.requestPaused" => Cdp::spawn(self.on_any_request(params.read()?)),
            "Browser.downloadProgress" => self.on_download_progress(params.read()?),
            _ => {}
        }
        Ok(())
    }

    pub fn lose_shared(self, tab: TabId, reason: &str) {
        self.forget_shared(tab);
        self.on_attachment_lost(tab, reason);
    }

    fn on_session_event(self, session: &CdpSessionId, method: &str, params: Raw) -> Result<()> {
        let Some(Route { tab, role, parent }) =
            self.read(|state| state.browser.routes.get(session).cloned())
        else {
            if method == "Fetch.requestPaused" {
                self.judge_workers_request(session, params.read()?);
            }
            return Ok(());
        };
        match method {
            "Target.attachedToTarget" => {
                let (child, parent) =
                    (params.read::<AttachedToTarget>()?.session_id, Some(session.clone()));
                self.write(|state| state.browser.routes.add(child, Route { tab, role, parent }));
            }
            "Target.detachedFromTarget" => {
                self.forget_session(&params.read::<DetachedFromTarget>()?.session_id)
            }
            "Page.frameRequestedNavigation" => {
                let FrameRequestedNavigation { url, disposition, .. } = params.read()?;
                self.update_tab(tab, |tab| tab.is_navigated_by_client = false);
                if disposition.starts_with("new") {
                    self.write(|state| state.browser.links.note(tab, &url));
                }
            }
            _ => {}
        }
        let from = CdpTarget { tab, child: parent.map(|_| session.clone()) };
        if role != Role::Shared {
            return self.on_private_event(&from, session, method, &params);
        }
        let download = (method == "Page.downloadWillBegin").then(|| params.read()).transpose()?;
        self.on_cdp_event(from, method.to_owned(), params)?;
        download.into_iter().for_each(|begun| self.on_download_begun(begun));
        Ok(())
    }

    fn on_private_event(
        self,
        from: &CdpTarget,
        session: &CdpSessionId,
        method: &str,
        params: &Raw,
    ) -> Result<()> {
        let (tab, is_root) = (from.tab, from.child.is_none());
        match method {
            "Fetch.requestPaused" => self.judge_request(Some(session), Some(tab), params.read()?),
            "Network.webSocketCreated" if self.read(|state| state.is_gated(tab)) => {
                self.on_socket(tab, &params.read::<WebSocketCreated>()?.url);
            }
            "Target.attachedToTarget" => {
                let AttachedToTarget { session_id, target_info, .. } = params.read()?;
                if target_info.r#type == "iframe" {
                    self.note_frame(tab, &target_info.url);
                    drop(self.send_via(&session_id, page::Enable {}));
                } else {
                    self.write(|state| state.browser.routes.set_role(&session_id, Role::Worker));
                }
                self.intercept(&session_id);
                drop(self.send_via(&session_id, RunIfWaitingForDebugger {}));
            }
            "Page.frameNavigated" => match params.read::<FrameNavigated>()?.frame {
                frame if is_root && frame.parent_id.is_none() => {
                    self.on_page_committed(tab, &frame)
                }
                frame => self.note_frame(tab, &frame.url),
            },
            "Page.frameStoppedLoading" => _ = self.update_tab(tab, |tab| tab.is_unsettled = false),
            "Page.javascriptDialogOpening" if is_root => {
                let kind = params.read::<JavascriptDialogOpening>()?.r#type;
                self.set_dialog(tab, Some(Dialog { kind, child: None }));
            }
            "Page.javascriptDialogClosed" | "Inspector.targetCrashed" if is_root => {
                self.set_dialog(tab, None)
            }
            _ => {}
        }
        Ok(())
    }

    fn on_page_committed(self, tab: TabId, frame: &Frame) {
        let is_fresh = self.update_tab(tab, |tab| {
            (tab.is_unsettled, tab.commits) = (false, tab.commits.wrapping_add(1));
            std::mem::take(&mut tab.is_navigated_by_client)
        });
        // An error page holds nothing of its site.
        match frame.unreachable_url {
            Some(_) => self.on_committed(tab, TOP, "", true),
            None => self.on_committed(tab, TOP, &frame.url, is_fresh == Some(true)),
        }
        self.on_navigation_ended(tab, None);
        self.update_socket_rules(tab);
        self.guard_workers();
    }

    fn note_frame(self, tab: TabId, url: &str) {
        self.on_committed(tab, SUBFRAME, url, false);
        self.guard_workers();
    }

    fn set_dialog(self, tab: TabId, dialog: Option<Dialog>) {
        self.update_tab(tab, |tab| tab.dialog.clone_from(&dialog));
        self.update_attachment(tab, |tab| tab.dialog = dialog);
    }
}
