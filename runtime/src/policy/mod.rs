//! What a host decides about calls: hooks, approval, taint and concurrency.
//!
//! A call with valid arguments meets, in this order: each hook's [`before`](Hook::before), the
//! approver, the concurrency limit, the tool, and each hook's [`after`](Hook::after) in reverse.
//! Every route to a tool passes through all of them.

mod approval;
mod hook;

pub use approval::ApprovalRequest;
pub use hook::{Call, Hook};

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::run::{self, Interruption};
#[cfg(feature = "sandbox")]
use crate::sandbox::Sandboxes;
use crate::unwind::catch_async;
use crate::{ErrorKind, Registry, Tool, ToolContext, ToolError};
use approval::Approver;
use hook::StoredHook;

/// The answer of a hook or an approver. `true` and `false` convert to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Decision {
    /// The call may go on.
    Allow,
    /// The tool must not run. The model reads the reason.
    Refuse(String),
}

impl Decision {
    /// Refuses with a reason that the model will read.
    pub fn refuse(reason: impl Into<String>) -> Self {
        Self::Refuse(reason.into())
    }
}

impl From<bool> for Decision {
    fn from(allowed: bool) -> Self {
        if allowed {
            Self::Allow
        } else {
            Self::refuse("the call was not approved")
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Policy {
    hooks: Vec<StoredHook>,
    approver: Option<Approver>,
    /// The capabilities that need approval in a tainted context.
    guarded: Vec<String>,
    turns: foldhash::HashMap<String, Arc<Semaphore>>,
    #[cfg(feature = "sandbox")]
    sandboxes: Sandboxes,
    /// Set along with `guarded`, `turns` or `sandboxes`, so that most calls test one flag for all.
    is_selective: bool,
}

impl Registry {
    /// Lets at most `calls` calls of this tool run at once, counted across this registry and those
    /// cloned or filtered from it afterwards. Zero counts as one.
    ///
    /// Further calls wait their turn, for as long as the tool's time-out. Blocking work that
    /// outlives its time-out keeps its turn until it really ends.
    #[must_use]
    pub fn with_concurrency_limit(mut self, tool: impl Into<String>, calls: usize) -> Self {
        let turns = Semaphore::new(calls.clamp(1, Semaphore::MAX_PERMITS));
        self.policy.turns.insert(tool.into(), Arc::new(turns));
        self.policy.is_selective = true;
        self
    }
}

impl Policy {
    /// Whether anything here has a say in a call of `tool`.
    #[inline]
    pub(crate) fn concerns(&self, tool: &Tool, ctx: &ToolContext) -> bool {
        !self.hooks.is_empty()
            || tool.needs_approval()
            || (self.is_selective && self.selects(tool, ctx))
    }

    #[inline(never)]
    fn selects(&self, tool: &Tool, ctx: &ToolContext) -> bool {
        #[cfg(feature = "sandbox")]
        if self.sandboxes.of(tool).is_some() {
            return true;
        }
        self.turns.contains_key(tool.name()) || self.guarded_capability(tool, ctx).is_some()
    }

    #[cfg(feature = "sandbox")]
    pub(crate) fn sandboxes(&self) -> &Sandboxes {
        &self.sandboxes
    }

    #[cfg(feature = "sandbox")]
    pub(crate) fn sandboxes_mut(&mut self) -> &mut Sandboxes {
        self.is_selective = true;
        &mut self.sandboxes
    }

    pub(crate) async fn wait_for_turn(
        &self,
        tool: &Tool,
        ctx: &ToolContext,
    ) -> Result<Option<OwnedSemaphorePermit>, ToolError> {
        let Some(turns) = self.turns.get(tool.name()) else {
            return Ok(None);
        };
        match run::bounded(turns.clone().acquire_owned(), ctx, tool.timeout()).await {
            Ok(permit) => Ok(permit.ok()),
            Err(Interruption::Cancelled) => Err(run::cancelled_before_start(tool)),
            Err(Interruption::NoTimer) => Err(run::no_runtime(tool)),
            Err(Interruption::TimedOut(after)) => {
                let what = format!(
                    "was still busy with other calls after {} ms, and did not run.",
                    after.as_millis()
                );
                Err(run::failure(ErrorKind::Timeout, tool, what))
            }
        }
    }
}

/// Waits for a hook's or the approver's decision. One that panics has not allowed the call.
async fn enforce(
    tool: &Tool,
    ctx: &ToolContext,
    decision: impl Future<Output = Decision>,
) -> Result<(), ToolError> {
    match run::bounded(catch_async(decision), ctx, None).await {
        Ok(Ok(Decision::Allow)) => Ok(()),
        Ok(Ok(Decision::Refuse(reason))) => Err(refused(tool, &reason)),
        Ok(Err(panic)) => {
            let what = "did not run, because of an internal error in the host.";
            Err(run::failure(ErrorKind::Panic, tool, what).with_source(panic))
        }
        Err(_) => Err(run::cancelled_before_start(tool)),
    }
}

fn refused(tool: &Tool, reason: &str) -> ToolError {
    run::failure(
        ErrorKind::Refused,
        tool,
        format_args!("was refused: {reason}"),
    )
}
