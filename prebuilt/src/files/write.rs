//! `file_write`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{ToolContext, ToolError, tool};

use crate::support::charset::{Charset, TextError};
use crate::support::fs::atomic::{Existing, Slot, already_exists};
use crate::support::fs::workspace::{Location, Workspace};
use crate::support::fs::{errors, text};
use crate::support::wording::failure;

const MAX_CHARS: usize = 200_000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    #[default]
    Create,
    Overwrite,
    Append,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Written,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Written {
    status: Status,
    path: String,
    /// The size of this call's content in UTF-8.
    bytes: usize,
    mode: Mode,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Write a whole text file, or append to one. To change part of a file, use str_replace_editor.
#[tool(tags = ["file", "filesystem", "write"], capabilities = ["write_files"], destructive, overridable)]
pub(super) fn file_write(
    /// The file, relative to the workspace root.
    path: &str,
    /// The exact text, at most 200000 characters. No newline is added.
    content: &str,
    /// "create" fails if the file exists. "overwrite" and "append" create a missing file.
    #[arg(default)]
    mode: Mode,
    /// Create missing parent directories.
    #[arg(default)]
    create_dirs: bool,
    ctx: &ToolContext,
) -> Result<Written, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let location = workspace.locate(path)?;
    if content.chars().count() > MAX_CHARS {
        let hint = format!("Send at most {MAX_CHARS} characters a call, and append the rest.");
        return Err(failure("content is too large", hint));
    }
    check_target(&workspace, &location, path, mode)?;
    if create_dirs && let Some(parent) = location.real.parent() {
        let made = workspace.dir().create_dir_all(parent);
        made.map_err(|error| workspace.explain("create the parent directory", &location, error))?;
    }

    let slot = Slot::claim(&workspace, &location, ctx)?;
    let existing = if mode == Mode::Create {
        None
    } else {
        slot.existing()?
    };
    let note = match existing {
        Some(old) => write_over(&slot, old, &location.shown, content, mode)?,
        None => slot.create(content.as_bytes()).map(|()| None)?,
    };
    drop(slot);
    let notes = Vec::from_iter(note);
    Ok(Written {
        status: Status::Written,
        path: location.shown,
        bytes: content.len(),
        mode,
        notes,
    })
}

/// Refuses a path that cannot become a file in this mode.
pub(super) fn check_target(
    workspace: &Workspace,
    location: &Location,
    as_sent: &str,
    mode: Mode,
) -> Result<(), ToolError> {
    let refusal =
        |cause| Err(failure(cause, "Give the path of a file.").with("path", &*location.shown));
    match workspace.metadata(location)? {
        Some(metadata) if !metadata.is_file() => refusal("path exists and is not a file"),
        Some(_) if mode == Mode::Create => Err(already_exists(&location.shown)),
        _ if as_sent.ends_with(std::path::is_separator) => refusal("path ends with a slash"),
        _ => Ok(()),
    }
}

/// Overwrites or appends to a file in its own encoding, and gives a note if that was a guess.
fn write_over(
    slot: &Slot<'_>,
    old: Existing,
    path: &str,
    content: &str,
    mode: Mode,
) -> Result<Option<String>, ToolError> {
    if mode == Mode::Append {
        let charset = text::detect(&old.file, path, None)?;
        slot.append(old, &text::encode(content, charset, path)?)?;
        let guess = charset.guessed_name();
        return Ok(guess.map(|name| format!("The text was appended in {name}, like the rest.")));
    }
    let stored = match Charset::detect(&old.file, None) {
        Ok(charset) => charset,
        Err(TextError::Binary) => Charset::UTF8,
        Err(TextError::Io(error)) => return Err(errors::system("read the file", path, error)),
    };
    if stored.bom_len() > 0 {
        let marked = format!(
            "\u{FEFF}{}",
            content.strip_prefix('\u{FEFF}').unwrap_or(content)
        );
        slot.replace(old, &text::encode(&marked, stored, path)?)?;
    } else {
        slot.replace(old, content.as_bytes())?;
    }
    let guess = stored.guessed_name();
    Ok(guess.map(|name| format!("The file was in {name} and is now in UTF-8.")))
}
