//! `file_search` and `search_files`.

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolContext, ToolError, tool};

use super::scan::{Hit, Scan, compile_glob};
use crate::support::fs::errors;
use crate::support::fs::workspace::Workspace;
use crate::support::wording::{failure, first_chars, shorten};

const MAX_RESULTS: i64 = 100;
const MAX_PREVIEW_CHARS: usize = 240;
const MAX_PATTERN_CHARS: usize = 10_000;
const MAX_OUTPUT_LINES: usize = 500;
const MAX_LINE_CHARS: usize = 500;
/// How much of an overlong line is kept ahead of its match.
const LEAD_CHARS: usize = 100;

#[derive(Serialize, JsonSchema)]
pub(super) struct SearchResults {
    query: String,
    /// The path that was searched.
    root: String,
    results: Vec<SearchResult>,
    /// Whether there are more than `max_results`.
    truncated: bool,
    /// What was skipped or guessed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct SearchResult {
    path: String,
    match_type: MatchType,
    /// Null for a match in the file's name.
    line: Option<usize>,
    preview: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum MatchType {
    Filename,
    Content,
}

/// Find literal text in file names and file contents, ignoring case. Skips binary files, files
/// over 1 MB, and directories such as .git and node_modules. For a regular expression, use
/// search_files.
#[tool(tags = ["file", "filesystem", "search"], capabilities = ["read_files"], read_only, idempotent, overridable)]
pub(super) fn file_search(
    /// The text to find, within one line. No wildcards.
    query: &str,
    /// The directory or file to search, relative to the workspace root. Empty for the root.
    #[arg(default = "")]
    path: &str,
    /// Search only files that match, at any depth, such as "*.py".
    #[arg(default = "**/*")]
    glob: &str,
    /// Most results to return, up to 100.
    #[arg(default = 20)]
    max_results: i64,
    ctx: &ToolContext,
) -> Result<SearchResults, ToolError> {
    if query.trim().is_empty() {
        return Err(failure(
            "query is required",
            "To see files without searching, list them.",
        ));
    }
    if query.contains('\n') {
        return Err(failure(
            "query must be a single line",
            "Search for one of its lines.",
        ));
    }
    let matcher = LineMatcher::literal(query)?;
    let workspace = Workspace::open(ctx)?;
    let start = workspace.locate(if path.trim().is_empty() { "." } else { path })?;
    if workspace.metadata(&start)?.is_none() {
        let hint = "Leave path out to search everything.";
        return Err(failure("search path does not exist", hint).with("path", start.shown));
    }

    let limit = max_results.clamp(1, MAX_RESULTS) as usize;
    let glob = compile_glob(&workspace, glob)?;
    let scan = Scan {
        workspace: &workspace,
        start: &start,
        glob,
        include_hidden: true,
        limit,
        ctx,
    };
    let findings = scan.run(|file| {
        let by_name = matcher
            .regex
            .is_match(file.name)
            .then(|| (None, file.name.to_owned()));
        let by_content = matcher.lines(file.text, ctx).map(|(number, line)| {
            (
                Some(number),
                shorten(line.trim(), MAX_PREVIEW_CHARS).into_owned(),
            )
        });
        by_name
            .into_iter()
            .chain(by_content)
            .take(limit + 1)
            .collect()
    })?;

    let results = findings.hits.into_iter().map(
        |Hit {
             path,
             found: (line, preview),
         }| {
            let match_type = if line.is_some() {
                MatchType::Content
            } else {
                MatchType::Filename
            };
            SearchResult {
                path,
                match_type,
                line,
                preview,
            }
        },
    );
    Ok(SearchResults {
        query: query.to_owned(),
        root: start.shown,
        results: results.collect(),
        truncated: findings.truncated,
        notes: findings.notes,
    })
}

#[derive(Serialize, JsonSchema)]
pub(super) struct MatchingLines {
    /// One `path:line:text` for each match, or `No matches found`.
    output: String,
    /// Whether matches were left out or a long line was cut.
    truncated: bool,
    /// What was cut, skipped or guessed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Find the lines that match a regular expression, like grep -rn: at most 500. Skips hidden and
/// binary files, files over 1 MB, and directories such as node_modules. For plain text or file
/// names, use file_search.
#[tool(tags = ["file", "filesystem", "search"], capabilities = ["read_files"], read_only, idempotent, overridable)]
pub(super) fn search_files(
    /// The directory or file to search, relative to the workspace root, which is ".".
    path: &str,
    /// Matched against each line. Case-sensitive unless it starts with (?i). No lookaround or
    /// backreferences.
    regex: &str,
    /// Search only files that match this glob, at any depth, such as "*.py".
    #[arg(default = "*")]
    file_pattern: &str,
    ctx: &ToolContext,
) -> Result<MatchingLines, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let start = workspace.locate(path)?;
    workspace
        .metadata(&start)?
        .ok_or_else(|| errors::missing_directory(&start.shown))?;
    let matcher = LineMatcher::pattern(regex)?;

