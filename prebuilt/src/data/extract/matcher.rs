//! Runs a pattern on the engine that suits it, and stops at a deadline.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use fancy_regex::Input;

use super::javascript::{Engine, Flags, translate};
use crate::support::wording::regex_error_reason;

/// A search by the linear engine cannot be interrupted, so it gets only patterns whose worst case
/// (pattern size times text length) is over in about a second.
const MAX_LINEAR_WORK: u64 = 50_000_000;
/// Limits a search that backtracks without reading the text, and so never checks the deadline.
const BACKTRACKS_PER_MS: u128 = 25_000;

pub(super) struct OutOfTime;

pub(super) struct Found<'t> {
    pub(super) range: Range<usize>,
    /// From group 1.
    pub(super) groups: Vec<Option<&'t str>>,
}

enum Compiled {
    Linear(regex::Regex),
    Backtracking(fancy_regex::Regex),
}

pub(super) struct Matcher<'t> {
    compiled: Compiled,
    names: Vec<(String, usize)>,
    group_count: usize,
    text: TimedText<'t>,
}

impl<'t> Matcher<'t> {
    pub(super) fn new(
        pattern: &str,
        flags: Flags,
        text: &'t str,
        timeout: Duration,
    ) -> Result<Self, String> {
        let linear = translate(pattern, flags, Engine::Linear)?;
        let work = linear.size.saturating_mul(text.len().max(1000) as u64);
        let is_small = work <= MAX_LINEAR_WORK;
        let compiled = match (is_small && !linear.needs_backtracking)
            .then(|| regex::Regex::new(&linear.pattern))
        {
            Some(Ok(regex)) => Compiled::Linear(regex),
            Some(Err(error @ regex::Error::Syntax(_))) => return Err(regex_error_reason(&error)),
            too_big => {
                let engine = Engine::Backtracking {
                    stepwise: !is_small || too_big.is_some(),
                };
                let backtracks =
                    usize::try_from(timeout.as_millis() * BACKTRACKS_PER_MS).unwrap_or(usize::MAX);
                let regex =
                    fancy_regex::RegexBuilder::new(&translate(pattern, flags, engine)?.pattern)
                        .backtrack_limit(backtracks)
                        .build();
                Compiled::Backtracking(regex.map_err(describe)?)
            }
        };
        let text = TimedText {
            text,
            started: Instant::now(),
            timeout,
        };
        Ok(Self {
            compiled,
            names: linear.names,
            group_count: linear.group_count,
            text,
        })
    }

    /// Each group name with its number.
    pub(super) fn names(&self) -> &[(String, usize)] {
        &self.names
    }

    /// The first match that starts at or after the byte offset `from`.
    pub(super) fn find(&self, from: usize) -> Result<Option<Found<'t>>, OutOfTime> {
        if self.text.is_overdue() {
            return Err(OutOfTime);
        }
        let found = |group: &dyn Fn(usize) -> Option<Range<usize>>| {
            let groups = (1..=self.group_count).map(|number| self.text.text.get(group(number)?));
            Some(Found {
                range: group(0)?,
                groups: groups.collect(),
            })
        };
        match &self.compiled {
            Compiled::Linear(regex) => {
                let captures = regex.captures_at(self.text.text, from);
                Ok(captures.and_then(|captures| {
                    found(&|number| captures.get(number).map(|group| group.range()))
                }))
            }
            Compiled::Backtracking(regex) => {
                match panic::catch_unwind(AssertUnwindSafe(|| {
                    regex.captures_from_pos(&self.text, from)
                })) {
                    Ok(Ok(captures)) => {
                        Ok(captures.and_then(|captures| found(&|number| captures.get(number))))
                    }
                    Err(payload) if !payload.is::<OutOfTime>() => panic::resume_unwind(payload),
                    Ok(Err(_)) | Err(_) => Err(OutOfTime),
                }
            }
        }
    }
}

/// Positions in the translated pattern would mean nothing to whoever wrote the original.
fn describe(error: fancy_regex::Error) -> String {
    match error {
        fancy_regex::Error::ParseError(_, reason) => reason.to_string(),
        fancy_regex::Error::CompileError(reason) => reason.to_string(),
        other => other.to_string(),
    }
}

/// A text that stops the backtracking engine when it is read after the deadline.
///
/// The engine has no other way to be interrupted, and its backtrack limit does not bound its time:
/// `(?:(?=.*$).)*` is quadratic without a single backtrack. Unwinding is silent and ends in
/// [`Matcher::find`]. Under `panic = "abort"` only the backtrack limit is left.
struct TimedText<'t> {
    text: &'t str,
    started: Instant,
    timeout: Duration,
}

impl TimedText<'_> {
    fn is_overdue(&self) -> bool {
        self.started.elapsed() > self.timeout
    }
}

impl Input for TimedText<'_> {
    type Match<'m>
        = Range<usize>
    where
        Self: 'm;

    fn as_bytes(&self) -> &[u8] {
        if cfg!(panic = "unwind") && self.is_overdue() {
            panic::resume_unwind(Box::new(OutOfTime));
        }
        self.text.as_bytes()
    }

    fn len(&self) -> usize {
        self.text.len()
    }

    fn is_char_boundary(&self, index: usize) -> bool {
        self.text.is_char_boundary(index)
    }

    fn is_ascii(&self) -> bool {
        self.as_bytes().is_ascii()
    }

    fn prev_codepoint_ix(&self, index: usize) -> usize {
        self.text.prev_codepoint_ix(index)
    }

    fn make_match(&self, start: usize, end: usize) -> Range<usize> {
        start..end
    }

    fn advance_position(&self, index: usize) -> usize {
        self.text.advance_position(index)
    }
}
