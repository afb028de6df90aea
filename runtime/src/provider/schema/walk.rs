//! Where JSON Schema keeps subschemas, and which type each keyword speaks of.

use serde_json::{Map, Value};

pub(super) type Object = Map<String, Value>;

/// How a keyword's value holds subschemas.
enum Holds {
    /// One schema, or a list of them.
    Directly,
    ByName,
}

fn holds(keyword: &str) -> Option<Holds> {
    match keyword {
        "items"
        | "prefixItems"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => Some(Holds::Directly),
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
            Some(Holds::ByName)
        }
        _ => None,
    }
}

/// Calls `visit` with each direct subschema and the keyword that holds it.
pub(super) fn for_each_child_mut(schema: &mut Object, mut visit: impl FnMut(&str, &mut Value)) {
    for (keyword, value) in schema {
        match (holds(keyword), value) {
            (Some(Holds::Directly), Value::Array(list)) => {
                list.iter_mut().for_each(|child| visit(keyword, child));
            }
            (Some(Holds::Directly), child) => visit(keyword, child),
            (Some(Holds::ByName), Value::Object(named)) => {
                named.values_mut().for_each(|child| visit(keyword, child));
            }
            _ => {}
        }
    }
}

/// Each direct subschema, with the keyword that holds it.
pub(super) fn children(schema: &Value) -> Vec<(&str, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let held = |child| (keyword.as_str(), child);
        match (holds(keyword), value) {
            (Some(Holds::Directly), Value::Array(list)) => found.extend(list.iter().map(held)),
            (Some(Holds::Directly), child) => found.push(held(child)),
            (Some(Holds::ByName), Value::Object(named)) => found.extend(named.values().map(held)),
            _ => {}
        }
    }
    found
}

/// The one type that a keyword constrains, if there is just one. `number` includes `integer`.
pub(super) fn subject(keyword: &str) -> Option<&'static str> {
    match keyword {
        "minLength" | "maxLength" | "pattern" | "format" | "contentEncoding"
        | "contentMediaType" => Some("string"),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            Some("number")
        }
        "items" | "prefixItems" | "unevaluatedItems" | "minItems" | "maxItems" | "uniqueItems"
        | "contains" | "minContains" | "maxContains" => Some("array"),
        "properties"
        | "required"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "patternProperties"
        | "propertyNames"
        | "minProperties"
        | "maxProperties"
        | "dependentRequired"
        | "dependentSchemas" => Some("object"),
        _ => None,
    }
}

/// Whether `keyword` says anything about values of the type `name`.
pub(super) fn applies_to(keyword: &str, name: &str) -> bool {
    subject(keyword).is_none_or(|subject| includes(subject, name))
}

/// Whether every value of the type `inner` also has the type `outer`.
pub(super) fn includes(outer: &str, inner: &str) -> bool {
    outer == inner || (outer, inner) == ("number", "integer")
}

pub(super) fn is_annotation(keyword: &str) -> bool {
    matches!(
        keyword,
        "title" | "description" | "default" | "examples" | "deprecated"
    )
}

/// Whether a keyword belongs to draft 2020-12 and tells a model something.
pub(super) fn is_exported(keyword: &str) -> bool {
    subject(keyword).is_some()
        || is_annotation(keyword)
        || matches!(
            keyword,
            "type"
                | "enum"
                | "const"
                | "$ref"
                | "allOf"
                | "anyOf"
                | "oneOf"
                | "not"
                | "if"
                | "then"
                | "else"
        )
}

/// The narrowest JSON Schema type of a value.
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

/// The definition that a portable schema's `$ref` names.
pub(super) fn referenced(reference: &Value) -> Option<&str> {
    reference.as_str()?.strip_prefix("#/$defs/")
}
