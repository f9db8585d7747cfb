//! Attachments that end while their tab lives on.
//!
//! Chrome takes the debugger off a tab that shows a PDF or a password manager's frame, and a host
//! can restart. A client of a debugging port would notice neither, so its sessions are kept, and
//! what they had switched on is switched on again.

use std::mem::take;

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::cdp::page::{self, RemoveScriptToEvaluateOnNewDocument as RemoveScript};
use tabwire_protocol::cdp::{ChromeError, Command, Event, runtime};
use tabwire_protocol::methods::{Attach, Detach};
use tabwire_protocol::{ErrorKind, RpcError, TabId, json};

use super::calls::{Call, Then};
use super::message::NOTHING;
use super::sessions::{SessionKey, auto_attach};
use super::tabs::{BLANK, has_gone};
use super::targets::{Address, Target};
use super::{Emulator, Outcome, read};

const MAX_REFUSALS: u32 = 50;

#[derive(Debug)]
pub enum Step {
    Detached,
    Attached,
    ReadFrames(Attachment),
    /// With the call that switches something on again, and how often it has been refused.
    Restored(Attachment, Call, u32),
    /// With the session, and the `identifier` that it knows the script by.
    AddedScript(Attachment, SessionKey, String),
    ResetChildren,
}

/// Counts a page's attachments. A command meant for one that has ended may run in the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Attachment(u64);

/// The reply to `Page.getFrameTree`. Its frames stay opaque, since clients get them whole.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Frames {
    frame_tree: Value,
}

impl Emulator {
    /// No call that was on its way is sent again.
    pub fn lose_host(&mut self) {
        let error = RpcError::outcome_unknown("The connection to the host was lost");
        while let Some(then) = self.calls.abandon_next() {
            self.resume(then, Err(&error));
        }
    }

    /// The attachments have lasted, but events were lost. A new attachment reports everything again.
    pub fn regain_host(&mut self) {
        for tab in self.tabs() {
            self.page(tab).into_iter().for_each(|page| page.is_attached |= page.is_open);
            self.detach(tab);
        }
        self.poll_soon();
    }

    pub fn lose_browser(&mut self, reason: &str) {
        self.tabs().into_iter().for_each(|tab| self.remove_target(&tab.into()));
        self.dismiss_all(reason);
        self.lose_host();
    }

    /// Takes the debugger, and with it Chrome's bar, off a tab that no session uses.
    pub(super) fn release_tab(&mut self, tab: TabId) {
        self.detach(tab);
        self.page(tab).into_iter().for_each(|page| (page.is_open, page.is_lost) = (false, false));
    }

    pub(super) fn lose_tab(&mut self, tab: TabId) {
        self.forget_attachment(tab);
        self.poll_soon();
        self.check_attachment(tab, false);
    }

    /// Attaches again if the tab's sessions have lost their attachment.
    pub(super) fn check_attachment(&mut self, tab: TabId, is_attached: bool) {
        if self.calls.is_held(tab) {
            return;
        }
        // Another client of the socket has detached, of which Chrome says nothing.
        if !is_attached && self.page(tab).is_some_and(|page| page.has_answered) {
            self.forget_attachment(tab);
        }
        if self.page(tab).is_some_and(|page| page.is_lost) {
            self.calls.hold(tab);
            let attach = Call::of(&Attach { tab_id: tab }).urgent();
            self.calls.push(attach, Then::Recovery(tab, Step::Attached));
        }
    }

    pub(super) fn resume_recovery(&mut self, tab: TabId, step: Step, outcome: Outcome<'_>) {
        if matches!(step, Step::Detached | Step::Attached) {
            self.calls.release(tab);
        }
        let current = self.page(tab).map(|page| page.attachment);
        match (step, outcome) {
            (_, Err(error)) if has_gone(error) => self.remove_target(&tab.into()),
            (Step::ResetChildren, _) => self.page(tab).into_iter().for_each(|page| {
                page.unanswered_resets = page.unanswered_resets.saturating_sub(1);
            }),
            (Step::ReadFrames(meant), _) if Some(meant) != current => {}
            // The next attachment gets its own copy, and the script would run twice.
            (Step::AddedScript(meant, ..), Ok(added)) if Some(meant) != current => {
                if let Some(page::Script { identifier }) = read(added) {
                    self.calls.post(&tab.into(), &RemoveScript { identifier });
                }
            }
            (Step::Detached, Err(error)) if error.kind() == ErrorKind::OutcomeUnknown => {
                self.page(tab).into_iter().for_each(|page| page.is_attached = true);
            }
            (Step::Detached, _) => self.check_attachment(tab, true),
            (Step::Attached, Ok(_)) => self.restore(tab),
            // The next poll tries again.
            (Step::ReadFrames(_), Err(error))
                if error.kind() != ErrorKind::Cdp || is_between_pages(error) =>
            {
                self.forget_attachment(tab)
            }
            (Step::Restored(meant, call, refusals), Err(error))
                if Some(meant) == current && is_between_pages(error) && refusals < MAX_REFUSALS =>
            {
                let step = Step::Restored(meant, call.clone(), refusals + 1);
                self.calls.push(call, Then::Recovery(tab, step));
            }
            (Step::ReadFrames(_), frames) => {
                if let Some(Frames { frame_tree }) = frames.ok().and_then(read) {
                    self.catch_up(tab, &frame_tree);
                }
                // Only now, when clients have had time to take in the end of the earlier children.
                if self.page(tab).is_some_and(|page| page.is_attached && take(&mut page.is_open)) {
                    self.open(&tab.into());
                }
            }
            (Step::AddedScript(_, key, id), Ok(result)) => {
                let script =
                    self.sessions.get_mut(&key).and_then(|own| own.enabled.scripts.get_mut(&id));
                if let (Some(script), Some(page::Script { identifier })) = (script, read(result)) {
                    script.real_id = identifier;
                }
            }
            (Step::Restored(..), _) | (_, Err(_)) => {}
        }
    }

