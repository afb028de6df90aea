//! Calls that are deferred, stored and resumed.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use toolwright::policy::{Cache, Call, Decision, Hook, Middleware, Next};
use toolwright::{ErrorKind, Filter, PendingCall, Registry, State, ToolContext, ToolResult, tool};

use crate::{echo, failure, faults, registry};

type Ledger = Mutex<Vec<String>>;

thread_local!(static TODAY: Cell<u32> = const { Cell::new(1) });

/// Pay somebody.
#[tool(needs_approval, register = false)]
async fn pay(
    to: String,
    cents: u64,
    #[arg(default = TODAY.get())] day: u32,
    ledger: State<Ledger>,
    ctx: &ToolContext,
) -> String {
    let entry = format!("{cents} to {to} on day {day}");
    ledger.lock().unwrap().push(entry.clone());
    let others = if ctx.is_multi_user() {
        ", one of many"
    } else {
        ""
    };
    format!("{entry} as {}{others}", ctx.call_id().unwrap_or_default())
}

/// Read outside data.
#[tool(taints, read_only, register = false)]
async fn browse() {}

const PAYMENT: &str = r#"{"to": "a", "cents": "5"}"#;

fn deferring() -> Registry {
    registry([pay_tool(), browse_tool()]).with_approver(|_| async { Decision::Defer })
}

fn user(id: &str) -> ToolContext {
    ToolContext::new()
        .with_user_id(id)
        .with_state(Ledger::default())
}

fn ledger(ctx: &ToolContext) -> Vec<String> {
    ctx.state::<Ledger>().unwrap().lock().unwrap().clone()
}

/// As it comes back from a store.
#[track_caller]
fn stored(result: &ToolResult) -> PendingCall {
    assert_eq!(failure(result).0, ErrorKind::Deferred, "{result:?}");
    let stored = serde_json::to_value(result.pending().unwrap()).unwrap();
    serde_json::from_value(stored).unwrap()
}

#[tokio::test]
async fn a_deferred_call_runs_when_it_is_resumed_with_its_id_its_defaults_and_its_taint() {
    let tools = deferring();
    let ctx = user("u");
    let _ = tools.call("browse", "{}", &ctx).await;
    let result = tools.call("pay", PAYMENT, &ctx).await;
    let pending = stored(&result);
    assert!(result.text().contains(pending.id()) && ledger(&ctx).is_empty());
    assert_eq!(
        pending.arguments(),
        json!({"to": "a", "cents": 5, "day": 1})
    );
    assert_ne!(
        stored(&tools.call("pay", PAYMENT, &ctx).await).id(),
        pending.id()
    );

    TODAY.set(2);
    let later = user("u");
    let resumed = deferring().resume(&pending, Decision::Allow, &later).await;
    assert_eq!(
        resumed.text(),
        format!("5 to a on day 1 as {}", pending.id())
    );
    assert_eq!(resumed.pending(), None);
    assert_eq!(later.taint_records(), ctx.taint_records());
}

#[tokio::test]
async fn only_its_own_user_can_resume_it_and_only_by_allowing_it() {
    let tools = deferring();
    let ctx = user("u");
    let _ = tools.call("browse", "{}", &ctx).await;
    let pending = stored(&tools.call("pay", PAYMENT, &ctx).await);
    for other in [
        user("v"),
        user(""),
        ToolContext::new().with_state(Ledger::default()),
    ] {
        let result = tools.resume(&pending, Decision::Allow, &other).await;
        assert_eq!(failure(&result).0, ErrorKind::Refused);
        assert!(ledger(&other).is_empty() && !other.is_tainted());
    }
    let refused = tools
        .resume(&pending, Decision::refuse("too dear"), &ctx)
        .await;
    assert_eq!(refused.text(), "Error: Tool 'pay' was refused: too dear");
    assert_eq!(
        stored(&tools.resume(&pending, Decision::Defer, &ctx).await),
        pending
    );
    assert!(ledger(&ctx).is_empty());
}

#[tokio::test]
async fn resuming_holds_the_call_to_the_tool_as_it_is_now() {
    let ctx = user("u");
    let pending = stored(&deferring().call("pay", PAYMENT, &ctx).await);
    let stricter = pay_tool()
        .with_constraint("cents", json!({"maximum": 4}))
        .unwrap();
    let result = registry([stricter]).resume(&pending, true, &ctx).await;
    assert_eq!(faults(&result), ["cents: must be at most 4, got 5"]);
    let hidden = deferring().filter(&!Filter::names(["pay"]));
    assert_eq!(
        failure(&hidden.resume(&pending, true, &ctx).await).0,
        ErrorKind::UnknownTool
    );
    assert!(ledger(&ctx).is_empty());
}

