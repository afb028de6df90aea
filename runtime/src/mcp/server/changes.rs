//! The record of what has changed, which each subscriber reads at its own pace.

use std::collections::{HashSet, VecDeque};
use std::fmt;

use tokio::sync::watch;

use crate::mcp::primitives::normalised;

/// A subscriber that falls further behind is told that all of its resources have changed.
const KEPT_UPDATES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum List {
    Tools,
    Resources,
    Prompts,
}

/// Tells a server's clients that its resources have changed. It never waits for them, and changes
/// that a client has not yet been told of become one notice. See [`Server::notifier`](super::Server::notifier).
#[derive(Clone)]
pub struct Notifier(watch::Sender<Log>);

#[derive(Default)]
pub(super) struct Log {
    now: Position,
    /// The newest first.
    updates: VecDeque<Update>,
}

/// How many changes there have been.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    lists: [u64; 3],
    pub(super) updates: u64,
}

struct Update {
    /// Normalised.
    uri: String,
    only_for: Option<String>,
}

impl Notifier {
    pub(super) fn new() -> Self {
        Self(watch::Sender::default())
    }

    /// Tells those who have subscribed to `uri` to read it again.
    pub fn resource_updated(&self, uri: impl AsRef<str>) {
        self.update(uri.as_ref(), None);
    }

    /// Tells only the user with this [id](crate::ToolContext::user_id), so that others do not learn
    /// when their data changes.
    pub fn resource_updated_for(&self, user_id: impl Into<String>, uri: impl AsRef<str>) {
        self.update(uri.as_ref(), Some(user_id.into()));
    }

    /// Tells all clients to list the resources again, as when a template has a new instance.
    pub fn resource_list_changed(&self) {
        self.list_changed(List::Resources);
    }

    fn update(&self, uri: &str, only_for: Option<String>) {
        let uri = normalised(uri);
        self.0.send_modify(|log| {
            log.now.updates += 1;
            log.updates.push_front(Update { uri, only_for });
            log.updates.truncate(KEPT_UPDATES);
        });
    }

    pub(super) fn list_changed(&self, list: List) {
        self.0.send_modify(|log| log.now.lists[list as usize] += 1);
    }

    pub(super) fn position(&self) -> Position {
        self.0.borrow().now
    }

    pub(super) fn feed_from(&self, seen: Position) -> Feed {
        let mut log = self.0.subscribe();
        log.mark_changed();
        Feed { log, seen }
    }
}

impl fmt::Debug for Notifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notifier").finish_non_exhaustive()
    }
}

pub(super) struct Feed {
    log: watch::Receiver<Log>,
    seen: Position,
}

pub(super) struct Changes {
    pub(super) lists: Vec<List>,
    /// Normalised. `None` if there were too many to tell.
    pub(super) uris: Option<HashSet<String>>,
}

impl Feed {
    /// Waits for what has changed since the last call, of the things that this user may learn of.
    pub(super) async fn next(&mut self, user_id: Option<&str>) -> Option<Changes> {
        self.log.changed().await.ok()?;
        let log = self.log.borrow_and_update();
        let seen = std::mem::replace(&mut self.seen, log.now);
        let mut lists = vec![List::Tools, List::Resources, List::Prompts];
        lists.retain(|list| seen.lists[*list as usize] != log.now.lists[*list as usize]);
        let missed = usize::try_from(log.now.updates - seen.updates).unwrap_or(usize::MAX);
        let is_theirs =
            |update: &&Update| update.only_for.is_none() || update.only_for.as_deref() == user_id;
        let updates = log.updates.iter().take(missed).filter(is_theirs);
        let uris =
            (missed <= log.updates.len()).then(|| updates.map(|it| it.uri.clone()).collect());
        Some(Changes { lists, uris })
    }
}
