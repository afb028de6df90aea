//! Host code that wraps the running of a tool.

mod cache;
mod rate_limit;
mod retry;

pub use cache::Cache;
pub use rate_limit::RateLimit;
pub use retry::Retry;

use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;

use super::prepare::Target;
use super::{Call, Rest, failure};
use crate::platform::{BoxFuture, catch, catch_async};
use crate::{Filter, ToolResult};

/// Wraps the running of a tool: it can change the arguments, run the rest of the call any number of
/// times, or answer by itself. Add one with
/// [`Registry::with_middleware`](crate::Registry::with_middleware).
///
/// It has no time-out, but cancelling the context ends it. The results that it sees have not been
/// cut to size yet.
///
/// ```
/// use toolwright::ToolResult;
/// use toolwright::policy::{Call, Middleware, Next};
///
/// struct TryTwice;
///
/// impl Middleware for TryTwice {
///     async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
///         let first = next.run(call).await;
///         if first.is_error() { next.run(call).await } else { first }
///     }
/// }
/// ```
pub trait Middleware: Send + Sync + 'static {
    /// Gives the result of a call whose arguments are valid. A panic here becomes an error result.
    fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> impl Future<Output = ToolResult> + Send;
}

/// [`Middleware`] as a trait object.
pub(crate) trait DynMiddleware: Send + Sync {
    fn call<'a>(&'a self, call: &'a mut Call<'_>, next: Next<'a>) -> BoxFuture<'a, ToolResult>;
}

impl<M: Middleware> DynMiddleware for M {
    fn call<'a>(&'a self, call: &'a mut Call<'_>, next: Next<'a>) -> BoxFuture<'a, ToolResult> {
        Box::pin(next.run_within(self, call))
    }
}

/// The rest of a call: the later middleware, approval, the concurrency limit and the tool.
#[derive(Clone, Copy)]
pub struct Next<'a> {
    target: Target<'a>,
    middleware: &'a [(Filter, Arc<dyn DynMiddleware>)],
}

impl<'a> Next<'a> {
    #[inline]
    pub(super) fn first(target: Target<'a>) -> Self {
        let middleware = &target.pipeline.middleware;
        Self { target, middleware }
    }

    /// Runs the rest once. Arguments that were changed are validated again first. What later
    /// middleware changes stays with that attempt, and is not seen in `call`. The result gets its
    /// repairs and its taint only after the outermost middleware.
    pub async fn run(&self, call: &mut Call<'_>) -> ToolResult {
        // A middleware that loops until it succeeds would otherwise never give the thread back.
        if call.context().is_cancelled() {
            tokio::task::yield_now().await;
        }
        call.keep_resumed_arguments();
        let result = match self.start(call) {
            Rest::Ready(outcome) => outcome.into(),
            Rest::Pending(work) => work.await,
        };
        if result.ends_run() {
            call.request.log().ends_run = true;
        }
        result
    }

    #[inline(always)]
    pub(super) fn start(mut self, call: &'a mut Call<'_>) -> Rest<'a> {
        while let [(filter, first), rest @ ..] = self.middleware {
            self.middleware = rest;
            match catch(|| filter.matches(self.target.tool)) {
                Ok(true) => return Rest::Pending(first.call(call, self)),
                Ok(false) => {}
                Err(panic) => {
                    let error = failure::host_panicked(call.name(), call.request.has_run(), panic);
                    return Rest::Ready(Err(error));
                }
            }
        }
        self.target.get_approval(call)
    }

    async fn run_within(self, middleware: &impl Middleware, call: &mut Call<'_>) -> ToolResult {
        if let Err(error) = self.target.validate(call).await {
            return error.into();
        }
        let mut own = call.copy();
        // It is entered only when the future is polled, which is where panics are caught.
        let work = pin!(async { middleware.call(&mut own, self).await });
        let mut work = catch_async(work);
        let mut result = call.context().unless_cancelled(&mut work).await;
        if result.is_none() && call.request.has_run() {
            // The executor sees the cancellation too, and knows better how the tool ended.
            result = poll_fn(|cx| match Pin::new(&mut work).poll(cx) {
                Poll::Pending if !call.request.is_handed_over.load(Ordering::Relaxed) => {
                    Poll::Ready(None)
                }
                poll => poll.map(Some),
            })
            .await;
        }
        match result {
            Some(Ok(result)) => result,
            Some(Err(panic)) => {
                failure::host_panicked(call.name(), call.request.has_run(), panic).into()
            }
            None => failure::cancelled(call.name(), call.request.has_run()).into(),
        }
    }
}

impl fmt::Debug for Next<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}
