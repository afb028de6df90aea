//! Calls that wait for a session hold up nothing else.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use serde_json::{Value, json};
use tokio::task::JoinSet;
use toolwright::Registry;
use toolwright_prebuilt::files;
use toolwright_prebuilt::shell::{self, PythonOptions};

use crate::support::{Bench, assert_has, until};

const CALLS: usize = 520;

/// Makes a call that goes on until the file `stop` exists, and many more behind it, on a runtime
/// with one blocking thread. Then reads a file, and gives the results of the many in their order.
fn queue_behind(bench: Bench, first: Value, next: fn(usize) -> Value) -> Vec<Value> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime
        .enable_all()
        .max_blocking_threads(1)
        .build()
        .unwrap();
    runtime.block_on(async {
        let bench = Arc::new(bench);
        let mut calls = JoinSet::new();
        let all = [first].into_iter().chain((0..CALLS).map(next));
        for (index, arguments) in all.enumerate() {
            let bench = bench.clone();
            calls.spawn(async move { (index, bench.ok(arguments).await) });
        }
        until("it begins", || bench.root().join("begun").exists()).await;

        let mut registry = Registry::new();
        registry.register(files::file_write()).unwrap();
        let stop = json!({"path": "stop", "content": ""});
        let written = registry.call("file_write", stop, &bench.ctx).await;
        assert!(!written.is_error(), "{}", written.text());

        let mut results = calls.join_all().await;
        results.sort_by_key(|(index, _)| *index);
        Vec::from_iter(results.into_iter().skip(1).map(|(_, result)| result))
    })
}

#[test]
#[ignore = "needs Python"]
fn calls_that_wait_for_an_interpreter_hold_no_thread_and_keep_their_order() {
    let python = Bench::new(shell::python_execute(Default::default()).unwrap());
    let code = "import os, time\nn = -1\nopen('begun', 'w')\n\
                while not os.path.exists('stop'): time.sleep(0.01)";
    let first = json!({"code": code, "timeout": 600});
    let results = queue_behind(python, first, |_| json!({"code": "n += 1; n"}));
    for (index, result) in results.iter().enumerate() {
        assert_eq!(result["result"], index.to_string());
    }
}

#[test]
#[ignore = "needs bash"]
fn calls_that_wait_for_a_terminal_hold_no_thread() {
    let bash = Bench::new(shell::terminal_execute(Default::default()).unwrap());
    let command = "touch begun; until [ -e stop ]; do sleep 0.05; done";
    let first = json!({"command": command, "timeout": 60});
    let results = queue_behind(bash, first, |n| json!({"command": format!("echo {n}")}));
    for (index, result) in results.iter().enumerate() {
        assert_eq!(result["content"], index.to_string());
    }
}

#[tokio::test]
#[ignore = "needs Python"]
async fn sessions_that_start_together_fill_the_limit_exactly() {
    let options = PythonOptions::default().max_sessions(2);
    let python = Arc::new(Bench::new(shell::python_execute(options).unwrap()));
    let mut calls = JoinSet::new();
    for id in 0..20 {
        let python = python.clone();
        let arguments = json!({"code": "1", "session_id": id.to_string()});
        calls.spawn(async move { python.call(arguments).await });
    }
    let results = calls.join_all().await;
    assert_eq!(results.iter().filter(|r| !r.is_error()).count(), 2);
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_call_that_is_cancelled_while_it_waits_never_runs() {
    let python = Bench::new(shell::python_execute(Default::default()).unwrap());
    let code = "import os, time\nopen('begun', 'w')\n\
                while not os.path.exists('stop'): time.sleep(0.01)";
    let waiting = async {
        until("it begins", || python.root().join("begun").exists()).await;
        let ctx = python.ctx.child();
        let call = python.call_in(&ctx, json!({"code": "ran = True"}));
        let (result, ()) = tokio::join!(biased; call, async { ctx.cancel() });
        assert_has(result.text(), "cancelled");
        std::fs::write(python.root().join("stop"), "").unwrap();
    };
    tokio::join!(python.ok(json!({"code": code})), waiting);
    let result = python.ok(json!({"code": "'ran' in dir()"})).await;
    assert_eq!(result["result"], "False");
}

#[test]
#[ignore = "needs Python"]
fn a_session_needs_no_tokio_runtime() {
    let python = Bench::new(shell::python_execute(Default::default()).unwrap());
    let mut call = pin!(python.ok(json!({"code": "6 * 7"})));
    loop {
        match call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => return assert_eq!(result["result"], "42"),
            Poll::Pending => std::thread::sleep(std::time::Duration::from_millis(5)),
        }
    }
}
