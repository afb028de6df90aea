//! Small helpers for the messages that a model reads.

use std::borrow::Cow;

/// Nothing longer is a misspelling of a name, and edit distance is quadratic.
const MAX_MISSPELLING_LEN: usize = 128;

/// At most `chars` characters of `text`, then `...` if there were more.
pub(crate) fn shorten(text: &str, chars: usize) -> Cow<'_, str> {
    if text.len() <= chars {
        return text.into();
    }
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}...", &text[..end]).into(),
        None => text.into(),
    }
}

/// `text` as a JSON string, so that it cannot break out of the line that quotes it.
pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Escapes the characters that JSON lets through, and that could hide or reorder text on a screen.
pub(crate) fn escape_invisible(json: &str) -> String {
    let mut shown = String::new();
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{200b}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{e0000}'..='\u{e007f}' => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

/// The first `most` items, and a count of the others.
pub(crate) fn list(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `1 item`, `2 items`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The names that `sent` may have been meant as, likeliest first.
pub(crate) fn near_names<'a>(sent: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    if sent.len() > MAX_MISSPELLING_LEN {
        return Vec::new();
    }
    let sent = letters(sent);
    let mut near: Vec<_> = names
        .into_iter()
        .filter_map(|name| Some((distance(&sent, &letters(name))?, name)))
        .collect();
    near.sort_by_key(|(distance, _)| *distance);
    near.into_iter().map(|(_, name)| name).collect()
}

pub(crate) fn nearest_name<'a>(
    sent: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    near_names(sent, names).first().copied()
}

/// Case and separators are the commonest mistakes, so they do not count.
pub(crate) fn letters(name: &str) -> String {
    name.replace(['_', '-', ' '], "").to_lowercase()
}

fn distance(a: &str, b: &str) -> Option<usize> {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    if long.len() > MAX_MISSPELLING_LEN {
        return None;
    }
    let edits = strsim::osa_distance(a, b);
    let is_part = short.len() >= 3 && (long.starts_with(short) || long.ends_with(short));
    (edits * 3 <= long.chars().count() || is_part).then_some(edits)
}

/// Keeps about `bytes` bytes of `text`, half from each end, with a notice between them.
pub(crate) fn cut_middle(text: &str, bytes: usize) -> String {
    let head = text.floor_char_boundary(bytes / 2);
    let tail = text.ceil_char_boundary(text.len().saturating_sub(bytes - bytes / 2).max(head));
    let start = &text[..head];
    let end = &text[tail..];
    let cut = tail - head;
    format!("{start}\n[... {cut} bytes cut: a result may have {bytes} bytes ...]\n{end}")
}
