//! The record of a run. Its file has browser-use's shape, with more in it.

pub(crate) mod details;
mod numbering;

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
pub use tabwire_routine::effects::{Effects, RecordedDialog, RecordedRequest};
pub use tabwire_routine::element::{Fact, Glimpse, RecordedElement};

pub use self::numbering::StepNumber;
use crate::browser::{BrowserState, TabInfo};
use crate::secrets::Secrets;
use crate::{Action, ActionResult, AgentBrain, AgentOutput, Error, files, outputs};

/// browser-use puts one of these in the place of the first action that it dropped.
const DROPPED_NOTES: [&str; 3] = [
    "Something new appeared after action",
    "Element index changed after action",
    "The action was cancelled",
];

/// The steps of a run, and of its follow-up tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    #[serde(skip_deserializing, default = "version")]
    version: u32,
    /// The latest task.
    #[serde(default)]
    pub task: String,
    /// Oldest first.
    pub history: Vec<HistoryItem>,
}

/// One step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HistoryItem {
    /// What the model chose, if it gave a reply that could be used.
    pub model_output: Option<AgentOutput>,
    /// One for each action. With no output, the one error.
    pub result: Vec<ActionResult>,
    /// The page before the actions.
    pub state: RecordedState,
    /// Absent from the item that only says why a run ended.
    pub metadata: Option<StepMetadata>,
    /// The page after the actions, as a PNG in base64 with no marks. Only a run with a report has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture_after: Option<String>,
}

/// What a history keeps of a [`BrowserState`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedState {
    /// The page's URL.
    pub url: String,
    /// Its title.
    pub title: String,
    /// The session's tabs.
    pub tabs: Vec<TabInfo>,
    /// For each action, its element.
    pub interacted_element: Vec<Option<RecordedElement>>,
    /// Its messages that told of a failure, if they were recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alerts: Option<Vec<String>>,
    /// A PNG in base64.
    pub screenshot: Option<String>,
}

/// A step's time and cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepMetadata {
    /// Seconds since 1970.
    pub step_start_time: f64,
    /// Seconds since 1970.
    pub step_end_time: f64,
    /// Of all its calls, to any model.
    pub input_tokens: usize,
    /// Those of them that came from a provider's cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<usize>,
    /// What the models wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<usize>,
    /// From 1. An initial action has 0.
    pub step_number: usize,
}

impl StepMetadata {
    /// How long the step took.
    pub fn duration_seconds(&self) -> f64 {
        self.step_end_time - self.step_start_time
    }
}

fn version() -> u32 {
    files::VERSION
}

pub(crate) fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

impl Default for History {
    fn default() -> Self {
        Self { version: version(), task: String::new(), history: Vec::new() }
    }
}

impl HistoryItem {
    pub(crate) fn new(
        model_output: Option<AgentOutput>,
        result: Vec<ActionResult>,
        seen: &BrowserState,
        metadata: Option<StepMetadata>,
    ) -> Self {
        let actions = model_output.iter().flat_map(|output| &output.action);
        let state = RecordedState {
            url: seen.url.clone(),
            title: seen.title.clone(),
            tabs: seen.tabs.iter().map(|tab| TabInfo { tab_id: None, ..tab.clone() }).collect(),
            interacted_element: actions
                .map(|action| RecordedElement::of(action.index(), action.target_index(), seen))
                .collect(),
            alerts: Some(seen.element_tree.failures()),
            screenshot: seen.screenshot.clone(),
        };
        Self { model_output, result, state, metadata, picture_after: None }
    }

    /// Each action that was chosen, with its element, and with its result if it has one.
    pub fn actions(
        &self,
    ) -> impl Iterator<Item = (&Action, Option<&RecordedElement>, Option<&ActionResult>)> {
        let actions = self.model_output.iter().flat_map(|output| &output.action).enumerate();
        actions.map(|(place, action)| {
            let element = self.state.interacted_element.get(place).and_then(Option::as_ref);
            (action, element, self.result.get(place))
        })
    }

