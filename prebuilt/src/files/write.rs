//! `file_write`.

use std::fs::File;
use std::io;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{ToolContext, ToolError, tool};

use crate::support::charset::{Charset, NotText, TextStream};
use crate::support::fs::atomic::{Existing, Slot, already_exists};
use crate::support::fs::errors;
use crate::support::fs::workspace::{Location, Workspace};
use crate::support::wording::failure;

const MAX_CHARS: usize = 200_000;
/// How far a file is read in search of its encoding. One that is ASCII so far counts as UTF-8.
const MAX_PROBE_BYTES: u64 = 64 << 20;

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
    let stored = probe(&old.file).map_err(|error| errors::system("read the file", path, error))?;
    let guess = stored.ok().and_then(Charset::guessed_name);
    let unencodable = |charset| move |character| errors::unencodable(path, charset, character);

    if mode == Mode::Append {
        let charset = stored.map_err(|reason| errors::not_text(path, reason))?;
        slot.append(old, &charset.encode(content).map_err(unencodable(charset))?)?;
        return Ok(guess.map(|name| format!("The text was appended in {name}, like the rest.")));
    }
    // With none of the old bytes left, there is no reason to stake the new text on a guess.
    let charset = stored
        .ok()
        .filter(|_| guess.is_none())
        .unwrap_or(Charset::PLAIN_UTF8);
    let bom = charset.bom();
    let text = content
        .strip_prefix('\u{FEFF}')
        .filter(|_| !bom.is_empty())
        .unwrap_or(content);
    slot.replace(
        old,
        &[bom, &charset.encode(text).map_err(unencodable(charset))?].concat(),
    )?;
    Ok(guess.map(|name| format!("The file was in {name} and is now in UTF-8.")))
}

fn probe(file: &File) -> io::Result<Result<Charset, NotText>> {
    let mut stream = match TextStream::open(io::Read::take(file, MAX_PROBE_BYTES))? {
        Ok(stream) => stream,
        Err(reason) => return Ok(Err(reason)),
    };
    while stream.charset().is_none() && stream.next_piece()?.is_some() {}
    Ok(Ok(stream.charset().unwrap_or(Charset::PLAIN_UTF8)))
}
