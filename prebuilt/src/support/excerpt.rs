//! Cuts a long text into pieces that a model asks for one at a time.

use toolwright::ToolError;

use super::wording::first_chars;

/// A registry cuts a result over 2 MiB in the middle, and what is left is no JSON. This leaves
/// room for the other keys.
pub(crate) const MAX_JSON_BYTES: usize = 2_000_000;

pub(crate) struct Excerpt<'a> {
    pub(crate) text: &'a str,
    /// The character at which the rest starts, if there is a rest.
    pub(crate) next_start_index: Option<usize>,
}

/// Up to `max_chars` characters of `whole` from `start_index` on, as far as they fit in a result.
pub(crate) fn excerpt(
    whole: &str,
    start_index: usize,
    max_chars: usize,
) -> Result<Excerpt<'_>, ToolError> {
    let skipped = first_chars(whole, start_index);
    let skipped_chars = skipped.chars().count();
    if skipped_chars < start_index {
        return Err(ToolError::new(format!(
            "start_index {start_index} is past the end, which is at {skipped_chars}"
        ))
        .with_hint(
            "Pass the next_start_index of the last result, with the other arguments unchanged.",
        ));
    }
    let rest = &whole[skipped.len()..];
    let text = fitting_in_json(first_chars(rest, max_chars));
    Ok(Excerpt {
        text,
        next_start_index: (text.len() < rest.len()).then(|| start_index + text.chars().count()),
    })
}

/// The start of `text` that takes at most [`MAX_JSON_BYTES`] as a JSON string.
pub(crate) fn fitting_in_json(text: &str) -> &str {
    let mut bytes = 0;
    for (at, c) in text.char_indices() {
        bytes += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..='\x1F' => r"\u0000".len(),
            _ => c.len_utf8(),
        };
        if bytes > MAX_JSON_BYTES {
            return &text[..at];
        }
    }
    text
}
