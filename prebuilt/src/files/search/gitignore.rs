//! The rules of the `.gitignore` files in the root.
//!
//! The `ignore` crate only matches here. Its own walker would open files by their absolute paths,
//! and read rules from above the root.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::scan::read_small_file;
use crate::support::charset::Charset;
use crate::support::fs::workspace::Workspace;
use crate::support::sync::lock;

pub(super) struct Gitignores<'a> {
    workspace: &'a Workspace,
    by_directory: Mutex<HashMap<PathBuf, Option<Arc<Gitignore>>>>,
}

impl<'a> Gitignores<'a> {
    pub(super) fn new(workspace: &'a Workspace) -> Self {
        Self {
            workspace,
            by_directory: Mutex::default(),
        }
    }

    /// Whether the nearest `.gitignore` with a rule for this path from the root excludes it.
    pub(super) fn excludes(&self, path: &Path, is_dir: bool) -> bool {
        for directory in path.ancestors().skip(1) {
            let Some(rules) = self.rules_in(directory) else {
                continue;
            };
            let verdict = rules.matched(path.strip_prefix(directory).unwrap_or(path), is_dir);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
        }
        false
    }

    fn rules_in(&self, directory: &Path) -> Option<Arc<Gitignore>> {
        let mut cache = lock(&self.by_directory);
        let rules = cache.entry(directory.to_owned());
        rules.or_insert_with(|| self.load(directory)).clone()
    }

    fn load(&self, directory: &Path) -> Option<Arc<Gitignore>> {
        let mut bytes = Vec::new();
        read_small_file(self.workspace, &directory.join(".gitignore"), &mut bytes).ok()?;
        let charset = Charset::detect(&bytes[..], None).ok()?;
        let mut builder = GitignoreBuilder::new(".");
        for line in charset.decode(&bytes).0.lines() {
            // Like Git, go on after a rule that makes no sense.
            let _ = builder.add_line(None, line);
        }
        builder.build().ok().map(Arc::new)
    }
}
