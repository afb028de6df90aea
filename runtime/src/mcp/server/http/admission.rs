//! The checks on a request's `Origin`, `Host` and fixed token.

use http::header::{AUTHORIZATION, HOST, HeaderMap, HeaderValue};
use http::request::Parts;
use http::uri::{Authority, Uri};
use subtle::ConstantTimeEq as _;

use crate::mcp::{Error, ErrorKind};

pub(super) const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

#[derive(Clone, Default)]
pub(crate) struct Admission {
    pub(super) token: Option<String>,
    pub(super) origins: Vec<String>,
    /// Beside the loopback names, in lower case.
    pub(super) hosts: Vec<String>,
}

impl Admission {
    pub(super) fn allow_origin(&mut self, origin: &str) -> Result<(), Error> {
        let normal = normal_origin(&in_ascii(origin)).ok_or_else(|| {
            Error::new(
                ErrorKind::Settings,
                format_args!("{origin:?} is not an origin, such as https://app.example.com"),
            )
        })?;
        self.origins.push(normal);
        Ok(())
    }

    /// A listed origin, or a page of this very server on loopback.
    pub(crate) fn admits_origin(&self, origin: &HeaderValue, request: &Parts) -> bool {
        let Some(origin) = origin.to_str().ok().and_then(normal_origin) else {
            return false;
        };
        let is_own = |own: Authority| {
            is_loopback(own.host())
                && normal_origin(&format!("http://{own}")).as_ref() == Some(&origin)
        };
        self.origins.contains(&origin) || authority(request).is_some_and(is_own)
    }

    /// A page that reaches the server under a name of its own, by DNS rebinding, is stopped by
    /// either this or credentials. A request with no readable name is left for rmcp to refuse.
    pub(crate) fn admits_host(&self, request: &Parts) -> bool {
        authority(request).is_none_or(|asked| {
            let host = asked.host().to_ascii_lowercase();
            is_loopback(&host) || self.hosts.contains(&host)
        })
    }

    pub(super) fn admits_bearer(&self, headers: &HeaderMap) -> bool {
        self.token.as_ref().is_none_or(|token| {
            bearer_token(headers).is_some_and(|sent| sent.as_bytes().ct_eq(token.as_bytes()).into())
        })
    }
}

pub(in crate::mcp::server) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn is_loopback(host: &str) -> bool {
    LOOPBACK_HOSTS.contains(&host)
}

/// HTTP/2 has it in the URI.
fn authority(request: &Parts) -> Option<Authority> {
    match request.headers.get(HOST) {
        Some(host) => host.as_bytes().try_into().ok(),
        None => request.uri.authority().cloned(),
    }
}

/// Writes an international name as browsers send it. Only the client's feature has the library for that.
fn in_ascii(origin: &str) -> String {
    #[cfg(feature = "mcp-client")]
    if let Ok(url) = reqwest::Url::parse(origin) {
        return url.into();
    }
    origin.to_owned()
}

/// As browsers write it: lower case, and without a default port.
fn normal_origin(text: &str) -> Option<String> {
    let uri: Uri = text.to_ascii_lowercase().parse().ok()?;
    let scheme = uri.scheme_str()?;
    let host = uri.host()?;
    if host.contains('*') || !matches!(uri.path(), "" | "/") {
        return None;
    }
    Some(match (scheme, uri.port_u16()) {
        (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    })
}
