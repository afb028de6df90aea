//! Runs a tool so that it cannot take its host down: panics are caught, and a call ends at
//! its deadline or when it is cancelled.

pub(crate) mod executor;
mod start;

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::task::coop::unconstrained;

use crate::json::Document;
use crate::tool::{Contract, Outcome, Started, Work};
use crate::unwind::{catch, catch_async};
use crate::{ErrorKind, Tool, ToolContext, ToolError};

/// Starts the tool and polls it once. Many calls end there, and need no timer. `own` is the
/// [`Tool::own_context`] of `ctx`.
#[inline(always)]
pub(crate) fn begin<'a>(
    tool: &'a Tool,
    contract: &'a Contract,
    arguments: &'a Document<'a>,
    ctx: &'a ToolContext,
    own: Option<&'a ToolContext>,
    permit: &mut Option<OwnedSemaphorePermit>,
) -> Started<'a> {
    if ctx.is_cancelled() {
        return Started::Done(Err(cancelled_before_start(tool)));
    }
    let started = catch(
        #[inline(always)]
        || match tool.start(contract, arguments, own.unwrap_or(ctx), permit) {
            // Work that is not done is polled again at once, with the caller's waker.
            Started::Pending(mut work) => {
                match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                    Poll::Ready(outcome) => Started::Done(outcome),
                    Poll::Pending => supervised(
                        tool,
                        Running {
                            work: Some(work),
                            own,
                            _permit: permit.take(),
                        },
                        ctx,
                    ),
                }
            }
            done => done,
        },
    );
    started.unwrap_or_else(|panic| Started::Done(Err(panicked(tool, panic))))
}

#[inline(never)]
fn supervised<'a>(tool: &'a Tool, running: Running<'a>, ctx: &'a ToolContext) -> Started<'a> {
    Started::Pending(Box::pin(supervise(tool, running, ctx)))
}

/// Work in progress. Dropping it unfinished fires the call's cancellation.
struct Running<'a> {
    work: Option<Work<'a>>,
    own: Option<&'a ToolContext>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Some(work) = self.work.take() {
            self.own.inspect(|own| own.cancel());
            // The call has its result already, so a panic in a destructor has nowhere to go.
            let _ = catch(|| drop(work));
        }
    }
}

async fn supervise(tool: &Tool, mut running: Running<'_>, ctx: &ToolContext) -> Outcome {
    let work = async {
        let work = running.work.as_mut().ok_or_else(|| cancelled(tool))?;
        let outcome = catch_async(work)
            .await
            .map_err(|panic| panicked(tool, panic))?;
        running.work = None;
        outcome
    };
    match bounded(work, ctx, tool.timeout()).await {
        Ok(outcome) => outcome,
        Err(Interruption::Cancelled) => Err(cancelled(tool)),
        Err(Interruption::TimedOut(after)) => Err(timed_out(tool, after)),
        Err(Interruption::NoTimer) => Err(no_runtime(tool)),
    }
}

pub(crate) enum Interruption {
    Cancelled,
    TimedOut(Duration),
    NoTimer,
}

/// Waits for `work` until `ctx` is cancelled or `timeout` has passed.
pub(crate) async fn bounded<T>(
    work: impl Future<Output = T>,
    ctx: &ToolContext,
    timeout: Option<Duration>,
) -> Result<T, Interruption> {
    // A tool that is always busy must not use up the timer's turn.
    let timer = timeout.map(|after| {
        executor::timer(after)
            .map(unconstrained)
            .ok_or(Interruption::NoTimer)
    });
    let (mut timer, mut work, mut cancellation) =
        (pin!(timer.transpose()?), pin!(work), pin!(ctx.cancelled()));
    poll_fn(|cx| {
        if cancellation.as_mut().poll(cx).is_ready() {
            return Poll::Ready(Err(Interruption::Cancelled));
        }
        match (
            work.as_mut().poll(cx),
            timer.as_mut().as_pin_mut().zip(timeout),
        ) {
            (Poll::Pending, Some((timer, after))) => {
                timer.poll(cx).map(|()| Err(Interruption::TimedOut(after)))
            }
            (poll, _) => poll.map(Ok),
        }
    })
    .await
}

pub(crate) const OUTCOME_UNKNOWN: &str =
    "Its outcome is unknown: it may have done some or all of its work.";

#[cold]
pub(crate) fn failure(kind: ErrorKind, tool: &Tool, what: impl std::fmt::Display) -> ToolError {
    ToolError::framework(kind, format_args!("Tool '{}' {what}", tool.name()))
}

#[cold]
pub(crate) fn panicked(tool: &Tool, message: String) -> ToolError {
    failure(
        ErrorKind::Panic,
        tool,
        format_args!("failed with an internal error. {OUTCOME_UNKNOWN}"),
    )
    .with_source(message)
}

pub(crate) fn cancelled(tool: &Tool) -> ToolError {
    failure(
        ErrorKind::Cancelled,
        tool,
        format_args!("was cancelled. {OUTCOME_UNKNOWN}"),
    )
}

pub(crate) fn cancelled_before_start(tool: &Tool) -> ToolError {
    failure(
        ErrorKind::Cancelled,
        tool,
        "was cancelled before it started.",
    )
}

pub(crate) fn timed_out(tool: &Tool, after: Duration) -> ToolError {
    failure(
        ErrorKind::Timeout,
        tool,
        format_args!(
            "timed out after {} ms. {OUTCOME_UNKNOWN}",
            after.as_millis()
        ),
    )
}

pub(crate) fn no_runtime(tool: &Tool) -> ToolError {
    failure(
        ErrorKind::MissingState,
        tool,
        "cannot run: there is no Tokio runtime, and no thread could be started in its place",
    )
}
