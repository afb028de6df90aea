//! Reads a connection string. The driver knows neither `sslrootcert` nor libpq's stricter modes, so
//! those settings are taken out before it reads the rest.

use std::path::PathBuf;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::tls::{Mode, Tls};
use crate::memory::error::{MemoryError, Result};
use crate::support::http::variable;

/// A server, and how to reach it.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) config: Config,
    pub(super) tls: Tls,
}

#[derive(Default)]
struct TlsSettings {
    mode: Option<String>,
    root_file: Option<String>,
}

impl TlsSettings {
    /// False if `key` is the driver's.
    fn set(&mut self, key: &str, value: &str) -> bool {
        let setting = match key {
            "sslmode" => &mut self.mode,
            "sslrootcert" => &mut self.root_file,
            _ => return false,
        };
        *setting = Some(value.to_owned()).filter(|value| !value.is_empty());
        true
    }

    /// Gives the rest of a `postgres://` URL.
    fn take_from_url(&mut self, url: &str) -> String {
        // A password may hold a question mark.
        let host_start = url.find('@').unwrap_or(0);
        let Some(mark) = url[host_start..].find('?') else {
            return url.to_owned();
        };
        let (base, query) = url.split_at(host_start + mark + 1);
        let mut rest = Vec::new();
        for pair in query.split('&') {
            let (key, value) = pair.split_once('=').unwrap_or_default();
            if !self.set(key, &percent_decode_str(value).decode_utf8_lossy()) {
                rest.push(pair);
            }
        }
        base.to_owned() + &rest.join("&")
    }

    /// Gives the rest of a `key=value` string, whose values may be quoted and have escapes.
    fn take_from_pairs(&mut self, pairs: &str) -> String {
        static PAIR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)([^\s=]+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)+))")
                .expect("the pattern is valid")
        });
        let rest = PAIR.replace_all(pairs, |pair: &Captures<'_>| {
            let value = pair.get(2).or(pair.get(3)).map_or("", |m| m.as_str());
            if self.set(&pair[1], &unescape(value)) {
                return " ".to_owned();
            }
            pair[0].to_owned()
        });
        rest.into_owned()
    }
}

fn unescape(value: &str) -> String {
    let mut chars = value.chars();
    let mut text = String::new();
    while let Some(c) = chars.next() {
        text.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    text
}

pub(super) fn parse(url: &str) -> Result<Target> {
    let mut settings = TlsSettings::default();
    let rest = if url.starts_with("postgres://") || url.starts_with("postgresql://") {
        settings.take_from_url(url)
    } else {
        settings.take_from_pairs(url)
    };
    // The driver's own message may quote a piece of the password.
    let mut config: Config = rest.parse().map_err(|_| {
        MemoryError::invalid(
            "the PostgreSQL URL is not valid; write postgres://USER:PASSWORD@HOST/DATABASE, with \
             special characters percent-encoded (sslcert and sslkey are not supported)",
        )
    })?;
    if config.get_application_name().is_none() {
        config.application_name("toolwright");
    }
    // The driver does no TLS without a host's name.
    if config.get_hosts().is_empty() {
        for address in config.get_hostaddrs().to_vec() {
            config.host(address.to_string());
        }
    }

    let mode = settings.mode.or_else(|| variable("PGSSLMODE"));
    let mut mode = mode.as_deref().map(Mode::from_name).transpose()?;
    let is_tcp = |host: &Host| matches!(host, Host::Tcp(_));
    // As in libpq, the mode does not apply to Unix sockets.
    if !config.get_hosts().iter().any(is_tcp) && config.get_hostaddrs().is_empty() {
        mode = Some(Mode::Disable);
    }
    let root_file = settings.root_file.or_else(|| variable("PGSSLROOTCERT"));
    let tls = Tls::new(mode, root_file.map(PathBuf::from))?;
    Ok(Target { config, tls })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tls_settings_are_taken_out() {
        let mut settings = TlsSettings::default();
        let url = "postgres://u:a?sslmode=x@h/d?sslmode=verify-ca&port=1&sslrootcert=/a%20b+c.pem";
        assert_eq!(
            settings.take_from_url(url),
            "postgres://u:a?sslmode=x@h/d?port=1"
        );
        assert_eq!(settings.mode.unwrap(), "verify-ca");
        assert_eq!(settings.root_file.unwrap(), "/a b+c.pem");

        let mut settings = TlsSettings::default();
        let others = r"password='a\' sslmode=x' user=b\ sslmode=y";
        let pairs = format!(r"sslrootcert = 'C:\\a b.pem' {others}");
        assert_eq!(settings.take_from_pairs(&pairs).trim(), others);
        assert_eq!(settings.mode, None);
        assert_eq!(settings.root_file.unwrap(), r"C:\a b.pem");
    }
}
