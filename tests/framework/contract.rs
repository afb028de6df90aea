//! Contracts: which changes break callers, and what is said of each.

#![allow(dead_code, unused_variables)]

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::contract::Contract;
use toolwright::{Patch, Tool, tool};

use crate::{call, echo, registry};

pub(crate) fn contract(tools: impl IntoIterator<Item = Tool>) -> Contract {
    // Through text, as a saved one is.
    let text = serde_json::to_string(&registry(tools).contract().unwrap());
    serde_json::from_str(&text.unwrap()).unwrap()
}

/// Each example is tried on both tools.
async fn breaks(old: Tool, new: Tool) -> Vec<String> {
    let [old, new] = [old, new].map(|tool| tool.with_name("t").unwrap());
    let changes = contract([old.clone()]).breaking_changes(&contract([new.clone()]));
    for example in changes.iter().filter_map(|change| change.example()) {
        let before = call(old.clone(), example).await;
        assert!(!before.is_error(), "{example}: {}", before.text());
        assert!(call(new.clone(), example).await.is_error(), "{example}");
    }
    let line = |change: &toolwright::contract::Change| {
        let text = change
            .to_string()
            .replace("This call was valid and now fails:", "As:");
        text.strip_prefix("t: ").unwrap().replace(UNDECIDED, "?")
    };
    changes.iter().map(line).collect()
}

const UNDECIDED: &str = "Whether that breaks callers cannot be decided, so it counts as a break.";

fn notes(old: Tool, new: Tool) -> Vec<String> {
    let [old, new] = [old, new].map(|tool| contract([tool.with_name("t").unwrap()]));
    Vec::from_iter(old.other_changes(&new).iter().map(ToString::to_string))
}

/// A tool of these parameters, and of this result.
macro_rules! taking {
    ($($parameters:tt)*) => {{
        /// A tool.
        #[tool(register = false)]
        async fn function($($parameters)*) {}
        function_tool()
    }};
}

