//! What a caller asks for.

use std::fmt;

use reqwest::header::{HeaderMap, HeaderName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::error::{FetchError, FetchErrorKind, quote};
use crate::support::http::sensitive_header;

const MAX_URL_BYTES: usize = 32 * 1024;
const MAX_HEADERS: usize = 100;

/// These frame the request or choose its encoding, which is the client's job, or would have a
/// server take it for another host or method than the one that was checked.
const RESERVED_HEADERS: [&str; 9] = [
    "accept-encoding",
    "connection",
    "content-length",
    "host",
    "transfer-encoding",
    "upgrade",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

/// An HTTP method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
// Doc comments on the variants would be repeated to a model.
#[allow(missing_docs)]
pub enum Method {
    #[default]
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    pub(super) fn to_reqwest(self) -> reqwest::Method {
        match self {
            Self::Get => reqwest::Method::GET,
            Self::Post => reqwest::Method::POST,
            Self::Put => reqwest::Method::PUT,
            Self::Patch => reqwest::Method::PATCH,
            Self::Delete => reqwest::Method::DELETE,
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_reqwest().fmt(f)
    }
}

/// A request for [`GuardedClient::send`](super::GuardedClient::send).
#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    pub(super) url: String,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: Option<Vec<u8>>,
}

impl Request {
    /// A request with no headers and no body. The URL is checked when it is sent.
    pub fn new(method: Method, url: impl Into<String>) -> Self {
        Self {
            method,
            url: url.into(),
            headers: Vec::new(),
            body: None,
        }
    }

    /// Adds a header. One that the client sets itself, such as `host` or `content-length`, is
    /// left out.
    ///
    /// Only `authorization`, `proxy-authorization` and `cookie` are dropped at a redirect to another
    /// origin, so give any other secret to
    /// [`ClientOptions::default_header`](super::ClientOptions::default_header).
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body. A GET sends none.
    #[must_use]
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = Some(body.into());
        self
    }

    pub(super) fn header_map(&self) -> Result<HeaderMap, FetchError> {
        if self.headers.len() > MAX_HEADERS {
            return Err(invalid(format!("More than {MAX_HEADERS} headers")));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in self.headers.iter().filter(|(name, _)| !is_reserved(name)) {
            let invalid_value =
                |part| invalid(format!("Header {} has an invalid {part}", quote(name)));
            headers.append(
                HeaderName::try_from(name).map_err(|_| invalid_value("name"))?,
                sensitive_header(value.trim_matches([' ', '\t']))
                    .ok_or_else(|| invalid_value("value"))?,
            );
        }
        Ok(headers)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("method", &self.method)
            .field("url", &self.url)
            .finish_non_exhaustive()
    }
}

pub(super) fn is_reserved(header: &str) -> bool {
    RESERVED_HEADERS
        .iter()
        .any(|reserved| header.eq_ignore_ascii_case(reserved))
}

pub(super) fn parse_url(text: &str, base: Option<&Url>) -> Result<Url, FetchError> {
    let too_long = || invalid(format!("URL is longer than {MAX_URL_BYTES} bytes"));
    if text.len() > MAX_URL_BYTES {
        return Err(too_long());
    }
    let url = Url::options().base_url(base).parse(text).map_err(|error| {
        let kind = match error {
            url::ParseError::RelativeUrlWithoutBase => FetchErrorKind::Scheme,
            _ => FetchErrorKind::InvalidRequest,
        };
        FetchError::new(kind, format!("Invalid URL {}: {error}", quote(text)))
            .with_hint("Give an absolute URL, like https://example.com/page.")
    })?;
    // Percent-encoding can triple it.
    if url.as_str().len() > MAX_URL_BYTES {
        return Err(too_long());
    }
    Ok(url)
}

fn invalid(message: String) -> FetchError {
    FetchError::new(FetchErrorKind::InvalidRequest, message)
}
