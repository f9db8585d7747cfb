//! Writes an action's result: from the page, and from the tab's events.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{join, join_all};
use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::notifications::DownloadStatus;
use tabwire_protocol::page::{
    Delta, DeltaMode, Navigation, NavigationKind, NewTab, PageNotification, PermissionRequest,
    PickerRequest, RequestOutcome, Snapshot, StartedDownload,
};
use tokio::time::{interval, timeout};

use super::{Acting, Style};
use crate::deadline::Wait;
use crate::document::{Document, Element, LocalId};
use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::line::{Line, clip, quote};
use crate::read::snapshot::Outline;

const MAX_LISTED: usize = 40;
const DELTA_TOKENS: u32 = 600;
const TAB_RECHECK: Duration = Duration::from_millis(30);

/// How far each of the journal's records was when the action began.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    url: String,
    pub commits: u64,
    pub moves: u64,
    messages: u64,
    pub requests: u64,
    pub tabs_asked_for: u64,
    pub opened_tabs: u64,
    pub download_names: u64,
    pub downloads: u64,
    choosers: u64,
    lost_events: u64,
}

impl Marks {
    pub fn of(journal: &Journal) -> Self {
        Self {
            url: journal.url.clone(),
            commits: journal.commits,
            moves: journal.moves,
            messages: journal.console.count(),
            requests: journal.network.count(),
            tabs_asked_for: journal.tabs_asked_for,
            opened_tabs: journal.opened_tabs.count(),
            download_names: journal.download_names.count(),
            downloads: journal.downloads.count(),
            choosers: journal.choosers.count(),
            lost_events: journal.lost_events,
        }
    }
}

type Lines = Vec<(Rc<Document>, Line)>;

#[derive(Deserialize)]
struct DocumentChanges {
    appeared: Vec<Line>,
    changed: Vec<Line>,
    removed: Vec<Line>,
    omitted: u32,
    frames: Vec<LocalId>,
    glimpses: Vec<String>,
}

#[derive(Default)]
struct Changes {
    appeared: Lines,
    changed: Lines,
    removed: Lines,
    omitted: u32,
}

/// Something that a page asked of the browser, as `hook.js` heard it.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Asked {
    kind: String,
    origin: String,
    state: String,
    permission: String,
    title: String,
    body: Option<String>,
    tag: Option<String>,
    timestamp: f64,
    api: String,
    suggested_name: Option<String>,
}

