//! One `tracing` span for each call, named as OpenTelemetry's GenAI conventions ask. Arguments
//! and results stay out of it, since they may hold secrets.

#[cfg(not(feature = "tracing"))]
pub(super) use disabled::{CallSpan, in_current_span};
#[cfg(feature = "tracing")]
pub(super) use enabled::{CallSpan, in_current_span};

#[cfg(feature = "tracing")]
mod enabled {
    use std::future::poll_fn;
    use std::pin::Pin;

    use tracing::{Span, field};

    use crate::text::shorten;
    use crate::tool::MAX_NAME_LEN;
    use crate::{ErrorKind, Tool, ToolContext, ToolResult};

    pub(crate) struct CallSpan(Span);

    impl CallSpan {
        #[inline]
        pub(crate) fn new(name: &str, tool: Option<&Tool>, ctx: &ToolContext) -> Self {
            // The name of an unknown tool is the model's own text.
            let name = || shorten(name, MAX_NAME_LEN);
            Self(tracing::info_span!(
                target: "toolwright",
                "execute_tool",
                otel.name = ["execute_tool ", &name()].concat(),
                otel.status_code = field::Empty,
                gen_ai.operation.name = "execute_tool",
                "gen_ai.tool.type" = "function",
                gen_ai.tool.name = &*name(),
                gen_ai.tool.description = tool.map(Tool::description),
                gen_ai.tool.call.id = ctx.call_id(),
                traceparent = ctx.traceparent(),
                "error.type" = field::Empty,
            ))
        }

        #[inline(always)]
        pub(crate) fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
            let _entered = self.0.enter();
            work()
        }

        #[inline]
        pub(crate) fn instrument<F: Future + Unpin>(
            &self,
            mut work: F,
        ) -> impl Future<Output = F::Output> {
            poll_fn(move |cx| self.in_scope(|| Pin::new(&mut work).poll(cx)))
        }

        #[inline]
        pub(crate) fn record(&self, result: &ToolResult) {
            if let Some(kind) = result.error().map(|error| error.kind()) {
                let name = if kind == ErrorKind::Tool {
                    "tool_error"
                } else {
                    kind.name()
                };
                self.0
                    .record("otel.status_code", "ERROR")
                    .record("error.type", name);
            }
        }
    }

    /// Carries the span, and the subscriber that it belongs to, over to another thread.
    pub(crate) fn in_current_span<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
        let span = Span::current();
        let subscriber = span.with_subscriber(|(_, subscriber)| subscriber.clone());
        move || match subscriber {
            Some(subscriber) => {
                tracing::dispatcher::with_default(&subscriber, || span.in_scope(work))
            }
            None => work(),
        }
    }
}

#[cfg(not(feature = "tracing"))]
mod disabled {
    use crate::{Tool, ToolContext, ToolResult};

    pub(crate) struct CallSpan;

    impl CallSpan {
        pub(crate) fn new(_: &str, _: Option<&Tool>, _: &ToolContext) -> Self {
            Self
        }

        #[inline(always)]
        pub(crate) fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
            work()
        }

        pub(crate) fn instrument<F>(&self, work: F) -> F {
            work
        }

        pub(crate) fn record(&self, _: &ToolResult) {}
    }

    pub(crate) fn in_current_span<F>(work: F) -> F {
        work
    }
}
