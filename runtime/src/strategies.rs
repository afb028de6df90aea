//! Generators for the property tests. Their alphabets are small, so that values often meet the
//! schemas that they are paired with.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use serde_json::{Map, Value, json};

const KEYS: [&str; 4] = ["a", "b", "ab", "kind"];
const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];
const TEXTS: [&str; 18] = [
    "",
    "a",
    "A",
    "b",
    "ab",
    "é€",
    "1",
    " 2 ",
    "2.5",
    "true",
    "No",
    "1, 2",
    "a,b",
    "[1]",
    "[\"1\"]",
    "{\"a\":\"1\"}",
    "{}",
    "a\n",
];

pub(crate) fn for_all<S: Strategy>(
    cases: u32,
    strategy: S,
    test: impl Fn(S::Value) -> TestCaseResult,
) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    if let Err(failure) = TestRunner::new(config).run(&strategy, test) {
        panic!("{failure}");
    }
}

fn number() -> impl Strategy<Value = Value> {
    prop_oneof![
        4 => (-2..5).prop_map(Value::from),
        2 => select(vec![0.5, 1.0, 2.0, 2.5, -1.5]).prop_map(Value::from),
    ]
}

pub(crate) fn scalar() -> impl Strategy<Value = Value> {
    prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        3 => number(),
        4 => select(TEXTS.to_vec()).prop_map(Value::from),
    ]
}

fn object_of(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    btree_map(select(KEYS.to_vec()), values, 0..4).prop_map(|entries| json!(entries))
}

pub(crate) fn value() -> impl Strategy<Value = Value> {
    scalar().prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            object_of(inner)
        ]
    })
}

fn keyword(
    names: &[&'static str],
    value: impl Strategy<Value = Value> + 'static,
) -> BoxedStrategy<(&'static str, Value)> {
    (select(names.to_vec()), value).boxed()
}

fn assertion() -> BoxedStrategy<(&'static str, Value)> {
    let sizes = [
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
        "minContains",
        "maxContains",
    ];
    let keys = || subsequence(KEYS.to_vec(), 0..3).prop_map(Value::from);
    prop_oneof![
        6 => keyword(&["type"], select(TYPES.to_vec()).prop_map(Value::from)),
        2 => keyword(&["type"], subsequence(TYPES.to_vec(), 1..4).prop_map(Value::from)),
        1 => keyword(&["enum"], vec(value(), 1..4).prop_map(Value::from)),
        1 => keyword(&["const"], value()),
        2 => keyword(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], number()),
        1 => keyword(&["multipleOf"], select(vec![json!(2), json!(0.5), json!(1.5)])),
        2 => keyword(&sizes, (0..3).prop_map(Value::from)),
        1 => keyword(&["pattern"], select(vec!["^a", "b$", r"^\d+$", r"^\w*$", "[,.]"]).prop_map(Value::from)),
        1 => keyword(&["uniqueItems"], any::<bool>().prop_map(Value::from)),
        2 => keyword(&["required"], keys()),
        1 => keyword(&["dependentRequired"], object_of(keys())),
    ]
    .boxed()
}

fn from_keywords(keywords: Vec<(&str, Value)>) -> Value {
    keywords
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect::<Map<_, _>>()
        .into()
}

/// Draft 2020-12, with recursion through the root.
pub(crate) fn schema() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![1 => any::<bool>().prop_map(Value::from), 8 => vec(assertion(), 0..3).prop_map(from_keywords)];
    leaf.prop_recursive(3, 16, 3, |inner| {
        let child = || prop_oneof![8 => inner.clone(), 1 => Just(json!({"$ref": "#"}))];
        let tagged = (inner.clone(), inner.clone()).prop_map(|(first, second)| {
            let branch = |tag, a| json!({"type": "object", "properties": {"kind": {"const": tag}, "a": a}, "required": ["kind"]});
            json!([branch("a", first), branch("b", second)])
        });
        let for_children = ["items", "contains", "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"];
        let applicator = prop_oneof![
            5 => assertion(),
            4 => keyword(&["properties"], object_of(child())),
            1 => keyword(&["patternProperties"], child().prop_map(|schema| json!({"^a": schema}))),
            1 => keyword(&["dependentSchemas"], object_of(inner.clone())),
            1 => keyword(&["prefixItems"], vec(child(), 1..3).prop_map(Value::from)),
            5 => keyword(&for_children, child()),
            3 => keyword(&["allOf", "anyOf", "oneOf"], vec(inner.clone(), 1..4).prop_map(Value::from)),
            1 => keyword(&["anyOf", "oneOf"], tagged),
            3 => keyword(&["not", "if", "then", "else"], inner.clone()),
        ];
        vec(applicator, 1..4).prop_map(from_keywords)
    })
}
