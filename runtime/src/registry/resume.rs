//! Running a call that was deferred.

use super::Registry;
use crate::call::{Decision, failure};
use crate::{Arguments, ErrorKind, PendingCall, TaintRecord, Tool, ToolContext, ToolResult};

impl Registry {
    /// Decides on a call that was [deferred](Decision::Defer), and runs it if it is allowed.
    ///
    /// The arguments are validated again. Hooks and middleware run again and may refuse the call,
    /// but cannot change its arguments, and the approver is not asked. `ctx` must have the user id
    /// of the original call, and takes on its taint.
    ///
    /// Resuming twice runs the tool twice. To run it once, claim the call in your store first, or
    /// have the tool use its [call id](ToolContext::call_id), which is the pending call's, as an
    /// idempotency key.
    ///
    /// Each `#[arg(default)]` has the value that it had when the call was deferred. Fixed arguments
    /// come from this registry.
    ///
    /// ```
    /// use toolwright::policy::Decision;
    /// use toolwright::{PendingCall, Registry, ToolContext, tool};
    ///
    /// /// Pay a customer back.
    /// #[tool(needs_approval)]
    /// async fn refund(cents: u32) -> String {
    ///     format!("paid {cents}")
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let mut registry = Registry::new().with_approver(|_| async { Decision::Defer });
    /// registry.register(refund_tool())?;
    /// let ctx = ToolContext::new().with_user_id("u-17");
    ///
    /// let result = registry.call("refund", r#"{"cents": 500}"#, &ctx).await;
    /// let stored = serde_json::to_string(result.pending().unwrap())?;
    ///
    /// let pending: PendingCall = serde_json::from_str(&stored)?;
    /// assert_eq!(registry.resume(&pending, Decision::Allow, &ctx).await.text(), "paid 500");
    /// # Ok(()) }
    /// ```
    pub async fn resume(
        &self,
        pending: &PendingCall,
        decision: impl Into<Decision>,
        ctx: &ToolContext,
    ) -> ToolResult {
        let tool = self.get(pending.tool_name());
        let name = tool.map_or(pending.tool_name(), Tool::name);
        let refused = |reason: &str| {
            failure::of(
                ErrorKind::Refused,
                name,
                format_args!("was refused: {reason}"),
            )
        };
        let is_own = pending.user_id() == ctx.user_id();
        let error = match decision.into() {
            _ if !is_own => Some(refused("the pending call belongs to another user")),
            Decision::Refuse(reason) => Some(refused(&reason)),
            Decision::Defer => Some(failure::deferred(pending)),
            Decision::Allow if tool.is_none() => Some(self.unknown_tool(name)),
            Decision::Allow => None,
        };
        // Hooks must not take another user's arguments for this one's.
        let arguments = if is_own {
            Arguments::resuming(pending)
        } else {
            Arguments::from("")
        };
        let is_still_deferred =
            matches!(&error, Some(error) if error.kind() == ErrorKind::Deferred);
        let mut ctx = ctx.clone();
        if is_own {
            ctx = ctx.with_call_id(pending.id());
            if pending.0.multi_user {
                ctx = ctx.for_many_users();
            }
            ctx.add_taint(pending.0.taint.iter().map(TaintRecord::from_stored));
        }
        let mut result = self
            .pipeline
            .call(name, tool, arguments, error, &ctx, Some(self))
            .await;
        // Only now, so that a hook which stores pending calls does not get this one twice.
        if is_still_deferred {
            result.add_pending([pending.clone()]);
        }
        result
    }
}
