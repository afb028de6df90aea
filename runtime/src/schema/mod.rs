//! JSON Schema: deriving it from Rust types, normalising it, and rewriting it for each dialect.

mod derive;
pub(crate) mod export;
mod keyword;
mod merge;
mod normalise;
mod portable;
mod reference;
mod root;
mod tag;
mod upgrade;

pub use derive::{Arg, Parameter, Parameters};
pub(crate) use derive::{
    FlattenedKeys, MULTIPLIED_OUT, name_map_keys, output_schema, rust_number_range, shown,
};
pub(crate) use export::Schema;
pub(crate) use normalise::{Normalised, normalise};
pub(crate) use reference::definition_name;
pub(crate) use tag::tags;

use std::fmt;

use serde_json::{Map, Value};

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
        Self {
            message: format!("tool '{tool}': {reason}"),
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

fn take_annotations(schema: &mut Keywords) -> Keywords {
    let all = std::mem::take(schema).into_iter();
    let (annotations, rules) = all.partition(|(name, _)| keyword::is_annotation(name));
    *schema = rules;
    annotations
}

fn append_description(schema: &mut Keywords, more: &str) {
    let description = match schema.get("description").and_then(Value::as_str) {
        Some(description) => format!("{description}\n{more}"),
        None => more.to_owned(),
    };
    schema.insert("description".to_owned(), description.into());
}
