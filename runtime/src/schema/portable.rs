//! Rewrites what schemars derives into the form that clients and providers agree on: no bare
//! `true`, no type arrays, no `oneOf` of constants, no Rust number formats, and closed objects.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::variants::{COMBINERS, Variants};
use super::{Keywords, append_description, listed, shadowing};
use crate::json::Number;

/// Holds the docs of an enum's variants until the description that they join is settled.
const VARIANT_DOCS: &str = "x-toolwright-variants";

/// Marks a union that flattening made, as against an untagged enum.
pub(crate) const MULTIPLIED_OUT: &str = "x-toolwright-multiplied";

const ANNOTATIONS: [&str; 7] = [
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
];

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

pub(super) fn generator(settings: SchemaSettings) -> SchemaGenerator {
    settings
        .with(|settings| settings.inline_subschemas = true)
        .into_generator()
}

/// The schema of what a tool returns. It stays open, and keeps the nulls that are really sent.
pub(crate) fn output_schema(derive: fn(&mut SchemaGenerator) -> schemars::Schema) -> Value {
    let mut generator = generator(SchemaSettings::draft2020_12().for_serialize());
    let mut schema = derive(&mut generator).to_value();
    attach_definitions(&mut schema, generator.take_definitions(false));
    Rewriter {
        definitions: &Value::Null,
        problem: None,
    }
    .rewrite(&mut schema, false);
    finish(&mut schema);
    schema
}

/// The schema to enforce. [`finish`] makes it the one to show.
pub(super) fn input_schema(mut schema: Value, definitions: Keywords) -> Result<Value, String> {
    let document = json!({"$defs": definitions});
    shadowing::check(&mut schema, &document)?;
    shadowing::check(&mut document.clone(), &document)?;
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

fn attach_definitions(schema: &mut Value, definitions: Keywords) {
    if let Some(schema) = schema.as_object_mut().filter(|_| !definitions.is_empty()) {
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
        if let Value::Bool(accepts) = schema {
            *schema = if *accepts {
                json!({})
            } else {
                json!({"not": {}})
            };
        }
        let Some(keywords) = schema.as_object_mut() else {
            return;
        };
        split_type_array(keywords);
        if let Some(only) = keywords.shift_remove("const") {
            keywords.insert("enum".to_owned(), json!([only]));
        }
        let is_object = keywords.get("type").is_some_and(|name| name == "object");
        if is_input && is_object && COMBINERS.iter().any(|k| keywords.contains_key(*k)) {
            self.multiply_out(keywords);
        }
        for_each_subschema(keywords, &mut |keyword, subschema| {
            let closes = keyword.ends_with("Properties") && *subschema == false;
            if !closes {
                self.rewrite(subschema, is_input && !PARTIAL.contains(&keyword));
            }
        });
        for union in ["anyOf", "oneOf"] {
            merge_string_branches(keywords, union);
        }
        if is_input {
            drop_optional_nulls(keywords);
            close(keywords);
        }
    }

    fn multiply_out(&mut self, schema: &mut Keywords) {
        match Variants::of(&schema.clone().into(), self.definitions) {
            Ok(Variants { objects, exclusive }) => {
                let union = if exclusive { "oneOf" } else { "anyOf" };
                schema.retain(|keyword, _| ANNOTATIONS.contains(&keyword.as_str()));
                schema.insert(union.to_owned(), objects.into());
                schema.insert(MULTIPLIED_OUT.to_owned(), true.into());
            }
            Err(problem) => self.problem = Some(problem),
        }
    }
}

pub(super) fn for_each_subschema(schema: &mut Keywords, visit: &mut dyn FnMut(&str, &mut Value)) {
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs",
                Value::Object(named),
            ) => {
                named
                    .values_mut()
                    .for_each(|subschema| visit(keyword, subschema));
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(several)) => {
                several
                    .iter_mut()
                    .for_each(|subschema| visit(keyword, subschema));
            }
            (
                "items"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "unevaluatedItems"
                | "propertyNames"
                | "contains"
                | "not"
                | "if"
                | "then"
                | "else",
                subschema,
            ) => visit(keyword, subschema),
            _ => {}
        }
    }
}

