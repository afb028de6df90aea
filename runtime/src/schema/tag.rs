//! The properties that tell the branches of a union apart.

use serde_json::Value;

use super::reference::resolve;
use super::{entries, items};

/// Each property that every branch requires and fixes to one value, with those values in order.
pub(crate) fn tags<'s>(
    branches: &'s [Value],
    root: &'s Value,
) -> impl Iterator<Item = (&'s str, Vec<&'s Value>)> {
    let branches: Vec<_> = branches.iter().map(|one| resolve(one, root)).collect();
    let first = branches.first().copied().unwrap_or(&Value::Null);
    entries(&first["properties"]).filter_map(move |(name, _)| {
        let value_in = |branch: &&'s Value| {
            let value = constant(resolve(&branch["properties"][name], root))?;
            let is_required = items(&branch["required"]).iter().any(|key| key == name);
            is_required.then_some(value)
        };
        let values = branches.iter().map(value_in).collect::<Option<_>>()?;
        Some((name.as_str(), values))
    })
}

/// The one value that `schema` allows.
pub(super) fn constant(schema: &Value) -> Option<&Value> {
    match items(&schema["enum"]) {
        [only] => Some(only),
        _ => schema.get("const"),
    }
}
