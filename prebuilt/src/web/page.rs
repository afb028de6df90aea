//! A response as a model reads it.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolContext, ToolError};
use url::Url;

use super::client::GuardedClient;
use super::decode::is_html;
use super::error::FetchError;
use super::response::Response;
use crate::support::excerpt::{MAX_JSON_BYTES, fitting_in_json};
use crate::support::html::{self, Format, Scope, Settings};

/// A page that is nothing but tags would otherwise take forty times its size in memory.
const MIN_BYTES_PER_NODE: usize = 10;
/// When all text is kept, even a table of single digits must convert to its end.
const MIN_BYTES_PER_NODE_OF_ALL_TEXT: usize = 5;
const NODES_ALWAYS_ALLOWED: usize = 100_000;

/// What becomes of an HTML body.
#[derive(Clone, Copy)]
pub(super) enum Conversion {
    None,
    /// The page's content, as `html_to_markdown` writes it.
    Content(Format),
    /// All its text, with the title and the navigation.
    AllText(Format),
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page {
    /// The URL after any redirects.
    pub(super) url: String,
    pub(super) status: u16,
    pub(super) content_type: String,
    pub(super) body: String,
    /// Whether the end of the body is missing.
    pub(super) truncated: bool,
    /// What was replaced or left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) notes: Vec<String>,
}

impl Page {
    /// Decodes the body, and converts it if it is HTML.
    pub(super) async fn read(
        response: Response,
        conversion: Conversion,
        ctx: &ToolContext,
    ) -> Result<Self, FetchError> {
        let ctx = ctx.clone();
        // A megabyte of HTML is too much work for a thread that other calls are waiting for.
        let work =
            tokio::task::spawn_blocking(move || Self::read_in_place(&response, conversion, &ctx));
        match work.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(page) => page,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(shutdown)) => Err(FetchError::transport(shutdown)),
        }
    }

    fn read_in_place(
        response: &Response,
        conversion: Conversion,
        ctx: &ToolContext,
    ) -> Result<Self, FetchError> {
        let decoded = response.decode()?;
        let mut page = Self {
            url: response.url().to_owned(),
            status: response.status(),
            content_type: response.content_type(),
            body: decoded.text,
            truncated: response.is_truncated(),
            notes: decoded.notes,
        };
        let (format, scope, bytes_per_node) = match conversion {
            _ if !is_html(&page.content_type) => return Ok(page),
            Conversion::None => return Ok(page),
            Conversion::Content(format) => (format, Scope::Content, MIN_BYTES_PER_NODE),
            Conversion::AllText(format) => (format, Scope::AllText, MIN_BYTES_PER_NODE_OF_ALL_TEXT),
        };
        let url = Url::parse(&page.url).ok();
        let settings = Settings {
            format,
            scope,
            url: url.as_ref(),
            max_nodes: NODES_ALWAYS_ALLOWED.max(page.body.len() / bytes_per_node),
            is_cancelled: &|| ctx.is_cancelled(),
        };
        let converted = html::convert(&page.body, &settings);
        page.notes.extend(converted.notes());
        if converted.content.is_empty() && !page.body.trim().is_empty() {
            let note = "The page has no text of its own; it may need JavaScript";
            page.notes.push(note.to_owned());
        }
        page.truncated |= converted.truncated;
        page.body = converted.content;
        Ok(page)
    }

    /// Like [`read`](Self::read), as a tool's whole result. An error still tells how the server
    /// took the request.
    pub(super) async fn read_as_result(
        response: Response,
        conversion: Conversion,
        client: &GuardedClient,
        ctx: &ToolContext,
    ) -> Result<Self, ToolError> {
        let status = response.status();
        let page = Self::read(response, conversion, ctx).await;
        let mut page = page.map_err(|error| ToolError::from(error).with("status", status))?;
        // An operator who asks for larger bodies has to raise the registry's limit to match.
        if client.max_response_bytes() <= MAX_JSON_BYTES {
            let kept = fitting_in_json(&page.body).len();
            page.truncated |= kept < page.body.len();
            page.body.truncate(kept);
        }
        Ok(page)
    }
}
