//! Keeps the operator's keys out of everything but the request that they are for.

use std::cmp::Reverse;
use std::fmt;

use reqwest::header::HeaderValue;
use serde::Deserialize;
use serde_json::Value;

use crate::OptionsError;

const REDACTED: &str = "[redacted]";

/// Anything shorter turns up in ordinary text by chance.
const MIN_SECRET_BYTES: usize = 6;

/// The value of an option that must not be shown.
// Public only for the `toolwright` program, which is a crate of its own.
#[doc(hidden)]
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct Secret(Source);

#[derive(Clone, Deserialize)]
// An untagged enum's parse error does not quote the value, which keeps the secret out of it.
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"expected a string, or { env = "VARIABLE" } with an optional prefix = "...""#
)]
enum Source {
    Literal(String),
    Variable {
        env: String,
        #[serde(default)]
        prefix: String,
    },
}

impl Secret {
    pub(crate) fn new(value: impl Into<String>) -> Self {
        Self(Source::Literal(value.into()))
    }

    /// The value, without the line break that a key from a file tends to end in.
    pub fn reveal(&self, option: &'static str) -> Result<String, OptionsError> {
        match &self.0 {
            Source::Literal(value) => Ok(value.trim().to_owned()),
            Source::Variable { env, prefix } => match std::env::var(env) {
                Ok(value) if !value.trim().is_empty() => Ok(format!("{prefix}{}", value.trim())),
                _ => Err(OptionsError::new(
                    option,
                    format!("needs the environment variable {env}, which is not set"),
                )),
            },
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

/// A header value that the HTTP libraries leave out of their logs, unless it cannot be sent.
pub(crate) fn sensitive_header(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Takes secrets out of what a server sends back, as error pages and echo endpoints do.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    /// Longest first, so that a part never breaks up the whole.
    spellings: Vec<String>,
}

impl Redactor {
    /// Adds a value, the token after its scheme (`Bearer`), and the values of its cookies.
    pub(crate) fn add(&mut self, value: &str) {
        let token = value.split_once(' ').map(|(_, token)| token.trim());
        let cookies = value
            .split(';')
            .filter_map(|cookie| Some(cookie.split_once('=')?.1.trim()));
        for secret in cookies.chain(token).chain([value]) {
            if secret.len() < MIN_SECRET_BYTES {
                continue;
            }
            let quoted = Value::from(secret).to_string();
            let in_json = &quoted[1..quoted.len() - 1];
            self.spellings.extend([
                secret.to_owned(),
                in_json.to_owned(),
                in_json.replace('/', "\\/"),
                url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            ]);
        }
        self.spellings
            .sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        self.spellings.dedup();
    }

    pub(crate) fn redact(&self, text: impl Into<String>) -> String {
        let mut text = text.into();
        for secret in &self.spellings {
            if text.contains(secret) {
                text = text.replace(secret, REDACTED);
            }
        }
        text
    }

    /// The parser's limit on nesting bounds the recursion.
    pub(crate) fn redact_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.redact(text).into(),
            Value::Array(items) => items.into_iter().map(|v| self.redact_json(v)).collect(),
            Value::Object(keys) => keys
                .into_iter()
                .map(|(key, value)| (self.redact(key), self.redact_json(value)))
                .collect(),
            other => other,
        }
    }

    pub(crate) fn finds(&self, text: &str) -> bool {
        self.spellings.iter().any(|secret| text.contains(secret))
    }

    /// Drops the end of a text that was cut, if a secret could have begun there.
    pub(crate) fn trim_cut(&self, text: &mut String) {
        let starts = self
            .spellings
            .iter()
            .flat_map(|secret| secret.char_indices().map(|(end, _)| &secret[..end]));
        let longest = starts.filter(|start| text.ends_with(start)).map(str::len);
        text.truncate(text.len() - longest.max().unwrap_or(0));
    }
}
