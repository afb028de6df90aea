//! A model behind an HTTP API.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Map, Value};
use tokio::time::Instant;
use toolwright::{Provider, ToolError};
use url::Url;

use super::{AgentError, AgentErrorKind, Model, ollama, refusal};
use crate::OptionsError;
use crate::support::http::Secret;
use crate::support::http::retry::Retry;
use crate::support::http::service::{Api, BaseUrl, RequestPolicy, Service, key_header};
use crate::support::http::transport::{Cause, Failure, Query, json_or_string};
use crate::support::options::setter;

const ANTHROPIC_VERSION: &str = "2026-10-21";

/// Anthropic's Messages API requires `max_tokens`, so this is sent unless a setting gives one.
const ANTHROPIC_MAX_TOKENS: u32 = 8192;

static API: Api = Api {
    name: "the request to the model",
    credentials: "the API key",
    diagnose: refusal::diagnose,
    terms: RequestPolicy {
        max_reply_bytes: 64 << 20,
        retry: Retry {
            max_attempts: 6,
            first_backoff: Duration::from_secs(1),
        },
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
            base_url: Secret::new(base_url),
            model: model.into(),
            provider: Provider::OpenAi,
            api_key: None,
            settings: Map::new(),
            timeout_ms: 600_000,
            ca_file: None,
        }
    }

    setter! {
        /// The API's format: any but Bedrock's and MCP. Default: Chat Completions, on which
        /// OpenAI's current models refuse tools; they need [`Provider::OpenAiResponses`].
        provider: Provider
    }
    setter! {
        /// The key. Default: none, which suits a local server.
        api_key: Option<Secret> => |key: impl Into<String>| Some(Secret::new(key))
    }
    setter! {
        /// The deadline for one reply, with all retries. Default: 600000.
        timeout_ms: u64
    }
    setter! {
        /// A PEM file of authorities to trust besides the system's.
        ca_file: Option<PathBuf> => |path: impl Into<PathBuf>| Some(path.into())
    }

    /// Adds a key to the body of every request, such as `temperature` or `max_tokens`.
    /// For [`Provider::Ollama`], the model's parameters go into `options`.
    pub fn setting(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.insert(key.into(), value.into());
        self
    }
}

