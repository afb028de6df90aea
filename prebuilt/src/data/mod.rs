//! Tools that compute from their arguments alone, and touch neither files nor the network.
//!
//! Each is discovered with its default options. To set options, build the tool here and register
//! it: it replaces the discovered one.
//!
//! ```standalone_crate
//! use toolwright::Registry;
//! use toolwright_prebuilt::data::{self, CsvParseOptions};
//!
//! let mut registry = Registry::discover()?;
//! registry.register(data::csv_parse(CsvParseOptions::default().max_rows(50))?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod csv;
mod extract;
mod json;
mod markdown;
mod math;
mod options;
mod time;

use std::time::Duration;

use toolwright::Tool;

pub use self::options::{
    CsvParseOptions, CurrentTimeOptions, HtmlToMarkdownOptions, TextExtractOptions,
};
use crate::OptionsError;

/// `safe_calculator`: arithmetic as Python does it, with exact integers.
pub fn safe_calculator() -> Tool {
    math::exact::safe_calculator_tool()
}

/// `calculator`: floating-point formulas with functions, variables and comparisons.
pub fn calculator() -> Tool {
    math::formula::calculator_tool()
}

/// `stats`: summary statistics of a list of numbers.
pub fn stats() -> Tool {
    math::stats::stats_tool()
}

/// `json_transform`: picks a path and keys out of JSON.
pub fn json_transform() -> Tool {
    json::json_transform_tool()
}

/// `current_time`: the date and time, in any time zone.
///
/// # Errors
/// If the default time zone is unknown.
pub fn current_time(options: CurrentTimeOptions) -> Result<Tool, OptionsError> {
    if time::find_zone(&options.timezone).is_none() {
        let reason = format!(
            "must be an IANA name or an offset, got {:?}",
            options.timezone
        );
        return Err(OptionsError::new("timezone", reason));
    }
    Ok(time::current_time_tool().with_state(options))
}

/// `csv_parse`: turns CSV text into rows.
///
/// # Errors
/// If a limit is zero.
pub fn csv_parse(options: CsvParseOptions) -> Result<Tool, OptionsError> {
    OptionsError::check_positive("max_rows", options.max_rows)?;
    OptionsError::check_positive("max_input_bytes", options.max_input_bytes)?;
    Ok(csv::csv_parse_tool().with_state(options))
}

/// `text_extract`: the matches of a JavaScript regular expression in a text.
///
/// # Errors
/// If a limit is zero.
pub fn text_extract(options: TextExtractOptions) -> Result<Tool, OptionsError> {
    OptionsError::check_positive("max_matches", options.max_matches)?;
    OptionsError::check_positive("regex_timeout_ms", options.regex_timeout_ms)?;
    // The tool's own deadline comes later, so that the model is told that the pattern is at fault.
    let deadline =
        Duration::from_millis(options.regex_timeout_ms.max(2000)) + Duration::from_secs(3);
    Ok(extract::text_extract_tool()
        .with_timeout(deadline)
        .with_state(options))
}

/// `html_to_markdown`: the content of an HTML page, as Markdown or plain text.
///
/// # Errors
/// If the limit is zero.
pub fn html_to_markdown(options: HtmlToMarkdownOptions) -> Result<Tool, OptionsError> {
    OptionsError::check_positive("max_input_bytes", options.max_input_bytes)?;
    Ok(markdown::html_to_markdown_tool().with_state(options))
}
