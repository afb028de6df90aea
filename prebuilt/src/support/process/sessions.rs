//! The programs that a tool keeps, by who started them.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::hash::{BuildHasher as _, RandomState};
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolwright::{ToolContext, ToolError};

use super::on_thread;
use crate::support::root::configured_root;
use crate::support::sync::lock;

/// A host may never say that an agent has finished, so a full table evicts sessions idle for this
/// long.
const ABANDONED_AFTER: Duration = Duration::from_secs(30 * 60);

/// How many closed programs are remembered, so that their owners can be told.
const MAX_CLOSED: usize = 10_000;

const EVICTED: &str = "was closed to make room for another";
const SESSION_ENDED: &str = "was closed when its session ended";

/// One agent of one user, in one root and one of the host's sessions.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Owner {
    user: Option<String>,
    agent: Option<String>,
    pub(crate) root: PathBuf,
    host_session: Option<String>,
}

impl Owner {
    pub(crate) fn of(ctx: &ToolContext) -> Result<Self, ToolError> {
        let root = configured_root(ctx)?;
        Ok(Self {
            user: ctx.user_id().map(str::to_owned),
            host_session: ctx.session_id().map(str::to_owned),
            agent: ctx.agent_state().map(|agent| agent.id().to_owned()),
            root: std::fs::canonicalize(root).map_err(|error| {
                ToolError::new(format!("Cannot open the configured root {root}: {error}"))
            })?,
        })
    }
}

/// A program, which counts towards its tool's limit until it is dropped.
pub(crate) struct Session<S> {
    program: S,
    _permit: OwnedSemaphorePermit,
}

impl<S> Deref for Session<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.program
    }
}

impl<S> DerefMut for Session<S> {
    fn deref_mut(&mut self) -> &mut S {
        &mut self.program
    }
}

struct Entry<S> {
    session: Arc<tokio::sync::Mutex<Option<Session<S>>>>,
    last_call: Instant,
}

impl<S> Entry<S> {
    fn has_calls(&self) -> bool {
        Arc::strong_count(&self.session) > 1
    }

    fn is_empty(&self) -> bool {
        self.session
            .try_lock()
            .is_ok_and(|session| session.is_none())
    }
}

type Key = (Owner, String);

struct Table<S> {
    entries: BTreeMap<Key, Entry<S>>,
    /// The host's sessions for which a clean-up is already registered.
    followed: HashSet<String>,
    /// Why each was closed, by [`Self::digest`], the oldest first.
    closed: VecDeque<(u64, &'static str)>,
    hasher: RandomState,
}

impl<S> Table<S> {
    /// Without the host's session, since an owner who comes back does so in a new one.
    fn digest(&self, owner: &Owner, id: &str) -> u64 {
        self.hasher
            .hash_one((&owner.user, &owner.agent, &owner.root, id))
    }

    /// The caller drops the entry, so that other calls need not wait while its program ends.
    fn close(&mut self, key: &Key, reason: &'static str) -> Option<Entry<S>> {
        let entry = self.entries.remove(key)?;
        if !entry.is_empty() {
            if self.closed.len() == MAX_CLOSED {
                self.closed.pop_front();
            }
            self.closed.push_back((self.digest(&key.0, &key.1), reason));
        }
        Some(entry)
    }

    /// The least recently used idle session that is abandoned, or whose user would still have as
    /// many sessions as `newcomer` after losing it.
    fn evictable(&self, newcomer: &Owner, abandoned_after: Duration) -> Option<Key> {
        let mut counts = BTreeMap::new();
        for (owner, _) in self.entries.keys() {
            *counts.entry(&owner.user).or_insert(0) += 1;
        }
        let held_by = |owner: &Owner| counts.get(&owner.user).copied().unwrap_or(0);
        // The newcomer's count includes the one that it is about to start.
        let own = held_by(newcomer);
        let may_go = |((owner, _), entry): &(&Key, &Entry<S>)| {
            !entry.has_calls()
                && (entry.last_call.elapsed() >= abandoned_after || held_by(owner) > own.max(1))
        };
        let stalest = self
            .entries
            .iter()
            .filter(may_go)
            .min_by_key(|(_, entry)| entry.last_call);
        stalest.map(|(key, _)| key.clone())
    }
}

pub(crate) struct Sessions<S> {
    table: Arc<Mutex<Table<S>>>,
    permits: Arc<Semaphore>,
    max: usize,
    abandoned_after: Duration,
}

impl<S: Send + 'static> Sessions<S> {
    pub(crate) fn new(max: usize) -> Self {
        Self {
            table: Arc::new(Mutex::new(Table {
                entries: BTreeMap::new(),
                followed: HashSet::new(),
                closed: VecDeque::new(),
                hasher: RandomState::new(),
            })),
            permits: Arc::new(Semaphore::new(max.min(Semaphore::MAX_PERMITS))),
            max,
            abandoned_after: ABANDONED_AFTER,
        }
    }

