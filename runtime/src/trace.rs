//! One `tracing` span for each call, named as OpenTelemetry's GenAI conventions ask. Arguments
//! and results stay out of it, since they may hold secrets.

#[cfg(feature = "tracing")]
pub(crate) use enabled::{in_current_span, is_enabled, traced};

#[cfg(not(feature = "tracing"))]
pub(crate) use disabled::{in_current_span, is_enabled, traced};

#[cfg(feature = "tracing")]
mod enabled {
    use tracing::{Instrument, Level, Span, field};

    use crate::text::shorten;
    use crate::{ErrorKind, Tool, ToolContext, ToolResult};

    /// The name of an unknown tool is the model's own text.
    const LONGEST_NAME: usize = 64;

    #[inline]
    pub(crate) fn is_enabled() -> bool {
        tracing::span_enabled!(target: "toolwright", Level::INFO)
    }

    pub(crate) async fn traced(
        name: &str,
        tool: Option<&Tool>,
        ctx: &ToolContext,
        call: impl Future<Output = ToolResult>,
    ) -> ToolResult {
        let name = &*shorten(name, LONGEST_NAME);
        let span = tracing::info_span!(
            target: "toolwright",
            "execute_tool",
            otel.name = format!("execute_tool {name}"),
            otel.status_code = field::Empty,
            gen_ai.operation.name = "execute_tool",
            "gen_ai.tool.type" = "function",
            gen_ai.tool.name = name,
            gen_ai.tool.description = tool.map(Tool::description),
            gen_ai.tool.call.id = ctx.call_id(),
            "error.type" = field::Empty,
        );
        let result = call.instrument(span.clone()).await;
        if let Some(error) = result.error() {
            span.record("otel.status_code", "ERROR")
                .record("error.type", error_type(error.kind()));
        }
        result
    }

    fn error_type(kind: ErrorKind) -> &'static str {
        match kind {
            ErrorKind::Tool => "tool_error",
            ErrorKind::UnknownTool => "unknown_tool",
            ErrorKind::InvalidArguments => "invalid_arguments",
            ErrorKind::InvalidSchema => "invalid_schema",
            ErrorKind::MissingState => "missing_state",
            ErrorKind::Refused => "refused",
            ErrorKind::Timeout => "timeout",
            ErrorKind::Cancelled => "cancelled",
            ErrorKind::Panic => "panic",
            ErrorKind::Sandbox => "sandbox",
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
    use crate::{Tool, ToolContext};

    pub(crate) fn is_enabled() -> bool {
        false
    }

    pub(crate) fn traced<F>(_: &str, _: Option<&Tool>, _: &ToolContext, call: F) -> F {
        call
    }

    pub(crate) fn in_current_span<F>(work: F) -> F {
        work
    }
}
