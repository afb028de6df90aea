//! `str_replace_editor`.

mod change;
mod document;
mod view;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{ToolContext, ToolError, tool};

use self::change::Change;
use self::document::Document;
use super::write::{Mode, check_target, lookalike_note};
use crate::support::charset::Charset;
use crate::support::fs::atomic::LockedFile;
use crate::support::fs::text;
use crate::support::fs::workspace::{Location, Workspace};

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
    /// How many occurrences `replace_all` replaced. `content` shows the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    replacements: Option<usize>,
    /// A guess at the encoding of a file that is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

impl Report {
    fn plain(content: String) -> Self {
        Self {
            content,
            replacements: None,
            encoding: None,
            notes: Vec::new(),
        }
    }

    fn about(document: &Document, content: String) -> Self {
        let notes = text::reading_notes(&content, document.charset, document.has_malformed_bytes);
        Self {
            content,
            replacements: None,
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
    /// For str_replace: replace every occurrence of old_str, however many there are.
    #[arg(default)]
    replace_all: bool,
    /// Such as "windows-1252", for a file without a byte order mark. Guessed if left out.
    encoding: Option<&str>,
    ctx: &ToolContext,
) -> Result<Report, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let location = workspace.locate(path)?;
    let named = text::named_charset(encoding)?;
    match command {
        Command::View => {
            let range = view_range.and_then(|range| <[i64; 2]>::try_from(range).ok());
            view::path(&workspace, &location, range, named, ctx)
        }
        Command::Create => {
            let content = required(file_text, "file_text", "create")?;
            let bytes =
                text::encode_file(content, named.unwrap_or(Charset::UTF8), &location.shown)?;
            document::check_size(bytes.len(), &location.shown)?;
            check_target(&workspace, &location, path, Mode::Create)?;
            let mut report =
                Report::plain(format!("File created successfully at: {}", location.shown));
            report.notes.extend(lookalike_note(&workspace, &location));
            LockedFile::new(&workspace, &location, ctx)?.create(&bytes)?;
            Ok(report)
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
                return Err(ToolError::new(cause).with_hint("Send the replacement as new_str."));
            }
            let new = new_str.unwrap_or_default();
            let (mut report, count) = edit(&workspace, &location, named, ctx, |text| {
                Change::replace(text, old, new, replace_all, ctx)
            })?;
            report.replacements = replace_all.then_some(count);
            Ok(report)
        }
        Command::Insert => {
            let after = required(insert_line, "insert_line", "insert")?;
            let lines = required(new_str, "new_str", "insert")?;
            let plan = |text: &str| Ok(vec![Change::insert(text, after, lines)?]);
            Ok(edit(&workspace, &location, named, ctx, plan)?.0)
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
/// Gives the number of changes too.
fn edit(
    workspace: &Workspace,
    location: &Location,
    named: Option<Charset>,
    ctx: &ToolContext,
    plan: impl FnOnce(&str) -> Result<Vec<Change>, ToolError>,
) -> Result<(Report, usize), ToolError> {
    let path = &location.shown;
    workspace.open_file(location)?;
    let target = LockedFile::new(workspace, location, ctx)?;
    let old = target
        .existing()?
        .ok_or_else(|| workspace.missing_file(location))?;
    let document = Document::load(&old.file, path, named)?;
    // A wrong guess may be why the text was not found.
    let changes =
        plan(&document.text).map_err(|error| match text::guess_note(document.charset) {
            Some(note) => error.with("notes", [note]),
            None => error,
        })?;
    let (bytes, new_text) = document.after(&changes, path)?;
    target.replace(old, &bytes)?;
    drop(target);
    let content = view::change(&document.text, &new_text, &changes[0], path);
    Ok((Report::about(&document, content), changes.len()))
}
