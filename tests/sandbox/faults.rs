//! Tools that misbehave. Each ends as an error, and the next call works.

use std::time::Duration;

use serde_json::json;
use toolwright::{ErrorKind, ToolContext};

use crate::support::{Bench, Host, assert_fails, eventually, processes, this_program, trials};

trials! {
    both: [a_crash_says_what_was_lost, an_overrun_gets_the_worker_replaced, floods_are_cut],
    local: [
        a_tool_that_never_yields_gets_the_worker_replaced,
        an_overrun_that_nobody_waited_for_is_told_to_the_next_call,
        a_runtime_with_no_timers_still_has_time_outs,
        a_tool_may_print_while_standard_error_is_full,
        memory_is_capped,
        a_death_between_calls_is_told_once,
        a_container_worker_outlives_a_crash,
    ],
}

const LOST: &str = "What the worker held is lost";

async fn a_crash_says_what_was_lost(bench: Bench) {
    assert_eq!(bench.count().await, "1");
    let crash = async {
        eventually("the other call", || {
            bench.workspace.join("waiting").exists()
        })
        .await;
        bench.call("crash", json!({})).await
    };
    let (other_call, crashed) = tokio::join!(bench.call("wait", json!({})), crash);
    assert_fails(
        &crashed,
        ErrorKind::Sandbox,
        "Tool 'crash' failed because the sandbox's worker",
    );
    assert_fails(&crashed, ErrorKind::Sandbox, LOST);
    assert_fails(&other_call, ErrorKind::Sandbox, LOST);
    assert_eq!(bench.count().await, "1");
}

async fn an_overrun_gets_the_worker_replaced(bench: Bench) {
    overrun(bench, "block").await;
}

async fn a_tool_that_never_yields_gets_the_worker_replaced() {
    let bench = Bench::local(|local| local.with_grace(Duration::from_millis(50)));
    overrun(bench, "block_async").await;
}

async fn overrun(bench: Bench, tool: &str) {
    assert_eq!(bench.count().await, "1");
    let result = bench.call(tool, json!({})).await;
    assert_fails(&result, ErrorKind::Timeout, "timed out after 300 ms");
    assert_fails(&result, ErrorKind::Timeout, LOST);
    eventually("the worker to end", || processes(&bench.workspace) == 0).await;
    assert_eq!(bench.count().await, "1");
}

async fn an_overrun_that_nobody_waited_for_is_told_to_the_next_call() {
    let bench = Bench::local(|local| local.with_grace(Duration::from_millis(50)));
    let begun = bench.workspace.join("begun");
    tokio::select! {
        result = bench.call("shell", json!({"command": "touch begun; sleep 600"})) => panic!("{result:?}"),
        () = eventually("the tool to begin", || begun.exists()) => {}
    }
    eventually("the worker to end", || processes(&bench.workspace) == 0).await;
    assert_fails(
        &bench.call("count", json!({})).await,
        ErrorKind::Sandbox,
        LOST,
    );
    assert_eq!(bench.count().await, "1");
}

async fn a_runtime_with_no_timers_still_has_time_outs() {
    let bench = Bench::local(|local| local.with_grace(Duration::from_millis(50)));
    let call = move || {
        let bare = tokio::runtime::Builder::new_current_thread().build();
        bare.unwrap().block_on(bench.call("block", json!({})))
    };
    let result = std::thread::spawn(call).join().unwrap();
    assert_fails(&result, ErrorKind::Timeout, "timed out after 300 ms");
}

async fn a_tool_may_print_while_standard_error_is_full() {
    let bench = Bench::local(|local| local);
    let mut command = this_program();
    command.stderr(std::fs::File::create("/dev/full").unwrap());
    let mut host = Host::start(&mut command, "host", &bench.workspace);
    assert_eq!(host.call("count", json!({})), "1");
    for _ in 0..2 {
        assert_eq!(host.call("chatter", json!({})), "");
    }
    assert_eq!(host.call("count", json!({})), "2");
}

async fn floods_are_cut(bench: Bench) {
    assert_eq!(bench.count().await, "1");
    for way in ["flood", "flood of error"] {
        let result = bench.call("answer", json!({"way": way})).await;
        assert_eq!(result.is_error(), way != "flood");
        let kept = result.text().matches('x').count();
        assert!((2_000_000..2 << 20).contains(&kept));
        let notice = format!("\n[... {} bytes cut", (70 << 20) - kept);
        assert!(result.text().trim_matches('x').starts_with(&notice));
    }
    assert_eq!(bench.text("chatter", json!({})).await, "");
    assert_eq!(bench.count().await, "2");
}

async fn memory_is_capped() {
    let bench = Bench::local(|local| local.with_memory_limit(128 << 20));
    assert_eq!(bench.text("allocate", json!({"mebibytes": 32})).await, "32");
    assert_fails(
        &bench.call("allocate", json!({"mebibytes": 200})).await,
        ErrorKind::Sandbox,
        "too much memory",
    );
    let fill =
        "head -c 200M /dev/zero > /tmp/big; stat -c %s /tmp/big; ulimit -d unlimited; ulimit -d";
    assert_eq!(
        bench.text("shell", json!({"command": fill})).await,
        "134217728\n131072"
    );
}

async fn a_death_between_calls_is_told_once() {
    let bench = Bench::local(|local| local);
    let later = "(until test -e go; do sleep 0.02; done; kill -9 $PPID) >/dev/null 2>&1 &";
    bench.text("shell", json!({"command": later})).await;
    std::fs::write(bench.workspace.join("go"), "").unwrap();
    eventually("the worker to end", || processes(&bench.workspace) == 0).await;
    assert_fails(
        &bench.call("count", json!({})).await,
        ErrorKind::Sandbox,
        LOST,
    );
    assert_eq!(bench.count().await, "1");
}

async fn a_container_worker_outlives_a_crash() {
    let bench = Bench::remote(|local| local.without_bubblewrap()).await;
    assert_eq!(
        bench.text("shell", json!({"command": "pwd"})).await,
        bench.workspace.to_str().unwrap()
    );
    let secret = json!({"name": crate::support::SECRET_VARIABLE});
    assert!(
        bench
            .registry
            .call("variable", secret, &ToolContext::new())
            .await
            .is_error()
    );
    assert_fails(
        &bench.call("crash", json!({})).await,
        ErrorKind::Sandbox,
        LOST,
    );
    assert_eq!(bench.count().await, "1");
}
