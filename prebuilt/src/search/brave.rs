//! The Brave Search API.

use serde_json::Value;
use toolwright::ToolError;
use url::Url;

use super::web_search::{Engine, Hit, field};
use crate::support::html::{self, Format, Scope, Settings};
use crate::support::http::retry::seconds;
use crate::support::http::service::{Api, BaseUrl};
use crate::support::http::transport::{Cause, Diagnosis, Reply};

const MAX_QUERY_CHARS: usize = 400;
const MAX_QUERY_WORDS: usize = 50;

pub(super) static ENGINE: Engine = Engine {
    api: Api {
        name: "Brave search",
        terms: super::REQUEST_POLICY,
        credentials: "`api_key` or BRAVE_API_KEY",
        diagnose,
    },
    base_url: "https://api.search.brave.com",
    key_variable: "BRAVE_API_KEY",
    key_header: ("x-subscription-token", ""),
    advice: "A query may have 400 characters and 50 words.",
    request,
    results: "/web/results",
    hit,
};

fn request(base: &BaseUrl, query: &str, count: usize) -> Result<(Url, Option<Value>), ToolError> {
    let chars = query.chars().count();
    let words = query.split_whitespace().count();
    if chars > MAX_QUERY_CHARS || words > MAX_QUERY_WORDS {
        let cause = format!(
            "Brave takes at most {MAX_QUERY_CHARS} characters and {MAX_QUERY_WORDS} words, \
             and the query has {chars} and {words}"
        );
        return Err(ToolError::new(cause).with_hint("Shorten it."));
    }
    let mut url = base.join(["res", "v1", "web", "search"]);
    url.query_pairs_mut()
        .append_pair("q", query)
        .append_pair("count", &count.to_string());
    Ok((url, None))
}

fn hit(result: &Value) -> Hit {
    Hit {
        title: undecorated(&field(result, "title")),
        url: field(result, "url"),
        snippet: undecorated(&field(result, "description")),
    }
}

/// Brave marks matches with `<strong>` and writes entities. Any other `<` is the page's own text.
fn undecorated(text: &str) -> String {
    let text = text.replace("<strong>", "").replace("</strong>", "");
    let settings = Settings {
        format: Format::Text,
        scope: Scope::Content,
        url: None,
        max_nodes: usize::MAX,
        is_cancelled: &|| false,
    };
    html::convert(&text.replace('<', "&lt;"), &settings).content
}

fn diagnose(reply: &Reply) -> Diagnosis {
    let error = &reply.body["error"];
    // Each of these headers has a figure for the second, then one for the month.
    let figure = |name, window| reply.header(name)?.split(',').nth(window).map(str::trim);
    let used = error["meta"]["quota_current"].as_u64();
    // A limit of 0 is no limit.
    let quota = error["meta"]["quota_limit"].as_u64().filter(|&n| n > 0);
    let month_is_spent = figure("x-ratelimit-remaining", 1) == Some("0")
        && figure("x-ratelimit-limit", 1).is_some_and(|limit| limit != "0");
    let is_limited = reply.status == 429;
    let is_spent = month_is_spent || (quota.is_some() && used >= quota);
    let cause = if reply.status == 401 || error["code"] == "SUBSCRIPTION_TOKEN_INVALID" {
        Cause::BadCredentials
    } else if error["code"] == "QUOTA_LIMITED" || (is_limited && is_spent) {
        Cause::QuotaSpent
    } else {
        Cause::Unknown
    };
    let wait = if is_limited {
        figure("x-ratelimit-reset", 0).and_then(seconds)
    } else {
        None
    };
    Diagnosis {
        detail: error["detail"].as_str().map(str::to_owned),
        cause,
        wait,
    }
}
