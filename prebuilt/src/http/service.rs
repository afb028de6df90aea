//! Asks a search service, and asks again while that can help.

use std::path::Path;
use std::time::{Duration, SystemTime};

use reqwest::header::{self, HeaderMap, HeaderName};
use serde_json::Value;
use tokio::time::Instant;
use toolwright::ToolError;
use url::{Host, Url};

use crate::OptionsError;
use crate::http::{self, Pool, Redactor, sensitive_header};
use crate::wording::{failure, shorten};

const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_ATTEMPTS: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_DETAIL_CHARS: usize = 500;

/// What sets one service's errors apart from another's.
pub(super) struct Api {
    pub(super) name: &'static str,
    /// What the operator is to check when the credentials are refused.
    pub(super) credentials: &'static str,
    pub(super) diagnose: fn(&Reply) -> Diagnosis,
}

/// A reply, with every secret of its request redacted.
pub(super) struct Reply {
    pub(super) status: u16,
    headers: HeaderMap,
    /// A body that is not JSON is held as a string.
    pub(super) body: Value,
}

impl Reply {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?;
        seconds(value).or_else(|| {
            let date = httpdate::parse_http_date(value).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        })
    }
}

pub(super) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// What a service's error reply says.
pub(super) struct Diagnosis {
    pub(super) detail: Option<String>,
    pub(super) bad_credentials: bool,
    pub(super) quota_spent: bool,
    /// How long it asks the caller to wait.
    pub(super) wait: Option<Duration>,
}

/// A request: a POST if it has a body, else a GET.
pub(super) struct Query {
    pub(super) url: Url,
    pub(super) credentials: HeaderMap,
    pub(super) body: Option<Value>,
}

pub(super) struct Service {
    api: &'static Api,
    timeout: Duration,
    proxied: Pool,
    direct: Pool,
}

impl Service {
    pub(super) fn new(
        api: &'static Api,
        timeout_ms: u64,
        ca_file: Option<&Path>,
    ) -> Result<Self, OptionsError> {
        OptionsError::check_positive("timeout_ms", timeout_ms)?;
        let roots = http::extra_roots(ca_file)?;
        Ok(Self {
            api,
            timeout: Duration::from_millis(timeout_ms),
            proxied: Pool::new(roots.clone(), |builder| builder),
            direct: Pool::new(roots, reqwest::ClientBuilder::no_proxy),
        })
    }

    /// The JSON object of a successful reply. The deadline covers making the query too, which can
    /// mean fetching a token.
    pub(super) async fn ask(
        &self,
        query: impl Future<Output = Result<Query, ToolError>>,
    ) -> Result<Value, ToolError> {
        let start = Instant::now();
        let work = async { self.ask_with_retries(&query.await?, start).await };
        let outcome = tokio::time::timeout(self.timeout, work).await;
        outcome.unwrap_or_else(|_| {
            let (name, limit) = (self.api.name, self.timeout.as_millis());
            Err(format!("{name} search timed out after {limit} ms").into())
        })
    }

    pub(super) fn unexpected(&self, what: &str) -> ToolError {
        self.failed(&format!("unexpected reply: {what}"))
    }

    fn failed(&self, cause: &str) -> ToolError {
        ToolError::new(format!("{} search failed: {cause}", self.api.name))
    }

    async fn ask_with_retries(&self, query: &Query, start: Instant) -> Result<Value, ToolError> {
        let mut secrets = Redactor::default();
        for value in query.credentials.values().filter(|v| v.is_sensitive()) {
            secrets.add(&String::from_utf8_lossy(value.as_bytes()));
        }
        let mut attempts = 0;
        loop {
            let reply = self.send(query, &secrets).await;
            let reply = reply.map_err(|cause| self.failed(&secrets.redact(cause)))?;
            if (200..300).contains(&reply.status) {
                return match reply.body {
                    Value::Object(_) => Ok(reply.body),
                    other => Err(with_detail(
                        self.unexpected("not a JSON object"),
                        other.as_str(),
                    )),
                };
            }
            let mut diagnosis = (self.api.diagnose)(&reply);
            diagnosis.wait = diagnosis.wait.max(reply.retry_after());
            let wait = diagnosis.wait.unwrap_or(FIRST_BACKOFF * (1 << attempts));
            attempts += 1;
            if !matches!(reply.status, 408 | 429 | 500..600)
                || diagnosis.quota_spent
                || attempts == MAX_ATTEMPTS
                || wait >= self.timeout.saturating_sub(start.elapsed())
            {
                return Err(self.refusal(&reply, diagnosis));
            }
            tokio::time::sleep(wait).await;
        }
    }

