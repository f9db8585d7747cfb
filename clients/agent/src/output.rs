//! What the model answers at a step, and what comes of each action.

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};
use tabwire_protocol::text::clip;

use crate::history::Effects;
use crate::model::{ModelError, Reply};

/// The one tool whose arguments are a whole [`AgentOutput`].
pub(crate) const TOOL: &str = "AgentOutput";

/// The model's answer at a step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "WrittenOutput")]
pub struct AgentOutput {
    /// Its thoughts.
    pub current_state: AgentBrain,
    /// What to do, in order.
    pub action: Vec<Action>,
}

/// The model's thoughts at a step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentBrain {
    /// Whether the step before did what it should.
    pub evaluation_previous_goal: String,
    /// What it wants to remember.
    pub memory: String,
    /// What this step is for.
    pub next_goal: String,
}

/// A call of an action. As JSON it has one key: `{"input_text": {"index": 3, "text": "hi"}}`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct Action {
    /// Its name.
    pub name: String,
    /// Its parameters.
    pub params: Value,
}

/// What came of an action.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ActionResult {
    /// Whether it ends the task.
    pub is_done: bool,
    /// If it does, whether the task succeeded.
    pub success: Option<bool>,
    /// What it did or found.
    pub extracted_content: Option<String>,
    /// Why it failed.
    pub error: Option<String>,
    /// Whether `extracted_content` stays in the conversation. Otherwise the model sees it once.
    pub include_in_memory: bool,
    /// What followed in the page. The model sees it once, but for a default action's outcome.
    pub details: Option<String>,
    /// The same as data, for a replay to compare.
    pub effects: Option<Effects>,
    /// Why it was not run at all.
    pub skipped: Option<String>,
}

/// Models also write the thoughts at the top, and one action with no list around it.
#[derive(Deserialize)]
struct WrittenOutput {
    current_state: Option<AgentBrain>,
    #[serde(flatten)]
    flat: AgentBrain,
    #[serde(alias = "actions", deserialize_with = "one_or_more")]
    action: Vec<Action>,
}

impl From<WrittenOutput> for AgentOutput {
    fn from(written: WrittenOutput) -> Self {
        Self {
            current_state: written.current_state.unwrap_or(written.flat),
            action: written.action,
        }
    }
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Vec<Action>, D::Error> {
    let items = match Value::deserialize(json)? {
        Value::Array(items) => items,
        one => vec![one],
    };
    let actions = items.into_iter().filter(|item| !item.is_null() && *item != json!({}));
    actions.map(|item| Action::deserialize(item).map_err(serde::de::Error::custom)).collect()
}

impl AgentOutput {
    /// `is_action` tells whether a tool that was called in place of [`TOOL`] is one of the actions.
    pub(crate) fn parse(
        reply: &Reply,
        is_action: impl Fn(&str) -> bool,
    ) -> Result<Self, ModelError> {
        let json = match &reply.tool_calls[..] {
            [] => json_in(&reply.text)?,
            calls if calls.iter().all(|(name, _)| is_action(name)) => {
                let action = calls.iter().map(|(name, params)| Action::new(name, params.clone()));
                return Ok(Self { action: action.collect(), ..Self::default() });
            }
            [(_, Value::String(text)), ..] => json_in(text)?,
            [(_, arguments), ..] => arguments.clone(),
        };
        Self::deserialize(json)
            .map_err(|cause| ModelError::Malformed(clip(&cause.to_string(), 300)))
    }
}

/// The first JSON object in a text, past any reasoning, prose or code fence.
pub(crate) fn json_in(text: &str) -> Result<Value, ModelError> {
    // Some templates open the reasoning themselves. A reply's own strings may hold the tag too.
    let has_reasoning = !text.trim_start().starts_with(['{', '[', '`']);
    let text = text.split_once("</think>").filter(|_| has_reasoning).map_or(text, |parts| parts.1);
    let opens_object = |at: &usize| text[at + 1..].trim_start().starts_with('"');
    let start = text.match_indices('{').map(|(at, _)| at).find(opens_object);
    let start = start.ok_or_else(|| ModelError::Malformed("it holds no JSON object".into()))?;
    Value::deserialize(&mut serde_json::Deserializer::from_str(&text[start..]))
        .map_err(|cause| ModelError::Malformed(format!("its JSON is invalid: {cause}")))
}

impl Action {
    /// A call of the action `name`.
    pub fn new(name: impl Into<String>, params: Value) -> Self {
        Self { name: name.into(), params }
    }

