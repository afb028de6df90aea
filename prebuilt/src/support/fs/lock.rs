//! Lets one call at a time change the files of a directory.
//!
//! The lock is on the directory, since replacing a file would leave a lock on it behind.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use cap_fs_ext::MetadataExt;
use cap_std::fs::Dir;
use toolwright::{ToolContext, ToolError};

use super::errors;
use crate::support::sync::{SharedByKey, lock, wait};

/// How often the call whose turn it is asks whether another process has let go.
const LOCK_RETRY: Duration = Duration::from_millis(2);
/// How often a call that waits for its turn looks whether it was cancelled.
const CANCEL_CHECK: Duration = Duration::from_millis(250);

/// A device and an inode, which are the same under every spelling of a path.
type DirectoryId = (u64, u64);

pub(crate) struct Lock {
    /// Holds the system's lock, which binds other processes too. `None` where a directory cannot
    /// be locked. It comes first, so that it is released before the next turn starts.
    directory: Option<File>,
    _turn: Turn,
}

impl Lock {
    pub(crate) fn take(dir: &Dir, ctx: &ToolContext) -> Result<Self, ToolError> {
        let turn = Turn::wait(id_of(dir), ctx)?;
        Ok(Self {
            directory: lock_against_processes(dir, ctx)?,
            _turn: turn,
        })
    }

    /// Locks each directory once, and in one order for all callers, so that none can deadlock.
    #[cfg(feature = "files")]
    pub(crate) fn take_all(dirs: &[&Dir], ctx: &ToolContext) -> Result<Vec<Self>, ToolError> {
        let by_id: BTreeMap<_, _> = dirs.iter().map(|dir| (id_of(dir), dir)).collect();
        by_id.values().map(|dir| Self::take(dir, ctx)).collect()
    }

    pub(crate) fn binds_other_processes(&self) -> bool {
        self.directory.is_some()
    }

    /// The change is made by now, so a failure to flush it must not be reported as no change.
    pub(crate) fn sync_directory(&self) {
        if let Some(directory) = &self.directory {
            let _ = directory.sync_all();
        }
    }
}

fn id_of(dir: &Dir) -> DirectoryId {
    dir.dir_metadata()
        .map_or((0, 0), |metadata| (metadata.dev(), metadata.ino()))
}

fn lock_against_processes(dir: &Dir, ctx: &ToolContext) -> Result<Option<File>, ToolError> {
    let Ok(directory) = dir.open(".").map(cap_std::fs::File::into_std) else {
        return Ok(None);
    };
    loop {
        match directory.try_lock() {
            Ok(()) => return Ok(Some(directory)),
            Err(TryLockError::WouldBlock) => errors::check_cancelled(ctx)?,
            Err(TryLockError::Error(_)) => return Ok(None),
        }
        std::thread::sleep(LOCK_RETRY);
    }
}

/// The calls of this process sleep here. If hundreds polled the system's lock instead, they would
/// take the processor from the one that holds it.
#[derive(Default)]
struct Queue {
    is_busy: Mutex<bool>,
    freed: Condvar,
}

struct Turn(Arc<Queue>);

impl Turn {
    fn wait(id: DirectoryId, ctx: &ToolContext) -> Result<Self, ToolError> {
        static QUEUES: SharedByKey<DirectoryId, Queue> = SharedByKey::new();
        let queue = QUEUES.get(id);
        let mut is_busy = lock(&queue.is_busy);
        while *is_busy {
            errors::check_cancelled(ctx)?;
            is_busy = wait(&queue.freed, is_busy, CANCEL_CHECK);
        }
        *is_busy = true;
        drop(is_busy);
        Ok(Self(queue))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let Self(queue) = self;
        *lock(&queue.is_busy) = false;
        queue.freed.notify_one();
    }
}
