//! Keywords of our own, which say to the validator and to repair what JSON Schema cannot. They
//! are taken out of a schema before it is shown.

use serde_json::Value;

use super::{Keywords, keyword};

const PREFIX: &str = "x-toolwright-";

/// On a union that flattening made, as against an untagged enum.
pub(crate) const MULTIPLIED_OUT: &str = "x-toolwright-multiplied";

/// Holds the docs of an enum's values, a line for each, until the description that they join is settled.
pub(super) const VALUE_DOCS: &str = "x-toolwright-variants";

/// On a `Patch`, whose `null` is not the same as absence.
pub(crate) const PATCH: &str = "x-toolwright-patch";

/// On a number that is clamped to its bounds.
pub(crate) const CLAMP: &str = "x-toolwright-clamp";

/// On a number that may be written as text.
pub(crate) const DECIMAL: &str = "x-toolwright-decimal";

/// On the bounds of a constraint, which hold for a number that is written as text too.
pub(crate) const BOUNDS_TEXT: &str = "x-toolwright-bounds-text";

/// On a parameter whose default cannot be written, and so cannot be held to a constraint.
pub(super) const HIDDEN_DEFAULT: &str = "x-toolwright-hidden-default";

/// Holds a `format` that is enforced.
pub(crate) const FORMAT: &str = "x-toolwright-format";

/// Holds a string of the right form.
pub(crate) const EXAMPLE: &str = "x-toolwright-example";

pub(super) fn remove_from(schema: &mut Keywords) {
    schema.retain(|name, _| !name.starts_with(PREFIX));
}

/// `schema` with no marker at any depth.
pub(crate) fn without_markers(mut schema: Value) -> Value {
    for_each_schema(&mut schema, &remove_from);
    schema
}

/// Marks every `format`, at any depth, as one to enforce.
pub(crate) fn enforce_formats(schema: &mut Value) {
    for_each_schema(schema, &|keywords| {
        if let Some(format) = keywords.get("format").cloned() {
            keywords.entry(FORMAT).or_insert(format);
        }
    });
}

/// Marks every numeric bound, at any depth, as one that holds for numbers written as text too.
pub(super) fn bound_text(schema: &mut Value) {
    for_each_schema(schema, &|keywords| {
        let bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
        if bounds.iter().any(|bound| keywords.contains_key(*bound)) {
            keywords.insert(BOUNDS_TEXT.to_owned(), true.into());
        }
    });
}

pub(super) fn for_each_schema(schema: &mut Value, change: &dyn Fn(&mut Keywords)) {
    if let Value::Object(keywords) = schema {
        change(keywords);
        keyword::subschemas_mut(keywords).for_each(|(_, child)| for_each_schema(child, change));
    }
}
