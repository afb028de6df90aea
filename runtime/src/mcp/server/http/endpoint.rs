//! Where an HTTP server listens, and whom it lets in.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

use super::admission::{Admission, LOOPBACK_HOSTS};
use crate::mcp::{Error, ErrorKind, Server};

/// Where an HTTP server is to listen, and whom it lets in. An address that other machines can
/// reach cannot be had without a bearer token, or a server that identifies its callers.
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
    admission: Admission,
    needs_users: bool,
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
    ///
    /// The token is compared in constant time. A request without it gets 401.
    pub fn with_token(address: SocketAddr, token: impl Into<String>) -> Result<Self, Error> {
        let token = token.into();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let rule = "a bearer token is one or more visible ASCII characters, with no spaces";
            return Err(Error::new(ErrorKind::Settings, rule));
        }
        Ok(Self::unchecked(address, Some(token)))
    }

    /// Any address, for a server that [identifies its callers](Server::with_access). Binding fails
    /// with any other server.
    pub fn for_users(address: SocketAddr) -> Self {
        Self {
            needs_users: true,
            ..Self::unchecked(address, None)
        }
    }

    fn unchecked(address: SocketAddr, token: Option<String>) -> Self {
        Self {
            address,
            admission: Admission {
                token,
                ..Admission::default()
            },
            needs_users: false,
        }
    }

    /// Lets web pages from `origin`, such as `https://app.example.com`, call the server. Requests
    /// from any other page get 403.
    ///
    /// Responses to this origin get CORS headers. A request with no `Origin`, or with the server's
    /// own loopback origin, is always allowed.
    pub fn allow_origin(mut self, origin: &str) -> Result<Self, Error> {
        self.admission.allow_origin(origin)?;
        Ok(self)
    }

    pub(crate) fn has_token(&self) -> bool {
        self.admission.token.is_some()
    }

    pub(super) fn check_against(&self, server: &Server) -> Result<(), Error> {
        if self.needs_users && !server.has_users() {
            let rule = "`Endpoint::for_users` needs a server with `with_access` or `with_oauth`";
            return Err(Error::new(ErrorKind::Settings, rule));
        }
        if self.has_token() && server.has_oauth() {
            let rule =
                "a request has one bearer token, so a fixed one cannot be combined with OAuth";
            return Err(Error::new(ErrorKind::Settings, rule));
        }
        Ok(())
    }

    /// With the address that was bound as one more of the server's own names.
    pub(super) fn admission(&self) -> Admission {
        let bound = match self.address {
            SocketAddr::V4(address) => address.ip().to_string(),
            SocketAddr::V6(address) => format!("[{}]", address.ip()),
        };
        let mut admission = self.admission.clone();
        for host in LOOPBACK_HOSTS.into_iter().chain([&*bound]) {
            let _ = admission.allow_origin(&format!("http://{host}:{}", self.address.port()));
        }
        admission.hosts.push(bound);
        admission
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("address", &self.address)
            .field("has_token", &self.has_token())
            .field("origins", &self.admission.origins)
            .finish()
    }
}