fn split_type_array(schema: &mut Keywords) {
    let Some(Value::Array(types)) = schema.get("type").cloned() else {
        return;
    };
    let (annotations, mut rules): (Keywords, Keywords) = (std::mem::take(schema).into_iter())
        .partition(|(keyword, _)| ANNOTATIONS.contains(&keyword.as_str()));
    if let Some(Value::Array(values)) = rules.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    let branch = |name: Value| {
        let mut branch = if name == "null" {
            Keywords::new()
        } else {
            rules.clone()
        };
        branch.insert("type".to_owned(), name);
        Value::from(branch)
    };
    schema.insert("anyOf".to_owned(), types.into_iter().map(branch).collect());
    schema.extend(annotations);
}

/// Gathers an enum's unit variants into one `enum`, and unwraps a union that has one branch.
fn merge_string_branches(schema: &mut Keywords, union: &str) {
    let Some(Value::Array(branches)) = schema.get_mut(union) else {
        return;
    };
    let is_names = |branch: &Value| {
        let is_plain = |keyword: &String| {
            ["type", "enum", VARIANT_DOCS]
                .iter()
                .chain(&ANNOTATIONS)
                .any(|plain| plain == keyword)
        };
        branch["type"] == "string"
            && branch["enum"].is_array()
            && branch
                .as_object()
                .is_some_and(|branch| branch.keys().all(is_plain))
    };
    if let Some(position) = branches.iter().position(is_names) {
        let (mut names, mut docs) = (Vec::new(), Vec::new());
        for branch in branches.extract_if(.., |branch| is_names(branch)) {
            let own = branch["enum"].as_array().map_or(&[][..], Vec::as_slice);
            if let ([name], Some(doc)) = (own, branch["description"].as_str()) {
                docs.push(format!(
                    "{name}: {}",
                    doc.split_whitespace().collect::<Vec<_>>().join(" ")
                ));
            }
            docs.extend(branch[VARIANT_DOCS].as_str().map(str::to_owned));
            names.extend_from_slice(own);
        }
        let mut merged = json!({"type": "string", "enum": names});
        if !docs.is_empty() {
            merged[VARIANT_DOCS] = docs.join("\n").into();
        }
        branches.insert(position, merged);
    }
    unwrap_lone_branch(schema, union);
}

fn unwrap_lone_branch(schema: &mut Keywords, union: &str) {
    let [Value::Object(branch)] = listed(schema, union) else {
        return;
    };
    let mut merged = branch.clone();
    for (keyword, value) in schema
        .iter()
        .filter(|(keyword, _)| *keyword != union && *keyword != MULTIPLIED_OUT)
    {
        let replaced = merged.insert(keyword.clone(), value.clone());
        if replaced.is_some_and(|own| own != *value) && !ANNOTATIONS.contains(&keyword.as_str()) {
            return;
        }
    }
    *schema = merged;
}

/// An optional property is shown as its plain type. The call path reads `null` as absent.
fn drop_optional_nulls(schema: &mut Keywords) {
    let required = listed(schema, "required").to_vec();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };
    for (name, property) in properties {
        let is_optional = !required.iter().any(|required| required == name);
        let Some(property) = property.as_object_mut().filter(|_| is_optional) else {
            continue;
        };
        if property.get("default").is_some_and(Value::is_null) {
            property.shift_remove("default");
        }
        if let Some(Value::Array(branches)) = property.get_mut("anyOf")
            && branches.len() > 1
        {
            branches.retain(|branch| branch["type"] != "null");
            unwrap_lone_branch(property, "anyOf");
        }
    }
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
pub(super) fn finish(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    let format = keywords.get("format").and_then(Value::as_str);
    if format.and_then(rust_number_range).is_some() {
        keywords.shift_remove("format");
    }
    keywords.shift_remove(MULTIPLIED_OUT);
    if let Some(Value::String(docs)) = keywords.shift_remove(VARIANT_DOCS) {
        append_description(keywords, &docs);
    }
    for_each_subschema(keywords, &mut |_, subschema| finish(subschema));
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
