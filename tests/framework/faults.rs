//! The one message that lists every fault.

#![allow(dead_code)]

use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolwright::{Fault, Limits, ToolContext, tool};

use crate::schemas::{Shape, taking};
use crate::{call, echo, faults, registry};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Exact,
    Fuzzy,
    Semantic,
}

/// Search the catalogue.
#[tool(register = false)]
async fn search(
    #[arg(min_len = 1)] _query: &str,
    #[arg(default = 10, min = 1, max = 100)] _limit: u32,
    _mode: Option<Mode>,
) {
    panic!("ran with invalid arguments");
}

#[tokio::test]
async fn every_fault_comes_with_its_fix() {
    let result = call(
        search_tool(),
        r#"{"qeury": "tea", "limit": 1000, "mode": "fuzy"}"#,
    )
    .await;
    assert_eq!(
        result.text(),
        r#"Error: Tool 'search' received invalid arguments:
- limit: must be at most 100, got 1000
- mode: must be one of "exact", "fuzzy", "semantic", got "fuzy" (did you mean "fuzzy"?)
- qeury: unknown parameter (did you mean "query"?)
- query: required, but missing
Usage: search(query: string, limit?: integer 1..100 = 10, mode?: "exact"|"fuzzy"|"semantic")"#
    );
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    items: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    #[schemars(range(min = 1))]
    quantity: u32,
    from: Option<Ipv4Addr>,
    to: Option<Ipv4Addr>,
}

#[tokio::test]
async fn nested_faults_have_paths_and_those_of_decoding_are_among_them() {
    let mut items = vec![json!({"quantity": 1}); 14];
    items[2] = json!({"from": "here", "quantity": "many", "to": "there"});
    items[9] = json!({"to": "1.2.3"});
    items[13] = json!({"quantity": 0});
    let result = call(taking!(order: Order), json!({"order": {"items": items}})).await;
    assert_eq!(
        faults(&result),
        [
            r#"order.items[2].from: invalid IPv4 address syntax, got "here" (example: "192.0.2.1")"#,
            r#"order.items[2].quantity: must be an integer, got "many""#,
            r#"order.items[2].to: invalid IPv4 address syntax, got "there" (example: "192.0.2.1")"#,
            "order.items[9].quantity: required, but missing",
            r#"order.items[9].to: invalid IPv4 address syntax, got "1.2.3" (example: "192.0.2.1")"#,
            "order.items[13].quantity: must be at least 1, got 0",
        ]
    );
    assert!(result.text().ends_with("Usage: take(order: {items: [{quantity: integer 1.., from?: string (ipv4), to?: string (ipv4)}, ...]})"), "{}", result.text());
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Target {
    Id(u32),
    ByName { name: String, exact: bool },
    ByPlace { x: i32, y: i32 },
}

#[derive(Deserialize, JsonSchema)]
enum Paint {
    Clear,
    Solid(u8),
    Blend { from: u8, to: u8 },
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "op", content = "with")]
enum Step {
    Add(u8),
    Stop,
}

