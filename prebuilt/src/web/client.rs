//! Sends a request and follows its redirects, one checked hop at a time.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderValue};
use url::Url;

use super::error::{FetchError, FetchErrorKind};
use super::guard::Guard;
use super::operator_headers::DefaultHeaders;
use super::options::{ClientOptions, Network};
use super::request::{Method, Request, parse_url};
use super::response::Response;
use crate::OptionsError;
use crate::support::http::{Body, Redactor};
use crate::support::wording::shorten;

const MAX_REDIRECTS: usize = 5;

/// The HTTP client of the fetching tools, for tools of your own that take a URL from a model.
///
/// It connects only to public addresses, checks every redirect again, and keeps to one deadline
/// and a cap on the body. Clones share their connections.
///
/// ```
/// use toolwright_prebuilt::web::{ClientOptions, FetchErrorKind, GuardedClient};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let client = GuardedClient::new(ClientOptions::default().timeout_ms(5000))?;
/// let refusal = client.check("http://0x7f.1/admin").await.unwrap_err();
/// assert_eq!(refusal.kind(), FetchErrorKind::Blocked);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct GuardedClient(Arc<Shared>);

struct Shared {
    guard: Guard,
    user_agent: HeaderValue,
    operator_headers: HeaderMap,
    secrets: Arc<Redactor>,
    max_response_bytes: usize,
    timeout: Duration,
}

/// A request on its way along the redirects.
struct Hop {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Vec<u8>>,
}

impl GuardedClient {
    /// Builds a client.
    ///
    /// # Errors
    /// If an option is malformed or zero, or there are default headers but no allowed hosts.
    pub fn new(options: ClientOptions) -> Result<Self, OptionsError> {
        let network = options.network();
        Self::from_parts(&network, options.timeout_ms, &options.default_headers)
    }

    pub(super) fn from_parts(
        network: &Network,
        timeout_ms: u64,
        headers: &DefaultHeaders,
    ) -> Result<Self, OptionsError> {
        OptionsError::check_positive("timeout_ms", timeout_ms)?;
        OptionsError::check_positive("max_response_bytes", network.max_response_bytes)?;
        let (operator_headers, secrets) = headers.reveal()?;
        if !operator_headers.is_empty() && network.allowed_hosts.is_none() {
            let reason = "needs `allowed_hosts`, or the headers would go to any host";
            return Err(OptionsError::new("default_headers", reason));
        }
        Ok(Self(Arc::new(Shared {
            guard: Guard::new(network)?,
            user_agent: HeaderValue::from_str(&network.user_agent)
                .map_err(|_| OptionsError::new("user_agent", "has a control character"))?,
            operator_headers,
            secrets: Arc::new(secrets),
            max_response_bytes: network.max_response_bytes,
            timeout: Duration::from_millis(timeout_ms),
        })))
    }

    /// Sends a GET request.
    ///
    /// # Errors
    /// As for [`send`](Self::send).
    pub async fn get(&self, url: &str) -> Result<Response, FetchError> {
        self.send(Request::new(Method::Get, url)).await
    }

    /// Sends a request, follows up to five redirects, and reads the body up to the cap.
    ///
    /// A 303, or a 301 or 302 after a POST, continues as a GET. Once the origin changes, the
    /// default headers, `authorization`, `proxy-authorization` and `cookie` are dropped.
    ///
    /// The host is normalised first, so `0x7f.1` is `127.0.0.1`. `localhost` and `*.localhost` mean
    /// the loopback addresses, and are never looked up.
    ///
    /// # Errors
    /// If the guard refuses a hop, the connection fails, or the deadline passes.
    pub async fn send(&self, request: Request) -> Result<Response, FetchError> {
        let exchange = async { self.read(self.open(request).await?).await };
        self.within(self.0.timeout, exchange).await
    }

    /// Makes the guard's checks of `url` without connecting, and returns its host's addresses.
    ///
    /// A name can resolve differently the next time, so another client is safe only if it connects
    /// to these very addresses.
    ///
    /// # Errors
    /// If the guard refuses it.
    pub async fn check(&self, url: &str) -> Result<Vec<IpAddr>, FetchError> {
        let url = parse_url(url, None)?;
        self.within(self.0.timeout, self.0.guard.addresses(&url))
            .await
    }

    pub(super) fn allowed_hosts(&self) -> Option<String> {
        self.0.guard.allowed_hosts()
    }

    pub(super) fn max_response_bytes(&self) -> usize {
        self.0.max_response_bytes
    }

