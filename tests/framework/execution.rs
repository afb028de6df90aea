//! Time-outs, cancellation, progress, panics and threads.

use std::cell::Cell;
use std::error::Error;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::sync::Notify;
use toolwright::policy::{Cache, RateLimit, Retry};
use toolwright::{Arguments, ErrorKind, Progress, State, ToolContext, tool};

use crate::{call, call_in, failure, registry};

const UNKNOWN: &str = "Its outcome is unknown: it may have done some or all of its work.";

/// Sleep.
#[tool(register = false)]
async fn nap(ms: u64) -> u64 {
    tokio::time::sleep(Duration::from_millis(ms)).await;
    ms
}

#[tokio::test(start_paused = true)]
async fn a_call_has_30_seconds_unless_told_otherwise() {
    assert_eq!(
        call(nap_tool(), json!({"ms": 29_999})).await.text(),
        "29999"
    );
    let text = format!("Error: Tool 'nap' timed out after 30000 ms. {UNKNOWN}");
    assert_eq!(
        failure(&call(nap_tool(), json!({"ms": 30_002})).await),
        (ErrorKind::Timeout, &*text)
    );

    /// Sleep for a day.
    #[tool(register = false, timeout_ms = 0)]
    async fn unhurried() -> u64 {
        nap(86_400_000).await
    }
    assert_eq!(call(unhurried_tool(), "{}").await.text(), "86400000");
}

#[derive(Default)]
pub(crate) struct Signals {
    pub(crate) started: Notify,
    pub(crate) stopped: Notify,
}

/// Block a thread until cancelled.
#[tool(register = false, timeout_ms = 50)]
fn grind(ctx: &ToolContext, signals: State<Signals>) {
    signals.started.notify_one();
    while !ctx.is_cancelled() {
        std::thread::sleep(Duration::from_millis(1));
    }
    signals.stopped.notify_one();
}

fn signalling() -> (ToolContext, State<Signals>) {
    let ctx = ToolContext::new().with_state(Signals::default());
    (ctx.clone(), ctx.state().unwrap())
}

// These run on one async thread, which a tool that blocked it would never give back.
#[tokio::test]
async fn a_time_out_cancels_blocking_work_but_not_the_caller() {
    let (ctx, signals) = signalling();
    let text = format!("Error: Tool 'grind' timed out after 50 ms. {UNKNOWN}");
    // Far more than a thread needs to start, however busy the machine is.
    let long_timeout = grind_tool().with_timeout(Duration::from_secs(3600));
    let expire = async {
        signals.started.notified().await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(3601)).await;
        tokio::time::resume();
    };
    let (result, ()) = tokio::join!(call_in(long_timeout, "{}", &ctx), expire);
    assert_eq!(failure(&result).0, ErrorKind::Timeout);
    signals.stopped.notified().await;
    assert!(!ctx.is_cancelled());
    assert_eq!(
        failure(&call_in(grind_tool(), "{}", &ctx).await),
        (ErrorKind::Timeout, &*text)
    );
}

#[tokio::test]
async fn cancelling_ends_a_call_and_prevents_the_next() {
    let ((parent, signals), tool) = (signalling(), grind_tool().with_timeout(Duration::ZERO));
    let ctx = parent.child();
    let cancel = async {
        signals.started.notified().await;
        parent.cancel();
    };
    let (result, ()) = tokio::join!(call_in(tool.clone(), "{}", &ctx), cancel);
    assert_eq!(
        failure(&result),
        (
            ErrorKind::Cancelled,
            &*format!("Error: Tool 'grind' was cancelled. {UNKNOWN}")
        )
    );
    signals.stopped.notified().await;
    let text = "Error: Tool 'grind' was cancelled before it started.";
    assert_eq!(
        failure(&call_in(tool, "{}", &ctx).await),
        (ErrorKind::Cancelled, text)
    );
}

#[tokio::test]
async fn dropping_a_call_cancels_it() {
    let (ctx, signals) = signalling();
    tokio::select! {
        result = call_in(grind_tool().with_timeout(Duration::ZERO), "{}", &ctx) => panic!("{result:?}"),
        () = signals.started.notified() => {}
    }
    signals.stopped.notified().await;
    assert!(!ctx.is_cancelled());
}

