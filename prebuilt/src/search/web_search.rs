//! `web_search`.

use reqwest::header::HeaderMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use toolwright::{State, Tool, ToolError, tool};
use url::Url;

use super::options::{SearchProvider, WebSearchOptions};
use super::{brave, tavily, variable};
use crate::OptionsError;
use crate::support::http::registry_timeout;
use crate::support::http::service::{Api, BaseUrl, Service, key_header};
use crate::support::http::transport::Query;
use crate::support::wording::append_description;

const MAX_RESULTS: usize = 20;

type UrlAndBody = (Url, Option<Value>);

/// All that differs from one provider to the next.
pub(super) struct Engine {
    pub(super) api: Api,
    pub(super) base_url: &'static str,
    pub(super) key_variable: &'static str,
    /// The header's name, and what comes before the key in it.
    pub(super) key_header: (&'static str, &'static str),
    /// What a model should know about queries.
    pub(super) advice: &'static str,
    /// The URL and body that ask for so many results.
    pub(super) request: fn(&BaseUrl, &str, usize) -> Result<UrlAndBody, ToolError>,
    /// A JSON pointer to the list of results.
    pub(super) results: &'static str,
    pub(super) hit: fn(&Value) -> Hit,
}

struct WebSearch {
    provider: SearchProvider,
    engine: &'static Engine,
    service: Service,
    base_url: BaseUrl,
    credentials: HeaderMap,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Hit {
    pub(super) title: String,
    pub(super) url: String,
    pub(super) snippet: String,
}

/// A text field of a result, which is empty if it is missing.
pub(super) fn field(result: &Value, name: &str) -> String {
    result[name].as_str().unwrap_or_default().to_owned()
}

#[derive(Serialize, JsonSchema)]
struct Found {
    provider: SearchProvider,
    query: String,
    results: Vec<Hit>,
    /// What was left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

pub(super) fn build(options: WebSearchOptions) -> Result<Tool, OptionsError> {
    let engine = match options.provider {
        SearchProvider::Brave => &brave::ENGINE,
        SearchProvider::Tavily => &tavily::ENGINE,
    };
    let max_results = options.max_results;
    OptionsError::check_range("max_results", max_results, 1..=MAX_RESULTS)?;
    let key = match &options.api_key {
        Some(key) => key.reveal("api_key")?,
        None => variable(engine.key_variable).ok_or_else(|| {
            let name = engine.key_variable;
            let reason = format!("is missing: give it, or set the environment variable {name}");
            OptionsError::new("api_key", reason)
        })?,
    };
    let (header, scheme) = engine.key_header;
    let state = WebSearch {
        provider: options.provider,
        engine,
        service: Service::new(&engine.api, options.timeout_ms, options.ca_file.as_deref())?,
        base_url: BaseUrl::parse(options.base_url.as_deref().unwrap_or(engine.base_url))?,
        credentials: key_header("api_key", header, scheme, &key)?,
    };
    let tool = append_description(web_search_tool(), &format!(" {}", engine.advice))
        .with_timeout(registry_timeout(options.timeout_ms))
        .with_state(state);
    let limit = json!({"maximum": max_results});
    OptionsError::narrow(tool, "max_results", "maxResults", limit)
}

/// Search the web and return the title, URL and a snippet of each result.
#[tool(tags = ["web", "search"], capabilities = ["network_access"], read_only, taints, register = false, overridable)]
async fn web_search(
    /// What to search for.
    #[arg(min_len = 1, max_len = 500)]
    query: &str,
    /// How many results to return.
    #[arg(rename = "maxResults", default = MAX_RESULTS, min = 1, max = MAX_RESULTS, clamp)]
    count: usize,
    tool: State<WebSearch>,
) -> Result<Found, ToolError> {
    if query.trim().is_empty() {
        return Err("query is required".into());
    }
    let (url, body) = (tool.engine.request)(&tool.base_url, query, count)?;
    let credentials = tool.credentials.clone();
    let request = Query {
        url,
        credentials,
        body,
    };
    let reply = tool.service.ask(async { Ok(request) }).await?;
    let results = match reply.pointer(tool.engine.results) {
        None | Some(Value::Null) => &[][..],
        Some(Value::Array(results)) => results,
        Some(_) => return Err(tool.service.unexpected("the results are not a list")),
    };
    let mut notes = Vec::new();
    if results.len() > count {
        let found = results.len();
        notes.push(format!(
            "Only the first {count} of {found} results are shown"
        ));
    }
    Ok(Found {
        provider: tool.provider,
        query: query.to_owned(),
        results: results.iter().take(count).map(tool.engine.hit).collect(),
        notes,
    })
}