    async fn send(&self, query: &Query, secrets: &Redactor) -> Result<Reply, String> {
        let pool = match is_loopback(&query.url) {
            true => &self.direct,
            false => &self.proxied,
        };
        let (client, url) = (pool.client().await?, query.url.clone());
        let request = match &query.body {
            Some(body) => (client.post(url).body(body.to_string()))
                .header(header::CONTENT_TYPE, "application/json"),
            None => client.get(url),
        };
        let request = request
            .header(header::ACCEPT, "application/json")
            .header(header::USER_AGENT, http::USER_AGENT)
            .headers(query.credentials.clone());
        let mut response = (request.send().await).map_err(|error| http::root_cause(&error))?;
        let status = response.status();
        let bytes = match http::read_body(&mut response, MAX_REPLY_BYTES).await {
            Ok(body) if !body.truncated => body.bytes,
            // The status says enough.
            _ if !status.is_success() => Vec::new(),
            Ok(_) => return Err(format!("the reply is over {MAX_REPLY_BYTES} bytes")),
            Err(cause) => return Err(cause),
        };
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{FEFF}');
        let body = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        Ok(Reply {
            status: status.as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body: redact(body, secrets),
        })
    }

    fn refusal(&self, reply: &Reply, diagnosis: Diagnosis) -> ToolError {
        let Api {
            name, credentials, ..
        } = self.api;
        let message = format!("{name} search failed with status {}", reply.status);
        let hint = match reply.status {
            _ if diagnosis.bad_credentials => {
                &format!("The credentials were refused. The operator must check {credentials}.")
            }
            _ if diagnosis.quota_spent => "The quota is spent, so trying again will not help.",
            300..400 => "Redirects are not followed. The operator must check `base_url`.",
            408 | 429 | 500..600 => "Try again later.",
            _ => "The same call will fail again.",
        };
        let error = failure(message, hint).with("status", reply.status);
        let error = with_detail(error, diagnosis.detail.as_deref().or(reply.body.as_str()));
        match diagnosis
            .wait
            .filter(|_| reply.status == 429 || reply.status >= 500)
        {
            Some(wait) if !diagnosis.quota_spent => {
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

/// The parser's limit on nesting bounds the recursion.
fn redact(value: Value, secrets: &Redactor) -> Value {
    match value {
        Value::String(text) => secrets.redact(text).into(),
        Value::Array(items) => items.into_iter().map(|v| redact(v, secrets)).collect(),
        Value::Object(keys) => keys
            .into_iter()
            .map(|(key, value)| (secrets.redact(key), redact(value, secrets)))
            .collect(),
        other => other,
    }
}

/// A proxy cannot reach this machine's loopback, and should not see what is meant for it.
fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// An origin, with any path that a gateway puts before the API's own.
#[derive(Clone)]
pub(super) struct BaseUrl(Url);

impl BaseUrl {
    pub(super) fn parse(text: &str) -> Result<Self, OptionsError> {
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
    pub(super) fn choose(
        option: Option<&Self>,
        variable: &str,
        default: &str,
    ) -> Result<Self, ToolError> {
        if let Some(url) = option {
            return Ok(url.clone());
        }
        Self::parse(super::variable(variable).as_deref().unwrap_or(default))
            .map_err(|_| format!("{variable} is not a plain http or https URL").into())
    }

    /// Each segment is escaped, so none can lead to another path.
    pub(super) fn join<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

/// The header that carries a key.
pub(super) fn key_header(
    option: &'static str,
    name: &'static str,
    scheme: &str,
    key: &str,
) -> Result<HeaderMap, OptionsError> {
    let value = sensitive_header(&format!("{scheme}{key}"));
    let value = value
        .filter(|_| !key.is_empty())
        .ok_or_else(|| OptionsError::new(option, "is empty or has a control character"))?;
    Ok(HeaderMap::from_iter([(
        HeaderName::from_static(name),
        value,
    )]))
}
