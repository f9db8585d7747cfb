//! The flags of the agent's memory.

use std::num::NonZeroUsize;

use anyhow::Result;
use tabwire_agent::memory::{MemoryConfig, MemoryStore};
use tabwire_agent::model::{self, ModelConfig, Provider};
use tabwire_installer::Installation;

use super::models::{Connected, parse_provider};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Memory")]
pub struct Memory {
    /// Keep the run's notes under this name, and recall those of earlier runs with it
    #[arg(long, value_name = "NAME")]
    agent_id: Option<String>,
    /// An embedding model, to recall by meaning and not only by words
    #[arg(long, value_name = "NAME")]
    embedder_model: Option<String>,
    /// openai, gemini, openrouter or ollama [default: as --provider]
    #[arg(long, value_name = "NAME", value_parser = parse_provider, requires = "embedder_model")]
    embedder_provider: Option<Provider>,
    /// The embedder's server [default: as --base-url]
    #[arg(long, value_name = "URL", requires = "embedder_model")]
    embedder_base_url: Option<String>,
    /// Shorter vectors, from a model that can make them
    #[arg(long, value_name = "N", requires = "embedder_model")]
    embedder_dims: Option<NonZeroUsize>,
}

impl Memory {
    pub fn config(&self, models: &Connected) -> Result<MemoryConfig> {
        let connect = |name: &String| {
            let mut config = ModelConfig { model: name.clone(), ..models.config.clone() };
            // The main model's server must not get the key of another provider.
            if self.embedder_provider.is_some() || self.embedder_base_url.is_some() {
                config.provider = self.embedder_provider;
                config.base_url.clone_from(&self.embedder_base_url);
            }
            model::connect_embedder(config, self.embedder_dims.map(NonZeroUsize::get))
        };
        let folder = Installation::of_user()?.home().join("memory");
        Ok(MemoryConfig {
            embedder: self.embedder_model.as_ref().map(connect).transpose()?,
            store: self.agent_id.clone().map(|agent_id| MemoryStore { folder, agent_id }),
        })
    }
}
