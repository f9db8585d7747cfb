//! A model that says what a test has scripted, in the wire format of the path that is called.
//! It refuses what that provider would refuse.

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

use super::rules;

pub enum Turn {
    /// A tool call if the request offers a tool, and fenced JSON if not.
    Output(Value),
    Text(&'static str),
    /// With a `Retry-After`, unless that is empty.
    Status(u16, &'static str, &'static str),
    /// With this object as its `error`.
    Error(u16, Value),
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

    /// The chat calls that it has taken.
    pub fn calls(&self) -> Vec<Call> {
        self.script.lock().unwrap().1.clone()
    }

    pub fn config(&self) -> ModelConfig {
        let (base_url, api_key) = (Some(self.url.clone()), Some("test-key".into()));
        ModelConfig { model: "scripted".into(), base_url, api_key, ..ModelConfig::default() }
    }

    pub fn client(&self) -> Arc<dyn Model> {
        model::connect(self.config()).unwrap()
    }
}

impl Call {
    /// The text of each message.
    pub fn texts(&self) -> Vec<String> {
        let messages = ["messages", "contents", "input"].map(|key| self.body[key].as_array());
        let text = |it: &Value| {
            let texts = [&it["content"], &it["content"][0]["text"], &it["parts"][0]["text"]];
            texts.into_iter().find_map(Value::as_str).unwrap().to_owned()
        };
        messages.into_iter().flatten().flatten().map(text).collect()
    }

    /// The text of the last message.
    pub fn state(&self) -> String {
        self.texts().pop().unwrap()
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
    if let Some((status, message)) = rules::refusal(uri.path(), &body).await {
        return failure(status, "", &message);
    }
    if let Some(answer) = unscripted(uri.path(), &body) {
        return json_response(200, &answer);
    }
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
        Some(Turn::Error(status, error)) => {
            return json_response(status, &json!({ "error": error }));
        }
        None => return failure(418, "", "the script has ended"),
        Some(turn) => turn,
    };
    json_response(200, &reply(&call, &turn))
}

/// Each has 100 input tokens, of which 60 are cached, and 7 output tokens.
fn reply(call: &Call, turn: &Turn) -> Value {
    let (text, arguments) = match turn {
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
    if call.path.ends_with("/messages") {
        let tool = arguments.map(|input| json!({ "type": "tool_use", "id": "t1", "name": "AgentOutput", "input": input }));
        json!({
            "type": "message", "role": "assistant", "model": "scripted",
            "content": [tool.unwrap_or(json!({ "type": "text", "text": text }))],
            "stop_reason": end(["end_turn", "max_tokens", "refusal"]),
            "usage": { "input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 7 },
        })
    } else if call.path.ends_with(":generateContent") {
        let tool = arguments
            .map(|args| json!({ "functionCall": { "name": "AgentOutput", "args": args } }));
        json!({
            "candidates": [{
                "content": { "role": "model", "parts": [tool.unwrap_or(json!({ "text": text }))] },
                "finishReason": end(["STOP", "MAX_TOKENS", "SAFETY"]),
            }],
            "usageMetadata": {
                "promptTokenCount": 100, "cachedContentTokenCount": 60,
                "candidatesTokenCount": 7, "totalTokenCount": 107,
            },
        })
    } else if call.path.ends_with("/responses") {
        let tool = arguments.map(|given| {
            json!({ "type": "function_call", "call_id": "t1", "name": "AgentOutput", "arguments": given.to_string() })
        });
        let message =
            json!({ "type": "message", "content": [{ "type": "output_text", "text": text }] });
        let reason = end(["", "max_output_tokens", "content_filter"]);
        json!({
            "id": "r1", "model": "scripted", "output": [tool.unwrap_or(message)],
            "status": end(["completed", "incomplete", "incomplete"]),
            "incomplete_details": (!reason.is_empty()).then(|| json!({ "reason": reason })),
            "usage": { "input_tokens": 100, "input_tokens_details": { "cached_tokens": 60 }, "output_tokens": 7 },
        })
    } else if call.path == "/api/chat" {
        let tools = arguments
            .map(|given| json!([{ "function": { "name": "AgentOutput", "arguments": given } }]));
        json!({
            "message": { "role": "assistant", "content": text, "tool_calls": tools },
            "done_reason": end(["stop", "length", "stop"]),
            "prompt_eval_count": 100, "prompt_eval_cached_count": 60, "eval_count": 7,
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
            "usage": {
                "prompt_tokens": 100, "prompt_tokens_details": { "cached_tokens": 60 },
                "completion_tokens": 7, "total_tokens": 107,
            },
        })
    }
}

/// Ollama's facts about a model, and embeddings, which know only whether a text is about post.
fn unscripted(path: &str, body: &Value) -> Option<Value> {
    let texts = body["input"].as_array().or(body["requests"].as_array()).into_iter().flatten();
    let vectors = texts.map(Value::to_string).map(|text| {
        if text.contains("parcel") || text.contains("shipment") { [1, 0] } else { [0, 1] }
    });
    let each = |key: &str| vectors.clone().map(|it| json!({ key: it })).collect::<Value>();
    Some(match path.rsplit(['/', ':']).next()? {
        "show" => {
            json!({ "model_info": { "general.architecture": "a", "a.context_length": 8192 } })
        }
        "embeddings" => json!({ "data": each("embedding") }),
        "batchEmbedContents" => json!({ "embeddings": each("values") }),
        "embed" => json!({ "embeddings": vectors.collect::<Vec<_>>() }),
        _ => return None,
    })
}

fn json_response(status: u16, body: &Value) -> Response {
    let response = Response::builder().status(status).header("content-type", "application/json");
    response.body(body.to_string().into()).unwrap()
}

fn failure(status: u16, wait: &str, message: &str) -> Response {
    let mut response = json_response(status, &json!({ "error": { "message": message } }));
    if !wait.is_empty() {
        response.headers_mut().insert("retry-after", wait.parse().unwrap());
    }
    response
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
