//! Whose pages each tab shows, and what the policy made of its latest navigation.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Deserialize;
use tabwire_protocol::policy::Site;
use tabwire_protocol::text::prefix;
use tabwire_protocol::{RpcError, TabId};

use super::Millis;
use crate::policy::Access;
use crate::policy::cdp::Requests;

/// Chrome allows a page a thousand frames.
const MAX_FRAMES: usize = 1000;
const MAX_WARNINGS: usize = 5;

/// Chrome's id for a frame. The tab's own is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct FrameId(pub i32);

pub const TOP: FrameId = FrameId(0);

/// Any other frame, in a browser that does not number them.
pub const SUBFRAME: FrameId = FrameId(-1);

/// A frame, as `webNavigation.getAllFrames` lists it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    pub frame_id: FrameId,
    pub url: String,
    pub error_occurred: bool,
    pub document_lifecycle: Option<String>,
}

#[derive(Debug, Default)]
pub struct Pages(HashMap<TabId, Page>);

#[derive(Debug, Default)]
pub struct Page {
    /// The URL that decides for the tab: its own, or that of the page that made it. It is empty
    /// where no site made it, and `None` if that is not known.
    pub top: Option<String>,
    /// The sites of its frames, as of the last survey.
    pub frames: IndexSet<String>,
    pub is_surveyed: bool,
    /// The frames that show Chrome's page about a blocked request, and so nothing of their site.
    stopped: IndexSet<FrameId>,
    /// Whether a client has given this page leave to open a popup.
    pub has_gesture: bool,
    /// Whether it is a popup whose first page has neither come nor been stopped.
    pub is_opening: bool,
    /// When it opened, until it is known whose it is.
    pub unowned_since: Option<Millis>,
    /// When it opened, unless its first request has already been made again.
    pub opened_at: Option<Millis>,
    /// The URL that was last stopped, until another page comes.
    pub stopped_url: Option<String>,
    pub status: Option<NavigationStatus>,
    pub warnings: IndexSet<String>,
    /// How many `Page.navigate` calls are following their own redirects.
    pub navigating: u32,
    pub requests: Requests,
    /// The verdict on a model's last command, if that typed text. It holds for the keys that follow.
    pub may_type: Option<bool>,
}

/// What became of a navigation that was stopped.
#[derive(Clone, Debug)]
pub enum NavigationStatus {
    Asking(Site),
    Repeated,
    Refused(RpcError),
}

/// Why a session cannot work in a tab.
#[derive(Debug)]
pub enum OffLimits {
    Page(RpcError),
    Frame(RpcError),
}

impl Pages {
    pub fn get(&self, tab: TabId) -> Option<&Page> {
        self.0.get(&tab)
    }

    pub fn of(&mut self, tab: TabId) -> &mut Page {
        self.0.entry(tab).or_default()
    }

    pub fn all(&self) -> impl Iterator<Item = (TabId, &Page)> {
        self.0.iter().map(|(tab, page)| (*tab, page))
    }

    /// Until its first page comes, a popup has its opener's rights. Any frame there may be the opener.
    pub fn inherit(&mut self, popup: TabId, opener: TabId) {
        let top = self.top(opener).map(str::to_owned);
        let page = self.of(popup);
        (page.top, page.is_opening) = (top, true);
    }

    pub fn forget(&mut self, tab: TabId) {
        self.0.remove(&tab);
    }

    /// The URL that decides for a tab, if that is known.
    pub fn top(&self, tab: TabId) -> Option<&str> {
        self.get(tab)?.top.as_deref()
    }

    pub fn site(&self, tab: TabId) -> Option<Site> {
        Site::parse(self.top(tab)?)
    }

    /// The URL that decides for a tab that shows `url`.
    pub fn deciding<'a>(&'a self, tab: TabId, url: &'a str) -> Option<&'a str> {
        if Access::follows_creator(url) { self.top(tab) } else { Some(url) }
    }
}

impl Page {
    /// `is_fresh` means that the browser, and no page, began the navigation.
    pub fn commit(&mut self, frame: FrameId, url: &str, is_fresh: bool) {
        self.stopped.shift_remove(&frame);
        self.is_surveyed = false;
        if frame != TOP {
            return;
        }
        self.show(url);
        if is_fresh && Access::follows_creator(url) {
            self.top = Some(String::new());
        }
        self.frames.clear();
        self.stopped_url = None;
        // Chrome may tell of a new tab's blank page only after the first commands have reached it.
        if !Access::follows_creator(url) {
            (self.has_gesture, self.is_opening) = (false, false);
        }
        self.status.take_if(|status| !matches!(status, NavigationStatus::Repeated));
    }

    pub fn stop(&mut self, frame: FrameId) {
        if self.stopped.len() >= MAX_FRAMES {
            self.stopped.shift_remove_index(0);
        }
        self.stopped.insert(frame);
        self.is_surveyed = false;
        if frame == TOP {
            (self.top, self.is_opening) = (Some(String::new()), false);
            self.frames.clear();
        }
    }

    /// Takes Chrome's own list. Its `errorOccurred` is also set on a real page whose load broke off.
    pub fn survey(&mut self, frames: &[Frame]) {
        self.frames.clear();
        for frame in frames {
            let is_shown =
                frame.document_lifecycle.as_deref().is_none_or(|state| state == "active");
            match frame.frame_id {
                id if !is_shown || (frame.error_occurred && self.stopped.contains(&id)) => {}
                TOP => self.show(&frame.url),
                _ => self.add_frame(&frame.url),
            }
        }
    }

    pub fn show(&mut self, url: &str) {
        if !Access::follows_creator(url) {
            self.top = Some(brief(url));
        }
    }

    /// Frames of Chrome's own and of other extensions are closed to the debugger as it is.
    pub fn add_frame(&mut self, url: &str) {
        if self.frames.len() < MAX_FRAMES
            && (Site::parse(url).is_some() || url.starts_with("file:"))
        {
            self.frames.insert(brief(url));
        }
    }

    pub fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.insert(warning);
        }
    }

    /// The user's yes to a claimed tab covers the frames that it has.
    pub fn off_limits(&self, access: &Access<'_>, is_claimed: bool) -> Option<OffLimits> {
        let refusal = |access: &Access<'_>, url: &str| access.verdict(url).without_asking().err();
        let top = self.top.as_ref().and_then(|url| refusal(access, url)).map(OffLimits::Page);
        let for_frames = if is_claimed { access.without_model() } else { *access };
        top.or_else(|| {
            self.frames.iter().find_map(|url| refusal(&for_frames, url)).map(OffLimits::Frame)
        })
    }

    /// The hosts that could open a popup from here.
    pub fn hosts(&self) -> impl Iterator<Item = String> {
        let sites = self.top.iter().chain(&self.frames).filter_map(|url| Site::parse(url));
        sites.map(|site| site.host().to_owned())
    }
}

/// As much of a URL as decides.
fn brief(url: &str) -> String {
    Site::parse(url).map_or_else(|| prefix(url, 100).to_owned(), |site| site.to_string())
}