    fn detach(&mut self, tab: TabId) {
        if !self.page(tab).is_some_and(|page| page.is_attached) {
            return;
        }
        self.forget_attachment(tab);
        // They would attach again.
        let error = RpcError::new(ErrorKind::Detached, "The session was detached first.");
        for then in self.calls.take_unsent_for(tab) {
            self.resume(then, Err(&error));
        }
        self.calls.hold(tab);
        self.calls
            .push(Call::of(&Detach { tab_id: tab }).urgent(), Then::Recovery(tab, Step::Detached));
    }

    fn forget_attachment(&mut self, tab: TabId) {
        let Some(page) = self.page(tab) else { return };
        (page.is_attached, page.has_answered, page.is_lost) = (false, false, page.is_open);
        page.attachment.0 += 1;
        page.contexts.clear();
        // Detaching lets a paused popup go on.
        (page.pauses_popups, page.is_paused, page.awaits_page) = (false, false, false);
        self.drop_trace(&tab.into());
        self.tab_list.with_dialog.remove(&tab);
        self.end_children(&tab.into());
    }

    /// Chrome announces a child once, and may have done so to an earlier client of the socket.
    pub(super) fn reset_children(&mut self, tab: TabId) {
        let address = Address::from(tab);
        self.end_children(&address);
        self.page(tab).into_iter().for_each(|page| page.unanswered_resets += 1);
        let call = Call::command(&address, &auto_attach(false, false));
        self.calls.push(call, Then::Recovery(tab, Step::ResetChildren));
    }

    /// Ends the children's sessions as Chrome does for a frame that moves into its parent's process.
    /// Otherwise Playwright drops the frame a moment later, after it has been announced again.
    fn end_children(&mut self, parent: &Address) {
        for child in self.children_of(parent) {
            self.end_children(&child);
            if let Some(Target { info, .. }) = self.targets.get(&child)
                && let ("iframe", Some(outer)) = (&*info.r#type, &info.parent_frame_id)
            {
                self.publish_attached(parent, info.target_id.0.clone(), outer.clone());
            }
            self.remove_target(&child);
        }
    }

    fn restore(&mut self, tab: TabId) {
        let address = Address::from(tab);
        let Some(page) = self.page(tab) else { return };
        page.is_attached = true;
        let attachment = page.attachment;
        if !take(&mut page.is_lost) {
            return self.release_tab(tab);
        }
        // What clients sent meanwhile comes after.
        let later = self.calls.set_aside();
        self.publish(&address, runtime::ExecutionContextsCleared::METHOD, NOTHING);
        let frames = Call::command(&address, &page::GetFrameTree {});
        self.calls.push(frames, Then::Recovery(tab, Step::ReadFrames(attachment)));
        // One of the clients' own commands may already have attached, and enabled it.
        self.calls.post(&address, &runtime::Disable {});
        for (key, session) in self.sessions.iter().filter(|(_, own)| own.is_at(&address)) {
            for call in session.enabled.calls(&address) {
                let step = Step::Restored(attachment, call.clone(), 0);
                self.calls.push(call, Then::Recovery(tab, step));
            }
            for (id, script) in &session.enabled.scripts {
                let mut params = read::<serde_json::Map<_, _>>(&script.params).unwrap_or_default();
                // A client's own world must exist in the present page, whose scripts must not run twice.
                params.insert("runImmediately".to_owned(), params.contains_key("worldName").into());
                let method = page::AddScriptToEvaluateOnNewDocument::METHOD;
                let call = Call::cdp(&address, method, &Value::from(params).to_string());
                let step = Step::AddedScript(attachment, *key, id.clone());
                self.calls.push(call, Then::Recovery(tab, step));
            }
        }
        self.calls.put_back(later);
    }

    /// Reports a navigation that happened while the debugger was off the tab.
    fn catch_up(&mut self, tab: TabId, tree: &Value) {
        let Ok(frame) = page::Frame::deserialize(&tree["frame"]) else { return };
        // The back end goes by way of an empty page where the debugger may not enter. A client would
        // take that for another navigation, which has interrupted its own.
        let url = frame.unreachable_url.as_ref().unwrap_or(&frame.url);
        let is_stopover =
            [BLANK, page::ERROR_PAGE_URL].contains(&&**url) && self.calls.is_navigating(tab);
        let Some(page) = self.page(tab) else { return };
        page.has_answered = true;
        if !is_stopover && page.loader.as_ref() != Some(&frame.loader_id) {
            self.publish_frames(&tab.into(), tree);
        }
    }

    fn publish_frames(&mut self, address: &Address, tree: &Value) {
        let frame = &tree["frame"];
        if let Ok(page::Frame { id, parent_id: Some(parent), .. }) = Deserialize::deserialize(frame)
        {
            self.publish_attached(address, id, parent);
        }
        let navigated = json!({ "frame": frame, "type": "Navigation" });
        self.publish(address, page::FrameNavigated::METHOD, &navigated.to_string());
        for child in tree["childFrames"].as_array().into_iter().flatten() {
            self.publish_frames(address, child);
        }
    }

    fn publish_attached(&mut self, address: &Address, frame_id: String, parent_frame_id: String) {
        let event = json::to_text(&page::FrameAttached { frame_id, parent_frame_id });
        self.publish(address, page::FrameAttached::METHOD, &event);
    }
}

/// Chrome refuses commands for a moment while one document gives way to the next.
fn is_between_pages(error: &RpcError) -> bool {
    error.is(ChromeError::NoActivePage)
}
