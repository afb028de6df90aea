//! The types of other crates, as parameters, as fields and as results.

mod money;
mod rules;
mod values;

use toolwright::{Arguments, Tool, ToolContext, ToolResult};

async fn call(tool: &Tool, arguments: impl Into<Arguments<'_>>) -> ToolResult {
    let arguments: Arguments<'_> = arguments.into();
    tool.call(&arguments, &ToolContext::new()).await
}

#[track_caller]
fn faults(result: &ToolResult) -> Vec<String> {
    let error = result.error().unwrap_or_else(|| panic!("{result:?}"));
    error.faults().iter().map(ToString::to_string).collect()
}

#[test]
fn the_manual_gives_the_dependency_lines_that_are_tested() {
    let manifest = include_str!("Cargo.toml");
    let manual = include_str!("../../docs/types.md");
    let rows = manual.lines().filter(|line| line.contains("| `"));
    let mut crates = 0;
    for row in rows {
        let cells: Vec<_> = row
            .split('|')
            .map(|cell| cell.trim_matches([' ', '`']))
            .collect();
        assert!(manifest.lines().any(|line| line == cells[2]), "{row}");
        let feature = format!("\"{}\"", cells[3]);
        assert!(cells[3].is_empty() || manifest.contains(&feature), "{row}");
        crates += 1;
    }
    assert_eq!(crates, 10);
}
