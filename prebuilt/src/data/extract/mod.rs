//! `text_extract`.

mod javascript;
mod matcher;

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{State, ToolError, tool};

use self::javascript::Flags;
use self::matcher::{Matcher, OutOfTime};
use super::options::{TextExtractOptions, or_default};
use crate::support::wording::first_chars;

const MAX_TEXT_BYTES: usize = 100_000;
/// Groups that nest or look ahead can each hold the whole text, in every match.
const MAX_CAPTURED_BYTES: usize = 1_000_000;

#[derive(Serialize, JsonSchema)]
pub(super) struct Extraction {
    matches: Vec<Match>,
    count: usize,
    /// Present when a further match was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    truncated: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct Match {
    #[serde(rename = "match")]
    text: String,
    /// Where it starts, in characters from 0.
    index: usize,
    /// From group 1; empty for one that took no part.
    groups: Vec<String>,
    /// The named groups that took part.
    named: BTreeMap<String, String>,
}

/// Find the matches of a regular expression in a text that you already have, with their positions
/// and groups.
#[tool(tags = ["data"], read_only, idempotent, timeout_ms = 5000, overridable)]
pub(super) fn text_extract(
    /// The text to search, at most 100000 bytes.
    #[arg(min_len = 1, max_len = 100_000, check = within_byte_limit)]
    text: &str,
    /// In JavaScript syntax, without the slashes. Lookaround, backreferences and named groups work.
    /// \w, \d and \b know only ASCII; \p{L} is any letter.
    #[arg(min_len = 1, max_len = 200)]
    pattern: &str,
    /// Any of: g (all matches, not only the first), i (ignore case), m (^ and $ match at each line),
    /// s (. matches newlines).
    #[arg(default = "", pattern = "^[gims]*$")]
    flags: &str,
    options: Option<State<TextExtractOptions>>,
) -> Result<Extraction, ToolError> {
    let options = or_default(options);
    let timeout = Duration::from_millis(options.regex_timeout_ms);
    let matcher = Matcher::new(pattern, Flags::from_letters(flags), text, timeout)
        .map_err(|reason| ToolError::new(format!("Invalid regex: {reason}")))?;
    let out_of_time = |OutOfTime| {
        let hint =
            "Simplify the pattern: avoid nested repetition, and repetition inside lookaround.";
        ToolError::new(format!(
            "Regex execution exceeded {}ms",
            options.regex_timeout_ms
        ))
        .with_hint(hint)
    };

    let mut matches = Vec::new();
    let mut captured_bytes = 0;
    let mut from = Some(0);
    let mut truncated = None;
    while let Some(start) = from
        && let Some(found) = matcher.find(start).map_err(out_of_time)?
    {
        captured_bytes += found
            .groups
            .iter()
            .flatten()
            .map(|group| group.len())
            .sum::<usize>();
        if matches.len() == options.max_matches
            || (captured_bytes > MAX_CAPTURED_BYTES && !matches.is_empty())
        {
            truncated = Some(true);
            break;
        }
        let took_part = |(name, group): &(String, usize)| {
            Some((name.clone(), found.groups[group - 1]?.to_owned()))
        };
        matches.push(Match {
            text: text[found.range.clone()].to_owned(),
            index: text[..found.range.start].chars().count(),
            groups: found
                .groups
                .iter()
                .map(|group| group.unwrap_or_default().to_owned())
                .collect(),
            named: matcher.names().iter().filter_map(took_part).collect(),
        });
        let end = found.range.end;
        from = match first_chars(&text[end..], 1).len() {
            _ if !flags.contains('g') => None,
            _ if !found.range.is_empty() => Some(end),
            0 => None,
            next_char => Some(end + next_char),
        };
    }
    Ok(Extraction {
        count: matches.len(),
        matches,
        truncated,
    })
}

fn within_byte_limit(text: &str) -> Result<(), String> {
    match text.len() {
        0..=MAX_TEXT_BYTES => Ok(()),
        bytes => Err(format!(
            "must be at most {MAX_TEXT_BYTES} bytes, got {bytes}"
        )),
    }
}
