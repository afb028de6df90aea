//! Changes survive crashes, failures and each other.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Barrier;
use std::time::Duration;
use std::{env, thread};

use serde_json::{Value, json};

use super::{replace, replacement};
use crate::support::{PROGRAM, Root, call_with, rooted_at, run};

/// Set in a copy of the test program that is there to be killed.
const VICTIM_ROOT: &str = "TOOLWRIGHT_VICTIM_ROOT";
const KILLS: u64 = 60;

pub(super) fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = &Barrier::new(count);
    let work = &work;
    thread::scope(|scope| {
        let begin = |index| scope.spawn(move || (start.wait(), work(index)).1);
        (0..count)
            .map(begin)
            .collect::<Vec<_>>()
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

fn tasks(state: &str, count: usize) -> String {
    (0..count)
        .map(|index| format!("{state} {index};\n"))
        .collect()
}

fn finishing(index: usize) -> Value {
    replacement(
        "a.txt",
        &format!("todo {index};"),
        &format!("done {index};"),
    )
}

#[test]
fn two_edits_at_once_both_apply() {
    let root = Root::with("a.txt", "a b");
    at_once(2, |index| {
        replace(&root, "a.txt", ["a", "b"][index], ["A", "B"][index]).ok()
    });
    assert_eq!(root.text("a.txt"), "A B");
}

#[test]
fn a_hundred_edits_at_once_lose_none() {
    let root = Root::with("a.txt", tasks("todo", 100));
    at_once(100, |index| {
        root.call("str_replace_editor", finishing(index)).ok()
    });
    assert_eq!(root.text("a.txt"), tasks("done", 100));
}

#[test]
fn six_hundred_appends_at_once_all_arrive() {
    let root = Root::new();
    at_once(600, |index| {
        let arguments = json!({"path": "log", "content": format!("{index}\n"), "mode": "append"});
        root.call("file_write", arguments).ok()
    });
    let mut arrived: Vec<usize> = root
        .text("log")
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    arrived.sort_unstable();
    assert_eq!(arrived, Vec::from_iter(0..600));
}

#[test]
fn edits_and_appends_from_separate_processes_lose_none() {
    let root = Root::with("a.txt", tasks("todo", 20));
    at_once(30, |index| {
        let (tool, arguments) = match index {
            ..20 => ("str_replace_editor", finishing(index)),
            _ => (
                "file_write",
                json!({"path": "a.txt", "content": "+", "mode": "append"}),
            ),
        };
        let output = run(
            Command::new(PROGRAM)
                .current_dir(root.dir())
                .args(["call", tool, "-"]),
            &arguments.to_string(),
        );
        assert!(output.status.success());
    });
    assert_eq!(root.text("a.txt"), tasks("done", 20) + &"+".repeat(10));
}

#[test]
fn of_many_creates_at_once_exactly_one_wins() {
    let root = Root::new();
    let replies = at_once(20, |index| {
        root.call(
            "file_write",
            json!({"path": "a.txt", "content": index.to_string()}),
        )
    });
    let winner: usize = root.text("a.txt").parse().unwrap();
    for (index, reply) in replies
        .iter()
        .enumerate()
        .filter(|(index, _)| *index != winner)
    {
        assert_eq!(reply.error(), "file already exists", "{index}");
    }
    replies[winner].ok();
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_content_or_the_new() {
    let version = |name: &str| format!("{name}\n{}", "filler\n".repeat(2000));
    if let Some(dir) = env::var_os(VICTIM_ROOT) {
        let ctx = rooted_at(dir.as_ref());
        for round in 0..10_000 {
            call_with(
                "file_write",
                json!({"path": "a.txt", "content": version("old"), "mode": "overwrite"}),
                &ctx,
            )
            .ok();
            call_with(
                "str_replace_editor",
                replacement("a.txt", "old", "newer"),
                &ctx,
            )
            .ok();
            println!("round {round}");
        }
        panic!("the victim was never killed");
    }

    let root = Root::with("a.txt", version("old"));
    let mut survivors = Vec::new();
    for kill in 0..KILLS {
        let mut victim = Command::new(env::current_exe().unwrap())
            .args(["a_kill_at_any_moment", "--nocapture"])
            .env(VICTIM_ROOT, root.dir())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(victim.stdout.take().unwrap()).lines();
        assert!(
            output.any(|line| line.unwrap().contains("round")),
            "the victim did not start"
        );
        thread::sleep(Duration::from_micros(kill * 7919 % 20_000));
        victim.kill().unwrap();
        victim.wait().unwrap();
        survivors.push(root.text("a.txt"));
    }
    survivors.sort();
    survivors.dedup();
    assert!(
        survivors == [version("newer"), version("old")],
        "{} versions survived",
        survivors.len()
    );

    // The next write clears away any draft.
    root.write(".toolwright-draft", "left by a killed process");
    root.call("file_write", json!({"path": "b.txt", "content": ""}))
        .ok();
    assert_eq!(root.names("."), ["a.txt", "b.txt"]);
}

#[cfg(unix)]
#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_file() {
    let root = Root::with("a.txt", "old");
    let large = "x".repeat(100_000);
    for (tool, arguments) in [
        (
            "file_write",
            json!({"path": "a.txt", "content": large, "mode": "overwrite"}),
        ),
        (
            "file_write",
            json!({"path": "a.txt", "content": large, "mode": "append"}),
        ),
        ("file_write", json!({"path": "b.txt", "content": large})),
        ("str_replace_editor", replacement("a.txt", "old", &large)),
    ] {
        let limited = [
            "-c",
            r#"trap "" XFSZ; ulimit -f 8; exec "$@""#,
            "sh",
            PROGRAM,
            "call",
            tool,
            "-",
        ];
        let output = run(
            Command::new("sh").args(limited).current_dir(root.dir()),
            &arguments.to_string(),
        );
        let failure: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(failure["error"], "cannot write the file: file too large");
        assert_eq!(
            (root.text("a.txt"), root.names(".")),
            ("old".to_owned(), vec!["a.txt".to_owned()])
        );
    }
}
