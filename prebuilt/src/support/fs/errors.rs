//! The failures that more than one file tool reports.

use std::io;
use std::path::Path;

use toolwright::{ToolContext, ToolError};

/// Linux's own limit.
const MAX_PATH_BYTES: usize = 4096;

/// Refuses what cannot be a path at all.
pub(crate) fn check_path(path: &str) -> Result<&Path, ToolError> {
    if path.trim().is_empty() {
        let hint = "Give a path from the root, which is \".\".";
        return Err(ToolError::new("path is required").with_hint(hint));
    }
    if path.len() > MAX_PATH_BYTES {
        let cause = format!("path is longer than {MAX_PATH_BYTES} bytes");
        return Err(ToolError::new(cause));
    }
    if path.contains('\0') {
        return Err(ToolError::new("path must not contain a NUL character"));
    }
    Ok(Path::new(path))
}

pub(crate) fn not_a_file(path: &str) -> ToolError {
    ToolError::new("path is not a file")
        .with_hint("Only regular files can be used, not directories, pipes or devices.")
        .with("path", path)
}

pub(crate) fn read_only(path: &str) -> ToolError {
    let hint = "Its permissions have to be changed first.";
    ToolError::new("file is read-only")
        .with_hint(hint)
        .with("path", path)
}

/// A refusal by the operating system, as in `cannot read the file: permission denied`.
pub(crate) fn system(action: &str, path: &str, error: io::Error) -> ToolError {
    let reason = error.to_string().to_lowercase();
    let reason = reason.split(" (os error").next().unwrap_or_default();
    ToolError::new(format!("cannot {action}: {reason}"))
        .with("path", path)
        .with_source(error)
}

/// Ends work that nobody is waiting for any more.
pub(crate) fn check_cancelled(ctx: &ToolContext) -> Result<(), ToolError> {
    if ctx.is_cancelled() {
        return Err(ToolError::new("the call was cancelled"));
    }
    Ok(())
}
