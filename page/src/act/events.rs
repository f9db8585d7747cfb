//! Writes the part of an action's result that comes from the tab's events.

use std::time::Duration;

use tabwire_protocol::notifications::DownloadStatus;
use tabwire_protocol::page::{Navigation, NavigationKind, NewTab, StartedDownload};
use tokio::time::{interval, timeout};

use super::Acting;
use crate::deadline::Wait;
use crate::journal::Journal;
use crate::line::clip;
use crate::writes::WriteMark;

const TAB_RECHECK: Duration = Duration::from_millis(30);

/// How far each of the journal's records was when the action began.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    url: String,
    pub commits: u64,
    pub moves: u64,
    pub messages: u64,
    pub detachments: u64,
    pub requests: u64,
    pub writes: WriteMark,
    pub tabs_asked_for: u64,
    pub opened_tabs: u64,
    pub download_names: u64,
    pub downloads: u64,
    choosers: u64,
    lost_events: u64,
    pub stays: u32,
    pub tool_announcements: u64,
}

impl Marks {
    pub fn of(journal: &Journal) -> Self {
        Self {
            url: journal.url.clone(),
            commits: journal.commits,
            moves: journal.moves,
            detachments: journal.detachments,
            messages: journal.console.count(),
            requests: journal.network.count(),
            writes: WriteMark::of(journal),
            tabs_asked_for: journal.tabs_asked_for,
            opened_tabs: journal.opened_tabs.count(),
            download_names: journal.download_names.count(),
            downloads: journal.downloads.count(),
            choosers: journal.choosers.count(),
            lost_events: journal.lost_events,
            stays: journal.stays(),
            tool_announcements: journal.tools.announcements,
        }
    }
}

