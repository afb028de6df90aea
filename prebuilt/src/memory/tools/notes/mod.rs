//! `memory`.

mod file;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{State, ToolContext, ToolError, tool};

use self::file::NotesFile;
use crate::support::wording::shorten;

const MAX_ECHO_CHARS: usize = 1000;

pub(super) struct Directory(pub(super) PathBuf);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    Add,
    Replace,
    Remove,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
pub(super) enum Target {
    /// MEMORY.md, for what you have learnt about your work.
    #[serde(rename = "self")]
    Own,
    /// USER.md, for what you have learnt about the user.
    #[serde(rename = "user")]
    User,
}

/// Keep notes for later sessions. A change is saved at once, but does not alter the running
/// prompt: it loads at the start of the next session.
#[tool(tags = ["memory"], capabilities = ["write_files"], destructive, register = false)]
pub(super) fn memory(
    /// What to do to the notes.
    action: Action,
    /// For add: the note. For replace and remove: the exact text to find; its first occurrence is
    /// changed.
    #[arg(min_len = 1)]
    text: &str,
    #[arg(default = Target::Own)] target: Target,
    /// For replace: the text to put in its place.
    #[arg(default = "")]
    with: &str,
    directory: State<Directory>,
    ctx: &ToolContext,
) -> Result<String, ToolError> {
    let name = match target {
        Target::Own => "MEMORY.md",
        Target::User => "USER.md",
    };
    if text.contains('\0') || with.contains('\0') {
        return Err(ToolError::plain("a note must not contain a NUL character"));
    }
    let not_found = || ToolError::plain(format!("not found: {}", shorten(text, MAX_ECHO_CHARS)));
    match action {
        Action::Add if text.trim().is_empty() => {
            return Err(ToolError::plain("text must not be blank"));
        }
        Action::Replace | Action::Remove
            if matches!(directory.0.join(name).try_exists(), Ok(false)) =>
        {
            return Err(not_found());
        }
        _ => {}
    }
    let file = NotesFile::claim(&directory.0, name, ctx)?;
    let notes = file.text();
    let (verb, changed) = match action {
        Action::Add => ("add", Some(add(notes, text))),
        Action::Replace => (
            "replace",
            around(notes, text)
                .map(|(before, after)| [before, &with_endings_of(notes, with), after].concat()),
        ),
        Action::Remove => ("remove", remove(notes, text)),
    };
    file.save(&changed.ok_or_else(not_found)?)?;
    Ok(format!("ok ({verb} → {name}); loads next session"))
}

/// `text` with CRLF line endings, if that is what `notes` has.
fn with_endings_of(notes: &str, text: &str) -> String {
    if notes.contains("\r\n") {
        return text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    text.to_owned()
}

fn add(notes: &str, text: &str) -> String {
    let gap = if notes.trim().is_empty() { "" } else { "\n" };
    notes.trim().to_owned() + &with_endings_of(notes, &format!("{gap}- {text}\n"))
}

/// What comes before and after the first occurrence of `text`.
fn around<'a>(notes: &'a str, text: &str) -> Option<(&'a str, &'a str)> {
    notes
        .split_once(&with_endings_of(notes, text))
        .or_else(|| notes.split_once(text))
}

/// Also takes the line away, if nothing but a bullet is left of it.
fn remove(notes: &str, text: &str) -> Option<String> {
    let (before, after) = around(notes, text)?;
    let (earlier, start) = before.split_at(before.rfind('\n').map_or(0, |end| end + 1));
    // If the text ends a line, what follows is another note.
    let (end, later) = match text.ends_with('\n') {
        true => ("", after),
        false => after.split_once('\n').unwrap_or((after, "")),
    };
    Some(match [start, end].concat().trim() {
        "-" | "*" | "+" | "" => [earlier, later].concat(),
        _ => [before, after].concat(),
    })
}
