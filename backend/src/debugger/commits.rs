//! Keeps a navigation from beginning while the page of the one before it is on its way in.
//!
//! Chrome answers `Page.navigate`, and even sends `Page.frameNavigated`, before the new page is in
//! place. A navigation that begins then asks the old page for leave, and waits for ever if that
//! page goes first.

use tabwire_protocol::TabId;
use tabwire_protocol::cdp::page::Navigation;

use crate::state::attachment::Attachment;
use crate::{Backend, Browser};

/// How long a navigation waits for the page of the one before it.
const COMMIT_WAIT_MS: u32 = 3_000;

/// How a download and a 204 end. Any other error brings Chrome's own page.
pub(super) const NO_PAGE: Option<&str> = Some("net::ERR_ABORTED");

impl<B: Browser> Backend<B> {
    pub(super) fn expects_page(&self, tab: TabId) -> bool {
        let expects = |tab: &Attachment| tab.expects_page_after == Some(tab.commits);
        self.read(|state| state.attachment(tab).is_some_and(expects))
    }

    /// Waits for the expected page, and returns how many have come.
    pub(super) async fn until_committed(&self, tab: TabId) -> Option<u32> {
        let is_over = |tab: &Attachment| tab.expects_page_after != Some(tab.commits);
        B::timeout(
            COMMIT_WAIT_MS,
            self.until(|state| state.attachment(tab).is_none_or(is_over).then_some(())),
        )
        .await;
        self.update_attachment(tab, |tab| {
            tab.expects_page_after = None;
            tab.commits
        })
    }

    pub(super) fn expect_commit(
        &self,
        tab: TabId,
        commits_before: Option<u32>,
        answer: Navigation,
    ) {
        if answer.loader_id.is_some() && answer.error_text.as_deref() != NO_PAGE {
            self.update_attachment(tab, |tab| tab.expects_page_after = commits_before);
        }
    }

    /// A navigation of the tab's top frame has ended.
    pub fn on_navigation_ended(&self, tab: TabId, error: Option<&str>) {
        if error != NO_PAGE {
            self.update_attachment(tab, |tab| tab.commits = tab.commits.wrapping_add(1));
        }
    }
}
