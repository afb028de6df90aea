//! The commands that describe tools: `list` and `schema`.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::{Failure, print};
use crate::text::shorten;
use crate::{Filter, Provider, Registry, Tool};

const SUMMARY_CHARS: usize = 72;

pub(super) fn list(registry: &Registry, as_json: bool) -> Result<ExitCode, Failure> {
    let tools = registry.tools();
    let entry = |tool: &&Tool| {
        json!({
            "name": tool.name(),
            "description": tool.description(),
            "tags": tool.tags(),
            "capabilities": tool.capabilities(),
        })
    };
    print(&if as_json {
        format!("{:#}", tools.iter().map(entry).collect::<Value>())
    } else {
        table(&tools)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn table(tools: &[&Tool]) -> String {
    let row = |tool: &&Tool| {
        let paragraph = tool
            .description()
            .split("\n\n")
            .next()
            .unwrap_or_default()
            .replace('\n', " ");
        let sentence = paragraph
            .split_inclusive(". ")
            .next()
            .unwrap_or_default()
            .trim_end();
        [
            tool.name().to_owned(),
            tool.tags().join(","),
            shorten(sentence, SUMMARY_CHARS).into_owned(),
        ]
    };
    let heading = ["NAME", "TAGS", "DESCRIPTION"].map(str::to_owned);
    let rows: Vec<_> = std::iter::once(heading)
        .chain(tools.iter().map(row))
        .collect();
    let [name_width, tags_width] = [0, 1].map(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let lines = rows
        .iter()
        .map(|[name, tags, summary]| format!("{name:name_width$}  {tags:tags_width$}  {summary}"));
    lines.collect::<Vec<_>>().join("\n")
}

pub(super) fn schema(
    registry: &Registry,
    names: &[String],
    provider: Provider,
) -> Result<ExitCode, Failure> {
    if let Some(unknown) = names.iter().find(|name| registry.get(name).is_none()) {
        return Err(Failure::Usage(registry.unknown_tool(unknown).to_string()));
    }
    let chosen = if names.is_empty() {
        Filter::default()
    } else {
        Filter::names(names)
    };
    print(&format!(
        "{:#}",
        Value::from(registry.filter(&chosen).definitions(provider)?)
    ))?;
    Ok(ExitCode::SUCCESS)
}
