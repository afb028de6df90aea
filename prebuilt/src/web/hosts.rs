//! The `allowed_hosts` option.

use std::fmt;
use std::net::Ipv6Addr;

use url::{Host, Url};

use crate::OptionsError;

/// One entry: a whole host name, and the scheme and port too if the operator wrote them.
pub(super) struct AllowedHost {
    scheme: Option<&'static str>,
    name: String,
    port: Option<u16>,
}

impl AllowedHost {
    pub(super) fn parse_all(entries: &[String]) -> Result<Vec<Self>, OptionsError> {
        let invalid_value = |reason| OptionsError::new("allowed_hosts", reason);
        if entries.is_empty() {
            return Err(invalid_value("must name at least one host".to_owned()));
        }
        let parse = |entry: &String| {
            Self::parse(&entry.trim().to_lowercase()).ok_or_else(|| {
                invalid_value(format!(
                    "takes entries like example.com, example.com:8443 or https://example.com, \
                     with no wildcard or path, got {entry:?}"
                ))
            })
        };
        entries.iter().map(parse).collect()
    }

    fn parse(entry: &str) -> Option<Self> {
        if let Ok(address) = entry.parse::<Ipv6Addr>() {
            return Self::parse(&format!("[{address}]"));
        }
        let (scheme, default_port, authority) = match entry.split_once("://") {
            Some(("http", rest)) => (Some("http"), Some(80), rest),
            Some(("https", rest)) => (Some("https"), Some(443), rest),
            Some(_) => return None,
            None => (None, None, entry),
        };
        let authority = authority.strip_suffix('/').unwrap_or(authority);
        let (name, port) = match authority.rsplit_once(':') {
            Some((name, port)) if !port.ends_with(']') => (name, Some(port.parse().ok()?)),
            _ => (authority, default_port),
        };
        if name.contains(['*', ',']) || name.starts_with('.') {
            return None;
        }
        let name = without_root(&Host::parse(name).ok()?.to_string()).to_owned();
        Some(Self { scheme, name, port })
    }

    pub(super) fn matches(&self, url: &Url) -> bool {
        url.host_str().map(without_root) == Some(&self.name)
            && self.scheme.is_none_or(|scheme| scheme == url.scheme())
            && (self.port.is_none() || self.port == url.port_or_known_default())
    }
}

impl fmt::Display for AllowedHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(scheme) = self.scheme {
            write!(f, "{scheme}://")?;
        }
        f.write_str(&self.name)?;
        match (self.scheme, self.port) {
            (_, None) | (Some("http"), Some(80)) | (Some("https"), Some(443)) => Ok(()),
            (_, Some(port)) => write!(f, ":{port}"),
        }
    }
}

/// `example.com.` is `example.com`.
pub(super) fn without_root(name: &str) -> &str {
    name.trim_end_matches('.')
}
