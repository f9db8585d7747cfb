//! CDP events: noted where they matter to us, then passed to the session that owns the tab.

use tabwire_protocol::cdp::page::{DownloadWillBegin, FrameNavigated, JavascriptDialogOpening};
use tabwire_protocol::cdp::target::{AttachedToTarget, DetachedFromTarget};
use tabwire_protocol::notifications::CdpEvent;
use tabwire_protocol::watch::TabEvent;
use tabwire_protocol::{SessionId, TabId};

use super::is_blank;
use crate::state::attachment::{Dialog, Wakefulness};
use crate::state::downloads::Starter;
use crate::{Backend, Browser, CdpTarget, Payload, Result, Urgency};

/// How long a client has to answer the leave prompt of a claimed tab, before the page stays.
pub const LEAVE_PROMPT_MS: u32 = 2_000;

impl<B: Browser> Backend<B> {
    /// Takes an event of a shared session.
    pub fn on_cdp_event(
        &'static self,
        from: CdpTarget,
        method: String,
        params: B::Payload,
    ) -> Result<()> {
        let tab = from.tab;
        let found = self.read(|state| {
            let (session, attachment) = (state.owner(tab)?, state.attachment(tab)?);
            // Detaching takes a moment, in which nothing more may be heard.
            let is_cut_off = state.require_active(&session).is_err()
                || state.off_limits(&session, tab).is_some();
            Some((
                session,
                attachment.is_for_clients(from.child.as_ref(), &method),
                attachment.is_watched,
                is_cut_off,
            ))
        });
        let Some((session, is_for_clients, is_watched, is_cut_off)) = found else { return Ok(()) };
        if self.gate_event(&from, &method, &params)? {
            return Ok(());
        }
        let is_ours_alone = self.note_event(&session, &from, &method, &params)?;
        if is_cut_off || (from.child.is_none() && self.is_of_detour(tab, &method)) {
            return Ok(());
        }
        let params = self.filter_event(&session, tab, &method, params);
        let urgency =
            if method.starts_with("Network.") { Urgency::WithNext } else { Urgency::Soon };
        if is_for_clients && !is_ours_alone {
            self.notify_by(urgency, Some(session), &CdpEvent::new(tab, from.child, method, params));
        } else if is_watched && !method.starts_with("Page.screencast") {
            let event = TabEvent::Cdp(CdpEvent::new(tab, from.child, method, params));
            self.notify_by(urgency, Some(session), &event);
        }
        Ok(())
    }

    /// Returns whether the event is about something that clients do not know of.
    fn note_event(
        &'static self,
        session: &SessionId,
        from: &CdpTarget,
        method: &str,
        params: &B::Payload,
    ) -> Result<bool> {
        let (tab, is_root) = (from.tab, from.child.is_none());
        match method {
            "Target.attachedToTarget" => return Ok(self.on_child_attached(from, params.read()?)),
            "Target.detachedFromTarget" => {
                let DetachedFromTarget { session_id, .. } = params.read()?;
                let was_hidden = self.update_attachment(tab, |tab| {
                    let was_hidden = tab.is_hidden(&session_id);
                    tab.remove_child(&session_id);
                    was_hidden
                });
                return Ok(was_hidden.unwrap_or(true));
            }
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => {
                self.on_console_line(session, from, method, params);
            }
            "Inspector.detached" => return Ok(is_root),
            "Page.javascriptDialogOpening" => self.on_dialog(from, params.read()?),
            "Page.javascriptDialogClosed" => {
                _ = self.update_attachment(tab, |tab| tab.dialog = None)
            }
            "Page.fileChooserOpened" => self.on_chooser_opened(from, params.read()?),
            "Page.downloadWillBegin" => self.on_download_announced(session, tab, params.read()?),
            "Page.frameNavigated" => self.on_frame_navigated(from, params.read()?),
            "Inspector.targetCrashed" if is_root => {
                self.update_attachment(tab, |tab| {
                    (tab.is_crashed, tab.dialog, tab.wakefulness) =
                        (true, None, Wakefulness::Unknown);
                });
            }
            "Inspector.targetReloadedAfterCrash" if is_root => {
                _ = self.update_attachment(tab, |tab| tab.is_crashed = false)
            }
            _ => {}
        }
        Ok(false)
    }

