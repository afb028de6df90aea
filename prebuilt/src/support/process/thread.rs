//! Blocking work for an async tool.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use tokio::sync::oneshot;
use toolwright::{ToolContext, ToolError};

/// Runs `work` on a thread of its own. It may take an hour, which is too long to hold a thread of
/// Tokio's blocking pool, and a registry can also be called without Tokio.
///
/// If the call ends first, the work goes on until it sees that its context is cancelled.
pub(crate) async fn on_thread<T: Send + 'static>(
    ctx: &ToolContext,
    work: impl FnOnce(&ToolContext) -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    let ctx = ctx.clone();
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new()
        .name("toolwright-call".to_owned())
        .spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(move || work(&ctx)))))
        .map_err(|error| ToolError::new(format!("Cannot start a thread: {error}")))?;
    let outcome = receiver.await.map_err(ToolError::new)?;
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}
