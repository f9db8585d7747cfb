//! OpenAI's, Anthropic's and Gemini's chat APIs, through `genai`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatResponse, ChatRole, ContentPart,
    JsonSpec, StopReason, Tool, ToolChoice,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Headers, ModelIden, ServiceTarget, webc};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{Server, TOOL_DESCRIPTION};
use crate::model::{
    BoxFuture, Format, Message, Model, ModelConfig, ModelError, Provider, Reply, Request, Role,
};
use crate::output::TOOL;

pub struct Chat {
    client: genai::Client,
    server: Server,
    options: ChatOptions,
    name: String,
    /// OpenAI's Responses API, in place of Chat Completions.
    uses_responses: AtomicBool,
    refuses_forced_tool: AtomicBool,
    refuses_schema: AtomicBool,
}

impl Chat {
    pub fn new(server: Server, config: ModelConfig) -> Result<Self, ModelError> {
        let client = genai::Client::builder().with_reqwest(server.http.clone()).build();
        let mut options = ChatOptions::default().with_capture_raw_body(true);
        (options.temperature, options.max_tokens) = (config.temperature, config.max_output_tokens);
        Ok(Self {
            client: client.map_err(|cause| ModelError::Config(cause.to_string()))?,
            uses_responses: starts_with_responses(&server, &config.model).into(),
            refuses_forced_tool: false.into(),
            refuses_schema: false.into(),
            name: config.model,
            server,
            options,
        })
    }

    async fn call(&self, request: &Request) -> Result<Reply, ModelError> {
        let adapter = self.adapter();
        let mut chat = ChatRequest::new(chat_messages(request));
        let mut options = self.options.clone();
        let tool = match &request.format {
            Format::Text => None,
            Format::Tool { name, schema } => Some((name.as_str(), schema)),
            Format::Json(schema) if self.refuses_schema.load(Relaxed) => Some((TOOL, schema)),
            Format::Json(schema) => {
                options = options.with_response_format(JsonSpec::new("reply", schema.clone()));
                None
            }
        };
        if let Some((name, schema)) = tool {
            let tool = Tool::new(name).with_description(TOOL_DESCRIPTION);
            let mut tool = tool.with_schema(schema.clone());
            // There a tool is strict by default, which would make every parameter required.
            tool.strict = (adapter == AdapterKind::OpenAIResp).then_some(false);
            chat = chat.with_tools([tool]);
            options = options.with_tool_choice(match self.refuses_forced_tool.load(Relaxed) {
                true => ToolChoice::Auto,
                false => ToolChoice::Required,
            });
        }
        options.extra_body = match adapter {
            AdapterKind::Gemini => None,
            AdapterKind::OpenAIResp => {
                let has_marks = self.server.is_openais_own() && takes_cache_marks(&self.name);
                Some(json!({ "model": self.name, "input": responses_input(request, has_marks) }))
            }
            _ => Some(json!({ "model": self.name })),
        };
        match self.client.exec_chat(self.target(adapter), chat, Some(&options)).await {
            Ok(response) => self.to_reply(response),
            Err(error) => Err(self.explain(error)),
        }
    }

    fn adapter(&self) -> AdapterKind {
        match self.server.provider {
            Provider::Anthropic => AdapterKind::Anthropic,
            Provider::Gemini => AdapterKind::Gemini,
            _ if self.uses_responses.load(Relaxed) => AdapterKind::OpenAIResp,
            _ => AdapterKind::OpenAI,
        }
    }

    /// `genai` takes an ending such as `-max` for a reasoning effort, and cuts it off. So it gets a
    /// name that tells only the model's family, and the real one is put in the body or the URL.
    fn target(&self, adapter: AdapterKind) -> ServiceTarget {
        let auth = match adapter {
            AdapterKind::Gemini => AuthData::RequestOverride {
                url: self.server.endpoint(&format!("models/{}:generateContent", self.name)).into(),
                headers: Headers::from(self.server.authorization()),
            },
            _ => AuthData::from_single(self.server.key.as_deref().unwrap_or("none")),
        };
        ServiceTarget {
            endpoint: Endpoint::from_owned(self.server.url.as_str()),
            model: ModelIden::new(adapter, without_effort(&self.name)),
            auth,
        }
    }

