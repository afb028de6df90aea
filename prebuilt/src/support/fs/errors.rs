//! The failures and notes that more than one file tool reports.

use std::io;

use toolwright::{ToolContext, ToolError};

#[cfg(feature = "files")]
use crate::support::charset::{Charset, NotText};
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

#[cfg(feature = "files")]
pub(crate) fn not_text(path: &str, reason: NotText) -> ToolError {
    let hint = match reason {
        NotText::Binary => "It has NUL bytes, and only text files can be used.",
        NotText::UnmarkedUtf16 => {
            "It looks like UTF-16 without a byte order mark. Convert it to UTF-8."
        }
        NotText::Utf32 => "It is UTF-32, which is not supported. Convert it to UTF-8.",
    };
    failure("file appears to be binary", hint).with("path", path)
}

#[cfg(feature = "files")]
pub(crate) fn unencodable(path: &str, charset: Charset, character: char) -> ToolError {
    failure(
        format!(
            "the file's encoding, {}, cannot hold {character:?}",
            charset.name()
        ),
        "Leave that character out, or overwrite the whole file, which saves it as UTF-8.",
    )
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

/// What a reader should know about the `shown` part of a file. `malformed_in` is the file's charset
/// if some of its bytes are not valid in it.
#[cfg(feature = "files")]
pub(crate) fn reading_notes(shown: &str, malformed_in: Option<Charset>) -> Vec<String> {
    let malformed = malformed_in
        .filter(|_| shown.contains(char::REPLACEMENT_CHARACTER))
        .map(|charset| {
            format!(
                "Bytes that are not valid {} are shown as \u{FFFD}.",
                charset.name()
            )
        });
    let lone_returns = shown.contains('\r').then(|| {
        "Carriage returns without a line feed are kept as text, and do not end a line.".to_owned()
    });
    malformed.into_iter().chain(lone_returns).collect()
}
