//! `search_files`.

use std::collections::VecDeque;

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolContext, ToolError, tool};

use super::gitignore::Gitignores;
use super::glob::compile_glob;
use super::matcher::{Line, LineMatcher};
use super::scan::{Hit, Scan, TextFile};
use crate::support::fs::text;
use crate::support::fs::workspace::Workspace;
use crate::support::wording::{first_chars, shorten};

const MAX_OUTPUT_LINES: usize = 500;
const MAX_LINE_CHARS: usize = 500;
/// How much of an overlong line is kept ahead of its match.
const CHARS_BEFORE_MATCH: usize = 100;

#[derive(Serialize, JsonSchema)]
pub(crate) struct MatchingLines {
    /// One `path:line:text` for each match, or `No matches found`.
    output: String,
    /// Whether matches were left out or a long line was cut.
    truncated: bool,
    /// What was cut, skipped or guessed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Find the lines that match a regular expression, like grep -rn: at most 500. In a directory,
/// skips hidden and binary files, files over 1 MB, and directories such as node_modules. For plain
/// text or file names, use file_search.
#[tool(tags = ["file", "filesystem", "search"], capabilities = ["read_files"], read_only, idempotent, overridable)]
pub(crate) fn search_files(
    /// The directory, or file of any size, to search, relative to the workspace root, which is ".".
    path: &str,
    /// Matched against each line. No lookaround or backreferences.
    regex: &str,
    /// Search only files that match this glob, at any depth, such as "*.py".
    #[arg(default = "*")]
    file_pattern: &str,
    /// Lines to show before and after each match, as path-line-text.
    #[arg(default = 0, min = 0, max = 20, clamp)]
    context_lines: usize,
    /// Match upper and lower case alike.
    #[arg(default)]
    ignore_case: bool,
    /// Show only the paths of the files that have a match.
    #[arg(default)]
    names_only: bool,
    /// Skip what .gitignore files exclude.
    #[arg(default)]
    respect_gitignore: bool,
    /// The encoding of files that are not UTF-8, such as "windows-1252". Guessed if left out.
    encoding: Option<&str>,
    ctx: &ToolContext,
) -> Result<MatchingLines, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let start = workspace.locate(path)?;
    workspace
        .metadata(&start)?
        .ok_or_else(|| workspace.missing_directory(&start))?;
    let matcher = LineMatcher::pattern(regex, ignore_case)?;

    let scan = Scan {
        workspace: &workspace,
        start: &start,
        glob: compile_glob(&workspace, file_pattern)?,
        include_hidden: false,
        gitignores: respect_gitignore.then(|| Gitignores::new(&workspace)),
        named_charset: text::named_charset(encoding)?,
        limit: MAX_OUTPUT_LINES,
        ctx,
    };
    let findings = scan.run(|file| {
        if names_only {
            rows(&matcher, file, 0, 1)
        } else {
            rows(&matcher, file, context_lines, MAX_OUTPUT_LINES + 1)
        }
    })?;

    let mut notes = findings.notes;
    let has_cut_line = !names_only && findings.hits.iter().any(|hit| hit.found.is_cut);
    if has_cut_line {
        notes.push(format!(
            "Lines over {MAX_LINE_CHARS} characters are cut around the match."
        ));
    }
    if findings.truncated {
        let unit = match (names_only, context_lines) {
            (true, _) => "files",
            (false, 0) => "matches",
            (false, _) => "lines",
        };
        notes.push(format!(
            "Only the first {MAX_OUTPUT_LINES} {unit} are shown. Narrow the search."
        ));
    }
    let output = if findings.hits.is_empty() {
        "No matches found".to_owned()
    } else if names_only {
        let paths: Vec<_> = findings.hits.into_iter().map(|hit| hit.path).collect();
        paths.join("\n")
    } else {
        like_grep(&findings.hits, context_lines > 0)
    };
    Ok(MatchingLines {
        output,
        truncated: findings.truncated || has_cut_line,
        notes,
    })
}

/// A line of the output: a match, or a line near one.
struct Row {
    number: usize,
    text: String,
    is_match: bool,
    is_cut: bool,
}

impl Row {
    fn new(line: &Line<'_>, regex: &Regex) -> Self {
        let is_cut = first_chars(&line.text, MAX_LINE_CHARS).len() < line.text.len();
        let text = if is_cut {
            cut_around_match(&line.text, regex)
        } else {
            line.text.to_string()
        };
        Self {
            number: line.number,
            text,
            is_match: line.is_match,
            is_cut,
        }
    }
}

fn cut_around_match(line: &str, regex: &Regex) -> String {
    let match_start = regex.find(line).map_or(0, |found| found.start());
    match line[..match_start]
        .char_indices()
        .nth_back(CHARS_BEFORE_MATCH - 1)
    {
        Some((start, _)) if start > 0 => {
            format!("...{}", shorten(&line[start..], MAX_LINE_CHARS - 3))
        }
        _ => shorten(line, MAX_LINE_CHARS).into_owned(),
    }
}

/// A file's matches with `context` lines on each side, until there are `enough` rows.
fn rows(matcher: &LineMatcher, file: TextFile<'_>, context: usize, enough: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut before = VecDeque::new();
    let mut shown_through = 0;
    for line in matcher.lines(file) {
        if line.is_match {
            shown_through = line.number + context;
            rows.extend(before.drain(..));
        }
        if line.number <= shown_through {
            rows.push(Row::new(&line, &matcher.regex));
        } else if context > 0 {
            if before.len() == context {
                before.pop_front();
            }
            before.push_back(Row::new(&line, &matcher.regex));
        }
        if rows.len() >= enough {
            break;
        }
    }
    rows
}

fn like_grep(hits: &[Hit<Row>], marks_gaps: bool) -> String {
    let mut lines = Vec::new();
    let mut next = None;
    for Hit { path, found: row } in hits {
        if marks_gaps && next.is_some_and(|next| next != (path, row.number)) {
            lines.push("--".to_owned());
        }
        next = Some((path, row.number + 1));
        let mark = if row.is_match { ':' } else { '-' };
        lines.push(format!("{path}{mark}{}{mark}{}", row.number, row.text));
    }
    lines.join("\n")
}
