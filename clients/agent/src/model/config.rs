//! Which model to call, and where.

use std::time::Duration;

/// Whose API a model is behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Provider {
    /// OpenAI, or with a base URL any server with its API, such as llama.cpp's.
    OpenAi,
    /// Anthropic.
    Anthropic,
    /// Google's Gemini.
    Gemini,
    /// OpenRouter.
    OpenRouter,
    /// Ollama.
    Ollama,
}

impl Provider {
    /// The provider that names its models so.
    pub fn of_model(name: &str) -> Option<Self> {
        let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        match () {
            () if starts(&["gpt-", "chatgpt-", "o1", "o3", "o4", "text-embedding-"]) => {
                Some(Self::OpenAi)
            }
            () if starts(&["claude-"]) => Some(Self::Anthropic),
            () if starts(&["gemini-"]) => Some(Self::Gemini),
            () => None,
        }
    }
}

/// How to reach a model.
#[derive(Clone, Default)]
pub struct ModelConfig {
    /// Its name.
    pub model: String,
    /// By default it follows from the name, or is OpenAI's API at `base_url`.
    pub provider: Option<Provider>,
    /// In place of the provider's own. One with no path gets the usual one, such as `/v1`.
    pub base_url: Option<String>,
    /// By default it comes from the provider's usual environment variable.
    pub api_key: Option<String>,
    /// By default the provider's.
    pub temperature: Option<f64>,
    /// The longest reply. By default the provider's.
    pub max_output_tokens: Option<u32>,
    /// How long a call may take. The default is three minutes.
    pub timeout: Option<Duration>,
    /// The context that Ollama loads the model with, in tokens. The default is its Modelfile's, or
    /// `OLLAMA_CONTEXT_LENGTH`, or 32,768. It is never more than the model can take.
    pub context_size: Option<usize>,
}
