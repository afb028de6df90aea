//! The pipeline that every call goes through:
//!
//! ```text
//! resolve -> prepare -> hooks' before -> middleware -> approval -> concurrency limit -> executor -> finish
//! ```

mod approval;
mod deferral;
mod execute;
pub(crate) mod failure;
mod finish;
mod hook;
mod in_process;
mod middleware;
mod nested;
mod paging;
mod prepare;
mod state;
mod step;
mod supervise;
mod trace;

pub use approval::ApprovalRequest;
pub(crate) use execute::{Executor, Job};
pub(crate) use hook::DynHook;
pub use hook::{Decision, Hook};
pub use middleware::{Cache, Middleware, Next, RateLimit, Retry};
pub(crate) use nested::{Caller, OuterCall};
pub(crate) use paging::{Kept, LIFETIME, Pager, READ_RESULT};
pub use state::Call;
pub(crate) use supervise::bounded_run;

use std::pin::pin;
use std::sync::{Arc, LazyLock};

use tokio::sync::Semaphore;

use crate::{Arguments, Filter, Limits, Tool, ToolContext, ToolError, ToolResult};
use finish::FinishOnDrop;
use prepare::Target;
use state::Request;
use step::Rest;
use supervise::bounded;

/// The limits and the policy that calls are held to.
#[derive(Clone, Default)]
pub(crate) struct Pipeline {
    pub(crate) limits: Limits,
    pub(crate) refuses_repair: bool,
    pub(crate) hooks: Vec<Arc<dyn hook::DynHook>>,
    /// The outermost first.
    pub(crate) middleware: Vec<(Filter, Arc<dyn middleware::DynMiddleware>)>,
    pub(crate) approver: Option<approval::Approver>,
    /// The capabilities that need approval in a tainted context.
    pub(crate) guarded: Vec<String>,
    /// By the name of the tool. A call inside another may be held to a limit of each registry.
    pub(crate) concurrency: foldhash::HashMap<String, Vec<Arc<Semaphore>>>,
    /// Runs the tools that it takes. The others run in this process.
    pub(crate) executor: Option<Arc<dyn Executor>>,
    pub(crate) pager: Option<Arc<Pager>>,
    /// Its calls come from another process's pipeline, which has tried their decoders, and which
    /// needs to know when work has really ended. So a cancelled call waits for its thread.
    pub(crate) serves_another: bool,
    /// Its calls are made by a tool that another pipeline runs.
    pub(crate) is_nested: bool,
}

impl Pipeline {
    /// What runs `tool`, unless that is this process.
    #[inline(always)]
    pub(crate) fn executor_for(&self, tool: &Tool) -> Option<&dyn Executor> {
        self.executor
            .as_deref()
            .filter(|executor| executor.takes(tool))
    }

    /// Takes a call from its arguments to its result. If the caller has found an `error`
    /// already, such as an unknown tool, the call goes straight to the last step.
    pub(crate) async fn call(
        &self,
        name: &str,
        tool: Option<&Tool>,
        arguments: Arguments<'_>,
        error: Option<ToolError>,
        ctx: &ToolContext,
        caller: Option<&dyn Caller>,
    ) -> ToolResult {
        let span = trace::CallSpan::new(name, tool, ctx);
        let resolved = Target::resolve(self, tool, &arguments, error);
        let mut request = Request::new(self, name, tool, ctx);
        request.caller = caller;
        request.original = Some(&arguments);
        if let Ok((target, arguments)) = resolved {
            target.accept(arguments, &mut request.sent);
        }
        let mut call = Call::new(&request);
        let mut result = match span.in_scope(
            #[inline(always)]
            || Target::admit(resolved, &mut call),
        ) {
            Rest::Ready(outcome) => outcome.into(),
            Rest::Pending(work) => {
                let mut unfinished = FinishOnDrop(Some(&request));
                let result = span.instrument(work).await;
                unfinished.0 = None;
                result
            }
        };
        finish::complete(&mut call, &mut result);
        if !self.hooks.is_empty() {
            span.instrument(pin!(finish::run_hooks(&call, &mut result)))
                .await;
        }
        finish::deliver(&call, &mut result);
        span.record(&result);
        result
    }
}

impl Tool {
    /// Calls this tool as a [`Registry`](crate::Registry) with no policy would: with repair,
    /// validation, the time-out and the default limits. With no approver to ask, a tool that needs
    /// approval is refused.
    ///
    /// ```
    /// use toolwright::{ToolContext, tool};
    ///
    /// /// Double a number.
    /// #[tool]
    /// fn double(n: u32) -> u64 {
    ///     u64::from(n) * 2
    /// }
    ///
    /// # #[tokio::main] async fn main() {
    /// let result = double_tool().call(r#"{"n": "21"}"#, &ToolContext::new()).await;
    /// assert_eq!(result.text(), "42");
    /// # }
    /// ```
    pub fn call<'a>(
        &'a self,
        arguments: impl Into<Arguments<'a>>,
        ctx: &'a ToolContext,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        static NO_POLICY: LazyLock<Pipeline> = LazyLock::new(Pipeline::default);
        NO_POLICY.call(self.name(), Some(self), arguments.into(), None, ctx, None)
    }
}
