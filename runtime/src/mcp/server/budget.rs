//! Counting the calls, sessions and bytes that clients use, in all and for each user.

use std::iter::successors;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{Mutex, Notify};

use super::ServerLimits;

const MAX_CALLS: usize = 10_000;
const MAX_SESSIONS: usize = 10_000;
/// So that a cancellation, an answer or a refusal gets through when the budget is used up.
const UNCOUNTED_BYTES: usize = 4096;

pub(super) struct Budgets {
    /// In progress, or waiting for an answer.
    pub(super) calls: Arc<Budget>,
    /// MCP sessions, which only the older revisions have.
    pub(super) sessions: Arc<Budget>,
    /// Requests and replies have separate budgets. Otherwise large requests could wait for ever for
    /// room to reply.
    pub(super) request_bytes: Arc<Budget>,
    pub(super) reply_bytes: Arc<Budget>,
}

impl Budgets {
    pub(super) fn new(limits: &ServerLimits) -> Self {
        let half = limits.bytes_in_flight / 2;
        Self {
            calls: Budget::new(MAX_CALLS, 0, None),
            sessions: Budget::new(MAX_SESSIONS, 0, None),
            request_bytes: Budget::new(half, UNCOUNTED_BYTES, None),
            reply_bytes: Budget::new(half, UNCOUNTED_BYTES, None),
        }
    }

    /// The part of these that one user may take.
    pub(super) fn share(&self) -> Self {
        let part = |whole: &Arc<Budget>, parts: usize| {
            Budget::new(whole.max / parts, whole.uncounted, Some(whole.clone()))
        };
        Self {
            calls: part(&self.calls, 10),
            sessions: part(&self.sessions, 10),
            request_bytes: part(&self.request_bytes, 4),
            reply_bytes: part(&self.reply_bytes, 4),
        }
    }
}

pub(super) struct Budget {
    used: AtomicUsize,
    max: usize,
    /// A charge of up to this much is free.
    uncounted: usize,
    /// The budget that this is a share of.
    whole: Option<Arc<Budget>>,
    freed: Notify,
    /// Only the first in the queue listens for room, so that a release does not wake thousands.
    queue: Mutex<()>,
}

/// An amount of a budget, which is given back when this is dropped.
pub(super) struct Charge {
    budget: Arc<Budget>,
    amount: usize,
}

impl Budget {
    fn new(max: usize, uncounted: usize, whole: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            used: AtomicUsize::new(0),
            max,
            uncounted,
            whole,
            freed: Notify::new(),
            queue: Mutex::new(()),
        })
    }

    fn levels(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |budget| budget.whole.as_deref())
    }

    /// Charges `amount` whether or not it fits, for memory that is in use already.
    pub(super) fn charge(self: &Arc<Self>, amount: usize) -> Charge {
        let mut charge = Charge {
            budget: self.clone(),
            amount: 0,
        };
        charge.set(amount);
        charge
    }

    /// Charges `amount`, or gives the limit that it would break.
    pub(super) fn try_charge(self: &Arc<Self>, amount: usize) -> Result<Charge, usize> {
        let mut charge = self.charge(0);
        charge.try_set(amount)?;
        Ok(charge)
    }

    /// Waits until `estimate` fits in half of the budget, for up to `timeout`. The other half is for
    /// wrong estimates.
    pub(super) async fn reserve(
        self: &Arc<Self>,
        estimate: usize,
        timeout: Duration,
    ) -> Option<Charge> {
        if estimate > self.uncounted && !self.has_room(estimate) {
            let room = tokio::time::timeout(timeout, self.wait_for_room(estimate));
            Box::pin(room).await.ok()?;
        }
        Some(self.charge(estimate))
    }

    fn has_room(&self, estimate: usize) -> bool {
        self.levels().all(|level| {
            let used = level.used.load(Ordering::SeqCst);
            used == 0 || used.saturating_add(estimate) <= level.max / 2
        })
    }

    async fn wait_for_room(&self, estimate: usize) {
        let _first = self.queue.lock().await;
        loop {
            let freed = self.levels().last().unwrap_or(self).freed.notified();
            if self.has_room(estimate) {
                return;
            }
            freed.await;
        }
    }
}

impl Charge {
    pub(super) fn is_free(&self) -> bool {
        self.amount == 0
    }

    pub(super) fn set(&mut self, amount: usize) {
        let amount = if amount > self.budget.uncounted {
            amount
        } else {
            0
        };
        let before = std::mem::replace(&mut self.amount, amount);
        for level in self.budget.levels() {
            if amount > before {
                level.used.fetch_add(amount - before, Ordering::SeqCst);
            } else if amount < before {
                level.used.fetch_sub(before - amount, Ordering::SeqCst);
                level.freed.notify_waiters();
            }
        }
    }

    /// Changes the amount, or gives the limit that it would break. The only charge on a budget may be of
    /// any size.
    pub(super) fn try_set(&mut self, amount: usize) -> Result<(), usize> {
        let before = self.amount;
        self.set(amount);
        if self.amount <= before {
            return Ok(());
        }
        let is_over = |level: &&Budget| level.used.load(Ordering::SeqCst) > level.max.max(amount);
        let Some(limit) = self.budget.levels().find(is_over).map(|level| level.max) else {
            return Ok(());
        };
        self.set(before);
        Err(limit)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
