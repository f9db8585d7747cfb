//! The embedding APIs. `genai` fails on a compatible server that does not count tokens.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Server;
use crate::model::{BoxFuture, Embedder, ModelConfig, ModelError, Provider};

pub struct Embeddings {
    server: Server,
    model: String,
    dimensions: Option<usize>,
    name: String,
}

impl Embeddings {
    pub fn new(config: ModelConfig, dimensions: Option<usize>) -> Result<Self, ModelError> {
        if config.provider == Some(Provider::Anthropic) {
            let problem = "Anthropic has no embedding model. Name another provider for it.";
            return Err(ModelError::Config(problem.into()));
        }
        let server = Server::new(&config)?;
        let size = dimensions.map(|size| format!(" ({size})")).unwrap_or_default();
        Ok(Self { server, name: config.model.clone() + &size, model: config.model, dimensions })
    }

    async fn call(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        let model = &self.model;
        let sized = |mut body: Value, key: &str| {
            self.dimensions.iter().for_each(|size| body[key] = json!(size));
            body
        };
        let plain = || sized(json!({ "model": model, "input": texts }), "dimensions");
        let (path, body, list, member) = match self.server.provider {
            Provider::Gemini => {
                let request = |text| {
                    let content = json!({ "parts": [{ "text": text }] });
                    let request = json!({ "model": format!("models/{model}"), "content": content });
                    sized(request, "outputDimensionality")
                };
                let body = json!({ "requests": texts.iter().map(request).collect::<Vec<_>>() });
                (format!("models/{model}:batchEmbedContents"), body, "embeddings", "/values")
            }
            Provider::Ollama => ("api/embed".to_owned(), plain(), "embeddings", ""),
            _ => ("embeddings".to_owned(), plain(), "data", "/embedding"),
        };
        let answer = self.server.post(&path, &body).await?;
        let mut items: Vec<_> = answer[list].as_array().into_iter().flatten().collect();
        items.sort_by_key(|item| item["index"].as_u64());
        let vectors = items.into_iter().map(|item| Vec::deserialize(item.pointer(member)?).ok());
        let malformed = || ModelError::Malformed("an embedding is no list of numbers".into());
        vectors.collect::<Option<_>>().ok_or_else(malformed)
    }
}

impl Embedder for Embeddings {
    fn name(&self) -> &str {
        &self.name
    }

    fn embed<'a>(
        &'a self,
        texts: &'a [String],
    ) -> BoxFuture<'a, Result<Vec<Vec<f32>>, ModelError>> {
        Box::pin(self.call(texts))
    }
}
