//! Calls that a tool makes while it runs. They take the same steps as any other, and what the host
//! must know of them goes into the result of the outer call.

use std::sync::{Arc, Mutex};

use super::approval::Approver;
use super::prepare::Target;
use super::state::Log;
use super::{Call, Decision, Executor, Hook, Job, Pipeline};
use crate::context::StateMap;
use crate::platform::{BoxFuture, lock};
use crate::result::Outcome;
use crate::tool::Role;
use crate::{Tool, ToolContext, ToolResult};

/// The registry that makes a call.
pub(crate) trait Caller: Sync {
    /// Adds the state that `tool` needs for its [`Role`].
    fn supply(&self, tool: &Tool, call: OuterCall, state: &mut StateMap);

    /// Whether any of its tools has one, hidden tools included.
    fn has_secret_parameters(&self) -> bool;
}

/// A call in progress. As a hook, it learns how the calls inside it end.
#[derive(Clone)]
pub(crate) struct OuterCall(Arc<Mutex<Log>>);

impl OuterCall {
    pub(crate) fn set_tainted(&self) {
        lock(&self.0).is_tainted = true;
    }
}

impl Hook for OuterCall {
    async fn after(&self, _: &Call<'_>, result: &mut ToolResult) {
        let mut log = lock(&self.0);
        log.is_tainted |= result.is_tainted();
        log.ends_run |= result.ends_run();
        log.inner_pending.extend_from_slice(result.pending_calls());
    }
}

impl Target<'_> {
    /// See [`Tool::own_context`].
    #[inline(always)]
    pub(super) fn own_context(self, call: &Call<'_>) -> Option<Box<ToolContext>> {
        let mut own = self.tool.own_context(call.context())?;
        if !matches!(self.tool.role(), Role::Plain) {
            self.supply(call, &mut own);
        }
        Some(own)
    }

    #[cold]
    fn supply(self, call: &Call<'_>, own: &mut ToolContext) {
        if let Some(caller) = call.request.caller {
            let state = Arc::make_mut(own.tool_state.get_or_insert_default());
            caller.supply(self.tool, OuterCall(call.request.shared_log()), state);
        }
    }
}

impl Pipeline {
    /// For the calls inside `call`, which `outer` makes: the policy of both. One is often a later
    /// copy of the other, so what they share applies once.
    pub(crate) fn inside(&self, outer: &Self, call: OuterCall) -> Self {
        let mut both = outer.clone();
        for hook in &self.hooks {
            if !outer.hooks.iter().any(|known| Arc::ptr_eq(known, hook)) {
                both.hooks.push(hook.clone());
            }
        }
        both.hooks.insert(0, Arc::new(call));
        for (filter, own) in &self.middleware {
            let mut known = outer.middleware.iter();
            if !known.any(|(_, known)| Arc::ptr_eq(known, own)) {
                both.middleware.push((filter.clone(), own.clone()));
            }
        }
        both.approver = match (both.approver.take(), self.approver.clone()) {
            (Some(first), Some(second)) if !Arc::ptr_eq(&first, &second) => {
                Some(in_turn(first, second))
            }
            (first, second) => first.or(second),
        };
        both.guarded.extend_from_slice(&self.guarded);
        for (name, own) in &self.concurrency {
            let all = both.concurrency.entry(name.clone()).or_default();
            all.extend_from_slice(own);
            // Every call acquires its permits in the same order, to avoid a deadlock.
            all.sort_by_key(Arc::as_ptr);
            all.dedup_by(|next, first| Arc::ptr_eq(next, first));
        }
        both.executor = match (both.executor.take(), self.executor.clone()) {
            (Some(first), Some(second)) if !Arc::ptr_eq(&first, &second) => {
                Some(Arc::new(Either(first, second)))
            }
            (first, second) => first.or(second),
        };
        both.refuses_repair |= self.refuses_repair;
        both.limits = self.limits.inside(&outer.limits);
        both.serves_another = false;
        both.is_nested = true;
        both.pager = None;
        both
    }
}

/// Both must agree.
fn in_turn(first: Approver, second: Approver) -> Approver {
    Arc::new(move |request| {
        let decision = first(request.clone());
        let second = second.clone();
        Box::pin(async move {
            match decision.await {
                Decision::Allow => second(request).await,
                // No approver is asked when a call is resumed, so the second one must be asked now.
                Decision::Defer => match second(request).await {
                    Decision::Allow => Decision::Defer,
                    other => other,
                },
                refusal => refusal,
            }
        })
    })
}

/// A tool that either executor would sandbox must not run in this process.
struct Either(Arc<dyn Executor>, Arc<dyn Executor>);

impl Executor for Either {
    fn takes(&self, tool: &Tool) -> bool {
        self.0.takes(tool) || self.1.takes(tool)
    }

    fn names(&self) -> Vec<&str> {
        [self.0.names(), self.1.names()].concat()
    }

    fn execute(&self, job: Job) -> BoxFuture<'_, Outcome> {
        if self.0.takes(&job.tool) {
            return self.0.execute(job);
        }
        self.1.execute(job)
    }
}
