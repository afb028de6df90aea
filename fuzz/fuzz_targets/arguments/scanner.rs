//! With repair off, the scanner must read what serde_json reads, and nothing else.

use std::sync::LazyLock;

use serde_json::{Value, json};
use toolwright::{Limits, Registry, Tool};

/// Low, so that short inputs reach it.
const MAX_DEPTH: usize = 12;

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let echo = |arguments: Value, _| async move { Ok(arguments) };
    let tool = Tool::from_schema("echo", "Echo.", json!({"type": "object"}), echo).unwrap();
    let mut registry = Registry::new()
        .with_repair(false)
        .with_limits(Limits::new().argument_depth(MAX_DEPTH));
    registry.register(tool).unwrap();
    registry
});

pub fn check(text: &str) {
    let result = crate::call(&REGISTRY, "echo", text);
    // Unlike serde_json, Toolwright skips a byte order mark, and Unicode white space at the end.
    let text = text.trim_start_matches('\u{feff}').trim_end();
    // serde_json reads an object with such a key as something else, so it cannot serve as the
    // oracle for one.
    if text.contains("$serde_json::private") {
        return;
    }
    match read(text) {
        // Text also tells the order of keys, and `-0.0` from `0.0`.
        Some(expected) => assert_eq!(result.text(), expected.to_string()),
        None => assert!(result.is_error(), "read as {}", result.text()),
    }
}

/// The arguments, if they are an object within the depth limit that repeats no key.
fn read(text: &str) -> Option<Value> {
    let value: Value = serde_json::from_str(text).ok()?;
    let repeats_a_key = count_keys(text) != count_keys(&value.to_string());
    if !value.is_object() || repeats_a_key || depth(&value) > MAX_DEPTH {
        return None;
    }
    Some(value)
}

/// Valid JSON has one colon outside its strings for each key.
fn count_keys(json: &str) -> usize {
    let mut keys = 0;
    let mut in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b':' if !in_string => keys += 1,
            b'\\' => {
                bytes.next();
            }
            _ => {}
        }
    }
    keys
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
