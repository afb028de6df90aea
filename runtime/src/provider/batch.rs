//! Running the calls of one turn.

use std::future::poll_fn;
use std::task::Poll;

use super::{Conversation, ToolCall};
use crate::{Registry, Tool, ToolContext, ToolResult};

/// [`Registry::process_tool_invocations`] on the global registry.
///
/// # Panics
/// At the global registry's first use, if two linked tools have one name.
pub async fn process_tool_invocations(
    calls: impl AsRef<[ToolCall]>,
    conversation: &mut Conversation,
    ctx: &ToolContext,
) -> bool {
    let registry = crate::registry::global();
    registry
        .process_tool_invocations(calls, conversation, ctx)
        .await
}

impl Registry {
    /// Runs a turn's calls as [`call_batch`](Self::call_batch) does, and appends their results to
    /// the conversation. Returns whether the agent should stop, which is when a result
    /// [ends the run](crate::Output::ending_run).
    ///
    /// To stop early, cancel `ctx`: every call still gets a result. Dropping this future leaves
    /// the turn unanswered, and providers refuse such a history.
    pub async fn process_tool_invocations(
        &self,
        calls: impl AsRef<[ToolCall]>,
        conversation: &mut Conversation,
        ctx: &ToolContext,
    ) -> bool {
        let calls = calls.as_ref();
        let results = self.call_batch(calls, ctx).await;
        conversation.push_results(calls.iter().zip(&results));
        results.iter().any(ToolResult::ends_run)
    }

    /// Runs calls and returns one result for each, in call order.
    ///
    /// Neighbouring calls of `read_only` tools run at once, up to the registry's limit on
    /// concurrent calls. Any other call runs alone, after all that came before it. Neither a
    /// failure nor a result that ends the run cancels the remaining calls.
    pub async fn call_batch(&self, calls: &[ToolCall], ctx: &ToolContext) -> Vec<ToolResult> {
        let only_reads = |call: &ToolCall| {
            self.target(call.name(), call.arguments())
                .is_some_and(Tool::is_read_only)
        };
        let mut results = Vec::with_capacity(calls.len());
        for group in calls.chunk_by(|a, b| only_reads(a) && only_reads(b)) {
            results.extend(self.call_together(group, ctx).await);
        }
        results
    }

    /// The calls are polled here and not spawned, so that they can borrow, and end with the batch.
    async fn call_together(&self, calls: &[ToolCall], ctx: &ToolContext) -> Vec<ToolResult> {
        let limit = self.limits().concurrent_calls.max(1);
        let mut waiting = calls.iter().enumerate();
        let mut running = Vec::new();
        let mut done = Vec::with_capacity(calls.len());
        while done.len() < calls.len() {
            for (index, call) in waiting.by_ref().take(limit - running.len()) {
                running.push((index, Box::pin(self.answer(call, ctx))));
            }
            poll_fn(|task| {
                let before = done.len();
                running.retain_mut(|(index, call)| match call.as_mut().poll(task) {
                    Poll::Ready(result) => {
                        done.push((*index, result));
                        false
                    }
                    Poll::Pending => true,
                });
                if done.len() > before {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            })
            .await;
        }
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }

    async fn answer(&self, call: &ToolCall, ctx: &ToolContext) -> ToolResult {
        let ctx = ctx.clone().with_call_id(call.id());
        self.call(call.name(), call.arguments(), &ctx).await
    }
}