    /// Waits, without a thread, for the earlier calls to a session, and then runs the blocking `work`.
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        owner: Owner,
        id: &str,
        ctx: &ToolContext,
        work: impl FnOnce(&mut Option<Session<S>>, &ToolContext) -> Result<T, ToolError>
        + Send
        + 'static,
    ) -> Result<T, ToolError> {
        let session = {
            let entries = &mut lock(&self.table).entries;
            entries.retain(|_, entry| entry.has_calls() || !entry.is_empty());
            let entry = entries.entry((owner, id.to_owned())).or_insert(Entry {
                session: Arc::default(),
                last_call: Instant::now(),
            });
            entry.last_call = Instant::now();
            entry.session.clone()
        };
        self.follow(ctx);
        let mut session = session.lock_owned().await;
        on_thread(ctx, move |ctx| work(&mut session, ctx)).await
    }

    /// Has the programs of the host's session closed when that ends.
    fn follow(&self, ctx: &ToolContext) {
        let Some(id) = ctx.session_id().map(str::to_owned) else {
            return;
        };
        if lock(&self.table).followed.insert(id.clone()) {
            let table = Arc::downgrade(&self.table);
            ctx.on_session_end(move || {
                if let Some(table) = table.upgrade() {
                    end_all(&table, &id);
                }
            });
        }
    }

    /// Starts a program if the limit allows it. `hint` says how a model ends a session.
    pub(crate) fn start(
        &self,
        owner: &Owner,
        hint: &str,
        start: impl FnOnce() -> Result<S, ToolError>,
    ) -> Result<Session<S>, ToolError> {
        loop {
            if let Ok(_permit) = self.permits.clone().try_acquire_owned() {
                return start().map(|program| Session { program, _permit });
            }
            if self.evict_for(owner).is_none() {
                let cause = format!("This tool's limit of {} sessions is reached", self.max);
                return Err(ToolError::new(cause).with_hint(hint));
            }
        }
    }

    fn evict_for(&self, newcomer: &Owner) -> Option<Entry<S>> {
        let mut table = lock(&self.table);
        let key = table.evictable(newcomer, self.abandoned_after)?;
        table.close(&key, EVICTED)
    }

    /// Why the owner's last program with this id was closed, if they did not close it. The text
    /// continues a sentence after "it", and is returned only once.
    pub(crate) fn take_close_reason(&self, owner: &Owner, id: &str) -> Option<&'static str> {
        let mut table = lock(&self.table);
        let digest = table.digest(owner, id);
        let at = table
            .closed
            .iter()
            .position(|(closed, _)| *closed == digest)?;
        table.closed.remove(at).map(|(_, reason)| reason)
    }

    /// The owner's sessions, each with what `read` says of it unless a call is using it.
    pub(crate) fn list<T>(
        &self,
        owner: &Owner,
        read: impl Fn(&S) -> T,
    ) -> Vec<(String, Option<T>)> {
        let table = lock(&self.table);
        let owned = table.entries.iter().filter(|((of, _), _)| of == owner);
        let listed = owned.filter_map(|((_, id), entry)| match entry.session.try_lock() {
            Ok(session) => Some((id.clone(), Some(read(session.as_ref()?)))),
            Err(_) => Some((id.clone(), None)),
        });
        listed.collect()
    }
}

/// Frees their places at once, and ends their programs on a thread, since that can take a moment.
/// One that a call is using ends with that call.
fn end_all<S: Send + 'static>(table: &Mutex<Table<S>>, host_session: &str) {
    let mut table = lock(table);
    table.followed.remove(host_session);
    let is_ended = |(owner, _): &&Key| owner.host_session.as_deref() == Some(host_session);
    let keys: Vec<_> = table.entries.keys().filter(is_ended).cloned().collect();
    let entries: Vec<_> = keys
        .iter()
        .filter_map(|key| table.close(key, SESSION_ENDED))
        .collect();
    drop(table);
    let program = |entry: Entry<S>| Some(entry.session.try_lock().ok()?.take()?.program);
    let programs: Vec<_> = entries.into_iter().filter_map(program).collect();
    if !programs.is_empty() {
        // If there is no thread, they are dropped here.
        let _ = std::thread::Builder::new().spawn(move || drop(programs));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_full_table_gives_up_only_its_stalest_abandoned_session() {
        let ctx = ToolContext::new();
        let owner = Owner::of(&ctx).unwrap();
        let open = async |sessions: &Sessions<()>, id| {
            let started = sessions.start(&owner, "", || Ok(()))?;
            let keep = |session: &mut Option<_>, _: &_| Ok(session.replace(started).is_none());
            sessions.with(owner.clone(), id, &ctx, keep).await
        };
        let mut sessions = Sessions::new(2);
        open(&sessions, "b").await.unwrap();
        open(&sessions, "a").await.unwrap();
        assert!(open(&sessions, "c").await.is_err());
        sessions.abandoned_after = Duration::ZERO;
        open(&sessions, "c").await.unwrap();
        let left = sessions.list(&owner, |()| ()).into_iter().map(|(id, _)| id);
        assert_eq!(Vec::from_iter(left), ["a", "c"]);
        assert_eq!(sessions.take_close_reason(&owner, "b"), Some(EVICTED));
        assert_eq!(sessions.take_close_reason(&owner, "b"), None);
    }
}
