//! Arguments with their defaults written out, for an approver to read.

use serde_json::Value;

use super::InputRules;
use crate::json::Cursor;
use crate::validator::Child;

/// A long list of empty objects would otherwise grow to hundreds of times its size.
const MAX_FILLED_CONTAINERS: usize = 10_000;

impl InputRules {
    /// `arguments` with the schema's default for each absent property, at any depth.
    pub(crate) fn with_defaults(&self, arguments: Cursor<'_>) -> Value {
        let validator = &self.validator;
        let mut filled = arguments.to_value();
        validator.for_each_object(arguments, MAX_FILLED_CONTAINERS, |visited| {
            let mut steps = visited.trail.iter();
            let object = steps.try_fold(&mut filled, |value, step| match step {
                Child::Key(key) => value.get_mut(key),
                Child::Index(index) => value.get_mut(index),
            });
            let Some(Value::Object(object)) = object else {
                return;
            };
            for property in visited.rules.iter().flat_map(|rules| &rules.properties) {
                let own = validator.node(property.node).default.as_deref();
                let default = own.or(validator.resolve(property.node).default.as_deref());
                if let Some(default) = default.filter(|default| !default.is_null()) {
                    object
                        .entry(&property.name)
                        .or_insert_with(|| default.clone());
                }
            }
        });
        filled
    }
}
