//! When a worker is lost, each host's next call that could count on it is told, and does not run.

use std::time::Duration;

use serde_json::json;
use tokio::task::JoinHandle;
use toolwright::mcp::{Endpoint, Server};
use toolwright::policy::{Call, Middleware, Next};
use toolwright::sandbox::{self, Local, Remote};
use toolwright::{ErrorKind, ToolResult};

use crate::support::{Bench, TOKEN, assert_fails, eventually, processes, trials};
use crate::tools;
use crate::wire::{Pipe, call, post, text, watched};

trials! {
    local: [
        a_call_cancelled_over_mcp_leaves_the_next_to_be_told,
        a_closed_http_response_leaves_the_next_call_to_be_told,
        a_remote_worker_that_restarts_is_told_once,
        every_host_of_a_remote_worker_is_told_of_a_crash,
    ],
    both: [a_retry_does_not_hide_a_crash, a_retry_does_not_hide_a_loss_between_calls],
}

const LOST: &str = "What the worker held is lost";
const NEVER_STOPS: &str = "touch begun; sleep 600";

fn with_short_grace(local: Local) -> Local {
    local.with_grace(Duration::from_millis(50))
}

async fn assert_told(bench: &Bench) {
    let trace = bench.workspace.join("trace");
    let told = bench
        .call("write", json!({"path": trace, "text": ""}))
        .await;
    assert_fails(&told, ErrorKind::Sandbox, LOST);
    assert!(!trace.exists());
}

async fn has_begun(bench: &Bench) {
    let begun = bench.workspace.join("begun");
    eventually("the tool to begin", || begun.exists()).await;
}

async fn worker_has_ended(bench: &Bench) {
    eventually("the worker to end", || processes(&bench.workspace) == 0).await;
}

async fn a_call_cancelled_over_mcp_leaves_the_next_to_be_told() {
    for bench in [
        Bench::local(with_short_grace),
        Bench::remote(with_short_grace).await,
    ] {
        let mut pipe = Pipe::to(&Server::new(bench.registry.clone()));
        assert_eq!(text(&pipe.ask(&call(1, "count", json!({}))).await), "1");
        pipe.send(&call(2, "shell", json!({"command": NEVER_STOPS})))
            .await;
        has_begun(&bench).await;
        let params = json!({"requestId": 2});
        pipe.send(
            &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        )
        .await;
        worker_has_ended(&bench).await;

        let told = pipe.ask(&call(3, "count", json!({}))).await;
        assert!(text(&told).contains(LOST), "{told}");
        assert_eq!(text(&pipe.ask(&call(4, "count", json!({}))).await), "1");
    }
}

async fn a_closed_http_response_leaves_the_next_call_to_be_told() {
    let bench = Bench::local(with_short_grace);
    let server = Server::new(bench.registry.clone());
    let listener = server.bind(Endpoint::loopback(0)).await.unwrap();
    let request = watched(call(1, "shell", json!({"command": NEVER_STOPS})));
    let request = post(&listener.url(), &request);
    tokio::spawn(listener.serve());
    tokio::select! {
        answer = async { request.send().await.unwrap().text().await } => panic!("{answer:?}"),
        () = has_begun(&bench) => {}
    }
    worker_has_ended(&bench).await;
    assert_told(&bench).await;
    assert_eq!(bench.count().await, "1");
}

async fn a_remote_worker_that_restarts_is_told_once() {
    let mut bench = Bench::local(|local| local);
    let start = async |port| {
        let registry = tools::registry().with_sandbox(Local::new(&bench.workspace));
        let endpoint = Endpoint::with_token(([127, 0, 0, 1], port).into(), TOKEN).unwrap();
        let listener = sandbox::bind(&registry, endpoint).await.unwrap();
        (listener.local_addr().port(), tokio::spawn(listener.serve()))
    };
    let stop = async |worker: JoinHandle<()>| {
        worker.abort();
        worker.await.unwrap_err();
        eventually("the worker to end", || processes(&bench.workspace) == 0).await;
    };
    let (port, worker) = start(0).await;
    let url = format!("http://127.0.0.1:{port}/mcp");
    bench.registry = tools::registry().with_sandbox(Remote::new(url, TOKEN));
    assert_eq!(bench.count().await, "1");

    stop(worker).await;
    let (_, worker) = start(port).await;
    assert_told(&bench).await;
    assert_eq!(bench.count().await, "1");

    // A call that fails while it is down has not told of the loss.
    stop(worker).await;
    let down = bench.call("count", json!({})).await;
    assert_fails(&down, ErrorKind::Sandbox, "sandbox");
    start(port).await;
    assert_told(&bench).await;
    assert_eq!(bench.count().await, "1");
}

async fn every_host_of_a_remote_worker_is_told_of_a_crash() {
    let worker = Bench::local(|local| local);
    let url = worker.serve().await;
    let host = || {
        let mut bench = Bench::new(|_| Remote::new(&url, TOKEN));
        bench.workspace.clone_from(&worker.workspace);
        bench
    };
    let [crasher, early, late, newcomer] = [(); 4].map(|()| host());
    assert_eq!(early.count().await, "1");
    assert_eq!(late.count().await, "2");
    assert_fails(
        &crasher.call("crash", json!({})).await,
        ErrorKind::Sandbox,
        LOST,
    );

    // One asks before a new worker has started, and one after.
    assert_told(&early).await;
    assert_eq!(crasher.count().await, "1");
    assert_told(&late).await;
    assert_eq!(early.count().await, "2");
    assert_eq!(late.count().await, "3");
    assert_eq!(newcomer.count().await, "4");
}

struct TryTwice;

impl Middleware for TryTwice {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        let first = next.run(call).await;
        if first.is_error() {
            next.run(call).await
        } else {
            first
        }
    }
}

async fn a_retry_does_not_hide_a_crash(mut bench: Bench) {
    bench.registry = bench.registry.with_middleware(TryTwice);
    assert_eq!(bench.count().await, "1");
    let once = "test -e killed || { touch killed; kill -9 $PPID; }";
    let retried = bench.call("shell", json!({"command": once})).await;
    assert_fails(&retried, ErrorKind::Sandbox, LOST);
    assert_eq!(bench.count().await, "1");
}

async fn a_retry_does_not_hide_a_loss_between_calls(mut bench: Bench) {
    bench.registry = bench.registry.with_middleware(TryTwice);
    let later = "(until test -e go; do sleep 0.02; done; kill -9 $PPID) >/dev/null 2>&1 &";
    bench.text("shell", json!({"command": later})).await;
    std::fs::write(bench.workspace.join("go"), "").unwrap();
    worker_has_ended(&bench).await;
    assert_told(&bench).await;
    assert_eq!(bench.count().await, "1");
}