    /// The actions that ran and did not fail.
    pub(crate) fn effective_actions(
        &self,
    ) -> impl Iterator<Item = (&Action, Option<&RecordedElement>)> {
        let effective =
            self.actions().filter(|(.., result)| result.is_some_and(ActionResult::is_ok));
        effective.map(|(action, element, _)| (action, element))
    }
}

impl History {
    /// Reads a history of tabwire's, or of browser-use 0.1's.
    pub fn load_from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut loaded: Self = files::read_json(path.as_ref(), "an agent's history")?;
        for result in loaded.history.iter_mut().flat_map(|item| &mut item.result) {
            let is_note =
                |text: &mut String| DROPPED_NOTES.iter().any(|note| text.starts_with(note));
            if !result.is_done
                && let Some(note) = result.extracted_content.take_if(is_note)
            {
                result.skipped = Some(note);
            }
        }
        Ok(loaded)
    }

    /// With placeholders for these secrets, which browser-use's files can hold as plain text.
    pub fn masked(self, secrets: &[tabwire_sdk::Secret]) -> Result<Self, Error> {
        self.masked_by(&Secrets::new(secrets))
    }

    pub(crate) fn masked_by(mut self, secrets: &Secrets) -> Result<Self, Error> {
        // What looks like a value in a picture's Base64 is there by chance.
        let take =
            |item: &mut HistoryItem| (item.state.screenshot.take(), item.picture_after.take());
        let pictures: Vec<_> = self.history.iter_mut().map(take).collect();
        let mut value = serde_json::json!(self);
        secrets.mask_value(&mut value);
        let mut masked: Self = serde_json::from_value(value).map_err(|_| {
            Error::Settings("A secret is a word that the history's own format uses".to_owned())
        })?;
        for (item, pictures) in masked.history.iter_mut().zip(pictures) {
            (item.state.screenshot, item.picture_after) = pictures;
        }
        Ok(masked)
    }

    /// Writes it as JSON. Another run that is in that file is kept beside it, as `NAME.old.json`.
    pub fn save_to_file(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        outputs::replace(path, outputs::HISTORY, self, &files::to_json(path, self)?).map(drop)
    }

    /// Whether the last step ended the task.
    pub fn is_done(&self) -> bool {
        self.last_done().is_some()
    }

    /// Whether the task succeeded, if it is done.
    pub fn is_successful(&self) -> Option<bool> {
        self.last_done().map(|result| result.success == Some(true))
    }

    /// The answer, if the task is done.
    pub fn final_result(&self) -> Option<&str> {
        self.last_done()?.extracted_content.as_deref()
    }

    /// Each step's first error.
    pub fn errors(&self) -> impl DoubleEndedIterator<Item = Option<&str>> {
        self.history.iter().map(|item| item.result.iter().find_map(|it| it.error.as_deref()))
    }

    /// Whether any step has an error.
    pub fn has_errors(&self) -> bool {
        self.errors().any(|error| error.is_some())
    }

    /// Each step's URL, if a tab was open.
    pub fn urls(&self) -> impl Iterator<Item = Option<&str>> {
        self.history.iter().map(|item| Some(&*item.state.url).filter(|url| !url.is_empty()))
    }

    /// Each step's screenshot, as a PNG in base64.
    pub fn screenshots(&self) -> impl Iterator<Item = Option<&str>> {
        self.history.iter().map(|item| item.state.screenshot.as_deref())
    }

    /// All that the model chose.
    pub fn model_outputs(&self) -> impl Iterator<Item = &AgentOutput> {
        self.history.iter().filter_map(|item| item.model_output.as_ref())
    }

    /// The model's thoughts.
    pub fn model_thoughts(&self) -> impl Iterator<Item = &AgentBrain> {
        self.model_outputs().map(|output| &output.current_state)
    }

    /// The actions that ran, well or not, with their elements.
    pub fn model_actions(&self) -> impl Iterator<Item = (&Action, Option<&RecordedElement>)> {
        let actions = self.history.iter().flat_map(HistoryItem::actions);
        let ran = actions.filter(|(.., result)| result.is_some_and(|it| it.skipped.is_none()));
        ran.map(|(action, element, _)| (action, element))
    }

    /// Those of [`model_actions`](Self::model_actions) that have one of these names.
    pub fn model_actions_filtered(
        &self,
        include: &[&str],
    ) -> impl Iterator<Item = (&Action, Option<&RecordedElement>)> {
        self.model_actions().filter(|(action, _)| include.contains(&action.name.as_str()))
    }

    /// The names of the actions that ran.
    pub fn action_names(&self) -> impl Iterator<Item = &str> {
        self.model_actions().map(|(action, _)| action.name.as_str())
    }

    /// The last action that ran.
    pub fn last_action(&self) -> Option<&Action> {
        self.model_actions().last().map(|(action, _)| action)
    }

    /// All results.
    pub fn action_results(&self) -> impl Iterator<Item = &ActionResult> {
        self.history.iter().flat_map(|item| &item.result)
    }

    /// What the actions did or found.
    pub fn extracted_content(&self) -> impl Iterator<Item = &str> {
        self.action_results().filter_map(|result| result.extracted_content.as_deref())
    }

    /// The time of all steps.
    pub fn total_duration_seconds(&self) -> f64 {
        self.metadata().fold(0.0, |total, step| total + step.duration_seconds())
    }

    /// Each step's input tokens.
    pub fn input_token_usage(&self) -> impl Iterator<Item = usize> {
        self.metadata().map(|step| step.input_tokens)
    }

    /// The input tokens of all steps.
    pub fn total_input_tokens(&self) -> usize {
        self.input_token_usage().fold(0, usize::saturating_add)
    }

    /// How many items it has.
    pub fn number_of_steps(&self) -> usize {
        self.history.len()
    }

    pub(crate) fn push_ending(&mut self, failure: String, seen: &BrowserState) {
        let mut item = HistoryItem::new(None, vec![ActionResult::failed(failure)], seen, None);
        item.state.screenshot = None;
        self.history.push(item);
    }

    /// The page that the run began on, unless its own first action leaves that.
    pub(crate) fn starting_url(&self) -> Option<&str> {
        let first =
            self.history.iter().find_map(|item| Some((item, item.effective_actions().next()?.0)));
        let (item, action) = first?;
        let leaves = ["go_to_url", "search_google", "done"]
            .contains(&crate::controller::canonical_name(&action.name));
        (!leaves && item.state.url.starts_with("http")).then_some(&item.state.url)
    }

    fn metadata(&self) -> impl Iterator<Item = &StepMetadata> {
        self.history.iter().filter_map(|item| item.metadata.as_ref())
    }

    fn last_done(&self) -> Option<&ActionResult> {
        self.history.last()?.result.iter().find(|result| result.is_done)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tabwire_sdk::Secret;

    use super::*;

    #[test]
    fn masking_reaches_every_text_and_no_picture() {
        let history = |value: &str, encoded: &str| {
            let step = json!({
                "model_output": { "memory": value, "action": [{ "input_text": { "index": 1, "text": value } }] },
                "result": [{ "extracted_content": format!("Typed {value}") }],
                "state": {
                    "url": format!("https://a.test/?pin={encoded}"),
                    "tabs": [{ "title": value }],
                    "interacted_element": [{ "attributes": { "value": value } }],
                    "screenshot": "AAAA47/11+xyAAAA",
                },
            });
            History::deserialize(json!({ "task": value, "history": [step] })).unwrap()
        };
        let secrets =
            [Secret { name: "pin".into(), value: "47/11+xy".into(), origins: Vec::new() }];
        let expected = history("<secret>pin</secret>", "<secret>pin</secret>");
        assert_eq!(history("47/11+xy", "47%2F11%2Bxy").masked(&secrets).unwrap(), expected);
        assert_eq!(expected.clone().masked(&secrets).unwrap(), expected);
    }
}
