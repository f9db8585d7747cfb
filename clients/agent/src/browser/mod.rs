//! The session's tabs as the agent sees them. All reading and acting is the agent loop's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use tabwire_routine::browser::{Alteration, Part};
pub use tabwire_routine::browser::{BrowserState, DomNode, ElementTree, TabInfo};
use tabwire_routine::browser::{FilledFields, SCREEN_TOKENS, WHOLE_PAGE_TOKENS};
use tabwire_sdk::page::{
    self, Evaluate, Inspect, Navigate, Page, PixelScale, Read, Ref, Screenshot, Snapshot,
    SwitchTab, Target,
};
use tabwire_sdk::{Client, DownloadId, Error, ErrorKind, RpcError, TabId};

use crate::View;
use crate::picture::Picture;

const DENSE_SCREEN_TOKENS: u32 = 16_000;
const LONGEST_PART_TOKENS: u32 = 1_000_000;

/// One session's tabs. Clones share the latest state.
#[derive(Clone, Debug)]
pub struct BrowserContext {
    client: Client,
    latest: Arc<Mutex<Latest>>,
}

#[derive(Debug, Default)]
struct Latest {
    state: Arc<BrowserState>,
    errors: Vec<String>,
    /// For each tab that an action opened, the tab of that action.
    openers: HashMap<TabId, TabId>,
    filled: FilledFields,
    download: Option<DownloadId>,
}

impl From<Client> for BrowserContext {
    fn from(client: Client) -> Self {
        Self { client, latest: Arc::default() }
    }
}

impl BrowserContext {
    /// The SDK's client.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The agent loop's tools, in the current tab.
    pub fn page(&self) -> Page {
        self.client.page()
    }

    /// Reads the tabs and the current page, and marks what is new since this was last called.
    /// A page that cannot be read gives a state with a `problem`.
    pub async fn observe(&self, view: &View, screenshot: bool) -> Result<Arc<BrowserState>, Error> {
        let picture =
            async { if screenshot { Some(self.take_screenshot(false).await) } else { None } };
        let (state, picture) = tokio::join!(self.read(view.viewport_expansion), picture);
        let mut state = state?;
        match picture.filter(|_| !state.tabs.is_empty() && state.problem.is_none()) {
            Some(Err(error)) if concerns_session(&error) => return Err(error),
            Some(Ok(plain)) if view.highlight_elements => {
                let marked =
                    Picture::decode(&plain).and_then(|it| it.marked(&state.element_tree).encode());
                state.screenshot = Some(marked.unwrap_or(plain));
            }
            picture => state.screenshot = picture.and_then(Result::ok),
        }
        let mut latest = self.lock();
        state.mark_new_since(&latest.state);
        state.browser_errors = std::mem::take(&mut latest.errors);
        latest.state = Arc::new(state);
        Ok(Arc::clone(&latest.state))
    }

    /// What [`observe`](Self::observe) last gave.
    pub fn state(&self) -> Arc<BrowserState> {
        Arc::clone(&self.lock().state)
    }

    /// The session's tabs, oldest first.
    pub async fn tabs(&self) -> Result<Vec<TabInfo>, Error> {
        let mut tabs = self.client.get_tabs().await?;
        tabs.sort_by_key(|tab| tab.id);
        let ids: Vec<_> = tabs.iter().map(|tab| tab.id).collect();
        let openers = &mut self.lock().openers;
        openers.retain(|tab, _| ids.contains(tab));
        let info = |(page_id, tab): (usize, tabwire_sdk::TabInfo)| TabInfo {
            page_id,
            url: tab.url,
            title: tab.title,
            parent_page_id: ids.iter().position(|id| openers.get(&tab.id) == Some(id)),
            tab_id: Some(tab.id),
            is_current: tab.active,
        };
        Ok(tabs.into_iter().enumerate().map(info).collect())
    }

    /// Loads `url` in a new background tab, which becomes the current one. If that fails, the tabs
    /// are as before, so that a replay can leave it out.
    pub async fn create_new_tab(&self, url: &str) -> Result<page::ActionResult, Error> {
        let current = self.client.get_tabs().await?.into_iter().find(|tab| tab.active);
        let page = self.page().in_tab(self.client.create_tab().await?.id);
        page.switch_tab(SwitchTab {}).await?;
        let result = page.navigate(Navigate { url: url.to_owned() }).await?;
        // Closing the tab would withdraw a question that the user has yet to answer.
        if result.failure.as_ref().is_some_and(|failure| failure.kind != "unanswered") {
            page.close_tab(page::CloseTab {}).await?;
            if let Some(current) = current {
                self.page().in_tab(current.id).switch_tab(SwitchTab {}).await?;
            }
        }
        Ok(result)
    }

