//! The time that a call has spent waiting for a person, which its time-out does not count.

use std::time::Duration;

use super::ToolContext;
use crate::platform::{Instant, lock};

#[derive(Default)]
pub(super) struct Pauses {
    /// Questions may overlap, and the time counts once.
    open: usize,
    since: Option<Instant>,
    ended: Duration,
}

pub(super) struct Paused<'a>(&'a ToolContext);

impl ToolContext {
    /// It stops the clocks of the parents too, since a tool may be waiting for one that asks.
    pub(super) fn pause_clock(&self) -> Paused<'_> {
        for scope in self.scopes() {
            let mut pauses = lock(&scope.pauses);
            pauses.open += 1;
            pauses.since.get_or_insert_with(Instant::now);
        }
        Paused(self)
    }

    pub(crate) fn time_paused(&self) -> Duration {
        let pauses = lock(&self.cancellation.pauses);
        pauses.ended + pauses.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        for scope in self.0.scopes() {
            let mut pauses = lock(&scope.pauses);
            pauses.open -= 1;
            if pauses.open == 0
                && let Some(since) = pauses.since.take()
            {
                pauses.ended += since.elapsed();
            }
        }
    }
}
