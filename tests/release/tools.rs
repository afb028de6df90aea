//! Every prebuilt tool: its schemas, and its part of the reference page.

use std::fmt::Write;

use serde_json::{Value, json};
use toolwright::Tool;

use crate::prebuilt::every_tool;
use crate::snapshot;

const INTRODUCTION: &str = "# Tool reference

Every prebuilt tool as a model sees it, with default options. Options, results and limits are on the
pages for [files](file-tools.md), [data](data-tools.md), [the web](web-tools.md),
[memory](memory-tools.md), [JavaScript](javascript.md), [code](code-tools.md) and [agents](agents.md).
`toolwright schema NAME` prints a tool's full schemas. A test writes this page from the registry.
";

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
    let sections = String::from_iter(registry.tools().into_iter().map(section));
    snapshot::assert_matches(
        "docs/tool-reference.md",
        &format!("{INTRODUCTION}{sections}"),
    );
}

fn section(tool: &Tool) -> String {
    let labels = [
        ("Tags", tool.tags().join("`, `")),
        ("Capabilities", tool.capabilities().join("`, `")),
        ("Flags", flags(tool).join("`, `")),
    ];
    let labels = labels.iter().filter(|(_, names)| !names.is_empty());
    let labels = Vec::from_iter(labels.map(|(label, names)| format!("{label}: `{names}`.")));
    let mut text = format!(
        "\n## {}\n\n{}\n\n{}\n\n| Parameter | Type | Default | Description |\n|---|---|---|---|\n",
        tool.name(),
        plain(tool.description()),
        labels.join(" "),
    );
    let schema = tool.input_schema();
    for (name, property) in schema["properties"].as_object().unwrap() {
        let is_required =
            (schema["required"].as_array()).is_some_and(|all| all.contains(&json!(name)));
        let default = match property.get("default") {
            Some(default) => format!("`{default}`"),
            None if is_required => "Required".to_owned(),
            None => String::new(),
        };
        let description = plain(property["description"].as_str().unwrap());
        writeln!(
            text,
            "| `{name}` | {} | {default} | {description} |",
            kind(property)
        )
        .unwrap();
    }
    text
}

fn kind(schema: &Value) -> String {
    let each = |list: &Value, write: fn(&Value) -> String, separator| {
        Some(Vec::from_iter(list.as_array()?.iter().map(write)).join(separator))
    };
    (each(&schema["enum"], |value| plain(&format!("`{value}`")), ", "))
        .or_else(|| each(&schema["anyOf"], kind, " or "))
        .unwrap_or_else(|| match schema["type"].as_str() {
            Some("array") => format!("array of {}", kind(&schema["items"])),
            name => name.unwrap_or("any").to_owned(),
        })
}

/// On one line, and with nothing that Markdown would take for markup.
fn plain(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    let escape = |(position, piece): (usize, &str)| match position % 2 {
        0 => piece
            .replace('\\', r"\\")
            .replace('*', r"\*")
            .replace('<', r"\<"),
        _ => piece.to_owned(),
    };
    let pieces = Vec::from_iter(line.split('`').enumerate().map(escape));
    pieces.join("`").replace('|', r"\|")
}
