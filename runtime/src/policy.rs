//! What a host decides about calls: hooks, middleware, approval, taint and concurrency.
//!
//! A call with valid arguments meets, in this order: each hook's [`before`](Hook::before), each
//! [`Middleware`], the approver, the concurrency limit, the tool, and each hook's
//! [`after`](Hook::after) in reverse. Every route to a tool passes through all of them.
//!
//! # Tracing
//!
//! With the `tracing` feature, each call has an `execute_tool` span with these fields. The span
//! also covers work on the blocking pool.
//!
//! | Field | Value |
//! |---|---|
//! | `otel.name` | `execute_tool NAME` |
//! | `gen_ai.operation.name`, `gen_ai.tool.type` | `execute_tool`, `function` |
//! | `gen_ai.tool.name`, `gen_ai.tool.description`, `gen_ai.tool.call.id` | The tool's and the call's |
//! | `traceparent` | That of the context, if it continues a trace |
//! | `error.type`, `otel.status_code` | On failure, the kind in snake case (`tool_error` for `Tool`), and `ERROR` |

pub use crate::call::{
    ApprovalRequest, Cache, Call, Decision, Hook, Middleware, Next, RateLimit, Retry,
};
