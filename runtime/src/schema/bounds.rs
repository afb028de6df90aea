//! Rewriting a schema for a contract, so that its standard keywords say which values really pass.

use serde_json::{Value, json};

use super::merge::merge_keyword;
use super::{Keywords, keyword, marker, portable, rust_number_range};
use crate::json::Number;

/// A clamped bound refuses nothing, so it moves under the clamp marker. If `is_derived`, the range
/// of each Rust number type becomes a pair of bounds. The other markers that change a verdict stay.
pub(crate) fn write_bounds(schema: &mut Value, is_derived: bool) {
    let Value::Object(keywords) = schema else {
        return;
    };
    portable::describe_constants(keywords);
    if let Some(example) = keywords.shift_remove(marker::EXAMPLE) {
        keywords.entry("examples").or_insert(json!([example]));
    }
    for unused in [marker::MULTIPLIED_OUT, marker::HIDDEN_DEFAULT] {
        keywords.shift_remove(unused);
    }
    let clamped = take_clamped_bounds(keywords);
    if is_derived {
        write_rust_range(keywords);
    }
    for (_, child) in keyword::subschemas_mut(keywords) {
        write_bounds(child, is_derived);
    }
    if !clamped.is_empty() {
        // A value beyond the type's range on a clamped side is clamped too.
        for_number_schemas(keywords, |number| {
            number.retain(|name, _| !clamped.contains_key(name));
        });
        keywords.insert(marker::CLAMP.to_owned(), clamped.into());
    }
}

fn take_clamped_bounds(schema: &mut Keywords) -> Keywords {
    let mut bounds = Keywords::new();
    if schema.shift_remove(marker::CLAMP).is_none() {
        return bounds;
    }
    for_number_schemas(schema, |number| {
        for name in ["minimum", "maximum"] {
            if let Some(bound) = number.shift_remove(name) {
                merge_keyword(&mut bounds, name, &bound);
            }
        }
    });
    bounds
}

/// A parameter's bounds are on its own schema or, if it is nullable or a decimal, on a branch.
fn for_number_schemas(schema: &mut Keywords, mut change: impl FnMut(&mut Keywords)) {
    change(schema);
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        let is_number = |branch: &&mut Keywords| {
            let name = branch.get("type").and_then(Value::as_str);
            matches!(name, Some("number" | "integer"))
        };
        let objects = branches.iter_mut().filter_map(Value::as_object_mut);
        if let [only] = &mut objects.filter(is_number).collect::<Vec<_>>()[..] {
            change(only);
        }
    }
}

fn write_rust_range(schema: &mut Keywords) {
    let format = schema.get("format").and_then(Value::as_str);
    let Some((min, max)) = format.and_then(rust_number_range) else {
        return;
    };
    schema.shift_remove("format");
    for (name, bound) in [("minimum", min), ("maximum", max)] {
        match bound {
            Number::Integer(bound) => merge_keyword(schema, name, &json!(bound)),
            Number::Float(bound) if bound.abs() < f64::MAX => {
                merge_keyword(schema, name, &json!(bound));
            }
            // No JSON number that can be read lies beyond an `f64`.
            Number::Float(_) => {}
        }
    }
}
