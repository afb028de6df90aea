//! What an operator can set on the data tools. A model sees none of it.

use toolwright::{State, ToolError};

use crate::support::options::options;
use crate::support::wording::over_cap;

const MAX_INPUT_BYTES: usize = 5 << 20;

options! {
    /// Options of [`current_time`](super::current_time).
    CurrentTimeOptions {
        /// The zone for a call that names none: an IANA name or an offset. Default: `UTC`.
        timezone: String = "UTC".to_owned() => |timezone: impl Into<String>| timezone.into(),
    }
}

options! {
    /// Options of [`csv_parse`](super::csv_parse).
    CsvParseOptions {
        /// The ceiling on a call's `limit`. Default: 1000.
        max_rows: usize = 1000,
        /// The size of the largest input. Default: 5 MiB.
        max_input_bytes: usize = MAX_INPUT_BYTES,
    }
}

options! {
    /// Options of [`text_extract`](super::text_extract).
    TextExtractOptions {
        /// The most matches that a call returns. Default: 100.
        max_matches: usize = 100,
        /// How long a call may spend matching. Default: 2000.
        regex_timeout_ms: u64 = 2000,
    }
}

options! {
    /// Options of [`html_to_markdown`](super::html_to_markdown).
    HtmlToMarkdownOptions {
        /// The size of the largest input. Default: 5 MiB.
        max_input_bytes: usize = MAX_INPUT_BYTES,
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
        let cause = over_cap(&format!("{format} input"), input.len(), max_bytes);
        return Err(ToolError::new(cause).with_hint("Send it in parts."));
    }
    Ok(())
}
