//! Asks a JSON API, and asks again while that can help.

use std::path::Path;
use std::time::{Duration, SystemTime};

use reqwest::header::{self, HeaderMap, HeaderName};
use serde_json::Value;
use tokio::time::Instant;
use toolwright::ToolError;
use url::{Host, Url};

use crate::OptionsError;
use crate::http::{self, Pool, Redactor, sensitive_header, variable};
use crate::wording::{failure, shorten};

const MAX_DETAIL_CHARS: usize = 500;

/// How much is asked of a kind of service, and how much is taken from it.
pub(crate) struct Terms {
    pub(crate) max_reply_bytes: usize,
    pub(crate) max_attempts: u32,
    /// Doubled for each further attempt, unless the service names a wait.
    pub(crate) first_backoff: Duration,
    /// Whether a success is left unredacted, for a caller who must send it back as it came.
    pub(crate) is_verbatim: bool,
}

/// What sets one service's errors apart from another's.
pub(crate) struct Api {
    pub(crate) name: &'static str,
    /// What the operator is to check when the credentials are refused.
    pub(crate) credentials: &'static str,
    pub(crate) diagnose: fn(&Reply) -> Diagnosis,
    pub(crate) terms: Terms,
}

/// A reply. Unless it is a verbatim success, every secret of its request is redacted.
pub(crate) struct Reply {
    pub(crate) status: u16,
    headers: HeaderMap,
    /// A body that is not JSON is held as a string.
    pub(crate) body: Value,
    /// The text of `body`, if it is a verbatim success.
    pub(crate) verbatim: Option<String>,
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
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

pub(crate) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// What a service's error reply says.
pub(crate) struct Diagnosis {
    pub(crate) detail: Option<String>,
    pub(crate) bad_credentials: bool,
    pub(crate) quota_spent: bool,
    /// How long it asks the caller to wait.
    pub(crate) wait: Option<Duration>,
}

/// A request: a POST if it has a body, else a GET.
pub(crate) struct Query {
    pub(crate) url: Url,
    pub(crate) credentials: HeaderMap,
    pub(crate) body: Option<Value>,
}

pub(crate) struct Service {
    api: &'static Api,
    timeout: Duration,
    proxied: Pool,
    direct: Pool,
}

impl Service {
    pub(crate) fn new(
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

    /// A successful reply, whose body is an object. The deadline covers making the query too, which can
    /// mean fetching a token.
    pub(crate) async fn ask(
        &self,
        query: impl Future<Output = Result<Query, ToolError>>,
    ) -> Result<Reply, ToolError> {
        let start = Instant::now();
        let work = async { self.ask_with_retries(&query.await?, start).await };
        let outcome = tokio::time::timeout(self.timeout, work).await;
        outcome.unwrap_or_else(|_| {
            let (name, limit) = (self.api.name, self.timeout.as_millis());
            Err(format!("{name} timed out after {limit} ms").into())
        })
    }

    pub(crate) fn unexpected(&self, what: &str) -> ToolError {
        self.failed(&format!("unexpected reply: {what}"))
    }

    fn failed(&self, cause: &str) -> ToolError {
        ToolError::new(format!("{} failed: {cause}", self.api.name))
    }

    async fn ask_with_retries(&self, query: &Query, start: Instant) -> Result<Reply, ToolError> {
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
                    Value::Object(_) => Ok(reply),
                    other => Err(with_detail(
                        self.unexpected("not a JSON object"),
                        other.as_str(),
                    )),
                };
            }
            let mut diagnosis = (self.api.diagnose)(&reply);
            diagnosis.wait = diagnosis.wait.max(reply.retry_after());
            let backoff = self.api.terms.first_backoff * (1 << attempts);
            let wait = diagnosis.wait.unwrap_or(backoff);
            attempts += 1;
            if !matches!(reply.status, 408 | 429 | 500..600)
                || diagnosis.quota_spent
                || attempts == self.api.terms.max_attempts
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
        let max_bytes = self.api.terms.max_reply_bytes;
        let bytes = match http::read_body(&mut response, max_bytes).await {
            Ok(body) if !body.truncated => body.bytes,
            // The status says enough.
            _ if !status.is_success() => Vec::new(),
            Ok(_) => return Err(format!("the reply is over {max_bytes} bytes")),
            Err(cause) => return Err(cause),
        };
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{FEFF}');
        let body = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        let is_success = status.is_success() && body.is_object() && body["error"].is_null();
        let is_verbatim = is_success && self.api.terms.is_verbatim;
        Ok(Reply {
            status: status.as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body: if is_verbatim {
                body
            } else {
                redact(body, secrets)
            },
            verbatim: is_verbatim.then(|| text.to_owned()),
        })
    }

    fn refusal(&self, reply: &Reply, diagnosis: Diagnosis) -> ToolError {
        let Api {
            name, credentials, ..
        } = self.api;
        let message = format!("{name} failed with status {}", reply.status);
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
    let value = sensitive_header(&format!("{scheme}{key}"));
    let value = value
        .filter(|_| !key.is_empty())
        .ok_or_else(|| OptionsError::new(option, "is empty or has a control character"))?;
    Ok(HeaderMap::from_iter([(
        HeaderName::from_static(name),
        value,
    )]))
}
