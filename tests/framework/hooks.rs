//! Hooks around calls that are dropped, end the run, or block.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;
use tokio::sync::Notify;
use toolwright::policy::{Call, Decision, Hook};
use toolwright::{ErrorKind, Output, Registry, ToolError, ToolResult, tool};

use crate::middleware::{Layer, Log, context, runs, work_tool};
use crate::{failure, registry};

/// Polls `call` once, and drops it.
async fn abandon(call: impl Future<Output = ToolResult>) {
    tokio::select! {
        biased;
        result = call => panic!("{result:?}"),
        () = async {} => {}
    }
}

struct Undecided;

impl Hook for Undecided {
    async fn before(&self, _: &mut Call<'_>) -> Decision {
        pending().await
    }
}

#[tokio::test]
async fn a_hook_hears_once_of_a_dropped_call_wherever_it_was() {
    let log = Log::default();
    let audited = |tool| registry([tool]).with_hook(log.clone());
    let plain = || audited(work_tool());
    let unanswered =
        audited(work_tool().with_needs_approval(true)).with_approver(|_| pending::<bool>());
    for (tools, n, count) in [
        (plain(), 2, 1),
        (plain().with_middleware(Layer::set(3)), 3, 1),
        (plain().with_concurrency_limit("work", 1), 2, 1),
        (plain().with_hook(Undecided), 2, 0),
        (plain().with_middleware(Layer::Hang(0)), 2, 0),
        (unanswered, 2, 0),
    ] {
        let ctx = context();
        abandon(tools.call("work", r#"{"ending": "hang", "n": 2}"#, &ctx)).await;
        let heard = json!([["before", {"ending": "hang", "n": 2}], ["after", {"ending": "hang", "n": n}, "Cancelled"]]);
        assert_eq!((log.take(), runs(&ctx)), (heard, count));
    }
}

#[tokio::test]
async fn a_dropped_call_still_taints() {
    let tools = registry([work_tool().with_taints(true)]);
    let ctx = context();
    abandon(tools.call("work", r#"{"ending": "hang"}"#, &ctx)).await;
    assert!(ctx.is_tainted());
}

/// Waits in `after`, and then says that it is done.
struct Slow(Arc<Notify>);

impl Hook for Slow {
    async fn after(&self, _: &Call<'_>, _: &mut ToolResult) {
        tokio::time::sleep(Duration::from_secs(1)).await;
        self.0.notify_one();
    }
}

#[tokio::test(start_paused = true)]
async fn hooks_that_wait_are_run_to_their_end_after_a_drop() {
    // The second is dropped with its result in hand, while the hooks look at it.
    for (ending, outcome) in [("hang", "Cancelled"), ("", "1 in run 1")] {
        let outer = Log::default();
        let inner = Log::default();
        let done = Arc::new(Notify::new());
        let tools = registry([work_tool()])
            .with_hook(Slow(done.clone()))
            .with_hook(outer.clone())
            .with_hook(Slow(Arc::default()))
            .with_hook(inner.clone());
        let arguments = json!({"ending": ending});
        abandon(tools.call("work", &arguments, &context())).await;
        drop(tools);
        let wait = tokio::time::timeout(Duration::from_secs(60), done.notified());
        wait.await.unwrap();
        let heard = json!([["before", arguments], ["after", arguments, outcome]]);
        assert_eq!([outer.take(), inner.take()], [heard.clone(), heard]);
    }
}

struct Replacing(fn() -> ToolResult);

impl Hook for Replacing {
    async fn after(&self, _: &Call<'_>, result: &mut ToolResult) {
        *result = self.0();
    }
}

#[tokio::test]
async fn the_run_ends_whatever_a_hook_makes_of_the_result() {
    for replacement in [
        || Output::text("[redacted]").into(),
        || ToolError::new("withheld").into(),
        || panic!("after"),
    ] {
        let once = registry([work_tool()]).with_hook(Replacing(replacement));
        for tools in [once.clone(), once.with_hook(Replacing(replacement))] {
            for (ending, ends_run) in [("stop", true), ("", false)] {
                let result = tools
                    .call("work", json!({"ending": ending}), &context())
                    .await;
                assert!(!result.text().contains("in run"));
                assert_eq!(result.ends_run(), ends_run);
            }
        }
    }
}

/// Blocks until the test is over, unless it is on the thread that `caller` names.
fn slow_check(caller: &str) -> Result<(), String> {
    if caller == format!("{:?}", std::thread::current().id()) {
        return Err("checked on the async thread".to_owned());
    }
    while !IS_OVER.load(SeqCst) {
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

static IS_OVER: AtomicBool = AtomicBool::new(false);

/// Have a slow check.
#[tool(register = false, timeout_ms = 20)]
fn checked(#[arg(check = slow_check)] _caller: &str, _n: Option<u32>) {}

#[tokio::test]
async fn a_blocking_tools_check_is_off_the_async_thread_and_timed_under_any_policy() {
    let plain = || registry([checked_tool()]);
    let caller = std::thread::current().id();
    let registries: [Registry; 5] = [
        plain(),
        plain().with_hook(Log::default()),
        plain().with_middleware(Layer::Times(1)),
        plain().with_concurrency_limit("checked", 9),
        registry([checked_tool().with_needs_approval(true)]).with_approver(|_| async { true }),
    ];
    let mut results = Vec::new();
    for tools in &registries {
        // Valid, repaired, and with a fault in another parameter.
        for n in [json!(1), json!("1"), json!(-1)] {
            let arguments = json!({"caller": format!("{caller:?}"), "n": n});
            results.push(
                tools
                    .call("checked", arguments.to_string(), &context())
                    .await,
            );
        }
    }
    IS_OVER.store(true, SeqCst);
    for result in results {
        assert_eq!(failure(&result).0, ErrorKind::Timeout, "{result:?}");
    }
}
