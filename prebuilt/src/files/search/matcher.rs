//! Decides which lines match.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use regex::{Regex, RegexBuilder};
use toolwright::ToolError;

use super::scan::TextFile;
use crate::support::wording::regex_error_reason;

const MAX_PATTERN_CHARS: usize = 10_000;
const SPACES: [char; 3] = [' ', '\u{A0}', '\u{202F}'];

pub(super) struct LineMatcher {
    pub(super) regex: Regex,
    /// Whether one fast pass over a whole file can rule out all its lines.
    can_screen_files: bool,
}

pub(super) struct Line<'a> {
    pub(super) number: usize,
    pub(super) text: Cow<'a, str>,
    pub(super) is_match: bool,
}

impl LineMatcher {
    /// Matches what looks the same: any case, either way to store an accent, and no-break spaces.
    pub(super) fn literal(text: &str) -> Result<Self, ToolError> {
        check_length(text)?;
        let mut spellings = vec![
            regex::escape(&ComposingNormalizerBorrowed::new_nfc().normalize(text)),
            regex::escape(text),
            regex::escape(&DecomposingNormalizerBorrowed::new_nfd().normalize(text)),
        ];
        spellings.dedup();
        let any_space = format!("[{}]", String::from_iter(SPACES));
        let pattern = spellings.join("|").replace(SPACES, &any_space);
        Ok(Self {
            regex: compile(RegexBuilder::new(&pattern).case_insensitive(true))?,
            can_screen_files: true,
        })
    }

    pub(super) fn pattern(pattern: &str, ignore_case: bool) -> Result<Self, ToolError> {
        check_length(pattern)?;
        let mut builder = RegexBuilder::new(pattern);
        builder
            .multi_line(true)
            .crlf(true)
            .case_insensitive(ignore_case);
        // These anchors, and `^` or `$` under `(?-m)`, match at line ends only if each line is
        // searched separately.
        let may_anchor_to_ends = pattern.contains(r"\A")
            || pattern.contains(r"\z")
            || (pattern.contains("(?") && pattern.contains('-'));
        Ok(Self {
            regex: compile(&builder)?,
            can_screen_files: !may_anchor_to_ends,
        })
    }

    /// The lines of a file, or none if it is plain that none matches.
    pub(super) fn lines<'a>(&self, file: TextFile<'a>) -> impl Iterator<Item = Line<'a>> {
        let is_ruled_out =
            self.can_screen_files && file.whole.is_some_and(|text| !self.regex.is_match(text));
        let last = if is_ruled_out { 0 } else { usize::MAX };
        (1..=last).zip(file.lines).map(|(number, text)| Line {
            number,
            is_match: self.regex.is_match(&text),
            text,
        })
    }
}

fn check_length(search: &str) -> Result<(), ToolError> {
    if search.chars().count() > MAX_PATTERN_CHARS {
        let cause = format!(
            "Error searching files: the search is over {MAX_PATTERN_CHARS} characters long"
        );
        return Err(ToolError::new(cause).with_hint("Search for a part of it."));
    }
    Ok(())
}

fn compile(builder: &RegexBuilder) -> Result<Regex, ToolError> {
    builder.build().map_err(|error| {
        let reason = regex_error_reason(&error);
        ToolError::new(format!("Error searching files: invalid regex: {reason}")).with_hint(
            "Put a backslash before any of ( ) [ ] { } * + ? . | that is meant literally.",
        )
    })
}
