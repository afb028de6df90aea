//! Every prebuilt tool: its schemas, and its part of the reference page.

use serde_json::{Value, json};
use toolwright::Tool;
use toolwright::contract::{Change, Contract};

use crate::prebuilt::every_tool;
use crate::{reference, released, snapshot};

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

const ALWAYS_REFUSED: &str = "The schema was wrong: it allowed this, and the function refused it.";
const ONLY_FOR_LIST: &str = "Only the new action `list` has such a result, and no older call does.";

/// The breaks in a schema that break no working call: the release, the change and the reason.
#[rustfmt::skip]
const EXPLAINED: &[(&str, &str, &str)] = &[
    ("13db9d9", "file_read end_line must now be at least 0", ALWAYS_REFUSED),
    ("13db9d9", "file_write content must now have at most 200000 characters", ALWAYS_REFUSED),
    ("13db9d9", r#"http_request method no longer accepts "PUT", "PATCH", "DELETE""#,
        "The schema was wrong: it listed the methods that `allowed_methods` refuses."),
    ("13db9d9", "memory_tool result.status may now be missing", ONLY_FOR_LIST),
    ("13db9d9", "memory_tool result.action may now be missing", ONLY_FOR_LIST),
    ("13db9d9", "memory_tool result.notes was removed", ONLY_FOR_LIST),
    ("13db9d9", r#"memory_tool result.action may now be "list""#, ONLY_FOR_LIST),
    ("13db9d9", "safe_calculator expression must now have at most 500 characters", ALWAYS_REFUSED),
    ("13db9d9", "user_memory_tool result.status may now be missing", ONLY_FOR_LIST),
    ("13db9d9", "user_memory_tool result.action may now be missing", ONLY_FOR_LIST),
    ("13db9d9", "user_memory_tool result.notes was removed", ONLY_FOR_LIST),
    ("13db9d9", r#"user_memory_tool result.action may now be "list""#, ONLY_FOR_LIST),
];

#[tokio::test]
async fn no_caller_of_a_released_tool_is_broken() {
    let current = every_tool().await.unwrap().contract().unwrap();
    let text = serde_json::to_string_pretty(&current).unwrap() + "\n";
    for (release, saved) in released::files("contract.json", &text) {
        let saved: Contract = serde_json::from_str(&saved).unwrap();
        let line = |it: &Change| format!("{} {} {}", it.tool(), it.path(), it.message());
        let breaks = Vec::from_iter(saved.breaking_changes(&current).iter().map(line));
        let listed = EXPLAINED.iter().filter(|(own, ..)| *own == release);
        let listed = Vec::from_iter(listed.map(|(_, change, _)| *change));
        assert!(breaks == listed, "since {release}:\n{}", breaks.join("\n"));
    }
}
