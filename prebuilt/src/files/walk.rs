//! Walks a directory tree in name order, without following links.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use toolwright::ToolError;

use crate::support::fs::workspace::{Location, Workspace, or_dot, show};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Directory,
    /// A directory that was to be entered, but could not be listed.
    UnreadableDirectory,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

pub(super) struct Entry {
    /// From the start of the walk.
    pub(super) path: PathBuf,
    pub(super) kind: Kind,
    /// 1 for an entry of the starting directory.
    pub(super) depth: usize,
}

impl Entry {
    pub(super) fn name(&self) -> std::borrow::Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.name().starts_with('.')
    }

    /// The entry's path as results show it, given where the walk started.
    pub(super) fn shown(&self, start: &Location) -> String {
        show(&Path::new(&start.shown).join(&self.path))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    /// A directory's contents come right after it.
    DepthFirst,
    /// Level by level, so that a cut listing still shows all of the top.
    BreadthFirst,
}

/// Holds paths rather than open directories, so no tree can use up the process's descriptors.
pub(super) struct Walk<'a, F> {
    workspace: &'a Workspace,
    start: &'a Path,
    order: Order,
    should_enter: F,
    pending: VecDeque<Entry>,
}

impl<'a, F: Fn(&Entry) -> bool> Walk<'a, F> {
    /// Yields all that is in `start`, and in each directory below that `should_enter` accepts.
    pub(super) fn new(
        workspace: &'a Workspace,
        start: &'a Location,
        order: Order,
        should_enter: F,
    ) -> Result<Self, ToolError> {
        let mut walk = Self {
            workspace,
            start: &start.real,
            order,
            should_enter,
            pending: VecDeque::new(),
        };
        walk.enter(Path::new(""), 0)
            .map_err(|error| workspace.explain("list the directory", start, error))?;
        Ok(walk)
    }

    fn enter(&mut self, directory: &Path, depth: usize) -> io::Result<()> {
        let mut children = Vec::new();
        for child in self
            .workspace
            .dir()
            .read_dir(or_dot(&self.start.join(directory)))?
        {
            let child = child?;
            let mut file_type = child.file_type()?;
            // Some file systems leave the type out of their listings.
            if file_type == cap_std::fs::FileType::unknown() {
                file_type = child
                    .metadata()
                    .map_or(file_type, |metadata| metadata.file_type());
            }
            let kind = match file_type {
                found if found.is_file() => Kind::File,
                found if found.is_dir() => Kind::Directory,
                found if found.is_symlink() => Kind::Link,
                _ => Kind::Special,
            };
            children.push((child.file_name(), kind));
        }
        children.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let entries = children.into_iter().map(|(name, kind)| Entry {
            path: directory.join(name),
            kind,
            depth: depth + 1,
        });
        match self.order {
            Order::DepthFirst => entries
                .rev()
                .for_each(|entry| self.pending.push_front(entry)),
            Order::BreadthFirst => self.pending.extend(entries),
        }
        Ok(())
    }
}

impl<F: Fn(&Entry) -> bool> Iterator for Walk<'_, F> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let mut entry = self.pending.pop_front()?;
        if entry.kind == Kind::Directory
            && (self.should_enter)(&entry)
            && self.enter(&entry.path, entry.depth).is_err()
        {
            entry.kind = Kind::UnreadableDirectory;
        }
        Some(entry)
    }
}
