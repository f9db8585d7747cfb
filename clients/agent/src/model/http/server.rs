//! A provider's address and key, and the reading of its failures.

use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::Value;
use url::{Host, Url};

use crate::model::{ModelConfig, ModelError, Provider};

const MAX_MESSAGE_LENGTH: usize = 400;

impl Provider {
    fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            Self::OpenRouter => &["OPENROUTER_API_KEY"],
            Self::Ollama => &[],
        }
    }

    /// Its origin, and the path of its API.
    fn address(self) -> (&'static str, &'static str) {
        match self {
            Self::OpenAi => ("https://api.openai.com", "/v1"),
            Self::Anthropic => ("https://api.anthropic.com", "/v1"),
            Self::Gemini => ("https://generativelanguage.googleapis.com", "/v1beta"),
            Self::OpenRouter => ("https://openrouter.ai", "/api/v1"),
            Self::Ollama => ("http://localhost:11434", ""),
        }
    }
}

pub struct Server {
    pub provider: Provider,
    /// It ends with a slash.
    pub url: Url,
    pub key: Option<String>,
    pub http: reqwest::Client,
}

impl Server {
    pub fn new(config: &ModelConfig) -> Result<Self, ModelError> {
        let name = &config.model;
        let elsewhere = config.base_url.as_ref().map(|_| Provider::OpenAi);
        let provider = config.provider.or(elsewhere).or(Provider::of_model(name));
        let provider = provider.ok_or_else(|| {
            ModelError::Config(format!("Whose model is {name:?}? Name its provider or base URL."))
        })?;
        let url = base_url(provider, config.base_url.as_deref())?;
        let variables = provider.key_variables();
        let mut keys =
            config.api_key.iter().cloned().chain(variables.iter().flat_map(std::env::var));
        let key = keys.find(|key| !key.trim().is_empty()).map(|key| key.trim().to_owned());
        if let (None, None, [variable, ..]) = (&key, &config.base_url, variables) {
            return Err(ModelError::Config(format!("Set {variable} to your key for {provider}.")));
        }
        if key.as_ref().is_some_and(|key| HeaderValue::from_str(key).is_err()) {
            let problem =
                format!("The key for {provider} holds a line end or the like. Copy it again.");
            return Err(ModelError::Config(problem));
        }
        let http = http_client(&url, config.timeout.unwrap_or(Duration::from_secs(180)))?;
        Ok(Self { provider, url, key, http })
    }

    pub fn is_openais_own(&self) -> bool {
        self.url.host_str() == Some("api.openai.com")
    }

    /// The address of `path`, with the base URL's query.
    pub fn endpoint(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", self.url.path()));
        url
    }

