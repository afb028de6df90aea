//! Stops a call that has run out of time, or that nobody waits for.

use std::time::{Duration, Instant};

use toolwright::{ToolContext, ToolError};

use crate::support::fs::errors::check_cancelled;

#[derive(Clone)]
pub(super) struct Deadline {
    ctx: ToolContext,
    start: Instant,
    timeout_ms: u64,
}

impl Deadline {
    pub(super) fn new(ctx: &ToolContext, timeout_ms: u64) -> Self {
        Self {
            ctx: ctx.clone(),
            start: Instant::now(),
            timeout_ms,
        }
    }

    pub(super) fn check(&self) -> Result<(), ToolError> {
        check_cancelled(&self.ctx)?;
        if self.start.elapsed() > Duration::from_millis(self.timeout_ms) {
            return Err(ToolError::new(format!(
                    "reading the files and running the query exceeded {}ms",
                    self.timeout_ms
                )).with_hint("Look for a join without a condition or a recursion without an end, or use a smaller file."));
        }
        Ok(())
    }
}