    pub(super) fn sets_header(&self, name: &str) -> bool {
        self.0.operator_headers.contains_key(name)
    }

    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, FetchError>>,
    ) -> Result<T, FetchError> {
        let outcome = tokio::time::timeout(limit, work).await;
        let outcome = outcome.unwrap_or_else(|_| Err(FetchError::timeout(limit)));
        outcome.map_err(|error| error.redacted(&self.0.secrets))
    }

    /// The final response, with its body still to be read.
    pub(super) async fn open(&self, request: Request) -> Result<reqwest::Response, FetchError> {
        let first = parse_url(&request.url, None)?;
        let mut headers = request.header_map()?;
        headers.extend(self.0.operator_headers.clone());
        let mut hop = Hop {
            method: request.method,
            url: first.clone(),
            headers,
            body: if request.method == Method::Get {
                None
            } else {
                request.body
            },
        };
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_hop(&hop).await?;
            let status = response.status().as_u16();
            match (status, response.headers().get(header::LOCATION)) {
                (301..=303 | 307 | 308, Some(location)) => {
                    let location = String::from_utf8_lossy(location.as_bytes());
                    self.redirect(&mut hop, status, &location)?;
                }
                _ => return Ok(response),
            }
        }
        let first = shorten(first.as_str(), 2000);
        let message = format!("Exceeded {MAX_REDIRECTS} redirects fetching {first}");
        Err(FetchError::new(FetchErrorKind::Redirect, message))
    }

    pub(super) async fn read(&self, mut head: reqwest::Response) -> Result<Response, FetchError> {
        let mut body = Body::default();
        let read = body.read(&mut head, self.0.max_response_bytes).await;
        read.map_err(FetchError::transport)?;
        Ok(Response::new(&head, body, self.0.secrets.clone()))
    }

    /// As much of the body as arrives within `wait`.
    pub(super) async fn read_briefly(
        &self,
        mut head: reqwest::Response,
        wait: Duration,
    ) -> Response {
        let mut body = Body::default();
        let _ = tokio::time::timeout(wait, body.read(&mut head, self.0.max_response_bytes)).await;
        Response::new(&head, body, self.0.secrets.clone())
    }

    async fn send_hop(&self, hop: &Hop) -> Result<reqwest::Response, FetchError> {
        let pool = self.0.guard.pool(&hop.url)?;
        let client = pool.client().await.map_err(FetchError::transport)?;
        let mut request = client
            .request(hop.method.to_reqwest(), hop.url.clone())
            .header(header::USER_AGENT, &self.0.user_agent)
            .headers(hop.headers.clone());
        // Many servers refuse these methods without a length, even when there is nothing to send.
        if hop.body.is_some() || matches!(hop.method, Method::Post | Method::Put | Method::Patch) {
            let body = hop.body.clone().unwrap_or_default();
            request = request
                .header(header::CONTENT_LENGTH, body.len())
                .body(body);
        }
        let response = request.send().await;
        response.map_err(|error| FetchError::from_client(&error))
    }

    fn redirect(&self, hop: &mut Hop, status: u16, location: &str) -> Result<(), FetchError> {
        let refuse = |why: &str| {
            let message = format!("Cannot follow a redirect: {why}");
            FetchError::new(FetchErrorKind::Redirect, message)
        };
        let holds_secret = self.0.secrets.finds(location);
        let next = match parse_url(location, Some(&hop.url)) {
            Ok(next) => next,
            // The quote may be cut in the middle of the secret.
            Err(_) if holds_secret => return Err(refuse("its URL is invalid")),
            Err(error) => return Err(refuse(&error.to_string())),
        };
        if next.origin() != hop.url.origin() {
            if holds_secret {
                return Err(refuse("it would take a secret to another origin"));
            }
            let credentials = [
                header::AUTHORIZATION,
                header::PROXY_AUTHORIZATION,
                header::COOKIE,
            ];
            for name in self.0.operator_headers.keys().chain(&credentials) {
                hop.headers.remove(name);
            }
        }
        if status == 303 || (status <= 302 && hop.method == Method::Post) {
            (hop.method, hop.body) = (Method::Get, None);
            hop.headers.remove(header::CONTENT_TYPE);
            hop.headers.remove(header::CONTENT_ENCODING);
        }
        hop.url = next;
        Ok(())
    }
}

impl fmt::Debug for GuardedClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GuardedClient")
            .field("allowed_hosts", &self.allowed_hosts())
            .field("timeout", &self.0.timeout)
            .field("max_response_bytes", &self.0.max_response_bytes)
            .finish_non_exhaustive()
    }
}
