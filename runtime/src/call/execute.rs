//! The innermost steps: approval, the concurrency limit and the executor.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, Waker};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::prepare::Target;
use super::supervise::{bounded, supervise};
use super::{Call, failure, trace};
use crate::arguments::Started;
use crate::json::Document;
use crate::platform::{BoxFuture, catch, run_blocking};
use crate::result::Outcome;
use crate::{Limits, Tool, ToolContext, ToolError};

/// Runs tools somewhere other than in this process. It keeps their time-outs itself.
pub(crate) trait Executor: Any + Send + Sync {
    fn takes(&self, tool: &Tool) -> bool;

    /// The tools that it has settings for.
    fn names(&self) -> Vec<&str>;

    fn execute(&self, job: Job) -> BoxFuture<'_, Outcome>;
}

/// A call whose arguments are valid and approved.
pub(crate) struct Job {
    pub(crate) tool: Tool,
    pub(crate) arguments: String,
    pub(crate) ctx: ToolContext,
    pub(crate) limits: Limits,
    /// Held until the work has really ended.
    pub(crate) _permit: Option<OwnedSemaphorePermit>,
}

impl Target<'_> {
    pub(super) async fn execute(self, call: &mut Call<'_>) -> Outcome {
        let Self { pipeline, tool, .. } = self;
        let ctx = call.context();
        if call.is_rewritten {
            Box::pin(self.validate(call)).await?;
        }
        if call.needs_approval() {
            Box::pin(self.approve(call)).await?;
        }
        let mut permit = None;
        if let Some(limit) = pipeline.concurrency.get(tool.name()) {
            permit = Box::pin(self.wait_for_permit(limit, call)).await?;
        }
        if call.request.has_log() {
            call.request.log().arguments = call.own.clone();
        }
        if let Some(executor) = pipeline
            .executor
            .as_deref()
            .filter(|executor| executor.takes(tool))
        {
            return Box::pin(self.hand_over(executor, call, permit)).await;
        }
        let had_run = call.request.has_run();
        loop {
            if ctx.is_cancelled() {
                return Err(failure::cancelled(tool.name(), had_run));
            }
            call.request.set_has_run(true);
            let error = if tool.blocks() {
                match Box::pin(self.run_on_thread(call, permit.take())).await? {
                    Ok(outcome) => return outcome,
                    Err(undecodable) => undecodable,
                }
            } else {
                let own = tool.own_context(ctx);
                match self.begin(call.document(), own.as_deref().unwrap_or(ctx)) {
                    Started::Done(outcome) => return outcome,
                    Started::Pending(work) => {
                        return Box::pin(supervise(work, tool, ctx, own.as_deref())).await?;
                    }
                    Started::Undecodable(error) => error,
                }
            };
            call.request.set_has_run(had_run);
            // Only a check that changes its mind fails here after it has passed. So a call with a
            // permit, which has been validated, never goes round again without it.
            if call.is_decoded {
                return Err(error);
            }
            Box::pin(self.decode(call)).await?;
        }
    }

    async fn wait_for_permit(
        self,
        limit: &Arc<Semaphore>,
        call: &mut Call<'_>,
    ) -> Result<Option<OwnedSemaphorePermit>, ToolError> {
        self.validate(call).await?;
        let permit = bounded(limit.clone().acquire_owned(), self.tool, call.context()).await;
        let permit =
            permit.map_err(|why| why.before_start(call, "was still busy with other calls"))?;
        Ok(permit.ok())
    }

    async fn hand_over(
        self,
        executor: &dyn Executor,
        call: &mut Call<'_>,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Outcome {
        if let Some(error) = call.request.log().final_error.clone() {
            return Err(error);
        }
        if !self.pipeline.serves_another {
            self.validate(call).await?;
        }
        call.request.set_has_run(true);
        let job = Job {
            tool: self.tool.clone(),
            arguments: call.document().text().to_owned(),
            ctx: call.context().child(),
            limits: self.pipeline.limits.clone(),
            _permit: permit,
        };
        call.request.is_handed_over.store(true, Ordering::Relaxed);
        let outcome = executor.execute(job).await;
        call.request.is_handed_over.store(false, Ordering::Relaxed);
        if let Err(error) = &outcome
            && error.receipt().is_some()
        {
            call.request.log().final_error = Some(error.clone());
        }
        outcome
    }
}

impl<'a> Target<'a> {
    /// Starts the tool and polls it once. Many calls end there, and need no timer.
    #[inline(always)]
    fn begin(self, arguments: &'a Document<'a>, ctx: &'a ToolContext) -> Started<'a> {
        let started = catch(
            #[inline(always)]
            || match self.tool.start(self.contract, arguments.root(), ctx) {
                // Work that is not done is polled again at once, with the caller's waker.
                Started::Pending(mut work) => {
                    match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                        Poll::Ready(outcome) => Started::Done(outcome),
                        Poll::Pending => Started::Pending(work),
                    }
                }
                done => done,
            },
        );
        started.unwrap_or_else(|panic| Started::Done(Err(failure::panicked(self.tool, panic))))
    }

    /// The inner error is that of [`Started::Undecodable`].
    async fn run_on_thread(
        self,
        call: &Call<'_>,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Result<Result<Outcome, ToolError>, ToolError> {
        let own = self.tool.own_context(call.context());
        let ctx = own.as_deref().unwrap_or(call.context()).clone();
        let (tool, arguments) = (self.tool.clone(), call.owned_document());
        let work = Box::pin(run_blocking(trace::in_current_span(move || {
            let _permit = permit;
            let arguments = arguments.borrow_dependent().root();
            match tool
                .contract()
                .map(|contract| tool.start(contract, arguments, &ctx))
            {
                Ok(Started::Done(outcome)) => Ok(outcome),
                Ok(Started::Undecodable(error)) => Err(error),
                _ => unreachable!("a blocking tool has a contract here, and no future"),
            }
        })));
        let ended = if self.pipeline.serves_another {
            work.await
        } else {
            supervise(work, self.tool, call.context(), own.as_deref()).await?
        };
        ended.map_err(|panic| failure::panicked(self.tool, panic))
    }
}
