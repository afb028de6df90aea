//! The rewrites, on every keyword of JSON Schema: the official test suite's schemas as parameters.

use serde_json::{Value, json};
use toolwright::Provider;

use crate::awkward::{data, try_echo};
use crate::rules::assert_rules_hold;
use crate::wire::definition_alone;

/// Points references at a schema's new place. Data goes through it too, as enums may quote one.
fn moved(value: &Value) -> Value {
    let text = value
        .to_string()
        .replace(r##""$ref":"#"##, r##""$ref":"#/properties/p"##);
    serde_json::from_str(&text).unwrap()
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_DATA"]
fn corpus_of_the_json_schema_suite_is_exported_soundly() {
    let mut exported = 0;
    for group in data("json-schema-test-suite").flat_map(|file| file.as_array().unwrap().clone()) {
        let mut parameter = group["schema"].clone();
        let dialect = parameter
            .as_object_mut()
            .and_then(|keywords| keywords.remove("$schema"));
        if dialect.is_some_and(|uri| uri != "https://json-schema.org/draft/2020-12/schema") {
            continue;
        }
        let schema = json!({"type": "object", "properties": {"p": moved(&parameter)}});
        // The validator refuses what it cannot enforce, such as references to other documents.
        let Ok(tool) = try_echo("t", schema) else {
            continue;
        };
        exported += 1;

        assert_rules_hold(std::slice::from_ref(&tool));
        // The dialects that take all of JSON Schema get one that means just the same.
        for provider in [Provider::OpenAi, Provider::Mcp] {
            let schema = definition_alone(&tool, provider).schema;
            let validator = jsonschema::validator_for(&schema).unwrap();
            for test in group["tests"].as_array().unwrap() {
                let is_valid = validator.is_valid(&json!({"p": moved(&test["data"])}));
                assert_eq!(
                    is_valid, test["valid"],
                    "{provider}: {test} against {schema}"
                );
            }
        }
    }
    assert!(exported > 200, "only {exported} schemas");
    println!("{exported} schemas");
}
