//! `json_transform`.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use toolwright::{ToolError, tool};

use crate::support::wording::{Examples, shorten};

#[derive(Serialize, JsonSchema)]
pub(super) struct Transformed {
    result: Value,
    /// Where the path stopped, if it leads nowhere.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Take a part out of JSON: follow a path, then keep only some keys.
#[tool(tags = ["data"], read_only, idempotent, sandbox_execution = false, timeout_ms = 5000, overridable)]
pub(super) fn json_transform(
    /// A JSON value, or a string of JSON.
    data: Value,
    /// Keys and indexes to follow, such as "orders[0].items". No wildcards. A path that leads
    /// nowhere gives null.
    path: Option<&str>,
    /// Keys to keep, of an object or of each object in an array.
    pick: Option<Vec<String>>,
) -> Result<Transformed, ToolError> {
    let mut value = match data {
        Value::String(text) => {
            serde_json::from_str(text.trim_start_matches('\u{FEFF}')).map_err(|error| {
                ToolError::new("data is a string but not valid JSON")
                    .with_hint(format!("Fix it: {error}."))
            })?
        }
        value => value,
    };
    for step in path
        .unwrap_or_default()
        .split(['.', '[', ']'])
        .filter(|step| !step.is_empty())
    {
        value = match child(&mut value, step) {
            Some(child) => child.take(),
            None => {
                return Ok(Transformed {
                    result: Value::Null,
                    notes: vec![explain_missing_step(&value, step)],
                });
            }
        };
    }
    if let Some(keys) = pick.filter(|keys| !keys.is_empty()) {
        keep_keys(&mut value, &keys);
    }
    Ok(Transformed {
        result: value,
        notes: Vec::new(),
    })
}

fn child<'a>(value: &'a mut Value, step: &str) -> Option<&'a mut Value> {
    match value {
        Value::Object(object) => object.get_mut(step),
        Value::Array(items) if !step.starts_with('+') => items.get_mut(step.parse::<usize>().ok()?),
        _ => None,
    }
}

fn keep_keys(value: &mut Value, keys: &[String]) {
    // Going by each object's own keys keeps the cost linear however long `keys` is.
    let ranks: std::collections::HashMap<&str, usize> = keys
        .iter()
        .enumerate()
        .rev()
        .map(|(rank, key)| (&**key, rank))
        .collect();
    let values = match value {
        Value::Array(items) => &mut items[..],
        single => std::slice::from_mut(single),
    };
    for object in values.iter_mut().filter_map(Value::as_object_mut) {
        let entries = std::mem::take(object).into_iter();
        let mut kept: Vec<_> = entries
            .filter(|(key, _)| ranks.contains_key(&**key))
            .collect();
        kept.sort_by_key(|(key, _)| ranks[&**key]);
        object.extend(kept);
    }
}

fn explain_missing_step(value: &Value, step: &str) -> String {
    let there = match value {
        Value::Object(object) => {
            let mut keys = Examples::default();
            object.keys().for_each(|key| keys.add(shorten(key, 80)));
            keys.note("an object with the keys")
                .unwrap_or_else(|| "an empty object".to_owned())
        }
        Value::Array(items) => format!("an array of length {}", items.len()),
        scalar => shorten(&scalar.to_string(), 80).into_owned(),
    };
    format!(
        "The path stops at \"{}\", which is not in {there}",
        shorten(step, 80)
    )
}
