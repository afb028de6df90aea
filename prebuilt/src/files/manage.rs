//! `file_move` and `file_delete`. Both act on a link itself, never on what it points to.

use std::io::ErrorKind;
use std::path::Path;

use cap_fs_ext::MetadataExt;
use cap_std::fs::{Dir, Metadata};
use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolContext, ToolError, tools};

use crate::support::fs::atomic::check_not_reserved;
use crate::support::fs::errors;
use crate::support::fs::lock::Lock;
use crate::support::fs::workspace::{Location, Workspace, is_missing, or_dot, show};

#[derive(Serialize, JsonSchema)]
pub(super) struct Moved {
    source: String,
    destination: String,
    /// Whether a file at the destination was overwritten.
    replaced: bool,
}

fn check_replaceable(
    moved: &Metadata,
    replaced: &Metadata,
    overwrite: bool,
    path: &str,
) -> Result<(), ToolError> {
    let refusal = if replaced.is_dir() {
        let hint = "To move into it, add the name to the destination.";
        ToolError::new("destination is a directory").with_hint(hint)
    } else if moved.is_dir() {
        let hint = "A directory cannot take the place of a file.";
        ToolError::new("destination already exists").with_hint(hint)
    } else if !overwrite {
        ToolError::new("destination already exists").with_hint("Set overwrite to replace it.")
    } else if replaced.permissions().readonly() {
        errors::read_only(path)
    } else if is_hard_link_of(moved, replaced) {
        // The system would report success and leave both names.
        same_file()
    } else {
        return Ok(());
    };
    Err(refusal.with("path", path))
}

fn same_file() -> ToolError {
    let hint = "Delete the link that is not wanted.";
    ToolError::new("source and destination are the same file").with_hint(hint)
}

