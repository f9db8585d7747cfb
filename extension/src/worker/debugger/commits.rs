//! Keeps a navigation from beginning while the page of the one before it is on its way in.
//!
//! Chrome answers `Page.navigate`, and even sends `Page.frameNavigated`, before the new page is in
//! place. A navigation that begins then asks the old page for leave, and waits for ever if that
//! page goes first.

use tabwire_protocol::TabId;
use tabwire_protocol::backend::navigation::Arrival;

use crate::chrome::Opaque;
use crate::state::attachment::Attachment;
use crate::state::pages::TOP;
use crate::time;
use crate::worker::policy::navigation::Navigation;
use crate::worker::{until, wake_waiters, with};

/// How long a navigation waits for the page of the one before it.
const COMMIT_WAIT_MS: u32 = 3_000;

/// How a download and a 204 end. Any other error brings Chrome's own page.
const NO_PAGE: Option<&str> = Some("net::ERR_ABORTED");

/// Waits for the expected page, and returns how many have come.
pub async fn settled(tab: TabId) -> Option<u32> {
    let is_over = |tab: &mut Attachment| tab.expects_page_after != Some(tab.commits);
    let committed = until(|worker| worker.attachment(tab).is_none_or(is_over).then_some(()));
    time::within(COMMIT_WAIT_MS, committed).await;
    with(|worker| {
        let attachment = worker.attachment(tab)?;
        attachment.expects_page_after = None;
        Some(attachment.commits)
    })
}

pub fn expect(tab: TabId, commits_before: Option<u32>, answer: &Opaque) {
    let Arrival { loader_id, error_text } = answer.read().unwrap_or_default();
    if loader_id.is_some() && error_text.as_deref() != NO_PAGE {
        with(|worker| worker.attachment(tab).map(|tab| tab.expects_page_after = commits_before));
    }
}

pub fn on_navigation_ended(navigation: &Navigation) {
    if navigation.frame_id == TOP && navigation.error.as_deref() != NO_PAGE {
        with(|worker| {
            let attachment = worker.attachment(navigation.tab_id);
            attachment.map(|tab| tab.commits = tab.commits.wrapping_add(1))
        });
        wake_waiters();
    }
}