    fn to_reply(&self, response: ChatResponse) -> Result<Reply, ModelError> {
        let body = response.captured_raw_body.unwrap_or_default();
        if let Some(failure) = self.failure_in(&body) {
            return Err(failure);
        }
        let count = |tokens: Option<i32>| usize::try_from(tokens?).ok();
        let usage = response.usage;
        Ok(Reply {
            text: response.content.texts().join("\n"),
            tool_calls: (response.content.into_tool_calls().into_iter())
                .map(|call| (call.fn_name, call.fn_arguments))
                .collect(),
            input_tokens: count(usage.prompt_tokens),
            cached_tokens: count(usage.prompt_tokens_details.and_then(|it| it.cached_tokens)),
            output_tokens: count(usage.completion_tokens),
        })
    }

    /// What a body with status 200 says went wrong. `genai` drops refusals, and fails on a tool
    /// call that was cut short before it tells why.
    fn failure_in(&self, body: &Value) -> Option<ModelError> {
        let text_at = |pointers: &[&str]| {
            pointers
                .iter()
                .find_map(|at| body.pointer(at)?.as_str().filter(|text| !text.is_empty()))
        };
        let mut output = body["output"].as_array().into_iter().flatten();
        let refusal = text_at(&["/choices/0/message/refusal", "/promptFeedback/blockReason"])
            .or_else(|| output.find_map(|item| item["content"][0]["refusal"].as_str()));
        if let Some(why) = refusal {
            return Some(ModelError::Refused(self.server.brief(why)));
        }
        if text_at(&["/error/message"]).is_some() {
            let code = body["error"]["code"].as_u64().and_then(|code| u16::try_from(code).ok());
            let (status, body) = (code.unwrap_or(200), body.to_string());
            return Some(self.server.failure(status, &HeaderMap::new(), &body));
        }
        let end = text_at(&[
            "/choices/0/finish_reason",
            "/stop_reason",
            "/candidates/0/finishReason",
            "/incomplete_details/reason",
        ])?;
        match StopReason::from(end.replace("max_output_tokens", "max_tokens")) {
            StopReason::MaxTokens(_) => Some(ModelError::Truncated),
            StopReason::ContentFilter(why) => Some(ModelError::Refused(why)),
            StopReason::Other(why) if why.starts_with("MALFORMED") => {
                Some(ModelError::Malformed(self.server.brief(&why)))
            }
            _ => None,
        }
    }

    fn explain(&self, error: genai::Error) -> ModelError {
        let server = &self.server;
        match error {
            genai::Error::WebModelCall { webc_error, .. } => match webc_error {
                webc::Error::ResponseFailedStatus { status, body, headers } => {
                    server.failure(status.as_u16(), &headers, &body)
                }
                webc::Error::Reqwest(cause) => server.unreachable(&cause),
                other => ModelError::Malformed(server.brief(&other.to_string())),
            },
            // Its text would quote the whole request.
            genai::Error::ChatResponseGeneration { response_body, cause, .. } => self
                .failure_in(&response_body)
                .unwrap_or_else(|| ModelError::Malformed(server.brief(&cause))),
            other => ModelError::Config(server.brief(&other.to_string())),
        }
    }
}

impl Model for Chat {
    fn name(&self) -> &str {
        &self.name
    }

    fn complete<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(self.call(request))
    }

    fn adapt(&self, error: &ModelError, request: &Request) -> Option<&'static str> {
        let is_first = |flag: &AtomicBool| !flag.swap(true, Relaxed);
        let is_json = matches!(request.format, Format::Json(_));
        if self.server.provider == Provider::OpenAi
            && error.rejects(&["v1/responses", "responses api"])
            && is_first(&self.uses_responses)
        {
            Some("through OpenAI's Responses API")
        } else if error.rejects(&["tool_choice", "tool choice"])
            && is_first(&self.refuses_forced_tool)
        {
            Some("with the tool offered and not forced")
        } else if is_json && error.rejects(&["schema", "grammar"]) && is_first(&self.refuses_schema)
        {
            Some("with the schema as a tool, which the server does not enforce")
        } else {
            None
        }
    }

    /// Gemini leaves an object empty if the schema names none of its members.
    fn needs_full_schema(&self) -> bool {
        self.server.provider == Provider::Gemini || self.name.contains("gemini")
    }
}

/// OpenAI's reasoning models take tools only there, or do best there. Other servers may lack it.
fn starts_with_responses(server: &Server, model: &str) -> bool {
    let is_older = ["gpt-3", "gpt-4", "chatgpt-", "ft:"].iter().any(|it| model.starts_with(it));
    server.is_openais_own() && !is_older
}

