//! What the editor shows: numbered lines, a change in its surroundings, and directories.

use std::ops::RangeInclusive;

use toolwright::{ToolContext, ToolError};

use super::Report;
use super::change::Change;
use super::document::Document;
use crate::files::list::is_directory;
use crate::files::walk::{Entry, Kind, Order, Walk};
use crate::support::charset::Charset;
use crate::support::fs::errors;
use crate::support::fs::workspace::{Location, Workspace};
use crate::support::wording::first_chars;

const MAX_CHARS: usize = 16_000;
/// Kept free for the notice that ends a cut view.
const NOTICE_CHARS: usize = 100;
const CONTEXT_LINES: usize = 4;
const DIRECTORY_DEPTH: usize = 2;

pub(super) fn path(
    workspace: &Workspace,
    location: &Location,
    range: Option<[i64; 2]>,
    named: Option<Charset>,
    ctx: &ToolContext,
) -> Result<Report, ToolError> {
    if workspace
        .metadata(location)?
        .is_some_and(|metadata| metadata.is_dir())
    {
        if range.is_some() {
            return Err(ToolError::new("view_range cannot be used with a directory")
                .with_hint("Leave it out."));
        }
        return directory(workspace, location, ctx).map(Report::plain);
    }
    let document = Document::load(&workspace.open_file(location)?, &location.shown, named)?;
    let line_count = document.text.lines().count();
    let lines = range.map_or(Ok(1..=line_count), |range| checked_range(range, line_count))?;
    Ok(Report::about(
        &document,
        numbered(&document.text, lines, MAX_CHARS),
    ))
}

fn checked_range(
    [first, last]: [i64; 2],
    line_count: usize,
) -> Result<RangeInclusive<usize>, ToolError> {
    let in_file = |line: i64| {
        usize::try_from(line)
            .ok()
            .filter(|line| (1..=line_count).contains(line))
    };
    let problem = match (
        in_file(first),
        if last == -1 {
            Some(line_count)
        } else {
            in_file(last)
        },
    ) {
        (Some(first), Some(last)) if first <= last => return Ok(first..=last),
        (Some(_), Some(_)) => "ends before it starts".to_owned(),
        _ if line_count == 0 => "is outside the file, which is empty".to_owned(),
        _ => format!("is outside the file, which has lines 1..{line_count}"),
    };
    Err(
        ToolError::new(format!("view_range [{first}, {last}] {problem}"))
            .with_hint("Give [first, last]; a last line of -1 means the end."),
    )
}

/// The changed lines as they are now, with a few on each side.
pub(super) fn change(old_text: &str, text: &str, change: &Change, path: &str) -> String {
    let Change { range, text: new } = change;
    // A line break that opens a pure insertion only ends the line before it.
    let opens_with_break =
        range.is_empty() && range.start == old_text.len() && !old_text.ends_with('\n');
    let first = line_at(text, range.start) + usize::from(opens_with_break && !old_text.is_empty());
    let last = line_at(
        text,
        range.start + new.strip_suffix('\n').unwrap_or(new).len(),
    );
    let heading = format!("The file {path} has been edited:\n");
    let shown = first.saturating_sub(CONTEXT_LINES).max(1)..=last + CONTEXT_LINES;
    let room = MAX_CHARS - heading.chars().count();
    heading + &numbered(text, shown, room)
}

/// The number of the line that `offset` is in.
pub(super) fn line_at(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

/// Those of `lines` that `text` has, numbered, in at most `max_chars` characters.
pub(super) fn numbered(text: &str, lines: RangeInclusive<usize>, max_chars: usize) -> String {
    let selected = (1..=*lines.end()).zip(text.lines()).skip(lines.start() - 1);
    let rows =
        selected.map(|(number, line)| format!("{number:>6}\t{}", first_chars(line, max_chars)));
    fit(rows, max_chars, |whole_rows| {
        match lines.start() + whole_rows {
            line if whole_rows == 0 => {
                format!("[Truncated: line {line} is too long to show in full.]")
            }
            line => format!("[Truncated. View from line {line} to continue.]"),
        }
    })
}

fn directory(
    workspace: &Workspace,
    start: &Location,
    ctx: &ToolContext,
) -> Result<String, ToolError> {
    let should_enter = |entry: &Entry| entry.depth < DIRECTORY_DEPTH && !entry.is_hidden();
    let walk = Walk::new(workspace, start, Order::DepthFirst, should_enter)?;
    let rows = walk
        .take_while(|_| !ctx.is_cancelled())
        .filter(|entry| !entry.is_hidden())
        .map(|entry| {
            let suffix = match entry.kind {
                Kind::UnreadableDirectory => "/ (could not be read)",
                _ if is_directory(workspace, start, &entry) => "/",
                _ => "",
            };
            entry.shown(start) + suffix
        });
    let listing = fit(rows, MAX_CHARS, |_| {
        "[Truncated. View a subdirectory to see more.]".to_owned()
    });
    errors::check_cancelled(ctx)?;
    Ok(listing)
}

/// Joins rows with newlines. If they do not all fit, a `notice` follows the ones that do; it is
/// told how many are whole.
fn fit(
    rows: impl Iterator<Item = String>,
    max_chars: usize,
    notice: impl FnOnce(usize) -> String,
) -> String {
    let mut joined = String::new();
    let mut chars = 0;
    for row in rows {
        if chars > 0 {
            joined.push('\n');
            chars += 1;
        }
        joined.push_str(&row);
        chars += row.chars().count();
        if chars > max_chars {
            let fitting = first_chars(&joined, max_chars - NOTICE_CHARS);
            let kept = fitting
                .rsplit_once('\n')
                .map_or(fitting, |(whole_rows, _)| whole_rows);
            return format!("{kept}\n{}", notice(fitting.matches('\n').count()));
        }
    }
    joined
}
