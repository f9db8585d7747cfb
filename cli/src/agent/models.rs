//! The flags that choose the agent's models, over what `config.toml` says.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use tabwire_agent::model::{self, Model, ModelConfig, Provider};
use tabwire_agent::{TokenLimit, ToolCalling};
use tabwire_commands::values::parse_timeout;
use tabwire_config::Config;
use tabwire_installer::Installation;

const NO_MODEL: &str = "No model is set. Pass --model and set its key, such as `--model gpt-5` with \
    OPENAI_API_KEY, a claude-… model with ANTHROPIC_API_KEY or a gemini-… model with GEMINI_API_KEY. \
    For a local one, pass `--provider ollama --model NAME`, or `--base-url URL --model NAME`. \
    The table [agent] in config.toml can hold provider, model and base_url.";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct Models {
    /// The model's name
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// openai, anthropic, gemini, openrouter or ollama [default: by the model's name]
    #[arg(long, value_name = "NAME", value_parser = parse_provider)]
    provider: Option<Provider>,
    /// The server, in place of the provider's own, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// auto, function_calling, json_mode or raw
    #[arg(long, value_name = "HOW", default_value = "auto", value_parser = parse_tool_calling)]
    pub tool_calling: ToolCalling,
    /// Send no screenshots
    #[arg(long)]
    pub no_vision: bool,
    /// [default: the provider's]
    #[arg(long, value_name = "NUMBER")]
    temperature: Option<f64>,
    /// The largest call; old steps and then the page's end are left out
    #[arg(long, value_name = "N", default_value_t = TokenLimit::default().max_input_tokens)]
    pub max_input_tokens: usize,
    /// The longest reply [default: the provider's]
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<u32>,
    /// The context that Ollama loads a model with [default: its Modelfile's, OLLAMA_CONTEXT_LENGTH or 32768]
    #[arg(long, value_name = "TOKENS")]
    context_size: Option<NonZeroUsize>,
    /// How long a call of a model may take [default: 3m]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    model_timeout: Option<Duration>,
    /// A model that advises the main one
    #[arg(long, value_name = "NAME")]
    planner_model: Option<String>,
    /// The model that reads whole pages [default: the main one]
    #[arg(long, value_name = "NAME")]
    extraction_model: Option<String>,
    /// The model that summarises past steps [default: the main one]
    #[arg(long, value_name = "NAME")]
    memory_model: Option<String>,
}

pub struct Connected {
    /// Of the main model.
    pub config: ModelConfig,
    pub main: Arc<dyn Model>,
    pub planner: Option<Arc<dyn Model>>,
    pub extractor: Option<Arc<dyn Model>>,
    pub summariser: Option<Arc<dyn Model>>,
}

impl Models {
    pub fn connect(&self) -> Result<Connected> {
        let saved = Config::load(Installation::of_user()?.home())?.agent;
        let Some(name) = self.model.clone().or(saved.model).filter(|name| !name.trim().is_empty())
        else {
            bail!(NO_MODEL);
        };
        ensure!(
            self.temperature.is_none_or(|it| it.is_finite() && it >= 0.0),
            "--temperature must be 0 or more"
        );
        // The saved server must not get the key of a provider that a flag names.
        let (provider, base_url) = match self.provider.is_some() || self.base_url.is_some() {
            true => (self.provider, self.base_url.clone()),
            false => {
                let provider = saved.provider.as_deref().map(parse_provider).transpose();
                (
                    provider.map_err(|cause| anyhow!("provider in config.toml: {cause}"))?,
                    saved.base_url,
                )
            }
        };
        let config = ModelConfig {
            model: name,
            provider,
            base_url,
            api_key: None,
            temperature: self.temperature,
            max_output_tokens: self.max_output_tokens,
            timeout: self.model_timeout,
            context_size: self.context_size.map(NonZeroUsize::get),
        };
        let connect =
            |name: &String| model::connect(ModelConfig { model: name.clone(), ..config.clone() });
        Ok(Connected {
            main: connect(&config.model)?,
            planner: self.planner_model.as_ref().map(connect).transpose()?,
            extractor: self.extraction_model.as_ref().map(connect).transpose()?,
            summariser: self.memory_model.as_ref().map(connect).transpose()?,
            config,
        })
    }
}

pub fn parse_provider(text: &str) -> Result<Provider, &'static str> {
    text.parse().map_err(|_| "write openai, anthropic, gemini, openrouter or ollama")
}

fn parse_tool_calling(text: &str) -> Result<ToolCalling, &'static str> {
    text.replace('-', "_").parse().map_err(|_| "write auto, function_calling, json_mode or raw")
}
