//! The providers' HTTP APIs.

mod chat;
mod embeddings;
mod ollama;
mod server;

use std::sync::Arc;

use self::server::Server;
use super::{Embedder, Model, ModelConfig, ModelError, Provider};

/// Strict servers refuse a tool that has none.
const TOOL_DESCRIPTION: &str = "Gives your answer for this step.";

pub fn model(config: ModelConfig) -> Result<Arc<dyn Model>, ModelError> {
    let server = Server::new(&config)?;
    Ok(match server.provider {
        Provider::Ollama => Arc::new(ollama::Ollama::new(server, config)),
        _ => Arc::new(chat::Chat::new(server, config)?),
    })
}

pub fn embedder(
    config: ModelConfig,
    dimensions: Option<usize>,
) -> Result<Arc<dyn Embedder>, ModelError> {
    Ok(Arc::new(embeddings::Embeddings::new(config, dimensions)?))
}