impl Acting<'_> {
    fn delta_room(&self) -> usize {
        self.options.max_result_tokens.unwrap_or(DELTA_TOKENS) as usize * 4
    }

    pub async fn report_page(&self, style: Style, has_succeeded: bool) {
        let page = &self.page;
        // Chrome would hold our questions back until the next page has come.
        if page.journal().main_load().is_some() && style != Style::Passive {
            return;
        }
        let is_new_page = page.journal().commits != self.marks.borrow().commits;
        let mode = self.options.mode.unwrap_or_default();
        let observed = self.observed.borrow().clone();
        let probing = self.report_subject(has_succeeded);
        let closing = join_all(observed.iter().map(|document| async {
            let closed = timeout(
                page.deadline.share(Wait::Frame),
                page.run::<Vec<Asked>>(document, "closeWindow", json!({})),
            )
            .await;
            closed.into_iter().flatten().flatten().for_each(|asked| self.report_asked(asked));
        }));
        let reading = async {
            if !is_new_page {
                self.report_changes(self.changes(&observed).await, mode);
            }
        };
        // The probe comes first, as it decides whether the target's own row is still the same row.
        join(probing, join(reading, closing)).await;
        let shows_page = mode == DeltaMode::Full || (is_new_page && mode != DeltaMode::None);
        if shows_page && let Ok((lines, truncated)) = self.outline(None).await {
            let tree = lines
                .iter()
                .map(|(document, line)| page.render(document, line))
                .collect::<Vec<_>>()
                .join("\n");
            self.result().snapshot_delta =
                Some(Delta { mode, scope: "page".to_owned(), tree, truncated });
        }
        let has_logged = page.journal().console.count() > self.marks.borrow().messages;
        if has_logged && let Some(warning) = page.try_to_learn_passwords().await {
            self.warn(warning);
        }
    }

    /// The start of the page, or of a frame's document.
    async fn outline(&self, owner: Option<&Element>) -> Result<(Lines, bool)> {
        let page = &self.page;
        let document = match owner {
            Some(owner) => page.inner_document(owner).await?,
            None => page.main_document().await?,
        };
        let outline =
            Outline::of_document(page, document, None, &Snapshot::default(), self.delta_room())
                .await?;
        let (lines, end) = outline.lines(page, 0, self.delta_room(), usize::MAX).await?;
        Ok((lines, outline.has_more_after(end)))
    }

    async fn changes(&self, observed: &[Rc<Document>]) -> Changes {
        let page = &self.page;
        let undiscovered = self.undiscovered.take();
        let read = async |document: &Rc<Document>| {
            if undiscovered.iter().any(|other| Rc::ptr_eq(other, document)) {
                page.discover(document).await?;
            }
            page.run::<DocumentChanges>(
                document,
                "takeChanges",
                json!({ "maxLines": self.delta_room() / 24 }),
            )
            .await
        };
        let (mut all, mut new_frames) = (Changes::default(), Vec::new());
        for (document, found) in observed.iter().zip(join_all(observed.iter().map(read)).await) {
            let found = match found {
                Ok(found) => found,
                Err(Error::Gone) => {
                    new_frames.extend(document.owner.clone());
                    continue;
                }
                Err(error) => {
                    if document.owner.is_none() && !error.is_rpc_error() {
                        self.warn(format!("what changed is unknown: {error}"));
                    }
                    continue;
                }
            };
            let paired =
                |lines: Vec<Line>| lines.into_iter().map(|line| (Rc::clone(document), line));
            all.appeared.extend(paired(found.appeared));
            all.changed.extend(paired(found.changed));
            all.removed.extend(paired(found.removed));
            all.omitted += found.omitted;
            new_frames.extend(found.frames.into_iter().map(|id| document.element(id)));
            found
                .glimpses
                .iter()
                .for_each(|text| self.warn(format!("shown only for a moment: {}", quote(text))));
        }
        let frames = join_all(
            new_frames
                .iter()
                .map(|owner| timeout(page.deadline.share(Wait::Frame), self.outline(Some(owner)))),
        )
        .await;
        all.appeared.extend(frames.into_iter().flatten().flatten().flat_map(|(lines, _)| lines));
        all
    }

    fn report_changes(&self, changes: Changes, mode: DeltaMode) {
        let page = &self.page;
        let Changes { appeared, changed, removed, mut omitted } = changes;
        let is_diff = mode == DeltaMode::TreeDiff;
        let groups = [
            ("+ ", &appeared[..]),
            ("~ ", &changed[..]),
            ("- ", if is_diff { &removed[..] } else { &[] }),
        ];
        let (mut tree, mut room, mut truncated) = (Vec::new(), self.delta_room(), omitted > 0);
        for (sign, (document, line)) in
            groups.iter().flat_map(|(sign, lines)| lines.iter().map(move |line| (sign, line)))
        {
            let line = Line { name: clip(&line.name, 400), ..line.clone() };
            let text =
                format!("{}{}", if is_diff { sign } else { "" }, page.render(document, &line));
            let Some(left) = room.checked_sub(text.chars().count() + 1) else {
                truncated = true;
                break;
            };
            room = left;
            tree.push(text);
        }
        let mut nodes = |lines: &Lines| {
            omitted += lines.len().saturating_sub(MAX_LISTED) as u32;
            lines
                .iter()
                .take(MAX_LISTED)
                .map(|(document, line)| page.node(document, line))
                .collect()
        };
        let result = &mut *self.result();
        let structure = &mut result.structure;
        (structure.appeared, structure.changed, structure.removed) =
            (nodes(&appeared), nodes(&changed), nodes(&removed));
        structure.omitted = (omitted > 0).then_some(omitted);
        if mode != DeltaMode::None && (truncated || !tree.is_empty()) {
            result.snapshot_delta =
                Some(Delta { mode, scope: "changes".to_owned(), tree: tree.join("\n"), truncated });
        }
    }

    fn report_asked(&self, asked: Asked) {
        let Asked {
            kind,
            origin,
            state,
            permission,
            title,
            body,
            tag,
            timestamp,
            api,
            suggested_name,
        } = asked;
        let handled_as = match state.as_str() {
            "granted" => RequestOutcome::Allowed,
            "prompt" if kind == "permission" => RequestOutcome::AskedHuman,
            _ => RequestOutcome::Denied,
        };
        if kind == "background" {
            return self.warn("the page also makes requests by itself, so not all that is listed may be the action's doing");
        }
        let result = &mut *self.result();
        match kind.as_str() {
            "permission" => result
                .permission_requests
                .get_or_insert_default()
                .push(PermissionRequest { permission, origin, handled_as }),
            "notification" => result.notifications.get_or_insert_default().push(PageNotification {
                title,
                body,
                tag,
                timestamp,
                origin,
                handled_as,
            }),
            _ => {
                let request =
                    PickerRequest { api, suggested_name, handled_as: RequestOutcome::Denied };
                result.fs_picker_requests.get_or_insert_default().push(request);
            }
        }
    }

    /// Lists the tabs that opened, once each has a URL. One that turns out to be a download closes.
    pub async fn until_tabs_show_pages(&self) {
        let page = &self.page;
        let opened: Vec<_> =
            page.journal().opened_tabs.since(self.marks.borrow().opened_tabs).copied().collect();
        if opened.is_empty() {
            return;
        }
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
        let _ = timeout(page.deadline.share(Wait::Frame), watching).await;
    }

    /// Needs no answer from the page, so it also works behind a dialog.
    pub fn report_events(&self) {
        let page = &self.page;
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
        match status {
            Some(status @ 400..) => self.warn(format!("the server answered with HTTP {status}")),
            _ if is_new_page && journal.is_error_page => {
                self.warn("the page could not be loaded, and the tab shows Chrome's error page")
            }
            _ => {}
        }
        if !is_new_page
            && journal.network.slice(marks.requests).requests.iter().any(|request| {
                request.r#type == "document"
                    && request.error.as_ref().is_some_and(|error| !error.contains("ABORTED"))
            })
        {
            self.warn("a frame's page could not be loaded");
        }
        if journal.lost_events > marks.lost_events {
            self.warn(format!(
                "{} events came too fast and were dropped",
                journal.lost_events - marks.lost_events
            ));
        }
        let opens_chooser =
            journal.choosers.since(marks.choosers).any(|chooser| chooser.backend_node_id.is_some());
        if opens_chooser && self.result().action.r#type != "upload_file" {
            self.warn("it opened a file chooser, which got no files; use upload_file on it");
        }

        let result = &mut *self.result();
        let [from, to] = [&marks.url, &journal.url].map(|url| secrets.mask_url(&clip(url, 2000)));
        result.navigation =
            Navigation { changed: journal.url != marks.url, from, to, kind, status };
        (result.console, result.page_errors) = journal.console.slice(marks.messages, &secrets);
        result.network = journal.network.slice(marks.requests);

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
            let saved_name = || {
                std::path::Path::new(&download.filename)
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned()
            };
            StartedDownload {
                id: download.id.clone(),
                suggested_filename: names.next().cloned().unwrap_or_else(saved_name),
                status: json!(download.status).as_str().unwrap_or_default().to_owned(),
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
