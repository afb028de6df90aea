//! The last step, which every call takes: taint, the hooks' `after`, paging and cutting to size.

use std::borrow::Cow;
use std::sync::Arc;
use std::task::{Context, Waker};

use super::deferral::Deferral;
use super::state::Request;
use super::{Call, failure};
use crate::context::Asker;
use crate::platform::{self, catch_async};
use crate::{Arguments, Output, ToolError, ToolResult};

/// Adds to the result what only the pipeline knows.
#[inline(always)]
pub(super) fn complete(call: &mut Call<'_>, result: &mut ToolResult) {
    if let Some(tool) = call.tool()
        && tool.taints()
        && !is_restarting(call)
    {
        call.context().record_taint(tool.shared_name());
        result.is_tainted = true;
    }
    if call.request.has_log() {
        apply_log(call, result);
    }
}

/// Nothing of such a round reaches the model.
#[inline(never)]
fn is_restarting(call: &Call<'_>) -> bool {
    call.context().asker().is_some_and(Asker::is_restarting)
}

fn apply_log(call: &mut Call<'_>, result: &mut ToolResult) {
    let mut log = call.request.log();
    result.repairs = std::mem::take(&mut log.repairs);
    result.ends_run |= log.ends_run;
    result.is_tainted |= log.is_tainted;
    if let Deferral::Pending(pending) = &log.deferral {
        result.add_pending([pending.clone()]);
    }
    if log.arguments.as_ref().map(Arc::as_ptr) != call.own.as_ref().map(Arc::as_ptr) {
        call.set_document(log.arguments.take());
    }
}

pub(super) async fn run_hooks(call: &Call<'_>, result: &mut ToolResult) {
    let receipt = result.error().and_then(ToolError::receipt).cloned();
    let hooks_left = call.request.pipeline.hooks.len();
    let mut hooks = HooksLeft {
        call,
        result,
        count: hooks_left,
    };
    after(call, hooks.result, &mut hooks.count).await;
    // A hook that has replaced the error has seen it.
    if let Some(receipt) = receipt {
        let _ = receipt.set(());
    }
}

/// The caller is about to get `result`.
#[inline(always)]
pub(super) fn deliver(call: &Call<'_>, result: &mut ToolResult) {
    let pipeline = call.request.pipeline;
    if call.request.has_log() {
        add_inner_pending(call, result);
    }
    if let Some(pager) = &pipeline.pager {
        pager.page(call, result);
    }
    result.limit(&pipeline.limits);
    if let Err(error) = &mut result.outcome {
        error.deliver();
    }
}

/// After the hooks, so that one which stores pending calls does not get these twice.
#[inline(never)]
fn add_inner_pending(call: &Call<'_>, result: &mut ToolResult) {
    result.add_pending(std::mem::take(&mut call.request.log().inner_pending));
}

/// Finishes a call that is dropped while it waits for its result.
pub(super) struct FinishOnDrop<'a>(pub(super) Option<&'a Request<'a>>);

impl Drop for FinishOnDrop<'_> {
    fn drop(&mut self) {
        let Some(request) = self.0 else { return };
        let mut call = Call::new(request);
        let mut result = failure::dropped(request).into();
        complete(&mut call, &mut result);
        run_hooks_detached(&call, result, request.pipeline.hooks.len());
    }
}

/// The hooks whose `after` has not returned yet. If the call is dropped, they still run.
struct HooksLeft<'a> {
    call: &'a Call<'a>,
    result: &'a mut ToolResult,
    count: usize,
}

impl Drop for HooksLeft<'_> {
    fn drop(&mut self) {
        if self.count > 0 {
            let result = std::mem::replace(self.result, Output::default().into());
            run_hooks_detached(self.call, result, self.count);
        }
    }
}

#[cold]
fn run_hooks_detached(call: &Call<'_>, mut result: ToolResult, mut hooks_left: usize) {
    if hooks_left == 0 {
        return;
    }
    let pipeline = call.request.pipeline.clone();
    let started = call.request.started;
    let name = call.name().to_owned();
    let tool = call.tool().cloned();
    let ctx = call.context().clone();
    let arguments = call.owned_document();
    let sent = call.sent_arguments().map(Cow::into_owned);
    let mut rest = Box::pin(async move {
        let sent = sent.map(Arguments::from);
        let mut request = Request::new(&pipeline, &name, tool.as_ref(), &ctx);
        request.started = started;
        request.original = sent.as_ref();
        let mut call = Call::new(&request);
        call.set_document(Some(arguments));
        after(&call, &mut result, &mut hooks_left).await;
    });
    // Polled here first, so that hooks which do not wait hear even if the runtime is ending.
    let runtime = platform::runtime();
    let _inside = runtime.as_ref().map(|runtime| runtime.enter());
    let poll = rest.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    if let Some(runtime) = &runtime
        && poll.is_pending()
    {
        runtime.spawn(rest);
    }
}

/// Runs the first `hooks_left` hooks in reverse, and counts them down.
async fn after(call: &Call<'_>, result: &mut ToolResult, hooks_left: &mut usize) {
    while let Some(hook) = call.request.pipeline.hooks[..*hooks_left].last() {
        // These are facts about the call, which hold whatever becomes of its text.
        let repairs = result.repairs.clone();
        let is_tainted = result.is_tainted;
        let ends_run = result.ends_run();
        let pending = result.pending.clone();
        // The hook may have been about to redact the result, so none of it is passed on.
        if let Err(panic) = catch_async(hook.after(call, result)).await {
            *result = failure::host_panicked(call.name(), true, panic).into();
        }
        result.repairs = repairs;
        result.is_tainted = is_tainted;
        result.ends_run |= ends_run;
        result.pending = pending;
        *hooks_left -= 1;
    }
}
