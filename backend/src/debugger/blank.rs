//! Takes a tab to `about:blank` in a browser that would give that page our own origin.
//!
//! A blank page has the origin of whoever navigated to it, and a script with an extension's origin
//! has all of that extension's rights. So the tab first goes to an error page, which has no origin,
//! and that page puts the blank one in its place.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::cdp::page::{ERROR_PAGE_URL, GetFrameTree, Navigate};
use tabwire_protocol::cdp::runtime::Evaluate;
use tabwire_protocol::json::to_text;
use tabwire_protocol::{ErrorKind, RpcError, TabId};
use url::Url;

use super::Command;
use crate::{Backend, Browser, Payload, Result};

/// How a navigation to [`ERROR_PAGE_URL`] ends.
const ITS_ERROR: &str = "net::ERR_INVALID_URL";

/// A client that heard these of the error page would take its navigation for interrupted, or done.
const LOAD_EVENTS: [&str; 6] = [
    "Page.domContentEventFired",
    "Page.frameNavigated",
    "Page.frameStartedNavigating",
    "Page.frameStoppedLoading",
    "Page.lifecycleEvent",
    "Page.loadEventFired",
];

const UNTIL_LOADED: &str = "document.readyState == 'complete' || new Promise(done => addEventListener('load', () => setTimeout(done)))";

/// What `Page.navigate` is given.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Destination {
    pub url: String,
    frame_id: Option<String>,
}

pub fn is_blank(url: &str) -> bool {
    Url::parse(url)
        .is_ok_and(|url| url.scheme() == "about" && matches!(url.path(), "blank" | "blank/"))
}

/// Keeps the error page's events from clients for as long as it lives.
struct Detour<B: Browser>(&'static Backend<B>, TabId);

impl<B: Browser> Drop for Detour<B> {
    fn drop(&mut self) {
        self.0.update_attachment(self.1, |tab| tab.is_on_detour = false);
    }
}

impl<B: Browser> Backend<B> {
    pub(super) fn is_of_detour(&self, tab: TabId, event: &str) -> bool {
        LOAD_EVENTS.contains(&event)
            && self.read(|state| state.attachment(tab).is_some_and(|tab| tab.is_on_detour))
    }
}

impl<B: Browser> Command<'_, B> {
    /// Where the command leads, if it must not go there directly.
    pub(super) fn blank_destination(&self) -> Option<Destination> {
        let is_affected = B::LENDS_ORIGIN && self.method == "Page.navigate";
        let destination = is_affected.then(|| self.params.read::<Destination>().ok()).flatten();
        destination.filter(|destination| is_blank(&destination.url))
    }

    /// Answers as `Page.navigate` does. `commits` is how many pages have come so far.
    pub(super) async fn go_blank(
        &self,
        Destination { url, frame_id }: Destination,
        commits: Option<u32>,
    ) -> Result<B::Payload> {
        let (backend, target, tab) = (self.backend, &self.target, self.target.tab);
        self.require_top_frame(frame_id).await?;
        let detour = Detour(backend, tab);
        backend.update_attachment(tab, |tab| tab.is_on_detour = true);
        let mut answer = backend.send(target, Navigate { url: ERROR_PAGE_URL.into() }).await?;
        if answer.error_text.as_deref() != Some(ITS_ERROR) {
            return Ok(Payload::of(&json!({
                "frameId": answer.frame_id,
                "errorText": answer.error_text.as_deref().unwrap_or(ITS_ERROR),
            })));
        }
        let frame = std::mem::take(&mut answer.frame_id);
        backend.expect_commit(tab, commits, answer);
        let commits = backend.until_committed(tab).await;
        backend.write(|state| state.pages.of(tab).top = Some(String::new()));
        let run = |expression| {
            let await_promise = Some(true);
            backend.send(target, Evaluate { expression, await_promise, ..Evaluate::default() })
        };
        run(UNTIL_LOADED.to_owned()).await?;
        drop(detour);
        backend.update_attachment(tab, |tab| tab.expects_page_after = commits);
        // Another navigation may have come between. The page may go before it has answered.
        drop(run(format!("origin == 'null' && location.replace({})", to_text(&url))).await);
        backend.until_committed(tab).await;
        let shown = backend.send(target, GetFrameTree {}).await?.frame_tree.frame;
        Ok(Payload::of(&match is_blank(&shown.url) {
            true => json!({ "frameId": frame, "loaderId": shown.loader_id, "isDownload": false }),
            false => json!({ "frameId": frame, "errorText": super::commits::NO_PAGE }),
        }))
    }

    /// A tab's top frame has the id of its target.
    async fn require_top_frame(&self, frame: Option<String>) -> Result<()> {
        let is_top = match frame {
            None => true,
            Some(frame) => (B::targets(self.backend).await?.iter())
                .any(|target| target.tab_id == Some(self.target.tab) && target.id.0 == frame),
        };
        if is_top && self.target.child.is_none() {
            return Ok(());
        }
        let message = "Page.navigate cannot take a frame to about:blank, as the frame would get the extension's rights";
        Err(RpcError::new(ErrorKind::Unsupported, message)
            .with_hint("set the frame's src or location with a script"))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_blank_page_is_known_in_any_spelling() {
        for url in ["about:blank", " ABOUT:blank#top", "about:blank/?x", "about:bl\tank"] {
            assert!(super::is_blank(url), "{url}");
        }
        for url in ["", "about:Blank", "about:blank/x", "http://a.test/about:blank"] {
            assert!(!super::is_blank(url), "{url}");
        }
    }
}
