//! When a worker starts, and that nothing of it is left.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Bench, Host, eventually, processes, this_program, trials};

trials! {
    local: [
        nothing_is_left_once_the_registry_is_dropped,
        nothing_is_left_once_the_host_is_killed,
        a_program_that_was_rebuilt_still_starts_its_own_worker,
    ],
}

/// Leaves a process that has its own session and ignores a hang-up.
fn daemon() -> Value {
    json!({"command": "setsid nohup sleep 600 >/dev/null 2>&1 & echo started"})
}

async fn nothing_is_left_once_the_registry_is_dropped() {
    let bench = Bench::local(|local| local);
    assert_eq!(processes(&bench.workspace), 0);
    assert_eq!(bench.text("shell", daemon()).await, "started");
    assert!(processes(&bench.workspace) >= 4);
    drop(bench.registry);
    eventually("the processes to end", || processes(&bench.workspace) == 0).await;
}

async fn nothing_is_left_once_the_host_is_killed() {
    let bench = Bench::local(|local| local);
    let mut host = Host::start(&mut this_program(), "host", &bench.workspace);
    assert_eq!(host.call("count", json!({})), "1");
    assert_eq!(host.call("shell", daemon()), "started");
    // The worker has outlived the threads that called it.
    assert_eq!(host.call("count", json!({})), "2");

    // A stopped worker cannot notice that its input has closed.
    let stop = "(until test -e go; do sleep 0.02; done; kill -STOP $PPID; touch stopped) >/dev/null 2>&1 &";
    host.call("shell", json!({"command": stop}));
    fs::write(bench.workspace.join("go"), "").unwrap();
    eventually("the worker to stop", || {
        bench.workspace.join("stopped").exists()
    })
    .await;
    assert!(processes(&bench.workspace) >= 5);
    drop(host);
    eventually("the processes to end", || processes(&bench.workspace) == 0).await;
}

async fn a_program_that_was_rebuilt_still_starts_its_own_worker() {
    let bench = Bench::local(|local| local);
    let program = bench.outside.path().join("program");
    fs::hard_link(std::env::current_exe().unwrap(), &program).unwrap();
    let mut host = Host::start(&mut Command::new(&program), "host", &bench.workspace);
    fs::remove_file(&program).unwrap();
    fs::write(&program, "another program").unwrap();
    assert_eq!(host.call("count", json!({})), "1");
}
