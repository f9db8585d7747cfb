//! Whose pages each tab shows, and what the policy made of its latest navigation.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Deserialize;
use tabwire_protocol::policy::cdp::Requests;
use tabwire_protocol::policy::{Gate, Site};
use tabwire_protocol::{RpcError, TabId};

use super::Millis;

/// Chrome allows a page a thousand frames.
const MAX_FRAMES: usize = 1000;
const MAX_WARNINGS: usize = 5;

/// Chrome's id for a frame. The tab's own is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct FrameId(pub i32);

pub const TOP: FrameId = FrameId(0);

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
    pub newborn_since: Option<Millis>,
    /// When it opened, unless its first request has already been made again.
    pub born_at: Option<Millis>,
    /// The URL that was last stopped, until another page comes.
    pub stopped_url: Option<String>,
    pub ruling: Option<Ruling>,
    pub warnings: IndexSet<String>,
    /// How many `Page.navigate` calls are following their own redirects.
    pub navigating: u32,
    pub requests: Requests,
}

/// What became of a navigation that was stopped.
#[derive(Clone, Debug)]
pub enum Ruling {
    Asking(Site),
    Repeated,
    Refused(RpcError),
}

/// Why a session cannot work in a tab.
#[derive(Debug)]
pub enum Seal {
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

    pub fn all(&mut self) -> impl Iterator<Item = (TabId, &mut Page)> {
        self.0.iter_mut().map(|(tab, page)| (*tab, page))
    }

    pub fn forget(&mut self, tab: TabId) {
        self.0.remove(&tab);
    }

    /// The URL that decides for a tab that shows `url`.
    pub fn deciding<'a>(&'a self, tab: TabId, url: &'a str) -> Option<&'a str> {
        if Gate::follows_creator(url) { self.get(tab)?.top.as_deref() } else { Some(url) }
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
        if is_fresh && Gate::follows_creator(url) {
            self.top = Some(String::new());
        }
        self.frames.clear();
        self.stopped_url = None;
        // Chrome may tell of a new tab's blank page only after the first commands have reached it.
        if !Gate::follows_creator(url) {
            (self.has_gesture, self.is_opening) = (false, false);
        }
        self.ruling.take_if(|ruling| !matches!(ruling, Ruling::Repeated));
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
        if !Gate::follows_creator(url) {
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
    pub fn seal(&self, gate: &Gate<'_>, is_claimed: bool) -> Option<Seal> {
        let refusal = |gate: &Gate<'_>, url: &str| gate.verdict(url).without_asking().err();
        let top = self.top.as_ref().and_then(|url| refusal(gate, url)).map(Seal::Page);
        let for_frames = if is_claimed { gate.without_model() } else { *gate };
        top.or_else(|| {
            self.frames.iter().find_map(|url| refusal(&for_frames, url)).map(Seal::Frame)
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
    Site::parse(url)
        .map_or_else(|| url[..url.floor_char_boundary(100)].to_owned(), |site| site.to_string())
}
