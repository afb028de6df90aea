//! `list_files`.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolContext, ToolError, tool};

use super::walk::{Entry, Kind, Order, Walk};
use crate::support::fs::errors;
use crate::support::fs::workspace::{Location, Workspace, or_dot, show};
use crate::support::wording::Examples;

const MAX_ENTRIES: usize = 500;

#[derive(Serialize, JsonSchema)]
pub(super) struct Listing {
    /// Sorted, and relative to `path`.
    files: Vec<String>,
    /// Sorted, and relative to `path`.
    directories: Vec<String>,
    total_files: usize,
    total_dirs: usize,
    path: String,
    recursive: bool,
    /// Whether there are more entries than were returned.
    truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// List the files and directories in a directory, hidden ones included: at most 500, nearest
/// first. To find a file by name, use file_search.
#[tool(tags = ["file", "filesystem", "read"], capabilities = ["read_files"], read_only, idempotent, overridable)]
pub(super) fn list_files(
    /// The directory, relative to the workspace root, which is ".".
    path: &str,
    /// Also list everything in its subdirectories.
    #[arg(default)]
    recursive: bool,
    ctx: &ToolContext,
) -> Result<Listing, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let start = workspace.locate(path)?;
    if !workspace
        .metadata(&start)?
        .ok_or_else(|| workspace.missing_directory(&start))?
        .is_dir()
    {
        let cause = format!("Path is not a directory: {}", start.shown);
        return Err(
            ToolError::new(cause).with_hint("Read it, or list the directory that holds it.")
        );
    }

    let mut walk = Walk::new(&workspace, &start, Order::BreadthFirst, |_| recursive)?;
    let mut files = Vec::new();
    let mut directories = Vec::new();
    let mut unreadable = Examples::default();
    for entry in walk.by_ref().take(MAX_ENTRIES) {
        errors::check_cancelled(ctx)?;
        let name = show(&entry.path);
        if entry.kind == Kind::UnreadableDirectory {
            unreadable.add(&name);
        }
        if is_directory(&workspace, &start, &entry) {
            directories.push(name);
        } else {
            files.push(name);
        }
    }
    let truncated = walk.next().is_some();
    files.sort_unstable();
    directories.sort_unstable();
    Ok(Listing {
        total_files: files.len(),
        total_dirs: directories.len(),
        files,
        directories,
        path: start.shown,
        recursive,
        truncated,
        notes: Vec::from_iter(unreadable.note("Could not be read")),
    })
}

/// A link counts as a directory when it leads to one inside the root.
pub(super) fn is_directory(workspace: &Workspace, start: &Location, entry: &Entry) -> bool {
    match entry.kind {
        Kind::Directory | Kind::UnreadableDirectory => true,
        Kind::Link => workspace
            .resolve(&start.real.join(&entry.path))
            .is_ok_and(|real| workspace.dir().is_dir(or_dot(&real))),
        Kind::File | Kind::Special => false,
    }
}
