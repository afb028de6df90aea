//! Where an HTTP server listens, and whom it lets in.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

use hyper::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::Url;
use subtle::ConstantTimeEq as _;

use crate::mcp::{Error, ErrorKind};

/// Where an HTTP server is to listen, and whom it lets in. An address that other machines can
/// reach cannot be had without a bearer token.
///
/// ```
/// use toolwright::mcp::Endpoint;
///
/// let everywhere = "0.0.0.0:8080".parse()?;
/// assert!(Endpoint::new(everywhere).is_err());
/// assert!(Endpoint::with_token(everywhere, "a-long-random-secret").is_ok());
/// # Ok::<(), std::net::AddrParseError>(())
/// ```
#[derive(Clone)]
pub struct Endpoint {
    pub(super) address: SocketAddr,
    token: Option<String>,
    origins: Vec<String>,
}

impl Endpoint {
    /// This port of `127.0.0.1`, with no token. Port 0 picks a free one.
    pub fn loopback(port: u16) -> Self {
        Self::unchecked((Ipv4Addr::LOCALHOST, port).into(), None)
    }

    /// A loopback address, with no token. Any other address is refused.
    pub fn new(address: SocketAddr) -> Result<Self, Error> {
        if !address.ip().to_canonical().is_loopback() {
            return Err(Error::new(
                ErrorKind::Settings,
                format_args!("{address} is not a loopback address, so it needs a bearer token"),
            ));
        }
        Ok(Self::unchecked(address, None))
    }

    /// Any address. Every request must have the header `Authorization: Bearer <token>`.
    pub fn with_token(address: SocketAddr, token: impl Into<String>) -> Result<Self, Error> {
        let token = token.into();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let rule = "a bearer token is one or more visible ASCII characters, with no spaces";
            return Err(Error::new(ErrorKind::Settings, rule));
        }
        Ok(Self::unchecked(address, Some(token)))
    }

    fn unchecked(address: SocketAddr, token: Option<String>) -> Self {
        Self {
            address,
            token,
            origins: Vec::new(),
        }
    }

    /// Lets web pages from `origin`, such as `https://app.example.com`, call the server. Requests
    /// from any other page get 403.
    pub fn allow_origin(mut self, origin: &str) -> Result<Self, Error> {
        let origin = normal_origin(origin).ok_or_else(|| {
            Error::new(
                ErrorKind::Settings,
                format_args!("{origin:?} is not an origin, such as https://app.example.com"),
            )
        })?;
        self.origins.push(origin);
        Ok(self)
    }

    pub(crate) fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// The values of `Host` that are let in, or none for any. A page that reaches the server under
    /// a name of its own, by DNS rebinding, is stopped by either this or the token.
    pub(super) fn hosts(&self) -> Vec<String> {
        match self.token {
            Some(_) => Vec::new(),
            None => self.own_hosts().into(),
        }
    }

    fn own_hosts(&self) -> [String; 4] {
        let bound = match self.address {
            SocketAddr::V4(address) => address.ip().to_string(),
            SocketAddr::V6(address) => format!("[{}]", address.ip()),
        };
        ["localhost", "127.0.0.1", "[::1]", &bound].map(str::to_owned)
    }

    pub(super) fn admits_origin(&self, origin: &HeaderValue) -> bool {
        let Some(origin) = origin.to_str().ok().and_then(normal_origin) else {
            return false;
        };
        let own = |host| normal_origin(&format!("http://{host}:{}", self.address.port()));
        self.origins.contains(&origin)
            || self
                .own_hosts()
                .into_iter()
                .filter_map(own)
                .any(|own| own == origin)
    }

    pub(super) fn admits_bearer(&self, headers: &HeaderMap) -> bool {
        let Some(token) = &self.token else {
            return true;
        };
        headers
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .is_some_and(|(_, sent)| sent.trim().as_bytes().ct_eq(token.as_bytes()).into())
    }
}

/// As browsers write it: lower case, and without a default port.
fn normal_origin(text: &str) -> Option<String> {
    let url = Url::parse(text).ok()?;
    let host = url.host_str().filter(|host| !host.contains('*'))?;
    let port = url.port().map(|port| format!(":{port}"));
    matches!(url.path(), "" | "/")
        .then(|| format!("{}://{host}{}", url.scheme(), port.unwrap_or_default()))
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("address", &self.address)
            .field("has_token", &self.token.is_some())
            .field("origins", &self.origins)
            .finish()
    }
}
