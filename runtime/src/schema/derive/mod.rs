//! From Rust types to schemas. What schemars derives is made portable, and its objects closed.

mod arg;
mod form;
mod map_keys;
mod parameter;
mod parameters;
mod shadowing;
mod variants;

pub use arg::Arg;
pub(crate) use form::{Form, LONE_FIELD};
pub(crate) use map_keys::name_map_keys;
pub use parameter::Parameter;
pub(crate) use parameter::{PATCH_NAME, patch_schema};
pub(crate) use parameters::FlattenedKeys;
pub use parameters::Parameters;

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::keyword::{self, Role};
use super::portable::{self, unwrap_lone_branch};
use super::root::plain_root;
use super::{Keywords, append_description, listed, marker, write_bounds};
use crate::json::Number;
use variants::{COMBINERS, Variants};

/// How schemars' pattern for a `semver::Version` begins.
const VERSION_PATTERN: &str = r"^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-";

const PATCH_NOTE: &str = "Leave it out to keep the current value. Send null to clear it.";

/// Keywords whose subschemas describe only a part of a value, and so cannot be closed.
const PARTIAL: [&str; 7] = [
    "allOf",
    "not",
    "if",
    "then",
    "else",
    "dependentSchemas",
    "contains",
];

fn generator(settings: SchemaSettings) -> SchemaGenerator {
    settings
        .with(|settings| settings.inline_subschemas = true)
        .into_generator()
}

/// The schema of what a tool returns. It stays open, and keeps the nulls that are really sent.
pub(crate) fn output_schema(
    derive: fn(&mut SchemaGenerator) -> schemars::Schema,
    has_ranges: bool,
) -> Value {
    let mut generator = generator(SchemaSettings::draft2020_12().for_serialize());
    let mut schema = derive(&mut generator).to_value();
    attach_definitions(&mut schema, generator.take_definitions(false));
    Rewriter {
        definitions: &Value::Null,
        problem: None,
    }
    .rewrite(&mut schema, false);
    if has_ranges {
        write_bounds(&mut schema, true);
    }
    finish(&mut schema);
    schema
}

/// The schema to enforce. [`shown`] makes it the one to show.
fn input_schema(mut schema: Value, definitions: Keywords) -> Result<Value, String> {
    let document = json!({"$defs": definitions});
    shadowing::check(&schema, &document)?;
    shadowing::check(&document, &document)?;
    let mut rewriter = Rewriter {
        definitions: &document,
        problem: None,
    };
    rewriter.rewrite(&mut schema, true);
    let mut definitions = definitions;
    definitions
        .values_mut()
        .for_each(|definition| rewriter.rewrite(definition, true));
    attach_definitions(&mut schema, definitions);
    rewriter.problem.map_or(Ok(schema), Err)
}

/// The input schema that a tool shows, given the normalised one that it enforces.
pub(crate) fn shown(enforced: &Value) -> Value {
    let mut schema = enforced.clone();
    finish(&mut schema);
    plain_root(&schema).schema
}

fn attach_definitions(schema: &mut Value, definitions: Keywords) {
    if let Some(schema) = schema.as_object_mut()
        && !definitions.is_empty()
    {
        schema.insert("$defs".to_owned(), definitions.into());
    }
}

struct Rewriter<'r> {
    definitions: &'r Value,
    problem: Option<String>,
}

impl Rewriter<'_> {
    /// `is_input`: the schema describes a whole value that a model writes.
    fn rewrite(&mut self, schema: &mut Value, is_input: bool) {
        let keywords = portable::spell_out_boolean(schema);
        mark_known_types(keywords);
        portable::split_type_array(keywords);
        if let Some(only) = keywords.shift_remove("const") {
            keywords.insert("enum".to_owned(), json!([only]));
        }
        let is_object = keywords.get("type").is_some_and(|name| name == "object");
        if is_input && is_object && COMBINERS.iter().any(|k| keywords.contains_key(*k)) {
            self.multiply_out(keywords);
        }
        for (name, subschema) in keyword::subschemas_mut(keywords) {
            if !portable::closes_object(name, subschema) {
                self.rewrite(subschema, is_input && !PARTIAL.contains(&name));
            }
        }
        portable::join_constants(keywords);
        unwrap_lone_branch(keywords, "anyOf");
        unwrap_lone_branch(keywords, "oneOf");
        if is_input {
            self.refuse_required_patch(keywords);
            drop_optional_nulls(keywords);
            close(keywords);
        }
    }

    fn refuse_required_patch(&mut self, schema: &Keywords) {
        let properties = schema.get("properties").unwrap_or(&Value::Null);
        let mut required = listed(schema, "required").iter().filter_map(Value::as_str);
        if let Some(name) = required.find(|name| properties[name][marker::PATCH] == true) {
            self.problem = Some(format!(
                "the field `{name}` is a `Patch`, and needs `#[serde(default)]` so that it can be left out"
            ));
        }
    }

    fn multiply_out(&mut self, schema: &mut Keywords) {
        match Variants::of(&schema.clone().into(), self.definitions) {
            Ok(Variants { objects, exclusive }) => {
                let union = if exclusive { "oneOf" } else { "anyOf" };
                schema.retain(|keyword, _| keyword::role(keyword) == Role::Annotation);
                if objects.len() > 1 {
                    schema.insert(marker::MULTIPLIED_OUT.to_owned(), true.into());
                }
                schema.insert(union.to_owned(), objects.into());
            }
            Err(problem) => self.problem = Some(problem),
        }
    }
}

