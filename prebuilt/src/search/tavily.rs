//! The Tavily Search API.

use serde_json::{Value, json};

use super::web_search::{Engine, Hit, field};
use crate::support::http::service::Api;
use crate::support::http::transport::{Cause, Diagnosis, Reply};

pub(super) static ENGINE: Engine = Engine {
    api: Api {
        name: "Tavily search",
        terms: super::REQUEST_POLICY,
        credentials: "`api_key` or TAVILY_API_KEY",
        diagnose,
    },
    base_url: "https://api.tavily.com",
    key_variable: "TAVILY_API_KEY",
    key_header: ("authorization", "Bearer "),
    advice: "Keep the query under 400 characters.",
    request: |base, query, count| {
        let body = json!({"query": query, "max_results": count});
        Ok((base.join(["search"]), Some(body)))
    },
    results: "/results",
    hit: |result| Hit {
        title: field(result, "title"),
        url: field(result, "url"),
        snippet: field(result, "content"),
    },
};

fn diagnose(reply: &Reply) -> Diagnosis {
    let detail = &reply.body["detail"];
    Diagnosis {
        detail: match detail.get("error").unwrap_or(detail) {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        },
        cause: match reply.status {
            401 => Cause::BadCredentials,
            // The plan's limit, and the pay-as-you-go limit.
            432 | 433 => Cause::QuotaSpent,
            _ => Cause::Unknown,
        },
        wait: None,
    }
}
