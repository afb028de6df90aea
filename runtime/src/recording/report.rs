//! What a replay found.

use std::fmt;

use super::reader::Omissions;
use crate::text::count;

/// So that a report takes the same memory however long the recording is.
const MAX_KEPT: usize = 100;

/// What a [`Replay`](super::Replay) found. It prints as the differences and then a summary.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(super) ran: usize,
    pub(super) checked: usize,
    differing: usize,
    differences: Vec<Difference>,
    pub(super) without_arguments: usize,
    pub(super) omissions: Omissions,
}

/// One call whose outcome is not the recorded one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub(super) line: u64,
    pub(super) tool: String,
    pub(super) arguments: String,
    pub(super) details: Vec<String>,
}

impl Report {
    pub(super) fn add(&mut self, difference: Difference) {
        self.differing += 1;
        if self.differences.len() < MAX_KEPT {
            self.differences.push(difference);
        }
    }

    /// How many calls were made again, and compared in full.
    pub fn ran(&self) -> usize {
        self.ran
    }

    /// How many calls only had their arguments checked.
    pub fn checked(&self) -> usize {
        self.checked
    }

    /// How many calls differ.
    pub fn differing(&self) -> usize {
        self.differing
    }

    /// The first 100 of those calls.
    pub fn differences(&self) -> &[Difference] {
        &self.differences
    }

    /// What the recording lacks, one sentence each: lines that are cut off, calls that were lost, and
    /// arguments that were left out.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.omissions.warnings();
        if self.without_arguments > 0 {
            let calls = count(self.without_arguments, "call");
            warnings.push(format!(
                "the arguments of {calls} were redacted, so only the tool's name was checked"
            ));
        }
        warnings
    }

    pub(crate) fn summary(&self) -> String {
        let calls = count(self.ran + self.checked, "call");
        let Self {
            ran,
            checked,
            differing,
            ..
        } = self;
        format!(
            "{calls}: {ran} run, {checked} with only the arguments checked, {differing} different"
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for difference in &self.differences {
            writeln!(f, "{difference}")?;
        }
        for warning in self.warnings() {
            writeln!(f, "warning: {warning}")?;
        }
        f.write_str(&self.summary())
    }
}

impl Difference {
    /// The call's line in the recording, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The tool that was called.
    pub fn tool(&self) -> &str {
        &self.tool
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "line {}: {} {}",
            self.line,
            self.tool.escape_debug(),
            self.arguments
        )?;
        self.details
            .iter()
            .try_for_each(|detail| write!(f, "\n  {detail}"))
    }
}
