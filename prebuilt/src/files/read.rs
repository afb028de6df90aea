//! `file_read`.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolContext, ToolError, tool};

use crate::support::charset::{Charset, TextStream};
use crate::support::fs::errors;
use crate::support::fs::workspace::Workspace;
use crate::support::wording::{failure, first_chars};

const MAX_CHARS: i64 = 20_000;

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
    /// The legacy encoding that the file was taken to be in.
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
    #[arg(default = 1)]
    start_line: i64,
    /// Last line to read, inclusive. 0 reads to the end.
    #[arg(default = 0)]
    end_line: i64,
    /// Most characters to return, up to 20000. A cut result says where to continue.
    #[arg(default = MAX_CHARS)]
    max_chars: i64,
    ctx: &ToolContext,
) -> Result<Excerpt, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let location = workspace.locate(path)?;
    let file = workspace.open_file(&location)?;
    let path = location.shown;
    let failed = |error| errors::system("read the file", &path, error);
    let mut stream = TextStream::open(file)
        .map_err(failed)?
        .map_err(|reason| errors::not_text(&path, reason))?;

    let first = start_line.max(1).unsigned_abs();
    let last = match u64::try_from(end_line) {
        Ok(0) => u64::MAX,
        Ok(last) if last >= first => last,
        _ => {
            let cause = "end_line must be greater than or equal to start_line";
            return Err(failure(cause, "Use 0 to read to the end."));
        }
    };
    let max_chars = max_chars.clamp(1, MAX_CHARS) as usize;
    let mut selection = Selection::new(first, last, max_chars);
    while selection.wants_more() {
        errors::check_cancelled(ctx)?;
        let Some(piece) = stream.next_piece().map_err(failed)? else {
            break;
        };
        selection.feed(piece);
    }

    let mut excerpt = selection.into_excerpt(path);
    excerpt.encoding = stream.charset().and_then(Charset::guessed_name);
    let malformed_in = stream.charset().filter(|_| stream.had_malformed_bytes());
    excerpt
        .notes
        .extend(errors::reading_notes(&excerpt.content, malformed_in));
    Ok(excerpt)
}

/// Keeps the wanted lines of a text that arrives in pieces, and little more than fits.
struct Selection {
    first: u64,
    last: u64,
    max_chars: usize,
    /// The line that the next character belongs to.
    line: u64,
    line_has_begun: bool,
    /// The selected lines, with their own line ends.
    kept: String,
}

impl Selection {
    fn new(first: u64, last: u64, max_chars: usize) -> Self {
        Self {
            first,
            last,
            max_chars,
            line: 1,
            line_has_begun: false,
            kept: String::new(),
        }
    }

    fn wants_more(&self) -> bool {
        // A character takes at most four bytes, so by then more is kept than can be returned.
        self.line <= self.last && self.kept.len() <= 4 * (self.max_chars + 2)
    }

    fn feed(&mut self, piece: &str) {
        for part in piece.split_inclusive('\n') {
            if !self.wants_more() {
                return;
            }
            if self.line >= self.first {
                self.kept.push_str(part);
            }
            self.line_has_begun = !part.ends_with('\n');
            self.line += u64::from(!self.line_has_begun);
        }
    }

    fn into_excerpt(self, path: String) -> Excerpt {
        let lines_seen = self.line - u64::from(!self.line_has_begun);
        let selected = self.kept.lines().collect::<Vec<_>>().join("\n");
        let fitting = first_chars(&selected, self.max_chars);
        let mut excerpt = Excerpt {
            path,
            start_line: self.first,
            end_line: lines_seen,
            content: fitting.to_owned(),
            truncated: fitting.len() < selected.len(),
            next_start_line: None,
            encoding: None,
            notes: Vec::new(),
        };
        if excerpt.truncated {
            excerpt.describe_cut(selected[fitting.len()..].starts_with('\n'));
        } else if self.first > lines_seen.max(1) {
            excerpt
                .notes
                .push(format!("The file ends at line {lines_seen}."));
        }
        excerpt
    }
}

impl Excerpt {
    fn describe_cut(&mut self, at_line_end: bool) {
        let at_line_start = !at_line_end && self.content.ends_with('\n');
        if at_line_start {
            self.content.pop();
        }
        let between_lines = at_line_end || at_line_start;
        self.end_line = self.start_line + self.content.matches('\n').count() as u64;
        // Sending the reader back to the only line shown would have it read that for ever.
        let is_overlong = !between_lines && self.end_line == self.start_line;
        self.next_start_line = Some(self.end_line + u64::from(between_lines || is_overlong));
        if is_overlong {
            let line = self.end_line;
            self.notes.push(format!(
                "Line {line} is longer than max_chars; only its start is shown."
            ));
        }
    }
}
