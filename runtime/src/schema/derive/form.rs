//! From a Rust type to the flat form that a person can be asked to fill in, as MCP defines it.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::generator;
use crate::schema::{Keywords, entries, items};

/// The one field of the form of a type that is not a struct.
pub(crate) const LONE_FIELD: &str = "value";

const FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

/// It shows only the keywords that a form may have. The answer is held to all of them.
pub(crate) struct Form {
    pub(crate) schema: Value,
    pub(crate) is_struct: bool,
}

impl Form {
    pub(crate) fn derive(
        derive: fn(&mut SchemaGenerator) -> schemars::Schema,
    ) -> Result<Self, String> {
        let mut whole = derive(&mut generator(SchemaSettings::draft2020_12())).to_value();
        let is_struct = whole["type"] == "object";
        if !is_struct {
            let is_optional = alternatives(&whole).len() < all_alternatives(&whole).len();
            let required = (!is_optional).then_some(LONE_FIELD);
            whole = json!({"properties": {LONE_FIELD: whole}, "required": required.as_slice()});
        }
        let has_variants = whole.get("oneOf").or(whole.get("anyOf")).is_some();
        if has_variants || entries(&whole["properties"]).next().is_none() {
            return Err("it has no fixed set of fields".to_owned());
        }
        let mut properties = Keywords::new();
        for (name, schema) in entries(&whole["properties"]) {
            let unsupported = || {
                format!("`{name}` is not text, a number, a boolean, a choice or a list of choices")
            };
            properties.insert(name.clone(), field(schema).ok_or_else(unsupported)?);
        }
        let required = items(&whole["required"]);
        Ok(Self {
            schema: json!({"type": "object", "properties": properties, "required": required}),
            is_struct,
        })
    }
}

fn field(schema: &Value) -> Option<Value> {
    let (mut field, own) = match (choices(schema, "oneOf"), &alternatives(schema)[..]) {
        (Some(choices), _) => (choices, schema),
        // A decimal may be a string or a number, and only the string is exact.
        (None, [(name, own)] | [(name @ "string", own), ("number", _)]) => {
            (typed(name, own)?, *own)
        }
        (None, _) => return None,
    };
    for keyword in ["title", "description", "default"] {
        let value = schema.get(keyword).or(own.get(keyword));
        if let Some(value) = value.filter(|value| !value.is_null()) {
            field[keyword] = value.clone();
        }
    }
    Some(field)
}

fn typed(name: &str, schema: &Value) -> Option<Value> {
    let mut field = json!({"type": name});
    let bounds: &[_] = match name {
        "string" => &["minLength", "maxLength"],
        "integer" | "number" => &["minimum", "maximum"],
        "boolean" => &[],
        "array" => {
            field["items"] = choices(&schema["items"], "anyOf")?;
            &["minItems", "maxItems"]
        }
        _ => return None,
    };
    for &keyword in bounds {
        // Clients read an integer's bounds as 64 signed bits.
        if schema[keyword].is_i64() || (name == "number" && schema[keyword].is_number()) {
            field[keyword] = schema[keyword].clone();
        }
    }
    if FORMATS.iter().any(|format| schema["format"] == *format) {
        field["format"] = schema["format"].clone();
    }
    Some(field)
}

/// A choice among strings. If any has a title or a doc comment, they are listed under `titled`.
fn choices(schema: &Value, titled: &str) -> Option<Value> {
    let mut choices = Vec::new();
    for (_, branch) in alternatives(schema) {
        let values: Vec<_> = match branch.get("const") {
            Some(only) => vec![only],
            None => branch["enum"].as_array()?.iter().collect(),
        };
        let title = if branch.get("const").is_some() {
            branch.get("title").or(branch.get("description"))
        } else {
            None
        };
        for value in values.into_iter().filter(|value| !value.is_null()) {
            choices.push((value.as_str()?, title));
        }
    }
    if choices.iter().any(|(_, title)| title.is_some()) {
        let entry = |(value, title): (&str, Option<&Value>)| json!({"const": value, "title": title.and_then(Value::as_str).unwrap_or(value)});
        return Some(
            json!({"type": "string", titled: Vec::from_iter(choices.into_iter().map(entry))}),
        );
    }
    let values: Vec<_> = choices.into_iter().map(|(value, _)| value).collect();
    let mut field = json!({"type": "string", "enum": values});
    if let Some(names) = schema.get("enumNames") {
        field["enumNames"] = names.clone();
    }
    (!values.is_empty()).then_some(field)
}

/// What a value may be other than `null`.
fn alternatives(schema: &Value) -> Vec<(&str, &Value)> {
    let mut all = all_alternatives(schema);
    all.retain(|(name, _)| *name != "null");
    all
}

/// Each type that a value may have, with the branch that says so. The name is empty if none is given.
fn all_alternatives(schema: &Value) -> Vec<(&str, &Value)> {
    if let Some(branches) = schema.get("anyOf").or(schema.get("oneOf")) {
        return items(branches).iter().flat_map(all_alternatives).collect();
    }
    let names = match &schema["type"] {
        Value::Array(names) => names,
        name => std::slice::from_ref(name),
    };
    let names = names.iter().map(|name| name.as_str().unwrap_or_default());
    names.map(|name| (name, schema)).collect()
}
