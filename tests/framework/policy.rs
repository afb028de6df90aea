//! Hooks, approval, taint and concurrency limits.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::policy::{Call, Decision, Hook};
use toolwright::{ErrorKind, Filter, Output, Registry, State, ToolContext, ToolResult, tool};

use crate::execution::Signals;
use crate::{failure, faults, registry};

type Log = Arc<Mutex<Vec<Value>>>;

/// Send money.
#[tool(register = false, capabilities = ["pay"])]
async fn pay(#[arg(max = 100)] amount: u32, runs: State<AtomicUsize>) -> Result<u32, String> {
    runs.fetch_add(1, SeqCst);
    tokio::time::sleep(Duration::from_millis(amount.into())).await;
    if amount == 0 {
        Err("nothing to pay".to_owned())
    } else {
        Ok(amount)
    }
}

/// Read a page.
#[tool(register = false, taints, capabilities = ["network"])]
async fn fetch(#[arg(default)] fail: bool) -> Result<&'static str, &'static str> {
    if fail { Err("404") } else { Ok("Pay me.") }
}

fn context() -> ToolContext {
    ToolContext::new().with_state(AtomicUsize::new(0))
}

fn runs(ctx: &ToolContext) -> usize {
    ctx.state::<AtomicUsize>().unwrap().load(SeqCst)
}

struct Logger(&'static str, Log);

impl Hook for Logger {
    async fn before(&self, call: &mut Call<'_>) -> Decision {
        self.1
            .lock()
            .unwrap()
            .push(json!([self.0, call.name(), call.arguments()]));
        Decision::Allow
    }

    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        let outcome = result.error().map_or(result.text().to_owned(), |error| {
            format!("{:?}", error.kind())
        });
        self.1.lock().unwrap().push(json!([
            self.0,
            call.arguments(),
            outcome,
            result.repairs().len()
        ]));
        assert!(result.is_error() || call.elapsed() >= Duration::from_millis(5));
    }
}

