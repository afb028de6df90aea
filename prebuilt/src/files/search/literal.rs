//! `file_search`.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolContext, ToolError, tool};

use super::glob::compile_glob;
use super::matcher::LineMatcher;
use super::scan::{Hit, Scan};
use crate::support::fs::text;
use crate::support::fs::workspace::Workspace;
use crate::support::wording::shorten;

const MAX_PREVIEW_CHARS: usize = 240;

#[derive(Serialize, JsonSchema)]
pub(crate) struct SearchResults {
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

/// Find literal text in file names and file contents, ignoring case. In a directory, skips binary
/// files, files over 1 MB, and directories such as .git and node_modules. For a regular
/// expression, use search_files.
#[tool(tags = ["file", "filesystem", "search"], capabilities = ["read_files"], read_only, idempotent, overridable)]
pub(crate) fn file_search(
    /// The text to find, within one line. No wildcards.
    query: &str,
    /// The directory, or file of any size, to search, relative to the workspace root. Empty for
    /// the root.
    #[arg(default = "")]
    path: &str,
    /// Search only files that match, at any depth, such as "*.py".
    #[arg(default = "**/*")]
    glob: &str,
    /// Most results to return.
    #[arg(default = 20, min = 1, max = 100, clamp)]
    max_results: usize,
    /// The encoding of files that are not UTF-8, such as "windows-1252". Guessed if left out.
    encoding: Option<&str>,
    ctx: &ToolContext,
) -> Result<SearchResults, ToolError> {
    if query.trim().is_empty() {
        return Err(ToolError::new("query is required")
            .with_hint("To see files without searching, list them."));
    }
    if query.contains('\n') {
        return Err(
            ToolError::new("query must be a single line").with_hint("Search for one of its lines.")
        );
    }
    let matcher = LineMatcher::literal(query)?;
    let workspace = Workspace::open(ctx)?;
    let start = workspace.locate(if path.trim().is_empty() { "." } else { path })?;
    if workspace.metadata(&start)?.is_none() {
        let hint = "Leave path out to search everything.";
        return Err(workspace
            .not_found("search path does not exist", hint, &start)
            .with("path", start.shown));
    }

    let scan = Scan {
        workspace: &workspace,
        start: &start,
        glob: compile_glob(&workspace, glob)?,
        include_hidden: true,
        gitignores: None,
        named_charset: text::named_charset(encoding)?,
        limit: max_results,
        ctx,
    };
    let findings = scan.run(|file| {
        let mut found = Vec::new();
        if matcher.regex.is_match(file.name) {
            found.push((None, file.name.to_owned()));
        }
        for line in matcher
            .lines(file)
            .filter(|line| line.is_match)
            .take(max_results + 1)
        {
            let preview = shorten(line.text.trim(), MAX_PREVIEW_CHARS);
            found.push((Some(line.number), preview.into_owned()));
        }
        found
    })?;
    Ok(SearchResults {
        query: query.to_owned(),
        root: start.shown,
        results: findings.hits.into_iter().map(SearchResult::new).collect(),
        truncated: findings.truncated,
        notes: findings.notes,
    })
}

impl SearchResult {
    fn new(hit: Hit<(Option<usize>, String)>) -> Self {
        let (line, preview) = hit.found;
        Self {
            path: hit.path,
            match_type: line.map_or(MatchType::Filename, |_| MatchType::Content),
            line,
            preview,
        }
    }
}
