//! Embeds through any server that has OpenAI's `/embeddings` endpoint.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{EmbedError, Embedder};
use crate::OptionsError;
use crate::support::http::openai;
use crate::support::http::retry::Retry;
use crate::support::http::service::key_header;
use crate::support::http::transport::{Cause, Diagnosis, Failure, Query, Reply, Transport};
use crate::support::wording::{first_chars, shorten};

const MAX_REPLY_BYTES: usize = 64 << 20;
const RETRY: Retry = Retry {
    max_attempts: 3,
    first_backoff: Duration::from_millis(250),
};
/// A server that asks for a longer wait gets an error instead, and the store tries again later.
const MAX_WAIT: Duration = Duration::from_secs(3);

/// An [`Embedder`] that calls an OpenAI-compatible server: OpenAI, Ollama, vLLM, llama.cpp and more.
///
/// Its identity is the model's name and any [`dimensions`](Self::dimensions), not the address.
#[derive(Clone)]
#[must_use]
pub struct OpenAiEmbedder {
    transport: Arc<Transport>,
    endpoint: Url,
    model: String,
    api_key: Option<String>,
    dimensions: Option<u32>,
    max_input_chars: usize,
    timeout: Duration,
}

#[derive(Deserialize)]
struct Embeddings {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl OpenAiEmbedder {
    /// `base_url` is what comes before `/embeddings`, such as `https://api.openai.com/v1`.
    ///
    /// # Errors
    /// If that is not an HTTP or HTTPS URL, or the model's name is blank.
    pub fn new(base_url: &str, model: impl Into<String>) -> Result<Self, OptionsError> {
        let mut endpoint = Url::parse(base_url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| OptionsError::new("base_url", "must be an http:// or https:// URL"))?;
        let base = endpoint
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/embeddings");
        endpoint.set_path(&format!("{base}/embeddings"));
        let model = model.into();
        if model.trim().is_empty() {
            return Err(OptionsError::new("model", "must not be blank"));
        }
        Ok(Self {
            transport: Arc::new(Transport::new(Vec::new(), MAX_REPLY_BYTES, diagnose)),
            endpoint,
            model,
            api_key: None,
            dimensions: None,
            max_input_chars: 8000,
            timeout: Duration::from_secs(60),
        })
    }

    /// Sent as a bearer token.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(key.into().trim().to_owned()).filter(|key| !key.is_empty());
        self
    }

    /// Asks for shorter vectors, from a model that can make them.
    pub fn dimensions(mut self, dimensions: u32) -> Self {
        self.dimensions = Some(dimensions);
        self
    }

    /// How much of the start of a text is embedded. Default: 8000.
    pub fn max_input_chars(mut self, chars: usize) -> Self {
        self.max_input_chars = chars.max(1);
        self
    }

    /// How long one request may take. Default: 60 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    fn query(&self, texts: &[String]) -> Result<Query, OptionsError> {
        let input: Vec<_> = texts
            .iter()
            .map(|text| first_chars(text, self.max_input_chars))
            .collect();
        let mut body = json!({"model": self.model, "input": input});
        if let Some(dimensions) = self.dimensions {
            body["dimensions"] = dimensions.into();
        }
        let credentials = match &self.api_key {
            Some(key) => key_header("api_key", "authorization", "Bearer ", key)?,
            None => HeaderMap::new(),
        };
        Ok(Query {
            url: self.endpoint.clone(),
            credentials,
            body: Some(body),
        })
    }

    async fn send_once(&self, query: &Query) -> Result<String, Failure> {
        let outcome = tokio::time::timeout(self.timeout, self.transport.send(query)).await;
        outcome.unwrap_or(Err(Failure::TimedOut))
    }
}

fn diagnose(reply: &Reply) -> Diagnosis {
    let mut diagnosis = openai::diagnose(reply);
    let detail = diagnosis.detail.get_or_insert_with(|| match &reply.body {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    });
    // llama.cpp answers 500 to a text that is longer than its batch.
    let is_about_text = matches!(reply.status, 400 | 413 | 422) || detail.contains("too large");
    if is_about_text && diagnosis.cause == Cause::Unknown {
        diagnosis.cause = Cause::BadRequest("Send a shorter text.");
    }
    diagnosis
}

fn explain(failure: Failure) -> EmbedError {
    match failure {
        Failure::Unreachable(cause) => EmbedError::new(format!("cannot reach the server: {cause}")),
        Failure::TimedOut => EmbedError::new("cannot reach the server: the request timed out"),
        Failure::Dropped(cause) | Failure::Unusable(cause) => EmbedError::new(cause),
        Failure::Refused(reply, diagnosis) => refusal(&reply, &diagnosis),
    }
}

fn refusal(reply: &Reply, diagnosis: &Diagnosis) -> EmbedError {
    // A 401 tends to quote a part of the key, which redaction would miss.
    let detail = match reply.status {
        401 => "check the API key",
        _ => diagnosis.detail.as_deref().unwrap_or_default().trim(),
    };
    let status = StatusCode::from_u16(reply.status).unwrap_or_default();
    let message = format!("the server answered {status}: {}", shorten(detail, 300));
    match diagnosis.cause {
        Cause::BadRequest(_) => EmbedError::refused(message),
        _ => EmbedError::new(message),
    }
}

impl Embedder for OpenAiEmbedder {
    fn identity(&self) -> String {
        match self.dimensions {
            Some(dimensions) => format!("{}@{dimensions}", self.model),
            None => self.model.clone(),
        }
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let query = self.query(texts).map_err(EmbedError::new)?;
        let text = RETRY.run(|| MAX_WAIT, || self.send_once(&query)).await;
        let text = text.map_err(explain)?;
        let Embeddings { mut data } = serde_json::from_str(&text).map_err(|_| {
            EmbedError::new("the reply is not a list of embeddings; check the base URL")
        })?;
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}

impl fmt::Debug for OpenAiEmbedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenAiEmbedder")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
