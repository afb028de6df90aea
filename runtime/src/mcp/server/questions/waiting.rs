//! The calls that cannot be started again, and so wait in this process for their answers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio_util::sync::{CancellationToken, DropGuard};

use super::exchange::{Exchange, Open};
use super::{stopping, too_late};
use crate::mcp::server::call::{Call, Running};
use crate::platform::{lock, unique_id};

/// Each still counts among the calls in progress, which bounds their number.
#[derive(Default)]
pub(in crate::mcp::server) struct WaitingCalls(Mutex<HashMap<String, (Waiting, DropGuard)>>);

pub(super) struct Waiting {
    pub(super) running: Running,
    pub(super) exchange: Arc<Exchange>,
    pub(super) question: Open,
}

impl WaitingCalls {
    /// Keeps the call until it is taken, or its time is up. Gives its id.
    pub(super) fn add(&self, mut waiting: Waiting, call: &Call) -> String {
        waiting.running = waiting.running.spawned();
        let id = unique_id();
        let taken = CancellationToken::new();
        lock(&self.0).insert(id.clone(), (waiting, taken.clone().drop_guard()));

        let run = call.run.clone();
        let own_id = id.clone();
        let too_late = too_late(call);
        tokio::spawn(async move {
            let reason = tokio::select! {
                () = taken.cancelled() => return,
                () = tokio::time::sleep(run.server.limits.answer_time) => too_late,
                () = run.closing.cancelled() => stopping(),
            };
            // The tool gets an error and runs on, since it may have work to undo.
            if let Some(waiting) = run.waiting.take(&own_id) {
                waiting.exchange.ask_again(waiting.question);
                waiting.exchange.close(reason);
                waiting.running.finish().await;
            }
        });
        id
    }

    /// An id can be used only once, so an answer that is sent twice has no second effect.
    pub(super) fn take(&self, id: &str) -> Option<Waiting> {
        lock(&self.0).remove(id).map(|(waiting, _)| waiting)
    }
}
