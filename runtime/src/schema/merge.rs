//! Merging schemas that must all hold, as those of an `allOf` must.

use serde_json::{Value, json};

use super::keyword::{self, Form};
use super::{Keywords, also_require};
use crate::json::Number;

/// The result accepts whatever both did, and a little more where one closed an object to which
/// the other adds properties. Of two annotations, that of `into` stays.
pub(super) fn merge<'v>(
    into: &mut Keywords,
    from: impl IntoIterator<Item = (&'v String, &'v Value)>,
) {
    const CONDITION: [&str; 3] = ["if", "then", "else"];
    let has_condition = CONDITION.iter().any(|name| into.contains_key(*name));
    let mut second_condition = Keywords::new();
    for (keyword, value) in from {
        if has_condition && CONDITION.contains(&keyword.as_str()) {
            second_condition.insert(keyword.clone(), value.clone());
        } else {
            merge_keyword(into, keyword, value);
        }
    }
    if !second_condition.is_empty() {
        also_require(into, second_condition.into());
    }
}

/// A constraint that cannot be combined with the one that is there goes under `allOf`. Names may
/// repeat in `required`.
pub(super) fn merge_keyword(into: &mut Keywords, name: &str, new: &Value) {
    let old = into.entry(name).or_insert_with(|| new.clone());
    if old == new || keyword::is_annotation(name) {
        return;
    }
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
        ("enum", Value::Array(old), Value::Array(new)) => {
            let allowed: foldhash::HashSet<_> = new.iter().collect();
            old.retain(|value| allowed.contains(value));
        }
        ("required" | "allOf", Value::Array(old), Value::Array(new)) => old.extend_from_slice(new),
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

/// Many schemas make one long `allOf`, since a deep one would overflow the stack.
fn both(old: &mut Value, new: &Value) {
    if old == new {
        return;
    }
    let is_bare = super::entries(old).count() == 1;
    match old.get_mut("allOf") {
        Some(Value::Array(parts)) if is_bare => parts.push(new.clone()),
        _ => *old = json!({"allOf": [old.take(), new]}),
    }
}
