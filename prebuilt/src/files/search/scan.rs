//! The engine of both searches: visits text files on several threads, with results in name order.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::num::NonZero;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::OpenOptions;
use globset::GlobSet;
use toolwright::{ToolContext, ToolError};

use super::gitignore::Gitignores;
use super::lines::Lines;
use crate::files::walk::{Entry, Kind, Order, Walk};
use crate::support::charset::{Charset, TextError, TextStream};
use crate::support::fs::errors;
use crate::support::fs::workspace::{Location, Workspace, open_regular};
use crate::support::sync::lock;
use crate::support::wording::Examples;

const MAX_FILE_BYTES: u64 = 1_000_000;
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
    pub(super) gitignores: Option<Gitignores<'a>>,
    pub(super) named_charset: Option<Charset>,
    pub(super) limit: usize,
    pub(super) ctx: &'a ToolContext,
}

/// A file as a search sees it.
pub(super) struct TextFile<'a> {
    pub(super) name: &'a str,
    /// All of its text, unless it is read as a stream.
    pub(super) whole: Option<&'a str>,
    pub(super) lines: Box<dyn Iterator<Item = Cow<'a, str>> + 'a>,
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

/// Why a file was skipped, or may have been misread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FileNote {
    TooLarge,
    Binary,
    Unreadable,
    Ignored,
    Gitignored,
    Hidden,
    Link,
    Special,
    Guessed,
    Malformed,
    LoneReturns,
}

impl FileNote {
    fn label(self) -> &'static str {
        match self {
            Self::TooLarge => "Skipped, over 1000000 bytes",
            Self::Binary => "Skipped, binary",
            Self::Unreadable => "Skipped, could not be read",
            Self::Ignored => "Skipped, searched only when given as path",
            Self::Gitignored => "Skipped, in .gitignore",
            Self::Hidden => "Skipped, hidden",
            Self::Link => "Skipped, symbolic link",
            Self::Special => "Skipped, not a regular file",
            Self::Guessed => "Read in a guessed encoding",
            Self::Malformed => "Has bytes that are not valid in its encoding",
            Self::LoneReturns => "Has carriage returns without a line feed, which end no line",
        }
    }
}

/// The result of visiting one entry.
struct Outcome<T> {
    found: Vec<T>,
    file_notes: Vec<FileNote>,
    guess: Option<&'static str>,
}

impl<T> Outcome<T> {
    fn skipped(reason: FileNote) -> Self {
        Self {
            found: Vec::new(),
            file_notes: vec![reason],
            guess: None,
        }
    }

