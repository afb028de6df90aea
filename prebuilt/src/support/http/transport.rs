//! One attempt at a request to a JSON API, and the ways in which it fails.

use std::error::Error;
use std::io;
use std::time::Duration;

use reqwest::Certificate;
use reqwest::header::{self, HeaderMap};
use serde::Deserialize;
use serde_json::Value;
use url::{Host, Url};

use super::retry::is_temporary_status;
use super::{Body, Pool, Redactor, USER_AGENT, causes, root_cause};

/// A request: a POST if it has a body, else a GET.
pub(crate) struct Query {
    pub(crate) url: Url,
    pub(crate) credentials: HeaderMap,
    pub(crate) body: Option<Value>,
}

impl Query {
    pub(crate) fn secrets(&self) -> Redactor {
        let mut secrets = Redactor::default();
        for value in self.credentials.values().filter(|v| v.is_sensitive()) {
            secrets.add(&String::from_utf8_lossy(value.as_bytes()));
        }
        secrets
    }
}

/// Why a request has no answer. Its texts hold none of the request's secrets.
pub(crate) enum Failure {
    /// No connection was made.
    Unreachable(String),
    /// The connection or the body ended early.
    Dropped(String),
    /// It would fail the same way again, as a reply that is too large or is not HTTP does.
    Unusable(String),
    TimedOut,
    Refused(Box<Reply>, Diagnosis),
}

/// A server's error reply.
pub(crate) struct Reply {
    pub(crate) status: u16,
    headers: HeaderMap,
    /// A body that is not JSON is held as a string.
    pub(crate) body: Value,
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// What an error reply says, as read by code that knows the service.
pub(crate) struct Diagnosis {
    pub(crate) detail: Option<String>,
    pub(crate) cause: Cause,
    /// How long the service asks the caller to wait, apart from `Retry-After`.
    pub(crate) wait: Option<Duration>,
}

/// Only a failure with an unknown cause is worth retrying, whatever the status is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Unknown,
    BadCredentials,
    QuotaSpent,
    /// The request must be changed, as this hint says.
    BadRequest(&'static str),
    /// The server could not parse what its own model wrote.
    BadModelOutput,
}

pub(crate) struct Transport {
    proxied: Pool,
    direct: Pool,
    max_reply_bytes: usize,
    diagnose: fn(&Reply) -> Diagnosis,
}

impl Transport {
    pub(crate) fn new(
        extra_roots: Vec<Certificate>,
        max_reply_bytes: usize,
        diagnose: fn(&Reply) -> Diagnosis,
    ) -> Self {
        Self {
            proxied: Pool::new(extra_roots.clone(), |builder| builder),
            direct: Pool::new(extra_roots, reqwest::ClientBuilder::no_proxy),
            max_reply_bytes,
            diagnose,
        }
    }

    /// The body of a successful reply, not redacted.
    pub(crate) async fn send(&self, query: &Query) -> Result<String, Failure> {
        let mut response = self.start(query).await?;
        let mut status = response.status().as_u16();
        let is_success = response.status().is_success();
        let max_bytes = self.max_reply_bytes;
        let mut body = Body::default();
        let bytes = match body.read(&mut response, max_bytes).await {
            Ok(()) if !body.truncated => body.bytes,
            // The status says enough.
            _ if !is_success => Vec::new(),
            Ok(()) => {
                let cause = format!("the reply is over {max_bytes} bytes");
                return Err(Failure::Unusable(cause));
            }
            Err(cause) => return Err(Failure::Dropped(query.secrets().redact(cause))),
        };
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{FEFF}');
        if is_success {
            match status_in_body(text)? {
                Some(late) if is_temporary_status(late) => status = late,
                _ => return Ok(text.to_owned()),
            }
        }
        let reply = Reply {
            status,
            headers: std::mem::take(response.headers_mut()),
            body: query.secrets().redact_json(json_or_string(text)),
        };
        let diagnosis = (self.diagnose)(&reply);
        Err(Failure::Refused(Box::new(reply), diagnosis))
    }

    async fn start(&self, query: &Query) -> Result<reqwest::Response, Failure> {
        let pool = if is_loopback(&query.url) {
            &self.direct
        } else {
            &self.proxied
        };
        let client = pool.client().await.map_err(Failure::Unusable)?;
        let request = match &query.body {
            Some(body) => client
                .post(query.url.clone())
                .header(header::CONTENT_TYPE, "application/json")
                .body(body.to_string()),
            None => client.get(query.url.clone()),
        };
        let request = request
            .header(header::ACCEPT, "application/json")
            .header(header::USER_AGENT, USER_AGENT)
            .headers(query.credentials.clone());
        request.send().await.map_err(|error| {
            // The URL can hold a secret too.
            let error = error.without_url();
            let cause = query.secrets().redact(root_cause(&error));
            if causes(&error).any(is_dropped_connection) {
                Failure::Dropped(cause)
            } else if error.is_connect() {
                Failure::Unreachable(cause)
            } else {
                Failure::Unusable(cause)
            }
        })
    }
}

pub(crate) fn json_or_string(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| Value::from(text))
}

/// Checks the body of a 200, which a gateway may send before it has the answer. If it then fails,
/// it either stops writing or puts the real status in `error.code`, which this returns.
fn status_in_body(text: &str) -> Result<Option<u16>, Failure> {
    #[derive(Deserialize)]
    struct Envelope {
        error: Option<LateError>,
    }
    #[derive(Deserialize)]
    struct LateError {
        code: u16,
    }

    if !matches!(text.trim_start().chars().next(), None | Some('{')) {
        return Ok(None);
    }
    match serde_json::from_str::<Envelope>(text) {
        Ok(envelope) => Ok(envelope.error.map(|error| error.code)),
        Err(error) if error.is_eof() => Err(Failure::Dropped(format!(
            "the body is incomplete: its {} bytes are not a JSON object",
            text.len()
        ))),
        Err(_) => Ok(None),
    }
}

fn is_dropped_connection(error: &(dyn Error + 'static)) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};

    if let Some(error) = error.downcast_ref::<hyper::Error>() {
        return error.is_incomplete_message() || error.is_canceled() || error.is_closed();
    }
    let Some(error) = error.downcast_ref::<io::Error>() else {
        return false;
    };
    // The TLS layer wraps one I/O error in another, whose `source` skips it.
    let inner = error.get_ref();
    matches!(
        error.kind(),
        BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof
    ) || inner.is_some_and(|inner| is_dropped_connection(inner))
}

/// A proxy cannot reach this machine's loopback, and should not see what is meant for it.
pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
