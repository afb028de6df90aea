//! `google_web_search`.

use std::sync::LazyLock;

use reqwest::header::HeaderMap;
use serde_json::json;
use toolwright::{State, Tool, ToolError, tool};

use super::grounded::{self, Answer, DEFAULT_MODEL, Question};
use super::options::GoogleWebSearchOptions;
use super::variable;
use crate::OptionsError;
use crate::support::http::registry_timeout;
use crate::support::http::service::{Api, BaseUrl, Service, key_header};
use crate::support::http::transport::Query;
use crate::support::wording::MAX_CHARS;

const BASE_URL: &str = "https://generativelanguage.googleapis.com";

static API: Api = Api {
    name: "Gemini search",
    terms: super::REQUEST_POLICY,
    credentials: "`api_key`, GOOGLE_API_KEY or GEMINI_API_KEY",
    diagnose: grounded::diagnose,
};

static DISCOVERED: LazyLock<Gemini> = LazyLock::new(|| {
    Gemini::new(GoogleWebSearchOptions::default()).expect("the default options are valid")
});

struct Gemini {
    service: Service,
    api_version: String,
    base_url: Option<BaseUrl>,
    credentials: Option<HeaderMap>,
}

impl Gemini {
    fn new(options: GoogleWebSearchOptions) -> Result<Self, OptionsError> {
        grounded::check_api_version(&options.api_version)?;
        let key = options.api_key.map(|key| key.reveal("api_key"));
        Ok(Self {
            service: Service::new(&API, options.timeout_ms, options.ca_file.as_deref())?,
            api_version: options.api_version,
            base_url: options
                .base_url
                .as_deref()
                .map(BaseUrl::parse)
                .transpose()?,
            credentials: key.map(|key| credentials(&key?)).transpose()?,
        })
    }

    fn query(&self, question: &Question<'_>) -> Result<Query, ToolError> {
        let credentials = match &self.credentials {
            Some(credentials) => credentials.clone(),
            None => {
                let key = variable("GOOGLE_API_KEY").or_else(|| variable("GEMINI_API_KEY"));
                let key = key.ok_or(
                    "No Gemini API key: set the environment variable GOOGLE_API_KEY or \
                     GEMINI_API_KEY, or the option `api_key`",
                )?;
                credentials(&key).map_err(ToolError::new)?
            }
        };
        let base = BaseUrl::choose(self.base_url.as_ref(), "GOOGLE_GEMINI_BASE_URL", BASE_URL)?;
        Ok(Query {
            url: base.join([&self.api_version, "models", &question.method()]),
            credentials,
            body: Some(question.body(&json!({"googleSearch": {}}))),
        })
    }
}

fn credentials(key: &str) -> Result<HeaderMap, OptionsError> {
    key_header("api_key", "x-goog-api-key", "", key)
}

pub(super) fn build(options: GoogleWebSearchOptions) -> Result<Tool, OptionsError> {
    let tool = google_web_search_tool().with_timeout(registry_timeout(options.timeout_ms));
    let allowed = options.allowed_models.as_deref();
    let tool = grounded::choose_models(tool, allowed, options.default_model.as_deref())?;
    Ok(tool.with_state(Gemini::new(options)?))
}

/// Have Gemini answer a question from a Google search, and return its answer with the sources.
#[tool(tags = ["web", "search", "google"], capabilities = ["network_access"], read_only, taints, timeout_ms = 65000, overridable)]
async fn google_web_search(
    /// The question, or what to search for.
    query: &str,
    /// The Gemini model that writes the answer.
    #[arg(default = DEFAULT_MODEL, pattern = "^[A-Za-z0-9._-]+$")]
    model: &str,
    /// The most characters of the answer to return.
    #[arg(default = MAX_CHARS, min = 1, max = MAX_CHARS, clamp)]
    max_chars: usize,
    configured: Option<State<Gemini>>,
) -> Result<Answer, ToolError> {
    let gemini = configured.as_deref().unwrap_or_else(|| &DISCOVERED);
    let question = Question::new(query, model, max_chars)?;
    let query = async { gemini.query(&question) };
    let reply = gemini.service.ask(query).await?;
    question.answer(&reply, &gemini.service)
}
