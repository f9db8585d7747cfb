//! Keeps a navigation from beginning while the page of the one before it is on its way in.
//!
//! Chrome answers `Page.navigate`, and even sends `Page.frameNavigated`, before the new page is in
//! place. A navigation that begins then asks the old page for leave, and waits for ever if that
//! page goes first.

use futures_util::FutureExt;
use tabwire_protocol::TabId;
use tabwire_protocol::cdp::page::Navigation;

use crate::state::attachment::Attachment;
use crate::{Backend, Browser, Payload, Result};

/// How long a navigation waits for the page of the one before it.
const COMMIT_WAIT_MS: u32 = 3_000;

/// How a download and a 204 end. Any other error brings Chrome's own page.
pub(super) const NO_PAGE: Option<&str> = Some("net::ERR_ABORTED");

impl<B: Browser> Backend<B> {
    pub(super) fn expects_page(&self, tab: TabId) -> bool {
        self.read(|state| state.attachment(tab).is_some_and(Attachment::expects_page))
    }

    /// Follows a navigation to its answer, however long its caller waits.
    pub(super) fn follow_navigation(
        &'static self,
        tab: TabId,
        commits_before: Option<u32>,
        answer: impl Future<Output = Result<B::Payload>> + 'static,
    ) -> impl Future<Output = Result<B::Payload>> {
        self.update_attachment(tab, |tab| tab.unanswered_navigations += 1);
        let following = answer.inspect(move |answer| {
            self.update_attachment(tab, |tab| {
                tab.unanswered_navigations = tab.unanswered_navigations.saturating_sub(1)
            });
            if let Ok(answer) = answer {
                self.expect_commit(tab, commits_before, answer.read().unwrap_or_default());
            }
        });
        let following = following.shared();
        B::spawn(following.clone().map(drop));
        following
    }

    /// Waits for the expected page, and returns how many have come.
    pub(super) async fn until_committed(&self, tab: TabId) -> Option<u32> {
        let is_over = |tab: &Attachment| !tab.expects_page();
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
