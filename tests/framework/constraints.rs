//! Repair is no way round a constraint: a value other than text keeps its type, if the schema
//! admits that type.

use std::borrow::Cow;
use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::{Tool, tool};

use crate::schemas::taking;
use crate::strategies::for_all;
use crate::{call, echo, faults};

fn taking_v(schema: &Value) -> Tool {
    echo(json!({"properties": {"v": schema, "w": {"type": "integer"}}}))
}

fn list(item: &Value) -> Value {
    json!({"type": "array", "items": item})
}

fn object(a: &Value) -> Value {
    json!({"type": "object", "properties": {"a": a}})
}

#[tokio::test]
async fn a_value_is_not_given_another_type_to_fit_another_branch() {
    let small = json!({"type": "integer", "maximum": 10});
    let text = json!({"type": "string"});
    let number = json!({"type": "number"});
    let either = |a: &Value, b: &Value| json!({"anyOf": [a, b]});
    for (schema, sent) in [
        (either(&small, &text), json!(99)),
        (either(&text, &small), json!(99.0)),
        (either(&small, &text), json!(2.5)),
        (json!({"oneOf": [small, text, {"type": "null"}]}), json!(99)),
        (
            json!({"type": ["integer", "string"], "maximum": 10}),
            json!(99),
        ),
        (
            json!({"type": ["integer", "array"], "items": number}),
            json!(2.5),
        ),
        (json!({"enum": [1, "99"]}), json!(99)),
        (json!({"if": small, "else": text}), json!(99)),
        (either(&json!({"enum": [1, 2]}), &text), json!(99)),
        (either(&small, &list(&number)), json!(99)),
        (either(&small, &list(&number)), json!("99")),
        (either(&small, &list(&text)), json!(99)),
        (
            either(&json!({"const": true}), &list(&json!({}))),
            json!(false),
        ),
        (either(&list(&small), &list(&text)), json!([99])),
        (either(&list(&small), &list(&text)), json!("[99]")),
        (either(&list(&small), &list(&text)), json!(99)),
        (either(&object(&small), &object(&text)), json!({"a": 99})),
        (
            either(&object(&small), &list(&object(&number))),
            json!({"a": 99}),
        ),
    ] {
        let result = call(taking_v(&schema), json!({"v": sent})).await;
        assert!(
            result.is_error(),
            "{sent} under {schema} ran as {}",
            result.text()
        );
    }
    assert_eq!(
        faults(&call(taking_v(&either(&small, &text)), r#"{"v": 99}"#).await),
        ["v: must be at most 10, got 99"]
    );
}

#[tokio::test]
async fn a_type_that_no_possible_branch_admits_is_still_repaired() {
    let integer = json!({"type": "integer"});
    let text = json!({"type": "string"});
    let tagged = |tag, a| json!({"type": "object", "properties": {"t": {"const": tag}, "a": a}, "required": ["t"]});
    for (branches, sent, becomes) in [
        (json!([text, {"type": "null"}]), json!(99), json!("99")),
        (json!([text, {"type": "boolean"}]), json!(99), json!("99")),
        (
            json!([integer, object(&text)]),
            json!({"a": 99}),
            json!({"a": "99"}),
        ),
        (json!([{"const": "all"}, integer]), json!("7"), json!(7)),
        (
            json!([{"const": "all"}, list(&text)]),
            json!("tea"),
            json!(["tea"]),
        ),
        (
            json!([tagged("n", &integer), tagged("s", &text)]),
            json!({"t": "s", "a": 9}),
            json!({"t": "s", "a": "9"}),
        ),
    ] {
        let result = call(taking_v(&json!({"anyOf": branches})), json!({"v": sent})).await;
        assert_eq!(result.text(), json!({"v": becomes}).to_string());
    }
}

/// Has the schema of `rust_decimal::Decimal`.
#[derive(Deserialize)]
struct Decimal(#[allow(dead_code)] Value);

impl JsonSchema for Decimal {
    fn schema_name() -> Cow<'static, str> {
        "Decimal".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number"], "pattern": r"^-?\d+(\.\d+)?$"})
    }
}

#[tokio::test]
async fn a_bound_holds_on_a_type_that_may_also_be_text() {
    for tool in [
        taking!(#[arg(min = 0, max = 500)] amount: Decimal),
        taking!(#[arg(min = 0, max = 500)] amount: Option<Decimal>),
    ] {
        assert!(!call(tool.clone(), r#"{"amount": 499.5}"#).await.is_error());
        for (sent, bound) in [
            ("9999", "at most 500"),
            ("500.5", "at most 500"),
            ("-1", "at least 0"),
        ] {
            assert_eq!(
                faults(&call(tool.clone(), format!(r#"{{"amount": {sent}}}"#)).await),
                [format!("amount: must be {bound}, got {sent}")]
            );
        }
    }
}

#[derive(Clone, Debug)]
struct Case {
    schema: Value,
    /// Has no text, and the types that `schema` asks for, so only a constraint can refuse it.
    value: Value,
    /// A schema with other types, which repair could make `value` fit.
    alternative: Value,
}

fn bounded_number() -> impl Strategy<Value = Case> {
    let types = vec![
        json!("integer"),
        json!("number"),
        json!(["integer", "string"]),
        json!(["integer", "array"]),
    ];
    let bounds = vec![
        "minimum",
        "maximum",
        "exclusiveMaximum",
        "multipleOf",
        "const",
    ];
    let text = json!({"type": "string"});
    let number = json!({"type": "number"});
    let alternatives = vec![list(&text), list(&number), text];
    let values = prop_oneof![4 => (0..8).prop_map(Value::from), 1 => Just(json!(2.5))];
    (
        select(types),
        select(bounds),
        2..6,
        values,
        select(alternatives),
    )
        .prop_map(|(types, bound, limit, value, alternative)| Case {
            schema: json!({"type": types, bound: limit}),
            value,
            alternative,
        })
}

fn case() -> impl Strategy<Value = Case> {
    bounded_number().prop_recursive(4, 16, 2, |inner| {
        (0..10, inner.clone(), inner).prop_map(|(form, a, b)| {
            let pair = |a, b| json!({"type": "object", "properties": {"a": a, "b": b}});
            let map = |value| json!({"type": "object", "additionalProperties": value});
            let (schema, value, alternative) = match form {
                0 => (list(&a.schema), json!([a.value]), list(&a.alternative)),
                1 => (
                    pair(a.schema, b.schema),
                    json!({"a": a.value, "b": b.value}),
                    pair(a.alternative, b.alternative),
                ),
                2 => (map(a.schema), json!({"k": a.value}), map(a.alternative)),
                3 => (
                    object(&a.schema),
                    json!({"a": a.value}),
                    json!({"type": "array"}),
                ),
                4 => (
                    json!({"anyOf": [a.schema, a.alternative]}),
                    a.value,
                    a.alternative,
                ),
                5 => (
                    json!({"anyOf": [a.alternative, b.schema, a.schema]}),
                    a.value,
                    a.alternative,
                ),
                6 => (
                    json!({"oneOf": [a.alternative, a.schema]}),
                    a.value,
                    a.alternative,
                ),
                7 => (
                    json!({"anyOf": [a.schema, {"type": "null"}]}),
                    a.value,
                    a.alternative,
                ),
                8 => (
                    json!({"allOf": [{"anyOf": [a.schema, a.alternative]}]}),
                    a.value,
                    a.alternative,
                ),
                _ => (
                    json!({"if": a.schema, "else": a.alternative}),
                    a.value,
                    a.alternative,
                ),
            };
            Case {
                schema,
                value,
                alternative,
            }
        })
    })
}

#[test]
fn a_value_of_the_right_types_runs_only_if_it_is_valid_as_sent() {
    let valid = Cell::new(0);
    let tempting = Cell::new(0);
    for_all(
        600,
        case(),
        |Case {
             schema,
             value,
             alternative,
         }| {
            let schema = json!({"anyOf": [schema, alternative]});
            let is_valid = jsonschema::draft202012::is_valid(&schema, &value);
            // `w` needs repair, so a valid `v` passes through it too.
            let send =
                |schema| pollster::block_on(call(taking_v(schema), json!({"v": value, "w": "1"})));
            let result = send(&schema);
            let ran_with = result
                .output()
                .map(|output| output.parse::<Value>().unwrap());
            prop_assert_eq!(
                ran_with,
                is_valid.then(|| json!({"v": value, "w": 1})),
                "{}",
                schema
            );
            if is_valid {
                valid.update(|count| count + 1);
            } else if !send(&alternative).is_error() {
                tempting.update(|count| count + 1);
            }
            Ok(())
        },
    );
    assert!(
        valid.get() > 80 && tempting.get() > 200,
        "{valid:?} {tempting:?}"
    );
}
