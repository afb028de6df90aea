//! A model behind an HTTP API.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Map, Value};
use toolwright::{Provider, ToolError};
use url::Url;

use super::{AgentError, AgentErrorKind, Model};
use crate::OptionsError;
use crate::http::service::{Api, BaseUrl, Diagnosis, Query, Reply, Service, Terms, key_header};
use crate::http::{Secret, google};

const ANTHROPIC_VERSION: &str = "2026-10-21";

/// The Messages API has no default.
const ANTHROPIC_MAX_TOKENS: u32 = 8192;

static API: Api = Api {
    name: "the request to the model",
    credentials: "the API key",
    diagnose,
    terms: Terms {
        max_reply_bytes: 64 << 20,
        max_attempts: 6,
        first_backoff: Duration::from_secs(1),
        // A placeholder key such as `ollama` is also a word that a model may write.
        is_verbatim: true,
    },
};

/// Options of an [`HttpModel`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ModelOptions {
    base_url: Secret,
    model: String,
    provider: Provider,
    api_key: Option<Secret>,
    settings: Map<String, Value>,
    timeout_ms: u64,
    ca_file: Option<PathBuf>,
}

impl ModelOptions {
    /// The model of this name at a URL such as `https://api.openai.com/v1`. To a URL with no path,
    /// the API's version is added.
    pub fn new(base_url: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            base_url: Secret::Literal(base_url.into()),
            model: model.into(),
            provider: Provider::OpenAi,
            api_key: None,
            settings: Map::new(),
            timeout_ms: 600_000,
            ca_file: None,
        }
    }

    /// The API's format: any but Bedrock's, Ollama's own and MCP. Default: Chat Completions.
    pub fn provider(mut self, provider: Provider) -> Self {
        self.provider = provider;
        self
    }

    /// The key. Default: none, which suits a local server.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(Secret::Literal(key.into()));
        self
    }

    /// Adds a key to the body of every request, such as `temperature` or `max_tokens`.
    pub fn setting(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.insert(key.into(), value.into());
        self
    }

    /// The deadline for one reply, with all retries. Default: 600000.
    pub fn timeout_ms(mut self, milliseconds: u64) -> Self {
        self.timeout_ms = milliseconds;
        self
    }

    /// A PEM file of authorities to trust besides the system's.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.ca_file = Some(path.into());
        self
    }
}

/// A client for OpenAI-compatible servers, Anthropic and Gemini. It tries again after a rate limit
/// or a server error.
pub struct HttpModel {
    provider: Provider,
    url: Url,
    headers: HeaderMap,
    settings: Map<String, Value>,
    service: Service,
}

impl HttpModel {
    /// Builds a client. Nothing is sent yet.
    ///
    /// # Errors
    /// If an option is malformed, or the provider is one that this client does not speak.
    pub fn new(options: ModelOptions) -> Result<Self, OptionsError> {
        let (provider, model) = (options.provider, options.model.trim());
        if model.is_empty() {
            return Err(OptionsError::new("model", "cannot be empty"));
        }
        let key = options.api_key.as_ref().map(|key| key.reveal("api_key"));
        let key = key.transpose()?;
        let key_in = |header, scheme| match &key {
            Some(key) => key_header("api_key", header, scheme, key),
            None => Ok(HeaderMap::new()),
        };
        let mut settings = Map::from_iter([("model".to_owned(), model.into())]);
        let method = format!("{}:generateContent", model.trim_start_matches("models/"));
        let (version, path, headers): (_, &[&str], _) = match provider {
            Provider::OpenAi | Provider::OpenAiStrict | Provider::Xml => (
                "v1",
                &["chat", "completions"],
                key_in("authorization", "Bearer ")?,
            ),
            Provider::OpenAiResponses => {
                ("v1", &["responses"], key_in("authorization", "Bearer ")?)
            }
            Provider::Anthropic | Provider::AnthropicStrict => {
                let mut headers = key_in("x-api-key", "")?;
                headers.insert(
                    "anthropic-version",
                    HeaderValue::from_static(ANTHROPIC_VERSION),
                );
                settings.insert("max_tokens".to_owned(), ANTHROPIC_MAX_TOKENS.into());
                ("v1", &["messages"], headers)
            }
            Provider::Gemini | Provider::GeminiOpenApi => {
                settings.clear();
                (
                    "v1beta",
                    &["models", &method],
                    key_in("x-goog-api-key", "")?,
                )
            }
            _ => {
                let reason = format!(
                    "cannot be {provider}; use openai (for Ollama too), openai-responses, \
                     anthropic, gemini or xml"
                );
                return Err(OptionsError::new("provider", reason));
            }
        };
        settings.extend(options.settings);
        let base = BaseUrl::parse(&options.base_url.reveal("base_url")?)?;
        let version = (base.join([]).path() == "/").then_some(version);
        Ok(Self {
            provider,
            url: base.join(version.into_iter().chain(path.iter().copied())),
            headers,
            settings,
            service: Service::new(&API, options.timeout_ms, options.ca_file.as_deref())?,
        })
    }

    async fn send(&self, mut request: Value) -> Result<Reply, AgentError> {
        if let Some(body) = request.as_object_mut() {
            body.extend(self.settings.clone());
        }
        let query = Query {
            url: self.url.clone(),
            credentials: self.headers.clone(),
            body: Some(request),
        };
        let reply = self.service.ask(std::future::ready(Ok(query))).await;
        reply.map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &ToolError) -> AgentError {
        let mut message = format!("{} ({})", error.message(), self.url);
        for (key, separator) in [("detail", ": "), ("hint", "\n")] {
            let text = error.get(key).and_then(Value::as_str);
            message.extend(text.map(|text| format!("{separator}{text}")));
        }
        AgentError::new(AgentErrorKind::Model, message)
    }
}

impl Model for HttpModel {
    fn provider(&self) -> Provider {
        self.provider
    }

    async fn ask(&self, request: Value) -> Result<Value, AgentError> {
        Ok(self.send(request).await?.body)
    }

    async fn ask_text(&self, request: Value) -> Result<String, AgentError> {
        let reply = self.send(request).await?;
        Ok(reply.verbatim.unwrap_or_else(|| reply.body.to_string()))
    }
}

impl fmt::Debug for HttpModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpModel")
            .field("provider", &self.provider)
            .field("url", &self.url.as_str())
            .finish_non_exhaustive()
    }
}

/// OpenAI and Anthropic put the message where Google does.
fn diagnose(reply: &Reply) -> Diagnosis {
    let (mut diagnosis, error) = (google::diagnose(reply), &reply.body["error"]);
    let other_places = [error, &reply.body["message"], &reply.body["detail"]];
    let detail = other_places.into_iter().find_map(Value::as_str);
    diagnosis.detail = diagnosis.detail.or(detail.map(str::to_owned));
    diagnosis.quota_spent |= error["code"] == "insufficient_quota";
    diagnosis
}
