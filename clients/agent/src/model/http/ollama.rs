//! Ollama's own API. Its OpenAI API takes no context size, and cuts a long call in silence.

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Server, TOOL_DESCRIPTION};
use crate::model::{BoxFuture, Format, Message, Model, ModelConfig, ModelError, Reply, Request};

/// Room for a page and many steps. Ollama's own default can be 4,096, and more takes much memory.
const DEFAULT_CONTEXT: usize = 32_768;

pub struct Ollama {
    server: Server,
    config: ModelConfig,
    context: OnceCell<usize>,
}

impl Ollama {
    pub fn new(server: Server, config: ModelConfig) -> Self {
        Self { server, config, context: OnceCell::new() }
    }

    async fn context(&self) -> Result<usize, ModelError> {
        let ask = || async {
            let shown =
                self.server.post("api/show", &json!({ "model": self.config.model })).await?;
            let usual = std::env::var("OLLAMA_CONTEXT_LENGTH").ok().and_then(|it| it.parse().ok());
            Ok(context_size(self.config.context_size, &shown, usual))
        };
        self.context.get_or_try_init(ask).await.copied()
    }

    async fn call(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut options = json!({ "num_ctx": self.context().await? });
        self.config.temperature.iter().for_each(|it| options["temperature"] = json!(it));
        self.config.max_output_tokens.iter().for_each(|it| options["num_predict"] = json!(it));
        let message = |Message { role, text, image }: &Message| json!({ "role": role, "content": text, "images": image.as_slice() });
        let mut body = json!({
            "model": self.config.model,
            "messages": request.messages.iter().map(message).collect::<Vec<_>>(),
            "options": options,
            "stream": false,
            "truncate": false,
        });
        match &request.format {
            Format::Text => {}
            Format::Json(schema) => body["format"] = schema.clone(),
            Format::Tool { name, schema } => {
                let function =
                    json!({ "name": name, "description": TOOL_DESCRIPTION, "parameters": schema });
                body["tools"] = json!([{ "type": "function", "function": function }]);
            }
        }
        to_reply(&self.server.post("api/chat", &body).await?)
    }
}

impl Model for Ollama {
    fn name(&self) -> &str {
        &self.config.model
    }

    fn complete<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(self.call(request))
    }

    fn max_input_tokens(&self) -> BoxFuture<'_, Result<Option<usize>, ModelError>> {
        Box::pin(async {
            let context = self.context().await?;
            let reply = self.config.max_output_tokens.map_or(context / 8, |most| most as usize);
            Ok(Some(context - reply.min(context / 2)))
        })
    }
}

/// What was asked for, or else the Modelfile's size, but no more than the model can take.
fn context_size(asked: Option<usize>, shown: &Value, usual: Option<usize>) -> usize {
    let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
    let own = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let info = &shown["model_info"];
    let family = info["general.architecture"].as_str().unwrap_or_default();
    let most = count(&info[format!("{family}.context_length")]).unwrap_or(usize::MAX);
    asked.or(own).or(usual).filter(|size| *size > 0).unwrap_or(DEFAULT_CONTEXT).min(most)
}

fn to_reply(body: &Value) -> Result<Reply, ModelError> {
    if body["done_reason"] == "length" {
        return Err(ModelError::Truncated);
    }
    let message = body.get("message").ok_or(ModelError::Malformed("it has no message".into()))?;
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(|it| &it["function"]);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Ok(Reply {
        text: text(&message["content"]),
        tool_calls: calls.map(|call| (text(&call["name"]), call["arguments"].clone())).collect(),
        input_tokens: count(&body["prompt_eval_count"]),
        cached_tokens: count(&body["prompt_eval_cached_count"]),
        output_tokens: count(&body["eval_count"]),
    })
}

fn count(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_context_is_the_nearest_choice_within_the_models_length() {
        let shown = |parameters: &str, length: usize| {
            let info = json!({ "general.architecture": "llama", "llama.context_length": length });
            json!({ "parameters": parameters, "model_info": info })
        };
        let modelfile = "stop  \"<end>\"\nnum_ctx     65536";
        assert_eq!(context_size(None, &shown("", 131_072), None), DEFAULT_CONTEXT);
        assert_eq!(context_size(None, &shown("", 8192), None), 8192);
        assert_eq!(context_size(None, &shown("", 131_072), Some(9000)), 9000);
        assert_eq!(context_size(None, &shown(modelfile, 131_072), Some(9000)), 65_536);
        assert_eq!(context_size(Some(5000), &shown(modelfile, 131_072), None), 5000);
    }
}
