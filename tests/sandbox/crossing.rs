//! What goes to the worker, what comes back, and what stays on the host.

use std::error::Error as _;
use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{AgentState, Answer, ErrorKind, Session, ToolContext};

use crate::support::{Bench, assert_fails, eventually, trials};
use crate::tools::{self, Greeter};

trials! {
    both: [
        results_are_as_they_would_be_here,
        the_caller_crosses,
        a_large_configuration_crosses,
        progress_crosses,
        questions_cross_and_stop_the_clock,
        a_call_that_is_cancelled_at_a_question_keeps_its_worker,
        the_end_of_a_session_crosses,
        a_tool_that_stops_keeps_its_worker,
        validation_and_approval_happen_on_the_host,
        a_tools_own_state_is_there_and_the_contexts_is_not,
        an_argument_that_only_the_host_fixed_crosses,
        a_host_and_a_worker_that_fix_different_values_run_nothing,
        calls_run_side_by_side,
    ],
}

async fn results_are_as_they_would_be_here(bench: Bench) {
    let ways = [
        "nothing",
        "text",
        "json",
        "mixed",
        "keyed error",
        "plain error",
        "panic",
    ];
    for way in ways {
        let here = tools::registry()
            .call("answer", json!({"way": way}), &ToolContext::new())
            .await;
        let there = bench.call("answer", json!({"way": way})).await;
        assert_eq!(there.output(), here.output(), "{way}");
        let [here, there] = [&here, &there].map(|result| {
            let error = result.error()?;
            let source = error.source().map(ToString::to_string);
            Some((
                error.kind(),
                error.text(),
                error.message(),
                error.get("sku"),
                source,
            ))
        });
        assert_eq!(there, here, "{way}");
    }
}

async fn the_caller_crosses(bench: Bench) {
    let agent = AgentState::new("a1", "scout")
        .with_parent_id("a0")
        .with_task("Look");
    let ctx = ToolContext::new()
        .with_agent_state(agent.with_context("team", 7))
        .with_config("currency", "EUR")
        .with_call_id("call_9");
    let caller = async |ctx| {
        let output = bench.registry.call("caller", "{}", ctx).await.into_result();
        output.unwrap().parse::<Value>().unwrap()
    };
    let agent = json!(["a1", "scout", "a0", "Look", 7]);
    let expected = json!({"agent": agent, "currency": "EUR", "call": "call_9", "tainted": false});
    assert_eq!(caller(&ctx).await, expected);

    assert!(bench.registry.call("fetch", "{}", &ctx).await.is_tainted());
    assert_eq!(caller(&ctx).await["tainted"], true);

    let other = ToolContext::new().with_agent_state(AgentState::new("b", "other"));
    let agent = json!(["b", "other", null, "", null]);
    let expected = json!({"agent": agent, "currency": null, "call": null, "tainted": false});
    assert_eq!(caller(&other).await, expected);
    assert_fails(
        &bench.call("caller", json!({})).await,
        ErrorKind::MissingState,
        "with_agent_state",
    );
}

/// It has more values than an MCP client may put beside a call's arguments.
async fn a_large_configuration_crosses(bench: Bench) {
    let ctx = ToolContext::new().with_config("allowed_ids", vec![7; 100_000]);
    assert_eq!(bench.registry.call("count", "{}", &ctx).await.text(), "1");
}

async fn progress_crosses(bench: Bench) {
    let reports = Arc::new(Mutex::new(Vec::new()));
    let heard = reports.clone();
    let ctx = ToolContext::new()
        .with_call_id("c")
        .with_progress(move |report| {
            let done = report.done();
            let total = report.total().unwrap();
            let message = report.message().unwrap();
            let id = report.call_id().unwrap();
            heard
                .lock()
                .unwrap()
                .push(format!("{id} {message} {done}/{total}"));
        });
    assert!(!bench.registry.call("steps", "{}", &ctx).await.is_error());
    assert_eq!(
        *reports.lock().unwrap(),
        ["c stepping 1/3", "c stepping 2/3", "c stepping 3/3"]
    );
}

async fn a_tool_that_stops_keeps_its_worker(mut bench: Bench) {
    let [waiting, stopped] = ["waiting", "stopped"].map(|name| bench.workspace.join(name));
    let has_begun = async || {
        eventually("the tool to begin", || waiting.exists()).await;
        fs::remove_file(&waiting).unwrap();
    };
    assert_eq!(bench.count().await, "1");

    let ctx = ToolContext::new();
    let cancel = async {
        has_begun().await;
        ctx.cancel();
    };
    let (result, ()) = tokio::join!(bench.registry.call("wait", "{}", &ctx), cancel);
    assert_fails(&result, ErrorKind::Cancelled, "was cancelled");
    fs::remove_file(&stopped).unwrap();

    tokio::select! {
        result = bench.call("wait", json!({})) => panic!("{result:?}"),
        () = has_begun() => {}
    }
    eventually("the dropped call to stop", || stopped.exists()).await;

    // The host's time-out counts, not the one that the worker's tool has.
    let hasty = tools::wait_tool().with_timeout(Duration::from_millis(300));
    bench.registry = bench.registry.filter(&toolwright::Filter::names(["count"]));
    bench.registry.register(hasty).unwrap();
    let result = bench.call("wait", json!({})).await;
    assert_fails(&result, ErrorKind::Timeout, "timed out after 300 ms");
    assert!(!result.text().contains("lost"), "{}", result.text());
    assert_eq!(bench.count().await, "2");
}

