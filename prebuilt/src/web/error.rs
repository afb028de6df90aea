//! Why a request gave no response.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use toolwright::ToolError;

use crate::support::http::{self, Redactor};
use crate::support::wording::shorten;

/// The longest host name that DNS can carry. Longer text from a model or a server is cut.
const MAX_QUOTED_CHARS: usize = 253;

/// A request that was refused or failed. A 4xx or 5xx status is a [`Response`](super::Response).
///
/// Its message is written for a model, and holds none of the operator's headers.
#[derive(Clone, Debug)]
pub struct FetchError {
    kind: FetchErrorKind,
    message: String,
    hint: Option<String>,
}

/// What kind of failure a [`FetchError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FetchErrorKind {
    /// The URL or a header is malformed. Nothing was sent.
    InvalidRequest,
    /// The URL's scheme is neither `http` nor `https`.
    Scheme,
    /// The host is not among the allowed hosts.
    HostNotAllowed,
    /// The host has an address that is neither public nor exempt.
    Blocked,
    /// The host has no address.
    Unresolved,
    /// There were too many redirects, or one that cannot be followed.
    Redirect,
    /// The deadline passed. The server may have acted on the request.
    Timeout,
    /// The connection failed, or the response was malformed or incomplete.
    Transport,
    /// The body cannot be read as text.
    NotText,
}

impl FetchError {
    /// What kind of failure this is.
    pub fn kind(&self) -> FetchErrorKind {
        self.kind
    }

    pub(super) fn new(kind: FetchErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
        }
    }

    pub(super) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(super) fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = message.into();
        self
    }

    pub(super) fn redacted(mut self, secrets: &Redactor) -> Self {
        self.message = secrets.redact(self.message);
        self
    }

    pub(super) fn scheme(scheme: &str) -> Self {
        let message = format!("URL scheme {} is not allowed", quote(scheme));
        Self::new(FetchErrorKind::Scheme, message).with_hint("Start it with https:// or http://.")
    }

    pub(super) fn host_not_allowed(host: &str, allowed: &str) -> Self {
        let message = format!("Host {} is not in this tool's allowed hosts", quote(host));
        Self::new(FetchErrorKind::HostNotAllowed, message).with_hint(format!("Allowed: {allowed}."))
    }

    pub(super) fn blocked(host: &str) -> Self {
        let message = format!("Host {} is blocked (SSRF guard)", quote(host));
        Self::new(FetchErrorKind::Blocked, message)
            .with_hint("Private and local hosts cannot be reached unless the operator allows them.")
    }

    pub(super) fn unresolved(host: &str) -> Self {
        let message = format!("Host {} could not be resolved", quote(host));
        Self::new(FetchErrorKind::Unresolved, message)
    }

    pub(super) fn timeout(limit: Duration) -> Self {
        let message = format!("Request timed out after {} ms", limit.as_millis());
        Self::new(FetchErrorKind::Timeout, message)
    }

    pub(super) fn transport(cause: impl fmt::Display) -> Self {
        Self::new(
            FetchErrorKind::Transport,
            format!("Request failed: {cause}"),
        )
    }

    /// The guard's refusal, if that is what stopped the connector.
    pub(super) fn from_client(error: &reqwest::Error) -> Self {
        http::causes(error)
            .find_map(|cause| cause.downcast_ref::<Self>().cloned())
            .unwrap_or_else(|| Self::transport(http::root_cause(error)))
    }
}

pub(super) fn quote(text: &str) -> String {
    format!("{:?}", shorten(text, MAX_QUOTED_CHARS))
}

impl fmt::Display for FetchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for FetchError {}

impl From<FetchError> for ToolError {
    fn from(error: FetchError) -> Self {
        match &error.hint {
            Some(hint) => Self::new(&error).with_hint(hint),
            None => Self::new(&error),
        }
        .with_source(error)
    }
}