#[tokio::test]
async fn a_union_is_explained_by_its_tag_or_its_nearest_branch() {
    let tool = taking!(shape: Option<Shape>, target: Option<Target>, paint: Option<Paint>, step: Option<Step>);
    let all_targets = "integer 0..|{name: string, exact: boolean}|{x: integer, y: integer}";
    let all_paints =
        r#""Clear"|{Solid: integer 0..255}|{Blend: {from: integer 0..255, to: integer 0..255}}"#;
    for (arguments, expected) in [
        (
            json!({"shape": {"kind": "square", "side": true}}),
            &["shape.side: must be a number, got true"][..],
        ),
        (
            json!({"shape": {"kind": "sqare"}}),
            &[
                r#"shape.kind: must be one of "circle", "square", got "sqare" (did you mean "square"?)"#,
                "shape.side: required, but missing",
            ],
        ),
        (
            json!({"shape": {"radius": "wide"}}),
            &[
                r#"shape.kind: required, but missing; must be one of "circle", "square""#,
                r#"shape.radius: must be a number, got "wide""#,
            ],
        ),
        (
            json!({"step": {"op": "Add", "with": 256}}),
            &["step.with: must be at most 255, got 256"],
        ),
        (
            json!({"target": -1}),
            &["target: must be at least 0, got -1"],
        ),
        (
            json!({"target": {"x": "1", "y": "up"}}),
            &[r#"target.y: must be an integer, got "up""#],
        ),
        (
            json!({"target": true}),
            &[&format!("target: must be {all_targets}, got true")],
        ),
        (
            json!({"paint": {"Blend": {"from": 1}}}),
            &["paint.Blend.to: required, but missing"],
        ),
        (
            json!({"paint": "Claer"}),
            &[&format!(
                r#"paint: must be {all_paints}, got "Claer" (did you mean "Clear"?)"#
            )],
        ),
    ] {
        assert_eq!(
            faults(&call(tool.clone(), &arguments).await),
            expected,
            "{arguments}"
        );
    }
}

#[tokio::test]
async fn each_keyword_has_its_own_words() {
    for (schema, value, expected) in [
        (
            json!({"exclusiveMinimum": 1}),
            json!(1),
            "v: must be greater than 1, got 1",
        ),
        (
            json!({"exclusiveMaximum": 1}),
            json!(1),
            "v: must be less than 1, got 1",
        ),
        (
            json!({"multipleOf": 0.5}),
            json!(0.7),
            "v: must be a multiple of 0.5, got 0.7",
        ),
        (json!({"const": 3}), json!(4), "v: must be 3, got 4"),
        (
            json!({"type": ["boolean", "null"]}),
            json!([]),
            "v: must be a boolean or null, got []",
        ),
        (
            json!(false),
            json!(1),
            "v: is not allowed here; leave it out",
        ),
        (
            json!({"not": {"const": 1}}),
            json!(1),
            "v: must not be 1, got 1",
        ),
        (
            json!({"maxProperties": 0}),
            json!({"a": 1}),
            "v: must have exactly 0 keys, got 1",
        ),
        (
            json!({"contains": {"type": "null"}}),
            json!([1]),
            "v: must have at least 1 item like null, got 0",
        ),
        (
            json!({"dependentRequired": {"a": ["b"]}}),
            json!({"a": 1}),
            r#"v.b: required when "a" is given, but missing"#,
        ),
        (
            json!({"propertyNames": {"pattern": "^a"}}),
            json!({"b\n": 1}),
            r#"v["b\n"]: this key is not allowed: keys must match ^a"#,
        ),
        (
            json!({"oneOf": [{"type": "number"}, {"type": "integer"}]}),
            json!(1),
            "v: must fit exactly one of number|integer, but fits several",
        ),
        (
            json!({"required": ["owner"]}),
            json!({"onwer": 1}),
            r#"v.owner: required, but missing (was "onwer" meant as this?)"#,
        ),
    ] {
        assert_eq!(
            faults(
                &call(
                    echo(json!({"properties": {"v": schema}})),
                    json!({"v": value})
                )
                .await
            ),
            [expected]
        );
    }
}

#[tokio::test]
async fn strings_are_told_apart_and_the_usage_has_every_part_and_format() {
    let id = json!({"anyOf": [
        {"type": "string", "pattern": "^[0-9]+$"},
        {"type": "string", "minLength": 8},
    ]});
    let schema = json!({"allOf": [
        {"properties": {"id": id}},
        {"properties": {"on": {"type": "string", "format": "date"}}},
    ]});
    assert_eq!(
        call(echo(schema), r#"{"id": "abc"}"#).await.text(),
        r#"Error: Tool 'echo' received invalid arguments:
- id: must be string /^[0-9]+$/|string of length 8.., got "abc"
Usage: echo(id?: string, on?: string (date))"#
    );
}

#[tokio::test]
async fn a_program_can_read_the_faults_that_the_message_lists() {
    let tools = registry([taking!(order: Order)]).with_limits(Limits::new().faults(2));
    for (sent, paths) in [
        (
            r#"{"order": {"items": [{"quantity": 0}]}}"#,
            &["order.items[0].quantity"][..],
        ),
        (
            r#"{"order": {"items": [{"quantity": 1, "to": "x"}]}}"#,
            &["order.items[0].to"],
        ),
        (r#"{"a": 1, "b": 2}"#, &["a", "b"]),
        ("{", &["arguments"]),
    ] {
        let result = tools.call("take", sent, &ToolContext::new()).await;
        let listed = result.error().unwrap().faults();
        assert_eq!(Vec::from_iter(listed.iter().map(Fault::path)), paths);
        for (fault, line) in listed.iter().zip(faults(&result)) {
            assert_eq!(format!("{}: {}", fault.path(), fault.message()), line);
        }
    }
    let unknown = tools.call("none", "{", &ToolContext::new()).await;
    assert_eq!(unknown.error().unwrap().faults(), []);
}

#[derive(Deserialize, JsonSchema)]
struct Link {
    from: Ipv4Addr,
    port: u8,
    to: Option<Ipv4Addr>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Internal {
    Direct(Link),
    Chain { port: u8, hops: Vec<Ipv4Addr> },
    Pinned { at: (u8, Ipv4Addr), port: u8 },
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "with")]
enum Adjacent {
    Direct(Link),
}

#[derive(Deserialize, JsonSchema)]
struct Flattened {
    #[serde(flatten)]
    link: Link,
}

#[tokio::test]
async fn faults_of_decoding_have_paths_inside_what_serde_buffers() {
    let link = json!({"from": "here", "port": 256, "to": "there"});
    let direct = json!({"from": "here", "port": 256, "to": "there", "kind": "Direct"});
    let good = json!({"kind": "Direct", "from": "1.2.3.4", "port": 1});
    for (tool, sent, paths) in [
        (
            taking!(v: Internal),
            json!({"v": direct}),
            "v.from v.port v.to",
        ),
        (
            taking!(v: Option<Internal>),
            json!({"v": {"kind": "Direct", "from": "here"}}),
            "v.from v.port",
        ),
        (
            taking!(v: Internal),
            json!({"v": {"kind": "Direct", "from": "here", "port": 1}}),
            "v.from",
        ),
        (
            taking!(v: Internal),
            json!({"v": {"kind": "Direct", "from": "here", "port": 1, "x": 1}}),
            "v.from v.x",
        ),
        (
            taking!(v: Internal, n: u8),
            json!({"v": {"kind": "Direct", "from": "here", "port": 1}}),
            "n v.from",
        ),
        (
            taking!(v: Internal),
            json!({"v": {"kind": "Chain", "hops": ["1.2.3.4", "x"], "port": -1}}),
            "v.hops[1] v.port",
        ),
        (
            taking!(v: Internal),
            json!({"v": {"kind": "Pinned", "at": [1, "x"], "port": -1}}),
            "v.at[1] v.port",
        ),
        (
            taking!(v: Vec<Internal>),
            json!({"v": [direct, good, direct]}),
            "v[0].from v[0].port v[0].to v[2].from v[2].port v[2].to",
        ),
        (
            taking!(v: Adjacent),
            json!({"v": {"with": link, "kind": "Direct"}}),
            "v.with.from v.with.port v.with.to",
        ),
        (
            taking!(v: Flattened),
            json!({"v": link}),
            "v.from v.port v.to",
        ),
        (
            taking!(#[arg(flatten)] v: Internal),
            direct.clone(),
            "from port to",
        ),
    ] {
        let result = call(tool, &sent).await;
        let found = Vec::from_iter(result.error().unwrap().faults().iter().map(Fault::path));
        assert_eq!(found.join(" "), paths, "{sent}: {}", result.text());
    }
    let sent = json!({"v": {"kind": "Direct", "from": "here", "port": 256}});
    assert_eq!(
        faults(&call(taking!(v: Internal), sent).await),
        [
            r#"v.from: invalid IPv4 address syntax, got "here" (example: "192.0.2.1")"#,
            "v.port: must be at most 255, got 256"
        ]
    );
}

#[tokio::test]
async fn a_missing_value_is_shown_with_its_shape_and_every_bound() {
    let within =
        |key: &str, inner| json!({"type": "object", "properties": {key: inner}, "required": [key]});
    let range = within(
        "from",
        json!({"type": "number", "exclusiveMinimum": 0, "maximum": 1}),
    );
    for (wanted, shape) in [
        (
            json!({"type": "array", "items": range, "minItems": 1}),
            "[{from: number > 0 and <= 1}, ...] of length 1..",
        ),
        (
            json!({"anyOf": [range, {"enum": ["all"]}]}),
            r#"{from: number > 0 and <= 1}|"all""#,
        ),
        (
            json!({"type": "integer", "exclusiveMaximum": 9, "multipleOf": 2}),
            "integer < 9 and in steps of 2",
        ),
        (
            json!({"type": "string", "pattern": "^a", "maxLength": 3}),
            "string /^a/ of length 0..3",
        ),
    ] {
        for depth in 0..6 {
            let nest =
                |inner, outer: &dyn Fn(_) -> _| (0..depth).fold(inner, |inner, _| outer(inner));
            let tool = echo(nest(within("ranges", wanted.clone()), &|inner| {
                within("in", inner)
            }));
            // What holds the value is sent, or is missing too.
            for sent in [nest(json!({}), &|inner| json!({"in": inner})), json!({})] {
                let result = call(tool.clone(), sent).await;
                assert!(result.text().contains(shape), "{}", result.text());
            }
        }
    }
}

#[tokio::test]
async fn a_misspelt_key_in_an_open_object_is_pointed_out_with_other_faults() {
    let page = json!({"properties": {"limit": {"type": "integer"}}});
    let tool =
        echo(json!({"properties": {"n": {"maximum": 1}, "limit": {}, "pages": {"items": page}}}));
    for (mut sent, hint) in [
        (
            json!({"limt": 5}),
            Some(r#"limt: unknown key (did you mean "limit"?)"#),
        ),
        (
            json!({"pages": [{}, {"Limit": 5}]}),
            Some(r#"pages[1].Limit: unknown key (did you mean "limit"?)"#),
        ),
        (json!({"limt": 5, "limit": 5}), None),
        (json!({"colour": 5}), None),
    ] {
        assert!(!call(tool.clone(), &sent).await.is_error());
        sent["n"] = 2.into();
        let mut expected = Vec::from_iter(hint.into_iter().chain(["n: must be at most 1, got 2"]));
        expected.sort();
        assert_eq!(faults(&call(tool.clone(), &sent).await), expected);
    }
}
