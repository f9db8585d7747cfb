//! What has happened in one tab, kept from its events: a state machine with no I/O and no clock.

mod console;
mod exchange;
mod gate;
mod network;
mod notices;
mod page;
mod page_tools;
mod ring;
mod writes;

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, from_value};
use tabwire_protocol::cdp::{Event, input, inspector, log, runtime, target};
use tabwire_protocol::notifications::DownloadChange;
use tabwire_protocol::page::Dialog;
use tabwire_protocol::watch::CONSOLE_MUTED;
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, TabId, TargetId};

pub use self::console::{Console, exception_text};
pub use self::exchange::Headers;
pub use self::network::{Network, Record, redact};
use self::notices::{Notice, Notices};
pub use self::page_tools::{Answer, MAX_OUTPUT_BYTES, PageTools};
pub use self::ring::Ring;
pub use self::writes::site_of;
use crate::line::clip;
use crate::op::Confirmation;
use crate::secrets::Secrets;

/// CDP gives a cross-site frame's target the frame's own id.
pub type FrameId = TargetId;

/// The function through which our script reports a [`Confirmation`].
pub const BINDING: &str = "tabwireConfirm";

#[derive(Debug, Default)]
pub struct Journal {
    pub main_frame: FrameId,
    pub url: String,
    /// How many documents the main frame has had.
    pub commits: u64,
    /// How often its URL has changed within a document.
    pub moves: u64,
    /// How often any frame's URL has changed, in any way.
    pub frame_moves: u64,
    /// Whether the next document of the main frame has been asked for, and has not come yet.
    pub is_leaving: bool,
    /// Whether that is a move through the history. A cached page stops loading before it has come.
    is_traversing: bool,
    /// Whether a leave prompt was answered with "stay".
    pub has_stayed: bool,
    /// Whether the page, when it was last asked, did not want to be left.
    pub says_unsaved: bool,
    pub is_error_page: bool,
    pub is_crashed: bool,
    pub is_closed: bool,
    /// Whether the tab is closing at a client's request, which needs no warning.
    pub expects_closing: bool,
    /// How often the debugger has lost the tab.
    pub detachments: u64,
    /// How often the user has typed or clicked in the tab.
    pub user_inputs: u64,
    confirmations: HashMap<Confirmation, u64>,
    notices: Notices,
    pub loads: HashMap<FrameId, Load>,
    /// Each cross-site frame's CDP session.
    pub children: HashMap<FrameId, CdpSessionId>,
    pub console: Console,
    pub network: Network,
    pub gate: gate::GatedWrites,
    pub tools: PageTools,
    pub open_dialog: Option<OpenDialog>,
    /// The dialogs that have closed, and that no result has reported yet.
    pub closed_dialogs: Ring<Dialog, 20>,
    /// Grows each time that the page asks for a new tab.
    pub tabs_asked_for: u64,
    pub opened_tabs: Ring<TabId, 20>,
    /// The names that the page suggested, in the order of `downloads`.
    pub download_names: Ring<String, 20>,
    pub downloads: Ring<DownloadChange, 20>,
    /// Each one's input. A File System Access picker has none.
    pub choosers: Ring<Option<i64>, 1>,
    pub drags: Ring<Value, 1>,
    /// How many events were lost on their way here.
    pub lost_events: u64,
}

/// How far a frame's navigation is. It is forgotten once its document is parsed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// The page asked for it, and Chrome may yet drop it with no event.
    Requested,
    Started,
}

#[derive(Clone, Debug)]
pub struct OpenDialog {
    pub dialog: Dialog,
    pub child: Option<CdpSessionId>,
    /// That of the frame that opened it.
    pub url: String,
    pub is_answered: bool,
}

#[derive(Deserialize)]
struct ConsoleMuted {
    domain: String,
}

impl Journal {
    /// Returns the frame whose document has gone, if the event says so.
    pub fn on_event(
        &mut self,
        child: Option<CdpSessionId>,
        method: &str,
        params: Value,
    ) -> Option<FrameId> {
        let outcome = match method.split_once('.')?.0 {
            "Page" => self.on_page_event(child, method, params),
            "Network" => self.network.on_event(child, method, params).map(|()| None),
            "WebMCP" => self.tools.on_event(&self.main_frame, method, params).map(|()| None),
            _ => self.on_other_event(child, method, params).map(|()| None),
        };
        outcome.inspect_err(|_| self.notices.push(Notice::UnreadableEvent(method.into()))).ok()?
    }

