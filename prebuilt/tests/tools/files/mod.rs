#[cfg(unix)]
mod confinement;
mod durability;
mod editor;
mod encodings;
mod list;
// Other systems treat the spellings of a name as one.
#[cfg(target_os = "linux")]
mod lookalikes;
mod manage;
#[cfg(unix)]
mod obstacles;
mod read;
mod search;
mod write;

use serde_json::{Value, json};

use crate::support::{Reply, Root};

fn replace(root: &Root, path: &str, old: &str, new: &str) -> Reply {
    root.call("str_replace_editor", replacement(path, old, new))
}

fn replacement(path: &str, old: &str, new: &str) -> Value {
    json!({"command": "str_replace", "path": path, "old_str": old, "new_str": new})
}

/// `line 1` to `line <count>`, each with its newline.
fn lines(count: usize) -> String {
    (1..=count)
        .map(|number| format!("line {number}\n"))
        .collect()
}

/// Adds the keys of `more` to `arguments`.
fn with(mut arguments: Value, more: Value) -> Value {
    arguments
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    arguments
}
