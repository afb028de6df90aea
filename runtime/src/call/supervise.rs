//! Waiting for work so that it cannot take its host down: a panic is caught, and the wait ends at
//! the tool's time-out or when the call is cancelled.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use super::{Call, failure};
use crate::platform::{BoxFuture, catch, catch_async, sleep};
use crate::{ErrorKind, Tool, ToolContext, ToolError};

pub(crate) enum Interruption {
    Cancelled,
    TimedOut(Duration),
}

impl Interruption {
    /// The error of a tool that had started.
    pub(crate) fn into_error(self, tool: &Tool) -> ToolError {
        match self {
            Self::Cancelled => failure::cancelled(tool.name(), true),
            Self::TimedOut(after) => failure::timed_out(tool.name(), after),
        }
    }

    /// The error of an attempt that had not started, where `was` says what the call was doing at
    /// the time.
    pub(super) fn before_start(self, call: &Call<'_>, was: &str) -> ToolError {
        match self {
            Self::Cancelled => failure::cancelled(call.name(), call.request.has_run()),
            Self::TimedOut(after) => {
                let what = format!("{was} after {} ms, and did not run.", after.as_millis());
                failure::of(ErrorKind::Timeout, call.name(), what)
            }
        }
    }
}

/// Waits for `work` until `ctx` is cancelled or the time-out of `tool` has passed.
pub(super) fn bounded<T>(
    work: impl Future<Output = T>,
    tool: &Tool,
    ctx: &ToolContext,
) -> impl Future<Output = Result<T, Interruption>> {
    bounded_run(work, tool, ctx, None)
}

/// [`bounded`] for a run of the tool. The questions that are asked in its `own` context stop the
/// clock. Those in `ctx` do not, since other calls may share that.
pub(crate) async fn bounded_run<T>(
    work: impl Future<Output = T>,
    tool: &Tool,
    ctx: &ToolContext,
    own: Option<&ToolContext>,
) -> Result<T, Interruption> {
    let mut work = pin!(work);
    let mut timer = pin!(async {
        let Some(timeout) = tool.timeout() else {
            return pending().await;
        };
        match own {
            Some(own) => sleep_unpaused(timeout, own).await,
            None => sleep(timeout).await,
        }
        Interruption::TimedOut(timeout)
    });
    let race = pin!(poll_fn(|cx| match work.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Ok(output)),
        Poll::Pending => timer.as_mut().poll(cx).map(Err),
    }));
    ctx.unless_cancelled(race)
        .await
        .unwrap_or(Err(Interruption::Cancelled))
}

/// Sleeps for `duration`, and for as long again as the call waits for answers meanwhile.
async fn sleep_unpaused(duration: Duration, ctx: &ToolContext) {
    /// Keeps a call that asks just before its time-out from waking all the time.
    const MIN_SLEEP: Duration = Duration::from_millis(50);

    let mut slept = Duration::ZERO;
    let mut left = duration;
    loop {
        sleep(left).await;
        slept = slept.saturating_add(left);
        left = duration
            .saturating_add(ctx.time_paused())
            .saturating_sub(slept);
        if left.is_zero() {
            return;
        }
        left = left.max(MIN_SLEEP);
    }
}

/// Waits for a tool that has started. Unless it ends by itself, its `own` context is cancelled.
pub(super) async fn supervise<T>(
    work: BoxFuture<'_, T>,
    tool: &Tool,
    ctx: &ToolContext,
    own: Option<&ToolContext>,
) -> Result<T, ToolError> {
    let mut running = Running {
        work: Some(work),
        own,
    };
    let work = poll_fn(|cx| {
        running
            .work
            .as_mut()
            .map_or(Poll::Pending, |work| work.as_mut().poll(cx))
    });
    let output = bounded_run(catch_async(work), tool, ctx, own).await;
    let output = output.map_err(|why| why.into_error(tool))?;
    let output = output.map_err(|panic| failure::panicked(tool, panic))?;
    running.own = None;
    Ok(output)
}

struct Running<'a, T> {
    work: Option<BoxFuture<'a, T>>,
    own: Option<&'a ToolContext>,
}

impl<T> Drop for Running<'_, T> {
    fn drop(&mut self) {
        if let Some(own) = self.own {
            own.cancel();
        }
        // The call has its result already, so a panic in a destructor has nowhere to go.
        let _ = catch(|| drop(self.work.take()));
    }
}
