//! The innermost steps: the concurrency limit, and the choice of where the tool runs.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::prepare::Target;
use super::supervise::bounded;
use super::{Call, Rest};
use crate::platform::BoxFuture;
use crate::result::Outcome;
use crate::{Limits, Tool, ToolContext, ToolError};

/// A call's permits under its tool's concurrency limits, if there are any.
pub(super) type Permit = Option<Box<[OwnedSemaphorePermit]>>;

/// Runs tools somewhere other than in this process. It enforces their time-outs itself.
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
    pub(crate) _permit: Permit,
}

/// A middleware with a time-out of its own may drop an attempt while an executor has it.
struct SetUntilDropped<'a>(&'a AtomicBool);

impl<'a> SetUntilDropped<'a> {
    fn new(flag: &'a AtomicBool) -> Self {
        flag.store(true, Ordering::Relaxed);
        Self(flag)
    }
}

impl Drop for SetUntilDropped<'_> {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

impl<'a> Target<'a> {
    #[inline(always)]
    pub(super) fn get_permit(self, call: &'a mut Call<'_>) -> Rest<'a> {
        let Some(limits) = self.pipeline.concurrency.get(self.tool.name()) else {
            return self.execute(call, None);
        };
        Rest::pending(async move {
            match self.wait_for_permit(limits, call).await {
                Ok(permit) => self.execute(call, permit).wait().await,
                Err(error) => error.into(),
            }
        })
    }

    #[inline(always)]
    fn execute(self, call: &'a mut Call<'_>, permit: Permit) -> Rest<'a> {
        if call.request.has_log() {
            call.request.log().arguments = call.own.clone();
        }
        match self.pipeline.executor_for(self.tool) {
            Some(executor) => {
                Rest::pending(async move { self.hand_over(executor, call, permit).await.into() })
            }
            None => self.run_here(call, permit),
        }
    }

    async fn wait_for_permit(
        self,
        limits: &[Arc<Semaphore>],
        call: &mut Call<'_>,
    ) -> Result<Permit, ToolError> {
        self.validate(call).await?;
        let acquire = async {
            let mut permits = Vec::new();
            for limit in limits {
                permits.extend(limit.clone().acquire_owned().await);
            }
            Some(permits.into())
        };
        let permit = bounded(acquire, self.tool, call.context()).await;
        permit.map_err(|why| why.before_start(call, "was still busy with other calls"))
    }

    async fn hand_over(
        self,
        executor: &dyn Executor,
        call: &mut Call<'_>,
        permit: Permit,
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
            arguments: self.input_rules.supplied.added_to_text(call.document()),
            ctx: call.context().child(),
            limits: self.pipeline.limits.clone(),
            _permit: permit,
        };
        let handed_over = SetUntilDropped::new(&call.request.is_handed_over);
        let outcome = executor.execute(job).await;
        drop(handed_over);
        if let Err(error) = &outcome
            && error.receipt().is_some()
        {
            call.request.log().final_error = Some(error.clone());
        }
        outcome
    }
}
