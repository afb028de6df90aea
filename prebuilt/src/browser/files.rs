//! The files that the browser writes in the root, and those that it uploads from there.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use toolwright::{ToolContext, ToolError};

use crate::support::fs::atomic::LockedFile;
use crate::support::fs::workspace::Workspace;

/// The total for one browser. Every copy is kept, since a page may read a file at any time.
const MAX_UPLOADED_BYTES: u64 = 512 << 20;

/// Writes or replaces a PDF, and returns its path from the root.
pub(super) fn save_pdf(path: &str, pdf: &[u8], ctx: &ToolContext) -> Result<String, ToolError> {
    let workspace = Workspace::open(ctx)?;
    let location = workspace.locate(path)?;
    // The real path counts too, since a link named a.pdf can lead to any file.
    let is_pdf = |path: &str| path.to_lowercase().ends_with(".pdf");
    if !is_pdf(path) || !is_pdf(&location.real.to_string_lossy()) {
        let cause = "file_path must name a .pdf file";
        return Err(ToolError::new(cause)
            .with_hint("Nothing was written.")
            .with("path", &location.shown));
    }
    if workspace.metadata(&location)?.is_some_and(|m| !m.is_file()) {
        return Err(ToolError::new("path exists and is not a file").with("path", &location.shown));
    }
    workspace.create_parents(&location)?;
    LockedFile::new(&workspace, &location, ctx)?.write(pdf)?;
    Ok(location.shown)
}

/// A copy of a file in the root. Chromium opens an upload later and by its path, where by then a
/// link could lead out of the root.
pub(super) struct Upload {
    pub(super) path: PathBuf,
    pub(super) bytes: u64,
    _directory: TempDir,
}

impl Upload {
    /// Copies `path` to a place under `scratch`, unless that makes too much with `earlier_bytes`.
    pub(super) fn copy(
        path: &str,
        scratch: &Path,
        earlier_bytes: u64,
        ctx: &ToolContext,
    ) -> Result<Self, ToolError> {
        let workspace = Workspace::open(ctx)?;
        let location = workspace.locate(path)?;
        let file = workspace.open_file(&location)?;
        let failed = |error| workspace.explain("copy the file", &location, error);
        let bytes = file.metadata().map_err(failed)?.len();
        if bytes > MAX_UPLOADED_BYTES - earlier_bytes {
            let cause = format!(
                "A browser can upload {} MiB in all, and {} has {bytes} bytes",
                MAX_UPLOADED_BYTES >> 20,
                location.shown
            );
            return Err(ToolError::new(cause).with_hint("The count starts again with each launch."));
        }
        let directory = TempDir::new_in(scratch).map_err(failed)?;
        let name = Path::new(&location.shown).file_name().unwrap_or_default();
        let path = directory.path().join(name);
        let mut copy = File::create(&path).map_err(failed)?;
        io::copy(&mut file.take(bytes), &mut copy).map_err(failed)?;
        Ok(Self {
            path,
            bytes,
            _directory: directory,
        })
    }
}
