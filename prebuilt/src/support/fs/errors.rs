//! The failures that more than one file tool reports.

use std::io;

use toolwright::{ToolContext, ToolError};

use crate::support::wording::failure;

pub(crate) fn missing_file(path: &str) -> ToolError {
    failure(
        "file does not exist",
        "Paths start at the root. List the directory to see what is there.",
    )
    .with("path", path)
}

pub(crate) fn not_a_file(path: &str) -> ToolError {
    failure(
        "path is not a file",
        "Only regular files can be used, not directories, pipes or devices.",
    )
    .with("path", path)
}

pub(crate) fn missing_directory(path: &str) -> ToolError {
    failure(
        format!("Directory not found: {path}"),
        "Paths start at the root, which is \".\".",
    )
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
