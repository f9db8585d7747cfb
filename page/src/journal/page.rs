//! The events of CDP's `Page` domain: navigations, dialogs and file choosers.

use serde_json::{Value, from_value};
use tabwire_protocol::cdp::Event;
use tabwire_protocol::cdp::page::*;
use tabwire_protocol::page::{Dialog, DialogOutcome};
use tabwire_protocol::{CdpSessionId, TargetId};

use super::{FrameId, Journal, Load, Notice, OpenDialog};
use crate::line::clip;

const MAX_LOADS: usize = 500;

impl Journal {
    pub(super) fn on_page_event(
        &mut self,
        child: Option<CdpSessionId>,
        method: &str,
        params: Value,
    ) -> serde_json::Result<Option<FrameId>> {
        if self.loads.len() > MAX_LOADS {
            self.loads.retain(|frame, _| *frame == self.main_frame);
        }
        match method {
            JavascriptDialogOpening::METHOD => self.on_dialog(child, from_value(params)?),
            JavascriptDialogClosed::METHOD => self.on_dialog_closed(from_value(params)?),
            FileChooserOpened::METHOD => {
                self.choosers.push(from_value::<FileChooserOpened>(params)?.backend_node_id)
            }
            WindowOpen::METHOD => self.tabs_asked_for += 1,
            FrameRequestedNavigation::METHOD => {
                let FrameRequestedNavigation { frame_id, disposition, .. } = from_value(params)?;
                match disposition.as_str() {
                    "currentTab" => {
                        _ = self.loads.entry(TargetId(frame_id)).or_insert(Load::Requested)
                    }
                    "newTab" | "newWindow" => self.tabs_asked_for += 1,
                    _ => {}
                }
            }
            FrameStartedNavigating::METHOD => self.on_started(from_value(params)?),
            FrameStoppedLoading::METHOD => {
                self.end_load(&TargetId(from_value::<FrameStoppedLoading>(params)?.frame_id))
            }
            DomContentEventFired::METHOD if child.is_none() && !self.is_leaving => {
                self.loads.remove(&self.main_frame);
            }
            DownloadWillBegin::METHOD => {
                let DownloadWillBegin { frame_id, suggested_filename, .. } = from_value(params)?;
                self.end_load(&TargetId(frame_id));
                self.download_names.push(clip(&suggested_filename, 255));
            }
            NavigatedWithinDocument::METHOD => self.on_moved(from_value(params)?),
            FrameDetached::METHOD => {
                let FrameDetached { frame_id, reason, .. } = from_value(params)?;
                let frame = TargetId(frame_id);
                // A frame that moves to another process goes on loading there.
                if reason != "swap" {
                    self.loads.remove(&frame);
                }
                return Ok(Some(frame));
            }
            FrameNavigated::METHOD => {
                return Ok(Some(self.on_commit(child.is_none(), from_value(params)?)));
            }
            _ => {}
        }
        Ok(None)
    }

    fn on_dialog(&mut self, child: Option<CdpSessionId>, event: JavascriptDialogOpening) {
        let dialog = Dialog {
            kind: event.r#type,
            message: clip(&event.message, 2000),
            default_value: event
                .default_prompt
                .filter(|it| !it.is_empty())
                .map(|it| clip(&it, 2000)),
            handled_as: DialogOutcome::Raised,
        };
        self.open_dialog = Some(OpenDialog { dialog, child, url: event.url, is_answered: false });
    }

    fn on_dialog_closed(&mut self, event: JavascriptDialogClosed) {
        let Some(OpenDialog { dialog, .. }) = self.open_dialog.take() else { return };
        if dialog.kind == "beforeunload" && !event.result {
            self.forget_loads();
            (self.has_stayed, self.says_unsaved) = (true, false);
        }
        let handled_as =
            if event.result { DialogOutcome::Accepted } else { DialogOutcome::Dismissed };
        self.closed_dialogs.push(Dialog { handled_as, ..dialog });
    }

    fn on_started(&mut self, event: FrameStartedNavigating) {
        if matches!(&*event.navigation_type, "sameDocument" | "historySameDocument") {
            return;
        }
        if event.frame_id == self.main_frame.0 {
            self.is_leaving = true;
            self.is_traversing = event.navigation_type.starts_with("history");
        }
        self.loads.insert(TargetId(event.frame_id), Load::Started);
    }

    fn on_moved(&mut self, event: NavigatedWithinDocument) {
        let frame = TargetId(event.frame_id);
        self.frame_moves += 1;
        if self.loads.get(&frame) == Some(&Load::Requested) {
            self.loads.remove(&frame);
        }
        if frame == self.main_frame {
            self.url = event.url;
            self.moves += 1;
        }
    }

    fn on_commit(&mut self, is_root: bool, event: FrameNavigated) -> FrameId {
        let frame = TargetId(event.frame.id.clone());
        let is_main = is_root && event.frame.parent_id.is_none();
        if (is_main || !self.is_leaving) && std::mem::take(&mut self.says_unsaved) {
            self.notices.push(Notice::LeftUnsaved(self.url.clone()));
        }
        if is_main {
            for write in self.network.writes.leave_page() {
                self.notices.push(Notice::Abandoned(write));
            }
            self.is_crashed = false;
            self.tools.forget();
            self.set_main_frame(event.frame);
            self.commits += 1;
            self.is_leaving = false;
        }
        self.frame_moves += 1;
        if event.r#type.as_deref() == Some("BackForwardCacheRestore") {
            self.loads.remove(&frame);
        }
        frame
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

    pub fn set_main_frame(&mut self, frame: Frame) {
        self.main_frame = TargetId(frame.id);
        self.is_error_page = frame.unreachable_url.is_some();
        self.url =
            frame.unreachable_url.unwrap_or(frame.url + &frame.url_fragment.unwrap_or_default());
    }
}
