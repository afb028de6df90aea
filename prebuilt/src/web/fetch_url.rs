//! `fetch_url`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{State, ToolError, tool};

use super::page::{Conversion, Page};
use super::{FetchError, FetchErrorKind, GuardedClient, Method, Request, default_client};
use crate::support::wording::{clamp_chars, first_chars};

pub(super) const MAX_TIMEOUT_MS: u64 = 30_000;

pub(super) struct FetchUrl(pub(super) GuardedClient);

#[derive(Serialize, JsonSchema)]
pub(super) struct Fetched {
    /// The URL after any redirects.
    url: String,
    status_code: u16,
    content_type: String,
    content: String,
    /// Whether the end of the content is missing.
    truncated: bool,
    /// What was guessed or replaced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Fetch a web page or a text file and return its text. HTML is reduced to its words, without
/// scripts, styles or link targets.
#[tool(tags = ["web", "fetch", "network"], capabilities = ["network_access"], read_only, taints, sandbox_execution = false, timeout_ms = 35000, overridable)]
pub(super) async fn fetch_url(
    /// An absolute http or https URL.
    url: &str,
    /// Seconds to wait for the whole page, from 1 to 30.
    #[arg(default = 10.0)]
    timeout: f64,
    /// The most characters to return, from 1 to 20000.
    #[arg(default = 20000)]
    max_chars: i64,
    configured: Option<State<FetchUrl>>,
) -> Result<Fetched, ToolError> {
    let client = configured.as_ref().map_or(default_client(), |tool| &tool.0);
    let limit = Duration::from_secs_f64(timeout.clamp(1.0, MAX_TIMEOUT_MS as f64 / 1000.0));
    let exchange = async {
        let head = client.open(Request::new(Method::Get, url)).await?;
        Ok(match head.status() {
            status if status.is_success() => Ok(client.read(head).await?),
            status => Err(status.as_u16()),
        })
    };
    let response = (client.within(limit, exchange).await.map_err(reword)?)
        .map_err(|code| ToolError::new(format!("HTTP error: {code}")).with("status_code", code))?;
    let page = (Page::read(response, Conversion::Words).await).map_err(reword)?;

    let kept = first_chars(&page.body, clamp_chars(max_chars));
    Ok(Fetched {
        url: page.url,
        status_code: page.status,
        content_type: page.content_type,
        content: kept.to_owned(),
        truncated: page.truncated || kept.len() < page.body.len(),
        notes: page.notes,
    })
}

fn reword(error: FetchError) -> ToolError {
    let reworded = match error.kind() {
        FetchErrorKind::Scheme => error.with_message("only http and https URLs are supported"),
        // One answer for both, so that a model cannot learn which private names exist.
        kind @ (FetchErrorKind::Blocked | FetchErrorKind::Unresolved) => {
            FetchError::new(kind, "URL host is not public or could not be resolved")
        }
        _ => {
            let message = format!("URL error: {error}");
            error.with_message(message)
        }
    };
    reworded.into()
}