    /// The number of the element that it acts on.
    pub fn index(&self) -> Option<u64> {
        index_in(&self.params["index"])
    }

    /// The number of the element that it drops on.
    pub(crate) fn target_index(&self) -> Option<u64> {
        index_in(&self.params["target_index"])
    }
}

/// Results and screenshots call element 7 `e7`, and models copy that.
pub(crate) fn index_in(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.trim_matches(['[', 'e', ']']).parse().ok())
}

impl TryFrom<Map<String, Value>> for Action {
    type Error = &'static str;

    fn try_from(members: Map<String, Value>) -> Result<Self, Self::Error> {
        let is_alone = members.len() == 1;
        let mut given = members.into_iter().filter(|(_, params)| is_alone || !params.is_null());
        match (given.next(), given.next()) {
            (Some((name, Value::Null)), None) => Ok(Self::new(name, json!({}))),
            (Some((name, params @ Value::Object(_))), None) => Ok(Self { name, params }),
            _ => Err(r#"an action is an object with one key, such as {"wait": {"seconds": 1}}"#),
        }
    }
}

impl Serialize for Action {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(1))?;
        map.serialize_entry(&self.name, &self.params)?;
        map.end()
    }
}

impl ActionResult {
    /// A result that stays in the conversation.
    pub fn remembered(content: impl Into<String>) -> Self {
        Self { include_in_memory: true, ..Self::from(content.into()) }
    }

    /// A failure.
    pub fn failed(error: impl ToString) -> Self {
        Self { error: Some(error.to_string()), ..Self::default() }
    }

    /// The end of the task.
    pub fn done(text: impl Into<String>, success: bool) -> Self {
        Self { is_done: true, success: Some(success), ..Self::from(text.into()) }
    }

    pub(crate) fn not_run(reason: &str) -> Self {
        Self { skipped: Some(reason.to_owned()), ..Self::default() }
    }

    /// Whether the action ran, and did not fail.
    pub fn is_ok(&self) -> bool {
        self.error.is_none() && self.skipped.is_none()
    }

    /// What came of it, in words.
    pub fn summary(&self) -> String {
        match (&self.error, &self.skipped) {
            (Some(error), _) => format!("FAILED: {error}"),
            (None, Some(reason)) => format!("not run: {reason}"),
            (None, None) => self.extracted_content.clone().unwrap_or_else(|| "ok".to_owned()),
        }
    }
}

impl From<String> for ActionResult {
    fn from(content: String) -> Self {
        Self { extracted_content: Some(content), ..Self::default() }
    }
}

impl From<()> for ActionResult {
    fn from((): ()) -> Self {
        Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<AgentOutput, ModelError> {
        AgentOutput::parse(&Reply { text: text.into(), ..Reply::default() }, |_| false)
    }

    #[test]
    fn a_reply_is_read_in_the_forms_that_models_write() {
        let plain = r#"{"current_state":{"next_goal":"</think>"},"action":[{"go_back":{}}]}"#;
        for text in [
            plain.to_owned(),
            format!("```json\n{plain}\n```"),
            format!("[{plain}]"),
            format!("<think>Maybe {{\"action\": []}}?</think>Here {{it}} is: {plain} Bye."),
            r#"{"next_goal":"</think>","actions":{"go_back":null}}"#.to_owned(),
            r#"{"next_goal":"</think>","action":[{},{"done":null,"go_back":{}}]}"#.to_owned(),
        ] {
            let output = parse(&text).unwrap();
            assert_eq!(output.current_state.next_goal, "</think>", "{text}");
            assert_eq!(output.action, [Action::new("go_back", json!({}))], "{text}");
        }
        let tool_calls = vec![("wait".to_owned(), json!({ "seconds": 1 }))];
        let direct = AgentOutput::parse(&Reply { tool_calls, ..Reply::default() }, |_| true);
        assert_eq!(json!(direct.unwrap().action), json!([{ "wait": { "seconds": 1 } }]));
    }

    #[test]
    fn no_part_of_a_broken_reply_is_taken_for_the_whole() {
        for (text, words) in [
            ("I will click it.", "no JSON"),
            (r#"{"action":[{"go_back":{}},{"done":{"text":"a"#, "invalid"),
            (r#"{"current_state":{}}"#, "missing field `action`"),
            (r#"{"action":[{"go_back":{},"wait":{}}]}"#, "one key"),
            (r#"{"action":[{"wait":3}]}"#, "one key"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(words), "{text}: {error}");
        }
    }
}
