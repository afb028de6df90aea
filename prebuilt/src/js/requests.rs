//! The host's side of a running script's requests: when each starts, and when the script must stop.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Instant;

use tokio::sync::mpsc::UnboundedSender;
use toolwright::ToolContext;

use super::RunCodeOptions;
use super::protocol::{Reply, Request, ScriptError};
use crate::support::process::CANCELLATION_POLL;

/// How a request has ended. An error stops the script, for that reason.
pub(super) type Ended = Result<Reply, String>;

pub(super) struct Requests {
    options: RunCodeOptions,
    deadline: Instant,
    /// The context of the calls, which is cancelled at the deadline.
    ctx: ToolContext,
    start: UnboundedSender<Request>,
    ended: Receiver<Ended>,
    count: usize,
    queue: VecDeque<Request>,
    queued_bytes: usize,
    /// Includes requests whose results have not been read, so that those cannot pile up.
    running: usize,
}

impl Requests {
    pub(super) fn new(
        options: &RunCodeOptions,
        ctx: &ToolContext,
        start: UnboundedSender<Request>,
        ended: Receiver<Ended>,
    ) -> Self {
        Self {
            options: options.clone(),
            deadline: Instant::now() + options.timeout(),
            ctx: ctx.clone(),
            start,
            ended,
            count: 0,
            queue: VecDeque::new(),
            queued_bytes: 0,
            running: 0,
        }
    }

    /// Nothing starts until the script waits, so a loop that only makes calls runs none of them.
    pub(super) fn add(&mut self, request: Request) -> Result<(), ScriptError> {
        self.count += 1;
        self.queued_bytes += request.bytes();
        let max_calls = self.options.max_calls;
        let max_bytes = self.options.memory_limit_bytes;
        if self.count > max_calls {
            return Err(ScriptError::Stopped(format!(
                "it made more than {max_calls} calls"
            )));
        }
        if self.queued_bytes > max_bytes {
            let reason =
                format!("more than {max_bytes} bytes of arguments were waiting to be sent");
            return Err(ScriptError::Stopped(reason));
        }
        self.queue.push_back(request);
        Ok(())
    }

    /// Starts as many as may run together, and waits for one to end.
    pub(super) fn next_reply(&mut self) -> Result<Reply, ScriptError> {
        while self.running < self.options.max_concurrent_calls
            && Instant::now() < self.deadline
            && let Some(request) = self.queue.pop_front()
        {
            self.queued_bytes -= request.bytes();
            self.running += usize::from(self.start.send(request).is_ok());
        }
        let mut ended = self.next_ended();
        if Instant::now() >= self.deadline {
            ended = None;
        }
        let too_long = || {
            Err(format!(
                "it took more than {} ms, with its calls",
                self.options.timeout_ms
            ))
        };
        ended.unwrap_or_else(too_long).map_err(ScriptError::Stopped)
    }

    /// Waits for those that have started, so that each has an outcome to report.
    pub(super) fn finish(mut self) {
        while self.next_ended().is_some() {}
    }

    fn next_ended(&mut self) -> Option<Ended> {
        while self.running > 0 {
            if Instant::now() >= self.deadline {
                self.ctx.cancel();
            }
            match self.ended.recv_timeout(CANCELLATION_POLL) {
                Ok(ended) => {
                    self.running -= 1;
                    return Some(ended);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        None
    }
}
