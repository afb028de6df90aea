//! Running a tool in this process: on the caller's task, or on the blocking pool.

use std::task::{Context, Poll, Waker};

use super::execute::Permit;
use super::prepare::Target;
use super::supervise::supervise;
use super::{Call, Rest, failure, trace};
use crate::arguments::Started;
use crate::platform::{catch, run_blocking};
use crate::{ToolContext, ToolError, ToolResult};

impl<'a> Target<'a> {
    #[inline(always)]
    pub(super) fn run_here(self, call: &'a Call<'_>, permit: Permit) -> Rest<'a> {
        if call.context().is_cancelled() {
            return Rest::Ready(Err(failure::cancelled(call.name(), call.request.has_run())));
        }
        if self.tool.blocks() {
            return Rest::pending(self.run_on_thread(call, permit));
        }
        match self.own_context(call) {
            None => self.start(call, None, permit),
            Some(own) => {
                Rest::pending(async move { self.start(call, Some(&own), permit).wait().await })
            }
        }
    }

    /// Starts the tool and polls it once. Many calls end there, and need no timer.
    #[inline(always)]
    fn start(self, call: &'a Call<'_>, own: Option<&'a ToolContext>, permit: Permit) -> Rest<'a> {
        let ctx = own.unwrap_or(call.context());
        let had_run = call.request.has_run();
        call.request.set_has_run(true);
        let started = catch(
            #[inline(always)]
            || match self
                .tool
                .start(self.input_rules, call.document().root(), ctx)
            {
                // Work that is not done is polled again at once, with the caller's waker.
                Started::Pending(mut work) => {
                    match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                        Poll::Ready(outcome) => Started::Done(outcome),
                        Poll::Pending => Started::Pending(work),
                    }
                }
                done => done,
            },
        );
        match started {
            Ok(Started::Done(outcome)) => Rest::Ready(outcome),
            Ok(Started::Pending(work)) => Rest::pending(async move {
                let _permit = permit;
                supervise(work, self.tool, call.context(), own)
                    .await
                    .flatten()
                    .into()
            }),
            Ok(Started::Undecodable(error)) => {
                Rest::pending(self.decode_again(call, error, had_run))
            }
            Err(panic) => Rest::Ready(Err(failure::panicked(self.tool, panic))),
        }
    }

    async fn run_on_thread(self, call: &Call<'_>, permit: Permit) -> ToolResult {
        let own = self.own_context(call);
        let ctx = own.as_deref().unwrap_or(call.context()).clone();
        let tool = self.tool.clone();
        let arguments = call.owned_document();
        let had_run = call.request.has_run();
        call.request.set_has_run(true);
        let work = Box::pin(run_blocking(trace::in_current_span(move || {
            let _permit = permit;
            let arguments = arguments.borrow_dependent().root();
            match tool
                .input_rules()
                .map(|input_rules| tool.start(input_rules, arguments, &ctx))
            {
                Ok(Started::Done(outcome)) => Ok(outcome),
                Ok(Started::Undecodable(error)) => Err(error),
                _ => unreachable!("a blocking tool has input rules here, and no future"),
            }
        })));
        let ended = if self.pipeline.serves_another {
            Ok(work.await)
        } else {
            supervise(work, self.tool, call.context(), own.as_deref()).await
        };
        match ended.and_then(|ended| ended.map_err(|panic| failure::panicked(self.tool, panic))) {
            Ok(Ok(outcome)) => outcome.into(),
            Ok(Err(undecodable)) => self.decode_again(call, undecodable, had_run).await,
            Err(error) => error.into(),
        }
    }

    /// The function did not start, since its arguments did not decode. This reports every fault in
    /// them, or runs it if dropping blanks fixes them.
    async fn decode_again(self, call: &Call<'_>, error: ToolError, had_run: bool) -> ToolResult {
        call.request.set_has_run(had_run);
        // A call that holds a permit has been validated, so it gets here only if a check is not
        // deterministic. It fails then, and is never run again without the permit.
        if call.is_decoded {
            return error.into();
        }
        let mut call = call.copy();
        match Box::pin(self.decode(&mut call)).await {
            Ok(()) => self.run_here(&call, None).wait().await,
            Err(error) => error.into(),
        }
    }
}