    /// A wrong guess can hide a match, so it is reported for a file without one too.
    fn note_decoding(&mut self, charset: Charset, is_malformed: bool) {
        self.guess = charset.guessed_name();
        if self.guess.is_some() {
            self.file_notes.push(FileNote::Guessed);
        }
        if is_malformed {
            self.file_notes.push(FileNote::Malformed);
        }
    }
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
            vec![(self.start.shown.clone(), self.search_named_file(&search)?)]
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
                let next = lock(&walk).next();
                let Some((position, entry)) = next else {
                    return;
                };
                let Some(outcome) = self.visit(&entry, &mut buffer, search) else {
                    continue;
                };
                if outcome.found.is_empty() && outcome.file_notes.is_empty() {
                    continue;
                }
                hit_count.fetch_add(outcome.found.len(), Ordering::Relaxed);
                lock(&outcomes).insert(position, (entry.shown(self.start), outcome));
            }
        };
        thread::scope(|scope| {
            for _ in 1..thread::available_parallelism()
                .map_or(1, NonZero::get)
                .min(MAX_THREADS)
            {
                // If no thread can be spawned, this one does all the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        let outcomes = std::mem::take(&mut *lock(&outcomes));
        Ok(outcomes.into_values().collect())
    }

    fn skip_by_name(&self, entry: &Entry) -> Option<FileNote> {
        let is_dir = entry.kind == Kind::Directory;
        if is_dir && IGNORED_DIRECTORIES.contains(&&*entry.name()) {
            return Some(FileNote::Ignored);
        }
        if !self.include_hidden && entry.is_hidden() {
            return Some(FileNote::Hidden);
        }
        let gitignores = self.gitignores.as_ref()?;
        gitignores
            .excludes(&self.start.real.join(&entry.path), is_dir)
            .then_some(FileNote::Gitignored)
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
            (Kind::UnreadableDirectory, _) => FileNote::Unreadable,
            _ if !is_wanted() => return None,
            (_, Some(skip)) => skip,
            (Kind::Link, None) => FileNote::Link,
            (Kind::Special, None) => FileNote::Special,
            (Kind::File, None) => match self.search_entry(entry, buffer, search) {
                Ok(outcome) => return Some(outcome),
                Err(skip) => skip,
            },
        };
        Some(Outcome::skipped(skip))
    }

    fn search_entry<T>(
        &self,
        entry: &Entry,
        buffer: &mut Vec<u8>,
        search: impl Fn(TextFile<'_>) -> Vec<T>,
    ) -> Result<Outcome<T>, FileNote> {
        read_small_file(self.workspace, &self.start.real.join(&entry.path), buffer)?;
        // A tree may mix encodings, so the named encoding is not applied to UTF-8 files.
        let charset = match Charset::detect(&buffer[..], None) {
            Ok(known) if known.guessed_name().is_none() || self.named_charset.is_none() => known,
            _ => Charset::detect(&buffer[..], self.named_charset).map_err(|_| FileNote::Binary)?,
        };
        let (text, is_malformed) = charset.decode(buffer);
        let lines = text.lines().map(Cow::Borrowed);
        let mut outcome = self.search_lines(&entry.name(), Some(&text), lines, search);
        outcome.note_decoding(charset, is_malformed);
        Ok(outcome)
    }

    /// A file that is asked for by name is searched whatever its size.
    fn search_named_file<T>(
        &self,
        search: impl Fn(TextFile<'_>) -> Vec<T>,
    ) -> Result<Outcome<T>, ToolError> {
        let path = &self.start.shown;
        let failed = |error| errors::system("search the file", path, error);
        let mut file = self.workspace.open_file(self.start)?;
        let charset = match Charset::detect(&file, self.named_charset) {
            Ok(charset) => charset,
            Err(TextError::Binary) => return Ok(Outcome::skipped(FileNote::Binary)),
            Err(TextError::Io(error)) => return Err(failed(error)),
        };
        file.rewind().map_err(failed)?;
        let mut lines = Lines::new(TextStream::new(file, charset));
        let name = path.rsplit('/').next().unwrap_or_default();
        let mut outcome = self.search_lines(name, None, lines.by_ref().map(Cow::Owned), search);
        outcome.note_decoding(
            charset,
            lines.finish().map_err(failed)?.had_malformed_bytes(),
        );
        Ok(outcome)
    }

    fn search_lines<'a, T>(
        &self,
        name: &str,
        whole: Option<&str>,
        lines: impl Iterator<Item = Cow<'a, str>>,
        search: impl Fn(TextFile<'_>) -> Vec<T>,
    ) -> Outcome<T> {
        let mut has_lone_returns = false;
        #[expect(clippy::manual_inspect, reason = "`map` also shortens the lifetime")]
        let lines = lines.take_while(|_| !self.ctx.is_cancelled()).map(|line| {
            has_lone_returns |= line.contains('\r');
            line
        });
        let found = search(TextFile {
            name,
            whole,
            lines: Box::new(lines),
        });
        Outcome {
            found,
            file_notes: Vec::from_iter(has_lone_returns.then_some(FileNote::LoneReturns)),
            guess: None,
        }
    }

    fn summarise<T>(&self, outcomes: Vec<(String, Outcome<T>)>) -> Findings<T> {
        let mut hits = Vec::new();
        let mut file_notes = BTreeMap::<FileNote, Examples>::new();
        for (path, outcome) in outcomes {
            if hits.len() > self.limit {
                break;
            }
            for file_note in outcome.file_notes {
                let paths = file_notes.entry(file_note).or_default();
                match (file_note, outcome.guess) {
                    (FileNote::Guessed, Some(name)) => paths.add(format_args!("{path} ({name})")),
                    _ => paths.add(&path),
                }
            }
            hits.extend(outcome.found.into_iter().map(|found| Hit {
                path: path.clone(),
                found,
            }));
        }
        let truncated = hits.len() > self.limit;
        hits.truncate(self.limit);
        let notes = file_notes
            .iter()
            .filter_map(|(file_note, paths)| paths.note(file_note.label()));
        Findings {
            hits,
            truncated,
            notes: notes.collect(),
        }
    }
}

/// Reads a regular file into `buffer`, without following a link.
pub(super) fn read_small_file(
    workspace: &Workspace,
    path: &Path,
    buffer: &mut Vec<u8>,
) -> Result<(), FileNote> {
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No);
    let (file, metadata) = open_regular(workspace.dir(), path, &mut options)
        .map_err(|_| FileNote::Unreadable)?
        .ok_or(FileNote::Special)?;
    if metadata.len() > MAX_FILE_BYTES {
        return Err(FileNote::TooLarge);
    }
    buffer.clear();
    buffer.reserve(metadata.len() as usize);
    // Stopping at the known length saves the read that would only find the end.
    let read = file.take(metadata.len()).read_to_end(buffer);
    read.map(drop).map_err(|_| FileNote::Unreadable)
}
