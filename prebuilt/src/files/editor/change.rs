//! Works out what an edit replaces, and with what.

use std::collections::HashMap;
use std::ops::Range;

use toolwright::{ToolContext, ToolError};

use super::document::MAX_BYTES;
use super::view::{line_at, numbered};
use crate::support::fs::lookalike::fold;
use crate::support::wording::first_chars;

const MAX_REPLACEMENTS: usize = 1_000_000;
const MAX_LISTED_OCCURRENCES: usize = 20;
/// How much of `old_str` the search for the nearest lines compares.
const COMPARED_LINES: usize = 20;
const COMPARED_CHARS: usize = 200;
const NEAREST_MAX_CHARS: usize = 4000;

/// Puts `text` in place of a byte range of the decoded file.
pub(super) struct Change {
    pub(super) range: Range<usize>,
    pub(super) text: String,
}

impl Change {
    /// The changes that replace the one occurrence of `old`, or `all` of them. There is at least one.
    pub(super) fn replace(
        file: &str,
        old: &str,
        new: &str,
        all: bool,
        ctx: &ToolContext,
    ) -> Result<Vec<Self>, ToolError> {
        // A model is shown every line end as LF, so that is the form in which texts are compared.
        let flat_file = with_lf(file);
        let flat_old = with_lf(old);
        let starts = if all {
            every_occurrence(&flat_file, &flat_old, new)?
        } else {
            occurrences(&flat_file, &flat_old)
        };
        match starts.len() {
            _ if old == new => return Err(no_change()),
            0 => return Err(not_found(&flat_file, &flat_old, ctx)),
            2.. if !all => return Err(ambiguous(&flat_file, &starts)),
            _ => {}
        }
        let mut offset_in_file = offsets_with_crlf(file);
        let mut changes = Vec::new();
        // Worked out once a line, or many occurrences in one long line would take quadratic time.
        let mut next_line = 0;
        let mut text = String::new();
        for start in starts {
            let range = offset_in_file(start)..offset_in_file(start + flat_old.len());
            if range.start >= next_line {
                let rest = file[range.start..].find('\n');
                next_line = rest.map_or(file.len(), |ahead| range.start + ahead + 1);
                text = with_line_ends(new, line_end_near(file, range.start));
            }
            changes.push(Self {
                range,
                text: text.clone(),
            });
        }
        if changes
            .iter()
            .all(|change| change.text == file[change.range.clone()])
        {
            return Err(no_change());
        }
        Ok(changes)
    }

    pub(super) fn insert(file: &str, after_line: i64, lines: &str) -> Result<Self, ToolError> {
        let line_count = file.lines().count();
        let Some(after_line) = usize::try_from(after_line)
            .ok()
            .filter(|&line| line <= line_count)
        else {
            return Err(ToolError::new(format!(
                "insert_line {after_line} is outside 0..{line_count}"
            ))
            .with_hint(format!(
                "Use 0 for the top of the file and {line_count} for its end."
            )));
        };
        let at = file
            .split_inclusive('\n')
            .take(after_line)
            .map(str::len)
            .sum();
        let line_end = line_end_near(file, at);
        let mut text = with_line_ends(lines, line_end);
        let follows_open_line = at > 0 && !file[..at].ends_with('\n');
        // A file without a final newline stays that way, unless the new line is blank.
        if !text.ends_with('\n') && (!follows_open_line || text.is_empty()) {
            text.push_str(line_end);
        }
        if follows_open_line {
            text.insert_str(0, line_end);
        }
        Ok(Self {
            range: at..at,
            text,
        })
    }
}

fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn with_line_ends(text: &str, line_end: &str) -> String {
    if line_end == "\n" {
        text.to_owned()
    } else {
        with_lf(text).replace('\n', line_end)
    }
}

/// The end of the line that `offset` is in, or of the one before if that has none.
fn line_end_near(file: &str, offset: usize) -> &'static str {
    let newline = file[offset..]
        .find('\n')
        .map(|ahead| offset + ahead)
        .or_else(|| file.rfind('\n'));
    if newline.is_some_and(|at| file[..at].ends_with('\r')) {
        "\r\n"
    } else {
        "\n"
    }
}

/// Maps rising offsets in `with_lf(file)` back to `file`, never to the middle of a CRLF.
fn offsets_with_crlf(file: &str) -> impl FnMut(usize) -> usize {
    let mut line_ends = file.match_indices("\r\n").peekable();
    let mut returns = 0;
    move |offset| {
        while line_ends
            .next_if(|(at, _)| *at < offset + returns)
            .is_some()
        {
            returns += 1;
        }
        offset + returns
    }
}

