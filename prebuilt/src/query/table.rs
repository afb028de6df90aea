//! Loads a file into a table. It is read twice, since the last row may decide a column's type.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::ToolError;

use super::columns::{Convention, Conversion, Profile, SqlType};
use super::database::Database;
use super::deadline::Deadline;
use super::source::{Cell, Input, OnRow, Outline, Source};
use super::{delimited, json};
use crate::data::csv::layout::Delimiter;
use crate::support::fs::workspace::Workspace;
use crate::support::wording::{Examples, shorten};

/// The notes on any further columns only name them.
const MAX_COLUMN_NOTES: usize = 30;

#[derive(Serialize, JsonSchema)]
pub(super) struct Table {
    name: String,
    pub(super) path: String,
    total_rows: usize,
    columns: Vec<Column>,
    /// The file's encoding, if it is a guess.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    sql_type: SqlType,
}

impl Table {
    /// Returns the table, and the notes on its file.
    pub(super) fn load(
        name: String,
        source: &Source,
        workspace: &Workspace,
        database: &Database,
        deadline: &Deadline,
    ) -> Result<(Self, Vec<String>), ToolError> {
        let location = workspace.locate(&source.path)?;
        let in_file = |error: ToolError| error.with("path", &location.shown);
        let mut input = Input::open(source, &location, workspace, deadline)?;
        let mut profiles: Vec<Profile> = Vec::new();
        let outline = read(&mut input, source, &mut |place, cells| {
            profiles.resize_with(cells.len().max(profiles.len()), Profile::default);
            for (profile, cell) in profiles.iter_mut().zip(cells) {
                profile.add(place, cell);
            }
            Ok(())
        })
        .map_err(in_file)?;
        profiles.resize_with(outline.names.len(), Profile::default);
        let plan = Plan::new(&outline, &profiles, source).map_err(in_file)?;

        let mut table = Self {
            name,
            path: location.shown.clone(),
            total_rows: 0,
            columns: plan.columns,
            encoding: input.guessed_encoding(),
        };
        let notes = [input.encoding_notes(), outline.notes, plan.notes].concat();
        input = Input::open(source, &location, workspace, deadline)?;
        table
            .insert(&mut input, source, &plan.conversions, database)
            .map_err(in_file)?;
        Ok((table, notes))
    }

    fn insert(
        &mut self,
        input: &mut Input<'_>,
        source: &Source,
        conversions: &[Conversion],
        database: &Database,
    ) -> Result<(), ToolError> {
        let failed = |error| database.explain(error);
        let connection = database.connection();
        let name = quoted(&self.name);
        let definitions: Vec<_> = self.columns.iter().map(Column::definition).collect();
        connection
            .execute(
                &format!("CREATE TABLE {name} ({})", definitions.join(", ")),
                [],
            )
            .map_err(failed)?;
        let parameters = vec!["?"; self.columns.len()].join(", ");
        let mut insert = connection
            .prepare(&format!("INSERT INTO {name} VALUES ({parameters})"))
            .map_err(failed)?;
        read(input, source, &mut |_, cells| {
            for (index, conversion) in conversions.iter().enumerate() {
                let value = conversion.apply(cells.get(index).unwrap_or(&Cell::Null));
                let value = value.ok_or_else(|| {
                    ToolError::new("the file changed while it was read").with_hint("Try again.")
                })?;
                insert
                    .raw_bind_parameter(index + 1, value)
                    .map_err(failed)?;
            }
            self.total_rows += insert.raw_execute().map_err(failed)?;
            Ok(())
        })?;
        Ok(())
    }
}

impl Column {
    fn definition(&self) -> String {
        let sql_type = match self.sql_type {
            SqlType::Integer => "INTEGER",
            SqlType::Real => "REAL",
            SqlType::Text => "TEXT",
        };
        format!("{} {sql_type}", quoted(&self.name))
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn read(input: &mut Input<'_>, source: &Source, on_row: OnRow<'_>) -> Result<Outline, ToolError> {
    if input.is_json() {
        json::read(input, on_row)
    } else {
        delimited::read(input, source, on_row)
    }
}

#[derive(Default)]
struct Plan {
    columns: Vec<Column>,
    conversions: Vec<Conversion>,
    notes: Vec<String>,
}

impl Plan {
    fn new(outline: &Outline, profiles: &[Profile], source: &Source) -> Result<Self, ToolError> {
        // A delimiter at the end of each line makes a column with no name and no values.
        let is_used =
            |(name, profile): (&String, &Profile)| !name.is_empty() || !profile.is_empty();
        let Some(last) = outline.names.iter().zip(profiles).rposition(is_used) else {
            return Err(ToolError::new("the file has no columns")
                .with_hint("It is empty, or header_line is past its end."));
        };
        let names = unique_names(&outline.names[..=last]);
        let text_columns = source.text_columns.as_deref().unwrap_or_default();
        let is_in = |list: &[String], name: &String| {
            list.iter().any(|listed| listed.eq_ignore_ascii_case(name))
        };
        if let Some(unknown) = text_columns.iter().find(|name| !is_in(&names, name)) {
            let cause = format!("text_columns has no such column: {}", shorten(unknown, 60));
            return Err(ToolError::new(cause).with("columns", names));
        }
        let convention = match (outline.delimiter, source.decimal_separator) {
            (None, _) => Convention::JSON,
            (Some(_), Some(separator)) => Convention::Given(separator),
            (Some(delimiter), None) => Convention::of(profiles, delimiter == Delimiter::Semicolon),
        };

        let mut plan = Self::default();
        let mut more_notes = Examples::default();
        for (name, profile) in names.into_iter().zip(profiles) {
            let (conversion, notes) = if is_in(text_columns, &name) {
                (Conversion::TEXT, Vec::new())
            } else {
                profile.choose_conversion(&name, convention)
            };
            let shown = quoted(&shorten(&name, 60));
            if plan.notes.len() < MAX_COLUMN_NOTES {
                plan.notes
                    .extend(notes.iter().map(|note| format!("Column {shown} {note}")));
            } else if !notes.is_empty() {
                more_notes.add(shown);
            }
            plan.conversions.push(conversion);
            plan.columns.push(Column {
                name,
                sql_type: conversion.sql_type,
            });
        }
        plan.notes
            .extend(more_notes.note("More columns were converted or kept as TEXT"));
        Ok(plan)
    }
}

/// Names the unnamed, and numbers the repeated as `csv_parse` does, but ignoring case as SQL does.
fn unique_names(given: &[String]) -> Vec<String> {
    let reserved: HashSet<_> = given.iter().map(|name| name.to_ascii_lowercase()).collect();
    let mut used = HashSet::new();
    let mut names = Vec::new();
    for (position, given) in (1..).zip(given) {
        let base = match given.replace('\0', "") {
            name if name.is_empty() => format!("column{position}"),
            name => name,
        };
        let mut name = base.clone();
        for count in 2.. {
            let key = name.to_ascii_lowercase();
            if (name == *given || !reserved.contains(&key)) && used.insert(key) {
                break;
            }
            name = format!("{base}_{count}");
        }
        names.push(name);
    }
    names
}
