//! A response as a model reads it.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::ToolError;
use url::Url;

use super::decode::is_html;
use super::error::FetchError;
use super::response::Response;
use crate::support::html::{self, Format};

/// A page that is nothing but tags would otherwise take forty times its size in memory.
const MIN_BYTES_PER_NODE: usize = 10;
const NODES_ALWAYS_ALLOWED: usize = 100_000;

/// What becomes of an HTML body.
#[derive(Clone, Copy)]
pub(super) enum Conversion {
    None,
    /// The page's content, as `html_to_markdown` writes it.
    To(Format),
    /// All its words, on one line.
    Words,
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
    /// What was guessed, replaced or left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) notes: Vec<String>,
}

impl Page {
    /// Decodes the body, and converts it if it is HTML.
    pub(super) async fn read(
        response: Response,
        conversion: Conversion,
    ) -> Result<Self, FetchError> {
        // A megabyte of HTML is too much work for a thread that other calls are waiting for.
        let work = tokio::task::spawn_blocking(move || Self::read_in_place(&response, conversion));
        match work.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(page) => page,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(shutdown)) => Err(FetchError::transport(shutdown)),
        }
    }

    fn read_in_place(response: &Response, conversion: Conversion) -> Result<Self, FetchError> {
        let decoded = response.decode()?;
        let mut page = Self {
            url: response.url().to_owned(),
            status: response.status(),
            content_type: response.content_type(),
            body: decoded.text,
            truncated: response.is_truncated(),
            notes: decoded.notes,
        };
        let converted = match conversion {
            _ if !is_html(&page.content_type) => return Ok(page),
            Conversion::None => return Ok(page),
            Conversion::Words => html::words(&page.body),
            Conversion::To(format) => {
                let base = Url::parse(&page.url).ok();
                let max_nodes = NODES_ALWAYS_ALLOWED.max(page.body.len() / MIN_BYTES_PER_NODE);
                let converted = html::convert_within(&page.body, format, base.as_ref(), max_nodes);
                page.truncated |= converted.truncated;
                converted.content
            }
        };
        if converted.is_empty() && !page.body.trim().is_empty() {
            let note = "The page has no text of its own; it may need JavaScript";
            page.notes.push(note.to_owned());
        }
        page.body = converted;
        Ok(page)
    }

    /// Like [`read`](Self::read), but an error still tells how the server took the request.
    pub(super) async fn read_or_report(
        response: Response,
        conversion: Conversion,
    ) -> Result<Self, ToolError> {
        let status = response.status();
        let page = Self::read(response, conversion).await;
        page.map_err(|error| ToolError::from(error).with("status", status))
    }
}