impl Acting<'_> {
    /// Tabs and downloads are announced by the browser, a little after the page asked for them.
    pub(super) async fn until_announced(&self, downloads_asked_for: u64) {
        let (page, marks) = (&self.page, self.marks.borrow().clone());
        let downloads = |journal: &Journal| journal.downloads.count() - marks.downloads;
        page.waits_for(page.deadline.share(Wait::Event), |journal| {
            let begun = journal.download_names.count() - marks.download_names;
            journal.opened_tabs.count() - marks.opened_tabs
                >= journal.tabs_asked_for - marks.tabs_asked_for
                && downloads(journal) >= begun.max(downloads_asked_for.min(1))
        })
        .await;
        self.list_new_tabs().await;
        page.waits_for(page.deadline.share(Wait::Event), |journal| {
            let is_running =
                |status| matches!(status, DownloadStatus::Started | DownloadStatus::InProgress);
            !journal.downloads.since(marks.downloads).any(|download| is_running(download.status))
        })
        .await;
    }

    /// Lists the tabs that opened, once each has a URL. One that turns out to be a download closes.
    async fn list_new_tabs(&self) {
        let page = &self.page;
        let opened: Vec<_> =
            page.journal().opened_tabs.since(self.marks.borrow().opened_tabs).copied().collect();
        if opened.is_empty() {
            return;
        }
        let unlisted = |tab_id| NewTab { tab_id, ..NewTab::default() };
        self.result().structure.new_tabs = opened.iter().copied().map(unlisted).collect();
        let watching = async {
            let mut pace = interval(TAB_RECHECK);
            while let Ok(mut tabs) = page.session.backend.tabs().await {
                tabs.retain(|tab| opened.contains(&tab.id));
                // Until its page is parsed, Chrome makes a tab's title from its URL.
                let is_shown = tabs.iter().all(|tab| !tab.url.is_empty() && !tab.title.is_empty());
                let secrets = page.session.secrets.borrow().clone();
                let describe = |tab: tabwire_protocol::methods::Tab| NewTab {
                    tab_id: tab.id,
                    url: secrets.mask_url(&clip(&tab.url, 2000)),
                    title: clip(&tab.title, 200),
                };
                self.result().structure.new_tabs = tabs.into_iter().map(describe).collect();
                if is_shown {
                    break;
                }
                pace.tick().await;
            }
        };
        // A tab that is slow to load is listed as it is by then.
        let _ = timeout(page.deadline.share(Wait::Frame), watching).await;
    }

    /// A tab or a download that the page asked for, and that the result does not list.
    fn warn_of_missing(&self, journal: &Journal, marks: &Marks) {
        if journal.downloads.count() > marks.downloads || journal.open_dialog.is_some() {
            return;
        }
        let listed: Vec<_> =
            self.result().structure.new_tabs.iter().map(|tab| tab.tab_id).collect();
        let mut opened = journal.opened_tabs.since(marks.opened_tabs).peekable();
        if journal.download_names.count() > marks.download_names {
            self.warn(
                "the page asked for a download, which has not begun; Chrome may have blocked it",
            );
        } else if journal.tabs_asked_for > marks.tabs_asked_for && opened.peek().is_none() {
            self.warn(
                "the page asked for a new tab, and none has come; Chrome may have blocked it",
            );
        } else if self.has_settled.get() {
            for tab in opened.filter(|tab| !listed.contains(tab)) {
                self.warn(format!("tab {tab} opened, and has closed again"));
            }
        }
    }

    /// Needs no answer from the page, so it also works behind a dialog.
    pub fn report_events(&self) {
        let page = &self.page;
        page.tab.journal.borrow_mut().network.writes.note_listed(self.marks.borrow().requests);
        self.result().writes = page.take_writes(self.marks.borrow().writes);
        let (journal, marks, secrets) =
            (page.journal(), self.marks.borrow(), page.session.secrets.borrow());
        let is_new_page = journal.commits != marks.commits;
        let kind = match (is_new_page, journal.moves != marks.moves && journal.url != marks.url) {
            (true, _) => Some(NavigationKind::FullLoad),
            (false, true) if marks.url.split('#').next() == journal.url.split('#').next() => {
                Some(NavigationKind::Hash)
            }
            (false, true) => Some(NavigationKind::Spa),
            (false, false) => None,
        };
        let status = journal
            .network
            .document_since(marks.requests, &journal.main_frame)
            .and_then(|request| request.status)
            .filter(|_| is_new_page);
        self.warn_of_missing(&journal, &marks);
        match status {
            // `check_ending` reports a login.
            _ if journal.network.wants_login(marks.requests, &journal.main_frame) => {}
            Some(status @ 400..) => self.warn(format!("the server answered with HTTP {status}")),
            _ if is_new_page && journal.is_error_page => {
                self.warn("the page could not be loaded, and the tab shows Chrome's error page")
            }
            _ => {}
        }
        let network = journal.network.slice(marks.requests);
        let documents = network.requests.iter().filter(|request| request.r#type == "document");
        let is_failure = |error: &str| !error.contains("ABORTED") && !error.contains("BY_CLIENT");
        if !is_new_page && documents.filter_map(|it| it.error.as_deref()).any(is_failure) {
            self.warn("a frame's page could not be loaded");
        }
        if journal.lost_events > marks.lost_events {
            self.warn(format!(
                "{} events came too fast and were dropped",
                journal.lost_events - marks.lost_events
            ));
        }
        let opens_chooser = journal.choosers.since(marks.choosers).any(Option::is_some);
        if opens_chooser && self.result().action.r#type != "upload_file" {
            self.warn("it opened a file chooser, which got no files; use upload_file on it");
        }

        let result = &mut *self.result();
        let [from, to] = [&marks.url, &journal.url].map(|url| secrets.mask_url(&clip(url, 2000)));
        result.navigation = Navigation {
            changed: journal.url != marks.url,
            from,
            to,
            kind,
            status,
            page_tools: None,
        };
        (result.console, result.page_errors) = journal.console.slice(marks.messages, &secrets);
        result.network = network;

        let reported = page.tab.reported_dialogs.replace(journal.closed_dialogs.count());
        let open =
            journal.open_dialog.iter().filter(|open| !open.is_answered).map(|open| &open.dialog);
        let dialogs = journal.closed_dialogs.since(reported).chain(open);
        let dialogs: Vec<_> = dialogs
            .map(|dialog| tabwire_protocol::page::Dialog {
                message: secrets.mask(&dialog.message),
                ..dialog.clone()
            })
            .collect();
        result.dialogs = (!dialogs.is_empty()).then_some(dialogs);
        if let dropped @ 1.. = journal.closed_dialogs.dropped_since(reported) {
            result.warnings.push(format!("{dropped} earlier dialogs are left out"));
        }

        let mut names = journal.download_names.since(marks.download_names);
        let describe = |download: &tabwire_protocol::notifications::DownloadChange| {
            let path =
                (download.status == DownloadStatus::Complete).then(|| download.filename.clone());
            let saved_name =
                std::path::Path::new(&download.filename).file_name().unwrap_or_default();
            StartedDownload {
                id: download.id.clone(),
                suggested_filename: names
                    .next()
                    .cloned()
                    .unwrap_or_else(|| saved_name.display().to_string()),
                status: crate::to_value(download.status).as_str().unwrap_or_default().to_owned(),
                size_bytes: path
                    .as_ref()
                    .and_then(|path| std::fs::metadata(path).ok())
                    .map(|file| file.len()),
                path,
            }
        };
        let downloads: Vec<_> = journal.downloads.since(marks.downloads).map(describe).collect();
        result.downloads = (!downloads.is_empty()).then_some(downloads);
    }
}
