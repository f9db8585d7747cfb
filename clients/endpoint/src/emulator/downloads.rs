//! The `Browser` domain's downloads, made from what a page announces and what the socket reports.
//!
//! A page's events give the guid and the frame, and the socket's give the file. Neither names the
//! other, so they are matched by URL and order.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tabwire_protocol::cdp::page::{DownloadProgress, DownloadWillBegin};
use tabwire_protocol::notifications::{DownloadChange, DownloadStatus};
use tabwire_protocol::{DownloadId, TabId, json};

use super::calls::Then;
use super::message::{Command, Failure};
use super::sessions::{Scope, SessionKey};
use super::tabs::closing;
use super::{Effect, Emulator, read};

const MAX_DOWNLOADS: usize = 512;

/// Chrome cuts long URLs short in some places and not in others.
const URL_BYTES: usize = 1024;

/// What a session asked for with `setDownloadBehavior`.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DownloadSettings {
    behavior: Behavior,
    download_path: Option<PathBuf>,
    browser_context_id: Option<String>,
    #[serde(default)]
    events_enabled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Behavior {
    Deny,
    Allow,
    AllowAndName,
    Default,
}

/// A finished download, to be copied to where a session wants it.
#[derive(Debug)]
pub struct Delivery {
    pub from: PathBuf,
    pub to: PathBuf,
    session: SessionKey,
    progress: DownloadProgress,
}

#[derive(Debug, Default)]
pub struct Downloads {
    running: VecDeque<Download>,
    /// A link that opens a tab for a download is announced by no page.
    pub last_opener: Option<TabId>,
}

#[derive(Debug)]
struct Download {
    start: DownloadWillBegin,
    progress: DownloadProgress,
    id: Option<DownloadId>,
    context: Option<String>,
}

/// `Browser.downloadProgress`, which is the page's event with the file's path added.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BrowserProgress<'a> {
    #[serde(flatten)]
    progress: &'a DownloadProgress,
    #[serde(skip_serializing_if = "Option::is_none")]
    file_path: Option<String>,
}

impl Emulator {
    pub fn finish_delivery(&mut self, delivery: Delivery, outcome: io::Result<PathBuf>) {
        let Delivery { from, to, session, progress } = delivery;
        if let Err(cause) = &outcome {
            self.warn(format!("Cannot copy {} to {}: {cause}", from.display(), to.display()));
        }
        self.emit_end(session, progress, outcome.as_deref().ok());
    }

    pub(super) fn set_download_behavior(&mut self, command: &Command<'_>) -> Result<(), Failure> {
        let settings: DownloadSettings = command.read()?;
        let context = self.contexts.resolve(settings.browser_context_id.as_deref())?;
        if settings.behavior == Behavior::Deny {
            return Err(Failure::refused("An extension cannot forbid downloads."));
        }
        let has_folder = settings.download_path.as_ref().is_some_and(|path| path.is_absolute());
        if settings.behavior != Behavior::Default && !has_folder {
            return Err(Failure::invalid("downloadPath must be the absolute path of a folder"));
        }
        self.sessions
            .entry(command.caller.session)
            .and_modify(|own| drop(own.downloads.insert(context, settings)));
        Ok(())
    }

    pub(super) fn on_download_announced(&mut self, tab: TabId, params: &str) {
        let Some(mut start) = read::<DownloadWillBegin>(params) else { return };
        // A popup that only downloads closes before clients are told of it.
        if self.page(tab).is_none_or(|page| {
            (page.awaits_page || !page.has_answered) && page.info.opener_id.is_some()
        }) {
            start.frame_id = self.opening_frame().unwrap_or(start.frame_id);
        }
        if !self.downloads.running.iter().any(|own| own.start.guid == start.guid) {
            self.begin_download(start, None, Some(tab));
        }
        // Chrome would close it, had it not been opened empty.
        if self.page(tab).is_some_and(|page| page.awaits_page) {
            self.calls.push(closing(tab), Then::Nothing);
        }
    }

    /// The end is told only when the file is where the client expects it.
    pub(super) fn on_download_progress(&mut self, params: &str) {
        let Some(progress) = read::<DownloadProgress>(params) else { return };
        let running = &mut self.downloads.running;
        let Some(place) = running.iter().position(|own| own.start.guid == progress.guid) else {
            return;
        };
        running[place].progress = progress.clone();
        if progress.state == "canceled" {
            self.end_download(place, None);
        } else if progress.state == "inProgress" {
            for key in self.download_listeners() {
                self.emit_progress(key, &progress, None);
            }
        }
    }

