//! `file_write`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{ToolContext, ToolError, tool};

use crate::support::charset::{Charset, TextError};
use crate::support::fs::atomic::{Existing, LockedFile, already_exists};
use crate::support::fs::workspace::{Location, Workspace};
use crate::support::fs::{errors, lookalike, text};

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
    /// The exact text. No newline is added. If it is too long for one call, append the rest.
    #[arg(max_len = MAX_CHARS)]
    content: &str,
    /// "create" fails if the file exists. "overwrite" and "append" create a missing file.
    #[arg(default)]
    mode: Mode,
    /// Create missing parent directories.
    #[arg(default)]
    create_dirs: bool,
    /// Such as "utf-8" or "windows-1252". If left out, a new file is UTF-8 and an append is in the
    /// file's own encoding.
    encoding: Option<&str>,
    ctx: &ToolContext,
) -> Result<Written, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let location = workspace.locate(path)?;
    check_target(&workspace, &location, path, mode)?;
    let named = text::named_charset(encoding)?;
    let mut notes = Vec::from_iter(lookalike_note(&workspace, &location));
    if create_dirs {
        workspace.create_parents(&location)?;
    }

    let target = LockedFile::new(&workspace, &location, ctx)?;
    let existing = if mode == Mode::Create {
        None
    } else {
        target.existing()?
    };
    let path = &location.shown;
    match existing {
        Some(old) if mode == Mode::Append => {
            notes.extend(append(&target, old, path, content, named)?)
        }
        Some(old) => notes.extend(overwrite(&target, old, path, content, named)?),
        None => target.create(&text::encode_file(
            content,
            named.unwrap_or(Charset::UTF8),
            path,
        )?)?,
    }
    drop(target);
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
    let refusal = |cause| {
        Err(ToolError::new(cause)
            .with_hint("Give the path of a file.")
            .with("path", &*location.shown))
    };
    match workspace.metadata(location)? {
        Some(metadata) if !metadata.is_file() => refusal("path exists and is not a file"),
        Some(_) if mode == Mode::Create => Err(already_exists(&location.shown)),
        _ if as_sent.ends_with(std::path::is_separator) => refusal("path ends with a slash"),
        _ => Ok(()),
    }
}

/// Warns that a new file is about to stand beside one whose name looks the same.
pub(super) fn lookalike_note(workspace: &Workspace, location: &Location) -> Option<String> {
    // An ASCII name has one spelling, which saves most writes a listing of their directory.
    if location.shown.is_ascii() {
        return None;
    }
    let lookalike = lookalike::describe(workspace.dir(), &location.real)?;
    Some(format!("This is a new file. {lookalike}"))
}

/// Appends in the file's own encoding, and gives a note if that was a guess.
fn append(
    target: &LockedFile<'_>,
    old: Existing,
    path: &str,
    content: &str,
    named: Option<Charset>,
) -> Result<Option<String>, ToolError> {
    // ASCII is the same in every encoding that could be guessed, so a long log need not be read.
    let named = named.or(content.is_ascii().then_some(Charset::UTF8));
    let charset = text::detect(&old.file, path, named)?;
    if old.metadata.len() == 0 {
        target.append(old, &text::encode_file(content, charset, path)?)?;
    } else {
        target.append(old, &text::encode(content, charset, path)?)?;
    }
    Ok(charset.guessed_name().map(|name| {
        format!("The text was appended in {name}, a guess at the file's encoding. Set encoding to choose another.")
    }))
}

/// Keeps a BOM and its encoding, unless another is named. A guessed encoding is not kept: none of
/// the old bytes remain, and the guess may be wrong.
fn overwrite(
    target: &LockedFile<'_>,
    old: Existing,
    path: &str,
    content: &str,
    named: Option<Charset>,
) -> Result<Option<String>, ToolError> {
    let stored = match Charset::detect(&old.file, named) {
        Ok(charset) => charset,
        Err(TextError::Binary) => Charset::UTF8,
        Err(TextError::Io(error)) => return Err(errors::system("read the file", path, error)),
    };
    let guess = stored.guessed_name();
    let charset = match named {
        Some(named) if named.name() != stored.name() => named,
        None if guess.is_some() => Charset::UTF8,
        _ => stored,
    };
    target.replace(old, &text::encode_file(content, charset, path)?)?;
    Ok(guess.map(|name| format!("The file was in {name}, at a guess, and is now in UTF-8.")))
}