    let limit = MAX_OUTPUT_LINES;
    let glob = compile_glob(&workspace, file_pattern)?;
    let scan = Scan {
        workspace: &workspace,
        start: &start,
        glob,
        include_hidden: false,
        limit,
        ctx,
    };
    let mut findings = scan.run(|file| {
        let lines = matcher.lines(file.text, ctx).take(limit + 1);
        lines
            .map(|(number, line)| matcher.quote(number, line))
            .collect()
    })?;

    let has_cut_line = findings.hits.iter().any(|hit| hit.found.is_cut);
    if has_cut_line {
        findings.notes.push(format!(
            "Lines over {MAX_LINE_CHARS} characters are cut around the match."
        ));
    }
    if findings.truncated {
        findings.notes.push(format!(
            "Only the first {limit} matches are shown. Narrow the search."
        ));
    }
    let lines = findings
        .hits
        .iter()
        .map(|Hit { path, found }| format!("{path}:{}:{}", found.number, found.text));
    let lines: Vec<_> = lines.collect();
    Ok(MatchingLines {
        output: if lines.is_empty() {
            "No matches found".to_owned()
        } else {
            lines.join("\n")
        },
        truncated: findings.truncated || has_cut_line,
        notes: findings.notes,
    })
}

struct QuotedLine {
    number: usize,
    text: String,
    is_cut: bool,
}

struct LineMatcher {
    regex: Regex,
    /// Whether one fast pass over a whole file can rule out all its lines.
    can_screen_files: bool,
}

impl LineMatcher {
    fn literal(text: &str) -> Result<Self, ToolError> {
        let regex = compile(
            text,
            RegexBuilder::new(&regex::escape(text)).case_insensitive(true),
        )?;
        Ok(Self {
            regex,
            can_screen_files: true,
        })
    }

    fn pattern(pattern: &str) -> Result<Self, ToolError> {
        let regex = compile(
            pattern,
            RegexBuilder::new(pattern).multi_line(true).crlf(true),
        )?;
        // These anchors, and `^` or `$` under `(?-m)`, see the ends of a line only in a lone line.
        let may_anchor_to_ends = pattern.contains(r"\A")
            || pattern.contains(r"\z")
            || (pattern.contains("(?") && pattern.contains('-'));
        Ok(Self {
            regex,
            can_screen_files: !may_anchor_to_ends,
        })
    }

    /// The matching lines of `text`, with their numbers.
    fn lines<'a>(
        &'a self,
        text: &'a str,
        ctx: &'a ToolContext,
    ) -> impl Iterator<Item = (usize, &'a str)> {
        let text = if self.can_screen_files && !self.regex.is_match(text) {
            ""
        } else {
            text
        };
        (1..)
            .zip(text.lines())
            .take_while(|_| !ctx.is_cancelled())
            .filter(|(_, line)| self.regex.is_match(line))
    }

    fn quote(&self, number: usize, line: &str) -> QuotedLine {
        if first_chars(line, MAX_LINE_CHARS).len() == line.len() {
            return QuotedLine {
                number,
                text: line.to_owned(),
                is_cut: false,
            };
        }
        let match_start = self.regex.find(line).map_or(0, |found| found.start());
        let text = match line[..match_start].char_indices().nth_back(LEAD_CHARS - 1) {
            Some((start, _)) if start > 0 => {
                format!("...{}", shorten(&line[start..], MAX_LINE_CHARS - 3))
            }
            _ => shorten(line, MAX_LINE_CHARS).into_owned(),
        };
        QuotedLine {
            number,
            text,
            is_cut: true,
        }
    }
}

fn compile(as_sent: &str, builder: &RegexBuilder) -> Result<Regex, ToolError> {
    if as_sent.chars().count() > MAX_PATTERN_CHARS {
        let cause = format!(
            "Error searching files: the search is over {MAX_PATTERN_CHARS} characters long"
        );
        return Err(failure(cause, "Search for a part of it."));
    }
    builder.build().map_err(|error| {
        let cause = format!(
            "Error searching files: invalid regex: {}",
            crate::support::wording::regex_fault(&error)
        );
        failure(
            cause,
            "Put a backslash before any of ( ) [ ] { } * + ? . | that is meant literally.",
        )
    })
}
