//! Asking before a tool runs.

use std::pin::pin;
use std::sync::Arc;

use serde_json::Value;

use super::hook::enforce;
use super::prepare::Target;
use super::{Call, Decision, Rest, failure};
use crate::platform::{BoxFuture, catch};
use crate::{Tool, ToolContext, ToolError};

pub(super) type Approver =
    Arc<dyn Fn(ApprovalRequest) -> BoxFuture<'static, Decision> + Send + Sync>;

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

    /// What it would run with: after repair, hooks and middleware, and with the defaults filled in.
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

impl Call<'_> {
    /// Whether the approver must agree before the tool runs: because the tool is marked
    /// `needs_approval`, or has a capability that is guarded in this tainted context.
    #[inline]
    pub fn needs_approval(&self) -> bool {
        self.tool()
            .is_some_and(|tool| tool.needs_approval() || self.guarded_capability(tool).is_some())
    }

    #[inline]
    fn guarded_capability(&self, tool: &Tool) -> Option<&String> {
        let mut guarded = self.request.pipeline.guarded.iter();
        guarded.find(|guarded| tool.capabilities().contains(guarded) && self.context().is_tainted())
    }
}

impl<'a> Target<'a> {
    /// Arguments that have been rewritten are validated here too, at the latest.
    #[inline(always)]
    pub(super) fn get_approval(self, call: &'a mut Call<'_>) -> Rest<'a> {
        if !call.is_rewritten && !call.needs_approval() {
            return self.get_permit(call);
        }
        Rest::pending(async move {
            match self.approve(call).await {
                Ok(()) => self.get_permit(call).wait().await,
                Err(error) => error.into(),
            }
        })
    }

    async fn approve(self, call: &mut Call<'_>) -> Result<(), ToolError> {
        self.validate(call).await?;
        if !call.needs_approval() {
            return Ok(());
        }
        let guarded_capability = call.guarded_capability(self.tool).cloned();
        let Some(approver) = &self.pipeline.approver else {
            let why = match guarded_capability {
                Some(capability) => {
                    format!("`{capability}` needs approval once untrusted data has been read")
                }
                None => "it needs approval".to_owned(),
            };
            return Err(failure::refused(
                call.name(),
                why + ", and the host has no approver",
            ));
        };
        self.fix_changing_defaults(call)?;
        self.validate(call).await?;
        let arguments = self.contract.with_defaults(call.document().root());
        let text = arguments.to_string();
        if let Some((_, answer)) = call
            .request
            .log()
            .approvals
            .iter()
            .find(|(seen, _)| *seen == text)
        {
            return answer.clone();
        }
        let request = ApprovalRequest {
            tool: self.tool.clone(),
            arguments,
            context: call.context().clone(),
            guarded_capability,
        };
        let decision = pin!(async { approver(request).await });
        let answer = enforce(call.name(), call.context(), decision).await;
        call.request.log().approvals.push((text, answer.clone()));
        answer
    }

    /// Writes into the arguments each default that the schema does not tell, such as `now()`, or
    /// one that stands for a `null`. The tool then runs with the value that was approved.
    fn fix_changing_defaults(self, call: &mut Call<'_>) -> Result<(), ToolError> {
        let defaults = catch(|| self.tool.current_defaults());
        for (name, default) in defaults.map_err(|panic| failure::panicked(self.tool, panic))? {
            let is_hidden = match call.arguments().get(name) {
                Some(sent) => sent.is_null() && !default.is_null(),
                None => default != self.tool.input_schema()["properties"][name]["default"],
            };
            if is_hidden {
                call.arguments_mut()[name] = default;
            }
        }
        Ok(())
    }
}
