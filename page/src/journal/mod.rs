//! What has happened in one tab, kept from its events: a state machine with no I/O and no clock.

mod console;
mod network;
mod notices;
mod ring;
mod writes;

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use tabwire_protocol::notifications::DownloadChange;
use tabwire_protocol::page::{Dialog, DialogOutcome};
use tabwire_protocol::watch::CONSOLE_MUTED;
use tabwire_protocol::{CdpSessionId, TabId, TargetId};

pub use self::console::{Console, exception_text};
pub use self::network::Network;
use self::notices::{Notice, Notices};
pub use self::ring::Ring;
pub use self::writes::site_of;
use crate::line::clip;
use crate::secrets::Secrets;

/// CDP gives a cross-site frame's target the frame's own id.
pub type FrameId = TargetId;

const MAX_LOADS: usize = 500;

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
    /// Whether the tab is closing at a client's wish, which is no news.
    pub expects_closing: bool,
    /// How often the debugger has lost the tab.
    pub detachments: u64,
    /// How often the user has typed or clicked in the tab.
    pub user_inputs: u64,
    notices: Notices,
    pub loads: HashMap<FrameId, Load>,
    /// Each cross-site frame's CDP session.
    pub children: HashMap<FrameId, CdpSessionId>,
    pub console: Console,
    pub network: Network,
    pub open_dialog: Option<OpenDialog>,
    /// The dialogs that have closed, and that no result has reported yet.
    pub closed_dialogs: Ring<Dialog, 20>,
    /// Grows each time that the page asks for a new tab.
    pub tabs_asked_for: u64,
    pub opened_tabs: Ring<TabId, 20>,
    /// The names that the page suggested, in the order of `downloads`.
    pub download_names: Ring<String, 20>,
    pub downloads: Ring<DownloadChange, 20>,
    pub choosers: Ring<Chooser, 1>,
    pub drags: Ring<Value, 1>,
    /// How many events were lost on their way here.
    pub lost_events: u64,
}

/// How far a frame's navigation is. It is forgotten once its document is parsed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// The page asked for it, and Chrome may yet drop it without a word.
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

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chooser {
    pub backend_node_id: Option<i64>,
}

fn text_at<'a>(params: &'a Value, key: &str) -> &'a str {
    params[key].as_str().unwrap_or_default()
}

impl Journal {
    /// Returns the frame whose document has gone, if that is the news.
    pub fn note(
        &mut self,
        child: Option<CdpSessionId>,
        method: &str,
        params: Value,
    ) -> Option<FrameId> {
        let text = |key| text_at(&params, key);
        match method.split_once('.')? {
            ("Network", event) => self.network.note(event, &params),
            ("Runtime", "consoleAPICalled") if notices::is_notice(&params) => {
                match self.notices.name_of(&params)? {
                    "unsaved" => self.says_unsaved = true,
                    "dropped" => self.console.note_dropped(&params),
                    "extension" => self.notices.push(Notice::ForeignFrame),
                    "print" => self.notices.push(Notice::Print),
                    "passkey" => self.notices.push(Notice::Passkey),
                    "stayed" => self.notices.push(Notice::Stayed),
                    "held" => self.notices.push(Notice::WindowHeld),
                    "replaced" => self.notices.push(Notice::ClipboardReplaced),
                    "copied" => {
                        let text = clip(text_at(&params["args"][2], "value"), 2000);
                        self.notices.push(Notice::Copied(text));
                    }
                    _ => {}
                }
            }
            _ if method == CONSOLE_MUTED => {
                self.console.note_muted(child, text("domain"));
                self.notices.push(Notice::ConsoleMuted);
            }
            ("Runtime" | "Log", event) => self.console.note(event, &params),
            ("Input", "dragIntercepted") => self.drags.push(params["data"].clone()),
            ("Target", "attachedToTarget") if params["targetInfo"]["type"] == "iframe" => {
                let frame = TargetId(text_at(&params["targetInfo"], "targetId").to_owned());
                self.children.insert(frame, CdpSessionId(text("sessionId").to_owned()));
            }
            ("Target", "detachedFromTarget") => {
                self.children.retain(|_, child| child.0 != text("sessionId"))
            }
            ("Inspector", "targetCrashed") if child.is_some() => {
                self.notices.push(Notice::FrameCrashed)
            }
            ("Inspector", "targetReloadedAfterCrash") if child.is_none() => self.is_crashed = false,
            ("Inspector", event @ ("targetCrashed" | "detached")) if child.is_none() => {
                self.is_crashed |= event == "targetCrashed";
                self.detachments += u64::from(event == "detached");
                self.network.writes.forget_open();
                self.forget_loads();
                self.open_dialog = None;
            }
            ("Page", "javascriptDialogOpening") => {
                let default_value =
                    Some(clip(text("defaultPrompt"), 2000)).filter(|value| !value.is_empty());
                let (kind, message) = (text("type").to_owned(), clip(text("message"), 2000));
                let dialog =
                    Dialog { kind, message, default_value, handled_as: DialogOutcome::Raised };
                self.open_dialog = Some(OpenDialog {
                    dialog,
                    child,
                    url: text("url").to_owned(),
                    is_answered: false,
                });
            }
            ("Page", "javascriptDialogClosed") => {
                let OpenDialog { dialog, .. } = self.open_dialog.take()?;
                let is_accepted = params["result"] == true;
                let handled_as =
                    if is_accepted { DialogOutcome::Accepted } else { DialogOutcome::Dismissed };
                if dialog.kind == "beforeunload" && !is_accepted {
                    self.forget_loads();
                    (self.has_stayed, self.says_unsaved) = (true, false);
                }
                self.closed_dialogs.push(Dialog { handled_as, ..dialog });
            }
            ("Page", "fileChooserOpened") => {
                self.choosers.push(serde_json::from_value(params).ok()?)
            }
            ("Page", "windowOpen") => self.tabs_asked_for += 1,
            ("Page", event) => return self.note_navigation(child.is_none(), event, &params),
            _ => {}
        }
        None
    }