/// schemars gives a decimal two types, and a version a pattern that tells a model little.
fn mark_known_types(schema: &mut Keywords) {
    let has_type = |name: &str| listed(schema, "type").iter().any(|listed| listed == name);
    let pattern = schema.get("pattern").and_then(Value::as_str);
    if has_type("string") && has_type("number") {
        schema.insert(marker::DECIMAL.to_owned(), true.into());
        schema.insert(marker::EXAMPLE.to_owned(), "19.99".into());
    } else if pattern.is_some_and(|pattern| pattern.starts_with(VERSION_PATTERN)) {
        schema.insert(marker::EXAMPLE.to_owned(), "1.2.3".into());
    }
}

/// An optional property is shown as its plain type, and the call path reads `null` as absent. It
/// keeps its `null` where that is seen to mean something else.
fn drop_optional_nulls(schema: &mut Keywords) {
    let required = listed(schema, "required").to_vec();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };
    for (name, property) in properties {
        if required.iter().any(|required| required == name) {
            continue;
        }
        let Some(property) = property.as_object_mut() else {
            continue;
        };
        if property.get("default").is_some_and(Value::is_null) {
            property.shift_remove("default");
        }
        if !property.contains_key("default") && !property.contains_key(marker::PATCH) {
            drop_null(property);
        }
    }
}

fn drop_null(schema: &mut Keywords) {
    let mut drop = |keyword: &str, is_null: fn(&Value) -> bool| {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword)
            && choices.len() > 1
        {
            choices.retain(|choice| !is_null(choice));
        }
    };
    drop("type", |name| name == "null");
    drop("enum", Value::is_null);
    drop("anyOf", |branch| branch["type"] == "null");
    unwrap_lone_branch(schema, "anyOf");
}

fn close(schema: &mut Keywords) {
    let may_have_more = [
        "additionalProperties",
        "unevaluatedProperties",
        "$ref",
        "anyOf",
        "oneOf",
    ];
    let is_decided = may_have_more
        .iter()
        .chain(&PARTIAL)
        .any(|keyword| schema.contains_key(*keyword));
    if !is_decided
        && (schema.contains_key("properties") || schema.contains_key("patternProperties"))
    {
        schema.insert("additionalProperties".to_owned(), false.into());
    }
}

/// Takes out what is there for the validator and the rewriter alone.
fn finish(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    let format = keywords.get("format").and_then(Value::as_str);
    if format.and_then(rust_number_range).is_some() {
        keywords.shift_remove("format");
    }
    portable::describe_constants(keywords);
    if keywords.contains_key(marker::PATCH) {
        append_description(keywords, PATCH_NOTE);
    }
    marker::remove_from(keywords);
    portable::give_items(keywords);
    keyword::subschemas_mut(keywords).for_each(|(_, subschema)| finish(subschema));
}

/// The range of the Rust type that schemars calls `format`. JSON integers are read as 64 bits,
/// so the 128-bit types reach no further.
pub(crate) fn rust_number_range(format: &str) -> Option<(Number, Number)> {
    let integers = |min: i64, max: u64| (Number::Integer(min.into()), Number::Integer(max.into()));
    let signed = |bits: u32| integers(i64::MIN >> (64 - bits), u64::MAX >> (65 - bits));
    let unsigned = |bits: u32| integers(0, u64::MAX >> (64 - bits));
    let floats = |max: f64| (Number::Float(-max), Number::Float(max));
    Some(match format {
        "int8" => signed(8),
        "int16" => signed(16),
        "int32" => signed(32),
        "int64" => signed(64),
        "int" => signed(isize::BITS),
        "int128" => integers(i64::MIN, u64::MAX),
        "uint8" => unsigned(8),
        "uint16" => unsigned(16),
        "uint32" => unsigned(32),
        "uint64" | "uint128" => unsigned(64),
        "uint" => unsigned(usize::BITS),
        "float" => floats(f32::MAX.into()),
        "double" => floats(f64::MAX),
        _ => return None,
    })
}
