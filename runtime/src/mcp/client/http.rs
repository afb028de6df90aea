//! A server that is reached over Streamable HTTP.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};

use super::MAX_MESSAGE_BYTES;
use super::connection::{Connection, Handshake, closed};
use crate::mcp::error::root_cause;
use crate::mcp::{Error, ErrorKind};
use crate::text::shorten;

const MAX_REDIRECTS: usize = 5;
const MAX_STREAM_RETRIES: usize = 3;
const CONCURRENT_REQUESTS: usize = 256;
/// Shorter than servers' idle time-outs, since a call sent on a closing connection is not retried.
const IDLE_CONNECTION: Duration = Duration::from_secs(2);
const MAX_QUOTED_CHARS: usize = 300;

pub(super) fn parse_url(url: &str) -> Result<Url, Error> {
    let rule = "the URL must be whole, and begin with http:// or https://";
    Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| Error::new(ErrorKind::Settings, rule))
}

pub(super) async fn connect(url: &str, headers: &[(String, String)]) -> Result<Connection, Error> {
    let url = parse_url(url)?;
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(MAX_STREAM_RETRIES);
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.iter().map(header).collect::<Result<_, _>>()?)
        .max_concurrent_requests(CONCURRENT_REQUESTS)
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES);
    config.retry_config = Arc::new(retries);
    let transport = StreamableHttpClientTransport::with_client(client(&url)?, config);
    let opened = Connection::open(transport, None, Handshake::Either).await;
    opened.map_err(|failed| failed.error)
}

fn header((name, value): &(String, String)) -> Result<(HeaderName, HeaderValue), Error> {
    let parsed = HeaderName::try_from(name)
        .ok()
        .zip(HeaderValue::try_from(value).ok());
    let (name, mut value) = parsed.ok_or_else(|| {
        Error::new(
            ErrorKind::Settings,
            format_args!("the header {name:?} has a character that HTTP does not allow"),
        )
    })?;
    value.set_sensitive(true);
    Ok((name, value))
}

fn client(url: &Url) -> Result<Client, Error> {
    let origin = url.origin();
    // The headers may hold secrets, which are for this origin alone.
    let redirects = redirect::Policy::custom(move |attempt| {
        if attempt.url().origin() != origin {
            attempt.error("it redirects to another origin, which is not followed")
        } else if attempt.previous().len() > MAX_REDIRECTS {
            attempt.error("it redirects too often")
        } else {
            attempt.follow()
        }
    });
    let mut client = Client::builder()
        .redirect(redirects)
        .pool_idle_timeout(IDLE_CONNECTION);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        client = client.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's certificates is slow, and fails in a container that has none.
        client = client.tls_certs_only([]);
    }
    client.build().map_err(|error| {
        Error::new(ErrorKind::Settings, root_cause(&error)).within("TLS cannot be set up")
    })
}

/// Says why a transport failed, without the URL, which may hold a secret.
pub(super) fn explain(error: &(dyn std::error::Error + 'static)) -> Error {
    type Failure = StreamableHttpError<reqwest::Error>;
    let unauthorized = "it refused the request: the token is missing, wrong or not sufficient";
    let (kind, message) = match error.downcast_ref::<Failure>() {
        None | Some(Failure::TransportChannelClosed | Failure::UnexpectedEndOfStream) => {
            return closed();
        }
        Some(Failure::AuthRequired(_) | Failure::InsufficientScope(_)) => {
            (ErrorKind::Unauthorized, unauthorized.to_owned())
        }
        Some(Failure::UnexpectedServerResponse(text))
            if text.starts_with("HTTP 401") || text.starts_with("HTTP 403") =>
        {
            (ErrorKind::Unauthorized, format!("{unauthorized} ({text})"))
        }
        Some(Failure::Client(error)) => {
            let what = if error.is_connect() {
                "it cannot be reached"
            } else {
                "the request failed"
            };
            (
                ErrorKind::Connection,
                format!("{what}: {}", root_cause(error)),
            )
        }
        Some(other) => (ErrorKind::Protocol, other.to_string()),
    };
    Error::new(kind, shorten(message.trim(), MAX_QUOTED_CHARS))
}