    fn on_other_event(
        &mut self,
        child: Option<CdpSessionId>,
        method: &str,
        params: Value,
    ) -> serde_json::Result<()> {
        match method {
            runtime::BindingCalled::METHOD => {
                let runtime::BindingCalled { name, payload, .. } = from_value(params)?;
                match (name.as_str(), payload.parse(), payload.strip_prefix("parting ")) {
                    (BINDING, Ok(kind), _) => *self.confirmations.entry(kind).or_default() += 1,
                    (BINDING, _, Some(text)) => self.notices.push(Notice::Parting(text.into())),
                    _ => {}
                }
            }
            runtime::ConsoleApiCalled::METHOD => self.on_console_call(&from_value(params)?),
            runtime::ExceptionThrown::METHOD => self.console.on_exception(&from_value(params)?),
            log::EntryAdded::METHOD => {
                self.console.on_entry(from_value::<log::EntryAdded>(params)?.entry)
            }
            CONSOLE_MUTED => {
                self.console.note_muted(child, from_value::<ConsoleMuted>(params)?.domain);
                self.notices.push(Notice::ConsoleMuted);
            }
            input::DragIntercepted::METHOD => {
                self.drags.push(from_value::<input::DragIntercepted>(params)?.data)
            }
            target::AttachedToTarget::METHOD => {
                let target::AttachedToTarget { session_id, target_info, .. } = from_value(params)?;
                if target_info.r#type == "iframe" {
                    self.children.insert(target_info.target_id, session_id);
                }
            }
            target::DetachedFromTarget::METHOD => {
                let target::DetachedFromTarget { session_id, .. } = from_value(params)?;
                self.children.retain(|_, child| *child != session_id);
            }
            inspector::TargetCrashed::METHOD if child.is_some() => {
                self.notices.push(Notice::FrameCrashed)
            }
            _ if child.is_some() => {}
            inspector::TargetReloadedAfterCrash::METHOD => self.is_crashed = false,
            inspector::TargetCrashed::METHOD | inspector::Detached::METHOD => {
                self.is_crashed |= method == inspector::TargetCrashed::METHOD;
                self.detachments += u64::from(method == inspector::Detached::METHOD);
                self.network.writes.forget_open();
                self.forget_loads();
                self.open_dialog = None;
            }
            _ => {}
        }
        Ok(())
    }

    fn on_console_call(&mut self, call: &runtime::ConsoleApiCalled) {
        let argument = |index: usize| call.args.get(index)?.value.as_ref();
        let text = |index| argument(index).and_then(Value::as_str).unwrap_or_default();
        if text(0) != notices::MARK {
            return self.console.on_call(call);
        }
        match text(1) {
            _ if self.notices.is_repeat(call.timestamp) => {}
            "unsaved" => self.says_unsaved = true,
            "dropped" => {
                let count = argument(2).and_then(Value::as_u64).unwrap_or_default();
                self.console.note_dropped(call.timestamp, count);
            }
            "extension" => self.notices.push(Notice::ForeignFrame),
            "print" => self.notices.push(Notice::Print),
            "passkey" => self.notices.push(Notice::Passkey),
            "worker" => self.notices.push(Notice::WorkerCutOff),
            "stayed" => self.notices.push(Notice::Stayed),
            "held" => self.notices.push(Notice::WindowHeld),
            "replaced" => self.notices.push(Notice::ClipboardReplaced),
            "copied" => self.notices.push(Notice::Copied(clip(text(2), 2000))),
            _ => {}
        }
    }

    pub fn confirmations(&self, kind: Confirmation) -> u64 {
        self.confirmations.get(&kind).copied().unwrap_or_default()
    }

    pub fn note_download(&mut self, change: DownloadChange) {
        match self.downloads.find_mut(|known| known.id == change.id) {
            Some(known) => *known = change,
            None => self.downloads.push(change),
        }
    }

    /// Returns whether that was unexpected.
    pub fn note_closed(&mut self) -> bool {
        self.forget_loads();
        (self.is_closed, self.open_dialog) = (true, None);
        !self.expects_closing
    }

    pub fn note_popup_closed(&mut self, tab: TabId) {
        if self.opened_tabs.since(0).any(|opened| *opened == tab) {
            self.notices.push(Notice::PopupClosed(tab));
        }
    }

    pub fn stays(&self) -> u32 {
        self.notices.stays
    }

    /// Turns the warning that the page was kept from leaving into an error.
    pub fn take_stay(&mut self) -> RpcError {
        self.notices.withdraw(&Notice::Stayed);
        RpcError::new(ErrorKind::TakenOver, notices::STAYED).with_hint(notices::STAYED_HINT)
    }

    /// For when another result has reported it.
    pub fn forget_popup_closed(&mut self, tab: TabId) {
        self.notices.withdraw(&Notice::PopupClosed(tab));
    }

    /// Whether there is no page left to answer.
    pub fn is_over(&self) -> bool {
        self.is_crashed || self.is_closed
    }

    /// What no result has reported yet. Each is given once.
    pub fn take_warnings(&mut self, secrets: &Secrets) -> Vec<String> {
        let gated = crate::writes::take_as_warnings(self, secrets);
        let notices = self.notices.take().into_iter().map(|notice| notice.warning(secrets));
        self.network.writes.take_warnings().into_iter().chain(gated).chain(notices).collect()
    }

    pub fn main_load(&self) -> Option<Load> {
        self.loads.get(&self.main_frame).copied()
    }
}

#[cfg(test)]
mod tests;