/// Where `old` starts, from left to right without overlaps, unless the result would be too large.
fn every_occurrence(file: &str, old: &str, new: &str) -> Result<Vec<usize>, ToolError> {
    let starts = file.match_indices(old).map(|(start, _)| start);
    let starts: Vec<_> = starts.take(MAX_REPLACEMENTS + 1).collect();
    if starts.len() > MAX_REPLACEMENTS {
        let cause = format!("old_str occurs more than {MAX_REPLACEMENTS} times");
        return Err(ToolError::new(cause).with_hint("Include more of the surrounding text."));
    }
    if starts.len().saturating_mul(new.chars().count()) > MAX_BYTES {
        let cause = "the file would be over the editor's limit of 10 MiB";
        return Err(ToolError::new(cause).with_hint("Nothing was changed."));
    }
    Ok(starts)
}

/// Where `wanted` starts, overlaps included, up to one more than an error lists.
fn occurrences(text: &str, wanted: &str) -> Vec<usize> {
    let step = first_chars(wanted, 1).len();
    let next = |&last: &usize| {
        text[last + step..]
            .find(wanted)
            .map(|ahead| last + step + ahead)
    };
    std::iter::successors(text.find(wanted), next)
        .take(MAX_LISTED_OCCURRENCES + 1)
        .collect()
}

fn no_change() -> ToolError {
    ToolError::new("new_str is the same as old_str")
        .with_hint("Nothing would change. Send the new text as new_str.")
}

fn ambiguous(file: &str, starts: &[usize]) -> ToolError {
    let listed = starts.iter().take(MAX_LISTED_OCCURRENCES);
    let lines = listed
        .map(|&start| line_at(file, start).to_string())
        .collect::<Vec<_>>()
        .join(", ");
    let cause = match starts.len() {
        count if count <= MAX_LISTED_OCCURRENCES => {
            format!("old_str occurs {count} times, at lines {lines}")
        }
        _ => format!(
            "old_str occurs more than {MAX_LISTED_OCCURRENCES} times, first at lines {lines}"
        ),
    };
    ToolError::new(cause).with_hint(
        "Include more of the surrounding text, so that it occurs once, or set replace_all.",
    )
}

fn not_found(file: &str, old: &str, ctx: &ToolContext) -> ToolError {
    let hint = if file.contains('\r') && old.contains('\n') {
        "The file has carriage returns without a line feed. Copy them as \\r, not as \\n."
    } else if fold(file).contains(&fold(old)) {
        "The file has this text in another case, or with accents or spaces that only look the same."
    } else {
        "Copy the text exactly as a view shows it, with its whitespace and without the line numbers."
    };
    let wanted: Vec<_> = old.lines().map(str::trim).take(COMPARED_LINES).collect();
    let Some(first) =
        most_equal_lines(file, &wanted).or_else(|| most_similar_line(file, &wanted, ctx))
    else {
        return ToolError::new("old_str was not found in the file").with_hint(hint);
    };
    let nearest = numbered(
        file,
        first.saturating_sub(1).max(1)..=first + wanted.len(),
        NEAREST_MAX_CHARS,
    );
    ToolError::new(format!(
        "old_str was not found in the file. The nearest lines are:\n{nearest}"
    ))
    .with_hint(hint)
}

/// The first line of the stretch in which most of `wanted` appears, indentation aside.
fn most_equal_lines(file: &str, wanted: &[&str]) -> Option<usize> {
    // A line without a word, such as a lone brace, says nothing about the place.
    let telling = wanted
        .iter()
        .enumerate()
        .filter(|(_, line)| line.contains(char::is_alphanumeric));
    let positions: HashMap<&str, usize> =
        telling.map(|(position, line)| (*line, position)).collect();
    let mut votes = HashMap::<usize, usize>::new();
    for (index, line) in file.lines().enumerate() {
        if let Some(&position) = positions.get(line.trim()) {
            *votes.entry(index.saturating_sub(position) + 1).or_default() += 1;
        }
    }
    let best = votes
        .into_iter()
        .max_by_key(|&(first, count)| (count, std::cmp::Reverse(first)));
    best.map(|(first, _)| first)
}

/// The first line of the stretch that has the line most like the longest of `wanted`.
fn most_similar_line(file: &str, wanted: &[&str], ctx: &ToolContext) -> Option<usize> {
    let (position, longest) = wanted
        .iter()
        .enumerate()
        .max_by_key(|(_, line)| line.len())?;
    let longest = first_chars(longest, COMPARED_CHARS);
    let mut best_score = 0.0;
    let mut best = None;
    for (index, line) in file.lines().enumerate().take_while(|_| !ctx.is_cancelled()) {
        let score = strsim::sorensen_dice(longest, first_chars(line.trim(), COMPARED_CHARS));
        if score > best_score {
            (best_score, best) = (score, Some(index.saturating_sub(position) + 1));
        }
    }
    best
}
