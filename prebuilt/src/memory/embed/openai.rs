//! Embeds through any server that has OpenAI's `/embeddings` endpoint.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode, Url};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{EmbedError, Embedder, bypass_proxy_for_loopback};
use crate::OptionsError;
use crate::http::{Pool, Redactor, read_body, root_cause};
use crate::wording::{first_chars, shorten};

const MAX_REPLY_BYTES: usize = 64 << 20;
const ATTEMPTS: u32 = 3;
const FIRST_RETRY: Duration = Duration::from_millis(250);
/// A server that asks for a longer pause gets an error instead, and the store tries again later.
const LONGEST_RETRY: Duration = Duration::from_secs(3);

/// An [`Embedder`] that calls an OpenAI-compatible server: OpenAI, Ollama, vLLM, llama.cpp and more.
///
/// Its identity is the model's name and any [`dimensions`](Self::dimensions), not the address.
#[derive(Clone)]
#[must_use]
pub struct OpenAiEmbedder {
    pool: Arc<Pool>,
    endpoint: Url,
    model: String,
    api_key: Option<String>,
    dimensions: Option<u32>,
    max_input_chars: usize,
    timeout: Duration,
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    input: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dimensions: Option<u32>,
}

#[derive(Deserialize)]
struct Reply {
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
        let mut endpoint = (Url::parse(base_url).ok())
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
        let url = endpoint.clone();
        let pool = Pool::new(Vec::new(), move |client| {
            bypass_proxy_for_loopback(client, &url)
        });
        Ok(Self {
            pool: Arc::new(pool),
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

    async fn send(&self, body: &Request<'_>) -> Result<Response, EmbedError> {
        let client = self.pool.client().await.map_err(EmbedError::new)?;
        let body = serde_json::to_string(body).map_err(EmbedError::new)?;
        let (mut attempt, mut pause) = (1, FIRST_RETRY);
        loop {
            let mut request = client
                .post(self.endpoint.clone())
                .timeout(self.timeout)
                .header(CONTENT_TYPE, "application/json")
                .body(body.clone());
            if let Some(key) = &self.api_key {
                request = request.bearer_auth(key);
            }
            let response = request.send().await.map_err(unreachable)?;
            let status = response.status();
            let is_busy = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
            pause = retry_after(&response).unwrap_or(pause);
            if !is_busy || attempt == ATTEMPTS || pause > LONGEST_RETRY {
                return Ok(response);
            }
            tokio::time::sleep(pause).await;
            (attempt, pause) = (attempt + 1, pause * 2);
        }
    }

    /// What the server says went wrong. Some servers quote the key.
    fn complaint(&self, status: StatusCode, body: &[u8]) -> EmbedError {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let said = [&json["error"]["message"], &json["error"], &json["message"]];
        let said = match said.into_iter().find_map(Value::as_str) {
            _ if status == StatusCode::UNAUTHORIZED => "check the API key".to_owned(),
            Some(message) => message.to_owned(),
            None => String::from_utf8_lossy(body).into_owned(),
        };
        let mut redactor = Redactor::default();
        redactor.add(self.api_key.as_deref().unwrap_or_default());
        let said = redactor.redact(said);
        // llama.cpp answers 500 to a text that is longer than its batch.
        let is_about_text =
            matches!(status.as_u16(), 400 | 413 | 422) || said.contains("too large");
        let message = format!(
            "the server answered {status}: {}",
            shorten(said.trim(), 300)
        );
        if is_about_text {
            EmbedError::refused(message)
        } else {
            EmbedError::new(message)
        }
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get("retry-after")?.to_str().ok()?;
    seconds.parse().ok().map(Duration::from_secs)
}

/// The URL can hold a secret.
fn unreachable(error: reqwest::Error) -> EmbedError {
    let cause = root_cause(&error.without_url());
    EmbedError::new(format!("cannot reach the server: {cause}"))
}

impl Embedder for OpenAiEmbedder {
    fn identity(&self) -> String {
        match self.dimensions {
            Some(dimensions) => format!("{}@{dimensions}", self.model),
            None => self.model.clone(),
        }
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let request = Request {
            model: &self.model,
            input: texts
                .iter()
                .map(|text| first_chars(text, self.max_input_chars))
                .collect(),
            dimensions: self.dimensions,
        };
        let mut response = self.send(&request).await?;
        let body = read_body(&mut response, MAX_REPLY_BYTES).await;
        let body = body.map_err(EmbedError::new)?;
        if body.truncated {
            return Err(EmbedError::new(format!(
                "the reply exceeds {MAX_REPLY_BYTES} bytes"
            )));
        }
        if !response.status().is_success() {
            return Err(self.complaint(response.status(), &body.bytes));
        }
        let Reply { mut data } = serde_json::from_slice(&body.bytes).map_err(|_| {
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