async fn validation_and_approval_happen_on_the_host(mut bench: Bench) {
    let approved = bench.workspace.join("approved");
    assert_fails(
        &bench.call("guarded", json!({"level": 1})).await,
        ErrorKind::Refused,
        "no approver",
    );
    bench.registry = bench
        .registry
        .with_approver(|request| async move { request.arguments()["level"] == 2 });
    assert_fails(
        &bench.call("guarded", json!({"level": 9})).await,
        ErrorKind::InvalidArguments,
        "at most 5",
    );
    assert_fails(
        &bench.call("guarded", json!({"level": 1})).await,
        ErrorKind::Refused,
        "not approved",
    );
    assert!(!approved.exists());
    assert_eq!(
        bench
            .call("guarded", json!({"level": "2"}))
            .await
            .repairs()
            .len(),
        1
    );
    assert_eq!(fs::read_to_string(approved).unwrap(), "2");
}

async fn a_tools_own_state_is_there_and_the_contexts_is_not(bench: Bench) {
    assert_eq!(
        bench.text("greet", json!({"name": "you"})).await,
        "Hello, you"
    );
    assert_eq!(bench.text("own_greeting", json!({})).await, "Hi");
    let ctx = ToolContext::new().with_state(Greeter("Hey"));
    let result = bench.registry.call("greeting", "{}", &ctx).await;
    assert_fails(&result, ErrorKind::MissingState, "it needs state");
    assert!(!result.text().contains("Greeter"), "{}", result.text());
    let advice = result.error().unwrap().source().unwrap().to_string();
    assert!(
        advice.contains("Greeter`, and a context's state cannot cross"),
        "{advice}"
    );
    assert!(advice.contains("`sandbox_execution = false`"), "{advice}");
}

async fn an_argument_that_only_the_host_fixed_crosses(mut bench: Bench) {
    let greet = bench.registry.remove("greet").unwrap();
    let fixed = greet.with_fixed_argument("name", "Ana").unwrap();
    bench.registry.register(fixed).unwrap();
    assert_eq!(bench.text("greet", json!({})).await, "Hello, Ana");
}

async fn a_host_and_a_worker_that_fix_different_values_run_nothing(mut bench: Bench) {
    bench.registry.remove("read_notes").unwrap();
    let other = tools::read_tool().with_name("read_notes").unwrap();
    let other = other.with_fixed_argument("path", "other").unwrap();
    bench.registry.register(other).unwrap();
    let result = bench.call("read_notes", json!({})).await;
    assert_fails(
        &result,
        ErrorKind::Sandbox,
        "fixed an argument to another value",
    );
}

async fn calls_run_side_by_side(bench: Bench) {
    let bench = Arc::new(bench);
    let ctx = ToolContext::new();
    let others = async {
        eventually("the slow call", || bench.workspace.join("waiting").exists()).await;
        let calls = (0..50)
            .map(|_| bench.clone())
            .map(|bench| async move { bench.count().await });
        let counts = calls.collect::<tokio::task::JoinSet<_>>().join_all().await;
        ctx.cancel();
        counts
            .iter()
            .map(|count| count.parse::<u32>().unwrap())
            .sum::<u32>()
    };
    let (slow, sum) = tokio::join!(bench.registry.call("wait", "{}", &ctx), others);
    assert_fails(&slow, ErrorKind::Cancelled, "was cancelled");
    assert_eq!(sum, (1..=50).sum::<u32>());
}

async fn questions_cross_and_stop_the_clock(bench: Bench) {
    let slow = ToolContext::new().with_asker(|question| async move {
        assert_eq!(question.schema()["properties"]["value"]["maximum"], 255);
        tokio::time::sleep(Duration::from_millis(700)).await;
        Answer::Accept(json!({"value": question.key().len()}))
    });
    // Starts the worker, which a remote one would do within the call's time.
    bench.count().await;
    let result = bench.registry.call("interview", "{}", &slow).await;
    assert_eq!(result.text(), "5 6 in run 1");

    let declining = ToolContext::new().with_asker(|_| async { Answer::Decline });
    let result = bench.registry.call("interview", "{}", &declining).await;
    assert_fails(&result, ErrorKind::Tool, "declined");
    assert_fails(
        &bench.call("interview", json!({})).await,
        ErrorKind::Tool,
        "no way to ask",
    );
}

async fn a_call_that_is_cancelled_at_a_question_keeps_its_worker(bench: Bench) {
    assert_eq!(bench.count().await, "1");
    let ctx = ToolContext::new();
    let cancel = ctx.clone();
    let ctx = ctx.with_asker(move |_| {
        cancel.cancel();
        std::future::pending()
    });
    let result = bench.registry.call("interview", "{}", &ctx).await;
    assert_fails(&result, ErrorKind::Cancelled, "cancelled");
    assert_eq!(bench.count().await, "2");
}

async fn the_end_of_a_session_crosses(bench: Bench) {
    const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let ending = Session::new();
    let lasting = Session::new();
    for (path, session) in [("ending", &ending), ("lasting", &lasting)] {
        let ctx = ToolContext::new()
            .with_session(session)
            .with_trace_context(TRACE, None);
        let result = bench
            .registry
            .call("write_at_end", json!({"path": path}), &ctx)
            .await;
        assert!(!result.is_error(), "{result:?}");
    }
    assert!(!bench.workspace.join("ending").exists());
    drop(ending);
    let is_written =
        || fs::read_to_string(bench.workspace.join("ending")).is_ok_and(|text| text == TRACE);
    eventually("the clean-up", is_written).await;
    assert!(!bench.workspace.join("lasting").exists());
}
