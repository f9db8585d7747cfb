//! What an action is given to work with.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::json;
use tabwire_sdk::page::{self, Target, Tool};

use super::{ActionError, Outcome};
use crate::ActionResult;
use crate::browser::{BrowserContext, BrowserState, DomNode};
use crate::history::Effects;
use crate::model::{Caller, Message, Model, Role};

/// What an action is given to work with.
#[derive(Clone)]
pub struct ActionContext {
    pub(crate) run: Arc<RunContext>,
    state: Arc<BrowserState>,
    change: Arc<OnceLock<Change>>,
}

/// What is the same for all actions of a run.
pub struct RunContext {
    pub browser: BrowserContext,
    pub caller: Caller,
    pub extraction_model: Option<Arc<dyn Model>>,
    pub files: Vec<PathBuf>,
    pub output_dir: PathBuf,
    pub context: Option<Arc<dyn Any + Send + Sync>>,
    pub is_replay: bool,
}

/// What an action is known to have done to the page.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Change {
    NothingNew,
    /// Only reading the page again can tell.
    Unknown,
    OtherPage,
    Dialog,
}

impl RunContext {
    /// Resolves the files, so that no other spelling of a path can stand for one.
    pub fn resolve(files: &[PathBuf]) -> Result<Vec<PathBuf>, crate::Error> {
        let resolve = |path: &PathBuf| match path.is_file() {
            true => std::path::absolute(path).map_err(|cause| crate::Error::file(path, cause)),
            false => Err(crate::Error::file(path, "there is no such file")),
        };
        files.iter().map(resolve).collect()
    }
}

impl ActionContext {
    pub(crate) fn new(run: &Arc<RunContext>, state: &Arc<BrowserState>) -> Self {
        Self { run: Arc::clone(run), state: Arc::clone(state), change: Arc::default() }
    }

    /// The session's tabs.
    pub fn browser(&self) -> &BrowserContext {
        &self.run.browser
    }

    /// The page as it was when the action was chosen.
    pub fn state(&self) -> &BrowserState {
        &self.state
    }

    /// The files that the user has made available, as absolute paths.
    pub fn available_file_paths(&self) -> &[PathBuf] {
        &self.run.files
    }

    /// What was given to [`Builder::context`](crate::Builder::context), if it is a `T`.
    pub fn context<T: Any>(&self) -> Option<&T> {
        self.run.context.as_ref()?.downcast_ref()
    }

    /// The element with this index.
    pub fn element(&self, index: u64) -> Result<&DomNode, ActionError> {
        let unknown = || format!("the page has no element with index {index}").into();
        self.state.element(index).ok_or_else(unknown)
    }

    /// The text with its placeholders replaced, if the page is of their secrets' sites. To type a
    /// secret, pass its placeholder to `fill` instead, which checks the very frame.
    pub fn reveal(&self, text: &str) -> Result<String, ActionError> {
        Ok(self.run.caller.secrets.reveal(text, &self.state.url)?)
    }

    /// Asks the extraction model, within the token limit and with secrets masked. A replay has none.
    pub async fn ask_model(&self, instructions: &str, text: &str) -> Result<String, ActionError> {
        let model = self.run.extraction_model.as_deref().ok_or("there is no model")?;
        Ok(self.run.caller.ask(model, instructions, Message::new(Role::User, text)).await?)
    }

    /// The largest call of the model that reads for the actions.
    pub(super) async fn max_input_tokens(&self) -> Result<usize, ActionError> {
        let caller = &self.run.caller;
        Ok(match self.run.extraction_model.as_deref() {
            Some(model) => caller.limit_of(model).await?.max_input_tokens,
            None => caller.limit.max_input_tokens,
        })
    }

    pub(crate) fn change(&self) -> Change {
        self.change.get().copied().unwrap_or(Change::Unknown)
    }

    pub(super) fn note(&self, change: Change) {
        let _ = self.change.set(change);
    }

    pub(super) fn target(&self, index: u64) -> Result<Target, ActionError> {
        Ok(self.element(index)?.facts.r#ref.into())
    }

    /// Takes a listed path, or the name of just one listed file.
    pub(super) fn available(&self, path: &Path) -> Result<&Path, ActionError> {
        let files = &self.run.files;
        let whole = std::path::absolute(path)?;
        let named: Vec<_> =
            files.iter().filter(|file| file.file_name() == Some(path.as_os_str())).collect();
        let found = files.iter().find(|file| **file == whole);
        let refusal =
            || format!("{path:?} is not among the files that the user has made available");
        Ok(found.or(named.first().copied().filter(|_| named.len() == 1)).ok_or_else(refusal)?)
    }

    pub(super) async fn act<T: Tool<Output = page::ActionResult>>(&self, tool: T) -> Outcome {
        self.report(self.browser().page().call(tool).await?).await
    }

    /// Puts what the agent loop reports into words, and follows a tab that the action opened.
    pub(super) async fn report(&self, mut result: page::ActionResult) -> Outcome {
        self.browser().note(&result);
        let effects = Effects::of(&result);
        let opened = std::mem::take(&mut result.structure.new_tabs).pop();
        let (has_dialog, has_left) = (effects.open_dialog().is_some(), effects.url.is_some());
        let structure = &result.structure;
        let has_more = structure.omitted.is_some_and(|count| count > 0)
            || structure.appeared.iter().any(|node| node.role != "text");
        self.note(match () {
            () if has_dialog => Change::Dialog,
            () if has_left || opened.is_some() => Change::OtherPage,
            () if has_more => Change::Unknown,
            () => Change::NothingNew,
        });
        // The model knows tabs by their places, and gets the whole page with the next state.
        (result.tab_id, result.snapshot_delta) = (None, None);
        if has_left {
            result.structure = page::Structure::default();
        }
        let text = tabwire_report::describe(&result.action.r#type, &json!({}), &json!(result));
        let mut details: Vec<_> = text.unmarked_lines().skip(1).map(str::to_owned).collect();
        if let Some(tab) = opened.filter(|_| !has_dialog) {
            let switched =
                self.browser().page().in_tab(tab.tab_id).switch_tab(page::SwitchTab {}).await;
            let is_current = switched.is_ok_and(|switched| switched.ok);
            let rest = if is_current { ", and is now the current one" } else { "" };
            details.insert(0, format!("a tab opened{rest}"));
        }
        let told = match result.ok {
            true => ActionResult::remembered(text.headline()),
            false => ActionResult::failed(text.headline().trim_start_matches("FAILED: ")),
        };
        let details = (!details.is_empty()).then(|| details.join("\n"));
        Ok(ActionResult { details, effects: Some(effects), ..told })
    }
}
