//! Starts the function behind a tool: here, or on the blocking pool.

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::AbortHandle;

use super::{cancelled, executor, no_runtime, panicked};
use crate::json::{Cursor, DecodeError, Decoder, Document};
use crate::private::Invocation;
use crate::tool::{Body, Contract, Handler, Outcome, Started};
use crate::unwind::catch;
use crate::{Tool, ToolContext, ToolError, trace};

impl Tool {
    /// The context for one call, which a time-out can cancel without touching the caller's.
    /// A tool that cannot look at it needs none.
    #[inline(always)]
    pub(crate) fn own_context(&self, ctx: &ToolContext) -> Option<Box<ToolContext>> {
        let sees_context = match self.body() {
            Body::Declared { spec, .. } => spec.sees_context,
            Body::Dynamic(_) => true,
        };
        sees_context.then(|| self.child_context(ctx))
    }

    #[inline(never)]
    fn child_context(&self, ctx: &ToolContext) -> Box<ToolContext> {
        ctx.child().overlaid(self.state()).into()
    }

    /// `permit` is taken by work that can outlive the call.
    #[inline(always)]
    pub(crate) fn start<'a>(
        &'a self,
        contract: &'a Contract,
        arguments: &'a Document<'a>,
        ctx: &'a ToolContext,
        permit: &mut Option<OwnedSemaphorePermit>,
    ) -> Started<'a> {
        match self.body() {
            Body::Declared { spec, .. } if spec.blocks => {
                self.start_blocking(arguments.detach(), ctx.clone(), permit.take())
            }
            _ => self.start_here(contract, arguments.root(), ctx),
        }
    }

    #[inline(always)]
    fn start_here<'a>(
        &'a self,
        contract: &'a Contract,
        arguments: Cursor<'a>,
        ctx: &'a ToolContext,
    ) -> Started<'a> {
        match self.body() {
            Body::Declared { spec, receiver } => {
                let mut call = Invocation::new(contract, arguments, Some(ctx), receiver.as_deref());
                (spec.start)(&mut call)
                    .unwrap_or_else(|| Started::Done(Err(call.into_error(self.name()))))
            }
            Body::Dynamic(handler) => start_dynamic(handler, arguments, ctx),
        }
    }

    #[inline(never)]
    fn start_blocking(
        &self,
        arguments: Document<'static>,
        ctx: ToolContext,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Started<'_> {
        let Some(runtime) = executor::handle() else {
            return Started::Done(Err(no_runtime(self)));
        };
        let tool = self.clone();
        let task = runtime.spawn_blocking(trace::in_current_span(move || -> Option<Outcome> {
            let _permit = permit;
            let contract = tool.contract().ok()?;
            let finish = || match tool.start_here(contract, arguments.root(), &ctx) {
                Started::Done(outcome) => Some(outcome),
                Started::Pending(_) => None,
            };
            catch(finish).unwrap_or_else(|panic| Some(Err(panicked(&tool, panic))))
        }));
        let unless_started = AbortOnDrop(task.abort_handle());
        Started::Pending(Box::pin(async move {
            let _unless_started = unless_started;
            // The task is lost only when the runtime shuts down.
            task.await
                .ok()
                .flatten()
                .unwrap_or_else(|| Err(cancelled(self)))
        }))
    }

    /// Decodes the arguments and runs their checks, but not the function. `incomplete` has the
    /// addresses of the objects that lack a required key.
    pub(crate) fn try_decoding(
        &self,
        contract: &Contract,
        arguments: Cursor<'_>,
        incomplete: &[usize],
    ) -> Result<Vec<DecodeError>, ToolError> {
        let Body::Declared { spec, .. } = self.body() else {
            return Ok(Vec::new());
        };
        let mut call = Invocation::new(contract, arguments, None, None).with_incomplete(incomplete);
        catch(|| drop((spec.start)(&mut call))).map_err(|panic| panicked(self, panic))?;
        Ok(call.into_faults())
    }
}

#[inline(never)]
fn start_dynamic(handler: &Handler, arguments: Cursor<'_>, ctx: &ToolContext) -> Started<'static> {
    let arguments = Value::deserialize(Decoder(arguments)).unwrap_or_default();
    Started::Pending(handler(arguments, ctx.clone()))
}

/// Keeps work that is still queued for a thread from starting after its call has ended.
struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}
