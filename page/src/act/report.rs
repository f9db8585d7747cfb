//! Writes the part of an action's result that the page itself has to tell.

use std::rc::Rc;

use futures_util::future::{join, join_all};
use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::page::{
    Delta, DeltaMode, PageNotification, PermissionRequest, PickerRequest, RequestOutcome, Snapshot,
};
use tokio::time::timeout;

use super::settle::Unfinished;
use super::{Acting, Style};
use crate::deadline::Wait;
use crate::document::{Document, Element, LocalId};
use crate::error::{Error, Obstacle, Result};
use crate::line::{Line, clip, quote};
use crate::read::snapshot::Outline;

const MAX_LISTED: usize = 40;
const DELTA_TOKENS: u32 = 600;

type Lines = Vec<(Rc<Document>, Line)>;

#[derive(Deserialize)]
struct DocumentChanges {
    appeared: Vec<Line>,
    changed: Vec<Line>,
    removed: Vec<Line>,
    omitted: u32,
    frames: Vec<LocalId>,
    glimpses: Vec<Glimpse>,
}

/// A message that came and went during the action.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Glimpse {
    text: String,
    is_alert: bool,
}

/// The answer to `closeWindow`.
#[derive(Deserialize)]
struct Closed {
    unfinished: Option<String>,
    asked: Vec<Asked>,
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
        if page.journal().is_over() {
            return;
        }
        // Chrome would hold our questions back until the next page has come.
        if page.journal().main_load().is_some() && style != Style::Passive {
            if has_succeeded {
                self.warn("the next page is still loading; use wait_for");
            }
            return;
        }
        let is_new_page = page.journal().commits != self.marks.borrow().commits;
        let mode = self.options.mode.unwrap_or_default();
        let observed = self.observed.borrow().clone();
        let probing = self.report_subject(has_succeeded);
        let closing = self.close_windows(&observed);
        let reading = async {
            if !is_new_page {
                self.report_changes(self.changes(&observed).await, mode);
            }
        };
        // The probe comes first, as it decides whether the target's own row is still the same row.
        join(probing, join(reading, closing)).await;
        let shows_page = mode == DeltaMode::Full || (is_new_page && mode != DeltaMode::None);
        if shows_page {
            match self.outline(None).await {
                Ok((lines, truncated)) => {
                    let lines = lines.iter().map(|(document, line)| page.render(document, line));
                    let tree = lines.collect::<Vec<_>>().join("\n");
                    self.result().snapshot_delta =
                        Some(Delta { mode, scope: "page".to_owned(), tree, truncated });
                }
                Err(error) if has_succeeded => {
                    self.warn_unknown("what the page shows", &error).await
                }
                Err(_) => {}
            }
        }
        let has_logged = page.journal().console.count() > self.marks.borrow().messages;
        if has_logged
            && !page.journal().is_over()
            && let Some(warning) = page.try_to_learn_passwords().await
        {
            self.warn(warning);
        }
    }

    /// Tells of the work that is unfinished now, whatever was so after an earlier step.
    async fn close_windows(&self, observed: &[Rc<Document>]) {
        let page = &self.page;
        let close = async |document| {
            let closing = page.run::<Closed>(document, "closeWindow", json!({}));
            timeout(page.deadline.share(Wait::Frame), closing).await
        };
        let (mut work, mut is_silent) = (None, false);
        for closed in join_all(observed.iter().map(close)).await {
            match closed {
                Ok(Ok(Closed { unfinished, asked })) => {
                    work = work.or(unfinished);
                    asked.into_iter().for_each(|asked| self.report_asked(asked));
                }
                Ok(Err(Error::Gone)) => {}
                _ => is_silent = true,
            }
        }
        let work = match self.unfinished.get() {
            Unfinished::Nothing => return,
            _ if is_silent => {
                work.or(Some("something that is unknown, as it gave no answer".to_owned()))
            }
            _ => work.or_else(|| self.missing_part().map(str::to_owned)),
        };
        if let Some(work) = work {
            page.tab.journal.borrow_mut().network.writes.await_since(self.marks.borrow().requests);
            self.warn(format!(
                "the page was still waiting for {work}; use wait_for with quiet for what follows"
            ));
        }
    }

    /// A page that gives no answer may be about to crash or close, which is then the news.
    async fn warn_unknown(&self, what: &str, error: &Error) {
        if !self.until_over().await {
            self.warn(format!("{what} is unknown: {error}"));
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
            let limits = json!({ "maxLines": self.delta_room() / 24 });
            page.run::<DocumentChanges>(document, "takeChanges", limits).await
        };
        // A frame that hangs must not cost the result what the rest of the page has to tell.
        let read = async |document: &Rc<Document>| match document.owner {
            None => read(document).await,
            Some(_) => (timeout(page.deadline.share(Wait::Frame), read(document)).await)
                .unwrap_or_else(|_| Err(Obstacle::SilentFrame.because("it did not answer"))),
        };
        // These pass through lists and drop targets, whose texts come and go by design.
        let has_steps =
            ["choose_option", "select", "drag"].contains(&self.result().action.r#type.as_str());
        let (mut all, mut new_frames) = (Changes::default(), Vec::new());
        for (document, found) in observed.iter().zip(join_all(observed.iter().map(read)).await) {
            let found = match found {
                Ok(found) => found,
                Err(Error::Gone) if document.owner.is_some() => {
                    new_frames.extend(document.owner.clone());
                    continue;
                }
                Err(error) => {
                    match document.owner {
                        None => self.warn_unknown("what changed", &error).await,
                        Some(_) => {
                            self.warn(format!("what changed in a frame is unknown: {error}"))
                        }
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
            for glimpse in found.glimpses.iter().filter(|glimpse| glimpse.is_alert || !has_steps) {
                self.warn(format!("shown only for a moment: {}", quote(&glimpse.text)));
            }
        }
        let frames = join_all(
            new_frames
                .iter()
                .map(|owner| timeout(page.deadline.share(Wait::Frame), self.outline(Some(owner)))),
        )
        .await;
        for frame in frames {
            match frame {
                Ok(Ok((lines, _))) => all.appeared.extend(lines),
                Ok(Err(error)) if matches!(error, Error::Gone) || error.is(Obstacle::Stale) => {}
                _ => self.warn("a new frame did not answer, so what it shows is unknown"),
            }
        }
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
}
