//! The engine of both searches: visits text files on several threads, with results in name order.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::num::NonZero;
use std::path::{Component, Path};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::OpenOptions;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use toolwright::{ToolContext, ToolError};

use super::walk::{Entry, Kind, Order, Walk};
use crate::support::charset::{Charset, NotText};
use crate::support::fs::errors;
use crate::support::fs::workspace::{Location, Workspace, open_regular};
use crate::support::wording::{Examples, failure};

const MAX_FILE_BYTES: u64 = 1_000_000;
const MAX_GLOB_BYTES: usize = 1000;
const MAX_THREADS: usize = 8;
const IGNORED_DIRECTORIES: [&str; 13] = [
    ".git",
    ".hg",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "build",
    "dist",
    "htmlcov",
    "node_modules",
    "venv",
];

/// Which files a search looks at, and how many hits it wants.
pub(super) struct Scan<'a> {
    pub(super) workspace: &'a Workspace,
    /// A directory, or a single file.
    pub(super) start: &'a Location,
    pub(super) glob: GlobSet,
    pub(super) include_hidden: bool,
    pub(super) limit: usize,
    pub(super) ctx: &'a ToolContext,
}

/// A file as a search sees it.
pub(super) struct TextFile<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a str,
}

pub(super) struct Hit<T> {
    pub(super) path: String,
    pub(super) found: T,
}

pub(super) struct Findings<T> {
    pub(super) hits: Vec<Hit<T>>,
    pub(super) truncated: bool,
    /// What was skipped or guessed on the way to the last hit.
    pub(super) notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Skip {
    TooLarge,
    Binary,
    Unreadable,
    Ignored,
    Hidden,
    Link,
    Special,
}

impl Skip {
    fn label(self) -> &'static str {
        match self {
            Self::TooLarge => "Skipped, over 1000000 bytes",
            Self::Binary => "Skipped, binary",
            Self::Unreadable => "Skipped, could not be read",
            Self::Ignored => "Skipped, searched only when given as path",
            Self::Hidden => "Skipped, hidden",
            Self::Link => "Skipped, symbolic link",
            Self::Special => "Skipped, not a regular file",
        }
    }
}

/// What came of an entry that is worth a mention.
enum Outcome<T> {
    Found(Vec<T>, Charset),
    Skipped(Skip),
}

