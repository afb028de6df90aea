//! How to describe a dialect that takes a subset of JSON Schema.

use serde_json::Value;

use super::Size;

pub(crate) struct Rules {
    /// Whether a keyword is sent as it is. All others move into the description.
    pub(crate) carries: fn(&str, &Value) -> bool,
    pub(crate) objects: Objects,
    pub(crate) recursion: Recursion,
    pub(crate) any_value: AnyValue,
    pub(crate) has_tuples: bool,
    /// Type names are in upper case, `nullable` stands for null, and `anyOf` has no siblings.
    pub(crate) is_openapi: bool,
    /// On one strict schema.
    pub(crate) schema_limits: &'static [Limit],
    /// On all the strict schemas of a request together.
    pub(crate) request_limits: &'static [Limit],
}

/// What is counted, its count, and the most that there may be.
pub(crate) type Limit = (&'static str, fn(&Size) -> usize, usize);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Objects {
    /// `additionalProperties` is sent as the schema has it.
    AsStated,
    /// As `AsStated`, but an object is closed unless it says otherwise.
    ClosedByDefault,
    /// There is no `additionalProperties`.
    Open,
    Closed,
    /// Every property is required too, and null stands for one that is left out.
    ClosedAndRequired,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Recursion {
    References,
    /// As `References`, but a cycle must not pass through a required property.
    OptionalReferences,
    /// Written out a few levels deep.
    Unrolled,
    Refused,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AnyValue {
    Untyped,
    EveryType,
    Refused,
}
