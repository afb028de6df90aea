//! `file_read`.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolContext, ToolError, tool};

use crate::support::fs::workspace::Workspace;
use crate::support::fs::{errors, text};
use crate::support::wording::{MAX_CHARS, first_chars};

#[derive(Serialize, JsonSchema)]
pub(super) struct Excerpt {
    path: String,
    start_line: u64,
    /// The last line in `content`, or the file's last line if `content` has none.
    end_line: u64,
    content: String,
    /// Whether `max_chars` cut the selected lines short.
    truncated: bool,
    /// The `start_line` that continues a cut result.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_start_line: Option<u64>,
    /// The `start_char` that continues a cut result exactly, even within a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_start_char: Option<u64>,
    /// A guess at the encoding of a file that is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Read a text file of any size, or a range of its lines, without line numbers.
/// To find where something is, search first.
#[tool(tags = ["file", "filesystem", "read"], capabilities = ["read_files"], read_only, idempotent, overridable)]
pub(super) fn file_read(
    /// The file, relative to the workspace root.
    path: &str,
    /// First line to read, counting from 1.
    #[arg(default = 1, min = 1, clamp)]
    start_line: u64,
    /// Last line to read, inclusive. 0 reads to the end.
    #[arg(default = 0)]
    end_line: u64,
    /// Most characters to return. A cut result says where to continue.
    #[arg(default = MAX_CHARS, min = 1, max = MAX_CHARS, clamp)]
    max_chars: usize,
    /// Skip all before this character, counting from 0 at the top of the file. To continue a cut
    /// result, repeat the call with its next_start_char.
    #[arg(default = 0, min = 0, clamp)]
    start_char: u64,
    /// Such as "windows-1252", for a file without a byte order mark. Guessed if left out.
    encoding: Option<&str>,
    ctx: &ToolContext,
) -> Result<Excerpt, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let location = workspace.locate(path)?;
    let file = workspace.open_file(&location)?;
    let path = location.shown;
    let failed = |error| errors::system("read the file", &path, error);
    let mut stream = text::stream(file, &path, text::named_charset(encoding)?)?;

    let last = if end_line == 0 { u64::MAX } else { end_line };
    if last < start_line {
        let cause = "end_line must be greater than or equal to start_line";
        return Err(ToolError::new(cause).with_hint("Use 0 to read to the end."));
    }
    let mut selection = Selection::new(start_line..=last, start_char, max_chars);
    while selection.wants_more() {
        errors::check_cancelled(ctx)?;
        let Some(piece) = stream.next_piece().map_err(failed)? else {
            selection.finish();
            break;
        };
        selection.feed(piece);
    }

    let mut excerpt = selection.into_excerpt(path);
    excerpt.encoding = stream.charset().guessed_name();
    let notes = text::reading_notes(
        &excerpt.content,
        stream.charset(),
        stream.had_malformed_bytes(),
    );
    excerpt.notes.extend(notes);
    Ok(excerpt)
}

/// A place in the text. A CRLF counts as one character, as it is shown.
#[derive(Clone, Copy)]
struct Position {
    line: u64,
    chars: u64,
}

/// Keeps the wanted part of a text that arrives in pieces, and little more than fits.
struct Selection {
    lines: RangeInclusive<u64>,
    first_char: u64,
    max_chars: usize,
    /// Where the next character is.
    next: Position,
    line_has_begun: bool,
    /// Whether the last piece ended in a CR, which may be half of a CRLF.
    holds_return: bool,
    /// Where `kept` starts.
    start: Option<Position>,
    kept: String,
}

impl Selection {
    fn new(lines: RangeInclusive<u64>, first_char: u64, max_chars: usize) -> Self {
        Self {
            lines,
            first_char,
            max_chars,
            next: Position { line: 1, chars: 0 },
            line_has_begun: false,
            holds_return: false,
            start: None,
            kept: String::new(),
        }
    }

    fn wants_more(&self) -> bool {
        // A character takes at most four bytes, so by then more is kept than can be returned.
        self.next.line <= *self.lines.end() && self.kept.len() <= 4 * (self.max_chars + 2)
    }

    fn feed(&mut self, piece: &str) {
        let held = if self.holds_return { "\r" } else { "" };
        let mut text = [held, piece].concat();
        if text.contains('\r') {
            text = text.replace("\r\n", "\n");
        }
        self.holds_return = text.ends_with('\r');
        for part in text
            .strip_suffix('\r')
            .unwrap_or(&text)
            .split_inclusive('\n')
        {
            if !self.wants_more() {
                return;
            }
            self.take(part);
        }
    }

    fn finish(&mut self) {
        if self.holds_return {
            self.take("\r");
        }
    }

    /// Takes a line, or a part of one.
    fn take(&mut self, part: &str) {
        let chars = part.chars().count() as u64;
        let skipped = self.first_char.saturating_sub(self.next.chars);
        if self.lines.contains(&self.next.line) && skipped < chars {
            self.start.get_or_insert(Position {
                line: self.next.line,
                chars: self.next.chars + skipped,
            });
            self.kept
                .push_str(&part[first_chars(part, skipped as usize).len()..]);
        }
        self.line_has_begun = !part.ends_with('\n');
        self.next.line += u64::from(!self.line_has_begun);
        self.next.chars += chars;
    }

    fn into_excerpt(self, path: String) -> Excerpt {
        let lines_seen = self.next.line - u64::from(!self.line_has_begun);
        let selected = self.kept.strip_suffix('\n').unwrap_or(&self.kept);
        let fitting = first_chars(selected, self.max_chars);
        let mut excerpt = Excerpt {
            path,
            start_line: self.start.map_or(*self.lines.start(), |start| start.line),
            end_line: lines_seen,
            content: fitting.to_owned(),
            truncated: fitting.len() < selected.len(),
            next_start_line: None,
            next_start_char: None,
            encoding: None,
            notes: Vec::new(),
        };
        match self.start {
            Some(start) if excerpt.truncated => {
                excerpt.describe_cut(start, selected[fitting.len()..].starts_with('\n'));
            }
            None if *self.lines.start() > lines_seen.max(1) => {
                excerpt
                    .notes
                    .push(format!("The file ends at line {lines_seen}."));
            }
            None if self.first_char > 0 => {
                let end = self.next.chars;
                excerpt.notes.push(format!(
                    "Line {lines_seen}, the last one asked for, ends at character {end}."
                ));
            }
            _ => {}
        }
        excerpt
    }
}

impl Excerpt {
    fn describe_cut(&mut self, start: Position, at_line_end: bool) {
        let at_line_start = !at_line_end && self.content.ends_with('\n');
        let line_breaks = self.content.matches('\n').count() as u64;
        self.end_line = start.line + line_breaks - u64::from(at_line_start);
        // A newline that is all there is must stay, or `next_start_char` would not advance.
        if at_line_start && self.content.len() > 1 {
            self.content.pop();
        }
        self.next_start_char = Some(start.chars + self.content.chars().count() as u64);
        let between_lines = at_line_end || at_line_start;
        // If only one line was shown, pointing back to it would make the caller read it for ever.
        let is_overlong = !between_lines && self.end_line == start.line;
        self.next_start_line = Some(self.end_line + u64::from(between_lines || is_overlong));
        if is_overlong {
            let line = self.end_line;
            self.notes.push(format!(
                "Line {line} is longer than max_chars. next_start_char continues it; next_start_line skips its rest."
            ));
        }
    }
}
