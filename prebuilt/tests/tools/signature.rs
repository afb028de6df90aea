//! A tool's parameters in one line.

use serde_json::{Value, json};
use toolwright::Tool;

/// The names in order, with `?` after an optional one and `=` before a default.
pub(crate) fn parameters(tool: &Tool) -> String {
    let schema = tool.input_schema();
    let is_required = |name: &str| {
        schema["required"]
            .as_array()
            .is_some_and(|names| names.contains(&json!(name)))
    };
    let describe = |(name, property): (&String, &Value)| {
        assert!(
            property["description"].is_string(),
            "{name} has no description"
        );
        match property.get("default") {
            Some(default) => format!("{name}={default}"),
            None if is_required(name) => name.clone(),
            None => format!("{name}?"),
        }
    };
    schema["properties"]
        .as_object()
        .unwrap()
        .iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join(" ")
}
