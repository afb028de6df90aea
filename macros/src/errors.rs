//! Reporting several mistakes at once.

use syn::{Error, Result};

/// Gathers mistakes that do not depend on one another.
#[derive(Default)]
pub(crate) struct Errors(Option<Error>);

impl Errors {
    pub(crate) fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        let add = |error| match &mut self.0 {
            Some(earlier) => earlier.combine(error),
            None => self.0 = Some(error),
        };
        result.map_err(add).ok()
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}
