//! Tools that search through Brave, Tavily, Gemini or Vertex AI.
//!
//! Needs the `search` feature.
//!
//! `google_web_search` and `vertex_ai_search` are discovered, and take their credentials from the
//! environment. `web_search` comes only from its constructor.
//!
//! ```
//! use toolwright::Registry;
//! use toolwright_prebuilt::search::{self, SearchProvider, WebSearchOptions};
//!
//! let options = WebSearchOptions::new(SearchProvider::Brave).api_key("0123456789");
//! let mut registry = Registry::new();
//! registry.register(search::web_search(options.max_results(10))?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod brave;
mod credentials;
mod gemini;
mod grounded;
mod options;
mod tavily;
mod vertex;
mod web_search;

use std::time::Duration;

use toolwright::Tool;

pub use self::options::{
    GoogleWebSearchOptions, SearchProvider, VertexAiSearchOptions, WebSearchOptions,
};
use crate::OptionsError;
use crate::support::http::retry::Retry;
use crate::support::http::service::RequestPolicy;
use crate::support::http::variable;

/// `web_search`: titles, URLs and snippets from Brave or Tavily.
///
/// Brave's markup is removed from titles and snippets. A query that is too long for Brave is
/// refused before it is sent.
///
/// # Errors
/// If there is no API key in the options or the environment, or an option is out of range.
pub fn web_search(options: WebSearchOptions) -> Result<Tool, OptionsError> {
    web_search::build(options)
}

/// `google_web_search`: Gemini's answer to a query, grounded in Google Search.
///
/// `content` is the first candidate's text without its thoughts, and `grounding_metadata` is
/// Google's with snake_case keys. A blocked query or answer is an error that gives the reason.
///
/// Requests match those of `google-genai` 3.12 for Python, except for the headers that describe the
/// client.
///
/// # Errors
/// If an option is malformed or zero. A missing key is an error of each call.
pub fn google_web_search(options: GoogleWebSearchOptions) -> Result<Tool, OptionsError> {
    gemini::build(options)
}

/// `vertex_ai_search`: Gemini's answer to a query, grounded in a Vertex AI Search data store.
///
/// Results and requests are as for [`google_web_search`], except for one field that the SDK spells
/// `vertex_ai_search` and this tool spells `vertexAiSearch`, as Google's reference does.
///
/// # Credentials
/// Unless an option gives credentials, the first of these is used:
///
/// 1. The file that `GOOGLE_APPLICATION_CREDENTIALS` names.
/// 2. The file that `gcloud auth application-default login` writes, under `CLOUDSDK_CONFIG` or in
///    its usual place.
/// 3. The metadata server on Google Cloud, or the one that `GCE_METADATA_HOST` names. It gives no
///    project, so set that too.
///
/// Tokens come from `google-cloud-auth`, which reads user, service account, impersonation and
/// workload identity files. If gcloud's usual login or the metadata server gives no token within 5
/// seconds, the error says what to set.
///
/// # Errors
/// If an option is malformed or zero. Missing credentials are an error of each call.
pub fn vertex_ai_search(options: VertexAiSearchOptions) -> Result<Tool, OptionsError> {
    vertex::build(options)
}

const REQUEST_POLICY: RequestPolicy = RequestPolicy {
    max_reply_bytes: 4 << 20,
    retry: Retry {
        max_attempts: 4,
        first_backoff: Duration::from_millis(250),
    },
};
