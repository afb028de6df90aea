//! The portable form of derived schemas, and what `check` refuses.

#![allow(dead_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::{ErrorKind, Tool, tool};

use crate::{call, failure, faults, registry};

/// A tool with these parameters.
macro_rules! taking {
    ($($parameters:tt)*) => {{
        /// Take arguments.
        #[tool(register = false)]
        #[allow(unused_variables)]
        async fn take($($parameters)*) {}
        take_tool()
    }};
}
pub(crate) use taking;

fn closed(properties: Value, required: &[&str]) -> Value {
    let mut schema =
        json!({"type": "object", "properties": properties, "additionalProperties": false});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

#[track_caller]
fn assert_schema(tool: &Tool, expected: Value) {
    tool.check().unwrap();
    assert_eq!(*tool.input_schema(), expected, "{:#}", tool.input_schema());
}

/// A size in pixels.
#[derive(Deserialize, JsonSchema)]
struct Size {
    /// Across.
    width: u32,
    #[serde(default)]
    unit: Option<String>,
}

#[test]
fn structs_are_inlined_closed_and_described() {
    let fields = json!({"width": {"type": "integer", "minimum": 0, "description": "Across."}, "unit": {"type": "string"}});
    let described = |description: &str| {
        let mut size = closed(fields.clone(), &["width"]);
        size["description"] = description.into();
        size
    };
    let tool = taking!(/** target */ size: Size, before: Option<Size>);
    assert_schema(
        &tool,
        closed(
            json!({"size": described("target"), "before": described("A size in pixels.")}),
            &["size"],
        ),
    );
}

#[test]
fn properties_keep_their_order() {
    let tool = taking!(z: bool, #[arg(flatten)] size: Size, a: bool);
    let names: Vec<_> = tool.input_schema()["properties"]
        .as_object()
        .unwrap()
        .keys()
        .collect();
    assert_eq!(names, ["z", "width", "unit", "a"]);
}

#[test]
fn no_parameters_is_an_empty_object() {
    assert_schema(&taking!(), closed(json!({}), &[]));
}

#[test]
fn there_is_no_bare_true_type_array_or_rust_format() {
    let tool = taking!(v: Value, many: Vec<Value>, map: serde_json::Map<String, Value>, gaps: Vec<Option<i64>>, at: std::net::Ipv4Addr);
    let properties = json!({
        "v": {},
        "many": {"type": "array", "items": {}},
        "map": {"type": "object", "additionalProperties": {}},
        "gaps": {"type": "array", "items": {"anyOf": [{"type": "integer"}, {"type": "null"}]}},
        "at": {"type": "string", "format": "ipv4"},
    });
    assert_schema(
        &tool,
        closed(properties, &["v", "many", "map", "gaps", "at"]),
    );
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Fill {
    /// Leave it
    /// clear.
    None,
    Auto,
    Solid(String),
}

#[derive(Deserialize, JsonSchema)]
enum Speed {
    /// Soon.
    Fast,
    /// Later.
    Slow,
}

#[test]
fn documented_variants_are_one_enum() {
    let properties = json!({
        "speed": {"type": "string", "enum": ["Fast", "Slow"], "description": "How.\n\"Fast\": Soon.\n\"Slow\": Later."},
        "fill": {"oneOf": [
            {"type": "string", "enum": ["auto", "none"], "description": "\"none\": Leave it clear."},
            closed(json!({"solid": {"type": "string"}}), &["solid"]),
        ]},
    });
    assert_schema(
        &taking!(/** How. */ speed: Option<Speed>, fill: Option<Fill>),
        closed(properties, &[]),
    );
}

#[derive(Deserialize, JsonSchema)]
struct Tree {
    #[schemars(length(min = 1))]
    name: String,
    left: Option<Box<Tree>>,
}

#[tokio::test]
async fn a_recursive_type_is_defined_once_and_validated_in_full() {
    let tree = closed(
        json!({"name": {"type": "string", "minLength": 1}, "left": {"$ref": "#/$defs/Tree"}}),
        &["name"],
    );
    let mut expected = closed(json!({"tree": tree}), &["tree"]);
    expected["$defs"] = json!({"Tree": tree});
    let tool = taking!(tree: Tree);
    assert_schema(&tool, expected);
    let deep = json!({"tree": {"name": "a", "left": {"name": "b", "left": {"name": "", "left": null, "right": 1}}}});
    assert_eq!(
        faults(&call(tool, deep).await),
        [
            "tree.left.left.name: must have at least 1 character, got 0",
            "tree.left.left.right: unknown field (known: name, left)",
        ]
    );
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Shape {
    Circle { radius: f64 },
    Square { side: f64, rounded: Option<bool> },
}

#[tokio::test]
async fn a_union_at_the_root_is_shown_plain_and_still_enforced() {
    let tool = taking!(#[arg(flatten)] shape: Shape);
    let properties = json!({
        "kind": {"type": "string", "enum": ["circle", "square"]},
        "radius": {"type": "number", "description": "Required when, and only when, kind is \"circle\"."},
        "side": {"type": "number", "description": "Required when, and only when, kind is \"square\"."},
        "rounded": {"type": "boolean", "description": "Only when kind is \"square\"."},
    });
    assert_schema(&tool, closed(properties, &["kind"]));
    assert_eq!(call(tool.clone(), json!({"kind": "circle", "side": 1})).await.text(), "\
Error: Tool 'take' received invalid arguments:
- radius: required, but missing
- side: unknown parameter
Usage: take(kind: \"circle\", radius: number) or take(kind: \"square\", side: number, rounded?: boolean)");
    // A model that must fill in every property sends null for those of the other branch.
    let strict = json!({"kind": "circle", "radius": 1, "side": null, "rounded": null});
    assert_eq!(
        call(tool, strict).await.error().map(ToString::to_string),
        None
    );
}

#[derive(Deserialize, JsonSchema)]
struct Layer {
    name: String,
    #[serde(flatten)]
    shape: Shape,
}

#[derive(Deserialize, JsonSchema)]
struct Open {
    id: u8,
    #[serde(flatten)]
    rest: BTreeMap<String, bool>,
}

#[tokio::test]
async fn a_flattened_enum_is_closed_and_a_flattened_map_is_not() {
    let tool = taking!(layer: Layer, open: Open);
    let good = json!({"layer": {"name": "a", "kind": "circle", "radius": 1}, "open": {"id": 1, "any": true}});
    assert!(!call(tool.clone(), good).await.is_error());
    let bad =
        json!({"layer": {"nmae": "a", "kind": "circle", "radius": 1}, "open": {"id": 1, "any": 5}});
    assert_eq!(
        faults(&call(tool, bad).await),
        [
            "layer.name: required, but missing",
            r#"layer.nmae: unknown field (did you mean "name"?)"#,
            "open.any: must be a boolean, got 5",
        ]
    );
}

#[tokio::test]
async fn what_a_type_implies_is_enforced_even_where_it_is_not_printed() {
    let tool = taking!(a: u32, b: i32, c: f32, d: u64, pair: (u8, bool), set: BTreeSet<u8>, by_id: BTreeMap<u8, char>);
    assert_eq!(
        tool.input_schema()["properties"]["b"],
        json!({"type": "integer"})
    );
    let bad = r#"{"a": 4294967296, "b": -2147483649, "c": 1e39, "d": -1, "pair": [1], "set": [1, 2, 1], "by_id": {"x": "a", "1": "ab", "300": "a"}}"#;
    assert_eq!(
        faults(&call(tool, bad).await),
        [
            "a: must be at most 4294967295, got 4294967296",
            "b: must be at least -2147483648, got -2147483649",
            "by_id.1: must have exactly 1 character, got 2",
            r#"by_id.300: invalid key: invalid type: string "300", expected u8"#,
            r"by_id.x: unknown field (known: /^\d+$/)",
            "c: must be at most 3.4028234663852886e+38, got 1e+39",
            "d: must be at least 0, got -1",
            "pair: must have exactly 2 items, got 1",
            "set: must not repeat an item, but [2] equals [0]",
        ]
    );
}

#[derive(Deserialize, JsonSchema)]
struct Percent(#[schemars(range(max = 100))] u8);

#[test]
fn a_constraint_reaches_a_newtype_and_never_loosens_it() {
    let tool = taking!(#[arg(min = 5, max = 200)] share: Option<Percent>);
    assert_schema(
        &tool,
        closed(
            json!({"share": {"type": "integer", "minimum": 5, "maximum": 100}}),
            &[],
        ),
    );
}

#[tokio::test]
async fn what_the_macro_cannot_see_is_refused_by_check_and_at_first_use() {
    const ZERO: u32 = 0;
    const BROKEN: &str = "(";
    let unsound = [
        (
            taking!(#[arg(min = 1)] size: Size),
            "parameter `size`: `min` applies only to a schema of type integer or number",
        ),
        (
            taking!(#[arg(default = ZERO, min = 1)] n: u32),
            "parameter `n`: the default 0 does not fit the parameter's own schema",
        ),
        (
            taking!(#[arg(min = 300)] n: u8),
            "parameter `n`: no value is both at least 300 and at most 255",
        ),
        (
            taking!(#[arg(pattern = BROKEN)] s: &str),
            "at #/properties/s: the pattern \"(\" cannot be enforced: unclosed group",
        ),
        (
            taking!(width: u8, #[arg(flatten)] size: Size),
            "two parameters are named `width` once flattened; rename one",
        ),
        (
            taking!(#[arg(flatten)] share: Percent),
            "parameter `share`: `flatten` needs a struct with fields, a map, or an enum of those",
        ),
    ];
    for (tool, reason) in unsound.clone() {
        assert_eq!(
            tool.check().unwrap_err().to_string(),
            format!("tool 'take': {reason}")
        );
        let result = call(tool, "{}").await;
        let text = "Error: Tool 'take' cannot be used: its definition is faulty, which only its author can fix.";
        assert_eq!(failure(&result), (ErrorKind::InvalidSchema, text));
        assert_eq!(
            result.error().unwrap().source().unwrap().to_string(),
            reason
        );
    }
    let renamed = unsound
        .into_iter()
        .enumerate()
        .map(|(i, (tool, _))| tool.with_name(format!("t{i}")).unwrap());
    assert_eq!(
        registry(renamed)
            .check()
            .unwrap_err()
            .to_string()
            .lines()
            .count(),
        6
    );
}
