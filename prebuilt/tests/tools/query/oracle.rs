//! Agreement with Python's `csv` and `sqlite3`, on one table saved in each ordinary way.

use std::env;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Root, run};

#[test]
#[ignore = "needs Python in TOOLWRIGHT_TEST_PYTHON"]
fn agrees_with_python_however_the_table_is_saved() {
    let root = Root::new();
    let python = env::var_os("TOOLWRIGHT_TEST_PYTHON").expect("TOOLWRIGHT_TEST_PYTHON is not set");
    let output = run(
        Command::new(python).arg("-").current_dir(root.dir()),
        include_str!("oracle.py"),
    );
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let answers: Vec<(String, Value)> = serde_json::from_slice(&output.stdout).unwrap();
    let files = root.names("");
    assert_eq!((files.len(), answers.len()), (248, 5));
    for path in files {
        for (sql, rows) in &answers {
            let answer = root
                .call("query_file", json!({"path": path, "sql": sql}))
                .ok();
            assert_eq!(answer["rows"], *rows, "{path}: {sql}");
        }
    }
}