impl Scan<'_> {
    /// Runs `search` on each file until there are more hits than the limit. It need not return
    /// more than one beyond the limit itself.
    pub(super) fn run<T: Send>(
        &self,
        search: impl Fn(TextFile<'_>) -> Vec<T> + Sync,
    ) -> Result<Findings<T>, ToolError> {
        let metadata = self.workspace.metadata(self.start)?;
        let outcomes = if metadata.is_some_and(|metadata| metadata.is_dir()) {
            self.search_tree(&search)?
        } else {
            self.workspace.open_file(self.start)?;
            let name = self.start.shown.rsplit('/').next().unwrap_or_default();
            let outcome = self.search_file(&self.start.real, name, &mut Vec::new(), &search);
            Vec::from_iter(outcome.map(|outcome| (self.start.shown.clone(), outcome)))
        };
        errors::check_cancelled(self.ctx)?;
        Ok(self.summarise(outcomes))
    }

    /// Threads take entries in walk order and finish each one that they take. So whenever they
    /// stop, a prefix of the walk is done, and the result does not depend on their timing.
    fn search_tree<T: Send>(
        &self,
        search: &(impl Fn(TextFile<'_>) -> Vec<T> + Sync),
    ) -> Result<Vec<(String, Outcome<T>)>, ToolError> {
        let should_enter = |entry: &Entry| self.skip_by_name(entry).is_none();
        let walk = Walk::new(self.workspace, self.start, Order::DepthFirst, should_enter)?;
        let walk = Mutex::new(walk.enumerate());
        let outcomes = Mutex::new(BTreeMap::new());
        let hit_count = AtomicUsize::new(0);
        let work = || {
            let mut buffer = Vec::new();
            while hit_count.load(Ordering::Relaxed) <= self.limit && !self.ctx.is_cancelled() {
                let next = walk.lock().unwrap_or_else(PoisonError::into_inner).next();
                let Some((position, entry)) = next else {
                    return;
                };
                let Some(outcome) = self.visit(&entry, &mut buffer, search) else {
                    continue;
                };
                if let Outcome::Found(hits, _) = &outcome {
                    hit_count.fetch_add(hits.len(), Ordering::Relaxed);
                }
                let mut outcomes = outcomes.lock().unwrap_or_else(PoisonError::into_inner);
                outcomes.insert(position, (entry.shown(self.start), outcome));
            }
        };
        thread::scope(|scope| {
            for _ in 1..thread::available_parallelism()
                .map_or(1, NonZero::get)
                .min(MAX_THREADS)
            {
                // If no thread is to be had, this one does all the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        Ok(outcomes
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .into_values()
            .collect())
    }

    fn skip_by_name(&self, entry: &Entry) -> Option<Skip> {
        if entry.kind == Kind::Directory && IGNORED_DIRECTORIES.contains(&&*entry.name()) {
            return Some(Skip::Ignored);
        }
        (!self.include_hidden && entry.is_hidden()).then_some(Skip::Hidden)
    }

    fn visit<T>(
        &self,
        entry: &Entry,
        buffer: &mut Vec<u8>,
        search: impl Fn(TextFile<'_>) -> Vec<T>,
    ) -> Option<Outcome<T>> {
        let is_wanted = || {
            self.glob
                .is_match(Path::new(&self.start.shown).join(&entry.path))
        };
        let skip = match (entry.kind, self.skip_by_name(entry)) {
            (Kind::Directory, skip) => skip?,
            (Kind::UnreadableDirectory, _) => Skip::Unreadable,
            _ if !is_wanted() => return None,
            (_, Some(skip)) => skip,
            (Kind::Link, None) => Skip::Link,
            (Kind::Special, None) => Skip::Special,
            (Kind::File, None) => {
                return self.search_file(
                    &self.start.real.join(&entry.path),
                    &entry.name(),
                    buffer,
                    search,
                );
            }
        };
        Some(Outcome::Skipped(skip))
    }

    fn search_file<T>(
        &self,
        path: &Path,
        name: &str,
        buffer: &mut Vec<u8>,
        search: impl Fn(TextFile<'_>) -> Vec<T>,
    ) -> Option<Outcome<T>> {
        if let Err(skip) = self.load(path, buffer).unwrap_or(Err(Skip::Unreadable)) {
            return Some(Outcome::Skipped(skip));
        }
        let charset = Charset::detect(buffer);
        let hits = search(TextFile {
            name,
            text: &charset.decode(buffer).0,
        });
        (!hits.is_empty()).then_some(Outcome::Found(hits, charset))
    }

    fn load(&self, path: &Path, buffer: &mut Vec<u8>) -> io::Result<Result<(), Skip>> {
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No);
        let Some((file, metadata)) = open_regular(self.workspace.dir(), path, &mut options)? else {
            return Ok(Err(Skip::Special));
        };
        if metadata.len() > MAX_FILE_BYTES {
            return Ok(Err(Skip::TooLarge));
        }
        buffer.clear();
        buffer.reserve(metadata.len() as usize);
        // Stopping at the known length saves the read that would only find the end.
        file.take(metadata.len()).read_to_end(buffer)?;
        Ok(NotText::check(buffer).map_err(|_| Skip::Binary))
    }

    fn summarise<T>(&self, outcomes: Vec<(String, Outcome<T>)>) -> Findings<T> {
        let mut hits = Vec::new();
        let mut skipped = BTreeMap::<Skip, Examples>::new();
        let mut guessed = Examples::default();
        for (path, outcome) in outcomes {
            match outcome {
                _ if hits.len() > self.limit => break,
                Outcome::Skipped(skip) => skipped.entry(skip).or_default().add(path),
                Outcome::Found(found, charset) => {
                    if let Some(encoding) = charset.guessed_name() {
                        guessed.add(format_args!("{path} ({encoding})"));
                    }
                    hits.extend(found.into_iter().map(|found| Hit {
                        path: path.clone(),
                        found,
                    }));
                }
            }
        }
        let truncated = hits.len() > self.limit;
        hits.truncate(self.limit);
        let notes = skipped
            .iter()
            .filter_map(|(skip, paths)| paths.note(skip.label()));
        let notes = notes
            .chain(guessed.note("Read in a guessed encoding"))
            .collect();
        Findings {
            hits,
            truncated,
            notes,
        }
    }
}

/// Compiles a glob that applies at any depth. It only ever filters what the walk finds.
pub(super) fn compile_glob(workspace: &Workspace, glob: &str) -> Result<GlobSet, ToolError> {
    let invalid = |reason: String| {
        failure(
            format!("Error searching files: {reason}"),
            "Globs look like *.py or src/**/*.{ts,tsx}.",
        )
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
    let pattern = match crate::support::fs::workspace::show(&relative).as_str() {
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