/// Doubles the sum, as a hook and as a middleware that tries twice.
struct Double;

impl Hook for Double {
    async fn before(&self, call: &mut Call<'_>) -> Decision {
        call.arguments_mut()["cents"] = (call.arguments()["cents"].as_u64().unwrap() * 2).into();
        call.context().config("frozen").is_none().into()
    }
}

impl Middleware for Double {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        let _ = self.before(call).await;
        let first = next.run(call).await;
        if !first.is_error() {
            return first;
        }
        let second = next.run(call).await;
        assert_eq!(first.text(), second.text());
        second
    }
}

#[tokio::test]
async fn policy_can_refuse_a_resumed_call_and_does_not_change_it_again() {
    let tools = deferring().with_hook(Double).with_middleware(Double);
    let ctx = user("u");
    let pending = stored(&tools.call("pay", PAYMENT, &ctx).await);
    assert_eq!(pending.arguments()["cents"], 20);
    let frozen = ctx.clone().with_config("frozen", true);
    assert_eq!(
        failure(&tools.resume(&pending, true, &frozen).await).0,
        ErrorKind::Refused
    );
    assert!(!tools.resume(&pending, true, &ctx).await.is_error());
    assert_eq!(ledger(&ctx), ["20 to a on day 1"]);
}

/// Defers every call, keeps the pending ones, and replaces their results.
struct Queue(Arc<Mutex<Vec<PendingCall>>>);

impl Hook for Queue {
    async fn before(&self, _: &mut Call<'_>) -> Decision {
        Decision::Defer
    }

    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        if let Some(pending) = result.pending() {
            self.0.lock().unwrap().push(pending.clone());
            *result = call.refuse("queued");
        }
    }
}

#[tokio::test]
async fn a_hook_can_defer_any_call_but_not_past_the_approver_or_a_cache() {
    let queue = Arc::default();
    let ctx = user("u");
    let plain = registry([pay_tool(), browse_tool()]).with_approver(|_| async { false });
    let plain = plain.with_middleware(Cache::new(Duration::from_secs(60)));
    let tools = plain.clone().with_hook(Queue(Arc::clone(&queue)));
    assert_eq!(tools.call("pay", PAYMENT, &ctx).await.pending(), None);

    assert!(!plain.call("browse", "{}", &ctx).await.is_error());
    let result = tools.call("browse", "{}", &ctx).await;
    assert!(result.text().ends_with("queued"));
    let pending = result.pending().unwrap();
    assert!(!tools.resume(pending, true, &ctx).await.is_error());
    assert_eq!(*queue.lock().unwrap(), std::slice::from_ref(pending));
}

#[tokio::test]
async fn numbers_are_stored_as_written_and_fixed_arguments_not_at_all() {
    let schema = json!({"properties": {"sum": {"type": "number"}, "key": {"type": "string"}}});
    let tool = echo(schema).with_fixed_argument("key", "hunter2").unwrap();
    let tools =
        registry([tool.with_needs_approval(true)]).with_approver(|_| async { Decision::Defer });
    let ctx = ToolContext::new();
    let pending = stored(&tools.call("echo", r#"{"sum": 3.10}"#, &ctx).await);
    let text = serde_json::to_string(&pending).unwrap();
    assert!(text.contains("3.10") && !text.contains("hunter2"), "{text}");
    assert_eq!(
        tools.resume(&pending, true, &ctx).await.text(),
        r#"{"sum":3.1,"key":"hunter2"}"#
    );
}

/// Users have this format in their databases. The file must never change.
#[tokio::test]
async fn version_1_opens_whole_and_is_what_is_written() {
    let mut fixture: Value = serde_json::from_str(include_str!("pending_call_1.json")).unwrap();
    let pending: PendingCall = serde_json::from_value(fixture.clone()).unwrap();
    assert_eq!(serde_json::to_value(&pending).unwrap(), fixture);
    assert_eq!(
        (pending.tool_name(), pending.user_id()),
        ("pay", Some("u-17"))
    );
    assert_eq!(
        pending.created_at(),
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_798_000_001)
    );

    let ctx = user("u-17");
    assert_eq!(
        deferring().resume(&pending, true, &ctx).await.text(),
        r#"18446744073709551615 to supplier "7" on day 7 as 5f0c1d2e3a4b5c6d7e8f90a1b2c3d4e5, one of many"#
    );
    assert!(pending.is_tainted());
    assert_eq!(ctx.taint_records()[0].tool_name(), "browse");

    fixture["version"] = 2.into();
    let error = serde_json::from_value::<PendingCall>(fixture).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the pending call has version 2, and this release reads version 1"
    );
}
