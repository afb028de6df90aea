//! `fetch_url`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{State, ToolContext, ToolError, tool};

use super::page::{Conversion, Page};
use super::{FetchError, FetchErrorKind, GuardedClient, Method, Request, Response, default_client};
use crate::support::excerpt::excerpt;
use crate::support::html::Format;
use crate::support::wording::{MAX_CHARS, shorten};

pub(super) const MAX_TIMEOUT_MS: u64 = 30_000;
/// The status is the answer, so a slow body must not hold it up for long.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(1);
const MAX_ERROR_BODY_CHARS: usize = 2000;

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
    /// The start_index that reads on from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_start_index: Option<usize>,
    /// What was replaced or left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Fetch a web page or a text file and return its text, without scripts or styles. A long one comes
/// in pieces: call again with the result's next_start_index as start_index.
#[tool(tags = ["web", "fetch", "network"], capabilities = ["network_access"], read_only, taints, timeout_ms = 35000, overridable)]
pub(super) async fn fetch_url(
    /// An absolute http or https URL.
    url: &str,
    /// Seconds to wait for the whole page.
    #[arg(default = 10.0, min = 1, max = MAX_TIMEOUT_MS / 1000, clamp)]
    timeout: f64,
    /// The most characters to return.
    #[arg(default = MAX_CHARS, min = 1, max = MAX_CHARS, clamp)]
    max_chars: usize,
    /// The character to start at: the next_start_index of a result that was cut.
    #[arg(default = 0)]
    start_index: usize,
    /// What HTML is converted to. "markdown" also has the links, as absolute URLs.
    #[arg(default = Format::Text)]
    format: Format,
    ctx: &ToolContext,
    configured: Option<State<FetchUrl>>,
) -> Result<Fetched, ToolError> {
    let client = configured.as_ref().map_or(default_client(), |tool| &tool.0);
    let limit = Duration::from_secs_f64(timeout);
    let exchange = async {
        let head = client.open(Request::new(Method::Get, url)).await?;
        if !head.status().is_success() {
            return Ok(Answer::Failure(head));
        }
        Ok(Answer::Success(client.read(head).await?))
    };
    let response = match client.within(limit, exchange).await.map_err(reword)? {
        Answer::Success(response) => response,
        Answer::Failure(head) => {
            let response = client.read_briefly(head, ERROR_BODY_WAIT).await;
            return Err(http_error(response, ctx).await);
        }
    };
    let is_capped = response.is_truncated();
    let page = Page::read(response, Conversion::AllText(format), ctx).await;
    let mut page = page.map_err(reword)?;

    let piece = excerpt(&page.body, start_index, max_chars)?;
    if is_capped && piece.next_start_index.is_none() {
        let cap = client.max_response_bytes();
        let note = format!("The response goes on, but only its first {cap} bytes can be read");
        page.notes.push(note);
    }
    Ok(Fetched {
        url: page.url,
        status_code: page.status,
        content_type: page.content_type,
        content: piece.text.to_owned(),
        truncated: page.truncated || piece.next_start_index.is_some(),
        next_start_index: piece.next_start_index,
        notes: page.notes,
    })
}

enum Answer {
    Success(Response),
    /// With its body still to be read.
    Failure(reqwest::Response),
}

/// The status, with the start of the body, which is where an API says what was wrong.
async fn http_error(response: Response, ctx: &ToolContext) -> ToolError {
    let status = response.status();
    let error = ToolError::new(format!("HTTP error: {status}")).with("status_code", status);
    match Page::read(response, Conversion::Content(Format::Text), ctx).await {
        Ok(page) if !page.body.trim().is_empty() => {
            error.with("body", shorten(page.body.trim(), MAX_ERROR_BODY_CHARS))
        }
        _ => error,
    }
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
