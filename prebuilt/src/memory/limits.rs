//! What may be stored. Both stores take exactly the same values.

use super::error::{MemoryError, Result};
use crate::support::wording::over_cap;

/// Of a memory, a fact, a theme, a query, or a memory's metadata as JSON.
const MAX_TEXT_BYTES: usize = 256 << 10;
/// Of a key, a category, a tag or an owner's id. Two must fit in a PostgreSQL index entry.
const MAX_NAME_BYTES: usize = 1024;
/// Of a search's results.
pub(super) const MAX_RESULTS: usize = 50;

pub(super) fn check_size(what: &str, text: &str) -> Result<()> {
    check_length(what, text, MAX_TEXT_BYTES)
}

pub(super) fn check_text(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(MemoryError::invalid(format!("{what} must not be blank")));
    }
    check_size(what, text)?;
    check_no_nul(what, text)
}

pub(super) fn check_name(what: &str, name: &str) -> Result<()> {
    check_length(what, name, MAX_NAME_BYTES)?;
    check_no_nul(what, name)
}

fn check_length(what: &str, text: &str, max_bytes: usize) -> Result<()> {
    if text.len() > max_bytes {
        return Err(MemoryError::invalid(over_cap(what, text.len(), max_bytes)));
    }
    Ok(())
}

/// PostgreSQL's text cannot hold one.
fn check_no_nul(what: &str, text: &str) -> Result<()> {
    if text.contains('\0') {
        let message = format!("{what} must not contain a NUL character");
        return Err(MemoryError::invalid(message));
    }
    Ok(())
}
