//! Language models, behind one trait.

mod caller;
mod config;
#[cfg(feature = "http")]
mod http;

use std::sync::Arc;
use std::time::Duration;

pub use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::caller::Caller;
pub use self::config::{ModelConfig, Provider};

/// A client for a model behind one of the [`Provider`]s' APIs. It sends nothing yet.
pub fn connect(config: ModelConfig) -> Result<Arc<dyn Model>, ModelError> {
    #[cfg(feature = "http")]
    return http::model(config);
    #[cfg(not(feature = "http"))]
    Err(lacks_http(&config))
}

/// The same for an embedding model. `dimensions` shortens its vectors, if it can do that.
pub fn connect_embedder(
    config: ModelConfig,
    #[cfg_attr(not(feature = "http"), expect(unused_variables))] dimensions: Option<usize>,
) -> Result<Arc<dyn Embedder>, ModelError> {
    #[cfg(feature = "http")]
    return http::embedder(config, dimensions);
    #[cfg(not(feature = "http"))]
    Err(lacks_http(&config))
}

#[cfg(not(feature = "http"))]
fn lacks_http(config: &ModelConfig) -> ModelError {
    ModelError::Config(format!("Cannot call {}: this build lacks the http feature.", config.model))
}

/// A chat model. [`connect`] gives one, and any other client can be.
pub trait Model: Send + Sync {
    /// The name that its provider knows it by.
    fn name(&self) -> &str;

    /// Makes one call, and does not try again.
    fn complete<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<Reply, ModelError>>;

    /// Changes how it calls, if that may avoid `error`. The call is then made again, and the user
    /// is told the returned words after "Going on". It must not return the same ones twice.
    fn adapt(&self, _error: &ModelError, _request: &Request) -> Option<&'static str> {
        None
    }

    /// The largest call that its context has room for, if it knows.
    fn max_input_tokens(&self) -> BoxFuture<'_, Result<Option<usize>, ModelError>> {
        Box::pin(async { Ok(None) })
    }

    /// Whether a tool's schema has to spell out each action's parameters.
    fn needs_full_schema(&self) -> bool {
        false
    }
}

/// An embedding model. [`connect_embedder`] gives one, and any other client can be.
pub trait Embedder: Send + Sync {
    /// Vectors are compared only if they were made under the same name.
    fn name(&self) -> &str;

    /// A vector for each text. It makes one call, and does not try again.
    fn embed<'a>(&'a self, texts: &'a [String])
    -> BoxFuture<'a, Result<Vec<Vec<f32>>, ModelError>>;
}

/// One call of a model.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The conversation.
    pub messages: Vec<Message>,
    /// The form that the reply must have.
    pub format: Format,
}

/// The form of a reply.
#[derive(Clone, Debug, Default)]
pub enum Format {
    /// Any text.
    #[default]
    Text,
    /// A call of this tool.
    Tool {
        /// Its name.
        name: String,
        /// The JSON Schema of its arguments.
        schema: Value,
    },
    /// A text that the provider holds to this JSON Schema.
    Json(Value),
}

/// Who says a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// The system prompt.
    System,
    /// The task, the page, and the results of actions.
    User,
    /// The model.
    Assistant,
}

/// A message of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Who says it.
    pub role: Role,
    /// Its text.
    pub text: String,
    /// A PNG image in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
}

impl Message {
    /// A message with no image.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), image: None }
    }
}

/// A whole reply. One that was cut short or refused is a [`ModelError`].
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// Its text.
    pub text: String,
    /// The name and the arguments of each tool that it calls.
    pub tool_calls: Vec<(String, Value)>,
    /// The request's tokens, if the provider counts them.
    pub input_tokens: Option<usize>,
    /// Those of them that came from the provider's cache.
    pub cached_tokens: Option<usize>,
    /// The reply's tokens, if the provider counts them.
    pub output_tokens: Option<usize>,
}

/// Why a model gave no reply that can be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// Its name, address or key is missing or wrong. Nothing was sent.
    #[error("{0}")]
    Config(String),
    /// Its server gave no answer.
    #[error("Cannot reach the model: {0}")]
    Unreachable(String),
    /// Its server answered with an error.
    #[error("The model's server answered with HTTP {status}: {message}")]
    Status {
        /// The HTTP status.
        status: u16,
        /// What the server said.
        message: String,
        /// How long it asks to be left alone.
        retry_after: Option<Duration>,
    },
    /// The account has run out of credit, which no wait will mend.
    #[error("The account with the model's provider has no credit left: {0}")]
    NoCredit(String),
    /// The reply reached the limit of its length.
    #[error("The model's reply was cut short at its limit of output tokens")]
    Truncated,
    /// The model or its provider would not answer.
    #[error("The model refused to answer: {0}")]
    Refused(String),
    /// The reply has not the form that was asked for.
    #[error("The model's reply is malformed: {0}")]
    Malformed(String),
}

impl ModelError {
    /// Whether the same call may work after a wait.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Status { status: 500, .. } => !self.is_about_tools() && !self.is_about_images(),
            Self::Status { status, .. } => matches!(status, 408 | 429 | 502..=504 | 529),
            other => matches!(other, Self::Unreachable(_)),
        }
    }

    /// Whether the model answered, so that it can be told what was wrong and asked again.
    pub(crate) fn is_bad_reply(&self) -> bool {
        matches!(self, Self::Truncated | Self::Refused(_) | Self::Malformed(_))
    }

    pub(crate) fn is_about_tools(&self) -> bool {
        self.rejects(&["tool", "function"])
    }

    pub(crate) fn is_about_images(&self) -> bool {
        self.rejects(&["image", "vision", "multimodal"])
    }

    /// No API has a code for what a model cannot do, and llama.cpp says it with status 500.
    fn rejects(&self, words: &[&str]) -> bool {
        let Self::Status { status: 400 | 404 | 422 | 500 | 501, message, .. } = self else {
            return false;
        };
        words.iter().any(|word| message.to_lowercase().contains(word))
    }
}