macro_rules! returning {
    ($($item:item)*) => {{
        $(#[derive(Serialize, JsonSchema)] $item)*
        /// A tool.
        #[tool(register = false)]
        async fn function() -> Result<Out, String> {
            Err("not called".to_owned())
        }
        function_tool()
    }};
}

macro_rules! taking_type {
    ($($item:item)*) => {{
        $(#[derive(Deserialize, JsonSchema)] $item)*
        taking!(value: In)
    }};
}

fn closed(property: Value) -> Tool {
    echo(json!({"properties": {"v": property}, "required": ["v"], "additionalProperties": false}))
}

#[tokio::test]
async fn a_narrower_input_breaks_with_a_path_and_an_example() {
    for (old, new, expected) in [
        (
            taking!(n: u32),
            taking!(n: u8),
            r#"n must now be at most 255. As: {"n":256}"#,
        ),
        (
            taking!(n: i32),
            taking!(n: u32),
            r#"n must now be at least 0. As: {"n":-1}"#,
        ),
        (
            taking!(#[arg(min = 0, max = 9)] n: f64),
            taking!(n: u8),
            r#"n no longer accepts a fraction. As: {"n":1.5}"#,
        ),
        (
            taking!(n: Option<u8>),
            taking!(n: u8),
            "n is now required. As: {}",
        ),
        (taking!(), taking!(n: u8), "n is now required. As: {}"),
        (
            taking!(a: u8, b: Option<bool>),
            taking!(a: u8),
            r#"b was removed. As: {"a":1,"b":true}"#,
        ),
        (
            taking!(s: &str),
            taking!(s: u8),
            r#"s no longer accepts a string. As: {"s":"text"}"#,
        ),
        // Repair turns any number into text, so no call fails.
        (
            taking!(s: u8),
            taking!(s: &str),
            "s no longer accepts an integer.",
        ),
        (
            taking!(s: &str),
            taking!(#[arg(max_len = 3)] s: &str),
            r#"s must now have at most 3 characters. As: {"s":"text"}"#,
        ),
        (
            taking!(s: &str),
            taking!(#[arg(format = "email")] s: &str),
            r#"s must now have the format "email". As: {"s":"text"}"#,
        ),
        (
            taking!(#[arg(pattern = "^[A-Z]{2}-\\d+$")] id: &str, tags: Vec<u16>),
            taking!(#[arg(pattern = "^[A-Z]{2}-\\d+$")] id: &str, tags: Vec<u8>),
            r#"tags[] must now be at most 255. As: {"id":"AA-1","tags":[256]}"#,
        ),
        (
            taking!(m: std::collections::BTreeMap<String, u16>),
            taking!(m: std::collections::BTreeMap<String, u8>),
            r#"m.* must now be at most 255. As: {"m":{"other":256}}"#,
        ),
        (
            taking_type!(
                enum In {
                    A,
                    B,
                    C,
                }
            ),
            taking_type!(
                enum In {
                    A,
                }
            ),
            r#"value no longer accepts "B", "C". As: {"value":"B"}"#,
        ),
        (
            taking_type!(
                #[serde(tag = "kind")]
                enum In {
                    Dot,
                    Circle { r: u8 },
                    Line,
                }
            ),
            taking_type!(
                #[serde(tag = "kind")]
                enum In {
                    Dot,
                    Line,
                }
            ),
            r#"value no longer accepts the variant with kind = "Circle". As: {"value":{"kind":"Circle","r":1}}"#,
        ),
        (
            taking_type!(
                enum In {
                    Leaf(u16),
                    Pair(Box<In>, Box<In>),
                }
            ),
            taking_type!(
                enum In {
                    Leaf(u8),
                    Pair(Box<In>, Box<In>),
                }
            ),
            r#"value.Leaf must now be at most 255. As: {"value":{"Leaf":256}}"#,
        ),
        (
            taking!(note: Option<String>),
            taking!(note: Patch<String>),
            "note is now a Patch, so null clears it where it stood for absent.",
        ),
    ] {
        let found = breaks(old, new).await;
        assert_eq!(found[0], expected, "{found:?}");
    }
}

#[tokio::test]
async fn a_wider_input_breaks_nothing() {
    for (old, new) in [
        (taking!(n: u8), taking!(n: i64)),
        (taking!(n: u32), taking!(n: f64)),
        (taking!(n: u8), taking!(n: Option<u8>, more: Option<bool>)),
        (taking!(n: u8), taking!(#[arg(default = 3)] n: u8)),
        (taking!(n: u8), taking!(n: Value)),
        (taking!(#[arg(max_len = 3)] s: &str), taking!(s: &str)),
        (
            taking_type!(
                enum In {
                    A,
                    B,
                }
            ),
            taking!(value: String),
        ),
        (
            taking_type!(
                enum In {
                    A,
                    B,
                }
            ),
            taking_type!(
                enum In {
                    B,
                    C(u8),
                    A,
                }
            ),
        ),
        (
            taking_type!(
                #[serde(tag = "kind")]
                enum In {
                    Dot,
                    Circle { r: u8 },
                }
            ),
            taking_type!(
                #[serde(tag = "kind")]
                enum In {
                    Line,
                    Circle { r: u16, fill: Option<bool> },
                    Dot,
                }
            ),
        ),
        (
            taking_type!(
                struct In {
                    name: String,
                    children: Vec<In>,
                }
            ),
            taking_type!(
                struct In {
                    name: Option<String>,
                    children: Vec<Node>,
                }
                struct Node {
                    name: String,
                    children: Vec<In>,
                    size: Option<u8>,
                }
            ),
        ),
        (
            taking!(value: u8),
            taking_type!(
                #[serde(untagged)]
                enum In {
                    One(u8),
                    Many(Vec<u8>),
                }
            ),
        ),
        (
            closed(json!({"type": "integer", "minimum": 1, "maximum": 3})),
            closed(json!({"enum": [1, 2, 3]})),
        ),
        (
            closed(json!({"type": "integer", "exclusiveMaximum": 1000})),
            closed(json!({"type": "number", "maximum": 999, "format": "int32"})),
        ),
    ] {
        let schema = new.input_schema().clone();
        assert_eq!(breaks(old, new).await, [""; 0], "{schema}");
    }
}

#[tokio::test]
async fn a_clamped_bound_refuses_nothing() {
    let clamped = || taking!(#[arg(min = 1, max = 10, clamp)] n: u32);
    assert_eq!(breaks(taking!(n: u32), clamped()).await, [""; 0]);
    assert_eq!(
        breaks(taking!(#[arg(max = 99, clamp)] n: u32), clamped()).await,
        [""; 0]
    );
    assert_eq!(
        breaks(
            taking!(n: Patch<u32>),
            taking!(#[arg(max = 9, clamp)] n: Patch<u8>)
        )
        .await,
        [""; 0]
    );
    assert_eq!(
        notes(taking!(n: u32), clamped()),
        [r#"t: n has other clamped bounds: {"minimum":1,"maximum":10} in place of none."#]
    );
    assert_eq!(
        breaks(clamped(), taking!(#[arg(min = 1, max = 10)] n: u32)).await,
        [
            r#"n must now be at least 1. As: {"n":0}"#,
            r#"n must now be at most 10. As: {"n":11}"#
        ]
    );
}

#[tokio::test]
async fn an_alias_covers_a_renamed_parameter_for_as_long_as_it_stays() {
    let renamed = || taking!(#[arg(alias = "q")] query: u16);
    assert_eq!(breaks(taking!(q: u8), renamed()).await, [""; 0]);
    assert_eq!(
        notes(taking!(q: u8), renamed()),
        ["t: q is now named query."]
    );
    assert_eq!(
        breaks(taking!(q: u32), renamed()).await,
        [r#"q must now be at most 65535. As: {"q":65536}"#]
    );
    assert_eq!(
        breaks(renamed(), taking!(query: u16)).await,
        ["q is no longer an alias of query."]
    );
    let again = taking!(#[arg(alias = "q", alias = "query")] text: u16);
    assert_eq!(breaks(renamed(), again).await, [""; 0]);
    assert_eq!(
        breaks(taking!(q: u16, query: u16), renamed()).await,
        [r#"q was removed. As: {"query":1,"q":1}"#]
    );
}

#[test]
fn an_alias_covers_a_renamed_tool_for_as_long_as_it_stays() {
    /// Find.
    #[tool(register = false)]
    fn find(n: u8) {}
    /// Find.
    #[tool(register = false, alias = "find")]
    fn search(n: u8) {}

    let lines = |changes: Vec<_>| Vec::from_iter(changes.iter().map(ToString::to_string));
    let old = contract([find_tool()]);
    let new = contract([search_tool()]);
    assert_eq!(old.breaking_changes(&new), []);
    assert_eq!(
        lines(old.other_changes(&new)),
        ["find: the tool is now named search."]
    );
    let bare = contract([find_tool().with_name("search").unwrap()]);
    assert_eq!(
        lines(new.breaking_changes(&bare)),
        [
            r#"find: the tool is no longer an alias of search. This call was valid and now fails: {"n":1}"#
        ]
    );
    let gone = old.breaking_changes(&contract([]));
    assert_eq!(
        (gone[0].tool(), gone[0].path(), gone[0].message()),
        ("find", "", "was removed")
    );
    assert_eq!(
        lines(contract([]).other_changes(&old)),
        ["find: the tool is new."]
    );
}

#[tokio::test]
async fn a_tool_may_not_need_more_or_promise_less() {
    let safe = || taking!().with_read_only(true).with_idempotent(true);
    let risky = taking!()
        .with_capabilities(["network_access"])
        .with_needs_approval(true);
    assert_eq!(
        breaks(safe(), risky.clone().with_repair(false)).await,
        [
            r#"the tool now needs the capability "network_access"."#,
            "the tool now needs approval.",
            "the tool is no longer read_only.",
            "the tool is no longer idempotent.",
            "the tool no longer repairs arguments.",
        ]
    );
    assert_eq!(breaks(risky, safe()).await, [""; 0]);
}

#[tokio::test]
async fn defaults_and_descriptions_are_reported_apart() {
    let old = || taking!(#[arg(default = 10)] n: u8);
    let new = || {
        taking!(#[arg(default = 20, description = "How many.")] n: u8, more: Option<u8>)
            .with_description("Another.")
    };
    assert_eq!(breaks(old(), new()).await, [""; 0]);
    assert_eq!(notes(taking!(), taking!(n: u8)), [""; 0]);
    assert_eq!(
        notes(old(), new()),
        [
            "t: the tool has another description.",
            "t: more is new.",
            "t: n has another default: 20 in place of 10.",
            "t: n has another description.",
        ]
    );
}

#[tokio::test]
async fn an_output_may_only_narrow() {
    let base = || {
        returning!(
            struct Out {
                id: u8,
                status: Status,
            }
            enum Status {
                Open,
                Shut,
            }
        )
    };
    let more = returning!(
        struct Out {
            id: u8,
            status: Status,
            at: String,
        }
        enum Status {
            Open,
        }
    );
    assert_eq!(breaks(base(), more).await, [""; 0]);
    let wider = returning!(
        struct Out {
            id: Option<u8>,
            status: Status,
        }
        enum Status {
            Open,
            Shut,
            Lost,
        }
    );
    assert_eq!(
        breaks(base(), wider).await,
        [
            "result.id may now be null.",
            r#"result.status may now be "Lost"."#
        ]
    );
    assert_eq!(
        breaks(
            base(),
            returning!(
                struct Out {
                    id: u8,
                }
            )
        )
        .await,
        ["result.status may now be missing."]
    );
    assert_eq!(
        breaks(base(), taking!()).await,
        ["result no longer has a schema. ?"]
    );
    assert_eq!(breaks(taking!(), base()).await, [""; 0]);
    assert_eq!(notes(taking!(), base()), ["t: result now has a schema."]);
}

#[tokio::test]
async fn a_wider_number_in_a_result_is_a_break() {
    let narrow = || {
        returning!(
            struct Out {
                n: u32,
            }
        )
    };
    let wide = || {
        returning!(
            struct Out {
                n: u64,
            }
        )
    };
    assert_eq!(
        breaks(narrow(), wide()).await,
        ["result.n is no longer sure to be at most 4294967295."]
    );
    assert_eq!(breaks(wide(), narrow()).await, [""; 0]);
}

#[tokio::test]
async fn a_map_beside_a_removed_parameter_does_not_hide_it() {
    let with = |properties: Value| {
        echo(json!({"properties": properties, "additionalProperties": {"type": "string"}}))
    };
    let text = json!({"type": "string"});
    assert_eq!(
        breaks(
            with(json!({"a": text, "b": text})),
            with(json!({"a": text}))
        )
        .await,
        ["b was removed."]
    );
}

#[tokio::test]
async fn widenings_inside_other_logic_break_nothing() {
    let sealed = |maximum: u8| {
        let part = json!({"properties": {"n": {"maximum": maximum}}});
        closed(json!({"allOf": [part], "unevaluatedProperties": false}))
    };
    let apart = |minimum: u8| {
        closed(json!({"type": "number", "oneOf": [{"maximum": 0}, {"minimum": minimum}]}))
    };
    assert_eq!(breaks(sealed(5), sealed(9)).await, [""; 0]);
    assert_eq!(breaks(sealed(9), sealed(5)).await.len(), 1);
    assert_eq!(breaks(apart(10), apart(5)).await, [""; 0]);
    assert_eq!(
        breaks(taking!(a: std::net::Ipv4Addr), taking!(a: std::net::IpAddr)).await,
        [""; 0]
    );
    assert_eq!(
        breaks(taking!(n: i32), taking!(n: std::num::NonZeroI32)).await,
        [r#"n must now differ from 0. As: {"n":0}"#]
    );
}

#[tokio::test]
async fn long_enums_and_unions_are_compared_and_a_huge_example_is_left_out() {
    let names =
        |count: usize| closed(json!({"enum": Vec::from_iter((0..count).map(|n| format!("v{n}")))}));
    assert_eq!(breaks(names(30_000), names(30_001)).await, [""; 0]);
    let variants = |count: usize| {
        let variant = |n| json!({"type": "object", "properties": {"kind": {"const": format!("k{n}")}}, "required": ["kind"]});
        closed(json!({"oneOf": Vec::from_iter((0..count).map(variant))}))
    };
    assert_eq!(breaks(variants(800), variants(801)).await, [""; 0]);

    let many = |items: Value| json!({"type": "array", "minItems": 1000, "items": items});
    let huge = contract([closed(many(many(json!({"const": "x".repeat(1000)}))))]);
    assert_eq!(
        huge.breaking_changes(&contract([]))[0].to_string(),
        "echo: the tool was removed."
    );
}

#[test]
fn a_rule_that_is_not_enforced_here_is_a_break_only_if_the_rules_change() {
    let saved = |description: &str, maximum: u8| -> Contract {
        let properties = json!({"p": {"pattern": "^(?=.*[0-9])"}, "n": {"description": description, "maximum": maximum}});
        let tool =
            json!({"description": "", "input": {"properties": properties, "required": ["p"]}});
        serde_json::from_value(json!({"version": 1, "tools": {"t": tool}})).unwrap()
    };
    assert_eq!(saved("a", 9).breaking_changes(&saved("b", 9)), []);
    let breaks = saved("a", 9).breaking_changes(&saved("a", 5));
    assert_eq!(
        Vec::from_iter(breaks.iter().map(|it| (it.example(), it.is_undecided()))),
        [(None, false), (None, true)]
    );
}

#[tokio::test]
async fn what_cannot_be_decided_is_a_break_that_says_so() {
    let matching = |pattern: &str| closed(json!({"type": "string", "pattern": pattern}));
    assert_eq!(
        breaks(matching("^[ab]$"), matching("^(a|b)$")).await,
        [r#"v must now match "^(a|b)$". ?"#]
    );
    assert_eq!(
        breaks(taking!(s: String), taking!(s: std::net::Ipv4Addr)).await,
        [r#"s must now have the format "ipv4". ?"#]
    );
}

#[tokio::test]
async fn an_open_object_loses_a_parameter_and_gives_a_name_a_meaning() {
    let one = || echo(json!({"properties": {"a": {"type": "string"}}}));
    let two = || echo(json!({"properties": {"a": {"type": "string"}, "b": {"type": "integer"}}}));
    assert_eq!(breaks(two(), one()).await, ["b was removed."]);
    assert_eq!(
        breaks(one(), two()).await,
        [r#"b is new, and the old schema allowed any value under that name. As: {"b":"text"}"#]
    );
}

#[tokio::test]
async fn references_that_fan_out_are_compared_once_each() {
    let chain = |maximum: u32| {
        let level = |next: usize| {
            let below = json!({"$ref": format!("#/$defs/d{next}")});
            json!({"type": "object", "properties": {"l": below, "r": below}})
        };
        let mut definitions = Value::from_iter((0..40).map(|n| (format!("d{n}"), level(n + 1))));
        definitions["d40"] = json!({"type": "integer", "maximum": maximum});
        echo(json!({"$ref": "#/$defs/d0", "$defs": definitions}))
    };
    assert_eq!(breaks(chain(5), chain(6)).await, [""; 0]);
    let found = breaks(chain(6), chain(5)).await;
    assert_eq!(found.len(), 100);
    assert!(
        found[0].contains("l.l must now be at most 5. As:"),
        "{}",
        found[0]
    );
}

#[derive(Serialize, JsonSchema)]
struct Order {
    id: u64,
}

/// Find orders.
#[tool(register = false, alias = "orders", tags = ["shop"], capabilities = ["read_orders"], read_only, idempotent, taints)]
fn find_orders(
    #[arg(alias = "q", min_len = 1)] query: &str,
    #[arg(default = 10, min = 1, max = 50, clamp)] limit: u32,
    #[arg(format = "email")] customer: Option<String>,
    page: Option<u16>,
) -> Vec<Order> {
    Vec::new()
}

/// Change an order's note.
#[tool(register = false, destructive, needs_approval, repair = false)]
fn set_note(id: u64, note: Patch<String>) {}

/// A stored format: this file is never written again.
const VERSION_1: &str = include_str!("contract_1.json");

#[tokio::test]
async fn a_contract_of_version_1_opens_whole() {
    let saved: Contract = serde_json::from_str(VERSION_1).unwrap();
    let current = registry([set_note_tool(), find_orders_tool()])
        .contract()
        .unwrap();
    assert_eq!(saved, current);
    let written = serde_json::to_string_pretty(&current).unwrap();
    assert_eq!(written, VERSION_1.replace("\r\n", "\n").trim_end());
}

#[test]
fn a_newer_or_damaged_contract_is_refused_with_the_cause() {
    for (text, cause) in [
        (
            r#"{"version": 2, "tools": []}"#,
            "the contract has version 2, and this release reads version 1",
        ),
        (r#"{"tools": {}}"#, "a contract needs a `version`"),
        ("[]", "a contract needs a `version`"),
        (r#"{"version": 1}"#, "a contract needs an object of `tools`"),
        (
            r#"{"version": 1, "tools": {"t": {"description": ""}}}"#,
            "tool 't': missing field `input`",
        ),
    ] {
        let error = serde_json::from_str::<Contract>(text).unwrap_err();
        assert!(error.to_string().starts_with(cause), "{error}");
    }
}
