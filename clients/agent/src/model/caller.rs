//! Makes every call of a model, so that all are masked, limited, counted and retried alike.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::{BoxFuture, Format, Message, Model, ModelError, Reply, Request, Role};
use crate::event::Listener;
use crate::secrets::Secrets;
use crate::{Control, Error, Event, MessageManager, TokenLimit, Usage};

const RATE_LIMIT_TRIES: u32 = 6;
const OTHER_TRIES: u32 = 3;
const LONGEST_OWN_WAIT: Duration = Duration::from_secs(120);

/// A server that asks for more has run out of quota, and the user should be told.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(600);

pub struct Caller {
    pub limit: TokenLimit,
    pub retry_delay: Duration,
    pub secrets: Secrets,
    pub control: Control,
    pub listener: Listener,
    pub usage: Mutex<Usage>,
}

impl Caller {
    /// Masking comes first: a cut could leave half a secret, and a mask may be longer than its value.
    pub async fn prepare(
        &self,
        model: &dyn Model,
        conversation: &MessageManager,
        mut instructions: Message,
        mut state: Message,
        mut format: Format,
    ) -> Result<Request, Error> {
        instructions.text = self.secrets.masked(&instructions.text);
        state.text = self.secrets.masked(&state.text);
        if let Format::Tool { schema, .. } | Format::Json(schema) = &mut format {
            self.secrets.mask_descriptions(schema);
        }
        let limit = self.limit_of(model).await?;
        let request =
            conversation.masked(&self.secrets).request(instructions, state, format, &limit);
        request.map_err(|error| match error {
            Error::TokenLimit { needed, limit } if limit < self.limit.max_input_tokens => {
                Error::Settings(format!(
                    "The instructions and the task need about {needed} tokens, and the context of {} has room for {limit}. Raise its size, or take a model with a larger one.",
                    model.name()
                ))
            }
            error => error,
        })
    }

    /// The user's limit, or the model's own if that is lower.
    pub async fn limit_of(&self, model: &dyn Model) -> Result<TokenLimit, Error> {
        let own = self.retrying(|| model.max_input_tokens()).await?.unwrap_or(usize::MAX);
        Ok(TokenLimit { max_input_tokens: self.limit.max_input_tokens.min(own), ..self.limit })
    }

    /// One question with no conversation before it. Returns the reply's text.
    pub async fn ask(
        &self,
        model: &dyn Model,
        instructions: &str,
        question: Message,
    ) -> Result<String, Error> {
        let instructions = Message::new(Role::System, instructions.trim_end());
        self.ask_about(&MessageManager::default(), model, instructions, question).await
    }

    /// A question that follows a conversation. Returns the reply's text.
    pub async fn ask_about(
        &self,
        conversation: &MessageManager,
        model: &dyn Model,
        instructions: Message,
        question: Message,
    ) -> Result<String, Error> {
        let request =
            self.prepare(model, conversation, instructions, question, Format::Text).await?;
        let reply = self.send(model, &request).await?;
        let text = reply.text.split_once("</think>").map_or(&*reply.text, |parts| parts.1).trim();
        match text {
            "" => Err(ModelError::Malformed("it is empty".into()).into()),
            text => Ok(self.secrets.masked(text)),
        }
    }

    /// Takes what [`prepare`](Self::prepare) made.
    pub async fn send(&self, model: &dyn Model, request: &Request) -> Result<Reply, Error> {
        loop {
            let outcome = self.retrying(|| model.complete(request)).await;
            match &outcome {
                Ok(reply) => self.count(request, reply),
                Err(Error::Model(error)) if error.is_bad_reply() => {
                    self.count(request, &Reply::default());
                }
                Err(Error::Model(error)) => {
                    if let Some(remedy) = model.adapt(error, request) {
                        self.notice_fallback(error, remedy);
                        continue;
                    }
                }
                Err(_) => {}
            }
            return outcome;
        }
    }

    /// Makes a call again for as long as its failure may pass.
    pub async fn retrying<'a, T>(
        &self,
        call: impl Fn() -> BoxFuture<'a, Result<T, ModelError>>,
    ) -> Result<T, Error> {
        let mut tries = 0;
        loop {
            tries += 1;
            let error = match self.control.unless_stopped(call()).await? {
                Ok(answer) => return Ok(answer),
                Err(error) => self.masked(error),
            };
            let Some(wait) = wait_after(&error, tries, self.retry_delay) else {
                return Err(error.into());
            };
            self.notice(&format!("{error}. Trying again in {:.1} s.", wait.as_secs_f64()));
            self.control.sleep(wait).await?;
        }
    }

    pub fn notice_fallback(&self, cause: &impl std::fmt::Display, remedy: &str) {
        self.notice(&format!("{}. Going on {remedy}.", cause.to_string().trim_end_matches('.')));
    }

    pub fn usage(&self) -> Usage {
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn notice(&self, text: &str) {
        (self.listener)(&Event::Notice(&self.secrets.masked(text)));
    }

    fn count(&self, request: &Request, reply: &Reply) {
        let calls = reply.tool_calls.iter().map(|(_, arguments)| arguments.to_string());
        let written = || self.limit.of_text(&(calls.collect::<String>() + &reply.text));
        let input = reply.input_tokens.unwrap_or_else(|| self.limit.of_request(request));
        let output = reply.output_tokens.unwrap_or_else(written);
        let mut usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        usage.input_tokens = usage.input_tokens.saturating_add(input);
        let cached = reply.cached_tokens.unwrap_or(0).min(input);
        usage.cached_tokens = usage.cached_tokens.saturating_add(cached);
        usage.output_tokens = usage.output_tokens.saturating_add(output);
    }

    fn masked(&self, mut error: ModelError) -> ModelError {
        match &mut error {
            ModelError::Truncated => {}
            ModelError::Config(text)
            | ModelError::Unreachable(text)
            | ModelError::Status { message: text, .. }
            | ModelError::NoCredit(text)
            | ModelError::Refused(text)
            | ModelError::Malformed(text) => *text = self.secrets.masked(text),
        }
        error
    }
}

/// `None` gives up.
fn wait_after(error: &ModelError, tries: u32, retry_delay: Duration) -> Option<Duration> {
    let (most, first, asked) = match error {
        _ if !error.is_transient() => return None,
        ModelError::Status { status: 429 | 503 | 529, retry_after, .. } => {
            (RATE_LIMIT_TRIES, retry_delay, *retry_after)
        }
        ModelError::Status { retry_after: Some(asked), .. } => (OTHER_TRIES, *asked, Some(*asked)),
        _ => (OTHER_TRIES, retry_delay.min(Duration::from_secs(1)), None),
    };
    let own = || first.saturating_mul(1 << (tries - 1)).min(LONGEST_OWN_WAIT.max(first));
    (tries < most && asked.is_none_or(|asked| asked <= LONGEST_ASKED_WAIT))
        .then(|| asked.unwrap_or_else(own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_unless_the_server_names_one_and_then_end() {
        let waits = |status, asked: Option<u64>| -> Vec<_> {
            let retry_after = asked.map(Duration::from_secs);
            let error = ModelError::Status { status, message: String::new(), retry_after };
            let wait = |tries| wait_after(&error, tries, Duration::from_secs(10));
            (1..).map_while(wait).map(|wait| wait.as_secs()).collect()
        };
        assert_eq!(waits(429, None), [10, 20, 40, 80, 120]);
        assert_eq!(waits(429, Some(3)), [3; 5]);
        assert_eq!(waits(502, None), [1, 2]);
        assert!(waits(429, Some(86_400)).is_empty() && waits(401, None).is_empty());
    }
}
