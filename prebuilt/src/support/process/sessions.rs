//! The programs that a tool keeps, by who started them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, TryLockError};
use std::time::{Duration, Instant};

use toolwright::{ToolContext, ToolError};

use super::{CANCELLATION_POLL, lock};
use crate::support::root::configured_root;
use crate::support::wording::failure;

/// Nothing tells a tool that an agent has finished, so a full table gives up what is this stale.
const ABANDONED_AFTER: Duration = Duration::from_secs(30 * 60);

/// One agent in one root.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Owner {
    agent: Option<String>,
    pub(crate) root: PathBuf,
}

impl Owner {
    pub(crate) fn of(ctx: &ToolContext) -> Result<Self, ToolError> {
        let root = configured_root(ctx)?;
        Ok(Self {
            agent: ctx.agent_state().map(|agent| agent.id().to_owned()),
            root: std::fs::canonicalize(root).map_err(|error| {
                ToolError::new(format!("Cannot open the configured root {root}: {error}"))
            })?,
        })
    }
}

type Key = (Owner, String);

struct Entry<S> {
    slot: Arc<Mutex<Option<S>>>,
    used: Instant,
}

pub(crate) struct Sessions<S> {
    entries: Mutex<BTreeMap<Key, Entry<S>>>,
    max: usize,
    abandoned_after: Duration,
}

impl<S> Sessions<S> {
    pub(crate) fn new(max: usize) -> Self {
        Self {
            entries: Mutex::default(),
            max,
            abandoned_after: ABANDONED_AFTER,
        }
    }

    /// Lends out a session's slot once the calls before this one are done with it.
    pub(crate) fn with<T>(
        &self,
        owner: &Owner,
        id: &str,
        ctx: &ToolContext,
        work: impl FnOnce(&mut Option<S>) -> Result<T, ToolError>,
    ) -> Result<T, ToolError> {
        let key = (owner.clone(), id.to_owned());
        let slot = {
            let mut entries = lock(&self.entries);
            // An entry that no call holds cannot be locked.
            entries.retain(|_, e| Arc::strong_count(&e.slot) > 1 || lock(&e.slot).is_some());
            let entry = entries.entry(key).or_insert_with(|| Entry {
                slot: Arc::default(),
                used: Instant::now(),
            });
            entry.used = Instant::now();
            entry.slot.clone()
        };
        while !ctx.is_cancelled() {
            match slot.try_lock() {
                Ok(mut session) => return work(&mut session),
                Err(TryLockError::Poisoned(session)) => return work(&mut session.into_inner()),
                Err(TryLockError::WouldBlock) => std::thread::sleep(CANCELLATION_POLL),
            }
        }
        Err(ToolError::new("The call was cancelled"))
    }

    /// To be called before an empty slot is filled. `hint` says how a model ends a session.
    pub(crate) fn make_room(&self, hint: &str) -> Result<(), ToolError> {
        let mut entries = lock(&self.entries);
        if entries.len() <= self.max {
            return Ok(());
        }
        let stalest = (entries.iter())
            .filter(|(_, e)| Arc::strong_count(&e.slot) == 1)
            .filter(|(_, e)| e.used.elapsed() >= self.abandoned_after)
            .min_by_key(|(_, e)| e.used)
            .map(|(key, _)| key.clone());
        let abandoned = stalest.and_then(|key| entries.remove(&key));
        // Ending it takes a moment, for which other calls need not wait.
        drop(entries);
        abandoned.map(drop).ok_or_else(|| {
            let cause = format!("This tool's limit of {} sessions is reached", self.max);
            failure(cause, hint)
        })
    }

    /// The owner's sessions, each with what `read` says of it unless a call is using it.
    pub(crate) fn list<T>(
        &self,
        owner: &Owner,
        read: impl Fn(&S) -> T,
    ) -> Vec<(String, Option<T>)> {
        let entries = lock(&self.entries);
        let owned = entries.iter().filter(|((of, _), _)| of == owner);
        let listed = owned.filter_map(|((_, id), entry)| match entry.slot.try_lock() {
            Ok(session) => Some((id.clone(), Some(read(session.as_ref()?)))),
            Err(_) => Some((id.clone(), None)),
        });
        listed.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_gives_up_only_its_stalest_abandoned_session() {
        let ctx = ToolContext::new();
        let owner = Owner::of(&ctx).unwrap();
        let open = |sessions: &Sessions<()>, id| {
            sessions.with(&owner, id, &ctx, |slot| {
                sessions.make_room("").map(|()| *slot = Some(()))
            })
        };
        let mut sessions = Sessions::new(2);
        open(&sessions, "b").unwrap();
        open(&sessions, "a").unwrap();
        assert!(open(&sessions, "c").is_err());
        sessions.abandoned_after = Duration::ZERO;
        open(&sessions, "c").unwrap();
        let left = sessions.list(&owner, |()| ()).into_iter().map(|(id, _)| id);
        assert_eq!(Vec::from_iter(left), ["a", "c"]);
    }
}
