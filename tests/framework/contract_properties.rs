//! Contracts, with the validator as judge.

use std::cell::Cell;
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright::contract::{Change, Contract};
use toolwright::{Tool, ToolContext};

use crate::contract::contract;
use crate::echo;
use crate::strategies::{for_all, schema, value};

/// A tool whose one parameter has this schema, which may refer to itself.
fn taking(schema: &Value) -> Value {
    let own = schema.to_string().replace(r##""#""##, r##""#/$defs/v""##);
    json!({
        "type": "object",
        "properties": {"v": {"$ref": "#/$defs/v"}},
        "required": ["v"],
        "additionalProperties": false,
        "$defs": {"v": own.parse::<Value>().unwrap()},
    })
}

/// The pointer of each subschema.
fn subschemas(schema: &Value, pointer: String, found: &mut Vec<String>) {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let below = format!("{pointer}/{keyword}");
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => {
                for (name, child) in named {
                    subschemas(child, format!("{below}/{name}"), found);
                }
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => {
                for (index, child) in list.iter().enumerate() {
                    subschemas(child, format!("{below}/{index}"), found);
                }
            }
            (
                "items"
                | "contains"
                | "additionalProperties"
                | "propertyNames"
                | "not"
                | "if"
                | "then"
                | "else"
                | "unevaluatedItems"
                | "unevaluatedProperties",
                _,
            ) => subschemas(value, below, found),
            _ => {}
        }
    }
    found.push(pointer);
}

fn pointers(schema: &Value) -> Vec<String> {
    let mut found = Vec::new();
    subschemas(schema, String::new(), &mut found);
    found
}

/// `schema` with one subschema replaced, extended or cut, as an author might change it.
fn edited(schema: &Value, other: Value, choice: usize) -> Value {
    let mut schema = schema.clone();
    let all = pointers(&schema);
    let place = schema.pointer_mut(&all[choice / 8 % all.len()]).unwrap();
    match (choice % 8, place.as_object_mut(), other.as_object()) {
        (0..=2, Some(keywords), _) if !keywords.is_empty() => {
            let name = keywords.keys().nth(choice / 64 % keywords.len()).cloned();
            keywords.shift_remove(&name.unwrap());
        }
        (3..=5, Some(keywords), Some(more)) => keywords.extend(more.clone().into_iter().take(1)),
        (6, ..) => *place = json!({"anyOf": [other, place.clone()]}),
        _ => *place = other,
    }
    schema
}

fn accepts(tool: &Tool, arguments: &Value) -> bool {
    !pollster::block_on(tool.call(arguments, &ToolContext::new())).is_error()
}

fn counted(count: &Cell<u32>) {
    count.update(|count| count + 1);
}

#[test]
fn no_break_means_no_refused_call_and_each_example_is_real() {
    let [safe, calls, examples, undecided] = [0; 4].map(Cell::new);
    let inputs = (
        schema(),
        schema(),
        any::<u16>(),
        any::<bool>(),
        vec(value(), 40),
    );
    for_all(
        2500,
        inputs,
        |(first, other, choice, is_reversed, mut values)| {
            let mut schemas = [
                taking(&first),
                taking(&edited(&first, other, choice.into())),
            ];
            if is_reversed {
                schemas.reverse();
            }
            let [old, new] = schemas.clone().map(echo);
            let [before, after] = schemas
                .each_ref()
                .map(|it| jsonschema::draft202012::new(it).unwrap());
            let changes = contract([old.clone()]).breaking_changes(&contract([new.clone()]));

            for example in changes.iter().filter_map(Change::example) {
                counted(&examples);
                prop_assert!(
                    before.is_valid(example) && accepts(&old, example),
                    "{example} {schemas:#?}"
                );
                prop_assert!(
                    !after.is_valid(example) && !accepts(&new, example),
                    "{example} {schemas:#?}"
                );
            }
            if !changes.is_empty() {
                if changes.iter().all(Change::is_undecided) {
                    counted(&undecided);
                }
                return Ok(());
            }
            counted(&safe);
            values = values
                .into_iter()
                .map(|value| json!({"v": value}))
                .collect();
            for arguments in values.iter().filter(|arguments| before.is_valid(arguments)) {
                counted(&calls);
                prop_assert!(after.is_valid(arguments), "{arguments} {schemas:#?}");
            }
            Ok(())
        },
    );
    println!(
        "{safe:?} safe pairs, {calls:?} calls, {examples:?} examples, {undecided:?} undecided"
    );
    assert!(safe.get() > 1200 && calls.get() > 25_000 && examples.get() > 1000);
}

