//! Which tab a download belongs to.
//!
//! Chrome's download items name no tab. A tab announces a URL just before its download appears,
//! so the two are matched by URL and order. A download that no tab announced is the user's.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use tabwire_protocol::notifications::{DownloadChange, DownloadStatus};
use tabwire_protocol::text::prefix;
use tabwire_protocol::{DownloadId, SessionId, TabId};

use super::{Millis, push_bounded};

const MAX_RECORDS: usize = 512;
const ANNOUNCEMENT_LIFETIME: Millis = 5_000.0;

/// Chrome cuts long `data:` URLs short in some places and not in others.
const URL_BYTES: usize = 1024;

/// A page can make a URL of megabytes, and the records must fit session storage.
const REPORTED_URL_BYTES: usize = 4096;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Downloads {
    known: VecDeque<Download>,
    #[serde(skip)]
    announced: VecDeque<Announcement>,
    #[serde(skip)]
    guids: VecDeque<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Starter {
    pub session: SessionId,
    pub tab: TabId,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Download {
    pub starter: Starter,
    pub latest: DownloadChange,
    is_handed_out: bool,
}

#[derive(Debug)]
struct Announcement {
    starter: Starter,
    url: String,
    /// A new tab that has shown no page yet. If its URL is a download, Chrome closes it again,
    /// so the download counts as its opener's.
    blank_popup: Option<TabId>,
    expires: Millis,
}

impl Downloads {
    /// A tab, or one of its frames, says that a download begins.
    pub fn announce(&mut self, starter: Starter, guid: &str, url: &str, now: Millis) {
        if self.guids.iter().any(|seen| seen == guid) {
            return;
        }
        push_bounded(&mut self.guids, MAX_RECORDS, guid.to_owned());
        let starter = self.take_popup(starter.tab).unwrap_or(starter);
        let expires = now + ANNOUNCEMENT_LIFETIME;
        let announcement = Announcement { starter, url: shorten(url), blank_popup: None, expires };
        push_bounded(&mut self.announced, MAX_RECORDS, announcement);
    }

    pub fn popup_opened(&mut self, opener: Starter, popup: TabId, url: &str) {
        let (blank_popup, expires) = (Some(popup), Millis::INFINITY);
        let announcement =
            Announcement { starter: opener, url: shorten(url), blank_popup, expires };
        push_bounded(&mut self.announced, MAX_RECORDS, announcement);
    }

    pub fn popup_heads_for(&mut self, popup: TabId, url: &str) {
        self.popups(popup).for_each(|announcement| announcement.url = shorten(url));
    }

    pub fn popup_showed_page(&mut self, popup: TabId) {
        self.take_popup(popup);
    }

    /// A page that starts a download and closes itself leaves the download to its opener.
    pub fn popup_closed(&mut self, popup: TabId, opener: TabId, now: Millis) {
        let known = self.known.iter_mut().map(|download| &mut download.starter);
        let starters =
            known.chain(self.announced.iter_mut().map(|announced| &mut announced.starter));
        starters.filter(|starter| starter.tab == popup).for_each(|starter| starter.tab = opener);
        self.popups(popup).for_each(|announced| announced.expires = now + ANNOUNCEMENT_LIFETIME);
    }

    /// Chrome has made a download. It is returned if it is one of ours.
    pub fn start(
        &mut self,
        id: DownloadId,
        url: &str,
        final_url: &str,
        now: Millis,
    ) -> Option<&Download> {
        self.announced.retain(|announcement| now < announcement.expires);
        let urls = [shorten(url), shorten(final_url)];
        let index =
            self.announced.iter().position(|announcement| urls.contains(&announcement.url))?;
        let starter = self.announced.remove(index)?.starter;
        let url = prefix(final_url, REPORTED_URL_BYTES).to_owned();
        let latest =
            DownloadChange { id, filename: String::new(), url, status: DownloadStatus::Started };
        push_bounded(
            &mut self.known,
            MAX_RECORDS,
            Download { starter, latest, is_handed_out: false },
        );
        self.known.back()
    }

    pub fn get_mut(&mut self, id: &DownloadId) -> Option<&mut Download> {
        self.known.iter_mut().find(|download| download.latest.id == *id)
    }

    pub fn get(&self, session: &SessionId, id: &DownloadId) -> Option<&DownloadChange> {
        let download = self.known.iter().find(|download| download.latest.id == *id)?;
        (download.starter.session == *session).then_some(&download.latest)
    }

    pub fn has_unclaimed(&self, tab: TabId) -> bool {
        self.known.iter().any(|download| download.starter.tab == tab && !download.is_handed_out)
    }

    pub fn hand_out(&mut self, tab: TabId) -> Option<DownloadId> {
        let is_waiting =
            |download: &&mut Download| download.starter.tab == tab && !download.is_handed_out;
        let download = self.known.iter_mut().find(is_waiting)?;
        download.is_handed_out = true;
        Some(download.latest.id.clone())
    }

    /// Whoever owns the tab next gets none of its earlier downloads, and the user's are not its own.
    pub(super) fn forget_tab(&mut self, tab: TabId) {
        self.announced.retain(|announced| {
            announced.blank_popup != Some(tab) || announced.expires.is_finite()
        });
        while self.hand_out(tab).is_some() {}
    }

    fn popups(&mut self, popup: TabId) -> impl Iterator<Item = &mut Announcement> {
        self.announced.iter_mut().filter(move |announced| announced.blank_popup == Some(popup))
    }

    fn take_popup(&mut self, popup: TabId) -> Option<Starter> {
        let index =
            self.announced.iter().position(|announced| announced.blank_popup == Some(popup))?;
        self.announced.remove(index).map(|announcement| announcement.starter)
    }
}

/// CDP's URLs and the downloads API's differ in their fragments.
fn shorten(url: &str) -> String {
    let url = url.split('#').next().unwrap_or(url);
    prefix(url, URL_BYTES).to_owned()
}
