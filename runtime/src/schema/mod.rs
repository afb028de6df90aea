//! JSON Schema: deriving it from Rust types, normalising it, and rewriting it for each dialect.

mod bounds;
mod derive;
pub(crate) mod export;
mod keyword;
pub(crate) mod marker;
mod merge;
mod narrow;
mod normalise;
mod patterns;
mod places;
mod portable;
mod reference;
mod root;
mod same;
mod tag;
mod upgrade;

pub(crate) use bounds::write_bounds;
pub use derive::{Arg, Parameter, Parameters};
pub(crate) use derive::{
    FlattenedKeys, Form, LONE_FIELD, PATCH_NAME, name_map_keys, output_schema, patch_schema,
    rust_number_range, shown,
};
pub(crate) use export::Schema;
pub(crate) use narrow::Narrower;
pub(crate) use normalise::{Normalised, normalise};
pub(crate) use places::{constraints, places};
pub(crate) use reference::definition_name;
pub(crate) use same::{Sameness, without_annotations};
pub(crate) use tag::tags;

use std::fmt;

use serde_json::{Map, Value};

use crate::json::Number;

type Keywords = Map<String, Value>;

/// A tool cannot be offered as it is defined: its name is not portable, or its schema or a
/// default is unsound or cannot be enforced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchemaError {
    /// One line for each tool.
    message: String,
}

impl SchemaError {
    pub(crate) fn new(tool: &str, reason: impl fmt::Display) -> Self {
        // Only the function of a resource or a prompt has such a name.
        let (kind, name) = tool
            .split_once(':')
            .filter(|(kind, _)| ["resource", "prompt"].contains(kind))
            .unwrap_or(("tool", tool));
        Self {
            message: format!("{kind} '{name}': {reason}"),
        }
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            message: format!("{self}\n{other}"),
        }
    }
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SchemaError {}

/// The items of an array, and none for any other value.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The entries of an object, and none for any other value.
pub(crate) fn entries(named: &Value) -> impl Iterator<Item = (&String, &Value)> {
    named.as_object().into_iter().flatten()
}

/// The items of the array under `keyword`, if there is one.
fn listed<'s>(schema: &'s Keywords, keyword: &str) -> &'s [Value] {
    schema.get(keyword).map_or(&[], items)
}

/// Adds `part` to the schema's `allOf`.
fn also_require(schema: &mut Keywords, part: Value) {
    if let Value::Array(parts) = schema.entry("allOf").or_insert(Value::Array(Vec::new())) {
        parts.push(part);
    }
}

/// The types that a schema or any of its branches names.
fn types_of<'s>(schema: &'s Value, document: &'s Value) -> Vec<&'s str> {
    const MAX_PARTS: usize = 1024;
    let mut types = Vec::new();
    let mut pending = vec![schema];
    for _ in 0..MAX_PARTS {
        let Some(schema) = pending.pop() else { break };
        let own = items(&schema["type"]).iter().chain(schema.get("type"));
        types.extend(own.filter_map(Value::as_str));
        pending.extend(
            items(&schema["anyOf"])
                .iter()
                .chain(items(&schema["oneOf"])),
        );
        pending.extend(reference::target(schema, document));
    }
    types
}

/// Says so if a lower bound of `schema` is above its upper one.
fn check_ranges(schema: &Keywords) -> Result<(), String> {
    let number = |keyword| schema.get(keyword)?.as_number().map(Number::from);
    for (min, max) in [
        ("minimum", "maximum"),
        ("minLength", "maxLength"),
        ("minItems", "maxItems"),
    ] {
        if let (Some(low), Some(high)) = (number(min), number(max))
            && low.compare(high).is_gt()
        {
            return Err(format!(
                "no value is both at least {low} and at most {high}"
            ));
        }
    }
    Ok(())
}

fn take_annotations(schema: &mut Keywords) -> Keywords {
    let all = std::mem::take(schema).into_iter();
    let (annotations, rules) = all.partition(|(name, _)| keyword::is_annotation(name));
    *schema = rules;
    annotations
}

fn append_description(schema: &mut Keywords, more: &str) {
    match schema.get_mut("description") {
        Some(Value::String(description)) => description.extend(["\n", more]),
        _ => drop(schema.insert("description".to_owned(), more.into())),
    }
}

/// The first of each value, in order.
pub(crate) fn distinct<T: Clone + Eq + std::hash::Hash>(
    values: impl IntoIterator<Item = T>,
) -> Vec<T> {
    let mut seen = foldhash::HashSet::default();
    let is_new = |value: &T| seen.insert(value.clone());
    values.into_iter().filter(is_new).collect()
}

/// What a copy of `schema` counts for against a budget of nodes, so that long text counts too.
fn weight(schema: &impl serde::Serialize) -> usize {
    const BYTES_PER_NODE: usize = 1024;
    serde_json::to_vec(schema).map_or(0, |text| text.len() / BYTES_PER_NODE)
}
