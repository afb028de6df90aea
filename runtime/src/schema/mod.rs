//! From Rust types to the JSON schemas that models read.

mod parameter;
mod parameters;
mod portable;
mod reference;
mod root;
mod shadowing;
mod variants;

pub use parameter::Parameter;
pub(crate) use parameters::FlattenedKeys;
pub use parameters::{Arg, Parameters};
pub(crate) use portable::{MULTIPLIED_OUT, output_schema, rust_number_range};
pub(crate) use reference::Reference;
pub(crate) use root::plain_root;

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

/// The items of the array under `keyword`, if there is one.
fn listed<'s>(schema: &'s Keywords, keyword: &str) -> &'s [Value] {
    schema
        .get(keyword)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

fn append_description(schema: &mut Keywords, more: &str) {
    let description = match schema.get("description").and_then(Value::as_str) {
        Some(description) => format!("{description}\n{more}"),
        None => more.to_owned(),
    };
    schema.insert("description".to_owned(), description.into());
}
