//! Rows, bytes, time and memory.

use std::process::Command;

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use toolwright::ErrorKind;
use toolwright_prebuilt::query::{QueryFileOptions, query_file};

use super::{assert_noted, query, query_with};
use crate::support::{PROGRAM, Root, rooted_at, run};

const ENDLESS: &str = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t)";

/// Calls the program, since SQLite's memory limit is the whole process's.
fn error_with_config(config: &str, flags: &[&str], sql: &str) -> Value {
    let root = Root::with("a.csv", "n\n1\n");
    root.write("config.toml", format!("[query_file]\n{config}"));
    let mut command = Command::new(PROGRAM);
    command.current_dir(root.dir()).args(flags).args([
        "--config",
        "config.toml",
        "call",
        "query_file",
        "-",
    ]);
    let output = run(
        &mut command,
        &json!({"path": "a.csv", "sql": sql}).to_string(),
    );
    let mut failure: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    failure["error"].take()
}

#[test]
fn rows_stop_at_the_limit_and_say_how_to_go_on() {
    let sql = format!("{ENDLESS} SELECT n FROM t");
    for (limit, count) in [(2, 2), (10_000, 1000)] {
        let answer = query_with("a.csv", "n\n", json!({"sql": sql, "limit": limit})).ok();
        assert_eq!(answer["rows"].as_array().unwrap().len(), count);
        assert_eq!(answer["truncated"], true);
        assert_noted(&answer, "LIMIT -1 OFFSET");
    }
    for (seen, rows, is_cut) in [(2, json!([[3], [4]]), true), (4, json!([[5]]), false)] {
        let sql = format!("SELECT n FROM data LIMIT -1 OFFSET {seen}");
        let next = query_with(
            "a.csv",
            "n\n1\n2\n3\n4\n5\n",
            json!({"sql": sql, "limit": 2}),
        )
        .ok();
        assert_eq!((&next["rows"], &next["truncated"]), (&rows, &json!(is_cut)));
    }
    let exact = query_with(
        "a.csv",
        "n\n1\n2\n",
        json!({"sql": "SELECT n FROM data", "limit": 2}),
    );
    assert_eq!(exact.ok()["truncated"], false);
    let large = query(
        "n\n",
        &format!("{ENDLESS} SELECT hex(zeroblob(150000)) FROM t"),
    )
    .ok();
    assert_eq!(large["rows"].as_array().unwrap().len(), 3);
    assert_noted(&large, "fit in 1000000 bytes");
}

#[test]
fn values_that_json_lacks_are_written_as_text() {
    let answer = query("n\n", "SELECT 1e999, -1e999, x'00ff'").ok();
    assert_eq!(answer["rows"], json!([["Inf", "-Inf", "X'00FF'"]]));
}

#[test]
fn one_row_or_value_has_a_largest_size() {
    let long = "x".repeat(17 << 20);
    assert_eq!(
        query(format!("a\n\"{long}"), "SELECT 1").error(),
        "a row is larger than 16777216 bytes"
    );
    let record = query_with("a.json", format!("[\"{long}\"]"), json!({}));
    assert_eq!(record.error(), "a record is larger than 16777216 bytes");
    assert_eq!(
        query("a\n", "SELECT zeroblob(1e9)").error(),
        "a value is larger than 33554432 bytes"
    );
}

#[test]
fn an_endless_query_stops_at_the_time_limit() {
    let sql = format!("{ENDLESS} SELECT count(*) FROM t");
    assert_eq!(
        error_with_config("timeout_ms = 50", &[], &sql),
        "reading the files and running the query exceeded 50ms"
    );
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn the_options_reach_the_sandbox() {
    let sql = format!("{ENDLESS} SELECT count(*) FROM t");
    assert_eq!(
        error_with_config("timeout_ms = 50", &["--allow-code"], &sql),
        "reading the files and running the query exceeded 50ms"
    );
}

#[test]
fn a_greedy_query_stops_at_the_memory_limit() {
    let sql = format!(
        "SELECT {} FROM data",
        ["hex(zeroblob(5000000 + n))"; 8].join(", ")
    );
    assert_eq!(
        error_with_config("max_memory_bytes = 40000000", &[], &sql),
        "the query exceeded the memory limit"
    );
}

#[test]
fn cancelling_frees_the_thread() {
    let root = Root::with("a.csv", "n\n1\n");
    let tool = query_file(QueryFileOptions::default().timeout_ms(u32::MAX.into())).unwrap();
    let ctx = rooted_at(&root.dir());
    let arguments = json!({"path": "a.csv", "sql": format!("{ENDLESS} SELECT count(*) FROM t")});
    let runtime = Runtime::new().unwrap();
    let (result, ()) = runtime.block_on(async {
        tokio::join!(tool.call(arguments, &ctx), async {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            ctx.cancel();
        })
    });
    assert_eq!(result.error().unwrap().kind(), ErrorKind::Cancelled);
    // This waits for the blocking threads, so it would never return if the query ran on.
    drop(runtime);
}

#[test]
fn useless_options_are_refused() {
    let default = QueryFileOptions::default;
    for options in [
        default().max_rows(0),
        default().timeout_ms(0),
        default().max_memory_bytes(1000),
    ] {
        assert!(query_file(options).is_err());
    }
}
