//! A schema's subschemas by the place in a value that they describe, so that two forms of one
//! schema can be set side by side.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;

use super::keyword::{self, Role};
use super::{entries, items, reference};
use crate::json::{Path, Step};

/// References that fan out can describe exponentially many places. Those nearest the root are kept.
const MAX_SUBSCHEMAS: usize = 20_000;

/// A recursive type is followed once, and any type this far down.
const MAX_DEPTH: usize = 32;

/// Each place, such as `order.items[].sku`, with the subschemas that describe it in any branch.
pub(crate) fn places(root: &Value) -> BTreeMap<Path, Vec<&Value>> {
    let mut places: BTreeMap<Path, Vec<&Value>> = BTreeMap::new();
    // With each subschema come the targets of the references that led to it.
    let mut pending = VecDeque::from([(root, Path::default(), vec![std::ptr::from_ref(root)])]);
    let mut queued = 1;
    while let Some((schema, path, targets)) = pending.pop_front() {
        let mut add = |child, step: Option<Step>, target: Option<&Value>| {
            if queued < MAX_SUBSCHEMAS && path.0.len() < MAX_DEPTH {
                queued += 1;
                let path = Path(path.0.iter().cloned().chain(step).collect());
                let target = target.map(std::ptr::from_ref);
                let targets = targets.iter().copied().chain(target).collect::<Vec<_>>();
                pending.push_back((child, path, targets));
            }
        };
        if let Some(target) = reference::target(schema, root)
            && !targets.contains(&std::ptr::from_ref(target))
        {
            add(target, None, Some(target));
        }
        for name in ["allOf", "anyOf", "oneOf"] {
            for branch in items(&schema[name]) {
                add(branch, None, None);
            }
        }
        for (name, property) in entries(&schema["properties"]) {
            add(property, Some(Step::key(name)), None);
        }
        for (_, values) in entries(&schema["patternProperties"]) {
            add(values, Some(Step::AnyKey), None);
        }
        for (index, item) in items(&schema["prefixItems"]).iter().enumerate() {
            add(item, Some(Step::Index(index)), None);
        }
        for (name, step) in [
            ("items", Step::AnyIndex),
            ("additionalProperties", Step::AnyKey),
        ] {
            if schema[name].is_object() {
                add(&schema[name], Some(step), None);
            }
        }
        places.entry(path).or_default().push(schema);
    }
    places
}

/// The keywords with which `schema` itself refuses values, less those that only hold a place.
pub(crate) fn constraints(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    const STRUCTURE: [&str; 7] = [
        "type",
        "properties",
        "items",
        "$ref",
        "allOf",
        "anyOf",
        "oneOf",
    ];
    let keywords = entries(schema).map(|(name, value)| (name.as_str(), value));
    keywords.filter(|(name, _)| {
        !STRUCTURE.contains(name) && !matches!(keyword::role(name), Role::Annotation | Role::Remark)
    })
}
