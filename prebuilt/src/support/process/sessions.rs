//! The programs that a tool keeps, by who started them.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolwright::{ToolContext, ToolError};

use super::on_thread;
use crate::support::root::configured_root;
use crate::support::sync::lock;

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
}

pub(crate) struct Sessions<S> {
    entries: Mutex<BTreeMap<(Owner, String), Entry<S>>>,
    permits: Arc<Semaphore>,
    max: usize,
    abandoned_after: Duration,
}

impl<S: Send + 'static> Sessions<S> {
    pub(crate) fn new(max: usize) -> Self {
        Self {
            entries: Mutex::default(),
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
            let mut entries = lock(&self.entries);
            entries.retain(|_, e| e.has_calls() || e.session.try_lock().is_ok_and(|s| s.is_some()));
            let entry = entries.entry((owner, id.to_owned())).or_insert(Entry {
                session: Arc::default(),
                last_call: Instant::now(),
            });
            entry.last_call = Instant::now();
            entry.session.clone()
        };
        let mut session = session.lock_owned().await;
        on_thread(ctx, move |ctx| work(&mut session, ctx)).await
    }

    /// Starts a program if the limit allows it. `hint` says how a model ends a session.
    pub(crate) fn start(
        &self,
        hint: &str,
        start: impl FnOnce() -> Result<S, ToolError>,
    ) -> Result<Session<S>, ToolError> {
        loop {
            if let Ok(_permit) = self.permits.clone().try_acquire_owned() {
                return start().map(|program| Session { program, _permit });
            }
            if self.remove_abandoned().is_none() {
                let cause = format!("This tool's limit of {} sessions is reached", self.max);
                return Err(ToolError::new(cause).with_hint(hint));
            }
        }
    }

    /// The caller drops it, so that other calls need not wait while its program ends.
    fn remove_abandoned(&self) -> Option<Entry<S>> {
        let mut entries = lock(&self.entries);
        let (key, _) = entries
            .iter()
            .filter(|(_, e)| !e.has_calls() && e.last_call.elapsed() >= self.abandoned_after)
            .min_by_key(|(_, e)| e.last_call)?;
        let key = key.clone();
        entries.remove(&key)
    }

    /// The owner's sessions, each with what `read` says of it unless a call is using it.
    pub(crate) fn list<T>(
        &self,
        owner: &Owner,
        read: impl Fn(&S) -> T,
    ) -> Vec<(String, Option<T>)> {
        let entries = lock(&self.entries);
        let owned = entries.iter().filter(|((of, _), _)| of == owner);
        let listed = owned.filter_map(|((_, id), entry)| match entry.session.try_lock() {
            Ok(session) => Some((id.clone(), Some(read(session.as_ref()?)))),
            Err(_) => Some((id.clone(), None)),
        });
        listed.collect()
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
            let started = sessions.start("", || Ok(()))?;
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
    }
}