fn is_hard_link_of(one: &Metadata, other: &Metadata) -> bool {
    cfg!(unix) && one.nlink() > 1 && (one.dev(), one.ino()) == (other.dev(), other.ino())
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum EntryKind {
    File,
    Directory,
    Link,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Deleted {
    path: String,
    /// What was at the path.
    deleted: EntryKind,
}

#[tools(tags = ["file", "filesystem", "write"], capabilities = ["write_files"], destructive, overridable, register = false)]
pub(super) mod declared {
    use super::*;

    /// Move or rename a file or a directory.
    #[tool]
    pub(in crate::files) fn file_move(
        /// What to move, relative to the workspace root.
        source: &str,
        /// Its whole new path, name included.
        destination: &str,
        /// Replace a file that is at the destination. A directory is never replaced.
        #[arg(default)]
        overwrite: bool,
        /// Create missing parent directories.
        #[arg(default)]
        create_dirs: bool,
        ctx: &ToolContext,
    ) -> Result<Moved, ToolError> {
        let workspace = Workspace::open(ctx)?;
        let from = locate_entry(&workspace, source)?;
        let to = locate_entry(&workspace, destination)?;
        check_not_reserved(&to)?;
        let moved = existing_entry(&workspace, &from)?;
        if to.real.starts_with(&from.real) {
            let cause = "destination is the source, or inside it";
            return Err(ToolError::new(cause)
                .with_hint("Choose another.")
                .with("path", to.shown));
        }
        if !moved.is_dir() && destination.ends_with(std::path::is_separator) {
            let hint = "Give the whole new path, with the file's name.";
            return Err(ToolError::new("destination ends with a slash")
                .with_hint(hint)
                .with("path", to.shown));
        }
        // A link that took the place of its own target would leave nothing but a loop.
        if workspace
            .resolve(&from.real)
            .is_ok_and(|target| target == to.real)
        {
            return Err(same_file().with("path", to.shown));
        }
        let parent = or_dot(to.real.parent().unwrap_or(&to.real));
        if create_dirs {
            workspace.create_parents(&to)?;
        } else if entry(workspace.dir(), parent, &to)?.is_none() {
            let cause = "parent directory does not exist";
            return Err(workspace.not_found(cause, "Set create_dirs to make it.", &to));
        }

        let (from_dir, from_name) = workspace.open_parent(&from)?;
        let (to_dir, to_name) = workspace.open_parent(&to)?;
        let locks = Lock::take_all(&[&from_dir, &to_dir], ctx)?;
        let moved =
            entry(&from_dir, from_name, &from)?.ok_or_else(|| missing(&workspace, &from))?;
        let replaced = entry(&to_dir, to_name, &to)?;
        if let Some(replaced) = &replaced {
            check_replaceable(&moved, replaced, overwrite, &to.shown)?;
        }
        errors::check_cancelled(ctx)?;
        from_dir
            .rename(from_name, &to_dir, to_name)
            .map_err(|error| workspace.explain("move the path", &from, error))?;
        locks.iter().for_each(Lock::sync_directory);
        Ok(Moved {
            source: from.shown,
            destination: to.shown,
            replaced: replaced.is_some(),
        })
    }

    /// Delete a file or a directory for good. There is no undo.
    #[tool]
    pub(in crate::files) fn file_delete(
        /// What to delete, relative to the workspace root. No wildcards.
        path: &str,
        /// Delete a directory that is not empty, with everything in it.
        #[arg(default)]
        recursive: bool,
        ctx: &ToolContext,
    ) -> Result<Deleted, ToolError> {
        let workspace = Workspace::open(ctx)?;
        let location = locate_entry(&workspace, path)?;
        existing_entry(&workspace, &location)?;
        let (dir, name) = workspace.open_parent(&location)?;
        let lock = Lock::take(&dir, ctx)?;
        let metadata =
            entry(&dir, name, &location)?.ok_or_else(|| missing(&workspace, &location))?;
        errors::check_cancelled(ctx)?;
        let failed = |error| workspace.explain("delete the path", &location, error);

        let deleted = if metadata.is_dir() && recursive {
            let hint = "A part of its contents may be gone. List it to see what is left.";
            dir.remove_dir_all(name)
                .map_err(|error| failed(error).with_hint(hint))?;
            EntryKind::Directory
        } else if metadata.is_dir() {
            dir.remove_dir(name).map_err(|error| {
                if error.kind() != ErrorKind::DirectoryNotEmpty {
                    return failed(error);
                }
                let hint = "Set recursive to delete it with everything in it.";
                ToolError::new("directory is not empty")
                    .with_hint(hint)
                    .with("path", &*location.shown)
            })?;
            EntryKind::Directory
        } else if metadata.is_symlink() {
            cap_fs_ext::DirExt::remove_file_or_symlink(&dir, name).map_err(failed)?;
            EntryKind::Link
        } else if metadata.permissions().readonly() {
            return Err(errors::read_only(&location.shown));
        } else {
            dir.remove_file(name).map_err(failed)?;
            EntryKind::File
        };
        lock.sync_directory();
        Ok(Deleted {
            path: location.shown,
            deleted,
        })
    }
}

/// Locates a path without following a link at its end.
fn locate_entry(workspace: &Workspace, path: &str) -> Result<Location, ToolError> {
    let relative = workspace.relative(errors::check_path(path)?)?;
    let (Some(parent), Some(name)) = (relative.parent(), relative.file_name()) else {
        workspace.resolve(&relative)?;
        let hint = "The root cannot be moved or deleted, and a path cannot end in \"..\".";
        return Err(ToolError::new("path does not end in a name").with_hint(hint));
    };
    let real = workspace.resolve(parent)?.join(name);
    let shown = show(&real);
    Ok(Location { real, shown })
}

fn existing_entry(workspace: &Workspace, location: &Location) -> Result<Metadata, ToolError> {
    entry(workspace.dir(), &location.real, location)?.ok_or_else(|| missing(workspace, location))
}

fn entry(dir: &Dir, path: &Path, location: &Location) -> Result<Option<Metadata>, ToolError> {
    match dir.symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(errors::system("look up the path", &location.shown, error)),
    }
}

fn missing(workspace: &Workspace, location: &Location) -> ToolError {
    let hint = "Paths start at the root. List the directory to see what is there.";
    workspace
        .not_found("path does not exist", hint, location)
        .with("path", &*location.shown)
}
