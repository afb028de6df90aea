//! Drafts before 2020-12.

use serde_json::{Value, json};

use super::{compile, verdict};

fn draft_07(mut schema: Value) -> Value {
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema
}

#[test]
fn draft_07_keywords_agree_with_the_jsonschema_crate() {
    let number = json!({"type": "number"});
    for (schema, valid, invalid) in [
        (
            json!({"items": [number, {"type": "string"}]}),
            json!([1, "a", null]),
            json!([1, 2]),
        ),
        (
            json!({"items": [number], "additionalItems": false}),
            json!([1]),
            json!([1, 2]),
        ),
        (
            json!({"items": number, "additionalItems": false}),
            json!([1, 2]),
            json!(["a"]),
        ),
        (
            json!({"dependencies": {"a": ["b"]}}),
            json!({"a": 1, "b": 1}),
            json!({"a": 1}),
        ),
        (
            json!({"dependencies": {"a": {"maxProperties": 1}}}),
            json!({"a": 1}),
            json!({"a": 1, "b": 1}),
        ),
        (
            json!({"properties": {"a": number, "b": {"$ref": "#/properties/a"}}}),
            json!({"b": 1}),
            json!({"b": "1"}),
        ),
        // Keywords beside a reference do not count in this draft.
        (
            json!({"definitions": {"n": number}, "items": {"$ref": "#/definitions/n", "maximum": 0}}),
            json!([5]),
            json!(["5"]),
        ),
    ] {
        let schema = draft_07(schema);
        let ours = compile(&schema).unwrap();
        let oracle = jsonschema::draft7::new(&schema).unwrap();
        assert!(
            verdict(&ours, &valid) && oracle.is_valid(&valid),
            "{valid} against {schema}"
        );
        assert!(
            !verdict(&ours, &invalid) && !oracle.is_valid(&invalid),
            "{invalid} against {schema}"
        );
    }
}

#[test]
fn older_forms_are_enforced_without_a_declared_dialect() {
    for (schema, valid, invalid) in [
        (
            json!({"items": [{"type": "null"}], "additionalItems": false}),
            json!([null]),
            json!([null, 1]),
        ),
        (
            json!({"minimum": 1, "exclusiveMinimum": true}),
            json!(2),
            json!(1),
        ),
        (
            json!({"maximum": 1, "exclusiveMaximum": false}),
            json!(1),
            json!(2),
        ),
    ] {
        let validator = compile(&schema).unwrap();
        assert!(
            verdict(&validator, &valid) && !verdict(&validator, &invalid),
            "{schema}"
        );
    }
}
