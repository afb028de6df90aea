//! The W3C trace context, which is passed on as it came.

use std::sync::Arc;

use super::ToolContext;

/// The standard lets a system drop a longer one.
const MAX_HEADER_BYTES: usize = 512;

#[derive(Clone)]
pub(super) struct TraceContext {
    parent: String,
    state: Option<String>,
}

impl ToolContext {
    /// Continues a distributed trace, given the values of the headers `traceparent` and `tracestate`.
    /// They are sent on to mounted MCP servers. As the W3C standard asks, a malformed value is
    /// ignored, and so is one of more than 512 bytes.
    #[must_use]
    pub fn with_trace_context(mut self, traceparent: &str, tracestate: Option<&str>) -> Self {
        if is_traceparent(traceparent) {
            Arc::make_mut(&mut self.supplies).trace = Some(TraceContext {
                parent: traceparent.to_owned(),
                state: tracestate.filter(|state| is_header(state)).map(Into::into),
            });
        }
        self
    }

    /// The `traceparent` that this call continues, for a tool to send on in its own requests.
    pub fn traceparent(&self) -> Option<&str> {
        Some(&self.supplies.trace.as_ref()?.parent)
    }

    /// The `tracestate` that came with it.
    pub fn tracestate(&self) -> Option<&str> {
        self.supplies.trace.as_ref()?.state.as_deref()
    }
}

fn is_header(text: &str) -> bool {
    text.len() <= MAX_HEADER_BYTES && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

fn is_traceparent(text: &str) -> bool {
    let is_hex = |field: &str, digits| {
        field.len() == digits && field.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
    };
    let is_id = |field: &str, digits| is_hex(field, digits) && field.contains(|c| c != '0');
    let fields: Vec<_> = text.splitn(5, '-').collect();
    let [version, trace, parent, flags, more @ ..] = &fields[..] else {
        return false;
    };
    is_header(text)
        && is_hex(version, 2)
        && *version != "ff"
        // Only a later version may have more fields.
        && (more.is_empty() || *version != "00")
        && is_id(trace, 32)
        && is_id(parent, 16)
        && is_hex(flags, 2)
}