    pub(super) fn on_download_change(&mut self, change: DownloadChange) {
        let running = &mut self.downloads.running;
        let is_same = |own: &Download| own.id.as_ref() == Some(&change.id);
        let is_announced =
            |own: &Download| own.id.is_none() && stem(&own.start.url) == stem(&change.url);
        let known =
            running.iter().position(is_same).or_else(|| running.iter().position(is_announced));
        let file = Path::new(&change.filename);
        let has_failed = matches!(change.status, DownloadStatus::Failed | DownloadStatus::Canceled);
        let place = match (known, file.file_name()) {
            (Some(place), _) => place,
            (None, Some(name)) if !has_failed => {
                let start = DownloadWillBegin {
                    frame_id: self.opening_frame().unwrap_or_default(),
                    guid: format!("00000000-0000-4000-8000-{:012x}", self.next_id()),
                    url: change.url.clone(),
                    suggested_filename: name.to_string_lossy().into_owned(),
                };
                self.begin_download(start, Some(change.id.clone()), None)
            }
            (None, _) => return,
        };
        self.downloads.running[place].id = Some(change.id);
        if has_failed || change.status == DownloadStatus::Complete {
            self.end_download(place, (!has_failed).then_some(file));
        }
    }

    fn opening_frame(&self) -> Option<String> {
        Some(self.id_of(&Scope::Real(self.downloads.last_opener?.into()))?.0)
    }

    /// Returns its place among the running ones.
    fn begin_download(
        &mut self,
        start: DownloadWillBegin,
        id: Option<DownloadId>,
        tab: Option<TabId>,
    ) -> usize {
        let tab = tab.filter(|tab| self.page(*tab).is_some()).or(self.downloads.last_opener);
        let context = tab.and_then(|tab| self.contexts.members.get(&tab).cloned());
        for key in self.download_listeners() {
            self.relay_event(key, "Browser.downloadWillBegin", &json::to_text(&start));
        }
        if self.downloads.running.len() == MAX_DOWNLOADS {
            self.end_download(0, None);
        }
        let (guid, [total_bytes, received_bytes]) =
            (start.guid.clone(), [0, 0].map(|zero| Some(zero.into())));
        let progress = DownloadProgress { guid, total_bytes, received_bytes, state: String::new() };
        self.downloads.running.push_back(Download { start, progress, id, context });
        self.downloads.running.len() - 1
    }

    fn end_download(&mut self, place: usize, file: Option<&Path>) {
        let Some(Download { start, progress, context, .. }) = self.downloads.running.remove(place)
        else {
            return;
        };
        for session in self.sessions_where(|session| !session.downloads.is_empty()) {
            let settings = self.sessions.get(&session).and_then(|session| {
                session.downloads.get(&context).or(session.downloads.get(&None))
            });
            match file.and_then(|file| Some((file.to_owned(), settings?.place_for(&start, file)?)))
            {
                Some((from, to)) => {
                    let delivery = Delivery { from, to, session, progress: progress.clone() };
                    self.effects.push_back(Effect::Deliver(delivery));
                }
                None => self.emit_end(session, progress.clone(), file),
            }
        }
    }

    fn emit_end(&mut self, key: SessionKey, mut progress: DownloadProgress, file: Option<&Path>) {
        if self.download_listeners().contains(&key) {
            progress.state = if file.is_some() { "completed" } else { "canceled" }.to_owned();
            self.emit_progress(key, &progress, file);
        }
    }

    fn emit_progress(&mut self, key: SessionKey, progress: &DownloadProgress, file: Option<&Path>) {
        let file_path = file.map(|file| file.to_string_lossy().into_owned());
        let event = json::to_text(&BrowserProgress { progress, file_path });
        self.relay_event(key, "Browser.downloadProgress", &event);
    }

    fn download_listeners(&self) -> Vec<SessionKey> {
        self.sessions_where(|session| session.downloads.values().any(|own| own.events_enabled))
    }
}

impl DownloadSettings {
    /// The name comes from a page, so only its last part is used. A file that Chrome has already
    /// saved in the wanted folder keeps the name that it has there, which replaces no other.
    fn place_for(&self, download: &DownloadWillBegin, file: &Path) -> Option<PathBuf> {
        let folder = self.download_path.as_ref()?;
        let name = match self.behavior {
            Behavior::AllowAndName => &download.guid,
            Behavior::Allow if file.parent() != Some(folder) => &download.suggested_filename,
            _ => return None,
        };
        Some(folder.join(Path::new(name).file_name().or(file.file_name())?))
    }
}

fn stem(url: &str) -> &str {
    let url = url.split('#').next().unwrap_or(url);
    tabwire_protocol::text::prefix(url, URL_BYTES)
}
