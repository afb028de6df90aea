//! Asking before a tool runs.

use std::pin::Pin;
use std::sync::Arc;

use serde_json::Value;

use super::{Call, Decision, Policy, enforce, refused};
use crate::{Registry, Tool, ToolContext, ToolError};

pub(super) type Approver =
    Arc<dyn Fn(ApprovalRequest) -> Pin<Box<dyn Future<Output = Decision> + Send>> + Send + Sync>;

/// A call that waits for the approver's decision.
#[derive(Clone, Debug)]
pub struct ApprovalRequest {
    tool: Tool,
    arguments: Value,
    context: ToolContext,
    guarded_capability: Option<String>,
}

impl ApprovalRequest {
    /// The tool that would run.
    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// Exactly what it would run with, after repair and hooks.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    /// The caller's context, with its taint record.
    pub fn context(&self) -> &ToolContext {
        &self.context
    }

    /// The capability of the tool that needs approval because the context is tainted. `None` if
    /// the only reason to ask is that the tool is marked `needs_approval`.
    pub fn guarded_capability(&self) -> Option<&str> {
        self.guarded_capability.as_deref()
    }
}

impl Registry {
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
    pub fn with_approver<F, Fut>(mut self, approver: F) -> Self
    where
        F: Fn(ApprovalRequest) -> Fut + Send + Sync + 'static,
        Fut: Future<Output: Into<Decision>> + Send + 'static,
    {
        self.policy.approver = Some(Arc::new(move |request| {
            let decision = approver(request);
            Box::pin(async { decision.await.into() })
        }));
        self
    }

    /// Once a context is tainted, tools with any of these capabilities need approval in it.
    /// Calling this again adds to the list.
    #[must_use]
    pub fn with_approval_when_tainted(
        mut self,
        capabilities: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.policy
            .guarded
            .extend(capabilities.into_iter().map(Into::into));
        self.policy.is_selective = true;
        self
    }
}

impl Policy {
    pub(super) fn guarded_capability(&self, tool: &Tool, ctx: &ToolContext) -> Option<&String> {
        let guarded = self
            .guarded
            .iter()
            .find(|guarded| tool.capabilities().contains(guarded));
        guarded.filter(|_| ctx.is_tainted())
    }

    pub(crate) async fn approve(&self, tool: &Tool, call: &Call<'_>) -> Result<(), ToolError> {
        let guarded_capability = self.guarded_capability(tool, call.context()).cloned();
        if !tool.needs_approval() && guarded_capability.is_none() {
            return Ok(());
        }
        let Some(approver) = &self.approver else {
            let why = match guarded_capability {
                Some(capability) => {
                    format!("`{capability}` needs approval once untrusted data has been read")
                }
                None => "it needs approval".to_owned(),
            };
            return Err(refused(
                tool,
                &format!("{why}, and the host has no approver"),
            ));
        };
        let request = ApprovalRequest {
            tool: tool.clone(),
            arguments: call.arguments.clone(),
            context: call.context().clone(),
            guarded_capability,
        };
        enforce(tool, call.context(), async { approver(request).await }).await
    }
}
