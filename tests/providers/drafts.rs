//! Generated schemas of every draft, written carefully and carelessly, against the `jsonschema` crate.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};
use toolwright::{Provider, ToolContext};

use crate::awkward::{echo, registry_of};
use crate::rules::assert_rules_hold;
use crate::strategies::{for_all, schema, value};

type Keywords = Map<String, Value>;

const DRAFTS: [(u32, &str); 5] = [
    (4, "http://json-schema.org/draft-04/schema#"),
    (6, "http://json-schema.org/draft-06/schema#"),
    (7, "http://json-schema.org/draft-07/schema#"),
    (2019, "https://json-schema.org/draft/2019-09/schema"),
    (2020, "https://json-schema.org/draft/2020-12/schema"),
];

/// Calls `change` on every schema in `schema`, the innermost first.
fn rewrite(schema: &mut Value, change: &mut dyn FnMut(&mut Value)) {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        let children: Vec<_> = match (keyword.as_str(), value) {
            ("type" | "enum" | "const" | "required" | "dependentRequired" | "uniqueItems", _) => {
                continue;
            }
            (
                "properties" | "patternProperties" | "dependentSchemas" | "dependencies",
                Value::Object(named),
            ) => named
                .values_mut()
                .filter(|child| !child.is_array())
                .collect(),
            (_, Value::Array(list)) => list.iter_mut().collect(),
            (name, child @ (Value::Object(_) | Value::Bool(_)))
                if !name.starts_with("exclusive") =>
            {
                vec![child]
            }
            _ => continue,
        };
        children
            .into_iter()
            .for_each(|child| rewrite(child, change));
    }
    change(schema);
}

fn rename(keywords: &mut Keywords, old: &str, new: &str) {
    if let Some(value) = keywords.remove(old) {
        keywords.insert(new.to_owned(), value);
    }
}

/// Respells one schema for `draft`, and drops what that draft lacks.
fn downgrade(schema: &mut Value, draft: u32) {
    if draft == 4 && schema.is_boolean() {
        *schema = if *schema == true {
            json!({})
        } else {
            json!({"not": {}})
        };
    }
    let Value::Object(keywords) = schema else {
        return;
    };
    if keywords.contains_key("$ref") {
        // From 2019 on this counts, and before it does not.
        *schema = json!({"$ref": "#/definitions/p", "maximum": 0});
        return;
    }
    let lacks = |keyword: &str| match keyword {
        // In 2019 it does not see the items that `contains` matched.
        "unevaluatedItems" => draft < 2020,
        "unevaluatedProperties" | "minContains" | "maxContains" => draft < 2019,
        "if" | "then" | "else" => draft < 7,
        "const" | "contains" | "propertyNames" => draft < 6,
        "dependentRequired" => draft < 6,
        _ => false,
    };
    keywords
        .retain(|keyword, value| !lacks(keyword) && (keyword != "required" || *value != json!([])));
    if draft < 2020 && keywords.contains_key("prefixItems") {
        rename(keywords, "items", "additionalItems");
        rename(keywords, "prefixItems", "items");
    }
    if draft < 2019 {
        rename(keywords, "dependentRequired", "dependencies");
        rename(keywords, "dependentSchemas", "dependencies");
    }
    for (flag, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if draft == 4 && keywords.contains_key(flag) {
            rename(keywords, flag, bound);
            keywords.insert(flag.to_owned(), true.into());
        }
    }
}

