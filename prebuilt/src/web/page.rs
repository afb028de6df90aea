//! A response as a model reads it.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::ToolError;
use url::Url;

use super::decode::is_html;
use super::error::FetchError;
use super::response::Response;
use crate::html::{self, Format};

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
    /// Decodes the body, and converts it to `format` if it is HTML.
    pub(super) async fn read(
        response: Response,
        format: Option<Format>,
    ) -> Result<Self, FetchError> {
        // A megabyte of HTML is too much work for a thread that other calls are waiting for.
        let work = tokio::task::spawn_blocking(move || Self::read_in_place(&response, format));
        match work.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(page) => page,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(shutdown)) => Err(FetchError::transport(shutdown)),
        }
    }

    fn read_in_place(response: &Response, format: Option<Format>) -> Result<Self, FetchError> {
        let decoded = response.decode()?;
        let mut page = Self {
            url: response.url().to_owned(),
            status: response.status(),
            content_type: response.content_type(),
            body: decoded.text,
            truncated: response.is_truncated(),
            notes: decoded.notes,
        };
        if let Some(format) = format.filter(|_| is_html(&page.content_type)) {
            let converted = html::convert(&page.body, format, Url::parse(&page.url).ok().as_ref());
            if converted.content.is_empty() && !page.body.trim().is_empty() {
                let note = "The page has no text of its own; it may need JavaScript";
                page.notes.push(note.to_owned());
            }
            page.body = converted.content;
            page.truncated |= converted.truncated;
        }
        Ok(page)
    }

    /// Like [`read`](Self::read), but an error still tells how the server took the request.
    pub(super) async fn read_or_report(
        response: Response,
        format: Option<Format>,
    ) -> Result<Self, ToolError> {
        let status = response.status();
        let page = Self::read(response, format).await;
        page.map_err(|error| ToolError::from(error).with("status", status))
    }
}