/// Never run out of work that is ready.
#[tool(register = false, timeout_ms = 20)]
async fn busy() {
    let always_ready = tokio::sync::Semaphore::new(1);
    while always_ready.acquire().await.is_ok() {}
}

#[tokio::test]
async fn a_tool_that_is_always_ready_still_times_out() {
    assert_eq!(
        failure(&call(busy_tool(), "{}").await).0,
        ErrorKind::Timeout
    );
}

/// Name the thread.
#[tool(register = false, inline)]
fn here() -> String {
    format!("{:?}", std::thread::current().id())
}

/// Name the thread.
#[tool(register = false)]
fn elsewhere() -> String {
    here()
}

#[tokio::test]
async fn a_sync_tool_leaves_the_async_thread_unless_it_is_inline() {
    assert_eq!(call(here_tool(), "{}").await.text(), here());
    let result = call(elsewhere_tool(), "{}").await;
    assert!(result.text().starts_with("ThreadId") && result.text() != here());
}

#[test]
fn threads_and_time_outs_work_under_any_executor() {
    let (ctx, _) = signalling();
    assert!(
        pollster::block_on(call(elsewhere_tool(), "{}"))
            .text()
            .starts_with("ThreadId")
    );
    assert_eq!(
        failure(&pollster::block_on(call_in(grind_tool(), "{}", &ctx))).0,
        ErrorKind::Timeout
    );
    let without_timers = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    assert_eq!(
        failure(&without_timers.block_on(call(busy_tool(), "{}"))).0,
        ErrorKind::Timeout
    );
}

/// Count to two.
#[tool(register = false)]
fn counting(ctx: &ToolContext) {
    ctx.report_progress(Progress::new(1));
    ctx.report_progress(Progress::new(2).with_total(2).with_message("done"));
}

#[tokio::test]
async fn progress_reaches_the_host_with_the_call_id() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let listener = heard.clone();
    let ctx = ToolContext::new()
        .with_call_id("c7")
        .with_progress(move |p| {
            listener
                .lock()
                .unwrap()
                .push(json!([p.call_id(), p.done(), p.total(), p.message()]));
        });
    assert!(!call_in(counting_tool(), "{}", &ctx).await.is_error());
    assert_eq!(
        *heard.lock().unwrap(),
        [
            json!(["c7", 1.0, null, null]),
            json!(["c7", 2.0, 2.0, "done"])
        ]
    );
}

struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("secret");
    }
}

fn explosive(when: &str) -> Result<(), String> {
    assert!(when != "check", "secret");
    Ok(())
}

/// Panic.
#[tool(register = false, timeout_ms = 20)]
async fn explode(#[arg(check = explosive)] when: &str) {
    match when {
        "later" => tokio::task::yield_now().await,
        "drop" => {
            let _bomb = Bomb;
            pending().await
        }
        _ => {}
    }
    panic!("{}", "secret".to_owned());
}

/// Panic on the blocking pool.
#[tool(register = false)]
fn explode_blocking(_when: &str) {
    panic!("secret");
}

#[tokio::test]
async fn a_panic_is_a_result_whose_message_only_the_host_sees() {
    for (tool, when) in [
        (explode_tool(), "now"),
        (explode_tool(), "later"),
        (explode_tool(), "check"),
        (explode_blocking_tool(), "now"),
    ] {
        let text = format!(
            "Error: Tool '{}' failed with an internal error. {UNKNOWN}",
            tool.name()
        );
        // The second form goes through repair.
        for arguments in [
            json!({"when": when}),
            json!(json!({"when": when}).to_string()),
        ] {
            let result = call(tool.clone(), arguments).await;
            assert_eq!(failure(&result), (ErrorKind::Panic, &*text));
            assert_eq!(
                result.error().unwrap().source().unwrap().to_string(),
                "secret"
            );
        }
    }
}

