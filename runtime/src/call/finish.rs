//! The last step, which every call takes: taint, the hooks' `after`, and cutting to size.

use std::sync::Arc;
use std::task::{Context, Waker};

use super::state::Request;
use super::{Call, failure};
use crate::json::Document;
use crate::platform::{self, catch_async};
use crate::{Output, Tool, ToolResult};

/// A call that has begun. If it is dropped before its end, the hooks still hear of it.
pub(super) struct Unfinished<'a> {
    pub(super) call: Call<'a>,
    has_result: bool,
    /// The hooks whose `after` has not returned yet, and the result while they look at it.
    hooks_left: usize,
    result: Option<Box<ToolResult>>,
}

impl<'a> Unfinished<'a> {
    #[inline]
    pub(super) fn new(request: &'a Request<'a>) -> Self {
        Self {
            call: Call::new(request),
            has_result: false,
            hooks_left: request.pipeline.hooks.len(),
            result: None,
        }
    }

    pub(super) async fn finish(&mut self, mut result: ToolResult) -> ToolResult {
        self.complete(&mut result);
        let receipt = result.error().and_then(|error| error.receipt().cloned());
        if self.hooks_left > 0 {
            let held = self.result.insert(Box::new(result));
            after(&self.call, held, &mut self.hooks_left).await;
            result = std::mem::replace(&mut **held, Output::default().into());
        }
        result.limit(&self.call.request.pipeline.limits);
        if let Some(receipt) = receipt {
            let _ = receipt.set(());
        }
        result
    }

    /// Adds to the result what only the pipeline knows.
    #[inline]
    fn complete(&mut self, result: &mut ToolResult) {
        self.has_result = true;
        let call = &mut self.call;
        if call.tool().is_some_and(Tool::taints) {
            call.context().record_taint(call.name());
            result.is_tainted = true;
        }
        if call.request.has_log() {
            let mut log = call.request.log();
            result.repairs = std::mem::take(&mut log.repairs);
            result.ends_run |= log.ends_run;
            if log.arguments.as_ref().map(Arc::as_ptr) != call.own.as_ref().map(Arc::as_ptr) {
                call.set_document(log.arguments.take());
            }
        }
    }

    /// Finishes for a caller who has stopped waiting.
    #[cold]
    fn abandon(&mut self) {
        let mut result = self.result.take().map_or_else(
            || failure::cancelled(self.call.name(), self.call.request.has_run()).into(),
            |result| *result,
        );
        if !self.has_result {
            self.complete(&mut result);
        }
        let (call, mut hooks_left) = (&self.call, self.hooks_left);
        if hooks_left == 0 {
            return;
        }
        let (pipeline, started) = (call.request.pipeline.clone(), call.request.started);
        let (name, tool, ctx) = (
            call.name().to_owned(),
            call.tool().cloned(),
            call.context().clone(),
        );
        let arguments = call.owned_document();
        let mut rest = Box::pin(async move {
            let mut request = Request::new(&pipeline, &name, tool.as_ref(), &ctx, Document::NONE);
            request.started = started;
            let mut call = Call::new(&request);
            call.set_document(Some(arguments));
            after(&call, &mut result, &mut hooks_left).await;
        });
        // Polled here first, so that hooks which do not wait hear even if the runtime is ending.
        let runtime = platform::runtime();
        let _inside = runtime.as_ref().map(|runtime| runtime.enter());
        if rest
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
            && let Some(runtime) = &runtime
        {
            runtime.spawn(rest);
        }
    }
}

impl Drop for Unfinished<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.has_result || self.hooks_left > 0 {
            self.abandon();
        }
    }
}

/// Runs the first `hooks_left` hooks in reverse, and counts them down.
async fn after(call: &Call<'_>, result: &mut ToolResult, hooks_left: &mut usize) {
    while let Some(hook) = call.request.pipeline.hooks[..*hooks_left].last() {
        // These are facts about the call, which hold whatever becomes of its text.
        let (repairs, is_tainted, ends_run) =
            (result.repairs.clone(), result.is_tainted, result.ends_run());
        // The hook may have been about to redact the result, so none of it is passed on.
        if let Err(panic) = catch_async(hook.after(call, result)).await {
            *result = failure::host_panicked(call.name(), true, panic).into();
        }
        (result.repairs, result.is_tainted) = (repairs, is_tainted);
        result.ends_run |= ends_run;
        *hooks_left -= 1;
    }
}
