//! Calls a JSON API under one deadline, and turns its failures into messages.

use std::path::Path;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName};
use serde_json::Value;
use tokio::time::{Instant, timeout};
use toolwright::ToolError;
use url::Url;

use super::retry::{self, Retry};
use super::transport::{Cause, Diagnosis, Failure, Query, Reply, Transport, json_or_string};
use super::{extra_roots, sensitive_header, variable};
use crate::OptionsError;
use crate::support::wording::shorten;

const MAX_DETAIL_CHARS: usize = 500;

/// The retry policy and the size limit for one kind of service.
pub(crate) struct RequestPolicy {
    pub(crate) max_reply_bytes: usize,
    pub(crate) retry: Retry,
}

/// What sets one service's errors apart from another's.
pub(crate) struct Api {
    pub(crate) name: &'static str,
    /// What the operator is to check when the credentials are refused.
    pub(crate) credentials: &'static str,
    pub(crate) diagnose: fn(&Reply) -> Diagnosis,
    pub(crate) terms: RequestPolicy,
}

pub(crate) struct Service {
    api: &'static Api,
    timeout: Duration,
    transport: Transport,
}

impl Service {
    pub(crate) fn new(
        api: &'static Api,
        timeout_ms: u64,
        ca_file: Option<&Path>,
    ) -> Result<Self, OptionsError> {
        OptionsError::check_positive("timeout_ms", timeout_ms)?;
        let roots = extra_roots(ca_file)?;
        Ok(Self {
            api,
            timeout: Duration::from_millis(timeout_ms),
            transport: Transport::new(roots, api.terms.max_reply_bytes, api.diagnose),
        })
    }

    /// The object in a successful reply, redacted. The deadline covers making the query too, which
    /// can mean fetching a token.
    pub(crate) async fn ask(
        &self,
        query: impl Future<Output = Result<Query, ToolError>>,
    ) -> Result<Value, ToolError> {
        let start = Instant::now();
        let query = timeout(self.timeout, query).await;
        let query = query.map_err(|_| self.explain(&Failure::TimedOut))??;
        let text = self.send(&query, start).await;
        let text = text.map_err(|failure| self.explain(&failure))?;
        self.expect_object(query.secrets().redact_json(json_or_string(&text)))
    }

    /// The body of a successful reply, not redacted. The deadline counts from `start`.
    pub(crate) async fn send(&self, query: &Query, start: Instant) -> Result<String, Failure> {
        let time_left = || self.timeout.saturating_sub(start.elapsed());
        let retry = &self.api.terms.retry;
        let attempts = retry.run(time_left, || self.transport.send(query));
        let outcome = timeout(time_left(), attempts).await;
        outcome.unwrap_or(Err(Failure::TimedOut))
    }

    /// `body` is quoted in the error, so it must be redacted.
    pub(crate) fn expect_object(&self, body: Value) -> Result<Value, ToolError> {
        if body.is_object() {
            return Ok(body);
        }
        let error = self.unexpected("not a JSON object");
        Err(with_detail(error, body.as_str()))
    }

    pub(crate) fn unexpected(&self, what: &str) -> ToolError {
        self.failed(&format!("unexpected reply: {what}"))
    }

    pub(crate) fn explain(&self, failure: &Failure) -> ToolError {
        match failure {
            Failure::Unreachable(cause) | Failure::Dropped(cause) | Failure::Unusable(cause) => {
                self.failed(cause)
            }
            Failure::TimedOut => {
                let limit = self.timeout.as_millis();
                format!("{} timed out after {limit} ms", self.api.name).into()
            }
            Failure::Refused(reply, diagnosis) => self.refusal(reply, diagnosis),
        }
    }

    fn failed(&self, cause: &str) -> ToolError {
        ToolError::new(format!("{} failed: {cause}", self.api.name))
    }

    fn refusal(&self, reply: &Reply, diagnosis: &Diagnosis) -> ToolError {
        let Api {
            name, credentials, ..
        } = self.api;
        let is_temporary = retry::is_temporary(reply, diagnosis);
        let hint = match diagnosis.cause {
            Cause::BadCredentials => {
                &format!("The credentials were refused. The operator must check {credentials}.")
            }
            Cause::QuotaSpent => "The quota is spent, so trying again will not help.",
            Cause::BadRequest(hint) => hint,
            Cause::BadModelOutput => "The server could not parse what the model wrote.",
            Cause::Unknown if is_temporary => "Try again later.",
            Cause::Unknown if (300..400).contains(&reply.status) => {
                "Redirects are not followed. The operator must check `base_url`."
            }
            Cause::Unknown => "The same call will fail again.",
        };
        let message = format!("{name} failed with status {}", reply.status);
        let error = ToolError::new(message)
            .with_hint(hint)
            .with("status", reply.status);
        let error = with_detail(error, diagnosis.detail.as_deref().or(reply.body.as_str()));
        match retry::requested_wait(reply, diagnosis) {
            Some(wait) if is_temporary => {
                error.with("retry_after_seconds", wait.as_secs_f64().ceil() as u64)
            }
            _ => error,
        }
    }
}

fn with_detail(error: ToolError, detail: Option<&str>) -> ToolError {
    match detail.map(str::trim) {
        None | Some("") => error,
        Some(detail) => error.with("detail", shorten(detail, MAX_DETAIL_CHARS)),
    }
}

/// An origin, with any path that a gateway puts before the API's own.
#[derive(Clone)]
pub(crate) struct BaseUrl(Url);

impl BaseUrl {
    pub(crate) fn parse(text: &str) -> Result<Self, OptionsError> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.username(), url.password(), url.query()) == ("", None, None)
        };
        // It is not quoted, since a malformed one may well hold a key.
        let reason = "must be an http or https URL with no user name, password or query";
        let url = Url::parse(text).ok().filter(is_plain);
        Ok(Self(url.ok_or(OptionsError::new("base_url", reason))?))
    }

    /// The operator's option, else the variable that Google's SDKs read, else the service's own.
    pub(crate) fn choose(
        option: Option<&Self>,
        name: &str,
        default: &str,
    ) -> Result<Self, ToolError> {
        if let Some(url) = option {
            return Ok(url.clone());
        }
        Self::parse(variable(name).as_deref().unwrap_or(default))
            .map_err(|_| format!("{name} is not a plain http or https URL").into())
    }

    /// Drops the last segment of the path if it is one of `segments`.
    pub(crate) fn without_last(&self, segments: &[&str]) -> Self {
        let mut url = self.0.clone();
        if let Some((start, last)) = self.0.path().trim_end_matches('/').rsplit_once('/')
            && segments.contains(&last)
        {
            url.set_path(start);
        }
        Self(url)
    }

    /// Each segment is escaped, so none can lead to another path.
    pub(crate) fn join<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

/// The header that carries a key.
pub(crate) fn key_header(
    option: &'static str,
    name: &'static str,
    scheme: &str,
    key: &str,
) -> Result<HeaderMap, OptionsError> {
    let invalid = || OptionsError::new(option, "is empty or has a control character");
    if key.is_empty() {
        return Err(invalid());
    }
    let value = sensitive_header(&format!("{scheme}{key}")).ok_or_else(invalid)?;
    Ok(HeaderMap::from_iter([(
        HeaderName::from_static(name),
        value,
    )]))
}