fn without_effort(name: &str) -> &str {
    const EFFORTS: [&str; 8] = ["zero", "none", "minimal", "low", "medium", "high", "xhigh", "max"];
    match name.rsplit_once('-') {
        Some((family, ending)) if EFFORTS.contains(&ending) => without_effort(family),
        _ => name,
    }
}

/// From GPT-5.6 on, OpenAI caches only up to a mark. Earlier models refuse one.
fn takes_cache_marks(model: &str) -> bool {
    let version = model.strip_prefix("gpt-").and_then(|rest| rest.split('-').next());
    let numbers = version.unwrap_or_default().split('.').map_while(|part| part.parse::<u32>().ok());
    numbers.ge([5, 6])
}

/// The instructions are marked for the cache, and so is the end of what the next call will repeat.
/// That takes two marks, since OpenAI honours none on the model's own messages.
fn is_marked(Request { messages, format }: &Request, place: usize) -> bool {
    // Writing to the cache costs extra, and a lone question is not asked again.
    let is_repeated = messages.len() > 2 || !matches!(format, Format::Text);
    is_repeated && place + 1 < messages.len() && (place == 0 || place + 3 >= messages.len())
}

fn chat_messages(request: &Request) -> Vec<ChatMessage> {
    let convert = |(place, message): (usize, &Message)| {
        let role = match message.role {
            Role::System => ChatRole::System,
            Role::User => ChatRole::User,
            Role::Assistant => ChatRole::Assistant,
        };
        let image = message.image.as_deref();
        let image = image.map(|image| ContentPart::from_binary_base64("image/png", image, None));
        let parts = [ContentPart::from_text(&message.text)].into_iter().chain(image);
        let converted = ChatMessage::new(role, parts.collect::<Vec<_>>());
        match is_marked(request, place) {
            true => converted.with_options(CacheControl::Ephemeral),
            false => converted,
        }
    };
    request.messages.iter().enumerate().map(convert).collect()
}

/// `genai` sends the model's past messages as output items, without the ids that those must have.
fn responses_input(request: &Request, has_marks: bool) -> Value {
    let convert = |(place, Message { role, text, image }): (usize, &Message)| {
        if *role == Role::Assistant {
            return json!({ "role": role, "content": text });
        }
        let mut text = json!({ "type": "input_text", "text": text });
        if has_marks && is_marked(request, place) {
            text["prompt_cache_breakpoint"] = json!({ "mode": "explicit" });
        }
        let url = image.iter().map(|image| format!("data:image/png;base64,{image}"));
        let image =
            url.map(|url| json!({ "type": "input_image", "detail": "auto", "image_url": url }));
        let content: Value = [text].into_iter().chain(image).collect();
        json!({ "role": role, "content": content })
    };
    request.messages.iter().enumerate().map(convert).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_next_call_repeats_is_marked_for_the_models_that_take_marks() {
        let models = ["gpt-5", "gpt-5.5-pro", "o3", "gpt-5.6-sol", "gpt-5.10", "gpt-6-luna"];
        assert_eq!(models.map(takes_cache_marks), [false, false, false, true, true, true]);
        let roles =
            [Role::System, Role::User, Role::Assistant, Role::User, Role::Assistant, Role::User];
        let messages = roles.map(|role| Message::new(role, "text")).to_vec();
        let input = responses_input(&Request { messages, ..Request::default() }, true);
        let is_marked = |at: &usize| input[at]["content"][0]["prompt_cache_breakpoint"].is_object();
        assert_eq!((0..6).filter(is_marked).collect::<Vec<_>>(), [0, 3]);
    }

    #[test]
    fn only_openais_own_newer_models_start_with_the_responses_api() {
        for (model, base_url, expected) in [
            ("gpt-5.6-sol", None, true),
            ("o3-pro", None, true),
            ("gpt-6-luna", Some("https://api.openai.com/v1"), true),
            ("gpt-4o", None, false),
            ("gpt-5.6-sol", Some("http://127.0.0.1:8"), false),
        ] {
            let (base_url, api_key) = (base_url.map(str::to_owned), Some("key".into()));
            let config =
                ModelConfig { model: model.into(), base_url, api_key, ..ModelConfig::default() };
            assert_eq!(starts_with_responses(&Server::new(&config).unwrap(), model), expected);
        }
    }
}
