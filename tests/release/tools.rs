//! Every prebuilt tool: its schemas, and its part of the reference page.

use serde_json::{Value, json};
use toolwright::Tool;

use crate::prebuilt::every_tool;
use crate::{reference, snapshot};

fn flags(tool: &Tool) -> Vec<&'static str> {
    let all = [
        ("read_only", tool.is_read_only()),
        ("destructive", tool.is_destructive()),
        ("idempotent", tool.is_idempotent()),
        ("taints", tool.taints()),
        ("needs_approval", tool.needs_approval()),
        ("sandbox_execution", tool.sandbox_execution()),
    ];
    Vec::from_iter(
        all.into_iter()
            .filter_map(|(name, is_set)| is_set.then_some(name)),
    )
}

#[tokio::test]
async fn each_tools_schemas_are_as_recorded() {
    let registry = every_tool().await.unwrap();
    let record = |tool: &Tool| {
        json!({
            "name": tool.name(),
            "tags": tool.tags(),
            "capabilities": tool.capabilities(),
            "flags": flags(tool),
            "input": tool.input_schema(),
            "output": tool.output_schema(),
        })
    };
    let records = Value::from_iter(registry.tools().into_iter().map(record));
    snapshot::assert_matches(
        "tests/release/snapshots/tools.json",
        &format!("{records:#}\n"),
    );
}

#[tokio::test]
async fn the_reference_page_is_up_to_date() {
    let registry = every_tool().await.unwrap();
    snapshot::assert_matches("docs/tool-reference.md", &reference::page(&registry));
}
