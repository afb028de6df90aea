//! The `default_headers` option.

use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, HeaderName};
use serde::Deserialize;

use super::request::is_reserved;
use crate::OptionsError;
use crate::support::http::{Redactor, Secret, sensitive_header};

const OPTION: &str = "default_headers";

/// The headers as the operator gave them.
#[derive(Clone, Debug, Deserialize)]
// An untagged enum's parse error does not quote the value, which may be a secret.
#[serde(
    untagged,
    expecting = r#"expected a table of headers, each a string or { env = "VARIABLE" } with an optional prefix = "...""#
)]
pub(super) enum DefaultHeaders {
    Table(BTreeMap<String, Secret>),
}

impl Default for DefaultHeaders {
    fn default() -> Self {
        Self::NONE
    }
}

impl DefaultHeaders {
    pub(super) const NONE: Self = Self::Table(BTreeMap::new());

    pub(super) fn insert(&mut self, name: String, value: String) {
        let Self::Table(table) = self;
        table.retain(|known, _| !known.eq_ignore_ascii_case(&name));
        table.insert(name, Secret::new(value));
    }

    /// The headers to send, and what to take out of responses on their account.
    pub(super) fn reveal(&self) -> Result<(HeaderMap, Redactor), OptionsError> {
        let Self::Table(table) = self;
        let mut headers = HeaderMap::new();
        let mut secrets = Redactor::default();
        let invalid_value = |reason: String| OptionsError::new(OPTION, reason);
        for (name, value) in table {
            // A malformed name may be a whole header line, so it is not quoted.
            let name = HeaderName::try_from(name)
                .map_err(|_| invalid_value("has a name that no header can have".to_owned()))?;
            if is_reserved(name.as_str()) {
                return Err(invalid_value(format!("cannot set {name}")));
            }
            let value = value.reveal(OPTION)?;
            if !is_plain(name.as_str()) {
                secrets.add(&value);
            }
            let value = sensitive_header(&value).ok_or_else(|| {
                invalid_value(format!("has a control character in the value of {name}"))
            })?;
            headers.insert(name, value);
        }
        Ok((headers, secrets))
    }
}

/// Whether a header's value is no secret, and likely to be in a response for other reasons.
fn is_plain(name: &str) -> bool {
    name.ends_with("-version")
        || matches!(
            name,
            "accept" | "accept-language" | "cache-control" | "content-type" | "user-agent"
        )
}
