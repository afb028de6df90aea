//! Small schemas that would grow without end as they are merged or written out.

use serde_json::{Map, Value, json};
use toolwright::{Output, Provider, Tool};

use crate::awkward::echo;
use crate::sloppy::{sent, with_property};

fn assert_stays_small(tool: &Tool) {
    for &provider in Provider::ALL {
        let bytes = sent(tool, provider).to_string().len();
        assert!(bytes < 32 << 20, "{provider}: {bytes}");
    }
}

fn nested(levels: usize, wrap: fn(Value) -> Value) -> Value {
    (0..levels).fold(json!({"type": "string"}), |inner, _| wrap(inner))
}

#[test]
fn many_parts_that_constrain_one_property() {
    let part = |n| json!({"properties": {"a": {"minimum": n}}, "required": ["a"]});
    let schema = json!({"allOf": (0..3000).map(part).collect::<Value>()});
    assert_stays_small(&with_property(&schema));
    let at_root = echo("t", schema);
    assert_stays_small(&at_root);
    assert_eq!(sent(&at_root, Provider::OpenAi)["required"], json!(["a"]));
}

#[test]
fn tuples_inside_tuples() {
    let tuple = |inner| json!({"type": "array", "prefixItems": [inner], "items": false});
    assert_stays_small(&with_property(&nested(40, tuple)));
}

#[test]
fn maps_inside_maps() {
    let map = |inner| json!({"type": "object", "additionalProperties": inner});
    assert_stays_small(&with_property(&nested(40, map)));
}

#[test]
fn a_long_description_beside_many_branches() {
    let branches: Value = (0..1000)
        .map(|n| json!({"type": "integer", "minimum": n}))
        .collect();
    let schema = json!({"anyOf": branches, "description": "word ".repeat(40_000)});
    assert_stays_small(&with_property(&schema));
}

#[test]
fn many_references_to_one_large_definition_at_the_root() {
    let large = json!({"not": {"const": "x".repeat(200_000)}, "properties": {"a": {}}});
    let references = vec![json!({"$ref": "#/$defs/large"}); 4000];
    let schema = json!({"allOf": references, "$defs": {"large": large}});
    assert_stays_small(&echo("t", schema));
}

#[test]
fn patterns_share_one_budget_of_memory() {
    let with_patterns = |count: usize, body: &str| {
        let property = |n| (format!("p{n}"), json!({"pattern": format!("^{n}{body}$")}));
        let properties: Map<_, _> = (0..count).map(property).collect();
        let schema = json!({"properties": properties});
        Tool::from_schema("t", "A tool.", schema, |_, _| async {
            Ok(Output::text(""))
        })
    };
    assert!(with_patterns(2000, "[a-z]+").is_ok());
    let error = with_patterns(2000, r"\p{L}{1,30}").unwrap_err().to_string();
    assert!(error.contains("the schema's patterns need over"), "{error}");
}
