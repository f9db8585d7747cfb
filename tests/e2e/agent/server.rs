//! A model that says what a test has scripted, in the wire format of the path that is called.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use serde_json::{Value, json};
use tabwire_agent::model::{self, Model, ModelConfig};
use tokio::net::TcpListener;

pub enum Turn {
    /// A tool call if the request offers a tool, and fenced JSON if not.
    Output(Value),
    Text(&'static str),
    /// With a `Retry-After`, unless that is empty.
    Status(u16, &'static str, &'static str),
    Truncated,
    Refused,
    Hang,
}

#[derive(Clone)]
pub struct Call {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub at: Instant,
}

#[derive(Clone, Default)]
pub struct Scripted {
    pub url: String,
    script: Arc<Mutex<(VecDeque<Turn>, Vec<Call>)>>,
}

impl Scripted {
    pub async fn start(turns: impl IntoIterator<Item = Turn>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let model = Self { url, ..Self::default() };
        model.add(turns);
        let router = Router::new().fallback(respond).with_state(model.clone());
        tokio::spawn(async { axum::serve(listener, router).await });
        model
    }

    pub fn add(&self, turns: impl IntoIterator<Item = Turn>) {
        self.script.lock().unwrap().0.extend(turns);
    }

    pub fn calls(&self) -> Vec<Call> {
        self.script.lock().unwrap().1.clone()
    }

    pub fn client(&self) -> Arc<dyn Model> {
        let (base_url, api_key) = (Some(self.url.clone()), Some("test-key".into()));
        model::connect(ModelConfig {
            model: "scripted".into(),
            base_url,
            api_key,
            ..ModelConfig::default()
        })
        .unwrap()
    }
}

impl Call {
    /// The text of the last message.
    pub fn state(&self) -> String {
        let messages = self.body["messages"].as_array().or(self.body["contents"].as_array());
        let last = messages.unwrap().last().unwrap();
        let texts = [&last["content"], &last["content"][0]["text"], &last["parts"][0]["text"]];
        texts.into_iter().find_map(Value::as_str).unwrap().to_owned()
    }

    pub fn text(&self) -> String {
        self.body.to_string()
    }
}

async fn respond(
    State(model): State<Scripted>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let body = serde_json::from_str(&body).unwrap();
    let call = Call { path: uri.path().to_owned(), headers, body, at: Instant::now() };
    let turn = {
        let mut script = model.script.lock().unwrap();
        script.1.push(call.clone());
        script.0.pop_front()
    };
    let turn = match turn {
        Some(Turn::Hang) => std::future::pending().await,
        Some(Turn::Output(mut output)) => match resolve(&mut output, &call.state()) {
            Err(words) => {
                return failure(
                    418,
                    "",
                    &format!("no {words} in {}", call.state().rsplit("Start of").next().unwrap()),
                );
            }
            Ok(()) => Turn::Output(output),
        },
        Some(Turn::Status(status, wait, message)) => return failure(status, wait, message),
        None => return failure(418, "", "the script has ended"),
        Some(turn) => turn,
    };
    let (text, arguments) = match &turn {
        Turn::Output(output) if call.body["tools"].is_array() => (String::new(), Some(output)),
        Turn::Output(output) => (format!("<think>Hm.</think>\n```json\n{output}\n```"), None),
        Turn::Text(text) => ((*text).to_owned(), None),
        // It would run if it was taken for whole.
        _ => (r#"{"action":[{"done":{"text":"cut","success":true}}]}"#.to_owned(), None),
    };
    let end = |[whole, cut, refused]: [&'static str; 3]| match turn {
        Turn::Truncated => cut,
        Turn::Refused => refused,
        _ => whole,
    };
    let reply = if call.path.ends_with("/messages") {
        let tool = arguments.map(|input| json!({ "type": "tool_use", "id": "t1", "name": "AgentOutput", "input": input }));
        json!({
            "type": "message", "role": "assistant", "model": "scripted",
            "content": [tool.unwrap_or(json!({ "type": "text", "text": text }))],
            "stop_reason": end(["end_turn", "max_tokens", "refusal"]),
            "usage": { "input_tokens": 100, "output_tokens": 7 },
        })
    } else if call.path.ends_with(":generateContent") {
        let tool = arguments
            .map(|args| json!({ "functionCall": { "name": "AgentOutput", "args": args } }));
        json!({
            "candidates": [{
                "content": { "role": "model", "parts": [tool.unwrap_or(json!({ "text": text }))] },
                "finishReason": end(["STOP", "MAX_TOKENS", "SAFETY"]),
            }],
            "usageMetadata": { "promptTokenCount": 100, "candidatesTokenCount": 7, "totalTokenCount": 107 },
        })
    } else {
        let function =
            arguments.map(|given| json!({ "name": "AgentOutput", "arguments": given.to_string() }));
        let tools = function
            .map(|function| json!([{ "id": "t1", "type": "function", "function": function }]));
        json!({
            "model": "scripted",
            "choices": [{
                "message": { "role": "assistant", "content": text, "tool_calls": tools },
                "finish_reason": end(["stop", "length", "content_filter"]),
            }],
            "usage": { "prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107 },
        })
    };
    Response::builder()
        .header("content-type", "application/json")
        .body(reply.to_string().into())
        .unwrap()
}

fn failure(status: u16, wait: &str, message: &str) -> Response {
    let response = Response::builder().status(status).header("content-type", "application/json");
    let response = if wait.is_empty() { response } else { response.header("retry-after", wait) };
    response.body(json!({ "error": { "message": message } }).to_string().into()).unwrap()
}

/// `@words#2` is the second element that says them.
fn resolve(value: &mut Value, state: &str) -> Result<(), String> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| resolve(item, state)),
        Value::Object(members) => members.values_mut().try_for_each(|item| resolve(item, state)),
        Value::String(text) if text.starts_with('@') => {
            let (words, place) = text[1..].split_once('#').unwrap_or((&text[1..], "1"));
            let index_of = |line: &str| {
                line.trim_start_matches(['\t', '*'])
                    .strip_prefix('[')?
                    .split_once(']')?
                    .0
                    .parse::<u64>()
                    .ok()
            };
            let mut found = state.lines().filter(|line| line.contains(words)).filter_map(index_of);
            *value = json!(found.nth(place.parse::<usize>().unwrap() - 1).ok_or(text.clone())?);
            Ok(())
        }
        _ => Ok(()),
    }
}