#[test]
fn no_break_means_that_each_new_result_fits_the_old_schema() {
    let results = Cell::new(0);
    let inputs = (schema(), schema(), any::<u16>(), vec(value(), 40));
    for_all(1500, inputs, |(first, other, choice, values)| {
        let schemas = [edited(&first, other, choice.into()), first];
        let [old, new] = schemas
            .clone()
            .map(|it| contract([echo(json!({})).with_output_schema(it)]));
        if old.breaking_changes(&new).is_empty() {
            let [before, after] = schemas
                .each_ref()
                .map(|it| jsonschema::draft202012::new(it).unwrap());
            for result in values.iter().filter(|result| after.is_valid(result)) {
                counted(&results);
                prop_assert!(before.is_valid(result), "{result} {schemas:#?}");
            }
        }
        Ok(())
    });
    assert!(results.get() > 10_000, "{results:?}");
}

#[test]
fn an_unchanged_schema_or_a_new_alternative_breaks_nothing() {
    for_all(1500, (schema(), schema()), |(first, other)| {
        let old = taking(&first);
        let mut beside_another = old.clone();
        beside_another["properties"]["w"] = json!({"type": "string"});
        let mut in_a_union = old.clone();
        in_a_union["properties"]["v"] =
            json!({"anyOf": [{"$ref": "#/$defs/w"}, old["properties"]["v"]]});
        in_a_union["$defs"]["w"] = taking(&other)["$defs"]["v"].take();
        for new in [old.clone(), beside_another, in_a_union] {
            let changes =
                contract([echo(old.clone())]).breaking_changes(&contract([echo(new.clone())]));
            prop_assert_eq!(changes, [], "{:#}", new);
        }
        Ok(())
    });
}

/// Each way to widen one keyword of `schema`.
fn widenings(schema: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    // In a `oneOf`, a wider branch can make a value fit two.
    for pointer in pointers(schema).iter().filter(|it| !it.contains("/oneOf/")) {
        let keywords = schema.pointer(pointer).unwrap().as_object();
        for (name, value) in keywords.into_iter().flatten() {
            let wider = match (name.as_str(), value) {
                ("required", Value::Array(names)) if !names.is_empty() => json!(names[1..]),
                ("enum", Value::Array(values)) => {
                    json!([&values[..], &[json!("another")]].concat())
                }
                ("type", Value::String(name)) if !pointer.is_empty() => json!([name, "null"]),
                ("maximum" | "maxLength" | "maxItems", limit) => {
                    json!(limit.as_f64().unwrap() as u64 + 1)
                }
                ("minimum", limit) => json!(limit.as_f64().unwrap() - 1.0),
                ("minLength" | "minItems", _) => json!(0),
                ("additionalProperties", Value::Bool(false)) => json!(true),
                _ => continue,
            };
            let mut widened = schema.clone();
            widened.pointer_mut(pointer).unwrap()[name] = wider;
            all.push(widened);
        }
    }
    all
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_DATA"]
fn corpus_github_tools_break_when_narrowed_and_not_when_widened() {
    let data = std::env::var_os("TOOLWRIGHT_TEST_DATA").expect("TOOLWRIGHT_TEST_DATA is not set");
    let files = Path::new(&data)
        .join("github-mcp-tools")
        .read_dir()
        .unwrap();
    let files = files.map(|entry| entry.unwrap().path());
    let [mut tools, mut widened, mut examples] = [0; 3];
    for file in files.filter(|path| path.extension().is_some_and(|it| it == "json")) {
        let definition: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let narrow = echo(definition["inputSchema"].clone());
        let old: Contract = contract([narrow.clone()]);
        assert_eq!(
            old.breaking_changes(&contract([narrow.clone()])),
            [],
            "{file:?}"
        );
        assert_eq!(
            old.other_changes(&contract([narrow.clone()])),
            [],
            "{file:?}"
        );
        tools += 1;

        for schema in widenings(&definition["inputSchema"]) {
            let wide = echo(schema.clone());
            let new = contract([wide.clone()]);
            assert_eq!(old.breaking_changes(&new), [], "{file:?}: {schema}");
            widened += 1;
            for example in new
                .breaking_changes(&old)
                .iter()
                .filter_map(Change::example)
            {
                assert!(
                    accepts(&wide, example) && !accepts(&narrow, example),
                    "{file:?}: {example}"
                );
                examples += 1;
            }
        }
    }
    println!("{widened} widenings, {examples} examples");
    assert_eq!(tools, 117);
    assert!(widened > 900 && examples > 600);
}
