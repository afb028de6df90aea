//! Converts HTML to Markdown or plain text, in time and memory linear in its size.
//!
//! The standard's tree construction, and so every converter built on it, is quadratic in the depth
//! of nesting. Only the tokenizer here is the standard's; [`parse`] keeps the few rules of repair
//! that decide how text reads.

mod elements;
mod links;
mod math;
mod numbering;
mod parse;
mod render;
mod style;
mod tag;
mod tree;
mod writer;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Markdown,
    Text,
}

/// How much of a page is kept.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Scope {
    /// Leaves out the title, navigation, form controls and whatever is hidden.
    #[default]
    Content,
    /// Leaves out only scripts and styles.
    AllText,
}

pub(crate) struct Settings<'a> {
    pub(crate) format: Format,
    pub(crate) scope: Scope,
    /// What links are resolved against.
    pub(crate) url: Option<&'a Url>,
    /// The most elements and runs of text to read. Each takes about 80 bytes.
    pub(crate) max_nodes: usize,
    /// Asked between nodes. Once it is true, the rest of the page is left out.
    pub(crate) is_cancelled: &'a dyn Fn() -> bool,
}

pub(crate) struct Page {
    pub(crate) content: String,
    /// Whether the end was left out, for growing far beyond the input or for having too many nodes.
    pub(crate) truncated: bool,
    /// The kinds of element whose text the scope left out.
    left_out: BTreeSet<&'static str>,
}

impl Page {
    /// Tells a model what is missing.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.left_out.is_empty() {
            let names = Vec::from_iter(self.left_out.iter().copied()).join(", ");
            notes.push(format!("Text was left out of these elements: {names}"));
        }
        if self.truncated {
            notes.push("The page has too much markup to convert, so its end is missing".to_owned());
        }
        notes
    }
}

/// Converts a page or a fragment, however malformed.
pub(crate) fn convert(html: &str, settings: &Settings<'_>) -> Page {
    let document = parse::parse(html.trim_start_matches('\u{FEFF}'), settings);
    // A long base URL or wide cells can make each small tag into a great deal of text.
    let max_bytes = html.len() * 4 + (1 << 20);
    render::page(document, settings, max_bytes)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::{Format, Scope, Settings, convert};

    #[test]
    fn work_stops_at_any_point_once_it_is_cancelled() {
        let html = "<p>a".repeat(1000);
        // Reading asks 2,000 times, and writing as often.
        for allowed in [10, 3000] {
            let asked = Cell::new(0);
            let settings = Settings {
                format: Format::Markdown,
                scope: Scope::Content,
                url: None,
                max_nodes: usize::MAX,
                is_cancelled: &|| asked.replace(asked.get() + 1) >= allowed,
            };
            let page = convert(&html, &settings);
            assert!(page.truncated && page.content.matches('a').count() <= allowed / 6);
            assert!(asked.get() <= allowed + 2);
        }
    }
}
