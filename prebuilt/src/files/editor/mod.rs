//! `str_replace_editor`.

mod change;
mod document;
mod view;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{ToolContext, ToolError, tool};

use self::change::Change;
use self::document::Document;
use super::write::{Mode, check_target};
use crate::support::fs::atomic::Slot;
use crate::support::fs::errors;
use crate::support::fs::workspace::{Location, Workspace};
use crate::support::wording::failure;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Command {
    View,
    Create,
    StrReplace,
    Insert,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Report {
    content: String,
    /// The legacy encoding that the file was taken to be in.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

impl Report {
    fn plain(content: String) -> Self {
        Self {
            content,
            encoding: None,
            notes: Vec::new(),
        }
    }

    fn about(document: &Document, content: String) -> Self {
        let malformed_in = document.has_malformed_bytes.then_some(document.charset);
        let notes = errors::reading_notes(&content, malformed_in);
        Self {
            content,
            encoding: document.charset.guessed_name(),
            notes,
        }
    }
}

/// View a text file with line numbers, create one, or change part of one while the rest stays as
/// it is. For files over 10 MiB use file_read; to replace a whole file, file_write.
#[tool(
    tags = ["file", "filesystem", "write"],
    capabilities = ["read_files", "write_files"],
    destructive,
    overridable
)]
pub(super) fn str_replace_editor(
    /// "view" shows a file, or two levels of a directory. "create" needs file_text. "str_replace"
    /// needs old_str. "insert" needs insert_line and new_str.
    command: Command,
    /// The file or directory, relative to the workspace root.
    path: &str,
    /// For create: the content of the new file.
    file_text: Option<&str>,
    /// For view: [first, last] line, counting from 1. A last line of -1 means the end.
    #[arg(min_len = 2, max_len = 2)]
    view_range: Option<Vec<i64>>,
    /// For str_replace: text that occurs exactly once, whitespace included, without line numbers.
    old_str: Option<&str>,
    /// For str_replace: the replacement; leave out to delete. For insert: the lines to add.
    new_str: Option<&str>,
    /// For insert: the line to add after. 0 is the top of the file.
    insert_line: Option<i64>,
    ctx: &ToolContext,
) -> Result<Report, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let location = workspace.locate(path)?;
    match command {
        Command::View => {
            let range = view_range.and_then(|range| <[i64; 2]>::try_from(range).ok());
            view::path(&workspace, &location, range, ctx)
        }
        Command::Create => {
            let text = required(file_text, "file_text", "create")?;
            document::check_size(text.len() as u64, &location.shown)?;
            check_target(&workspace, &location, path, Mode::Create)?;
            Slot::claim(&workspace, &location, ctx)?.create(text.as_bytes())?;
            Ok(Report::plain(format!(
                "File created successfully at: {}",
                location.shown
            )))
        }
        Command::StrReplace => {
            let old = required(
                old_str.filter(|old| !old.is_empty()),
                "old_str",
                "str_replace",
            )?;
            // Otherwise a replacement sent under the wrong name would silently delete the text.
            if new_str.is_none() && file_text.is_some_and(|text| !text.is_empty()) {
                let cause = "file_text is not used by the str_replace command";
                return Err(failure(cause, "Send the replacement as new_str."));
            }
            let new = new_str.unwrap_or_default();
            edit(&workspace, &location, ctx, |text| {
                Change::replace(text, old, new, ctx)
            })
        }
        Command::Insert => {
            let after = required(insert_line, "insert_line", "insert")?;
            let lines = required(new_str, "new_str", "insert")?;
            edit(&workspace, &location, ctx, |text| {
                Change::insert(text, after, lines)
            })
        }
    }
}

fn required<T>(value: Option<T>, parameter: &str, command: &str) -> Result<T, ToolError> {
    value.ok_or_else(|| {
        ToolError::new(format!(
            "{parameter} parameter is required for {command} command"
        ))
    })
}

/// Reads, changes and replaces a file under one lock, so that no other edit is lost in between.
fn edit(
    workspace: &Workspace,
    location: &Location,
    ctx: &ToolContext,
    plan: impl FnOnce(&str) -> Result<Change, ToolError>,
) -> Result<Report, ToolError> {
    let path = &location.shown;
    workspace.open_file(location)?;
    let slot = Slot::claim(workspace, location, ctx)?;
    let old = slot.existing()?.ok_or_else(|| errors::missing_file(path))?;
    let document = Document::load(&old.file, path)?;
    let change = plan(&document.text)?;
    slot.replace(old, &document.bytes_after(&change, path)?)?;
    drop(slot);
    Ok(Report::about(
        &document,
        view::change(&document.text, &change, path),
    ))
}
