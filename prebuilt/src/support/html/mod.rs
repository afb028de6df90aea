//! Converts HTML to Markdown or plain text, in time and memory linear in its size.
//!
//! The standard's tree construction, and so every converter built on it, is quadratic in the depth
//! of nesting. Only the tokenizer here is the standard's; [`tree`] keeps the few rules of repair
//! that decide how text reads.

mod links;
mod render;
mod tree;
mod words;
mod writer;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

#[cfg(feature = "web")]
pub(crate) use self::words::words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Markdown,
    Text,
}

pub(crate) struct Page {
    pub(crate) content: String,
    /// Whether the end was left out, for growing far beyond the input or for having too many nodes.
    pub(crate) truncated: bool,
}

/// Converts a page or a fragment, however malformed. Links are resolved against `url`.
pub(crate) fn convert(html: &str, format: Format, url: Option<&Url>) -> Page {
    convert_within(html, format, url, usize::MAX)
}

/// Like [`convert`], but stops after `max_nodes` elements and runs of text, which take about 80
/// bytes each.
pub(crate) fn convert_within(
    html: &str,
    format: Format,
    url: Option<&Url>,
    max_nodes: usize,
) -> Page {
    let document = tree::parse(
        html.trim_start_matches('\u{FEFF}'),
        tree::Scope::Content,
        max_nodes,
    );
    let base = links::base(url, document.base_href.as_deref());
    // A long base URL or wide cells can make each small tag into a great deal of text.
    let max_bytes = html.len() * 4 + (1 << 20);
    let mut page = render::page(&document.nodes, format, base.as_ref(), max_bytes);
    page.truncated |= document.truncated;
    page
}
