//! No process outlasts its tool or its host. The host is this test binary, started again.

use std::process::Stdio;

use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use toolwright_prebuilt::shell;

use crate::support::{AS_HOST, Bench, parent_of, until};

/// Leaves its parent, its session and its environment, and ignores a hang-up.
const DAEMON: &str = "(trap '' HUP TERM; env -i setsid sleep 2000 &) >/dev/null 2>&1";

/// Starts processes that are hard to kill, reports that, and drops the tools when it reads a line.
async fn host() {
    let bash = Bench::new(shell::terminal_execute(Default::default()).unwrap());
    let command =
        format!("{DAEMON}; nohup sleep 2000 & disown; trap '' HUP; touch begun; sleep 2000");
    bash.cancel_once_begun(json!({"command": command})).await;
    let python = Bench::new(shell::python_execute(Default::default()).unwrap());
    let code = format!(
        "import os, threading, time\nos.system({DAEMON:?})\nos.system('sleep 2000 &')\n\
         threading.Thread(target=time.sleep, args=[2000]).start()"
    );
    python.ok(json!({"code": code})).await;
    let browser = crate::browser::browser(|options| options);
    browser.ok(json!({"action": "launch"})).await;

    println!("\nready");
    let mut lines = std::io::stdin().lines();
    lines.next();
    drop((bash, python, browser));
    println!("dropped");
    lines.next();
}

fn descendants(ancestor: u32) -> Vec<u32> {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let all = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let line = |process| std::iter::successors(parent_of(process), |&parent| parent_of(parent));
    all.filter(|&process| line(process).any(|parent| parent == ancestor))
        .collect()
}

fn count_named(processes: &[u32], name: &str) -> usize {
    let name_of = |process| std::fs::read_to_string(format!("/proc/{process}/comm")).ok();
    processes
        .iter()
        .filter_map(name_of)
        .filter(|n| n.starts_with(name))
        .count()
}

async fn nothing_is_left(test: &str, kill: bool) {
    if std::env::var_os(AS_HOST).is_some() {
        return host().await;
    }
    let temporary = TempDir::new().unwrap();
    let mut host = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--nocapture", test])
        .env(AS_HOST, "1")
        .env("TMPDIR", temporary.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let id = host.id().unwrap();
    let mut said = BufReader::new(host.stdout.take().unwrap()).lines();
    while said.next_line().await.unwrap().unwrap() != "ready" {}
    until("all five sleep", || {
        count_named(&descendants(id), "sleep") == 5
    })
    .await;
    let started = descendants(id);
    assert!(count_named(&started, "chrom") > 1 && count_named(&started, "python") == 1);
    let profiles = || {
        let entries = temporary.path().read_dir().unwrap().flatten();
        entries
            .filter(|entry| entry.path().join("profile").exists())
            .count()
    };
    assert_eq!(profiles(), 1);
    let have_ended = || started.iter().all(|&process| parent_of(process).is_none());

    if kill {
        host.kill().await.unwrap();
    } else {
        host.stdin.as_mut().unwrap().write_all(b"\n").await.unwrap();
        while said.next_line().await.unwrap().unwrap() != "dropped" {}
    }
    until("every process has ended", have_ended).await;
    assert_eq!(profiles(), 0);
    assert_eq!(host.try_wait().unwrap().is_some(), kill);
}

#[tokio::test]
#[ignore = "needs bash, Python and Chromium"]
async fn nothing_outlasts_the_dropped_tools() {
    nothing_is_left("nothing_outlasts_the_dropped_tools", false).await;
}

#[tokio::test]
#[ignore = "needs bash, Python and Chromium"]
async fn nothing_outlasts_a_killed_host() {
    nothing_is_left("nothing_outlasts_a_killed_host", true).await;
}