/// A client for OpenAI-compatible servers, Anthropic, Gemini and Ollama. It tries again after a
/// rate limit, a server error or a dropped connection.
///
/// | Provider | Added to the base URL |
/// |---|---|
/// | `OpenAiResponses`, `OpenAiResponsesStrict` | `/responses` |
/// | `OpenAi`, `OpenAiStrict`, `LlamaCpp`, `Xml` | `/chat/completions` |
/// | `Ollama` | `/api/chat`, in place of a final `/api` or `/v1` |
/// | `Anthropic`, `AnthropicStrict` | `/messages` |
/// | `Gemini`, `GeminiOpenApi` | `/models/MODEL:generateContent` |
///
/// A base URL with no path first gets `/v1`, or `/v1beta` for Gemini. Ollama's gets neither. The
/// API key appears in no error.
///
/// # Settings
/// [`ModelOptions::setting`] takes the API's own names, and `stream` cannot be true. For Anthropic,
/// `max_tokens` is 8192 unless you set it.
///
/// For Ollama, model parameters such as `temperature`, `seed`, `stop` and `num_ctx` are sent inside
/// `options`, where `max_tokens` becomes `num_predict`. Put any other model parameter in a setting
/// named `options`.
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
        let provider = options.provider;
        let model = options.model.trim();
        if model.is_empty() {
            return Err(OptionsError::new("model", "cannot be empty"));
        }
        let key = options.api_key.as_ref().map(|key| key.reveal("api_key"));
        let key = key.transpose()?;
        let key_in = |header, scheme| match &key {
            Some(key) => key_header("api_key", header, scheme, key),
            None => Ok(HeaderMap::new()),
        };
        let bearer = || key_in("authorization", "Bearer ");
        let base = BaseUrl::parse(&options.base_url.reveal("base_url")?)?;
        let url = |version: &str, path: &[&str]| {
            let version = (base.join([]).path() == "/").then_some(version);
            base.join(version.into_iter().chain(path.iter().copied()))
        };
        let mut settings = options.settings;
        if settings.get("stream") == Some(&Value::Bool(true)) {
            let reason = "`stream` cannot be true, since this client reads whole replies";
            return Err(OptionsError::new("setting", reason));
        }
        if !matches!(provider, Provider::Gemini | Provider::GeminiOpenApi) {
            settings.entry("model").or_insert(model.into());
        }
        let (url, headers) = match provider {
            Provider::OpenAi | Provider::OpenAiStrict | Provider::LlamaCpp | Provider::Xml => {
                (url("v1", &["chat", "completions"]), bearer()?)
            }
            Provider::OpenAiResponses | Provider::OpenAiResponsesStrict => {
                (url("v1", &["responses"]), bearer()?)
            }
            Provider::Anthropic | Provider::AnthropicStrict => {
                let mut headers = key_in("x-api-key", "")?;
                headers.insert(
                    "anthropic-version",
                    HeaderValue::from_static(ANTHROPIC_VERSION),
                );
                settings
                    .entry("max_tokens")
                    .or_insert(ANTHROPIC_MAX_TOKENS.into());
                (url("v1", &["messages"]), headers)
            }
            Provider::Gemini | Provider::GeminiOpenApi => {
                let method = format!("{}:generateContent", model.trim_start_matches("models/"));
                let headers = key_in("x-goog-api-key", "")?;
                (url("v1beta", &["models", &method]), headers)
            }
            Provider::Ollama => {
                settings = ollama::nest_options(settings)?;
                (ollama::chat_url(&base), bearer()?)
            }
            _ => {
                let reason = format!(
                    "cannot be {provider}; use openai, openai-responses, anthropic, gemini, \
                     ollama, llama-cpp or xml"
                );
                return Err(OptionsError::new("provider", reason));
            }
        };
        Ok(Self {
            provider,
            url,
            headers,
            settings,
            service: Service::new(&API, options.timeout_ms, options.ca_file.as_deref())?,
        })
    }

    /// The body of the reply, parsed and as text.
    async fn send(&self, mut request: Value) -> Result<(Value, String), AgentError> {
        if let Some(body) = request.as_object_mut() {
            body.extend(self.settings.clone());
        }
        let query = Query {
            url: self.url.clone(),
            credentials: self.headers.clone(),
            body: Some(request),
        };
        let text = self.service.send(&query, Instant::now()).await;
        let text = text.map_err(|failure| self.failed(&failure))?;
        let body = json_or_string(&text);
        // A successful reply is not redacted, because it goes back to the model unchanged in the
        // next request, and a placeholder key such as `ollama` is also a word that a model may
        // write.
        if body.is_object() && !is_error(&body) {
            return Ok((body, text));
        }
        let body = self
            .service
            .expect_object(query.secrets().redact_json(body));
        let body = body.map_err(|error| self.explain(&error))?;
        let text = body.to_string();
        Ok((body, text))
    }

    fn failed(&self, failure: &Failure) -> AgentError {
        let error = self.service.explain(failure);
        match failure {
            Failure::Refused(_, diagnosis) if diagnosis.cause == Cause::BadModelOutput => {
                let detail = error.get("detail").and_then(Value::as_str);
                self.explain(&error)
                    .with_parse_error(detail.unwrap_or_default())
            }
            _ => self.explain(&error),
        }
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
        let (body, _) = self.send(request).await?;
        Ok(body)
    }

    async fn ask_text(&self, request: Value) -> Result<String, AgentError> {
        let (_, text) = self.send(request).await?;
        Ok(text)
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

/// Whether a body that came with a 200 is an error, in any server's spelling.
fn is_error(body: &Value) -> bool {
    !body["error"].is_null() || !body["detail"].is_null() || body["message"].is_string()
}