    /// The header that carries the key.
    pub fn authorization(&self) -> (&'static str, String) {
        let key = self.key.as_deref().unwrap_or("none");
        match self.provider {
            Provider::Gemini => ("x-goog-api-key", key.to_owned()),
            Provider::Anthropic => ("x-api-key", key.to_owned()),
            _ => ("authorization", format!("Bearer {key}")),
        }
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value, ModelError> {
        let (name, key) = self.authorization();
        let request = self.http.post(self.endpoint(path)).header(name, key);
        let request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        let response = request.send().await.map_err(|cause| self.unreachable(&cause))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let text = response.text().await.map_err(|cause| self.unreachable(&cause))?;
        if !status.is_success() {
            return Err(self.failure(status.as_u16(), &headers, &text));
        }
        serde_json::from_str(&text)
            .map_err(|_| ModelError::Malformed(self.brief(&format!("it is no JSON: {text}"))))
    }

    pub fn unreachable(&self, cause: &reqwest::Error) -> ModelError {
        ModelError::Unreachable(self.brief(&chain(cause)))
    }

    pub fn failure(&self, status: u16, headers: &HeaderMap, body: &str) -> ModelError {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let said = [&json["error"]["message"], &json["error"], &json["message"]];
        let message = self.brief(said.into_iter().find_map(Value::as_str).unwrap_or(body));
        if is_out_of_credit(status, &json["error"], &message) {
            return ModelError::NoCredit(message);
        }
        let retry_after = retry_after(headers, &json, SystemTime::now());
        ModelError::Status { status, message, retry_after }
    }

    /// A server's words on one short line. Some quote the key that they turn down.
    pub fn brief(&self, text: &str) -> String {
        let text = self.key.iter().fold(text.to_owned(), |text, key| text.replace(key, "[key]"));
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        text.chars().take(MAX_MESSAGE_LENGTH).collect()
    }
}

/// OpenAI says it with the status of a rate limit, and Anthropic with that of a bad request.
/// Gemini's rate limits have the same words as OpenAI's empty account, so only its code tells.
fn is_out_of_credit(status: u16, error: &Value, message: &str) -> bool {
    status == 402
        || [&error["code"], &error["type"]].into_iter().any(|code| code == "insufficient_quota")
        || message.contains("credit balance is too low")
}

fn base_url(provider: Provider, given: Option<&str>) -> Result<Url, ModelError> {
    let (origin, usual_path) = provider.address();
    let given = given.unwrap_or(origin);
    let url = Url::parse(given).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.ok_or_else(|| {
        ModelError::Config(format!(
            "{given:?} is no base URL. Write one like http://localhost:8080/v1."
        ))
    })?;
    let path = url.path().trim_end_matches('/');
    // Ollama's own API, which alone takes a context size, is beside its `/v1`.
    let path = path.strip_suffix("/v1").filter(|_| provider == Provider::Ollama).unwrap_or(path);
    url.set_path(&format!("{}/", if path.is_empty() { usual_path } else { path }));
    Ok(url)
}

fn http_client(url: &Url, timeout: Duration) -> Result<reqwest::Client, ModelError> {
    // This fails only if the program has chosen a provider already.
    #[allow(deprecated, reason = "ring has no post-quantum algorithms, but builds with cc alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would carry a key in a provider's own header to another host.
    let mut builder =
        reqwest::Client::builder().timeout(timeout).redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" {
        // A machine with no root certificates can still use a local model.
        builder = builder.tls_certs_only([]);
    }
    let is_local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    let builder = if is_local { builder.no_proxy() } else { builder };
    builder.build().map_err(|cause| ModelError::Config(chain(&cause)))
}

fn chain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Gemini says it in the body.
fn retry_after(headers: &HeaderMap, body: &Value, now: SystemTime) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let until = |date: &str| {
        Some(httpdate::parse_http_date(date).ok()?.duration_since(now).unwrap_or_default())
    };
    let mut details = body["error"]["details"].as_array().into_iter().flatten();
    (header("retry-after-ms").and_then(seconds).map(|millis| millis / 1000))
        .or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
        .or_else(|| details.find_map(|at| seconds(at["retryDelay"].as_str()?.strip_suffix('s')?)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wait_is_read_in_each_of_its_forms() {
        let now = httpdate::parse_http_date("Fri, 01 May 2026 12:00:00 GMT").unwrap();
        for (name, value, millis) in [
            ("retry-after", "7", Some(7000)),
            ("retry-after", "0.5", Some(500)),
            ("retry-after", "Fri, 01 May 2026 12:00:30 GMT", Some(30_000)),
            ("retry-after", "Fri, 01 May 2026 11:00:00 GMT", Some(0)),
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "-1", None),
            ("retry-after", "1e99", None),
            ("retry-after", "soon", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            let wait = retry_after(&headers, &Value::Null, now);
            assert_eq!(wait.map(|wait| wait.as_millis()), millis, "{value}");
        }
        let body = json!({ "error": { "details": [{}, { "retryDelay": "3s" }] } });
        assert_eq!(retry_after(&HeaderMap::new(), &body, now), Some(Duration::from_secs(3)));
    }

    #[test]
    fn a_base_url_gets_the_usual_path_only_if_it_has_none() {
        for (provider, given, expected) in [
            (Provider::OpenAi, "http://127.0.0.1:8", "http://127.0.0.1:8/v1/"),
            (Provider::OpenAi, "http://127.0.0.1:8/api/v2", "http://127.0.0.1:8/api/v2/"),
            (Provider::Gemini, "http://127.0.0.1:8/", "http://127.0.0.1:8/v1beta/"),
            (Provider::Ollama, "http://127.0.0.1:8/v1", "http://127.0.0.1:8/"),
        ] {
            assert_eq!(base_url(provider, Some(given)).unwrap().as_str(), expected);
        }
        assert!(base_url(Provider::OpenAi, Some("localhost:8080")).is_err());
    }
}
