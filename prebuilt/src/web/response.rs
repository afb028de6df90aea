//! What a server answered.

use std::fmt;
use std::sync::Arc;

use reqwest::header::HeaderMap;

use super::decode::{self, Decoded};
use super::error::{FetchError, FetchErrorKind, quote};
use crate::support::http::{Body, Redactor};

/// The last response of a request, whatever its status.
///
/// If the server echoes one of the operator's headers, all but [`bytes`](Self::bytes) show
/// `[redacted]` in its place.
pub struct Response {
    url: String,
    status: u16,
    headers: HeaderMap,
    body: Body,
    secrets: Arc<Redactor>,
}

impl Response {
    pub(super) fn new(head: &reqwest::Response, body: Body, secrets: Arc<Redactor>) -> Self {
        Self {
            url: secrets.redact(head.url().as_str()),
            status: head.status().as_u16(),
            headers: head.headers().clone(),
            body,
            secrets,
        }
    }

    /// The URL after all redirects.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The first value of a header, whose name is compared without case.
    pub fn header(&self, name: &str) -> Option<String> {
        let value = String::from_utf8_lossy(self.headers.get(name)?.as_bytes());
        Some(self.secrets.redact(value))
    }

    /// The body after decompression, up to the cap.
    pub fn bytes(&self) -> &[u8] {
        &self.body.bytes
    }

    /// Whether the body went on beyond the cap.
    pub fn is_truncated(&self) -> bool {
        self.body.truncated
    }

    /// The body, decoded by its byte order mark, the header's charset or its `<meta>` charset,
    /// else as UTF-8, else in the encoding that it looks to be in.
    ///
    /// # Errors
    /// If it is binary, or compressed in a way that was not asked for.
    pub fn text(&self) -> Result<String, FetchError> {
        Ok(self.decode()?.text)
    }

    pub(super) fn content_type(&self) -> String {
        self.header("content-type").unwrap_or_default()
    }

    pub(super) fn decode(&self) -> Result<Decoded, FetchError> {
        // Decompression removes the header, so one that is left names something else.
        if let Some(coding) = self.header("content-encoding")
            && is_compression(&coding)
            && !self.body.bytes.is_empty()
        {
            let message = format!("Response has the unsupported encoding {}", quote(&coding));
            return Err(FetchError::new(FetchErrorKind::NotText, message));
        }
        let mut decoded = decode::text(&self.body, &self.content_type())?;
        if self.secrets.finds(&decoded.text) {
            decoded.text = self.secrets.redact(decoded.text);
            let note = "The server echoed a secret header, which is shown as [redacted]";
            decoded.notes.push(note.to_owned());
        }
        if self.body.truncated {
            self.secrets.trim_cut(&mut decoded.text);
        }
        Ok(decoded)
    }
}

/// Some servers put `none` or a charset in `content-encoding`, and mean nothing by it.
fn is_compression(coding: &str) -> bool {
    let coding = coding.to_ascii_lowercase();
    ["br", "compress", "deflate", "gzip", "zstd"]
        .iter()
        .any(|known| coding.contains(known))
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response")
            .field("url", &self.url)
            .field("status", &self.status)
            .finish_non_exhaustive()
    }
}
