//! The strict dialects: their size limits, and the reasons why a tool cannot be strict.

use std::fmt;

use serde_json::Value;

use super::rules::{ANTHROPIC_STRICT, OPENAI_STRICT, Rules};
use super::{lower::lower, walk, write::write};

/// Why a schema cannot be strict. The strings are paths to parameters, empty for the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::provider) enum Obstacle {
    FreeFormMap(String),
    AnyValue(String),
    Recursion(String),
    NullIsNotAbsent(String),
    OpenRootUnion,
    SchemaLimit {
        what: &'static str,
        found: usize,
        limit: usize,
    },
    RequestLimit {
        what: &'static str,
        found: usize,
        limit: usize,
    },
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FreeFormMap(path) if path.is_empty() => {
                f.write_str("it takes parameters of any name")
            }
            Self::FreeFormMap(path) => write!(f, "`{path}` is a free-form map"),
            Self::AnyValue(path) => write!(f, "`{path}` takes any JSON value"),
            Self::Recursion(path) => write!(f, "`{path}` has a recursive type"),
            Self::NullIsNotAbsent(path) => write!(
                f,
                "`{path}` may be null or left out, and strict mode cannot tell the two apart"
            ),
            Self::OpenRootUnion => f.write_str(
                "its root is a union of open objects, so each would be sent the others' parameters as null",
            ),
            Self::SchemaLimit { what, found, limit } => {
                write!(f, "its schema has {found} {what}, and the limit is {limit}")
            }
            Self::RequestLimit { what, found, limit } => {
                write!(
                    f,
                    "the request would have {found} {what}, and the limit is {limit}"
                )
            }
        }
    }
}

fn strict(portable: &Value, rules: &Rules) -> Result<(Value, Size), Obstacle> {
    let (schema, obstacle) = write(&lower(portable), rules);
    let mut size = Size::default();
    size.add(&schema, 0);
    obstacle.map_or(Ok((schema, size)), Err)
}

/// A null stands for an absent property only where the validator would refuse it, and an open
/// branch refuses nothing that it does not list.
fn has_open_root_union(original: &Value, portable: &Value) -> bool {
    let mut shown = portable["properties"].as_object().into_iter().flatten();
    ["oneOf", "anyOf", "if"]
        .iter()
        .any(|keyword| original.get(keyword).is_some())
        && portable["additionalProperties"] != false
        && shown.any(|(name, _)| original["properties"].get(name).is_none())
}

pub(in crate::provider) fn openai_strict(
    original: &Value,
    portable: &Value,
) -> Result<Value, Obstacle> {
    if has_open_root_union(original, portable) {
        return Err(Obstacle::OpenRootUnion);
    }
    let (schema, size) = strict(portable, &OPENAI_STRICT)?;
    let limits = [
        ("properties", size.properties, 5000),
        ("levels of nesting", size.depth, 10),
        ("enum values", size.enum_values, 1000),
        (
            "characters in names and enum values",
            size.characters,
            120_000,
        ),
        (
            "characters in one enum of over 250 values",
            size.long_enum_characters,
            15_000,
        ),
    ];
    match limits.into_iter().find(|(_, found, limit)| found > limit) {
        Some((what, found, limit)) => Err(Obstacle::SchemaLimit { what, found, limit }),
        None => Ok(schema),
    }
}

/// What the strict tools of one Anthropic request have used of its limits.
#[derive(Default)]
pub(in crate::provider) struct AnthropicAllowance {
    tools: usize,
    optional: usize,
    unions: usize,
}

impl AnthropicAllowance {
    /// The strict form of a schema, if there is one and the request has room for it.
    pub(in crate::provider) fn admit(&mut self, portable: &Value) -> Result<Value, Obstacle> {
        let (schema, size) = strict(portable, &ANTHROPIC_STRICT)?;
        let after = Self {
            tools: self.tools + 1,
            optional: self.optional + size.optional,
            unions: self.unions + size.unions,
        };
        let limits = [
            ("strict tools", after.tools, 20),
            ("optional parameters in strict tools", after.optional, 24),
            ("unions in strict tools", after.unions, 16),
        ];
        if let Some((what, found, limit)) =
            limits.into_iter().find(|(_, found, limit)| found > limit)
        {
            return Err(Obstacle::RequestLimit { what, found, limit });
        }
        *self = after;
        Ok(schema)
    }
}

#[derive(Default)]
struct Size {
    properties: usize,
    optional: usize,
    unions: usize,
    depth: usize,
    enum_values: usize,
    characters: usize,
    long_enum_characters: usize,
}

impl Size {
    fn add(&mut self, schema: &Value, outer_depth: usize) {
        let names = |keyword: &str| {
            schema[keyword]
                .as_object()
                .into_iter()
                .flat_map(|named| named.keys())
        };
        let list = |keyword: &str| schema[keyword].as_array().map_or(&[][..], Vec::as_slice);
        let nests = schema["type"] == "object" || schema["type"] == "array";
        let depth = outer_depth + usize::from(nests);
        let properties = names("properties").count();
        let enum_characters: usize = (list("enum").iter())
            .map(|value| {
                value
                    .as_str()
                    .map_or_else(|| value.to_string().len(), |s| s.chars().count())
            })
            .sum();

        self.depth = self.depth.max(depth);
        self.properties += properties;
        self.optional += properties.saturating_sub(list("required").len());
        self.unions += usize::from(!list("anyOf").is_empty());
        self.enum_values += list("enum").len();
        self.characters += enum_characters;
        self.characters += (names("properties").chain(names("$defs")))
            .map(|name| name.chars().count())
            .sum::<usize>();
        if list("enum").len() > 250 {
            self.long_enum_characters = self.long_enum_characters.max(enum_characters);
        }
        for (keyword, child) in walk::children(schema) {
            self.add(child, if keyword == "$defs" { 0 } else { depth });
        }
    }
}
