//! Live pictures of a tab, for the user. They come from the screencast that keeps the tab painting,
//! or from a client's own. Screenshots would not do: one that overlaps a client's can leave the page
//! at the wrong size.

use tabwire_protocol::TabId;
use tabwire_protocol::cdp::page::{ScreencastFrameAck, StartScreencast, StopScreencast};

use crate::state::attachment::{Attachment, Wakefulness};
use crate::{Backend, Browser, Lock};

const PREVIEW_SIDE: u32 = 1280;

/// Chrome sends the next frame only once this one is acknowledged.
const FRAME_INTERVAL_MS: u32 = 250;

/// Our screencast, which sends no frames unless the tab has a preview.
pub(super) fn screencast(has_preview: bool) -> StartScreencast {
    let (quality, side, nth) = if has_preview { (60, PREVIEW_SIDE, 1) } else { (1, 16, 1_000_000) };
    StartScreencast {
        format: "jpeg".into(),
        quality,
        max_width: Some(side),
        max_height: Some(side),
        every_nth_frame: Some(nth),
        max_frames_in_flight: has_preview.then_some(1),
        send_last_frame: has_preview.then_some(true),
    }
}

impl<B: Browser> Backend<B> {
    /// Starts or stops a tab's preview. It never attaches to a tab.
    pub async fn set_preview(&'static self, tab: TabId, is_wanted: bool) {
        let order = self.lock(Lock::Commands(tab)).await;
        let plan = self.update_attachment(tab, |tab| {
            let is_change = std::mem::replace(&mut tab.has_preview, is_wanted) != is_wanted;
            (is_change && !tab.has_client_screencast).then(|| is_wanted || !rests(tab))
        });
        let Some(Some(keeps_painting)) = plan else { return };
        drop(self.send(&tab.into(), StopScreencast {}));
        let started = keeps_painting.then(|| self.send(&tab.into(), screencast(is_wanted)));
        // A page with an open dialog does not answer, and the command that closes it must get through.
        drop(order);
        if let Some(started) = started
            && started.await.is_err()
        {
            // Chrome refuses it for a moment while one document gives way to the next.
            self.update_attachment(tab, |tab| {
                (tab.has_preview, tab.wakefulness) = (false, Wakefulness::Unknown);
            });
        }
    }

    /// Acknowledges a frame if it is of our own screencast, and says whether it is.
    pub fn take_preview_frame(&'static self, tab: TabId, session_id: i64) -> bool {
        let known = self.read(|state| {
            state.attachment(tab).map(|tab| (tab.preview_id, tab.has_client_screencast))
        });
        match known {
            // A last frame of ours may come after a client's screencast has begun.
            Some((ours, true)) => return ours == Some(session_id),
            Some((ours, false)) if ours != Some(session_id) => {
                self.update_attachment(tab, |tab| tab.preview_id = Some(session_id));
            }
            _ => {}
        }
        B::spawn(async move {
            B::sleep(FRAME_INTERVAL_MS).await;
            let is_ours = |tab: &Attachment| tab.has_preview && !tab.has_client_screencast;
            if self.read(|state| state.attachment(tab).is_some_and(is_ours)) {
                drop(self.send(&tab.into(), ScreencastFrameAck { session_id }));
            }
        });
        true
    }
}

fn rests(tab: &Attachment) -> bool {
    matches!(tab.wakefulness, Wakefulness::Dozing | Wakefulness::Asleep)
}
