//! `html_to_markdown`.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{State, ToolContext, ToolError, tool};
use url::Url;

use super::options::{HtmlToMarkdownOptions, check_input_size, or_default};
use crate::support::excerpt::excerpt;
use crate::support::html::{self, Format, Scope, Settings};

#[derive(Serialize, JsonSchema)]
pub(super) struct Converted {
    content: String,
    /// Present when the end of the page is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    truncated: Option<bool>,
    /// The start_index that reads on from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_start_index: Option<usize>,
    /// What was left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Convert HTML that you already have to Markdown or plain text. Drops scripts, styles, form
/// controls and navigation. It fetches nothing.
#[tool(tags = ["data", "html"], read_only, idempotent, timeout_ms = 10000, overridable)]
pub(super) fn html_to_markdown(
    /// A whole page or a fragment.
    #[arg(min_len = 1)]
    html: &str,
    /// "text" leaves out link targets and emphasis.
    #[arg(default)]
    mode: Format,
    /// The page's absolute URL, to make its relative links absolute.
    #[arg(rename = "baseUrl")]
    base_url: Option<&str>,
    /// The character of the content to start at: the next_start_index of a result that was cut.
    start_index: Option<usize>,
    ctx: &ToolContext,
    options: Option<State<HtmlToMarkdownOptions>>,
) -> Result<Converted, ToolError> {
    check_input_size("HTML", html, or_default(options).max_input_bytes)?;
    let base = base_url
        .filter(|url| !url.trim().is_empty())
        .map(Url::parse)
        .transpose()
        .map_err(|error| {
            ToolError::new(format!("baseUrl is not an absolute URL: {error}"))
                .with_hint("Give one like https://example.com/page.")
        })?;
    let settings = Settings {
        format: mode,
        scope: Scope::Content,
        url: base.as_ref(),
        max_nodes: usize::MAX,
        is_cancelled: &|| ctx.is_cancelled(),
    };
    let page = html::convert(html, &settings);
    let piece = excerpt(&page.content, start_index.unwrap_or(0), usize::MAX)?;
    Ok(Converted {
        content: piece.text.to_owned(),
        truncated: (page.truncated || piece.next_start_index.is_some()).then_some(true),
        next_start_index: piece.next_start_index,
        notes: page.notes(),
    })
}