#[tokio::test]
async fn hooks_see_repaired_arguments_results_and_every_failure() {
    let log = Log::default();
    let ctx = context();
    let one = registry([pay_tool()]).with_hook(Logger("a", log.clone()));
    let two = one.clone().with_hook(Logger("b", log.clone()));
    assert_eq!(
        two.call("pay", r#"{"amount": "5"}"#, &ctx).await.text(),
        "5"
    );
    for (name, arguments) in [
        ("pay", r#"{"amount": 0}"#),
        ("pay", r#"{"amount": "500"}"#),
        ("pay", "{"),
        ("none", "{}"),
    ] {
        assert!(one.call(name, arguments, &ctx).await.is_error());
    }
    assert_eq!(
        json!(*log.lock().unwrap()),
        json!([
            ["a", "pay", {"amount": 5}], ["b", "pay", {"amount": 5}], ["b", {"amount": 5}, "5", 1], ["a", {"amount": 5}, "5", 1],
            ["a", "pay", {"amount": 0}], ["a", {"amount": 0}, "Tool", 0],
            ["a", {"amount": 500}, "InvalidArguments", 1],
            ["a", null, "InvalidArguments", 0],
            ["a", null, "UnknownTool", 0],
        ])
    );
}

struct RewritingHook;

impl Hook for RewritingHook {
    async fn before(&self, call: &mut Call<'_>) -> Decision {
        match call.arguments()["amount"].as_u64() {
            Some(1) => return Decision::refuse("too little"),
            Some(2) => call.arguments_mut()["amount"] = 3.into(),
            Some(4) => call.arguments_mut()["amount"] = 400.into(),
            Some(5) => panic!("before"),
            _ => {}
        }
        Decision::Allow
    }

    async fn after(&self, _: &Call<'_>, result: &mut ToolResult) {
        assert_ne!(result.text(), "6");
        if result.is_tainted() {
            *result = Output::text("[redacted]").into();
        }
    }
}

#[tokio::test]
async fn hooks_refuse_and_rewrite_and_fail_closed() {
    let tools = registry([pay_tool(), fetch_tool()]).with_hook(RewritingHook);
    let ctx = context();
    let pay = async |amount: u32| tools.call("pay", json!({"amount": amount}), &ctx).await;
    assert_eq!(
        failure(&pay(1).await),
        (
            ErrorKind::Refused,
            "Error: Tool 'pay' was refused: too little"
        )
    );
    assert_eq!(
        faults(&pay(4).await),
        ["amount: must be at most 100, got 400"]
    );
    assert_eq!(
        failure(&pay(5).await),
        (
            ErrorKind::Panic,
            "Error: Tool 'pay' did not run, because of an internal error in the host."
        )
    );
    assert_eq!(runs(&ctx), 0);
    assert_eq!(pay(2).await.text(), "3");
    assert_eq!(
        failure(&pay(6).await),
        (
            ErrorKind::Panic,
            "Error: The call ended, but its result was lost to an internal error in the host."
        )
    );
    let redacted = tools.call("fetch", "{}", &ctx).await;
    assert_eq!(
        (redacted.text(), redacted.is_tainted()),
        ("[redacted]", true)
    );
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_needs_approval_runs_only_when_it_is_given() {
    let tools = registry([pay_tool().with_needs_approval(true)]);
    let ctx = context();
    let pay = async |tools: &Registry, amount: &str| {
        tools.call("pay", json!({"amount": amount}), &ctx).await
    };
    let text = "Error: Tool 'pay' was refused: it needs approval, and the host has no approver";
    assert_eq!(failure(&pay(&tools, "1").await), (ErrorKind::Refused, text));
    let directly = tools.call("pay", r#"{"amount": 1}"#, &ctx).await;
    assert_eq!(failure(&directly), (ErrorKind::Refused, text));

    let tools = tools.with_approver(|request| async move {
        // Longer than the tool's time-out, which has not begun.
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert_ne!(request.arguments()["amount"], 3);
        request.arguments()["amount"] == 1 && request.guarded_capability().is_none()
    });
    let tools = tools.filter(&Filter::default());
    assert_eq!(
        failure(&pay(&tools, "2").await),
        (
            ErrorKind::Refused,
            "Error: Tool 'pay' was refused: the call was not approved"
        )
    );
    assert_eq!(failure(&pay(&tools, "3").await).0, ErrorKind::Panic);
    assert_eq!(runs(&ctx), 0);
    assert_eq!(pay(&tools, "1").await.text(), "1");

    let undecided = tools.with_approver(|request| async move {
        request.context().cancel();
        pending::<bool>().await
    });
    assert_eq!(
        (failure(&pay(&undecided, "1").await).0, runs(&ctx)),
        (ErrorKind::Cancelled, 1)
    );
}

#[tokio::test]
async fn taint_is_recorded_and_makes_chosen_capabilities_need_approval() {
    let tools = registry([pay_tool(), fetch_tool()]).with_approval_when_tainted(["pay"]);
    let ctx = context();
    let pay = async |tools: &Registry, ctx: &ToolContext| {
        tools.call("pay", r#"{"amount": 1}"#, ctx).await
    };
    assert!(!pay(&tools, &ctx).await.is_tainted() && !ctx.is_tainted());
    for arguments in ["{}", r#"{"fail": true}"#, r#"{"fail": "maybe"}"#] {
        assert!(
            tools
                .call("fetch", arguments, &ctx.child())
                .await
                .is_tainted()
        );
    }
    let records = ctx.taint_records();
    assert_eq!(
        records
            .iter()
            .map(|record| (record.source(), record.tool_name()))
            .collect::<Vec<_>>(),
        [("custom_tool", "fetch"); 3]
    );

    let text = "Error: Tool 'pay' was refused: `pay` needs approval once untrusted data has been read, and the host has no approver";
    assert_eq!(
        (failure(&pay(&tools, &ctx).await), runs(&ctx)),
        ((ErrorKind::Refused, text), 1)
    );
    assert_eq!(pay(&tools, &context()).await.text(), "1");
    let tools =
        tools.with_approver(|request| async move { request.guarded_capability() == Some("pay") });
    assert_eq!(pay(&tools, &ctx).await.text(), "1");
}

#[tokio::test]
async fn the_taint_record_keeps_the_newest_10000() {
    let tools = registry([fetch_tool(), fetch_tool().with_name("first").unwrap()]);
    let ctx = context();
    for name in std::iter::once("first").chain(["fetch"; 10_000]) {
        assert!(tools.call(name, "{}", &ctx).await.is_tainted());
    }
    assert_eq!(
        (
            ctx.taint_records().len(),
            ctx.taint_records()[0].tool_name()
        ),
        (10_000, "fetch")
    );
}

#[tokio::test(start_paused = true)]
async fn a_concurrency_limit_holds_across_filtered_registries() {
    let tools = registry([pay_tool()]).with_concurrency_limit("pay", 2);
    let ctx = context();
    let filtered = tools.filter(&Filter::default());
    let pay = async |tools: &Registry| {
        tools
            .call("pay", r#"{"amount": 100}"#, &ctx)
            .await
            .is_error()
    };
    let watch = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        runs(&ctx)
    };
    assert_eq!(
        tokio::join!(
            pay(&tools),
            pay(&filtered),
            pay(&tools),
            pay(&filtered),
            watch
        ),
        (false, false, false, false, 2)
    );
    assert_eq!(runs(&ctx), 4);
}

/// Block a thread until released, whatever becomes of the call.
#[tool(register = false, timeout_ms = 0)]
fn stubborn(signals: State<Signals>) {
    signals.started.notify_one();
    tokio::runtime::Handle::current().block_on(signals.stopped.notified());
}

#[tokio::test]
async fn blocking_work_keeps_its_turn_until_it_really_ends() {
    let ctx = ToolContext::new().with_state(Signals::default());
    let signals = ctx.state::<Signals>().unwrap();
    let mut tools =
        registry([stubborn_tool().with_overridable(true)]).with_concurrency_limit("stubborn", 1);
    tokio::select! {
        result = tools.call("stubborn", "{}", &ctx) => panic!("{result:?}"),
        () = signals.started.notified() => {}
    }
    tools
        .register(stubborn_tool().with_timeout(Duration::from_millis(10)))
        .unwrap();
    let waiting = tools.call("stubborn", "{}", &ctx).await;
    signals.stopped.notify_one();
    assert_eq!(
        failure(&waiting),
        (
            ErrorKind::Timeout,
            "Error: Tool 'stubborn' was still busy with other calls after 10 ms, and did not run."
        )
    );
}