/// Double a number.
#[tool(register = false)]
fn double(n: u32) -> u32 {
    n * 2
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_panic_and_a_time_out_1000_concurrent_calls_are_served() {
    let registry = Arc::new(registry([
        explode_tool(),
        explode_blocking_tool(),
        grind_tool(),
        nap_tool(),
        double_tool(),
    ]));
    let (ctx, _) = signalling();
    for (name, arguments, kind) in [
        ("explode", r#"{"when": "later"}"#, ErrorKind::Panic),
        ("explode_blocking", r#"{"when": "now"}"#, ErrorKind::Panic),
        ("explode", r#"{"when": "drop"}"#, ErrorKind::Timeout),
        ("grind", "{}", ErrorKind::Timeout),
    ] {
        assert_eq!(failure(&registry.call(name, arguments, &ctx).await).0, kind);
    }
    let mut calls = tokio::task::JoinSet::new();
    for n in 0..1000 {
        let registry = registry.clone();
        let ctx = ctx.clone();
        let (name, arguments, expected) = match n % 3 {
            0 => ("nap", json!({"ms": n % 20}), n % 20),
            1 => ("double", json!({"n": n}), n * 2),
            _ => ("double", json!({"n": n.to_string()}), n * 2),
        };
        calls.spawn(async move {
            registry.call(name, arguments, &ctx).await.text() == expected.to_string()
        });
    }
    assert_eq!(calls.join_all().await, [true; 1000]);
}

/// Add numbers up.
#[tool(register = false)]
async fn sum(values: Vec<u32>) -> u32 {
    values.iter().sum()
}

// While the pool's one thread is taken, work that is sent there cannot end, and other work can.
#[test]
fn large_arguments_are_prepared_off_the_async_thread_within_the_time_out() {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.max_blocking_threads(1).build().unwrap();
    let many = |item| json!({"values": vec![item; 50_000]});
    let cut_off = many(json!(1)).to_string().replace("]}", "");
    for (arguments, answer) in [
        (Arguments::from(many(json!("1")).to_string()), "50000"),
        (many(json!("1")).into(), "50000"),
        (many(json!(1)).to_string().into(), "50000"),
        (many(json!(-1)).to_string().into(), "must be at least 0"),
        (cut_off.into(), "cut off"),
    ] {
        runtime.block_on(async {
            let (release, released) = std::sync::mpsc::channel::<()>();
            tokio::task::spawn_blocking(move || released.recv());
            let hasty = sum_tool().with_timeout(Duration::from_millis(10));
            assert_eq!(failure(&call(hasty, &arguments).await).0, ErrorKind::Timeout);

            let mut large = std::pin::pin!(call(sum_tool(), &arguments));
            tokio::select! {
                biased;
                result = &mut large => panic!("{result:?}"),
                small = call(sum_tool(), r#"{"values": [1, "1"]}"#) => assert_eq!(small.text(), "2"),
            }
            drop(release);
            assert!(large.await.text().contains(answer));
        });
    }
}

/// Never end.
#[tool(register = false, read_only, timeout_ms = 5)]
async fn forever() {
    pending().await
}

#[test]
fn a_runtime_with_no_timers_causes_no_panic_even_a_caught_one() {
    thread_local!(static PANICS: Cell<usize> = const { Cell::new(0) });
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        PANICS.set(PANICS.get() + 1);
        report(info);
    }));
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    let tools = registry([forever_tool(), double_tool()])
        .with_concurrency_limit("forever", 1)
        .with_middleware(RateLimit::new(9, Duration::from_secs(60)))
        .with_middleware(Cache::new(Duration::from_secs(60)))
        .with_middleware(Retry::new(2).with_backoff(Duration::from_millis(1)));
    let ctx = ToolContext::new();
    let forever = || tools.call("forever", "{}", &ctx);
    let calls = async {
        tokio::join!(
            forever(),
            forever(),
            tools.call("double", r#"{"n": 2}"#, &ctx)
        )
    };
    let (first, second, doubled) = runtime.unwrap().block_on(calls);
    assert_eq!(
        [failure(&first).0, failure(&second).0],
        [ErrorKind::Timeout; 2]
    );
    assert_eq!((doubled.text(), PANICS.get()), ("4", 0));
}
