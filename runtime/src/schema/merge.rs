//! Merging schemas that must all hold, as those of an `allOf` must.

use serde_json::{Value, json};

use super::keyword::{self, Form};
use super::{Keywords, also_require};
use crate::json::Number;

/// The result accepts whatever both did, and a little more where one closed an object to which
/// the other adds properties. Of two annotations, that of `into` stays.
pub(super) fn merge(into: &mut Keywords, from: &Keywords) {
    for (keyword, value) in from {
        merge_keyword(into, keyword, value);
    }
}

/// A constraint that cannot be combined with the one that is there goes under `allOf`.
pub(super) fn merge_keyword(into: &mut Keywords, name: &str, new: &Value) {
    let old = into.entry(name).or_insert_with(|| new.clone());
    if old == new || keyword::is_annotation(name) {
        return;
    }
    let both = |old: &mut Value, new: &Value| {
        if old != new {
            *old = json!({"allOf": [old.take(), new]});
        }
    };
    match (name, old, new) {
        ("type", Value::String(old), Value::String(new)) => {
            if keyword::includes(old, new) {
                old.clone_from(new);
            } else if !keyword::includes(new, old) {
                into.insert("not".into(), json!({}));
            }
        }
        ("not", old, new) if *new == json!({}) => old.clone_from(new),
        ("items", old, new) => both(old, new),
        ("enum", Value::Array(old), Value::Array(new)) => old.retain(|value| new.contains(value)),
        ("required" | "allOf", Value::Array(old), Value::Array(new)) => {
            let known: foldhash::HashSet<_> = old.iter().cloned().collect();
            old.extend(new.iter().filter(|item| !known.contains(item)).cloned());
        }
        (_, Value::Object(old), Value::Object(new))
            if keyword::lookup(name).0 == Form::NamedSchemas =>
        {
            for (key, schema) in new {
                both(old.entry(key).or_insert_with(|| schema.clone()), schema);
            }
        }
        (_, Value::Number(old), Value::Number(new)) if name != "multipleOf" && name != "const" => {
            let is_lower_bound = name.starts_with("min") || name.ends_with("Minimum");
            if Number::from(new).compare(Number::from(&*old)).is_gt() == is_lower_bound {
                old.clone_from(new);
            }
        }
        _ => also_require(into, json!({name: new})),
    }
}
