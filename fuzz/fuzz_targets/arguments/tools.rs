//! Tools with many kinds of schema. Each returns the values that it was given.
//!
//! Names are short and most parameters optional, so that a mutation often gives a call that runs.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::{Tool, tool};

/// In the order of the seeds' first bytes, `0` to `3`.
pub fn all() -> [Tool; 4] {
    [scalars_tool(), lists_tool(), unions_tool(), keywords_tool()]
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Exact,
    Fuzzy,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Item {
    #[schemars(range(min = 1, max = 9))]
    n: u8,
    #[schemars(length(max = 3))]
    s: Option<String>,
    ip: Option<Ipv4Addr>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
enum Untagged {
    Number(#[schemars(range(max = 10))] u32),
    Flag(bool),
    Mode(Mode),
    Item(Item),
    List(Vec<Untagged>),
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
enum NumberOrText {
    Number(#[schemars(range(min = 1, max = 5))] i32),
    Text(#[schemars(length(min = 2))] String),
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Internal {
    Dot,
    Box { w: u16, h: Option<f64> },
    Group { of: Vec<Internal> },
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind", content = "of", rename_all = "lowercase")]
enum Adjacent {
    Dot,
    Box(i8, bool),
    Group(Vec<Mode>),
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum External {
    Dot,
    Box(u8),
    Group { of: Item },
}

fn is_even(number: &i64) -> Result<(), String> {
    if number % 2 == 0 {
        Ok(())
    } else {
        Err("must be even".into())
    }
}

/// Take scalars.
#[tool(inline)]
#[expect(clippy::too_many_arguments)]
fn scalars(
    #[arg(default = 10, min = 1, max = 100)] a: u32,
    #[arg(check = is_even)] b: Option<i64>,
    #[arg(min = -1.5, max = 1e20)] c: Option<f64>,
    #[arg(min_len = 1, max_len = 8)] d: Option<&str>,
    #[arg(pattern = "^[a-z0-9]+$")] e: Option<String>,
    f: Option<bool>,
    #[arg(default = Mode::Fuzzy)] g: Mode,
    h: Option<char>,
    ip: Option<Ipv4Addr>,
    n: Option<u64>,
) -> Value {
    json!([a, b, c, d, e, f, g, h, ip, n])
}

/// Take lists and maps.
#[tool]
#[expect(clippy::too_many_arguments)]
async fn lists(
    #[arg(min_len = 1, max_len = 3)] a: Vec<String>,
    b: Option<Vec<Vec<i16>>>,
    c: Option<Vec<Item>>,
    d: Option<BTreeSet<u8>>,
    e: Option<(u8, String, Mode)>,
    #[arg(max_len = 2)] f: Option<BTreeMap<String, Vec<Mode>>>,
    g: Option<Vec<Option<f32>>>,
    h: Option<BTreeMap<u8, Value>>,
) -> Value {
    json!([a, b, c, d, e, f, g, h])
}

/// Take unions.
#[tool]
async fn unions(
    a: Option<Untagged>,
    b: Option<Vec<NumberOrText>>,
    c: Option<Internal>,
    d: Option<Adjacent>,
    e: Option<Vec<External>>,
) -> Value {
    json!([a, b, c, d, e])
}

/// Keywords that no Rust type derives.
fn keywords_tool() -> Tool {
    let schema = json!({
        "type": "object",
        "properties": {
            "a": {"oneOf": [{"type": "integer", "maximum": 5}, {"type": "number", "minimum": 3}]},
            "b": {"allOf": [{"type": ["string", "boolean"]}, {"not": {"const": "no"}}]},
            "c": {
                "type": "array",
                "prefixItems": [{"enum": [1, "exact", [true]]}],
                "items": {"type": "integer", "exclusiveMinimum": 0},
                "contains": {"const": 7},
                "uniqueItems": true,
            },
            "d": {"$ref": "#"},
        },
        "patternProperties": {"^n": {"type": "integer"}},
        "dependentRequired": {"b": ["a"]},
        "if": {"properties": {"a": {"const": 1}}, "required": ["a"]},
        "then": {"properties": {"e": {"type": "boolean"}}},
        "unevaluatedProperties": false,
    });
    let echo = |arguments: Value, _| async move { Ok(arguments) };
    Tool::from_schema("keywords", "Take other keywords.", schema, echo).unwrap()
}
