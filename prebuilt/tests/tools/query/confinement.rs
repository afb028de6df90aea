//! A query can only read, and only under the root.

use std::fs;

use serde_json::json;

use crate::support::Root;

#[test]
fn nothing_but_one_select_runs() {
    let root = Root::with("a.csv", "n\n1\n");
    let target = root.path("made.db");
    let target = target.display();
    for sql in [
        "INSERT INTO data VALUES (2)",
        "WITH t AS (SELECT 2) INSERT INTO data SELECT * FROM t RETURNING n",
        "UPDATE data SET n = 2",
        "DELETE FROM data",
        "DROP TABLE data",
        "CREATE TEMP TABLE t AS SELECT 1",
        "CREATE VIRTUAL TABLE t USING fts5(a)",
        "PRAGMA query_only = OFF",
        "PRAGMA hard_heap_limit = 1",
        "SELECT * FROM pragma_database_list",
        "BEGIN",
        "EXPLAIN SELECT 1",
        "SELECT 1; SELECT 2",
        "SELECT 1; DROP TABLE data",
        "-- nothing",
        &format!("ATTACH '{target}' AS other"),
        &format!("VACUUM INTO '{target}'"),
    ] {
        let reply = root.call("query_file", json!({"path": "a.csv", "sql": sql}));
        assert_eq!(
            reply.error(),
            "only one read-only SELECT is allowed",
            "{sql}"
        );
    }
    for (call, cause) in [
        (format!("LOAD_EXTENSION('{target}')"), "not authorized"),
        ("fts3_tokenizer('simple')".to_owned(), "not authorized"),
        (format!("writefile('{target}', 'x')"), "no such function"),
        (format!("readfile('{target}')"), "no such function"),
    ] {
        let error = root
            .call(
                "query_file",
                json!({"path": "a.csv", "sql": format!("SELECT {call}")}),
            )
            .error();
        assert!(error.contains(cause), "{call}: {error}");
    }
    assert_eq!(root.names(""), ["a.csv"]);
    assert_eq!(root.text("a.csv"), "n\n1\n");
    let allowed = root.call(
        "query_file",
        json!({"path": "a.csv", "sql": "WITH t AS (SELECT n FROM data) SELECT * FROM t; -- done"}),
    );
    assert_eq!(allowed.ok()["rows"], json!([[1]]));
}

#[test]
fn no_path_leaves_the_root() {
    let root = Root::with("a.csv", "n\n1\n");
    let outside = root.parent().join("outside.csv");
    fs::write(&outside, "n\n2\n").unwrap();
    let mut paths = vec!["../outside.csv", outside.to_str().unwrap()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, root.path("link.csv")).unwrap();
        paths.push("link.csv");
    }
    for path in paths {
        for arguments in [
            json!({"path": path}),
            json!({"path": "a.csv", "other_files": [{"table": "t", "path": path}]}),
        ] {
            let error = root.call("query_file", arguments).error();
            assert!(
                error.starts_with("path must stay within the configured root"),
                "{error}"
            );
        }
    }
}
