//! The glob that narrows a search to some files.

use std::path::{Component, Path};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use toolwright::ToolError;

use crate::support::fs::workspace::{Workspace, show};

const MAX_GLOB_BYTES: usize = 1000;

/// Compiles a glob that applies at any depth. It only ever filters what the walk finds.
pub(super) fn compile_glob(workspace: &Workspace, glob: &str) -> Result<GlobSet, ToolError> {
    let invalid = |reason: String| {
        ToolError::new(format!("Error searching files: {reason}"))
            .with_hint("Globs look like *.py or src/**/*.{ts,tsx}.")
    };
    if glob.len() > MAX_GLOB_BYTES {
        return Err(invalid(format!(
            "the glob is longer than {MAX_GLOB_BYTES} bytes"
        )));
    }
    let relative = workspace.relative(Path::new(glob.trim()))?;
    if relative
        .components()
        .any(|part| part == Component::ParentDir)
    {
        return Err(workspace.escape());
    }
    let pattern = match show(&relative).as_str() {
        "." => "**".to_owned(),
        directory if glob.ends_with('/') => format!("**/{directory}/**"),
        pattern => format!("**/{pattern}"),
    };
    GlobBuilder::new(&pattern)
        .literal_separator(true)
        .build()
        .and_then(|glob| GlobSetBuilder::new().add(glob).build())
        .map_err(|error| invalid(format!("invalid glob {glob:?}: {}", error.kind())))
}
