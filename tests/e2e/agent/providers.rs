//! What each provider's newest models refuse, through the real clients.

use std::sync::{Arc, Mutex};

use tabwire_agent::model::{self, ModelConfig, Provider};
use tabwire_agent::{Ending, Error, Event, ToolCalling};

use super::server::Call;
use super::*;

struct Trial {
    ending: Result<Ending, Error>,
    notices: String,
    /// Those that the server took.
    calls: Vec<Call>,
    cached_tokens: usize,
}

async fn try_model(
    rig: &Rig,
    provider: Provider,
    name: &str,
    how: ToolCalling,
    turns: Vec<Turn>,
) -> Trial {
    let server = Scripted::start(turns).await;
    let config = ModelConfig {
        model: name.into(),
        provider: Some(provider),
        max_output_tokens: Some(500),
        ..server.config()
    };
    let notices = Arc::new(Mutex::new(String::new()));
    let heard = notices.clone();
    let builder =
        Agent::builder("Rest", model::connect(config).unwrap(), rig.client("models").await);
    let builder =
        builder.settings(Settings { tool_calling: how, ..blind() }).on_event(move |event| {
            if let Event::Notice(text) = event {
                heard.lock().unwrap().push_str(text);
            }
        });
    let mut agent = builder.build().await.unwrap();
    let ending = agent.run(9).await;
    let notices = notices.lock().unwrap().clone();
    Trial { ending, notices, calls: server.calls(), cached_tokens: agent.usage().cached_tokens }
}

fn rest() -> Vec<Turn> {
    let wait = || step([json!({ "wait": { "seconds": 0 } })]);
    vec![wait(), wait(), step([done("Rested")])]
}

#[tokio::test]
async fn each_model_keeps_its_schema_and_its_name_and_a_fallback_says_why() {
    use Provider::{Anthropic, Gemini, Ollama, OpenAi, OpenRouter};
    use ToolCalling::{Auto, FunctionCalling, JsonMode};
    let rig = SharedRig::start().await;
    for (provider, name, how, path, told) in [
        (OpenAi, "gpt-5.6-sol", Auto, "/v1/responses", &["not supported for", "Responses API"][..]),
        (OpenAi, "gpt-5.1-codex-max", JsonMode, "/v1/responses", &["only supported in"]),
        (OpenAi, "gpt-5", FunctionCalling, "/v1/chat/completions", &[]),
        (OpenRouter, "qwen/qwen3-max", Auto, "/api/v1/chat/completions", &[]),
        (
            Anthropic,
            "claude-opus-5-5",
            FunctionCalling,
            "/v1/messages",
            &["tool_choice", "not forced"],
        ),
        (
            Anthropic,
            "claude-fable-5-1",
            JsonMode,
            "/v1/messages",
            &["schema as a tool", "not forced"],
        ),
        (Anthropic, "claude-sonnet-4-5-high", Auto, "/v1/messages", &[]),
        (
            Gemini,
            "gemini-3-pro-low",
            JsonMode,
            "/v1beta/models/gemini-3-pro-low:generateContent",
            &[],
        ),
        (Ollama, "mistral-medium", Auto, "/api/chat", &["room for calls of 7692 tokens"]),
    ] {
        let Trial { ending, notices, calls, cached_tokens } =
            try_model(&rig, provider, name, how, rest()).await;
        assert_eq!((ending.unwrap(), cached_tokens), (Ending::Succeeded, 3 * 60), "{name}");
        assert_says(&notices, told);
        assert_eq!(notices.is_empty(), told.is_empty(), "{name}: {notices}");
        let (before, last) = (&calls[1], &calls[2]);
        assert_eq!(last.path, path);
        assert!(provider == Gemini || last.body["model"] == name, "{}", last.body["model"]);
        assert!(last.body["thinking"].is_null() && !last.text().contains("effort"), "{name}");
        assert!(last.body["tools"].is_array() || how == JsonMode, "{name}");
        assert_eq!(last.text().matches("Clicks an element").count(), 1, "{name}");
        let (earlier, later) = (before.texts(), last.texts());
        assert!(later.starts_with(&earlier[..earlier.len() - 1]), "{name} repeats its prefix");
        assert_eq!(before.body["tools"], last.body["tools"]);
        if provider == Anthropic {
            assert_eq!(last.text().matches("cache_control").count(), 3);
        }
        assert!(provider != Ollama || last.body["options"]["num_ctx"] == 8192);
    }
}

#[tokio::test]
async fn an_empty_account_ends_the_run_at_once() {
    let rig = SharedRig::start().await;
    let quota = "You exceeded your current quota, please check your plan and billing details.";
    for (provider, turn) in [
        (
            Provider::OpenAi,
            Turn::Error(429, json!({ "message": quota, "code": "insufficient_quota" })),
        ),
        (Provider::Anthropic, Turn::Status(400, "", "Your credit balance is too low.")),
        (Provider::OpenRouter, Turn::Status(402, "", "Insufficient credits")),
    ] {
        let trial = try_model(&rig, provider, "any", ToolCalling::Auto, vec![turn]).await;
        assert_says(&trial.ending.unwrap_err().to_string(), &["has no credit left"]);
        assert_eq!((trial.calls.len(), &*trial.notices), (1, ""));
    }
    let turns = [Turn::Status(429, "0", quota)].into_iter().chain(rest()).collect();
    let limited = try_model(&rig, Provider::Gemini, "any", ToolCalling::Auto, turns).await;
    assert_eq!(limited.ending.unwrap(), Ending::Succeeded, "Gemini's rate limit has those words");
}

#[tokio::test]
async fn the_scripted_server_refuses_what_the_providers_types_lack() {
    let user = json!([{ "role": "user", "content": "Hi" }]);
    let tools = json!([{ "type": "function", "function": { "name": "a", "description": null } }]);
    let output =
        json!([{ "role": "assistant", "content": [{ "type": "output_text", "text": "a" }] }]);
    for (path, body, words) in [
        (
            "/v1/chat/completions",
            json!({ "model": "a", "messages": user, "tools": tools }),
            "description",
        ),
        ("/v1/responses", json!({ "model": "a", "input": output }), "body.input.0"),
        ("/v1/messages", json!({ "model": "a", "messages": user }), "lacks max_tokens"),
        ("/v1beta/models/a:generateContent", json!({ "contents": user }), "content"),
        ("/api/chat", json!({ "model": "a", "messages": user, "num_ctx": 1 }), "num_ctx"),
    ] {
        assert_says(&rules::refusal(path, &body).await.unwrap().1, &[words]);
    }
}
