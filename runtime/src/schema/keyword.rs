//! The keywords of draft 2020-12, and the walk over the subschemas that they hold.

use serde_json::Value;

use super::{Keywords, marker};

/// What a keyword's value looks like.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Schema,
    Schemas,
    NamedSchemas,
    Reference,
    Types,
    Pattern,
    Count,
    Number,
    Flag,
    Text,
    List,
    Names,
    NamedNames,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Constrains the values of one type. `number` includes `integer`.
    Of(&'static str),
    /// Constrains values of every type.
    OfAll,
    /// Applies other schemas to the same value.
    Logic,
    /// Tells a model something.
    Annotation,
    /// Is for programs, and is not sent to a model. So is every unknown keyword.
    Remark,
}

pub(super) fn lookup(keyword: &str) -> (Form, Role) {
    use {Form::*, Role::*};
    match keyword {
        "type" => (Types, OfAll),
        "enum" => (List, OfAll),
        "const" => (Any, OfAll),

        "minimum" | "maximum" | "multipleOf" => (Number, Of("number")),
        "exclusiveMinimum" | "exclusiveMaximum" => (Number, Of("number")),

        "minLength" | "maxLength" => (Count, Of("string")),
        "pattern" => (Pattern, Of("string")),
        "format" | "contentEncoding" | "contentMediaType" => (Text, Of("string")),
        marker::FORMAT | marker::EXAMPLE => (Text, Of("string")),

        "prefixItems" => (Schemas, Of("array")),
        "items" | "unevaluatedItems" | "contains" => (Schema, Of("array")),
        "minItems" | "maxItems" | "minContains" | "maxContains" => (Count, Of("array")),
        "uniqueItems" => (Flag, Of("array")),

        "properties" | "patternProperties" => (NamedSchemas, Of("object")),
        "additionalProperties" | "unevaluatedProperties" => (Schema, Of("object")),
        "propertyNames" => (Schema, Of("object")),
        "minProperties" | "maxProperties" => (Count, Of("object")),
        "required" => (Names, Of("object")),
        "dependentRequired" => (NamedNames, Of("object")),

        "$ref" => (Reference, Logic),
        "allOf" | "anyOf" | "oneOf" => (Schemas, Logic),
        "not" | "if" | "then" | "else" => (Schema, Logic),
        "dependentSchemas" => (NamedSchemas, Logic),

        "title" | "description" => (Text, Annotation),
        "default" => (Any, Annotation),
        "examples" => (List, Annotation),
        "deprecated" => (Flag, Annotation),

        "$defs" => (NamedSchemas, Remark),
        "$comment" | "$anchor" => (Text, Remark),
        "readOnly" | "writeOnly" => (Flag, Remark),
        _ => (Any, Remark),
    }
}

pub(super) fn role(keyword: &str) -> Role {
    lookup(keyword).1
}

/// Whether `keyword` has no effect on which values are valid.
pub(super) fn is_annotation(keyword: &str) -> bool {
    matches!(role(keyword), Role::Annotation | Role::Remark)
}

/// Whether `keyword` can say anything about values of the type `name`.
pub(super) fn applies_to(keyword: &str, name: &str) -> bool {
    match role(keyword) {
        Role::Of(subject) => includes(subject, name),
        _ => true,
    }
}

/// Whether every value of the type `inner` also has the type `outer`.
pub(super) fn includes(outer: &str, inner: &str) -> bool {
    outer == inner || (outer, inner) == ("number", "integer")
}

/// The narrowest type of a value.
pub(super) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() != 0.0) => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The subschemas in one keyword's value, borrowed as the value is.
macro_rules! held_by {
    ($keyword:expr, $value:expr, $values:ident) => {
        match (lookup($keyword).0, $value) {
            (Form::Schema, schema) => vec![schema],
            (Form::Schemas, Value::Array(schemas)) => schemas.into_iter().collect(),
            (Form::NamedSchemas, Value::Object(schemas)) => schemas.$values().collect(),
            _ => Vec::new(),
        }
    };
}

/// Each direct subschema, with the keyword that holds it.
pub(super) fn subschemas(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let keywords = schema.as_object().into_iter().flatten();
    keywords.flat_map(|(keyword, value)| {
        std::iter::repeat(keyword.as_str()).zip(held_by!(keyword, value, values))
    })
}

pub(super) fn subschemas_mut(schema: &mut Keywords) -> impl Iterator<Item = (&str, &mut Value)> {
    schema.iter_mut().flat_map(|(keyword, value)| {
        std::iter::repeat(keyword.as_str()).zip(held_by!(keyword, value, values_mut))
    })
}
