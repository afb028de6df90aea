//! The spellings of older drafts, of OpenAPI and of careless servers, in draft 2020-12.

use serde_json::{Value, json};

use super::keyword::{self, Form};
use super::merge::merge_keyword;
use super::{Keywords, take_annotations};

pub(super) const CURRENT_DRAFT: &str = "https://json-schema.org/draft/2020-12/schema";

/// Whether a `$schema` names a draft in which the keywords beside a `$ref` are ignored.
pub(super) fn is_before_2019(dialect: &Value) -> Result<bool, String> {
    let uri = dialect.as_str().unwrap_or_default();
    let draft = uri.split_once("://json-schema.org/").unwrap_or_default().1;
    match draft
        .trim_end_matches(['#', '/'])
        .trim_end_matches("schema")
    {
        "draft/2020-12/" | "draft/2019-09/" => Ok(false),
        "" if dialect.is_null() || !draft.is_empty() => Ok(false),
        "draft-07/" | "draft-06/" | "draft-04/" | "draft-03/" => Ok(true),
        _ => Err(format!(
            "the dialect {dialect} is not supported; use draft 2020-12 or draft-07"
        )),
    }
}

/// Rewrites the keywords of one schema, and not those of its subschemas.
pub(super) fn upgrade(schema: &mut Keywords, is_root: bool) {
    schema.retain(|name, value| match name.as_str() {
        // References are resolved against the document as it came, so these have done their job.
        "$defs" | "definitions" | "$id" | "id" | "$dynamicAnchor" | "$recursiveAnchor" => false,
        "$vocabulary" | "contentSchema" => false,
        "$schema" => is_root && value == CURRENT_DRAFT,
        "required" if flag(value).is_some() => is_root && value.is_boolean(),
        "additionalItems" => !value.is_null(),
        _ => read_loosely(name, value),
    });
    if schema.get("items").is_some_and(Value::is_array) {
        schema.shift_remove("prefixItems");
        rename(schema, "items", "prefixItems");
        rename(schema, "additionalItems", "items");
        schema.retain(|name, value| name != "prefixItems" || *value != json!([]));
    }
    schema.shift_remove("additionalItems");
    rename(schema, "divisibleBy", "multipleOf");
    for (flag, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if let Some(&Value::Bool(is_exclusive)) = schema.get(flag) {
            schema.shift_remove(flag);
            if is_exclusive {
                rename(schema, bound, flag);
            }
        }
    }
    if let Some(Value::Object(dependencies)) = schema.shift_remove("dependencies") {
        for (key, needs) in dependencies {
            let (name, needs) = match needs {
                Value::String(_) => ("dependentRequired", json!([needs])),
                Value::Array(_) => ("dependentRequired", needs),
                _ => ("dependentSchemas", needs),
            };
            match schema.entry(name).or_insert_with(|| json!({})) {
                Value::Object(known) if !known.contains_key(&key) => drop(known.insert(key, needs)),
                _ => merge_keyword(schema, name, &json!({key: needs})),
            }
        }
    }
    match schema.shift_remove("extends") {
        Some(Value::Array(bases)) if !bases.is_empty() => {
            merge_keyword(schema, "allOf", &bases.into());
        }
        Some(base @ Value::Object(_)) => merge_keyword(schema, "allOf", &json!([base])),
        _ => {}
    }
    lift_required_flags(schema);
}

/// Draft 3 says `required: true` on the property itself.
fn lift_required_flags(schema: &mut Keywords) {
    let properties = schema.get("properties").and_then(Value::as_object);
    let names: Vec<_> = properties
        .into_iter()
        .flatten()
        .filter(|(_, property)| flag(&property["required"]) == Some(true))
        .map(|(name, _)| name.clone())
        .collect();
    if !names.is_empty() {
        merge_keyword(schema, "required", &names.into());
    }
}

/// OpenAPI's `nullable: true` adds null to whatever the rest of the schema allows.
pub(super) fn spell_out_nullable(schema: &mut Keywords) {
    if schema.shift_remove("nullable").as_ref().and_then(flag) == Some(true) {
        let annotations = take_annotations(schema);
        let rules = std::mem::replace(schema, annotations);
        if !rules.is_empty() {
            schema.insert("anyOf".into(), json!([rules, {"type": "null"}]));
        }
    }
}

/// A boolean, quoted or not.
fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.parse().ok())
}

fn rename(schema: &mut Keywords, old: &str, new: &str) {
    if let Some(value) = schema.shift_remove(old) {
        merge_keyword(schema, new, &value);
    }
}

/// Corrects a value that can have only one meaning. False if it says nothing.
fn read_loosely(name: &str, value: &mut Value) -> bool {
    let form = keyword::lookup(name).0;
    if matches!(form, Form::Count | Form::Number | Form::Flag | Form::Schema)
        && let Some(Ok(unquoted @ (Value::Number(_) | Value::Bool(_)))) =
            value.as_str().map(str::parse)
    {
        *value = unquoted;
    }
    match (form, &mut *value) {
        (Form::Any, _) => {}
        // Go writes null for an empty list or map, and PHP `[]` for an empty map.
        (_, Value::Null) => return false,
        (Form::Schemas | Form::Types, Value::Array(list)) if list.is_empty() => return false,
        (Form::NamedSchemas, Value::Array(list)) if list.is_empty() => *value = json!({}),
        (Form::Names, Value::String(_)) => *value = json!([value.take()]),
        (Form::Types, Value::Array(names)) => names.iter_mut().for_each(standardise_type),
        (Form::Types, _) => standardise_type(value),
        _ => {}
    }
    form != Form::Types || (value != "any" && !super::items(value).contains(&json!("any")))
}

fn standardise_type(name: &mut Value) {
    let written = name.as_str().map_or(name.to_string(), str::to_lowercase);
    *name = match written.as_str() {
        "str" => "string",
        "int" | "long" => "integer",
        "float" | "double" => "number",
        "bool" => "boolean",
        "list" => "array",
        "dict" => "object",
        other => other,
    }
    .into();
}
