mod confinement;
mod json;
mod limits;
mod oracle;
mod tables;

use serde_json::{Value, json};

use crate::support::{Reply, Root};

/// Queries one file, with `arguments` beside its path.
fn query_with(name: &str, content: impl AsRef<[u8]>, mut arguments: Value) -> Reply {
    arguments["path"] = name.into();
    Root::with(name, content).call("query_file", arguments)
}

fn query(csv: impl AsRef<[u8]>, sql: &str) -> Reply {
    query_with("a.csv", csv, json!({"sql": sql}))
}

/// The first table's columns, as in `id INTEGER, name TEXT`.
fn columns(answer: &Value) -> String {
    let describe = |column: &Value| {
        format!(
            "{} {}",
            column["name"].as_str().unwrap(),
            column["type"].as_str().unwrap()
        )
    };
    let columns = answer["tables"][0]["columns"].as_array().unwrap();
    columns.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn assert_noted(answer: &Value, text: &str) {
    let mut notes = answer["notes"].as_array().into_iter().flatten();
    assert!(
        notes.any(|note| note.as_str().unwrap().contains(text)),
        "no {text:?} in {answer}"
    );
}