    fn note_navigation(&mut self, is_root: bool, event: &str, params: &Value) -> Option<FrameId> {
        let frame = TargetId(text_at(params, "frameId").to_owned());
        if self.loads.len() > MAX_LOADS {
            self.loads.retain(|frame, _| *frame == self.main_frame);
        }
        match event {
            "frameRequestedNavigation" => match text_at(params, "disposition") {
                "currentTab" => _ = self.loads.entry(frame).or_insert(Load::Requested),
                "newTab" | "newWindow" => self.tabs_asked_for += 1,
                _ => {}
            },
            "frameStartedNavigating"
                if !text_at(params, "navigationType").ends_with("ameDocument") =>
            {
                if frame == self.main_frame {
                    self.is_leaving = true;
                    self.is_traversing = text_at(params, "navigationType").starts_with("history");
                }
                self.loads.insert(frame, Load::Started);
            }
            "frameStoppedLoading" => self.end_load(&frame),
            "domContentEventFired" if is_root && !self.is_leaving => {
                self.loads.remove(&self.main_frame);
            }
            "downloadWillBegin" => {
                self.end_load(&frame);
                self.download_names.push(clip(text_at(params, "suggestedFilename"), 255));
            }
            "navigatedWithinDocument" => {
                self.frame_moves += 1;
                if self.loads.get(&frame) == Some(&Load::Requested) {
                    self.loads.remove(&frame);
                }
                if frame == self.main_frame {
                    self.url = text_at(params, "url").to_owned();
                    self.moves += 1;
                }
            }
            "frameDetached" => {
                // A frame that moves to another process goes on loading there.
                if params["reason"] != "swap" {
                    self.loads.remove(&frame);
                }
                return Some(frame);
            }
            "frameNavigated" => {
                let frame = TargetId(text_at(&params["frame"], "id").to_owned());
                let is_main = is_root && params["frame"]["parentId"].is_null();
                if (is_main || !self.is_leaving) && std::mem::take(&mut self.says_unsaved) {
                    self.notices.push(Notice::LeftUnsaved(self.url.clone()));
                }
                if is_main {
                    for write in self.network.writes.leave_page() {
                        self.notices.push(Notice::Abandoned(write));
                    }
                    self.is_crashed = false;
                    self.set_main_frame(&params["frame"]);
                    self.commits += 1;
                    self.is_leaving = false;
                }
                self.frame_moves += 1;
                if params["type"] == "BackForwardCacheRestore" {
                    self.loads.remove(&frame);
                }
                return Some(frame);
            }
            _ => {}
        }
        None
    }

    fn end_load(&mut self, frame: &FrameId) {
        // The page is still there after a download, or an answer with no content.
        self.says_unsaved &= !self.is_leaving || self.is_traversing || *frame != self.main_frame;
        self.is_leaving &= *frame != self.main_frame;
        self.loads.remove(frame);
    }

    pub fn forget_loads(&mut self) {
        self.loads.clear();
        self.is_leaving = false;
    }

    /// Takes CDP's `Page.Frame`.
    pub fn set_main_frame(&mut self, frame: &Value) {
        self.main_frame = TargetId(text_at(frame, "id").to_owned());
        self.is_error_page = frame["unreachableUrl"].is_string();
        self.url = match frame["unreachableUrl"].as_str() {
            Some(unreachable) => unreachable.to_owned(),
            None => format!("{}{}", text_at(frame, "url"), text_at(frame, "urlFragment")),
        };
    }

    pub fn note_download(&mut self, change: DownloadChange) {
        match self.downloads.find_mut(|known| known.id == change.id) {
            Some(known) => *known = change,
            None => self.downloads.push(change),
        }
    }

    /// Returns whether that is news.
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

    /// For when another result has told of it.
    pub fn forget_popup_closed(&mut self, tab: TabId) {
        self.notices.withdraw(&Notice::PopupClosed(tab));
    }

    /// Whether there is no page left to answer.
    pub fn is_over(&self) -> bool {
        self.is_crashed || self.is_closed
    }

    /// What no result has told yet. Each is given once.
    pub fn take_warnings(&mut self, secrets: &Secrets) -> Vec<String> {
        let notices = self.notices.take().into_iter().map(|notice| notice.warning(secrets));
        self.network.writes.take_warnings().into_iter().chain(notices).collect()
    }

    pub fn main_load(&self) -> Option<Load> {
        self.loads.get(&self.main_frame).copied()
    }
}

#[cfg(test)]
mod tests;
