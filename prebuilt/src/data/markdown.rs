//! `html_to_markdown`.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{State, ToolError, tool};
use url::Url;

use super::options::{HtmlToMarkdownOptions, check_input_size, or_default};
use crate::support::html::{self, Format};
use crate::support::wording::failure;

#[derive(Serialize, JsonSchema)]
pub(super) struct Converted {
    content: String,
    /// Present when the end of the page is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    truncated: Option<bool>,
}

/// Convert HTML that you already have to Markdown or plain text. Drops scripts, styles, form
/// controls and navigation. It fetches nothing.
#[tool(tags = ["data", "html"], read_only, idempotent, sandbox_execution = false, timeout_ms = 10000, overridable)]
pub(super) fn html_to_markdown(
    /// A whole page or a fragment.
    #[arg(min_len = 1)]
    html: &str,
    /// "text" leaves out link targets and all markup but list markers.
    #[arg(default)]
    mode: Format,
    /// The page's absolute URL, to make its relative links absolute.
    #[arg(rename = "baseUrl")]
    base_url: Option<&str>,
    options: Option<State<HtmlToMarkdownOptions>>,
) -> Result<Converted, ToolError> {
    check_input_size("HTML", html, or_default(options).max_input_bytes)?;
    let base = base_url
        .filter(|url| !url.trim().is_empty())
        .map(Url::parse)
        .transpose()
        .map_err(|error| {
            failure(
                format!("baseUrl is not an absolute URL: {error}"),
                "Give one like https://example.com/page.",
            )
        })?;
    let page = html::convert(html, mode, base.as_ref());
    Ok(Converted {
        content: page.content,
        truncated: page.truncated.then_some(true),
    })
}
