//! The commands that describe tools: `list` and `schema`.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::{Failure, print};
use crate::text::shorten;
use crate::{Provider, Registry, Tool};

const SUMMARY_CHARS: usize = 72;

/// The resources, or the prompts: each one's URI or name, and its function.
pub(super) struct Section {
    pub(super) kind: &'static str,
    pub(super) rows: Vec<(String, Tool)>,
}

pub(super) fn list(
    registry: &Registry,
    others: &[Section],
    as_json: bool,
) -> Result<ExitCode, Failure> {
    let named = |tool: &Tool| (tool.name().to_owned(), tool.clone());
    let tools: Vec<_> = registry.tools().into_iter().map(named).collect();
    let places = places(registry);
    if !as_json {
        let mut tables = vec![table("NAME", &tools, &places)];
        let filled = others.iter().filter(|section| !section.rows.is_empty());
        tables
            .extend(filled.map(|section| table(&section.kind.to_uppercase(), &section.rows, &[])));
        print(&tables.join("\n\n"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let entry = |(name, tool): &(String, Tool)| {
        json!({
            "name": name,
            "description": tool.description(),
            "tags": tool.tags(),
            "capabilities": tool.capabilities(),
        })
    };
    let mut entries: Vec<_> = tools.iter().map(entry).collect();
    for (entry, place) in entries.iter_mut().zip(places) {
        entry["runs_in"] = place.into();
    }
    for Section { kind, rows } in others {
        entries.extend(rows.iter().map(entry).map(|mut entry| {
            entry["kind"] = (*kind).into();
            entry
        }));
    }
    print(&format!("{:#}", Value::from(entries)))?;
    Ok(ExitCode::SUCCESS)
}

/// Where each tool runs, or nothing if they all run here.
#[cfg(feature = "sandbox")]
fn places(registry: &Registry) -> Vec<String> {
    let mut places: Vec<_> = registry
        .placements()
        .into_iter()
        .map(|(_, place)| place)
        .collect();
    if places
        .iter()
        .all(|place| *place == crate::sandbox::Placement::Host)
    {
        places.clear();
    }
    places.iter().map(ToString::to_string).collect()
}

#[cfg(not(feature = "sandbox"))]
fn places(_: &Registry) -> Vec<String> {
    Vec::new()
}

fn table(heading: &str, tools: &[(String, Tool)], places: &[String]) -> String {
    let row = |(name, tool): &(String, Tool)| {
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
            name.clone(),
            tool.tags().join(","),
            shorten(sentence, SUMMARY_CHARS).into_owned(),
        ]
    };
    let heading = [heading, "TAGS", "DESCRIPTION"].map(str::to_owned);
    let rows: Vec<_> = std::iter::once(heading)
        .chain(tools.iter().map(row))
        .collect();
    let [name_width, tags_width] = [0, 1].map(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let heading = places.first().map(|_| "RUNS IN");
    let mut places = heading.into_iter().chain(places.iter().map(String::as_str));
    let lines = rows.iter().map(|[name, tags, summary]| {
        let place = places
            .next()
            .map(|place| format!("{place:9}"))
            .unwrap_or_default();
        format!("{name:name_width$}  {place}{tags:tags_width$}  {summary}")
    });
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
    let mut chosen = Vec::from_iter(names.iter().filter_map(|name| registry.get(name)));
    chosen.sort_by_key(|tool| tool.name());
    chosen.dedup_by_key(|tool| tool.name());
    if names.is_empty() {
        chosen = registry.listed_tools();
    }
    print(&format!(
        "{:#}",
        Value::from(registry.definitions_of(&chosen, provider)?)
    ))?;
    Ok(ExitCode::SUCCESS)
}
