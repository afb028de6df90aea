//! A tool's output as the value that a script gets.

use std::collections::BTreeSet;

use serde_json::Value;
use toolwright::{Block, Output};

use crate::js::json::MAX_EXACT;
use crate::js::protocol::Note;

/// As JSON. `None` if the tool's schema promises JSON, and there is none.
pub(super) fn for_script(
    output: &Output,
    promises_json: bool,
    notes: &mut BTreeSet<Note>,
) -> Option<String> {
    let mut json = None;
    let mut written = 0;
    for block in output.blocks() {
        match block {
            Block::Json(text) => json = json.or(Some(text)),
            Block::Text(_) => {}
            _ => {
                notes.insert(Note::Image);
                continue;
            }
        }
        written += 1;
    }
    match json {
        Some(json) if promises_json || written == 1 => {
            let exact = with_long_integers_quoted(json);
            if exact.len() > json.len() {
                notes.insert(Note::LongInteger);
            }
            Some(exact)
        }
        _ if promises_json => None,
        _ if written == 0 => Some(Value::Null.to_string()),
        _ => Some(Value::from(output.as_text()).to_string()),
    }
}

/// Quotes long integers, because JavaScript would round them and so turn one id into another.
fn with_long_integers_quoted(json: &str) -> String {
    let is_in_number = |c: char| c.is_ascii_digit() || "-+.eE".contains(c);
    let mut exact = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(start) = rest.find(|c: char| c == '"' || c == '-' || c.is_ascii_digit()) {
        let (before, from) = rest.split_at(start);
        let length = match from.strip_prefix('"') {
            Some(inside) => 1 + string_length(inside),
            None => from.find(|c| !is_in_number(c)).unwrap_or(from.len()),
        };
        let (token, after) = from.split_at(length);
        let digits = token.trim_start_matches('-');
        let is_long = digits.bytes().all(|byte| byte.is_ascii_digit())
            && digits.parse().ok().is_none_or(|n: u64| n > MAX_EXACT);
        let quote = if is_long { "\"" } else { "" };
        exact.extend([before, quote, token, quote]);
        rest = after;
    }
    exact + rest
}

/// The length of a JSON string, including its closing quote.
fn string_length(inside: &str) -> usize {
    let mut is_escaped = false;
    let closing = inside.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    closing.map_or(inside.len(), |at| at + 1)
}

#[test]
fn only_integers_that_would_be_rounded_are_quoted() {
    let kept =
        r#"[9007199254740991,1e300,-0.12345678901234567890,true,"\\","\" 9007199254740993"]"#;
    assert_eq!(with_long_integers_quoted(kept), kept);
    assert_eq!(
        with_long_integers_quoted(
            r#"{"é":-9007199254740992,"b":[123456789012345678901234567890]}"#
        ),
        r#"{"é":"-9007199254740992","b":["123456789012345678901234567890"]}"#
    );
}