/// Says the same in one of the ways that real servers do.
fn write_carelessly(schema: &mut Value, habit: u8) {
    let Value::Object(keywords) = schema else {
        return;
    };
    let required = keywords.get("required").and_then(Value::as_array).cloned();
    match (habit, keywords.get_mut("type")) {
        (0, Some(Value::String(name))) => name.make_ascii_uppercase(),
        (1, Some(Value::Array(names))) if names.len() > 1 && names[0] == "null" => {
            let rest = names[1..].to_vec();
            if keywords.len() == 1 {
                *schema = json!({"type": rest, "nullable": true});
            }
        }
        (2, _) => {
            for keyword in ["required", "enum", "description", "format"] {
                keywords.entry(keyword).or_insert(Value::Null);
            }
            keywords.entry("properties").or_insert(json!([]));
        }
        (3, _) => {
            let bounds = keywords
                .iter_mut()
                .filter(|(name, _)| name.starts_with('m'));
            bounds.for_each(|(_, number)| *number = number.to_string().into());
        }
        (4, _) => {
            let mut names = required.unwrap_or_default();
            let properties = keywords
                .get_mut("properties")
                .and_then(Value::as_object_mut);
            for (name, property) in properties.into_iter().flatten() {
                if property.is_object() && property.get("required").is_none() {
                    property["required"] = names.contains(&json!(name)).into();
                    names.retain(|other| other != name);
                }
            }
            keywords.insert("required".to_owned(), names.into());
        }
        _ => {}
    }
}

fn as_parameter(schema: &Value, draft: &str) -> Value {
    json!({
        "$schema": draft,
        "type": "object",
        "properties": {"p": {"$ref": "#/definitions/p"}},
        "required": ["p"],
        "definitions": {"p": schema},
    })
}

/// The oracle takes `1.0` for no integer in draft 4, and a call takes a null property for an absent one.
fn is_ambiguous(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_f64() && number.as_f64().unwrap().fract() == 0.0,
        Value::Array(items) => items.iter().any(is_ambiguous),
        Value::Object(fields) => fields
            .values()
            .any(|field| field.is_null() || is_ambiguous(field)),
        _ => false,
    }
}

#[test]
fn every_draft_is_enforced_as_the_oracle_reads_it_and_exported_soundly() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let verdicts = [Cell::new(0), Cell::new(0)];
    let careless = Cell::new(0);
    let cases = (
        schema(),
        select(&DRAFTS[..]),
        vec(0..7_u8, 8),
        vec(value(), 12),
    );
    for_all(600, cases, |(mut schema, (draft, uri), habits, values)| {
        rewrite(&mut schema, &mut |one| downgrade(one, draft));
        let careful = as_parameter(&schema, uri);
        // Draft 4 refuses an `enum` that repeats a value.
        let Ok(oracle) = jsonschema::validator_for(&careful) else {
            return Ok(());
        };
        let mut habits = habits.into_iter().cycle();
        rewrite(&mut schema, &mut |one| {
            write_carelessly(one, habits.next().unwrap())
        });
        let written = as_parameter(&schema, uri);
        careless.update(|count| count + u32::from(!jsonschema::meta::is_valid(&written)));

        let tool = echo("t", written.clone());
        assert_rules_hold(std::slice::from_ref(&tool));
        let shown = jsonschema::draft202012::new(&tool.schema_for(Provider::Mcp).unwrap()).unwrap();
        // `items: {}` is added for clients, and hides the items from `unevaluatedItems`.
        let is_exact = !written.to_string().contains("unevaluatedItems");
        let registry = registry_of([tool]).with_repair(false);
        for value in values.iter().filter(|value| !is_ambiguous(value)) {
            let arguments = json!({"p": value});
            let is_valid = oracle.is_valid(&arguments);
            let result = runtime.block_on(registry.call("t", &arguments, &ToolContext::new()));
            prop_assert_eq!(
                !result.is_error(),
                is_valid,
                "{} against {}",
                value,
                written
            );
            prop_assert!(
                !is_exact || shown.is_valid(&arguments) == is_valid,
                "{} against {}",
                value,
                written
            );
            verdicts[usize::from(is_valid)].update(|count| count + 1);
        }
        Ok(())
    });
    assert!(
        verdicts.iter().all(|count| count.get() > 1000),
        "{verdicts:?}"
    );
    assert!(careless.get() > 150, "{careless:?}");
}
