//! What an operator can set on the data tools. A model sees none of it.

use serde::Deserialize;
use toolwright::{State, ToolError};

use crate::support::wording::failure;

const MAX_INPUT_BYTES: usize = 5 << 20;

/// Options of [`current_time`](super::current_time).
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CurrentTimeOptions {
    pub(super) timezone: String,
}

impl Default for CurrentTimeOptions {
    fn default() -> Self {
        Self {
            timezone: "UTC".to_owned(),
        }
    }
}

impl CurrentTimeOptions {
    /// The zone for a call that names none: an IANA name or an offset. Default: `UTC`.
    #[must_use]
    pub fn timezone(mut self, timezone: impl Into<String>) -> Self {
        self.timezone = timezone.into();
        self
    }
}

/// Options of [`csv_parse`](super::csv_parse).
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CsvParseOptions {
    pub(super) max_rows: usize,
    pub(super) max_input_bytes: usize,
}

impl Default for CsvParseOptions {
    fn default() -> Self {
        Self {
            max_rows: 1000,
            max_input_bytes: MAX_INPUT_BYTES,
        }
    }
}

impl CsvParseOptions {
    /// The ceiling on a call's `limit`. Default: 1000.
    #[must_use]
    pub fn max_rows(mut self, rows: usize) -> Self {
        self.max_rows = rows;
        self
    }

    /// The size of the largest input. Default: 5 MiB.
    #[must_use]
    pub fn max_input_bytes(mut self, bytes: usize) -> Self {
        self.max_input_bytes = bytes;
        self
    }
}

/// Options of [`text_extract`](super::text_extract).
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TextExtractOptions {
    pub(super) max_matches: usize,
    pub(super) regex_timeout_ms: u64,
}

impl Default for TextExtractOptions {
    fn default() -> Self {
        Self {
            max_matches: 100,
            regex_timeout_ms: 2000,
        }
    }
}

impl TextExtractOptions {
    /// The most matches that a call returns. Default: 100.
    #[must_use]
    pub fn max_matches(mut self, matches: usize) -> Self {
        self.max_matches = matches;
        self
    }

    /// How long a call may spend matching. Default: 2000.
    #[must_use]
    pub fn regex_timeout_ms(mut self, milliseconds: u64) -> Self {
        self.regex_timeout_ms = milliseconds;
        self
    }
}

/// Options of [`html_to_markdown`](super::html_to_markdown).
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HtmlToMarkdownOptions {
    pub(super) max_input_bytes: usize,
}

impl Default for HtmlToMarkdownOptions {
    fn default() -> Self {
        Self {
            max_input_bytes: MAX_INPUT_BYTES,
        }
    }
}

impl HtmlToMarkdownOptions {
    /// The size of the largest input. Default: 5 MiB.
    #[must_use]
    pub fn max_input_bytes(mut self, bytes: usize) -> Self {
        self.max_input_bytes = bytes;
        self
    }
}

/// The options that a constructor gave the tool; a discovered tool has none.
pub(super) fn or_default<T: Clone + Default + Send + Sync>(options: Option<State<T>>) -> T {
    options
        .map(|options| T::clone(&options))
        .unwrap_or_default()
}

pub(super) fn check_input_size(
    format: &str,
    input: &str,
    max_bytes: usize,
) -> Result<(), ToolError> {
    if input.len() > max_bytes {
        let cause = format!(
            "{format} input ({} bytes) exceeds the {max_bytes}-byte cap",
            input.len()
        );
        return Err(failure(cause, "Send it in parts."));
    }
    Ok(())
}