    fn on_child_attached(&'static self, parent: &CdpTarget, event: AttachedToTarget) -> bool {
        let (child, info) = (event.session_id, event.target_info);
        let is_frame = info.r#type == "iframe";
        let is_hidden = self.update_attachment(parent.tab, |tab| {
            tab.add_child(parent.child.clone(), child.clone(), info.target_id, is_frame);
            tab.is_hidden(&child)
        });
        if is_frame {
            self.set_up_frame(&CdpTarget { tab: parent.tab, child: Some(child.clone()) });
        }
        self.gate_child(parent, child, is_frame);
        is_hidden.unwrap_or(true)
    }

    fn on_download_announced(
        &'static self,
        session: &SessionId,
        tab: TabId,
        event: DownloadWillBegin,
    ) {
        let (now, is_in_front) = (B::now(), B::is_in_front(self, tab));
        self.write(|state| {
            // In the tab that the user is looking at, what no client asked for is theirs.
            if state.activity.has_call(tab) || state.activity.was_acted_on(tab, now) || !is_in_front
            {
                let starter = Starter { session: session.clone(), tab };
                state.durable.downloads.announce(starter, &event.guid, &event.url, now);
            }
        });
    }

    fn on_frame_navigated(
        &'static self,
        from: &CdpTarget,
        FrameNavigated { frame, .. }: FrameNavigated,
    ) {
        let (tab, is_top) = (from.tab, from.child.is_none() && frame.parent_id.is_none());
        self.write(|state| {
            // The browser reports the commit too, but maybe only after the next command's answer.
            match state.pages.of(tab) {
                _ if frame.unreachable_url.is_some() => {}
                page if is_top => page.show(&frame.url),
                page => page.add_frame(&frame.url),
            }
            if is_top {
                state.durable.choosers.forget_tab(tab);
            } else {
                state.durable.choosers.forget_frame(&frame.id);
            }
        });
        if is_top {
            let is_in_doubt = B::LENDS_ORIGIN && is_blank(&frame.url);
            self.update_attachment(tab, |tab| {
                (tab.is_drawn, tab.may_have_our_origin) = (false, is_in_doubt);
            });
            self.note_new_page(tab, &frame.id);
        }
        self.cut_off_if_blocked(tab);
    }

    fn on_dialog(&'static self, from: &CdpTarget, opening: JavascriptDialogOpening) {
        let (tab, now) = (from.tab, B::now());
        let dialog = Dialog { kind: opening.r#type, child: from.child.clone() };
        let is_leave_prompt = dialog.is_leave_prompt();
        self.update_attachment(tab, |tab| tab.dialog = Some(dialog));
        let (is_by_agent, is_users) = self.read(|state| {
            let is_driven = state.is_driven(tab)
                && (!state.is_taken_over(tab) || state.has_client_acted_last(tab, now));
            (
                is_driven && state.activity.was_acted_on(tab, now),
                state.tab(tab).is_none_or(|tab| tab.is_users()),
            )
        });
        if !is_leave_prompt || !is_by_agent {
            return;
        }
        B::on_raised(self, tab);
        // A model may not accept it in a tab of the user's, so there is no answer to wait for.
        if !is_users || self.read(|state| state.is_models_tab(tab)) {
            return drop(self.answer_dialog(from, !is_users));
        }
        // The prompt blocks the user's whole window, and their next Enter would throw their work away.
        B::spawn(async move {
            let answered = self.until(|state| state.dialog(tab).is_none().then_some(()));
            if B::timeout(LEAVE_PROMPT_MS, answered).await.is_none() {
                self.clear_dialog(tab).await;
            }
        });
    }
}
