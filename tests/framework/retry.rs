//! The `Retry` middleware.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;
use toolwright::policy::Retry;
use toolwright::{ErrorKind, ToolError};

use crate::middleware::{context, runs, work_tool};
use crate::{failure, registry};

#[test]
fn an_error_is_retryable_only_if_marked_and_reads_the_same() {
    let error = ToolError::new("busy");
    let marked = error.clone().retryable();
    assert!(marked.is_retryable() && !error.is_retryable());
    assert!(marked.clone().with("id", 4).is_retryable());
    assert_eq!(marked.to_string(), error.to_string());
}

#[tokio::test(start_paused = true)]
async fn a_retryable_error_is_repeated_up_to_the_attempts_in_all() {
    let busy = r#"{"error":"busy"}"#;
    for (attempts, failures, text, count) in [
        (3, 0, "0 in run 1", 1),
        (3, 1, "1 in run 2", 2),
        (3, 2, "2 in run 3", 3),
        (3, 3, busy, 3),
        (1, 1, busy, 1),
        (0, 1, busy, 1),
    ] {
        let ctx = context();
        let tools = registry([work_tool()]).with_middleware(Retry::new(attempts));
        let result = tools
            .call("work", json!({"ending": "busy", "n": failures}), &ctx)
            .await;
        assert_eq!((result.text(), runs(&ctx)), (text, count));
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_else_is_repeated_but_a_harmless_tools_time_out() {
    let reader = || work_tool().with_read_only(true);
    for (tool, ending, kind, count) in [
        (reader(), "hang", ErrorKind::Timeout, 3),
        (
            work_tool().with_idempotent(true),
            "hang",
            ErrorKind::Timeout,
            3,
        ),
        (work_tool(), "hang", ErrorKind::Timeout, 1),
        (reader(), "fail", ErrorKind::Tool, 1),
        (reader(), "panic", ErrorKind::Panic, 1),
        (
            reader().with_needs_approval(true),
            "",
            ErrorKind::Refused,
            0,
        ),
    ] {
        let ctx = context();
        let tools = registry([tool]).with_middleware(Retry::new(3));
        let result = tools.call("work", json!({"ending": ending}), &ctx).await;
        assert_eq!((failure(&result).0, runs(&ctx)), (kind, count), "{ending}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_wait_doubles_up_to_a_bound_and_none_follows_the_last_attempt() {
    let slow = |attempts, seconds| Retry::new(attempts).with_backoff(Duration::from_secs(seconds));
    // Each wait is shortened by up to half.
    for (retry, longest_ms) in [
        (Retry::new(1), 0),
        (Retry::new(2), 100),
        (Retry::new(6), 100 + 200 + 400 + 800 + 1600),
        (slow(8, 8), 8000 + 6 * 10_000),
        (slow(6, 60), 5 * 60_000),
    ] {
        let tools = registry([work_tool()]).with_middleware(retry);
        let start = Instant::now();
        let result = tools
            .call("work", r#"{"ending": "busy", "n": 99}"#, &context())
            .await;
        let waited = start.elapsed().as_millis();
        assert!(
            result.is_error() && (longest_ms / 2..=longest_ms).contains(&waited),
            "{waited}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_ends_the_wait_and_nothing_more_runs() {
    let tools = registry([work_tool()]).with_middleware(Retry::new(3));
    let ctx = context();
    let start = Instant::now();
    let call = tools.call("work", r#"{"ending": "busy"}"#, &ctx);
    let (result, ()) = tokio::join!(biased; call, async { ctx.cancel() });
    assert_eq!(
        (failure(&result).0, runs(&ctx), start.elapsed()),
        (ErrorKind::Cancelled, 1, Duration::ZERO)
    );
}

/// Do something, and then pass on what `work` gives.
#[toolwright::tool(register = false)]
async fn forward(
    is_safe: bool,
    ctx: &toolwright::ToolContext,
) -> Result<(), toolwright::ToolError> {
    let result = work_tool().call(r#"{"ending": "busy", "n": 9}"#, ctx).await;
    let error = result.into_result().unwrap_err();
    Err(if is_safe { error.retryable() } else { error })
}

#[tokio::test(start_paused = true)]
async fn the_error_of_an_inner_call_is_retried_only_if_the_tool_marks_it_again() {
    let tools = registry([forward_tool()]).with_middleware(Retry::new(3));
    for (is_safe, count) in [(false, 1), (true, 3)] {
        let ctx = context();
        let arguments = serde_json::json!({"is_safe": is_safe});
        assert!(tools.call("forward", arguments, &ctx).await.is_error());
        assert_eq!(runs(&ctx), count);
    }
}
