//! The errors that the pipeline itself gives.

use std::fmt::Display;
use std::time::Duration;

use super::state::Request;
use crate::context::Asker;
use crate::{ErrorKind, PendingCall, Tool, ToolError};

pub(crate) const OUTCOME_UNKNOWN: &str =
    "Its outcome is unknown: it may have done some or all of its work.";

#[cold]
pub(crate) fn of(kind: ErrorKind, tool: &str, what: impl Display) -> ToolError {
    ToolError::framework(kind, format_args!("Tool '{tool}' {what}"))
}

#[cold]
pub(crate) fn panicked(tool: &Tool, message: String) -> ToolError {
    let what = format_args!("failed with an internal error. {OUTCOME_UNKNOWN}");
    of(ErrorKind::Panic, tool.name(), what).with_source(message)
}

/// A panic in a hook, a middleware or the approver.
pub(super) fn host_panicked(tool: &str, has_run: bool, message: String) -> ToolError {
    let error = if has_run {
        let what = "The call ended, but its result was lost to an internal error in the host.";
        ToolError::framework(ErrorKind::Panic, what)
    } else {
        of(
            ErrorKind::Panic,
            tool,
            "did not run, because of an internal error in the host.",
        )
    };
    error.with_source(message)
}

pub(crate) fn cancelled(tool: &str, has_run: bool) -> ToolError {
    if has_run {
        of(
            ErrorKind::Cancelled,
            tool,
            format_args!("was cancelled. {OUTCOME_UNKNOWN}"),
        )
    } else {
        of(
            ErrorKind::Cancelled,
            tool,
            "was cancelled before it started.",
        )
    }
}

pub(crate) fn deferred(pending: &PendingCall) -> ToolError {
    let what = format!(
        "has not run: it is waiting for approval, as request {}. Do not call it again for this.",
        pending.id()
    );
    of(ErrorKind::Deferred, pending.tool_name(), what)
}

/// The error of a call whose caller has stopped waiting for it.
pub(super) fn dropped(request: &Request<'_>) -> ToolError {
    if request.context.asker().is_some_and(Asker::is_restarting) {
        let what = "stopped at a question, and starts again when it has the answer.";
        return of(ErrorKind::InputRequired, request.name, what);
    }
    cancelled(request.name, request.has_run())
}

pub(super) fn timed_out(tool: &str, after: Duration) -> ToolError {
    let what = format!(
        "timed out after {} ms. {OUTCOME_UNKNOWN}",
        after.as_millis()
    );
    of(ErrorKind::Timeout, tool, what)
}

pub(super) fn refused(request: &Request<'_>, reason: impl Display) -> ToolError {
    let when = if request.has_run() {
        " after an earlier attempt had run"
    } else {
        ""
    };
    let what = format_args!("was refused{when}: {reason}");
    of(ErrorKind::Refused, request.name, what)
}
