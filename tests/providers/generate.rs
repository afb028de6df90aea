//! Random values for a schema. They mostly fit it; callers filter out the rest.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use serde_json::{Value, json};

/// Depth beyond which only what is required is generated.
const MAX_DEPTH: usize = 6;

/// Text full of what envelopes and repairs could mangle.
pub(crate) fn text() -> impl Strategy<Value = String> {
    let pieces = &[
        "a",
        "7",
        " ",
        "\n",
        "\r\n",
        "\"",
        "\\",
        "é",
        "😀",
        "&lt;",
        "</parameter>",
        "true",
        ",",
        "{}",
    ][..];
    vec(select(pieces), 0..5).prop_map(|pieces| pieces.concat())
}

pub(crate) fn value(schema: &Value, root: &Value, depth: usize) -> BoxedStrategy<Value> {
    let again = |schema: &Value| value(schema, root, depth);
    if let Some(resolved) = without_references(schema, root) {
        return again(&resolved);
    }
    for keyword in ["oneOf", "anyOf"] {
        if let Some(branches) = schema[keyword].as_array() {
            let mut rest = schema.clone();
            rest.as_object_mut().unwrap().remove(keyword);
            return Union::new(branches.iter().map(|branch| again(&merged(branch, &rest)))).boxed();
        }
    }
    if let Some(constant) = schema.get("const") {
        return Just(constant.clone()).boxed();
    }
    if let Some(values) = schema["enum"].as_array() {
        return select(values.clone()).boxed();
    }
    let low = schema["minimum"].as_i64().unwrap_or(-1000);
    let high = schema["maximum"].as_i64().unwrap_or(low + 250);
    match &schema["type"] {
        Value::Array(names) => Union::new(
            names
                .iter()
                .map(|name| again(&merged(&json!({"type": name}), schema))),
        )
        .boxed(),
        Value::String(name) => match name.as_str() {
            "null" => Just(Value::Null).boxed(),
            "boolean" => any::<bool>().prop_map(Value::from).boxed(),
            "integer" => (low..=high).prop_map(Value::from).boxed(),
            "number" => (low.max(0) as f64..high.max(9) as f64)
                .prop_map(Value::from)
                .boxed(),
            "string" => match schema["pattern"].as_str() {
                Some(pattern) => proptest::string::string_regex(pattern.trim_matches(['^', '$']))
                    .unwrap()
                    .prop_map(Value::from)
                    .boxed(),
                None => text().prop_map(Value::from).boxed(),
            },
            "array" => array(schema, root, depth + 1),
            _ => object(schema, root, depth + 1),
        },
        _ => select(vec![
            json!("x"),
            json!([1.5, null, [true]]),
            json!({"k": {"n": null}}),
            json!(3),
        ])
        .boxed(),
    }
}

fn without_references(schema: &Value, root: &Value) -> Option<Value> {
    let mut rest = schema.clone();
    let fields = rest.as_object_mut()?;
    let parts = match fields.remove("$ref") {
        Some(to) => vec![
            root.pointer(&to.as_str()?[1..].replace("%20", " "))?
                .clone(),
        ],
        None => fields.remove("allOf")?.as_array()?.clone(),
    };
    Some(parts.iter().fold(rest, |all, part| merged(&all, part)))
}

/// Both schemas' keywords, the first winning where they are not lists of properties.
fn merged(first: &Value, second: &Value) -> Value {
    let mut all = first.as_object().cloned().unwrap_or_default();
    for (keyword, value) in second.as_object().into_iter().flatten() {
        match (
            keyword.as_str(),
            all.entry(keyword).or_insert(value.clone()),
        ) {
            ("properties", known) => *known = merged(known, value),
            ("required", Value::Array(known)) => known.extend(value.as_array().unwrap().clone()),
            _ => {}
        }
    }
    all.into()
}

fn array(schema: &Value, root: &Value, depth: usize) -> BoxedStrategy<Value> {
    if let Some(tuple) = schema["prefixItems"]
        .as_array()
        .or(schema["items"].as_array())
    {
        return Vec::from_iter(tuple.iter().map(|item| value(item, root, depth)))
            .prop_map(Value::from)
            .boxed();
    }
    let least = schema["minItems"].as_u64().unwrap_or(0) as usize;
    if depth >= MAX_DEPTH && least == 0 {
        return Just(json!([])).boxed();
    }
    vec(value(&schema["items"], root, depth), least..=least.max(2))
        .prop_map(Value::from)
        .boxed()
}

fn object(schema: &Value, root: &Value, depth: usize) -> BoxedStrategy<Value> {
    let is_required = |name: &str| {
        schema["required"]
            .as_array()
            .is_some_and(|all| all.contains(&name.into()))
    };
    let others = schema
        .get("additionalProperties")
        .map(|others| ("other key", others));
    let listed = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, schema)| (name.as_str(), schema));
    let fields: Vec<_> = listed
        .chain(others)
        .filter(|(name, schema)| **schema != false && (depth < MAX_DEPTH || is_required(name)))
        .map(|(name, schema)| {
            let field = (Just(name.to_owned()), value(schema, root, depth));
            if is_required(name) {
                field.prop_map(Some).boxed()
            } else {
                proptest::option::of(field).boxed()
            }
        })
        .collect();
    fields
        .prop_map(|fields| Value::Object(fields.into_iter().flatten().collect()))
        .boxed()
}
