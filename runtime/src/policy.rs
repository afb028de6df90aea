//! What a host decides about calls: hooks, middleware, approval, taint and concurrency.
//!
//! A call with valid arguments meets, in this order: each hook's [`before`](Hook::before), each
//! [`Middleware`], the approver, the concurrency limit, the tool, and each hook's
//! [`after`](Hook::after) in reverse. Every route to a tool passes through all of them.

pub use crate::call::{
    ApprovalRequest, Cache, Call, Decision, Hook, Middleware, Next, RateLimit, Retry,
};
