//! Giving a registry its limits and its policy.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::Registry;
use crate::call::{ApprovalRequest, Decision, Hook, Middleware, Pipeline};
use crate::{Filter, Limits};

impl Registry {
    /// Changes the pipeline of this registry alone.
    pub(crate) fn with_pipeline(mut self, change: impl FnOnce(&mut Pipeline)) -> Self {
        change(Arc::make_mut(&mut self.pipeline));
        self
    }

    /// Replaces the limits on arguments and results.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        self.with_pipeline(|pipeline| pipeline.limits = limits)
    }

    /// Turns argument repair on or off; it starts on. Even without it, `null` for an optional
    /// parameter means absent, and `7.0` is the integer that JSON Schema says it is.
    ///
    /// Strict dialects depend on the first of those. Aliases and `clamp` also still apply, since
    /// the tool asked for them.
    #[must_use]
    pub fn with_repair(self, repair: bool) -> Self {
        self.with_pipeline(|pipeline| pipeline.refuses_repair = !repair)
    }

    /// Enforces the common `format`s, such as `email` and `date-time`, wherever a schema has one,
    /// in the tools that are registered later too. It starts off, as JSON Schema has it: a format
    /// is then a hint, unless it comes from `#[arg(format)]` or a constraint.
    #[must_use]
    pub fn with_format_checks(mut self, checks: bool) -> Self {
        let table = Arc::make_mut(&mut self.table);
        table.checks_formats = checks;
        for tool in table.tools_mut().values_mut() {
            *tool = tool.clone().with_format_checks(checks);
        }
        self
    }

    /// Adds a hook. A call passes the hooks in the order that they were added, and its result
    /// passes them in reverse.
    #[must_use]
    pub fn with_hook(self, hook: impl Hook) -> Self {
        self.with_pipeline(|pipeline| pipeline.hooks.push(Arc::new(hook)))
    }

    /// Adds a middleware for every tool. The first that is added is the outermost. Registries that
    /// are cloned or filtered from this one afterwards share it.
    #[must_use]
    pub fn with_middleware(self, middleware: impl Middleware) -> Self {
        self.with_middleware_for(Filter::default(), middleware)
    }

    /// Like [`with_middleware`](Self::with_middleware), for the tools that pass `filter`.
    #[must_use]
    pub fn with_middleware_for(self, filter: Filter, middleware: impl Middleware) -> Self {
        self.with_pipeline(|pipeline| pipeline.middleware.push((filter, Arc::new(middleware))))
    }

    /// Sets who decides on calls that need approval. With no approver they are refused.
    ///
    /// The approver answers with a `bool` or a [`Decision`]. The time that it takes does not count
    /// towards the tool's time-out, but cancelling the context ends the wait.
    ///
    /// ```
    /// use toolwright::Registry;
    ///
    /// let registry = Registry::new()
    ///     .with_approver(|request| async move { !request.tool().is_destructive() });
    /// ```
    #[must_use]
    pub fn with_approver<F, Fut>(self, approver: F) -> Self
    where
        F: Fn(ApprovalRequest) -> Fut + Send + Sync + 'static,
        Fut: Future<Output: Into<Decision>> + Send + 'static,
    {
        self.with_pipeline(|pipeline| {
            pipeline.approver = Some(Arc::new(move |request| {
                let decision = approver(request);
                Box::pin(async { decision.await.into() })
            }));
        })
    }

    /// Once a context is tainted, tools with any of these capabilities need approval in it.
    /// Calling this again adds to the list.
    #[must_use]
    pub fn with_approval_when_tainted(
        self,
        capabilities: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let capabilities = capabilities.into_iter().map(Into::into);
        self.with_pipeline(|pipeline| pipeline.guarded.extend(capabilities))
    }

    /// Lets at most `calls` calls of this tool run at once, counted across this registry and those
    /// cloned or filtered from it afterwards. Zero counts as one.
    ///
    /// Further calls wait their turn, for as long as the tool's time-out. Blocking work that
    /// outlives its time-out keeps its turn until it really ends.
    #[must_use]
    pub fn with_concurrency_limit(self, tool: impl Into<String>, calls: usize) -> Self {
        let limit = Arc::new(Semaphore::new(calls.clamp(1, Semaphore::MAX_PERMITS)));
        self.with_pipeline(|pipeline| drop(pipeline.concurrency.insert(tool.into(), vec![limit])))
    }
}
