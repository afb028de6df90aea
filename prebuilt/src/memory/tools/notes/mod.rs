//! The `memory` tool, and its notes as text for a prompt.

mod file;

use std::io;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{State, ToolContext, ToolError, tool};

use crate::memory::background;
use crate::support::excerpt::excerpt;
use crate::support::wording::shorten;

const MAX_ECHO_CHARS: usize = 1000;
/// Of one read, and of each file's part of a prompt.
const MAX_READ_CHARS: usize = 20_000;

/// Well within the longest name of a folder.
const MAX_NAME_BYTES: usize = 200;

pub(super) struct Directory(pub(super) PathBuf);

impl Directory {
    /// Each user of a server has a folder of their own. Capitals are escaped too, since some file
    /// systems do not tell them apart.
    fn of(&self, ctx: &ToolContext) -> PathBuf {
        let user = match ctx.user_id() {
            Some(user) if ctx.is_multi_user() => user,
            _ => return self.0.clone(),
        };
        let mut path = self.0.join("users");
        let mut name = "id-".to_owned();
        for byte in user.bytes() {
            if name.len() >= MAX_NAME_BYTES {
                path.push(std::mem::replace(&mut name, "id-".to_owned()));
            }
            match byte {
                b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => name.push(byte.into()),
                _ => name += &format!("%{byte:02x}"),
            }
        }
        path.join(name)
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    Add,
    Replace,
    Remove,
    Read,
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

impl Target {
    fn file_name(self) -> &'static str {
        match self {
            Self::Own => "MEMORY.md",
            Self::User => "USER.md",
        }
    }
}

/// Keep notes for later sessions, or read them as they are now. A change is saved at once, but does
/// not alter the running prompt: it loads at the start of the next session.
#[tool(tags = ["memory"], capabilities = ["write_files"], destructive, register = false)]
pub(super) async fn memory(
    /// What to do to the notes.
    action: Action,
    /// For add: the note. For replace and remove: the exact text to find; its first occurrence is
    /// changed.
    #[arg(default = "")]
    text: String,
    #[arg(default = Target::Own)] target: Target,
    /// For replace: the text to put in its place.
    #[arg(default = "")]
    with: String,
    /// For read: how many characters to skip, to go on after a result that was cut.
    #[arg(default = 0)]
    start_char: usize,
    directory: State<Directory>,
    ctx: &ToolContext,
) -> Result<String, ToolError> {
    let name = target.file_name();
    let path = directory.of(ctx).join(name);
    let (verb, edit): (_, fn(&str, &str, &str) -> _) = match action {
        Action::Read => return read(path, name, start_char).await,
        Action::Add => ("add", |notes, text, _| Some(add(notes, text))),
        Action::Replace => ("replace", replace),
        Action::Remove => ("remove", |notes, text, _| remove(notes, text)),
    };
    if text.is_empty() {
        return Err(ToolError::plain(format!("text is required for {verb}")));
    }
    if matches!(action, Action::Add) && text.trim().is_empty() {
        return Err(ToolError::plain("text must not be blank"));
    }
    if text.contains('\0') || with.contains('\0') {
        return Err(ToolError::plain("a note must not contain a NUL character"));
    }
    let not_found = format!("not found: {}", shorten(&text, MAX_ECHO_CHARS));
    match file::change(path, ctx.clone(), move |notes| edit(notes, &text, &with)).await {
        Ok(true) => Ok(format!("ok ({verb} → {name}); loads next session")),
        Ok(false) => Err(ToolError::plain(not_found)),
        Err(error) => Err(ToolError::plain(format!("cannot change {name}: {error}"))),
    }
}

async fn read(path: PathBuf, name: &str, start_char: usize) -> Result<String, ToolError> {
    let notes = background::run_blocking(move || Ok(file::read(&path))).await;
    let notes = notes
        .map_err(ToolError::plain)?
        .map_err(|error| ToolError::plain(format!("cannot read {name}: {error}")))?;
    if notes.is_empty() {
        return Ok(format!("({name} is empty)"));
    }
    page(&notes, start_char).ok_or_else(|| {
        ToolError::plain(format!(
            "{name} has only {} characters",
            notes.chars().count()
        ))
    })
}

/// The notes from `start_char` on, if there are any, and how to read the rest if they are too long.
fn page(notes: &str, start_char: usize) -> Option<String> {
    let piece = excerpt(notes, start_char, MAX_READ_CHARS).ok()?;
    match (piece.text, piece.next_start_index) {
        ("", _) => None,
        (text, None) => Some(text.to_owned()),
        (text, Some(next)) => Some(format!(
            "{text}\n[Cut here. For more, use the memory tool's read action with start_char {next}.]"
        )),
    }
}

/// The notes that [`memory`](crate::memory::memory) keeps in `directory`, as text for a system
/// prompt. It is empty if there are none, and has the first 20,000 characters of each file.
///
/// # Errors
/// If a file exists, but cannot be read as UTF-8.
pub fn load_notes(directory: impl AsRef<Path>) -> io::Result<String> {
    let mut sections = Vec::new();
    for (target, heading) in [
        (Target::Own, "Your notes from earlier sessions"),
        (Target::User, "Your notes about the user"),
    ] {
        let name = target.file_name();
        let path = directory.as_ref().join(name);
        let notes = file::read(&path).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot read {}: {error}", path.display()),
            )
        })?;
        if !notes.trim().is_empty()
            && let Some(start) = page(&notes, 0)
        {
            sections.push(format!("{heading} ({name}):\n{}", start.trim_end()));
        }
    }
    Ok(sections.join("\n\n"))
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

fn replace(notes: &str, text: &str, with: &str) -> Option<String> {
    let (before, after) = split_at_match(notes, text)?;
    Some([before, &with_endings_of(notes, with), after].concat())
}

/// What comes before and after the first occurrence of `text`.
fn split_at_match<'a>(notes: &'a str, text: &str) -> Option<(&'a str, &'a str)> {
    notes
        .split_once(&with_endings_of(notes, text))
        .or_else(|| notes.split_once(text))
}

/// Also takes the line away, if nothing but a bullet is left of it.
fn remove(notes: &str, text: &str) -> Option<String> {
    let (before, after) = split_at_match(notes, text)?;
    let (earlier, start) = before.split_at(before.rfind('\n').map_or(0, |end| end + 1));
    // If the text ends a line, what follows is another note.
    let (end, later) = if text.ends_with('\n') {
        ("", after)
    } else {
        after.split_once('\n').unwrap_or((after, ""))
    };
    Some(match [start, end].concat().trim() {
        "-" | "*" | "+" | "" => [earlier, later].concat(),
        _ => [before, after].concat(),
    })
}
