//! One call, from its name and raw arguments to its result.

use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;

use super::Registry;
use crate::policy::Call;
use crate::run;
use crate::tool::{Contract, Outcome, Started};
use crate::{Arguments, ErrorKind, Tool, ToolContext, ToolError, ToolResult, arguments, trace};

impl Registry {
    /// Repairs and validates `arguments`, applies the policy and runs the tool.
    ///
    /// This never fails and never panics: whatever goes wrong is an error result whose text tells
    /// the model what to do. Dropping the future cancels the call.
    #[inline]
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: impl Into<Arguments<'a>>,
        ctx: &'a ToolContext,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        self.dispatch(name, arguments.into(), ctx)
    }

    async fn dispatch(
        &self,
        name: &str,
        arguments: Arguments<'_>,
        ctx: &ToolContext,
    ) -> ToolResult {
        if let Some(tool) = self.get(name)
            && !self.policy.concerns(tool, ctx)
            && !trace::is_enabled()
            && let Ok(contract) = tool.contract()
            && let Some(document) =
                arguments::accept_as_sent(&contract.validator, &arguments, self.limits())
        {
            let own = tool.own_context(ctx);
            let started = run::begin(tool, contract, &document, ctx, own.as_deref(), &mut None);
            let work = match started {
                Started::Done(Ok(output)) if !tool.taints() && output.is_within(self.limits()) => {
                    return Ok(output).into();
                }
                Started::Done(outcome) => Box::pin(std::future::ready(outcome)),
                Started::Pending(work) => work,
            };
            let outcome = work.await;
            // Arguments that did not decode have run nothing, and get the full explanation.
            if !matches!(&outcome, Err(error) if error.kind() == ErrorKind::InvalidArguments) {
                let mut result = ToolResult::from(outcome);
                if tool.taints() {
                    ctx.record_taint(name);
                    result.is_tainted = true;
                }
                result.limit(self.limits());
                return result;
            }
        }
        // Boxed, so that the fast path does not carry this one's state.
        Box::pin(trace::traced(
            name,
            self.get(name),
            ctx,
            self.dispatch_in_full(name, &arguments, ctx),
        ))
        .await
    }

    async fn dispatch_in_full(
        &self,
        name: &str,
        arguments: &Arguments<'_>,
        ctx: &ToolContext,
    ) -> ToolResult {
        let mut call = Call::new(name, self.get(name), ctx);
        let outcome = self.attempt(&mut call, arguments).await;
        let is_tainted = call.tool.is_some_and(Tool::taints);
        if is_tainted {
            ctx.record_taint(name);
        }
        let mut result = ToolResult {
            outcome,
            repairs: std::mem::take(&mut call.repairs),
            is_tainted,
        };
        self.policy.review(&call, &mut result).await;
        result.limit(self.limits());
        result
    }

    async fn attempt(&self, call: &mut Call<'_>, arguments: &Arguments<'_>) -> Outcome {
        let tool = call.tool.ok_or_else(|| self.unknown_tool(call.name()))?;
        let contract = contract(tool)?;
        let examine = |call: &mut Call<'_>, arguments: &Arguments<'_>| {
            let examined = arguments::examine(tool, contract, arguments, &self.settings);
            call.arguments = examined.arguments;
            call.repairs.extend(examined.repairs);
            examined.verdict
        };
        examine(call, arguments)?;
        for hook in self.policy.hooks() {
            hook.consult(tool, call).await?;
            // What a hook wrote is held to the schema too, before anyone else sees it.
            if std::mem::take(&mut call.is_rewritten) {
                let rewritten = call.arguments.take();
                examine(call, &rewritten.into())?;
            }
        }
        self.policy.approve(tool, call).await?;
        let (arguments, ctx) = (&call.arguments, call.context());
        let permit = self.policy.wait_for_turn(tool, ctx).await?;
        #[cfg(feature = "sandbox")]
        if let Some(sandbox) = self.policy.sandboxes().of(tool) {
            return sandbox
                .call(tool, arguments, ctx, self.limits(), permit)
                .await;
        }
        self.run_here(tool, arguments, ctx, permit).await
    }

    /// The last step of a call whose arguments are valid and approved.
    pub(crate) async fn run_here(
        &self,
        tool: &Tool,
        arguments: &Value,
        ctx: &ToolContext,
        mut permit: Option<OwnedSemaphorePermit>,
    ) -> Outcome {
        let contract = contract(tool)?;
        let document = arguments::document(tool, contract, arguments, self.limits())?;
        let own = tool.own_context(ctx);
        match run::begin(tool, contract, &document, ctx, own.as_deref(), &mut permit) {
            Started::Done(outcome) => outcome,
            Started::Pending(work) => work.await,
        }
    }
}

fn contract(tool: &Tool) -> Result<&Contract, ToolError> {
    tool.contract().map_err(|reason| {
        let what = "cannot be used: its definition is faulty, which only its author can mend.";
        run::failure(ErrorKind::InvalidSchema, tool, what).with_source(reason)
    })
}
