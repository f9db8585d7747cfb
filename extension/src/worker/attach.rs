//! What stands in the way of `chrome.debugger`, and how to get past it.

use tabwire_backend::state::strip::{ChromeTab, is_internal_url};
use tabwire_backend::{Result, Runtime, is_blank};
use tabwire_protocol::cdp::ChromeError;
use tabwire_protocol::cdp::page::ERROR_PAGE_URL;
use tabwire_protocol::cdp::runtime::Evaluate;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::foreign_frames;
use super::state::{backend, read};
use crate::chrome::debugger::{self, debuggee};
use crate::chrome::scripting::ContentScript;
use crate::chrome::{self, runtime, tabs};
use crate::time::Chrome;

/// How long a passing obstacle, such as a PDF that is loading, gets to go away.
const RECOVERY_MS: u32 = 2_000;

const LOAD_MS: u32 = 5_000;

/// The `chrome://` pages that close, crash or freeze the whole browser.
const FATAL_PAGES: [&str; 5] =
    ["quit", "restart", "inducebrowser", "crash/browser", "uithreadhang"];

pub async fn with_recovery(session: &SessionId, tab: TabId) -> Result<()> {
    let is_detached = || read(|state| state.attachment(tab).is_none());
    if is_detached() {
        let found = tabs::get(tab).await?;
        read(|state| state.permit_page(session, tab))?;
        if found.url.starts_with(&runtime::url("")) {
            return Err(own_page_error());
        }
        // A discarded tab accepts the debugger, and then never answers.
        if found.discarded || found.status.as_deref() == Some("unloaded") {
            reload(tab).await?;
        }
    }
    if foreign_frames::was_lost(tab) {
        foreign_frames::clear(tab).await;
    }
    let is_final = |outcome: &Result<()>| {
        !outcome.as_ref().is_err_and(|error| error.is(ChromeError::ForeignFrame))
    };
    let attempt = async || {
        let attached = backend().attach_bare(session, tab).await;
        if is_final(&attached) {
            return attached;
        }
        foreign_frames::clear(tab).await;
        backend().attach_bare(session, tab).await
    };
    let outcome = Chrome::retry(RECOVERY_MS, attempt, is_final).await;
    if is_detached() {
        on_detached(tab, false, false);
    }
    outcome
}

/// On a certificate warning Chrome refuses even to detach, and a client's interception would stay
/// for ever. The warning holds nothing to lose, so the tab steps off it for a moment.
pub async fn detach(tab: TabId) -> Result<()> {
    let target = debuggee(&tab.into());
    let mut outcome = debugger::detach(&target).await;
    if outcome.as_ref().is_err_and(|error| error.is(ChromeError::Interstitial)) {
        let url = tabs::get(tab).await?.url;
        leave_page(tab).await?;
        outcome = debugger::detach(&target).await;
        tabs::navigate(tab, &url).await?;
    }
    outcome.or_else(|error| match error.kind() {
        // On the other restricted pages, Chrome has already ended the attachment.
        ErrorKind::Detached | ErrorKind::NoSuchTab | ErrorKind::PageRestricted => Ok(()),
        _ => Err(error),
    })
}

/// Releases the page without the debugger, as soon as it can run a script.
pub fn on_detached(tab: TabId, is_lost: bool, has_leftovers: bool) {
    if foreign_frames::on_detached(tab, is_lost) || has_leftovers {
        Chrome::spawn(ContentScript::Release.inject(tab, ""));
    }
}

/// Chrome holds commands back while a page is being replaced, unless we attached in the middle of that.
pub async fn until_settled(tab: TabId) -> Result<()> {
    if !read(|state| state.attachment(tab).is_some_and(|tab| tab.has_settled)) {
        // The caller's own deadline ends this.
        wait_for(tab, u32::MAX, |tab| !tab.is_between_pages()).await?;
        backend().update_attachment(tab, |tab| tab.has_settled = true);
    }
    Ok(())
}

pub async fn leave_page(tab: TabId) -> Result<()> {
    tabs::navigate(tab, ERROR_PAGE_URL).await?;
    wait_for(tab, LOAD_MS, |tab| tab.url == ERROR_PAGE_URL && tab.is_loaded()).await
}

/// A blank page gets our origin all the same if another extension redirects our navigation to it.
pub async fn refuse_own_origin(tab: TabId) -> Result<()> {
    if !is_blank(&tabs::get(tab).await?.url) {
        return Ok(());
    }
    let asking = Evaluate { expression: "origin".into(), ..Evaluate::default() };
    let origin = backend().send(&tab.into(), asking).await?.result.value;
    match origin.is_some_and(|origin| origin == runtime::url("").trim_end_matches('/')) {
        true => Err(own_page_error().with_hint("Page.navigate leaves it")),
        false => Ok(()),
    }
}

pub async fn reload(tab: TabId) -> Result<()> {
    chrome::run("tabs.reload", (tab,)).await?;
    wait_for(tab, LOAD_MS, ChromeTab::is_loaded).await
}

/// A page that is slow to load can still be worked with, so only a tab that has gone is an error.
pub async fn wait_for(
    tab: TabId,
    millis: u32,
    condition: impl Fn(&ChromeTab) -> bool,
) -> Result<()> {
    let is_over = |found: &Result<ChromeTab>| found.as_ref().map_or(true, &condition);
    Chrome::retry(millis, async || tabs::get(tab).await, is_over).await.map(drop)
}

/// Refuses a URL that would put the client inside an extension, with all of its rights, or that
/// Chrome takes as an order to end the user's browser.
pub fn check_destination(url: &str) -> Result<()> {
    let Ok(url) = web_sys::Url::new(url).map(|url| url.href()) else {
        return Ok(());
    };
    if !is_internal_url(&url) || url.starts_with("javascript:") {
        return Ok(());
    }
    let url = url.to_lowercase();
    if url.contains("chrome-extension:") {
        return Err(own_page_error());
    }
    let page = url.split_once(':').map_or("", |(_, rest)| rest.trim_start_matches('/'));
    // Chrome crashes when an extension opens an `about:` URL that it does not know.
    if url.contains("about:") || FATAL_PAGES.iter().any(|fatal| page.starts_with(fatal)) {
        return Err(RpcError::new(
            ErrorKind::PageRestricted,
            format!("{url} could end the user's browser"),
        ));
    }
    Ok(())
}

fn own_page_error() -> RpcError {
    RpcError::new(ErrorKind::PageRestricted, "A session cannot work in an extension's pages")
}