    /// A PNG in base64, with no marks.
    pub async fn take_screenshot(&self, full_page: bool) -> Result<String, Error> {
        let wanted = Screenshot {
            full_page: Some(full_page),
            scale: Some(PixelScale::Css),
            ..Screenshot::default()
        };
        let capture = self.page().screenshot(wanted).await?;
        let cause = capture.warnings.join("; ");
        capture.data.ok_or(Error::Reply { method: "screenshot".into(), cause })
    }

    /// A PNG of the screen in base64, with only this element marked. Nothing is scrolled.
    pub async fn focus_element(&self, index: u64) -> Result<String, Error> {
        let found =
            self.page().inspect(Inspect { target: Ref(index).into(), styles: None }).await?;
        let unseen = || RpcError::invalid_params(format!("The page shows no element {index}"));
        let area = found.r#box.ok_or_else(unseen)?;
        let screenshot = self.take_screenshot(false).await?;
        let marked =
            Picture::decode(&screenshot).and_then(|picture| picture.outlined(&area).encode());
        marked
            .map_err(|cause| Error::Reply { method: "screenshot".into(), cause: cause.to_string() })
    }

    /// The HTML of the current page's main frame.
    pub async fn page_html(&self) -> Result<String, Error> {
        let expression = "document.documentElement.outerHTML".to_owned();
        let found = self.page().evaluate(Evaluate { expression, ..Evaluate::default() }).await?;
        let html = found.value.as_str().map(str::to_owned);
        html.ok_or_else(|| Error::Script(found.error.unwrap_or_default()))
    }

    /// The first visible element that matches CSS, `xpath=…`, `text=…` or `role=…`.
    pub async fn locate(&self, selector: &str) -> Result<Option<Target>, Error> {
        let target = Target::selector(selector);
        Ok(self.page().inspect(Inspect { target, styles: None }).await?.r#ref.map(Target::from))
    }

    /// Reads the page, and leaves the latest state as it is.
    pub(crate) async fn read(&self, expansion: Option<u32>) -> Result<BrowserState, Error> {
        let (tabs, tree) = tokio::join!(self.tabs(), self.first_part(expansion));
        match (tabs?, tree) {
            (_, Err(error)) if concerns_session(&error) => Err(error),
            (tabs, Ok(part)) => Ok(BrowserState::new(tabs, part, expansion)),
            (tabs, Err(error)) => Ok(BrowserState::unreadable(tabs, error.to_string())),
        }
    }

    /// The current page as Markdown, however long it is.
    pub(crate) async fn whole_text(&self) -> Result<String, Error> {
        let (mut text, mut cursor) = (String::new(), None);
        loop {
            let wanted = Read { max_tokens: Some(LONGEST_PART_TOKENS), cursor, ..Read::default() };
            let part = self.page().read(wanted).await?;
            text += &part.text;
            cursor = part.cursor;
            if cursor.is_none() {
                return Ok(text);
            }
            text.push('\n');
        }
    }

    /// The fields that actions have filled, and that the page has changed since.
    pub(crate) async fn altered_fields(&self) -> Vec<Alteration> {
        let filled = self.lock().filled.clone();
        filled.alterations(&self.page()).await
    }

    pub(crate) fn latest_download(&self) -> Option<DownloadId> {
        self.lock().download.clone()
    }

    pub(crate) fn note(&self, result: &page::ActionResult) {
        let Latest { errors, openers, filled, download, .. } = &mut *self.lock();
        filled.note(result);
        *download =
            result.downloads.iter().flatten().last().map(|it| it.id.clone()).or(download.take());
        errors.extend(result.console.errors.iter().chain(&result.page_errors).cloned());
        errors.truncate(100);
        let opened = result.structure.new_tabs.iter();
        openers.extend(opened.filter_map(|tab| Some((tab.tab_id, result.tab_id?))));
    }

    async fn first_part(&self, expansion: Option<u32>) -> Result<Part, Error> {
        if expansion != Some(0) {
            return self.part(Snapshot::default(), WHOLE_PAGE_TOKENS).await;
        }
        match self.part(Snapshot::default(), SCREEN_TOKENS).await? {
            part if part.is_cut(expansion) => {
                self.part(Snapshot::default(), DENSE_SCREEN_TOKENS).await
            }
            part => Ok(part),
        }
    }

    pub(crate) async fn part(&self, wanted: Snapshot, tokens: u32) -> Result<Part, Error> {
        let wanted = Snapshot { structured: Some(true), max_tokens: Some(tokens), ..wanted };
        let part = self.page().snapshot(wanted).await?;
        let no_tree = || Error::Reply { method: "snapshot".into(), cause: "it has no tree".into() };
        Ok(Part { tree: part.tree.ok_or_else(no_tree)?, has_more: part.cursor.is_some() })
    }

    fn lock(&self) -> MutexGuard<'_, Latest> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether the error is about the whole session, and not about one page.
fn concerns_session(error: &Error) -> bool {
    use ErrorKind::{MethodNotFound, Paused, Stopped};
    matches!(error.kind(), None | Some(Paused | Stopped | MethodNotFound))
}
