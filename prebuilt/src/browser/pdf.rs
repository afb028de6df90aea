//! Where a PDF goes. The file is opened through a handle on the root, which no link leads out of.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use toolwright::ToolError;

use crate::support::wording::shorten;

/// Writes `pdf`, and returns its path from the root.
pub(super) fn save(root: &Path, path: &str, pdf: &[u8]) -> Result<String, ToolError> {
    let escape = || {
        let root = root.display();
        ToolError::new(format!(
            "file_path must stay within the configured root: {root}"
        ))
    };
    let inside = from_root(root, Path::new(path)).ok_or_else(escape)?;
    match write(root, &inside, pdf) {
        Ok(()) => Ok(inside.to_string_lossy().into_owned()),
        // This is how `cap_std` reports a way out; the system's own refusals have a code.
        Err(e) if e.kind() == io::ErrorKind::PermissionDenied && e.raw_os_error().is_none() => {
            Err(escape())
        }
        Err(error) => Err(ToolError::new(format!(
            "Cannot write {}: {error}",
            shorten(path, 200)
        ))),
    }
}

fn from_root(root: &Path, path: &Path) -> Option<PathBuf> {
    let is_root = |prefix: &&Path| prefix.canonicalize().is_ok_and(|real| real == root);
    let inside = match path.has_root() {
        true => path.strip_prefix(path.ancestors().find(is_root)?).ok()?,
        false => path,
    };
    Some(
        inside
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect(),
    )
}

fn write(root: &Path, path: &Path, pdf: &[u8]) -> io::Result<()> {
    let root = Dir::open_ambient_dir(root, ambient_authority())?;
    // A plain open of a named pipe would wait.
    let mut options = OpenOptions::new();
    options
        .write(true)
        .create(true)
        .truncate(true)
        .nonblock(true);
    let opened = root
        .open_with(path, &options)
        .or_else(|error| match path.parent() {
            Some(parent) if error.kind() == io::ErrorKind::NotFound => {
                root.create_dir_all(parent)?;
                root.open_with(path, &options)
            }
            _ => Err(error),
        });
    opened?.write_all(pdf)
}
