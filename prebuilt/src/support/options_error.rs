//! Why a tool cannot be built from its options.

use std::error::Error;
use std::fmt;
use std::ops::RangeInclusive;

use serde_json::Value;
use toolwright::Tool;

/// An option has a value that the tool cannot work with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptionsError {
    option: &'static str,
    reason: String,
}

impl OptionsError {
    pub(crate) fn new(option: &'static str, reason: impl Into<String>) -> Self {
        Self {
            option,
            reason: reason.into(),
        }
    }

    /// Narrows the schema of `parameter` to what `option` allows, so that it is advertised and
    /// enforced.
    pub(crate) fn narrow(
        tool: Tool,
        option: &'static str,
        parameter: &str,
        constraint: Value,
    ) -> Result<Tool, Self> {
        let narrowed = tool.with_constraint(parameter, constraint);
        narrowed.map_err(|error| Self::new(option, format!("cannot be applied: {error}")))
    }

    pub(crate) fn check_positive<N: Default + PartialEq>(
        option: &'static str,
        limit: N,
    ) -> Result<(), Self> {
        if limit == N::default() {
            return Err(Self::new(option, "must be at least 1"));
        }
        Ok(())
    }

    pub(crate) fn check_range<N: PartialOrd + fmt::Display>(
        option: &'static str,
        value: N,
        range: RangeInclusive<N>,
    ) -> Result<(), Self> {
        if range.contains(&value) {
            return Ok(());
        }
        let (min, max) = range.into_inner();
        let reason = format!("must be from {min} to {max}, got {value}");
        Err(Self::new(option, reason))
    }
}

impl fmt::Display for OptionsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "option `{}` {}", self.option, self.reason)
    }
}

impl Error for OptionsError {}
