//! What the strict dialects count in a schema.

use serde_json::Value;

use super::Limit;
use crate::schema::{entries, items, keyword};

#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub(crate) schemas: usize,
    pub(crate) properties: usize,
    pub(crate) optional: usize,
    pub(crate) unions: usize,
    pub(crate) depth: usize,
    pub(crate) enum_values: usize,
    /// In names and enum values.
    pub(crate) characters: usize,
    /// In the largest enum of over 250 values.
    pub(crate) long_enum_characters: usize,
}

impl Size {
    pub(super) fn of(schema: &Value) -> Self {
        let mut size = Self {
            schemas: 1,
            ..Self::default()
        };
        size.add(schema, 0);
        size
    }

    /// Adds the counts that the schemas of one request share.
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            schemas: self.schemas + other.schemas,
            optional: self.optional + other.optional,
            unions: self.unions + other.unions,
            ..self
        }
    }

    /// The first limit that is passed, in a sentence that begins with `subject`.
    pub(crate) fn excess(&self, limits: &[Limit], subject: &str) -> Option<String> {
        let (what, count, limit) = limits.iter().find(|(_, count, max)| count(self) > *max)?;
        let count = count(self);
        Some(format!(
            "{subject} {count} {what}, and the limit is {limit}"
        ))
    }

    fn add(&mut self, schema: &Value, outer_depth: usize) {
        let nests = schema["type"] == "object" || schema["type"] == "array";
        let depth = outer_depth + usize::from(nests);
        let properties = entries(&schema["properties"]).count();
        let names = entries(&schema["properties"]).chain(entries(&schema["$defs"]));
        let values = items(&schema["enum"]);
        let characters = |value: &Value| match value {
            Value::String(text) => text.chars().count(),
            other => other.to_string().len(),
        };
        let enum_characters = values.iter().map(characters).sum();

        self.depth = self.depth.max(depth);
        self.properties += properties;
        self.optional += properties.saturating_sub(items(&schema["required"]).len());
        self.unions += usize::from(schema.get("anyOf").is_some());
        self.enum_values += values.len();
        self.characters += enum_characters;
        self.characters += names.map(|(name, _)| name.chars().count()).sum::<usize>();
        if values.len() > 250 {
            self.long_enum_characters = self.long_enum_characters.max(enum_characters);
        }
        for (keyword, child) in keyword::subschemas(schema) {
            self.add(child, if keyword == "$defs" { 0 } else { depth });
        }
    }
}
