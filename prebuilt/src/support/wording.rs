//! Pieces of the messages that several tools write for a model.

use std::borrow::Cow;
use std::fmt::Display;

use toolwright::Tool;

/// `tool`, with `sentences` after its description.
pub(crate) fn append_description(tool: Tool, sentences: &str) -> Tool {
    let description = format!("{}{sentences}", tool.description());
    tool.with_description(description)
}

/// The default and the bound of a `max_chars` parameter.
pub(crate) const MAX_CHARS: usize = 20_000;

pub(crate) fn over_cap(what: &str, bytes: usize, max_bytes: usize) -> String {
    format!("{what} ({bytes} bytes) exceeds the {max_bytes}-byte cap")
}

/// The first `count` characters of `text`.
pub(crate) fn first_chars(text: &str, count: usize) -> &str {
    text.char_indices()
        .nth(count)
        .map_or(text, |(end, _)| &text[..end])
}

/// `text` in at most `max_chars` characters, the last three being `...` if it was cut.
pub(crate) fn shorten(text: &str, max_chars: usize) -> Cow<'_, str> {
    if first_chars(text, max_chars).len() == text.len() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!(
        "{}...",
        first_chars(text, max_chars.saturating_sub(3))
    ))
}

/// Counts things and names the first few, as in `a, b, c, d, e and 7 more`.
#[derive(Default)]
pub(crate) struct Examples {
    named: Vec<String>,
    count: usize,
}

impl Examples {
    const NAMED: usize = 5;

    pub(crate) fn add(&mut self, example: impl Display) {
        self.count += 1;
        if self.named.len() < Self::NAMED {
            self.named.push(example.to_string());
        }
    }

    /// `<label>: <the examples>`, unless there are none.
    pub(crate) fn note(&self, label: &str) -> Option<String> {
        let named = self.named.join(", ");
        match self.count - self.named.len() {
            _ if self.count == 0 => None,
            0 => Some(format!("{label}: {named}")),
            more => Some(format!("{label}: {named} and {more} more")),
        }
    }
}

/// Why a pattern does not compile, without the drawing of the pattern that comes before it.
#[cfg(any(feature = "data", feature = "files"))]
pub(crate) fn regex_error_reason(error: &regex::Error) -> String {
    let message = error.to_string();
    message
        .rsplit("\nerror: ")
        .next()
        .unwrap_or_default()
        .to_owned()
}
